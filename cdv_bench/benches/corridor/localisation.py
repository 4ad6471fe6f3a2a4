"""Where the robot starts, which its odometry knows, as if it had been localised there."""

from collections.abc import Callable, Mapping, Sequence
from math import atan2, cos, sin
from typing import Any

from cdv_bench import DiffDrive, Odometry, Range, Stage
from cdv_bench.benches.corridor import layout


class Localised(Odometry):
    """Odometry in the corridor's frame, from a drawn place across it and a drawn heading."""

    def __init__(self, channel: str, base: DiffDrive, rate: float) -> None:
        super().__init__(channel, base, rate=rate, drift=0.0, enable_odom_tf=False)
        self.draws = {**self.draws, "start.y": Range(-0.4, 0.4), "start.yaw": Range(-0.5, 0.5)}

    def arrange(
        self,
        draws: Mapping[str, float],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        half = draws["start.yaw"] / 2
        poses["robot"] = (0.0, draws["start.y"], layout.WHEEL_RADIUS, cos(half), 0, 0, sin(half))

    def measurer(self, stage: Stage) -> Callable[[], Any]:
        from_start = super().measurer(stage)
        return lambda: _moved(from_start(), stage.draws["start.y"], stage.draws["start.yaw"])


def _moved(odometry: Any, across: float, yaw: float) -> Any:
    pose = odometry["pose"]["pose"]
    x, y, turn = pose["position"]["x"], pose["position"]["y"], pose["orientation"]
    half = atan2(turn["z"], turn["w"]) + yaw / 2
    pose["position"].update(x=x * cos(yaw) - y * sin(yaw), y=across + x * sin(yaw) + y * cos(yaw))
    turn.update(z=sin(half), w=cos(half))
    return odometry
