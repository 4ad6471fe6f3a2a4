"""What all servos share. A command that a robot would not obey ends the test, as an error."""

from collections.abc import Callable, Iterable, Mapping, Set
from math import inf
from typing import Any

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import ControllerError, InputError, Where, unknown
from cdv_bench.scene.model import Joint
from cdv_bench.sim.stage import Stage

# Simulated time starts at zero, so a wall clock is decades ahead. No plan waits this long to start.
_FURTHEST_STAMP = 60.0  # s
# A planner that works at a joint's very limit passes it slightly between two of its points.
SPEED_MARGIN = 1.01
ENFORCE = (
    "give the servo enforce_command_limits=True if the real drive holds commands to its limits"
)
MALFORMED = (ValueError, TypeError, KeyError, AttributeError)


def obey(stage: Stage, channel: str, act: Callable[[Plain], None]) -> None:
    """Have each message on a channel acted on, by a function that raises if it refuses one."""

    def receive(message: Plain) -> None:
        try:
            act(message)
        except MALFORMED as error:
            refuse(stage, channel, error)

    stage.subscribe(channel, receive)


def refuse(stage: Stage, source: str, reason: Exception) -> None:
    """End the test, as the controller's error, for a command on a channel or an action."""
    stage.finish(ControllerError(f"bad command on {source}: {reason}"))


def fields_of(message: Plain, kind: str, known: Set[str]) -> dict[str, Plain]:
    """Fields left out have their defaults, so a misspelt one would otherwise command nothing."""
    if not isinstance(message, dict):
        raise TypeError(f"a {kind} is a dict of its fields, not {message!r:.60}")
    if not message.keys() <= known:
        raise ValueError(unknown(f"field of a {kind}", min(message.keys() - known), known).cause)
    return message


def stamp_of(message: Plain, now: float) -> float:
    """A command's stamp in seconds. As in ros2_control, a stamp of zero stands for `now`."""
    header = fields_of(message.get("header", {}), "Header", {"stamp", "frame_id"})
    stamp: float = header.get("stamp") or now
    if not stamp <= now + _FURTHEST_STAMP:
        raise ValueError(
            f"its stamp is {stamp:.3f} s and the time is {now:.3f} s, so it was stamped by another "
            "clock. Stamp it from the node's clock, or leave the stamp at zero"
        )
    return stamp


def check_speed(joint: Joint, speed: float) -> None:
    """Refuse a speed beyond a joint's rating, which the simulated drive would otherwise hide."""
    if speed > joint.velocity * SPEED_MARGIN:
        unit = unit_of(joint)
        raise ValueError(
            f"it asks {speed:.3g} {unit}/s of {joint.name}, whose limit is {joint.velocity:g} "
            f"{unit}/s. Ask for less, or {ENFORCE}"
        )


def unit_of(joint: Joint) -> str:
    """Of its position."""
    return "m" if joint.kind == "prismatic" else "rad"


def parameters_of(given: object, kind: str, known: Iterable[str], where: Where) -> dict[str, Any]:
    """A group of ros2_control's parameters, nested as in its YAML file, with no unknown name."""
    if not isinstance(given, Mapping):
        raise InputError(f"{kind} is a dict of parameters, not {given!r:.60}", where)
    if strange := given.keys() - set(known):
        raise unknown(f"parameter of {kind}", str(min(strange, key=str)), known, where)
    return dict(given)


def limit_text(name: str, value: float, unit: str) -> str:
    """For the report's assumptions."""
    return f"no {name}" if value == inf else f"a {name} of {value:g}{unit}"


def enforcement_text(enforced: bool) -> str:
    """For the report's assumptions."""
    outcome = "is held to them by the drive" if enforced else "is an error"
    return f"A command beyond the URDF's limits {outcome}."
