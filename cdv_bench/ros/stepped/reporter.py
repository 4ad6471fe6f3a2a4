"""The reporter of a Python process in lockstep, which speaks and waits through the library."""

import ctypes
from collections.abc import Callable
from functools import wraps
from itertools import count
from typing import Any

from cdv_bench.attach.patching import Patch, StandIn
from cdv_bench.ros.process.reporter import Reporter

_report = ctypes.PyDLL(None).cdv_report  # it keeps the interpreter's lock, and so the turn
_observe = ctypes.CDLL(None).cdv_observe
_observe.restype = ctypes.c_bool
_poll = ctypes.PyDLL(None).cdv_poll


def _after(first: Callable[[], object], function: StandIn) -> StandIn:
    @wraps(function)
    def both(*args: object, **kwargs: object) -> object:
        first()
        return function(*args, **kwargs)

    return both


class SteppedReporter(Reporter):
    def _write(self, line: bytes) -> None:
        _report(line)

    def _await_look(self) -> bool:
        return _observe(bool(self._look))

    def _serve(self) -> None:
        super()._serve()
        ctypes.PyDLL(None).cdv_stop()

    def _ros_patches(self) -> list[Patch]:
        from rclpy.executors import Executor
        from rclpy.node import Node
        from rclpy.task import Future

        serials = count()

        def hash_by_age(node: Any) -> int:
            """An executor keeps its nodes in a set, which would be in the order of addresses."""
            if "_serial" not in vars(node):
                node._serial = next(serials)
            return node._serial

        patches: list[Patch] = [
            (Node, "__hash__", hash_by_age),
            (Future, "done", _after(_poll, Future.done)),  # which programs ask in a tight loop
        ]
        if self._look:  # between two callbacks at one instant, too
            wait = Executor.wait_for_ready_callbacks
            patches.append((Executor, wait.__name__, _after(self._send_changes, wait)))
        return patches
