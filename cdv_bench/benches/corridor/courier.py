"""The delivery robot as its controller sees it: where it is, who is near, and how to steer."""

from functools import cache
from math import atan2, copysign, dist, hypot, inf, isfinite, remainder, sqrt, tau
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdv_bench import Port
from cdv_bench.benches.corridor import layout

CRUISE = 0.9  # m/s
SCAN_PATIENCE = 0.15  # seconds; scans come every 0.1
SCAN_AGE = 0.09  # seconds: any older, and the next scan is due
ODOMETRY_AGE = 0.19  # seconds: it is as frequent, but may arrive just after the scan of its instant
ARRIVED = 0.1  # m from the goal
OFF_COURSE = 0.6  # radians: from here on it turns on the spot, so as not to swing towards a wall
TURNING = layout.TURN_BRAKING / layout.BRAKING  # rad/s for each m/s: both take as long to stop
LOOK_AHEAD = 1.0  # m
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
        """The latest of "wait" and "go" counts, whoever said it. Every caller gets an answer."""
        if words == "wait":
            self.called = True
            self.say("waiting")
        elif words == "go":
            self.called = False

    def next_scan(self) -> Any:
        """None if it is missing or old, or if there is no sound odometry to place it with."""
        scan = self.scans.take(SCAN_PATIENCE)
        return scan if self._locate() and self._is_fresh(scan, SCAN_AGE) else None

    def _is_fresh(self, message: Any, seconds: float) -> bool:
        return message is not None and self.port.now() - message["header"]["stamp"] < seconds

    def _locate(self) -> bool:
        """False if the odometry is missing, old or absurd. The last sound pose then stays."""
        odometry = self.odometry.read()
        if not self._is_fresh(odometry, ODOMETRY_AGE):
            return False
        pose = odometry["pose"]["pose"]
        place = pose["position"]["x"], pose["position"]["y"]
        yaw = 2 * atan2(pose["orientation"]["z"], pose["orientation"]["w"])
        if is_sound := dist(place, layout.GOAL) < layout.LENGTH and isfinite(yaw):
            self.x, self.y, self.yaw = *place, yaw
        return is_sound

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

        No point of it goes faster than `speed`, and it slows down to arrive.
        """
        x, y = min((self.x + LOOK_AHEAD, 0.0), layout.GOAL)
        error = remainder(atan2(y - self.y, x - self.x) - self.yaw, tau)
        share = min(abs(error) / OFF_COURSE, 1.0)  # of the speed, which goes on turning
        speed = min(speed, CRUISE, sqrt(self.remaining / 2))
        ahead, turn_rate = speed * (1 - share), copysign(speed * share * TURNING, error)
        self.port.publish("cmd_vel", {"linear": {"x": ahead}, "angular": {"z": turn_rate}})

    def say(self, words: str) -> None:
        self.port.publish("robot_voice", words)
