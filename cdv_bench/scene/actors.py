"""An SDF actor's script: where it is, and which way it faces, at any time."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cdv_bench.core.errors import Where
from cdv_bench.core.trace import Floats
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.elements import moderate
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.sdf_elements import flag, plain_pose

_HIGHEST = 2.0  # m: a skin's origin is at its feet or its hips, so this is on another storey


class Trajectory(NamedTuple):
    """Seconds from its first waypoint, and a row of x, y and yaw in the world for each."""

    times: Floats
    waypoints: Floats
    tension: float

    def at(self, times: Floats) -> Floats:
        """Rows of x, y and yaw. Places are on Gazebo's cardinal spline, and yaw changes evenly."""
        points = self.waypoints[:, :2]
        if len(points) == 1:
            return np.tile(self.waypoints, (len(times), 1))
        is_closed = np.allclose(points[0], points[-1], rtol=0, atol=1e-3)
        ends = (points[-2], points[1]) if is_closed else (points[0], points[-1])
        around = np.vstack([ends[0], points, ends[1]])
        slopes = (around[2:] - around[:-2]) * (1 - self.tension) / 2
        along = np.interp(times, self.times, np.arange(len(points)))
        leg = np.minimum(along.astype(int), len(points) - 2)
        t = (along - leg)[:, None]
        places = points[leg] + (points[leg + 1] - points[leg]) * t**2 * (3 - 2 * t)
        places += t * (1 - t) * (slopes[leg] * (1 - t) - slopes[leg + 1] * t)
        yaws = np.interp(times, self.times, np.unwrap(self.waypoints[:, 2]))
        return np.column_stack([places, yaws])


@dataclass(frozen=True, eq=False)
class Script:
    """Trajectories that follow one another after a `delay` in seconds, once or in a `loop`."""

    where: Where
    trajectories: tuple[Trajectory, ...]
    delay: float = 0.0
    loop: bool = False

    @property
    def start(self) -> Pose:
        x, y, yaw = self.trajectories[0].waypoints[0].tolist()
        return Pose.from_rpy((x, y, 0.0), (0.0, 0.0, yaw))

    @property
    def moves(self) -> bool:
        waypoints = np.concatenate([trajectory.waypoints for trajectory in self.trajectories])
        return bool(np.ptp(waypoints, axis=0).any())

    def at(self, times: Floats) -> tuple[Floats, Floats]:
        """Rows of x, y and yaw, and for each time a count of the trajectories that are over."""
        ends = np.cumsum([trajectory.times[-1] for trajectory in self.trajectories])
        times = np.maximum(times - self.delay, 0.0)
        laps, times = np.divmod(times, ends[-1]) if self.loop and ends[-1] else (0 * times, times)
        numbers = np.minimum(np.searchsorted(ends, times), len(ends) - 1)
        rows = np.empty((len(times), 3))
        for number, trajectory in enumerate(self.trajectories):
            during = numbers == number
            rows[during] = trajectory.at(times[during] - ends[number] + trajectory.times[-1])
        return rows, laps * len(ends) + numbers


def read_script(actor: Node, pose: Pose) -> Script:
    """As in Gazebo, waypoints are relative to the actor's `pose` in the world."""
    script = actor.optional("script")
    trajectories = [_trajectory(node, pose) for node in script.all("trajectory[waypoint]")]
    standing = Trajectory(np.zeros(1), np.array([_on_floor(actor, pose)]), 0.0)
    delay = script.optional("delay_start").number(None, 0.0)
    loop = flag(script.optional("loop"), default=True)
    return Script(actor.where, tuple(trajectories or [standing]), delay, loop)


def _trajectory(node: Node, pose: Pose) -> Trajectory:
    timed = {
        moderate(point, (point.child("time").number(),))[0]: point for point in node.all("waypoint")
    }
    times = sorted(timed)
    rows = [_on_floor(timed[time], pose @ plain_pose(timed[time])) for time in times]
    tension = min(max(node.number("tension", 0.0), 0.0), 1.0)
    return Trajectory(np.array(times) - times[0], np.array(rows), tension)


def _on_floor(node: Node, pose: Pose) -> tuple[float, float, float]:
    if abs(pose.z) > _HIGHEST:
        raise node.error(f"is at a height of {pose.z:g} m, but an actor walks on a floor at zero")
    return pose.x, pose.y, pose.rpy[2]
