"""The delivery robot as its controller sees it: where it is, who is near, and how to steer."""

from functools import cache
from math import atan2, hypot, inf, remainder, sqrt, tau
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdv_bench import Port
from cdv_bench.benches.corridor import layout

CRUISE = 0.9  # m/s
SCAN_PATIENCE = 0.15  # seconds; scans come every 0.1
ARRIVED = 0.1  # m from the goal
STEERING = 1.5  # rad/s for each radian off course
LOOK_AHEAD = 2.0  # m
WALL_MARGIN = 0.15  # m: a return this near a wall is the wall


def bearings(scan: Any) -> NDArray[np.float32]:
    return _spaced(scan["angle_min"], scan["angle_increment"], len(scan["ranges"]))


@cache
def _spaced(first: float, increment: float, count: int) -> NDArray[np.float32]:
    return (first + increment * np.arange(count)).astype(np.float32)


class Courier:
    """Distances are in metres, in the odometry frame."""

    def __init__(self, port: Port) -> None:
        self.port = port
        self.scans = port.subscribe("scan", depth=1)
        self.odometry = port.subscribe("odom", depth=1)
        self.called = False
        self.x = self.y = self.yaw = 0.0
        port.listen("voice", self._hear)

    def _hear(self, words: str) -> None:
        if words in ("wait", "go"):
            self.called = words == "wait"

    def next_scan(self) -> Any:
        """None if it is late, or if there is no odometry to place it with."""
        scan, odometry = self.scans.take(SCAN_PATIENCE), self.odometry.read()
        if odometry is None:
            return None
        pose = odometry["pose"]["pose"]
        self.x, self.y = pose["position"]["x"], pose["position"]["y"]
        self.yaw = 2 * atan2(pose["orientation"]["z"], pose["orientation"]["w"])
        return scan

    @property
    def remaining(self) -> float:
        return hypot(layout.GOAL[0] - self.x, layout.GOAL[1] - self.y)

    def nearest_person(self, scan: Any) -> float:
        """The range to the nearest return that is not a wall."""
        ranges = np.asarray(scan["ranges"])
        across = self.y + ranges * np.sin(bearings(scan) + self.yaw)
        inside = abs(across) < layout.HALF_WIDTH - WALL_MARGIN  # the ends are too far to matter
        return min(ranges[inside].tolist(), default=inf)

    def nearest_doorway(self) -> float:
        """The range to the nearest place where someone could appear from behind a wall."""
        along = min([abs(door - self.x) for door in layout.DOORS]) - layout.DOOR_WIDTH / 2
        return hypot(max(along, 0.0), layout.HALF_WIDTH - WALL_MARGIN - abs(self.y))

    def drive(self, speed: float) -> None:
        """Follow the centre line, which is farthest from the doorways, and then turn for the goal.

        It goes at up to `speed`, and slows down to arrive.
        """
        x, y = min((self.x + LOOK_AHEAD, 0.0), layout.GOAL)
        bearing = atan2(y - self.y, x - self.x)
        turn_rate = STEERING * remainder(bearing - self.yaw, tau) if speed else 0.0
        cruise = CRUISE - abs(turn_rate) * layout.ROBOT_RADIUS  # the outer side of a turn is faster
        speed = min(speed, max(cruise, 0.0), sqrt(self.remaining / 2))
        self.port.publish("cmd_vel", {"linear": {"x": speed}, "angular": {"z": turn_rate}})

    def say(self, words: str) -> None:
        self.port.publish("robot_voice", words)
