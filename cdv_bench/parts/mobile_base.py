"""A differential-drive base, in place of ros2_control's diff_drive_controller."""

from collections.abc import Sequence
from math import copysign, inf

from cdv_bench.core.channel import Plain
from cdv_bench.engines.chassis import Chassis
from cdv_bench.engines.drives import BaseDrive
from cdv_bench.parts.speed_limiter import SpeedLimiter
from cdv_bench.parts.wheeled_base import FixedWheels, Limits, Motion, WheeledBase, Wheels, twist_of
from cdv_bench.sim.part import joint_names
from cdv_bench.sim.stage import Stage


class DiffDrive(WheeledBase):
    """Follows `geometry_msgs/Twist` or `TwistStamped`, as a differential or a skid-steer base.

    `left` and `right` are wheel joints, which turn to match. `radius` and `separation` are in
    metres, and the limits per second and per second squared. The base brakes once its last
    command is `timeout` seconds old, by its stamp if it has one.

    `cmd_vel_timeout`, `linear` and `angular` are diff_drive_controller's parameters, nested as in
    its YAML file, and win over the shorter keywords. A stale command is an error of the test. So
    is one beyond a wheel's rated speed, unless `enforce_command_limits` is set.
    """

    kind, controller = "a differential drive", "diff_drive_controller"
    timeout_parameter = "cmd_vel_timeout"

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
        linear: Limits | None = None,
        angular: Limits | None = None,
        enforce_command_limits: bool = False,
    ) -> None:
        self.left, self.right, self.separation = joint_names(left), joint_names(right), separation
        timeout = timeout if cmd_vel_timeout is None else cmd_vel_timeout or inf
        limits = max_speed, max_turn_rate, max_acceleration, max_turn_acceleration
        self.require_positive(radius, separation, timeout, *limits)
        ahead = SpeedLimiter.read(linear, "x", max_speed, max_acceleration, self.where)
        turning = SpeedLimiter.read(angular, "z", max_turn_rate, max_turn_acceleration, self.where)
        drive = BaseDrive((*self.left, *self.right), radius, len(self.left))
        super().__init__(channel, drive, (ahead, ahead, turning), timeout, enforce_command_limits)

    def make_wheels(self, stage: Stage, chassis: Chassis) -> Wheels:
        gearing = []
        for wheel in (*chassis.wheels, *chassis.idle):
            forwards = copysign(1 / self.radius, wheel.axis[1])
            gearing.append((forwards, 0.0, -forwards * copysign(self.separation / 2, wheel.y)))
        return _TwoSides(self, stage, chassis, gearing)


class _TwoSides(FixedWheels):
    def wanted(self, message: Plain) -> Motion:
        """As upstream does, it takes no notice of a sideways speed."""
        ahead, _, turn_rate = twist_of(message)
        return ahead, 0.0, turn_rate
