"""A differential-drive base, in place of ros2_control's diff_drive_controller."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError
from cdv_bench.drive.commands import fields_of, limit_text, obey
from cdv_bench.drive.part import Part, joint_names
from cdv_bench.drive.stage import Stage
from cdv_bench.engines.drives import JointDrive

_STAMPED, _TWIST, _VECTOR = {"header", "twist"}, {"linear", "angular"}, {"x", "y", "z"}


class DiffDrive(Part["Wheels"]):
    """Follows `geometry_msgs/Twist` or `TwistStamped`, by the wheels' grip on the floor.

    `left` and `right` are wheel joints, which turn forwards when positive. `radius` and
    `separation` are in metres, and the limits per second and per second squared. The base brakes
    once its last command is `timeout` seconds old, by its stamp if it has one.
    """

    def __init__(
        self,
        channel: str,
        left: str | Sequence[str],
        right: str | Sequence[str],
        *,
        radius: float,
        separation: float,
        max_speed: float = inf,
        max_turn_rate: float = inf,
        max_acceleration: float = 1.0,
        max_turn_acceleration: float = 3.0,
        timeout: float = 0.5,
    ) -> None:
        self.channels = [channel]
        self.left, self.right = joint_names(left), joint_names(right)
        self.drives = [JointDrive(j, "velocity") for j in joint_names(self.left + self.right)]
        self.radius, self.separation, self.timeout = radius, separation, timeout
        self.top = max_speed, max_turn_rate
        self.accelerations = max_acceleration, max_turn_acceleration
        limits = radius, separation, timeout, *self.top, *self.accelerations
        if not all(limit > 0 for limit in limits):
            raise InputError("a base's sizes and limits must be above zero", self.where)
        self.assumptions = [
            f"The bench stands in for ros2_control on {channel}: a differential drive that speeds "
            f"up and brakes at {max_acceleration:g} m/s² and {max_turn_acceleration:g} rad/s² as "
            "far as its wheels' ratings and grip allow, with "
            f"{limit_text('speed limit', max_speed, ' m/s')}, "
            f"{limit_text('turn limit', max_turn_rate, ' rad/s')} and "
            f"{limit_text('command timeout', timeout, ' s')}."
        ]

    def start(self, stage: Stage) -> "Wheels":
        wheels = Wheels(self, stage)
        obey(stage, self.channels[0], wheels.receive)
        return wheels


class Wheels:
    """A base during one test. A twist is a forward speed and a turn rate."""

    def __init__(self, base: DiffDrive, stage: Stage) -> None:
        self._base, self._stage = base, stage
        self._columns = stage.tape.columns([drive.columns[0] for drive in base.drives])
        self._arms = [-base.separation / 2] * len(base.left)  # m to the right of the centre
        self._arms += [base.separation / 2] * len(base.right)
        self._increments = [limit * stage.step for limit in base.accelerations]
        self._ramp, self._began = [(0.0, 0.0)], 0  # a twist for each step from that one on
        self._braking: list[Any] = []

    def receive(self, message: Any) -> None:
        twist, stamp = _parsed(message)
        now = self._stage.now
        deadline = min(stamp or now, now) + self._base.timeout
        if deadline > now:
            clock = self._stage.clock
            clock.cancel(self._braking)
            self._braking = clock.call_at(nanos(deadline), lambda: self.follow(0.0, 0.0))
            self.follow(*twist)

    def follow(self, speed: float, turn_rate: float) -> None:
        """Ramps from the present twist. Plain floats beat NumPy on ramps of a few steps."""
        (fastest, sharpest), tape = self._base.top, self._stage.tape
        target = min(max(speed, -fastest), fastest), min(max(turn_rate, -sharpest), sharpest)
        if target == self._ramp[-1]:
            return
        speed, turn_rate = self._ramp[min(tape.position - self._began, len(self._ramp) - 1)]
        self._began, self._ramp = tape.position, [(speed, turn_rate)]
        faster, sharper = self._increments
        while (speed, turn_rate) != target and len(self._ramp) <= tape.remaining:
            speed = min(max(target[0], speed - faster), speed + faster)
            turn_rate = min(max(target[1], turn_rate - sharper), turn_rate + sharper)
            self._ramp.append((speed, turn_rate))
        radius, twists = self._base.radius, self._ramp[1:] or self._ramp
        rates = [[(ahead + turn * arm) / radius for arm in self._arms] for ahead, turn in twists]
        tape.play(self._columns, np.array(rates))


def _parsed(message: Any) -> tuple[tuple[float, float], float | None]:
    is_stamped = isinstance(message, dict) and not _STAMPED.isdisjoint(message)
    twist = fields_of(message, "TwistStamped", _STAMPED).get("twist", {}) if is_stamped else message
    fields_of(twist, "Twist", _TWIST)
    speed = fields_of(twist.get("linear", {}), "Vector3", _VECTOR).get("x", 0.0)
    turn_rate = fields_of(twist.get("angular", {}), "Vector3", _VECTOR).get("z", 0.0)
    if not (isfinite(speed) and isfinite(turn_rate)):
        raise ValueError("it holds NaN or infinity")
    return (speed, turn_rate), message.get("header", {}).get("stamp")
