"""How a topic's messages give the values of ground-truth signals."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cdv_bench.core.channel import Plain, pick
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.probes import PoseProbe, SpeedProbe, VelocityProbe
from cdv_bench.ros.bags.signal_map import Entry

# From a batch of messages to the signals that it has, and each one's values.
Supplied = tuple[tuple[str, ...], Sequence[Floats]]
Source = Callable[[Plain], Supplied]
if TYPE_CHECKING:
    from cdv_bench.engines.recorded import RecordedSpeed


def part_of(message: Plain, field: str | None, where: Where) -> Plain:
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
    def read(message: Plain) -> Supplied:
        value = part_of(message, field, where)
        if value is not np.nan and getattr(value, "ndim", 0) != 1:
            fields = f"; name one of its fields: {', '.join(value)}" * isinstance(value, Mapping)
            raise InputError(f"{name} must be a number, and this is not one{fields}", where)
        return (name,), (value * np.float64(scale),)

    return read


def named(columns: Mapping[str, str], field: str, scale: float = 1.0) -> Source:
    """The values in a JointState's `field`. `columns` gives the signal for each name there."""

    def read(message: Plain) -> Supplied:
        pairs = zip(message["name"], message[field], strict=False)
        found = {columns[name]: values * scale for name, values in pairs if name in columns}
        return tuple(found), [*found.values()]

    return read


def frame_sources(name: str, field: str | None, scale: float, where: Where) -> list[Source]:
    """A frame's pose and velocity, from the usual shapes of geometry_msgs and nav_msgs."""
    kinds = ((PoseProbe(name).columns, _pose), (VelocityProbe(name).columns, _velocity))

    def read(
        columns: tuple[str, ...], numbers: Callable[..., list[Floats]], message: Plain
    ) -> Supplied:
        message = part_of(message, field, where) if field else message
        if not (_inner(message, *_POSE) or _inner(message, *_TWIST)):
            raise InputError(f"{name} is a frame, and this is neither a pose nor a twist", where)
        values = numbers(message, scale)
        return columns if values else (), values

    return [partial(read, *kind) for kind in kinds]


def pose_frame_id(message: Plain, field: str | None, where: Where) -> str:
    """The `frame_id` of the header nearest to a pose. Empty if there is none."""
    parts = [message]
    for key in field.split(".") if field else ():
        parts.append(part_of(parts[-1], key, where))
    headers = [part["header"] for part in parts if isinstance(part, Mapping) and "header" in part]
    return str(headers[-1].get("frame_id", "")).lstrip("/") if headers else ""


_POSE = ("pose", "transform"), ("orientation", "rotation")
_TWIST = ("twist",), ("angular",)


def _inner(message: Plain, wrappers: Sequence[str], marks: Sequence[str]) -> Plain:
    """The message inside its stamped or covariance wrappers that has one of the `marks`."""
    while isinstance(message, Mapping) and not any(mark in message for mark in marks):
        message = next((message[key] for key in wrappers if key in message), None)
    return message if isinstance(message, Mapping) else None


def _pose(message: Plain, scale: float) -> list[Floats]:
    if not (pose := _inner(message, *_POSE)):
        return []
    place, turn = pose.values()
    return [*(place[axis] * scale for axis in "xyz"), *(turn[axis] for axis in "wxyz")]


def _velocity(message: Plain, scale: float) -> list[Floats]:
    """Beside a pose, as in Odometry, a twist is in the body's frame; alone, in the world's."""
    if not (twist := _inner(message, *_TWIST)):
        return []
    turn: Sequence[Floats | float] = _pose(message, scale)[3:] or [1.0, 0.0, 0.0, 0.0]
    linear, angular = (_rotated(*turn, *twist[key].values()) for key in ("linear", "angular"))
    return [*(component * scale for component in linear), *angular]


def _rotated(*parts: Floats | float) -> list[Any]:
    w, x, y, z, a, b, c = parts  # a quaternion, and the vector that it turns
    u, v, t = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return [a + w * u + y * t - z * v, b + w * v + z * u - x * t, c + w * t + x * v - y * u]


class SpeedSource:
    """It supplies nothing where the messages leave the speed open, as odometry does an arm's."""

    def __init__(self, plant: Callable[[], Plant], probe: SpeedProbe, entry: Entry) -> None:
        self._plant, self._probe, self._scale = plant, probe, entry.origin.scale
        how = (entry.origin.field, self._scale, entry.where)
        self._pose, self._twist = frame_sources(probe.frame, *how)

    @cached_property
    def _speed(self) -> "RecordedSpeed":
        from cdv_bench.engines.recorded import RecordedSpeed  # MuJoCo is slow to import

        return RecordedSpeed(self._plant(), self._probe)

    @property
    def joints(self) -> list[str]:
        """The joints whose states settle the speed, if any do."""
        scene = self._plant().scene
        bare = {name.partition("/")[2] for name in scene.links}
        is_known = self._probe.frame in {*scene.models, *scene.links, *bare}
        return self._speed.joints if is_known else []

    def __call__(self, message: Plain) -> Supplied:
        is_joints = "name" in message and "velocity" in message
        speeds = self._of_joints(message) if is_joints else self._of_twist(message)
        return ((), []) if speeds is None else (self._probe.columns, [speeds])

    def _of_joints(self, message: Plain) -> Floats | None:
        names = {joint.partition("/")[2]: joint for joint in self._speed.joints}
        parts = (named(names, part, self._scale) for part in ("position", "velocity"))
        return self._speed.of_joints(*(dict(zip(*read(message), strict=True)) for read in parts))

    def _of_twist(self, message: Plain) -> Floats | None:
        pose, twist = self._pose(message)[1], self._twist(message)[1]
        if not twist:
            return None
        if self._probe.link_origin and self._probe.frame not in self._plant().scene.models:
            return np.linalg.norm(twist[:3], axis=0)
        turn = np.column_stack(pose[3:]) if pose else None
        return self._speed.of_twist(turn, np.column_stack(twist))
