"""What all bases share: commands and their timeout, the ramp to each, and wheels that match."""

from collections.abc import Callable, Mapping, Sequence
from math import inf, isfinite
from operator import mul

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Alarm, nanos
from cdv_bench.core.errors import InputError
from cdv_bench.engines.chassis import Chassis
from cdv_bench.engines.drives import BaseDrive, JointDrive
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

Limits = Mapping[str, Mapping[str, float]]
Twist = tuple[float, float, float]  # m/s ahead and to the left, and rad/s
# What a base ramps from one command to the next: its twist, or a car's speed, 0 and curvature.
Motion = tuple[float, float, float]
_STILL = (0.0, 0.0, 0.0)


class WheeledBase(Part["Wheels"]):
    """A base that follows the commands on a channel. Each kind has its own `Wheels`."""

    kind: str  # for the report
    controller: str  # the one of ros2_control's that it stands in for
    timeout_parameter = "reference_timeout"

    def __init__(
        self,
        channel: str,
        drive: BaseDrive,
        limiters: tuple[SpeedLimiter, SpeedLimiter, SpeedLimiter],
        timeout: float,
        enforce_command_limits: bool,
    ) -> None:
        joint_names([*drive.wheels, *drive.steering])
        self.channels, self.drive, self.radius = [channel], drive, drive.radius
        self.drives = [
            *(JointDrive(name, "velocity") for name in drive.wheels),
            *(JointDrive(name, "position") for name in drive.steering),
            drive,
        ]
        self.linear, self.sideways, self.angular = limiters
        self.timeout, self.enforces_limits = timeout, enforce_command_limits
        if not timeout > 0:
            raise InputError(f"the timeout or {self.timeout_parameter} must be above 0", self.where)
        self.assumptions = [
            f"The bench stands in for ros2_control on {channel}: {self.kind} that speeds "
            "up and brakes as hard as its wheels' ratings and grip allow, with "
            f"{limit_text('limit on speeding up', self.linear.max_acceleration, ' m/s²')}, "
            f"{limit_text('limit on braking', -self.linear.max_deceleration, ' m/s²')}, "
            f"{limit_text('limit on turning in', self.angular.max_acceleration, ' rad/s²')}, "
            f"{limit_text('speed limit', self.linear.max_velocity, ' m/s')}, "
            f"{limit_text('turn limit', self.angular.max_velocity, ' rad/s')} and "
            f"{limit_text('command timeout', timeout, ' s')}. "
            f"{enforcement_text(enforce_command_limits)}"
        ]

    def require_positive(self, *amounts: float | None) -> None:
        if not all(amount is None or amount > 0 for amount in amounts):
            raise InputError("a base's sizes and limits must be above zero", self.where)

    def make_wheels(self, stage: Stage, chassis: Chassis) -> "Wheels":
        """Its state in one test."""
        raise NotImplementedError

    def start(self, stage: Stage) -> "Wheels":
        wheels = self.make_wheels(stage, stage.world.chassis(self.drive.wheels[0]))
        obey(stage, self.channels[0], wheels.receive)
        return wheels


class Wheels:
    """A base during one test. Plain floats beat NumPy on ramps of a few steps."""

    def __init__(self, base: WheeledBase, stage: Stage, chassis: Chassis) -> None:
        self.base, self.stage, self.chassis = base, stage, chassis
        columns = [*base.drive.columns]
        wheels = (*base.drive.wheels, *(wheel.joint.name for wheel in chassis.idle))
        columns += [f"{name}.velocity" for name in wheels]
        columns += [f"{name}.position" for name in base.drive.steering]
        self._columns = stage.command_buffer.columns(columns)
        self.linear = base.linear.within(chassis.acceleration)
        self.sideways = base.sideways.within(chassis.acceleration)
        self.angular = base.angular.within(chassis.turn_acceleration)
        # A motion for each step, from the one before `_began` on: a jerk needs the last two.
        self._ramp, self._began = [_STILL] * 2, 0
        self.target = _STILL
        self._braking: Alarm = []
        self.stamp_of: Callable[[Plain, float], float] = stamp_of  # in simulated seconds

    def receive(self, message: Plain) -> None:
        base, now, clock = self.base, self.stage.now, self.stage.clock
        motion, stamp = self.wanted(message), self.stamp_of(message, now)
        if now - stamp >= base.timeout:
            raise ValueError(
                f"{base.controller} discards a command whose stamp is {now - stamp:.3f} s old, as "
                f"its {base.timeout_parameter} is {base.timeout:g} s. Stamp each command when it "
                "is sent"
            )
        self.follow(motion)
        if base.timeout < inf:
            clock.cancel(self._braking)
            self._braking = clock.call_at(nanos(stamp + base.timeout), self.brake)

    def brake(self) -> None:
        self.follow(_STILL)

    def follow(self, motion: Motion) -> None:
        """Ramps from the present motion."""
        if motion == self.target:
            return
        command_buffer, goal = self.stage.command_buffer, self._within_ratings(motion)
        self.target = motion
        done = min(command_buffer.position - self._began, len(self._ramp) - 2)
        ramp = self._ramp = self._ramp[done : done + 2]
        self._began = command_buffer.position
        for _ in range(max(command_buffer.remaining, 1)):
            before, last = ramp[-2:]
            ramp.append(self.towards(goal, last, before))
            if ramp[-1] == last == before:
                break
        command_buffer.play(self._columns, np.array([self.commands(step) for step in ramp[2:]]))

    def _within_ratings(self, motion: Motion) -> Motion:
        """What is beyond a wheel's rated speed is refused, or else cut down to it."""
        rates = self.commands(self.clipped(motion))[3:]
        pairs = [(wheel.joint, rate) for wheel, rate in zip(self.chassis.wheels, rates)]  # noqa: B905
        if all(abs(rate) <= joint.velocity for joint, rate in pairs):
            return motion
        if not self.base.enforces_limits:
            for joint, rate in pairs:
                check_speed(joint, abs(rate))
        held = [min(max(rate, -joint.velocity), joint.velocity) for joint, rate in pairs]
        return self.motion_of(held, self.clipped(motion))

    def wanted(self, message: Plain) -> Motion:
        """Raises ValueError, with the reason, if the message is refused."""
        raise NotImplementedError

    def clipped(self, motion: Motion) -> Motion:
        """Within the limits on speed."""
        raise NotImplementedError

    def towards(self, goal: Motion, last: Motion, before: Motion) -> Motion:
        """The motion for the next step, given those of the last two."""
        raise NotImplementedError

    def commands(self, motion: Motion) -> list[float]:
        """The twist, the rates of the driven and the idle wheels, and the steering angles."""
        raise NotImplementedError

    def motion_of(self, rates: Sequence[float], wanted: Motion) -> Motion:
        """What comes of a motion if the driven wheels turn at these rates instead."""
        raise NotImplementedError

    def travel(self, turns: Sequence[float], angles: Sequence[float]) -> Twist:
        """In m and rad, how far the base goes by these turns of its driven wheels."""
        raise NotImplementedError


class FixedWheels(Wheels):
    """Wheels that do not steer. `gearing` has, for each, its rate for a unit of a twist's parts."""

    def __init__(
        self, base: WheeledBase, stage: Stage, chassis: Chassis, gearing: Sequence[Twist]
    ) -> None:
        super().__init__(base, stage, chassis)
        self._gearing = gearing
        self._inverse: list[list[float]] = np.linalg.pinv(gearing[: len(chassis.wheels)]).tolist()

    def wanted(self, message: Plain) -> Motion:
        return twist_of(message)

    def clipped(self, motion: Motion) -> Motion:
        ahead, left, turn_rate = motion
        return self.linear.clip(ahead), self.sideways.clip(left), self.angular.clip(turn_rate)

    def towards(self, goal: Motion, last: Motion, before: Motion) -> Motion:
        step = self.stage.step
        return (
            self.linear.limit(goal[0], last[0], before[0], step),
            (goal[1] or last[1]) and self.sideways.limit(goal[1], last[1], before[1], step),
            self.angular.limit(goal[2], last[2], before[2], step),
        )

    def commands(self, motion: Motion) -> list[float]:
        ahead, left, turn_rate = motion
        return [*motion, *[a * ahead + b * left + c * turn_rate for a, b, c in self._gearing]]

    def motion_of(self, rates: Sequence[float], wanted: Motion) -> Motion:
        return self.travel(rates, ())

    def travel(self, turns: Sequence[float], angles: Sequence[float]) -> Twist:
        ahead, left, turn = [sum(map(mul, row, turns)) for row in self._inverse]
        return ahead, left, turn


def twist_of(message: Plain) -> Twist:
    """Of a `Twist` or a `TwistStamped`."""
    is_stamped = isinstance(message, dict) and not _STAMPED.isdisjoint(message)
    twist = fields_of(message, "TwistStamped", _STAMPED).get("twist", {}) if is_stamped else message
    fields_of(twist, "Twist", _TWIST)
    linear = fields_of(twist.get("linear", {}), "Vector3", _VECTOR)
    turn_rate = fields_of(twist.get("angular", {}), "Vector3", _VECTOR).get("z", 0.0)
    ahead, left = linear.get("x", 0.0), linear.get("y", 0.0)
    if not (isfinite(ahead) and isfinite(left) and isfinite(turn_rate)):
        raise ValueError("it holds NaN or infinity")
    return ahead, left, turn_rate
