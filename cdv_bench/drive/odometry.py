"""A base's odometry, as ros2_control's diff_drive_controller computes it."""

from collections.abc import Callable
from math import cos, sin
from typing import Any

from cdv_bench.check.geometry import joint
from cdv_bench.drive.base import DiffDrive
from cdv_bench.drive.sensors import Periodic
from cdv_bench.drive.stage import Stage


class Odometry(Periodic):
    """`nav_msgs/Odometry` from a base's wheel encoders, so a wheel that slips makes it drift.

    It starts at zero, wherever the robot does.
    """

    def __init__(
        self,
        channel: str,
        base: DiffDrive,
        *,
        frame_id: str = "odom",
        child_frame_id: str = "base_link",
        **options: Any,
    ) -> None:
        super().__init__(channel, **options)
        self.base, self.frame_id, self.child_frame_id = base, frame_id, child_frame_id
        wheels = joint(base.left[0]), joint(base.right[0])
        self.reads = [each.position for each in wheels] + [each.velocity for each in wheels]
        self._columns = [f"{w.name}.{part}" for part in ("position", "velocity") for w in wheels]
        self.assumptions = [
            f"{channel} comes from exact wheel encoders, so it drifts as the wheels slip.",
            *self.assumptions,
        ]

    def measurer(self, stage: Stage) -> Callable[[], Any]:
        read = stage.columns(self._columns)
        forward, turning = self.base.radius / 2, self.base.radius / self.base.separation
        x = y = yaw = 0.0
        last = read()

        def measure() -> dict[str, Any]:
            nonlocal x, y, yaw, last
            left, right, left_rate, right_rate = now = read()
            left, right, last = left - last[0], right - last[1], now
            travel, turn = (left + right) * forward, (right - left) * turning
            x, y = x + travel * cos(yaw + turn / 2), y + travel * sin(yaw + turn / 2)
            yaw += turn
            twist = (left_rate + right_rate) * forward, (right_rate - left_rate) * turning
            return self._message(stage.now, x, y, yaw, *twist)

        return measure

    def _message(
        self, stamp: float, x: float, y: float, yaw: float, speed: float, turn_rate: float
    ) -> dict[str, Any]:
        orientation = {"x": 0.0, "y": 0.0, "z": sin(yaw / 2), "w": cos(yaw / 2)}
        return {
            "header": {"stamp": stamp, "frame_id": self.frame_id},
            "child_frame_id": self.child_frame_id,
            "pose": {"pose": {"position": {"x": x, "y": y}, "orientation": orientation}},
            "twist": {"twist": {"linear": {"x": speed}, "angular": {"z": turn_rate}}},
        }
