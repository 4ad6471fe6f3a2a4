"""An inertial measurement unit, by REP 145."""

from collections.abc import Callable
from math import radians
from typing import Literal, Unpack

import numpy as np

from cdv_bench.check.geometry import frame
from cdv_bench.core.channel import Plain
from cdv_bench.engines.inertial import Rider, state_columns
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
        is_known = orientation in ("world", "start", None)
        self.require(
            {
                'an orientation of "world", "start" or None': is_known,
                "limits above zero": acceleration_max > 0 and turn_rate_max > 0,
            }
        )
        self.orientation = orientation
        self.acceleration_max, self.turn_rate_max = acceleration_max, turn_rate_max
        self.reads = [*self.reads, frame(link).velocity[0]]
        self.assume("feels the motion of rigid links, with no vibration of motors or floors.")

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        read, sample = stage.columns(state_columns(self.link)), stage.command_buffer.position
        start = (
            (Pose(0, 0, 0, *read()[:4]) @ self.pose).rpy[2] if self.orientation == "start" else 0
        )
        reference = Pose.from_rpy((0, 0, 0), (0, 0, -start))
        rider = Rider(self.pose, stage.world.scene.gravity, reference, read())
        covariances = {f"{field}_covariance": self.covariance(field) for field in self.measured}
        covariances["orientation_covariance"] = [0.0 if self.orientation else -1.0] + [0.0] * 8

        def measure() -> Plain:
            nonlocal sample
            before, sample = sample, stage.command_buffer.position
            turn, spin, force = rider.feel(read(), (sample - before) * stage.step)
            w, x, y, z = turn if self.orientation else ORIGIN[3:]
            return {
                "header": self.header(stage),
                "orientation": {"x": x, "y": y, "z": z, "w": w},
                "angular_velocity": _saturated(spin, self.turn_rate_max),
                "linear_acceleration": _saturated(force, self.acceleration_max),
                **covariances,
            }

        return measure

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


def _saturated(vector: list[float], limit: float) -> Plain:
    x, y, z = [min(max(part, -limit), limit) for part in vector]
    return {"x": x, "y": y, "z": z}
