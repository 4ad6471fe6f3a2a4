"""A base that also moves sideways, in place of ros2_control's mecanum and omni-wheel drives."""

from collections.abc import Sequence
from math import copysign, inf

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.engines.chassis import Axle, Chassis
from cdv_bench.engines.drives import BaseDrive
from cdv_bench.parts.speed_limiter import SpeedLimiter
from cdv_bench.parts.wheeled_base import FixedWheels, Limits, Twist, WheeledBase, Wheels
from cdv_bench.sim.part import joint_names
from cdv_bench.sim.stage import Stage

_ACROSS = 0.9  # the cosine between a mecanum wheel's axle and the robot's y axis, at the least


class OmniDrive(WheeledBase):
    """Follows `geometry_msgs/Twist` or `TwistStamped`, sideways too.

    `wheels` are joints, in any order: mecanum wheels if their axles all lie across the robot, and
    omni wheels otherwise. Their `radius` is in metres. `max_speed` and `max_acceleration` hold
    ahead and sideways, each by itself. The other short keywords are as `DiffDrive`'s.

    `reference_timeout`, `linear` (with `x` and `y`), `angular` and
    `sum_of_robot_center_projection_on_X_Y_axis` are mecanum_drive_controller's parameters, and win
    over the shorter keywords. The last is measured on the model if it is left out.
    """

    kind, controller = "an omnidirectional drive", "mecanum_drive_controller"

    def __init__(
        self,
        channel: str,
        wheels: Sequence[str],
        *,
        radius: float,
        max_speed: float = inf,
        max_turn_rate: float = inf,
        max_acceleration: float = inf,
        max_turn_acceleration: float = inf,
        timeout: float = 0.5,
        reference_timeout: float | None = None,
        linear: Limits | None = None,
        angular: Limits | None = None,
        sum_of_robot_center_projection_on_X_Y_axis: float | None = None,
        enforce_command_limits: bool = False,
    ) -> None:
        self._reach = sum_of_robot_center_projection_on_X_Y_axis
        limits = max_speed, max_turn_rate, max_acceleration, max_turn_acceleration
        self.require_positive(radius, self._reach, *limits)
        ahead, sideways = (
            SpeedLimiter.read(linear, axis, max_speed, max_acceleration, self.where, ("x", "y"))
            for axis in "xy"
        )
        turning = SpeedLimiter.read(angular, "z", max_turn_rate, max_turn_acceleration, self.where)
        drive = BaseDrive(tuple(joint_names(wheels)), radius)
        timeout = timeout if reference_timeout is None else reference_timeout
        limiters = ahead, sideways, turning
        super().__init__(channel, drive, limiters, timeout, enforce_command_limits)

    def make_wheels(self, stage: Stage, chassis: Chassis) -> Wheels:
        is_mecanum = all(abs(wheel.axis[1]) > _ACROSS for wheel in chassis.wheels)
        gear = self._mecanum if is_mecanum else self._omni
        gearing = [gear(wheel) for wheel in (*chassis.wheels, *chassis.idle)]
        if np.linalg.matrix_rank(gearing[: len(chassis.wheels)]) < 3:
            cause = "these wheels cannot move a base every way: give four mecanum wheels, or "
            raise InputError(cause + "three or more omni wheels", self.where)
        return FixedWheels(self, stage, chassis, gearing)

    def _mecanum(self, wheel: Axle) -> Twist:
        """The rollers lie as upstream has them: going left turns the front left wheel back."""
        forwards = copysign(1 / self.radius, wheel.axis[1])
        reach = self._reach or abs(wheel.x) + abs(wheel.y)
        return (
            forwards,
            -forwards * copysign(1.0, wheel.x * wheel.y),
            -forwards * copysign(reach, wheel.y),
        )

    def _omni(self, wheel: Axle) -> Twist:
        x, y = wheel.axis[1] / self.radius, -wheel.axis[0] / self.radius  # the way that it rolls
        return x, y, wheel.x * y - wheel.y * x
