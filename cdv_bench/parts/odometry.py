"""A base's odometry, as ros2_control's diff_drive_controller computes it."""

from collections import deque
from collections.abc import Callable
from math import cos, sin
from typing import Unpack

from cdv_bench.check.geometry import joint
from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.parts.mobile_base import DiffDrive
from cdv_bench.parts.sensors import Periodic, Sampling
from cdv_bench.sim.stage import Stage


class Odometry(Periodic):
    """`nav_msgs/Odometry` from a base's wheel encoders, so a wheel that slips makes it drift.

    It starts at zero, wherever the robot does. As upstream's does, its twist lags: it is the mean
    over at least the last `velocity_rolling_window_size` physics steps. `options` are `Periodic`'s.
    """

    def __init__(
        self,
        channel: str,
        base: DiffDrive,
        *,
        frame_id: str = "odom",
        child_frame_id: str = "base_link",
        velocity_rolling_window_size: int = 10,
        **options: Unpack[Sampling],
    ) -> None:
        super().__init__(channel, **options)
        self.base, self.frame_id, self.child_frame_id = base, frame_id, child_frame_id
        if not velocity_rolling_window_size >= 1:
            raise InputError("velocity_rolling_window_size must be at least 1", self.where)
        self.window = velocity_rolling_window_size
        wheels = base.left[0], base.right[0]
        self.reads = [joint(wheel).position for wheel in wheels]
        self._columns = [f"{wheel}.position" for wheel in wheels]
        self.assumptions = [
            f"{channel} comes from exact wheel encoders, so it drifts as the wheels slip.",
            *self.assumptions,
        ]

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        read = stage.columns(self._columns)
        forward, turning = self.base.radius / 2, self.base.radius / self.base.separation
        x = y = yaw = 0.0
        readings = deque([(stage.command_buffer.position, read())])  # back to the window's start

        def moved(since: list[float], now: list[float]) -> tuple[float, float]:
            left, right = now[0] - since[0], now[1] - since[1]
            return (left + right) * forward, (right - left) * turning

        def measure() -> dict[str, Plain]:
            nonlocal x, y, yaw
            step, now = stage.command_buffer.position, read()
            travel, turn = moved(readings[-1][1], now)
            x, y = x + travel * cos(yaw + turn / 2), y + travel * sin(yaw + turn / 2)
            yaw += turn
            readings.append((step, now))
            while step - readings[1][0] >= self.window:
                readings.popleft()
            seconds = max(step - readings[0][0], 1) * stage.step
            twist = [way / seconds for way in moved(readings[0][1], now)]
            return self._message(stage.now, x, y, yaw, *twist)

        return measure

    def _message(
        self, stamp: float, x: float, y: float, yaw: float, speed: float, turn_rate: float
    ) -> dict[str, Plain]:
        orientation = {"x": 0.0, "y": 0.0, "z": sin(yaw / 2), "w": cos(yaw / 2)}
        return {
            "header": {"stamp": stamp, "frame_id": self.frame_id},
            "child_frame_id": self.child_frame_id,
            "pose": {"pose": {"position": {"x": x, "y": y}, "orientation": orientation}},
            "twist": {"twist": {"linear": {"x": speed}, "angular": {"z": turn_rate}}},
        }
