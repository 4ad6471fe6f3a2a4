"""What all servos share. A malformed command ends the test, as the controller's error."""

from collections.abc import Callable, Set
from math import inf
from typing import Any

from cdv_bench.core.errors import ControllerError, unknown
from cdv_bench.drive.stage import Stage


def obey(stage: Stage, channel: str, act: Callable[[Any], None]) -> None:
    """Have each message on a channel acted on, by a function that raises if it is malformed."""

    def receive(message: Any) -> None:
        try:
            act(message)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            stage.finish(ControllerError(f"bad command on {channel}: {error}"))

    stage.bus[channel].subscribers.append(receive)


def fields_of(message: Any, kind: str, known: Set[str]) -> dict[str, Any]:
    """Fields left out have their defaults, so a misspelt one would otherwise command nothing."""
    if not isinstance(message, dict):
        raise TypeError(f"a {kind} is a dict of its fields, not {message!r:.60}")
    if not message.keys() <= known:
        raise ValueError(unknown(f"field of a {kind}", min(message.keys() - known), known).cause)
    return message


def limit_text(name: str, value: float, unit: str) -> str:
    """For the report's assumptions."""
    return f"no {name}" if value == inf else f"a {name} of {value:g}{unit}"
