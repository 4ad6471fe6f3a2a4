"""A differential-drive base, in place of ros2_control's diff_drive_controller."""

from collections.abc import Mapping, Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError
from cdv_bench.engines.drives import JointDrive
from cdv_bench.parts.commands import (
    check_speed,
    enforcement_text,
    fields_of,
    limit_text,
    obey,
    stamp_of,
)
from cdv_bench.parts.speed_limiter import SpeedLimiter
from cdv_bench.sim.part import Part, joint_names
from cdv_bench.sim.stage import Stage

_STAMPED, _TWIST, _VECTOR = {"header", "twist"}, {"linear", "angular"}, {"x", "y", "z"}


class DiffDrive(Part["Wheels"]):
    """Follows `geometry_msgs/Twist` or `TwistStamped`, by the wheels' grip on the floor.

    `left` and `right` are wheel joints, which turn forwards when positive. `radius` and
    `separation` are in metres, and the limits per second and per second squared. The base brakes
    once its last command is `timeout` seconds old, by its stamp if it has one.

    `cmd_vel_timeout`, `linear` and `angular` are diff_drive_controller's parameters, nested as in
    its YAML file, and win over the shorter keywords. A stale command is an error of the test. So
    is one beyond a wheel's rated speed, unless `enforce_command_limits` is set.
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
        max_acceleration: float = inf,
        max_turn_acceleration: float = inf,
        timeout: float = 0.5,
        cmd_vel_timeout: float | None = None,
        linear: Mapping[str, Mapping[str, float]] | None = None,
        angular: Mapping[str, Mapping[str, float]] | None = None,
        enforce_command_limits: bool = False,
    ) -> None:
        self.channels = [channel]
        self.left, self.right = joint_names(left), joint_names(right)
        self.drives = [JointDrive(j, "velocity") for j in joint_names(self.left + self.right)]
        self.radius, self.separation = radius, separation
        self.timeout = timeout if cmd_vel_timeout is None else cmd_vel_timeout or inf
        self.enforces_limits = enforce_command_limits
        limits = max_speed, max_turn_rate, max_acceleration, max_turn_acceleration
        if not all(limit > 0 for limit in (radius, separation, self.timeout, *limits)):
            raise InputError("a base's sizes and limits must be above zero", self.where)
        self.linear = SpeedLimiter.read(linear, "x", max_speed, max_acceleration, self.where)
        self.angular = SpeedLimiter.read(
            angular, "z", max_turn_rate, max_turn_acceleration, self.where
        )
        self.assumptions = [
            f"The bench stands in for ros2_control on {channel}: a differential drive that speeds "
            "up and brakes as hard as its wheels' ratings and grip allow, with "
            f"{limit_text('limit on speeding up', self.linear.max_acceleration, ' m/s²')}, "
            f"{limit_text('limit on braking', -self.linear.max_deceleration, ' m/s²')}, "
            f"{limit_text('limit on turning in', self.angular.max_acceleration, ' rad/s²')}, "
            f"{limit_text('speed limit', self.linear.max_velocity, ' m/s')}, "
            f"{limit_text('turn limit', self.angular.max_velocity, ' rad/s')} and "
            f"{limit_text('command timeout', self.timeout, ' s')}. "
            f"{enforcement_text(enforce_command_limits)}"
        ]

    def start(self, stage: Stage) -> "Wheels":
        wheels = Wheels(self, stage)
        obey(stage, self.channels[0], wheels.receive)
        return wheels


class Wheels:
    """A base during one test. A twist is a forward speed and a turn rate."""

    def __init__(self, base: DiffDrive, stage: Stage) -> None:
        self._base, self._stage = base, stage
        self._columns = stage.command_buffer.columns([drive.columns[0] for drive in base.drives])
        self._arms = [-base.separation / 2] * len(base.left)  # m to the right of the centre
        self._arms += [base.separation / 2] * len(base.right)
        self._rated = [stage.world.scene.joint(name) for name in base.left + base.right]
        # A twist for each step, from the one before `_began` on: a jerk needs the last two.
        self._ramp, self._began = [(0.0, 0.0)] * 2, 0
        self._target = 0.0, 0.0
        self._braking: list[Any] = []

    def receive(self, message: Plain) -> None:
        base, now, clock = self._base, self._stage.now, self._stage.clock
        twist, stamp = _parsed(message), stamp_of(message, now)
        if now - stamp >= base.timeout:
            raise ValueError(
                f"diff_drive_controller discards a command whose stamp is {now - stamp:.3f} s old, "
                f"as its cmd_vel_timeout is {base.timeout:g} s. Stamp each command when it is sent"
            )
        self.follow(*twist)
        if base.timeout < inf:
            clock.cancel(self._braking)
            deadline = nanos(stamp + base.timeout)
            self._braking = clock.call_at(deadline, lambda: self.follow(0.0, 0.0))

    def follow(self, speed: float, turn_rate: float) -> None:
        """Ramps from the present twist. Plain floats beat NumPy on ramps of a few steps."""
        if (speed, turn_rate) == self._target:
            return
        linear, angular = self._base.linear, self._base.angular
        command_buffer, step = self._stage.command_buffer, self._stage.step
        target = linear.clip(speed), angular.clip(turn_rate)
        if not self._base.enforces_limits:
            for wheel, rate in zip(self._rated, self._rates(*target), strict=True):
                check_speed(wheel, abs(rate))
        self._target = speed, turn_rate
        done = min(command_buffer.position - self._began, len(self._ramp) - 2)
        ramp = self._ramp = self._ramp[done : done + 2]
        self._began = command_buffer.position
        for _ in range(max(command_buffer.remaining, 1)):
            before, last = ramp[-2:]
            ahead = linear.limit(speed, last[0], before[0], step)
            ramp.append((ahead, angular.limit(turn_rate, last[1], before[1], step)))
            if ramp[-1] == last == before:
                break
        command_buffer.play(self._columns, np.array([self._rates(*twist) for twist in ramp[2:]]))

    def _rates(self, speed: float, turn_rate: float) -> list[float]:
        return [(speed + turn_rate * arm) / self._base.radius for arm in self._arms]


def _parsed(message: Plain) -> tuple[float, float]:
    is_stamped = isinstance(message, dict) and not _STAMPED.isdisjoint(message)
    twist = fields_of(message, "TwistStamped", _STAMPED).get("twist", {}) if is_stamped else message
    fields_of(twist, "Twist", _TWIST)
    speed = fields_of(twist.get("linear", {}), "Vector3", _VECTOR).get("x", 0.0)
    turn_rate = fields_of(twist.get("angular", {}), "Vector3", _VECTOR).get("z", 0.0)
    if not (isfinite(speed) and isfinite(turn_rate)):
        raise ValueError("it holds NaN or infinity")
    return speed, turn_rate
