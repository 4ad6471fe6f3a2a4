"""Reads a `JointTrajectory` by the rules of ros2_control's joint_trajectory_controller.

The rules are those of its `validate_trajectory_msg` and `Trajectory::sample`, as of Jazzy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.trace import Floats
from cdv_bench.parts.commands import fields_of, stamp_of
from cdv_bench.parts.motion import spline

_DERIVATIVES = ("positions", "velocities", "accelerations")
_TRAJECTORY = {"header", "joint_names", "points"}
_POINT = {*_DERIVATIVES, "effort", "time_from_start"}
_AT_REST = float(np.finfo(np.float32).eps)  # the controller's own bound on a last velocity
_SAME_TIME = 1e-9  # s: ROS counts in nanoseconds, and sums of floats are not exact


@dataclass(frozen=True)
class Rules:
    """The controller's joints, and its parameters that decide what it accepts."""

    names: Sequence[str]
    allow_partial_joints_goal: bool
    allow_nonzero_velocity_at_trajectory_end: bool
    allow_integration_in_goal_trajectories: bool


@dataclass
class Trajectory:
    """Points at `times`, in seconds from now.

    `table` is derivatives × points × joints, and `given` says for each point which of its
    positions, velocities and accelerations are known. The rest of the table is zero.
    """

    times: list[float]
    table: Floats
    given: list[list[bool]]

    def start_from(self, positions: Floats, velocities: Floats) -> None:
        """Put the present state first, unless the first point is already due, and integrate."""
        if self.times[0] > 0 or not self.given[0][0]:
            state = np.array([positions, velocities, np.zeros_like(positions)])
            self.table = np.concatenate((state[:, None], self.table), axis=1)
            self.times.insert(0, min(0.0, self.times[0]))
            self.given.insert(0, [True, True, self.given[0][2]])
        for point, given in enumerate(self.given):
            if not given[0]:
                self._integrate(point)

    def _integrate(self, point: int) -> None:
        half = (self.times[point] - self.times[point - 1]) / 2
        for order in (0,) if self.given[point][1] else (1, 0):
            rates = self.table[order + 1, point - 1] + self.table[order + 1, point]
            self.table[order, point] = self.table[order, point - 1] + rates * half
            self.given[point][order] = True
            self.given[point - 1][order + 1] = True

    def splined(self, times: Floats) -> Floats:
        """Positions on a line, cubic or quintic, by what both ends of each segment give."""
        if len(self.times) == 1:
            return np.tile(self.table[0], (len(times), 1))
        knots = np.array(self.times)
        orders = [1 + (a[1] and b[1]) * (1 + (a[2] and b[2])) for a, b in pairwise(self.given)]
        path = spline(times, knots, self.table[: orders[0]])
        for order in set(orders) - {orders[0]}:
            rows = np.array(orders)[knots[1:-1].searchsorted(times, side="right")] == order
            path[rows] = spline(times[rows], knots, self.table[:order])
        return path

    def stepped(self, times: Floats, first: float) -> Floats:
        """Positions with no interpolation: from the time `first` on, those of the next point."""
        upcoming = np.minimum(np.searchsorted(self.times, times, "right"), len(self.times) - 1)
        return self.table[0, np.where(times < first - _SAME_TIME, 0, upcoming)]


def read_trajectory(message: Plain, rules: Rules, now: float, held: Floats) -> Trajectory:
    """A message's points, with the joints that it leaves out at the positions `held`.

    Raises ValueError, with the reason and the remedy, for one that the controller discards.
    """
    points = fields_of(message, "JointTrajectory", _TRAJECTORY).get("points", ())
    points = [fields_of(point, "JointTrajectoryPoint", _POINT) for point in points]
    if not points:
        raise _discarded(
            "with no points, and carries on with the one before",
            "To stop, send one point at the present positions, or cancel the goal",
        )
    columns = _columns(list(message.get("joint_names", ())), rules)
    table = np.zeros((len(_DERIVATIVES), len(points), len(rules.names)))
    table[0] = held
    given = [_given(point, index, len(columns), rules) for index, point in enumerate(points)]
    for index, point in enumerate(points):
        for order, field in enumerate(_DERIVATIVES):
            if given[index][order]:
                table[order, index, columns] = point[field]
    if not np.isfinite(table).all():
        raise ValueError("it holds NaN or infinity")
    if not rules.allow_nonzero_velocity_at_trajectory_end and abs(table[1, -1]).max() > _AT_REST:
        raise _discarded(
            "whose last point has a velocity",
            f"End at rest, or {_allow('allow_nonzero_velocity_at_trajectory_end')}",
        )
    return Trajectory(_times(points, stamp_of(message, now), now), table, given)


def _columns(names: list[str], rules: Rules) -> list[int]:
    if strange := [name for name in names if name not in rules.names]:
        known = ", ".join(rules.names)
        raise _discarded(f"for other joints: it has no joint {strange[0]!r}", f"Use {known}")
    if not names:
        raise _discarded("with no joint_names", f"Name {', '.join(rules.names)}")
    if len(set(names)) < len(names):
        raise ValueError(f"joint_names has a joint twice: {', '.join(names)}")
    if len(names) < len(rules.names) and not rules.allow_partial_joints_goal:
        missing = ", ".join(name for name in rules.names if name not in names)
        raise _discarded(
            f"that leaves out some of its joints ({missing})",
            f"Name them all, or {_allow('allow_partial_joints_goal')}",
        )
    return [rules.names.index(name) for name in names]


def _given(point: dict[str, Plain], index: int, joints: int, rules: Rules) -> list[bool]:
    sizes = [len(point.get(field, ())) for field in _DERIVATIVES]
    for field, size in zip(_DERIVATIVES, sizes, strict=True):
        if size not in (0, joints):
            raise _discarded(
                f"whose point {index} has {size} {field} for {joints} joint(s)",
                f"Give {field} for each of joint_names",
            )
    if not (any(sizes) if rules.allow_integration_in_goal_trajectories else sizes[0]):
        raise _discarded(
            f"whose point {index} has no positions",
            f"Give them, or derivatives and {_allow('allow_integration_in_goal_trajectories')}",
        )
    if len(point.get("effort", ())):
        raise _discarded("with efforts, when it commands positions", "Leave effort empty")
    if sizes[0] and sizes[2] and not sizes[1]:
        # Upstream accepts this, but has no polynomial for it, and commands every joint to zero.
        raise ValueError(f"point {index} has accelerations but no velocities. Give both or neither")
    return [size > 0 for size in sizes]


def _times(points: list[dict[str, Plain]], stamp: float, now: float) -> list[float]:
    times = [stamp - now + point.get("time_from_start", 0.0) for point in points]
    if not all(earlier < later for earlier, later in pairwise([-inf, *times, inf])):
        raise _discarded("whose times do not increase", "time_from_start must rise at each point")
    if times[-1] < -_SAME_TIME:
        raise _discarded(
            f"whose stamp, {stamp:.3f} s, puts its end {-times[-1]:.3f} s in the past",
            "Stamp it when it is sent, or leave the stamp at zero",
        )
    return times


def _discarded(which: str, remedy: str) -> ValueError:
    return ValueError(f"joint_trajectory_controller discards a trajectory {which}. {remedy}")


def _allow(parameter: str) -> str:
    return f"set {parameter}=True on the servo if the robot's controller has it"
