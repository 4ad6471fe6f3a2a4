"""A base that steers like a car, in place of ros2_control's steering controllers."""

from collections.abc import Sequence
from math import atan2, copysign, hypot, inf, isfinite, tan
from operator import mul

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.engines.chassis import Axle, Chassis
from cdv_bench.engines.drives import BaseDrive
from cdv_bench.parts.commands import fields_of, limit_text
from cdv_bench.parts.speed_limiter import SpeedLimiter
from cdv_bench.parts.wheeled_base import Limits, Motion, Twist, WheeledBase, Wheels, twist_of
from cdv_bench.sim.part import joint_names
from cdv_bench.sim.stage import Stage

_LOCK = 1.5  # rad: the most that any wheel steers, as at a right angle the curvature has no bound
_SHORTEST = 0.01  # m between the axles
_ACKERMANN = {"steering_angle", "steering_angle_velocity", "speed", "acceleration", "jerk"}


class SteeredDrive(WheeledBase):
    """Follows `Twist`, `TwistStamped` or `ackermann_msgs/AckermannDriveStamped`, as a car does.

    `traction` are the driven wheels' joints, of `radius` metres, and `steering` the joints that
    steer, each in any order. The command is for the middle of the axle that does not steer. The
    base turns no tighter than the steering joints' range and `max_steering_angle` (rad) allow, and
    steers no faster than their rated speed. The other short keywords are as `DiffDrive`'s.

    `reference_timeout` is the steering controllers' parameter, and wins over `timeout`. `linear`
    is as `DiffDrive`'s. The wheelbase and the track widths are measured on the model.
    """

    kind, controller = "a steered drive", "steering_controllers_library"

    def __init__(
        self,
        channel: str,
        traction: str | Sequence[str],
        steering: str | Sequence[str],
        *,
        radius: float,
        max_speed: float = inf,
        max_acceleration: float = inf,
        max_steering_angle: float = inf,
        timeout: float = 1.0,
        reference_timeout: float | None = None,
        linear: Limits | None = None,
        enforce_command_limits: bool = False,
    ) -> None:
        self.require_positive(radius, max_speed, max_acceleration, max_steering_angle)
        self.max_steering_angle = max_steering_angle
        ahead = SpeedLimiter.read(linear, "x", max_speed, max_acceleration, self.where)
        free = SpeedLimiter.read(None, "z", inf, inf, self.where)
        drive = BaseDrive(tuple(joint_names(traction)), radius, 0, tuple(joint_names(steering)))
        timeout = timeout if reference_timeout is None else reference_timeout
        super().__init__(channel, drive, (ahead, free, free), timeout, enforce_command_limits)
        self.assumptions = [
            *self.assumptions,
            f"A turn on {channel} is held to the steering joints' range, with "
            f"{limit_text('further limit on the steering angle', max_steering_angle, ' rad')}.",
        ]

    def make_wheels(self, stage: Stage, chassis: Chassis) -> Wheels:
        if any(abs(axle.x) < _SHORTEST for axle in chassis.steering):
            raise InputError("a steering joint lies on the axle that does not steer", self.where)
        return _Steered(self, stage, chassis)


class _Steered(Wheels):
    """A motion is a speed, zero, and a curvature in rad/m. All axles point at one centre."""

    def __init__(self, base: SteeredDrive, stage: Stage, chassis: Chassis) -> None:
        super().__init__(base, stage, chassis)
        self._wheelbase = abs(chassis.steering[0].x)
        most = tan(min(base.max_steering_angle, _LOCK)) / self._wheelbase
        self._least, self._most = -most, most
        for axle in chassis.steering:
            for end in (max(axle.joint.lower, -_LOCK), min(axle.joint.upper, _LOCK)):
                # An outer wheel may never come to the end of its range, however tight the turn.
                side = end * axle.axis[2] * axle.x
                if (curvature := _curvature(axle, end)) * side >= 0:
                    self._most = min(self._most, curvature) if side > 0 else self._most
                    self._least = max(self._least, curvature) if side < 0 else self._least

    def wanted(self, message: Plain) -> Motion:
        if isinstance(message, dict) and "drive" in message:
            fields_of(message, "AckermannDriveStamped", {"header", "drive"})
            drive = fields_of(message["drive"], "AckermannDrive", _ACKERMANN)
            speed, angle = drive.get("speed", 0.0), drive.get("steering_angle", 0.0)
            if not (isfinite(speed) and isfinite(angle)):
                raise ValueError("it holds NaN or infinity")
            curvature = tan(min(max(angle, -_LOCK), _LOCK)) / self._wheelbase
        else:
            speed, _, turn_rate = twist_of(message)
            # As upstream's, a turn at a standstill puts the steering on full lock.
            curvature = turn_rate / speed if speed else turn_rate and copysign(inf, turn_rate)
        return speed, 0.0, min(max(curvature, self._least), self._most)

    def brake(self) -> None:
        """The steering stays where it was told to be."""
        self.follow((0.0, 0.0, self.target[2]))

    def clipped(self, motion: Motion) -> Motion:
        return self.linear.clip(motion[0]), 0.0, motion[2]

    def towards(self, goal: Motion, last: Motion, before: Motion) -> Motion:
        step, curvature = self.stage.step, goal[2]
        speed = self.linear.limit(goal[0], last[0], before[0], step)
        if curvature != last[2]:
            most = self.chassis.turn_acceleration * step / abs(speed) if speed else inf
            curvature = min(max(curvature, last[2] - most), last[2] + most)
            for axle in self.chassis.steering:
                angle, was = _angle(axle, curvature), _angle(axle, last[2])
                if abs(angle - was) > (stride := axle.joint.velocity * step):
                    curvature = _curvature(axle, was + copysign(stride, angle - was))
        return speed, 0.0, curvature

    def commands(self, motion: Motion) -> list[float]:
        (speed, _, curvature), chassis = motion, self.chassis
        wheels = (*chassis.wheels, *chassis.idle)
        rates = [speed * self._gearing(wheel, curvature) for wheel in wheels]
        angles = [_angle(axle, curvature) for axle in chassis.steering]
        return [speed, 0.0, speed * curvature, *rates, *angles]

    def motion_of(self, rates: Sequence[float], wanted: Motion) -> Motion:
        return self._ahead(rates, wanted[2]), 0.0, wanted[2]

    def travel(self, turns: Sequence[float], angles: Sequence[float]) -> Twist:
        curvature = _curvature(self.chassis.steering[0], angles[0])
        ahead = self._ahead(turns, curvature)
        return ahead, 0.0, ahead * curvature

    def _ahead(self, turns: Sequence[float], curvature: float) -> float:
        """By least squares, as an inner wheel may stand still."""
        gears = [self._gearing(wheel, curvature) for wheel in self.chassis.wheels]
        return sum(map(mul, gears, turns)) / sum(gear**2 for gear in gears)

    def _gearing(self, wheel: Axle, curvature: float) -> float:
        """A wheel's radians for each metre that the base goes."""
        along = 1 - curvature * wheel.y
        if wheel.joint.name in self.chassis.steered:
            along = hypot(along, curvature * wheel.x)
        return along * copysign(1 / self.base.radius, wheel.axis[1])


def _angle(axle: Axle, curvature: float) -> float:
    """A steering joint's position."""
    return atan2(curvature * axle.x, 1 - curvature * axle.y) * copysign(1.0, axle.axis[2])


def _curvature(axle: Axle, angle: float) -> float:
    slope = tan(angle * copysign(1.0, axle.axis[2]))
    return slope / (axle.x + slope * axle.y)
