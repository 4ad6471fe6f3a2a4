"""Ground truth from the world: joints, and the frames of links and models."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cdv_bench.check.needs import Needs
from cdv_bench.check.node import pointwise
from cdv_bench.check.signals import Condition, Signal, maximum
from cdv_bench.check.sources import column
from cdv_bench.core.errors import InputError, caller
from cdv_bench.engines.load_probes import EffortProbe, SupportProbe
from cdv_bench.engines.probes import (
    DistanceProbe,
    JointProbe,
    PoseProbe,
    Probe,
    SpeedProbe,
    VelocityProbe,
)

_Atan2 = Callable[[float, float], float]


def _columns(probe: Probe, *units: str) -> tuple[Signal, ...]:
    """The first of a probe's columns, one for each unit."""
    needs = Needs(probes=(probe,))
    named = zip(probe.columns, units, strict=False)
    return tuple(column(name, needs, unit) for name, unit in named)


class Joint:
    """The joint called `name`: its `position` (rad or m), `velocity` and `speed` (per second)."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.position, self.velocity = _columns(JointProbe(name), "", "")
        self.speed = abs(self.velocity).named(f"speed of {name}")

    @property
    def effort(self) -> Signal:
        """What its motor exerts, in N m or N, for the joints that mimic it as well."""
        return _columns(EffortProbe(self.name), "")[0]


class Frame:
    """A link, or a model's root link, by its name: `robot/hand`, `hand` or `robot`.

    For distances and speeds, a model is all of its links, and several `names` are one group.
    """

    def __init__(self, *names: str) -> None:
        if not names or not all(isinstance(name, str) for name in names):
            raise InputError(f"frame() takes names of links or models, not {names!r}", caller())
        self.names = names
        self.label = "+".join(names)

    @property
    def name(self) -> str:
        """The one link or model that this is. A group has none."""
        if len(self.names) > 1:
            cause = f"the group {self.label} has only distance_to, touches and speeds"
            raise InputError(cause, caller())
        return self.names[0]

    @property
    def position(self) -> tuple[Signal, ...]:
        """x, y and z in metres."""
        return _columns(PoseProbe(self.name), "m", "m", "m")

    @property
    def orientation(self) -> tuple[Signal, ...]:
        """The quaternion w, x, y, z."""
        return _columns(PoseProbe(self.name), *[""] * 7)[3:]

    @property
    def velocity(self) -> tuple[Signal, ...]:
        """Along the world's x, y and z, in m/s."""
        return _columns(VelocityProbe(self.name), *["m/s"] * 3)

    @property
    def force(self) -> tuple[Signal, ...]:
        """The load on a link and all beyond it, in N along its own x, y and z."""
        return self._load("force", "N", slice(3))

    @property
    def torque(self) -> tuple[Signal, ...]:
        """The moment of that load about the link's origin, in N m about its own x, y and z."""
        return self._load("torque", "N m", slice(3, 6))

    def _load(self, kind: str, unit: str, part: slice) -> tuple[Signal, ...]:
        support = zip("xyz", _columns(SupportProbe(self.name), *[unit] * 6)[part], strict=True)
        return tuple(
            (-held).named(f"{axis} {kind} on {self.label}", unit) for axis, held in support
        )

    @property
    def x(self) -> Signal:
        """The origin's x in the world, in metres."""
        return self.position[0]

    @property
    def y(self) -> Signal:
        """The origin's y in the world, in metres."""
        return self.position[1]

    @property
    def z(self) -> Signal:
        """The origin's height in the world, in metres."""
        return self.position[2]

    @property
    def yaw(self) -> Signal:
        """The heading about the world's z, from -π to π."""
        return _formula(f"yaw of {self.label}", "rad", _yaw, *self.orientation)

    @property
    def yaw_rate(self) -> Signal:
        """The rate of turn about the world's z, in rad/s."""
        return _columns(VelocityProbe(self.name), *["rad/s"] * 6)[5]

    @property
    def speed(self) -> Signal:
        """In m/s: of a link's origin, or of the fastest point of a model or a group."""
        if len(self.names) > 1:
            return self.top_speed
        if "/" in self.name:  # surely a link, so that no look at the world is needed
            return _formula(f"speed of {self.label}", "m/s", _length, *self.velocity)
        (speed,) = _columns(SpeedProbe(self.name, link_origin=True), "m/s")
        return speed.named(f"speed of {self.label}")

    @property
    def top_speed(self) -> Signal:
        """In m/s: of the fastest point, links fixed below included, wheels' turning not."""
        speeds = [_columns(SpeedProbe(name), "m/s")[0] for name in self.names]
        return (maximum(speeds) if speeds[1:] else speeds[0]).named(f"speed of {self.label}")

    def distance_to(self, other: "Frame | str") -> Signal:
        """The gap in metres between the two's solids. Zero or less is contact."""
        other = as_frame(other)
        (gap,) = _columns(DistanceProbe(self.names, other.names), "m")
        return gap.named(f"distance from {self.label} to {other.label}")

    def touches(self, other: "Frame | str") -> Condition:
        """True while the two's solids are in contact."""
        return self.distance_to(other) <= 0

    def range_to(self, other: "Frame | str") -> Signal:
        """The distance in metres between the two origins."""
        other = as_frame(other)
        name = f"range from {self.label} to {other.label}"
        return _formula(name, "m", _range, *self.position, *other.position)

    def angle_to(self, other: "Frame | str") -> Signal:
        """From 0 to π, between this frame's x axis and the direction of the other's origin."""
        other = as_frame(other)
        name = f"angle from {self.label} to {other.label}"
        return _formula(name, "rad", _angle, *self.position, *other.position, *self.orientation)

    def speed_towards(self, other: "Frame | str") -> Signal:
        """The part of this frame's velocity that points at the other's origin, in m/s."""
        other = as_frame(other)
        name = f"speed of {self.label} towards {other.label}"
        return _formula(name, "m/s", _towards, *self.position, *other.position, *self.velocity)


joint = Joint
frame = Frame


def as_frame(value: Frame | str) -> Frame:
    return value if isinstance(value, Frame) else Frame(value)


def _formula(name: str, unit: str, function: Callable[..., Any], *inputs: Signal) -> Signal:
    """`function` is written once, for arrays and for floats: it is given the arctangent to use."""
    many, once = pointwise(partial(function, np.arctan2)), partial(function, math.atan2)
    return Signal(function.__name__, inputs, many, once, name=name, unit=unit)


def _length(atan2: _Atan2, x: float, y: float, z: float) -> float:
    return (x * x + y * y + z * z) ** 0.5


def _range(atan2: _Atan2, *values: float) -> float:
    ax, ay, az, bx, by, bz = values
    return _length(atan2, bx - ax, by - ay, bz - az)


def _yaw(atan2: _Atan2, w: float, x: float, y: float, z: float) -> float:
    return atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def _angle(atan2: _Atan2, *values: float) -> float:
    ax, ay, az, bx, by, bz, w, x, y, z = values
    dx, dy, dz = bx - ax, by - ay, bz - az
    ux, uy, uz = 1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)
    across = _length(atan2, uy * dz - uz * dy, uz * dx - ux * dz, ux * dy - uy * dx)
    return atan2(across, ux * dx + uy * dy + uz * dz)


def _towards(atan2: _Atan2, *values: float) -> float:
    ax, ay, az, bx, by, bz, vx, vy, vz = values
    dx, dy, dz = bx - ax, by - ay, bz - az
    return (vx * dx + vy * dy + vz * dz) / (_length(atan2, dx, dy, dz) + 1e-12)
