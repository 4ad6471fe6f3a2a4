"""Running what a user names as their node, and looking at its attributes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from functools import partial
from numbers import Real
from operator import attrgetter
from typing import Any

import rclpy
from rclpy.lifecycle import LifecycleNodeMixin
from rclpy.node import Node

from cdv_bench.core.errors import ControllerError


def run_target(target: Callable[..., object]) -> None:
    """Call a `main` function as `ros2 run` does, or spin a Node class, activated if managed."""
    if not (isinstance(target, type) and issubclass(target, Node)):
        status = target()
        if isinstance(status, int | str) and status:
            sys.exit(status)
        return
    rclpy.init()
    node = target()  # type: ignore[call-arg]
    if isinstance(node, LifecycleNodeMixin):
        _bring_up(node)
    rclpy.spin(node)


def _bring_up(node: Any) -> None:
    raised: list[Exception] = []
    node._callbacks = {
        key: partial(_noting, raised, callback) for key, callback in node._callbacks.items()
    }
    for start, transition in (("unconfigured", "configure"), ("inactive", "activate")):
        if node._state_machine.current_state[1] != start:
            continue  # its constructor has done it
        if (answer := getattr(node, f"trigger_{transition}")().name) != "SUCCESS":
            refusal = ControllerError(f"{type(node).__name__}.on_{transition} returned {answer}")
            raise raised[0] if raised else refusal


def _noting(raised: list[Exception], callback: Callable[[object], object], state: object) -> object:
    """rclpy drops a transition's exception without a word."""
    try:
        return callback(state)
    except Exception as error:
        raised.append(error)
        raise


class NodeAttributes:
    """Attributes such as `state` or `planner.goal`, each read from the first node that has it."""

    def __init__(self, names: Sequence[str]) -> None:
        self._getters = {name: attrgetter(name) for name in names}
        self.seen: dict[str, float | str] = {}

    def changes(self, nodes: Iterable[object]) -> Iterator[tuple[str, float | str]]:
        """What is new since the last look: numbers as they are, and anything else as text."""
        for name, get in self._getters.items():
            for node in nodes:
                try:
                    value = _plain(get(node))
                except AttributeError:
                    continue
                if repr(self.seen.get(name)) != repr(value):  # NaN differs from itself
                    self.seen[name] = value
                    yield name, value
                break


def _plain(value: object) -> float | str:
    if isinstance(value, Enum):
        return value.name
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Real):
        return float(value)
    # Any other object's text may hold its address, which would differ from run to run.
    return str(value) if value is None or isinstance(value, str) else type(value).__name__
