"""Where the robot starts, which its odometry knows, as if it had been localised there."""

from collections.abc import Callable, Mapping, Sequence
from math import atan2, cos, pi, sin
from typing import Any

from cdv_bench import Choice, DiffDrive, Fault, Odometry, Range, Sometimes, Stage
from cdv_bench.benches.corridor import layout

LANE = 0.65  # m from the centre line within which it starts: C10 allows 0.7
DOOR_LANE = 0.4  # m, beside a doorway: any nearer to one, and no speed at all is safe
BESIDE = 1.5  # m from the middle of a doorway

START = {
    # The visitor waits at either end, and the robot starts at least 2 m short of those places.
    "start.x": Sometimes(Range(layout.ENDS[0] + 3, layout.ENDS[1] - 3), 0.4, otherwise=0.0),
    "start.y": Range(-LANE, LANE),
    "start.yaw": Choice({Range(-0.5, 0.5): 2, Range(-pi, pi): 1}),
}


class Localised(Odometry):
    """Odometry in the corridor's frame, from a drawn place and heading."""

    def __init__(self, channel: str, base: DiffDrive, rate: float, faults: Sequence[Fault]) -> None:
        super().__init__(channel, base, rate=rate, faults=faults, drift=0.0, enable_odom_tf=False)
        self.draws = {**self.draws, **START}

    def arrange(
        self,
        draws: Mapping[str, float],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        x, y, yaw = _start(draws)
        poses["robot"] = (x, y, layout.WHEEL_RADIUS, cos(yaw / 2), 0, 0, sin(yaw / 2))

    def measurer(self, stage: Stage) -> Callable[[], Any]:
        from_start, start = super().measurer(stage), _start(stage.draws)
        return lambda: _moved(from_start(), *start)


def _start(draws: Mapping[str, float]) -> tuple[float, float, float]:
    x = draws["start.x"]
    lane = DOOR_LANE if any(abs(x - door) < BESIDE for door in layout.DOORS) else LANE
    return x, min(max(draws["start.y"], -lane), lane), draws["start.yaw"]


def _moved(odometry: Any, along: float, across: float, yaw: float) -> Any:
    pose = odometry["pose"]["pose"]
    place, turn = pose["position"], pose["orientation"]
    x, y, half = place["x"], place["y"], atan2(turn["z"], turn["w"]) + yaw / 2
    place.update(x=along + x * cos(yaw) - y * sin(yaw), y=across + x * sin(yaw) + y * cos(yaw))
    turn.update(z=sin(half), w=cos(half))
    return odometry
