"""An inertial measurement unit, by REP 145."""

from collections.abc import Callable
from math import atan2, cos, radians, sin
from typing import Literal, Unpack

import mujoco
import numpy as np

from cdv_bench.check.geometry import frame
from cdv_bench.core.channel import Plain
from cdv_bench.engines.probes import PoseProbe, VelocityProbe
from cdv_bench.parts.faults import Noise
from cdv_bench.parts.sensing.mounted import Mounted, Mounting
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.sim.stage import Stage

# The widest settings of common MEMS chips.
_ACCELERATION_MAX, _TURN_RATE_MAX = 16 * 9.80665, radians(2000)


class Imu(Mounted):
    """`sensor_msgs/Imu` in the sensor's own axes. At rest it reads gravity's size, upwards.

    The acceleration is the mean since the last reading, so no jolt falls between two. The
    covariances are those of its `Noise` faults.

    Args:
        channel, link: Where it sends, and what it is fixed to.
        orientation: "world" for the world's axes, "start" for a heading of zero at the start of
            the test, or None for a unit that gives no orientation.
        acceleration_max, turn_rate_max: Where each axis saturates, in m/s² and rad/s.
        rate, faults: As for `Periodic`.
        pose, frame_id: Its x, y, z, roll, pitch and yaw on the link, and its messages' frame.
    """

    types = ("sensor_msgs/Imu",)
    measured = ("angular_velocity", "linear_acceleration")

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        orientation: Literal["world", "start"] | None = "world",
        acceleration_max: float = _ACCELERATION_MAX,
        turn_rate_max: float = _TURN_RATE_MAX,
        rate: float = 100.0,
        **options: Unpack[Mounting],
    ) -> None:
        super().__init__(channel, link, rate=rate, **options)
        self.require(
            {
                'an orientation of "world", "start" or None': orientation
                in ("world", "start", None),
                "limits above zero": acceleration_max > 0 and turn_rate_max > 0,
            }
        )
        self.orientation, self.limits = orientation, (turn_rate_max, acceleration_max)
        self.reads = [*self.reads, frame(link).velocity[0]]
        self.assume("feels the motion of rigid links, with no vibration of motors or floors.")

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        return _Sensing(self, stage).measure

    def covariance(self, field: str) -> list[float]:
        """Of one of the measured fields. All zeros mean that it is unknown."""
        variances = [
            sum(
                fault.most**2
                for fault in self.faults.values()
                if isinstance(fault, Noise)
                and {field, f"{field}.{axis}"} & {*(fault.fields or self.measured)}
            )
            for axis in "xyz"
        ]
        return np.diag(np.array(variances, float)).ravel().tolist()


class _Sensing:
    """An IMU during one test. MuJoCo's small routines are several times quicker than NumPy's."""

    def __init__(self, imu: Imu, stage: Stage) -> None:
        self._imu, self._stage = imu, stage
        self._read = stage.columns(
            PoseProbe(imu.link).columns[3:] + VelocityProbe(imu.link).columns
        )
        self._state = state = np.array(self._read())
        self._link_turn, self._link_velocity, self._spin = state[:4], state[4:7], state[7:]
        self._offset, self._mounting = np.array(imu.pose[:3]), np.array(imu.pose[3:])
        self._gravity = np.array(stage.world.scene.gravity, float)
        self._turn, self._back, self._vector = np.empty(4), np.empty(4), np.empty(3)
        self._sample, self._velocity = stage.command_buffer.position, self._own_velocity()
        self._force = -self._gravity
        start = (Pose(0, 0, 0, *self._link_turn) @ imu.pose).rotation
        half = -atan2(start[1, 0], start[0, 0]) / 2
        turned = (cos(half), 0.0, 0.0, sin(half))
        self._reference = np.array(turned if imu.orientation == "start" else ORIGIN[3:])
        self._covariances = {f"{field}_covariance": imu.covariance(field) for field in imu.measured}
        self._covariances["orientation_covariance"] = [0.0 if imu.orientation else -1.0] + [0.0] * 8

    def measure(self) -> Plain:
        imu, stage = self._imu, self._stage
        self._state[:] = self._read()
        if steps := stage.command_buffer.position - self._sample:
            velocity = self._own_velocity()
            self._force = (velocity - self._velocity) / (steps * stage.step) - self._gravity
            self._sample, self._velocity = self._sample + steps, velocity
        mujoco.mju_mulQuat(self._turn, self._link_turn, self._mounting)
        mujoco.mju_negQuat(self._back, self._turn)
        mujoco.mju_mulQuat(self._turn, self._reference, self._turn)
        w, x, y, z = self._turn.tolist() if imu.orientation else ORIGIN[3:]
        return {
            "header": imu.header(stage),
            "orientation": {"x": x, "y": y, "z": z, "w": w},
            "angular_velocity": self._felt(self._spin, imu.limits[0]),
            "linear_acceleration": self._felt(self._force, imu.limits[1]),
            **self._covariances,
        }

    def _own_velocity(self) -> np.ndarray:
        swing = np.empty(3)
        mujoco.mju_rotVecQuat(self._vector, self._offset, self._link_turn)
        mujoco.mju_cross(swing, self._spin, self._vector)
        return swing + self._link_velocity

    def _felt(self, vector: np.ndarray, limit: float) -> Plain:
        mujoco.mju_rotVecQuat(self._vector, vector, self._back)
        x, y, z = [min(max(part, -limit), limit) for part in self._vector.tolist()]
        return {"x": x, "y": y, "z": z}
