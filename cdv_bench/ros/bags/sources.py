"""How a topic's messages give the values of ground-truth signals."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from cdv_bench.core.channel import pick
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.engines.probes import PoseProbe, VelocityProbe

# From a batch of messages to the signals that it has, and each one's values.
Source = Callable[[Any], tuple[tuple[str, ...], Sequence[Any]]]


def part_of(message: Any, field: str | None, where: Where) -> Any:
    """The field that the user named. With none, the only field that a message has, if so."""
    if field is None:
        return next(iter(message.values())) if len(message) == 1 else message
    for key in field.split("."):
        if isinstance(message, Mapping) and key not in message:
            raise unknown("field", key, message, where)
        try:
            message = pick(message, key)
        except IndexError:
            return np.nan
        except TypeError:
            raise InputError(f"{field!r} has no part {key!r}", where) from None
    return message


def number(name: str, field: str | None, scale: float, where: Where) -> Source:
    def read(message: Any) -> Any:
        value = part_of(message, field, where)
        if value is not np.nan and getattr(value, "ndim", 0) != 1:
            fields = f"; name one of its fields: {', '.join(value)}" * isinstance(value, Mapping)
            raise InputError(f"{name} must be a number, and this is not one{fields}", where)
        return (name,), (value * np.float64(scale),)

    return read


def named(columns: Mapping[str, str], field: str, scale: float = 1.0) -> Source:
    """The values in a JointState's `field`. `columns` gives the signal for each name there."""

    def read(message: Any) -> Any:
        pairs = zip(message["name"], message[field], strict=False)
        found = {columns[name]: values * scale for name, values in pairs if name in columns}
        return tuple(found), [*found.values()]

    return read


def frame_sources(name: str, field: str | None, scale: float, where: Where) -> list[Source]:
    """A frame's pose and velocity, from the usual shapes of geometry_msgs and nav_msgs."""
    kinds = ((PoseProbe(name).columns, _pose), (VelocityProbe(name).columns, _velocity))

    def read(columns: tuple[str, ...], numbers: Any, message: Any) -> Any:
        message = part_of(message, field, where) if field else message
        if not (_inner(message, *_POSE) or _inner(message, *_TWIST)):
            raise InputError(f"{name} is a frame, and this is neither a pose nor a twist", where)
        values = numbers(message, scale)
        return columns if values else (), values

    return [partial(read, *kind) for kind in kinds]


_POSE = ("pose", "transform"), ("orientation", "rotation")
_TWIST = ("twist",), ("angular",)


def _inner(message: Any, wrappers: Sequence[str], marks: Sequence[str]) -> Any:
    """The message inside its stamped or covariance wrappers that has one of the `marks`."""
    while isinstance(message, Mapping) and not any(mark in message for mark in marks):
        message = next((message[key] for key in wrappers if key in message), None)
    return message if isinstance(message, Mapping) else None


def _pose(message: Any, scale: float) -> list[Any]:
    if not (pose := _inner(message, *_POSE)):
        return []
    place, turn = pose.values()
    return [*(place[axis] * scale for axis in "xyz"), *(turn[axis] for axis in "wxyz")]


def _velocity(message: Any, scale: float) -> list[Any]:
    """Beside a pose, as in Odometry, a twist is in the body's frame; alone, in the world's."""
    if not (twist := _inner(message, *_TWIST)):
        return []
    turn = _pose(message, scale)[3:] or [1.0, 0.0, 0.0, 0.0]
    linear, angular = (_rotated(*turn, *twist[key].values()) for key in ("linear", "angular"))
    return [*(component * scale for component in linear), *angular]


def _rotated(w: Any, x: Any, y: Any, z: Any, a: Any, b: Any, c: Any) -> list[Any]:
    u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return [a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u]
