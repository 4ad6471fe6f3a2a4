"""Distances between many shapes, measuring only the pairs that could matter.

Two shapes cannot close faster than their points move. So a pair's last measured gap, less the way
that both have gone since, is a lower bound, and most pairs need no new measurement for many steps.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, count, pairwise, product, starmap
from math import inf
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

FAR = 1000.0  # m: a measurement of distance needs a cutoff, and no cell is this wide
_TOLERANCE = 1e-4  # m: more than the error of MuJoCo's iterative measurement of convex shapes
_WINDOW = 16  # steps that share one bound on each shape's speed; longer ones loosen it
_BRIDGED = 3  # geoms: copying so few that are not wanted costs less than one more copy
MANY_PAIRS = 48  # pairs: for fewer, measuring is quicker than trying their bounding spheres first
# What a step costs, in µs as measured: a sensor for two shapes, by their kinds, and culling.
_ROUND_COST, _CAPSULE_AND_BOX_COST, _CONVEX_COST, _CULLING_COST = 0.04, 0.25, 1.0, 7.0

Indices = NDArray[np.intp]


def is_worth_culling(first: Iterable[str], second: Iterable[str]) -> bool:
    """Whether shapes of these kinds cost more with a MuJoCo sensor for each pair."""
    pairs = product(Counter(first).items(), Counter(second).items())
    return sum(_sensor_cost({a, b}) * m * n for (a, m), (b, n) in pairs) > _CULLING_COST


def _sensor_cost(kinds: set[str]) -> float:
    if kinds == {"capsule"} or ("sphere" in kinds and not kinds & {"mesh", "ellipsoid"}):
        return _ROUND_COST
    return _CAPSULE_AND_BOX_COST if kinds == {"capsule", "box"} else _CONVEX_COST


class Placement(NamedTuple):
    """A geom's position, and its axes as the columns of a matrix."""

    position: Floats
    axes: Floats

    def to_world(self, point: Floats) -> Floats:
        return self.position + self.axes @ point

    def to_own(self, point: Floats) -> Floats:
        return (point - self.position) @ self.axes

    def towards(self, end: "Placement", share: float) -> "Placement":
        """A share of the way to another."""
        if share == 1:
            return end
        left, _, right = np.linalg.svd(self.axes + share * (end.axes - self.axes))
        return Placement(self.position + share * (end.position - self.position), left @ right)


class Track:
    """The poses of the moving ones among some geoms, step by step.

    The engine calls `record` after each step. `begin` takes the steps since it was last called,
    and `show` puts one back in the data to be measured. Whoever shows a step shows the last after.
    """

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, geoms: Iterable[int]) -> None:
        self.model, self.data = model, data
        bodies = model.body_weldid[model.geom_bodyid]
        is_puppet = model.body_mocapid[model.body_rootid[model.geom_bodyid]] >= 0
        moving = [geom for geom in sorted(set(geoms)) if bodies[geom] or is_puppet[geom]]
        runs = _runs(moving)
        self._geoms = np.array([geom for run in runs for geom in run], dtype=np.intp)
        self.slots = np.full(model.ngeom, len(self._geoms))  # what cannot move shares the last
        self.slots[self._geoms] = np.arange(len(self._geoms))
        # As bytes, poses are copied several times quicker than by NumPy. Positions come first.
        self._views = [
            memoryview(poses[run.start : run.stop]).cast("B")
            for poses in (data.geom_xpos, data.geom_xmat)
            for run in runs
        ]
        ends = list(accumulate(map(len, self._views), initial=0))
        self._parts = list(zip(self._views, starmap(slice, pairwise(ends)), strict=True))
        numbers = np.repeat([3, 9], len(self._geoms))  # in each position, and in each set of axes
        self._firsts = numbers.cumsum() - numbers
        self._recorded: list[bytes] = []
        self._steps: list[bytes] = []

    def restart(self) -> None:
        """Forget all but the present. Shapes may have changed their sizes."""
        is_plane = self.model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        self.radii = np.where(is_plane, FAR, self.model.geom_rbound)
        is_ball = self.model.geom_type == mujoco.mjtGeom.mjGEOM_SPHERE
        # A turn moves a point by at most its radius times the change of the axes, over root two.
        self._levers = np.where(is_ball, 0.0, self.radii)[self._geoms] / np.sqrt(2)
        self._recorded = []
        self.record()

    def record(self) -> None:
        self._recorded.append(b"".join(self._views))

    def begin(self) -> None:
        """Step 0 is now the one before those that were recorded, which count from 1."""
        self._steps, self._recorded = self._recorded, self._recorded[-1:]

    def strides(self, window: int) -> Floats:
        """By slot, the most that any point moves in one step, in metres: a row for each `window`
        of steps."""
        moving, steps = len(self._geoms), len(self._steps) - 1
        windows = -(-steps // window)
        strides = np.zeros((windows, moving + 1))
        if self._steps.count(self._steps[0]) > steps:
            return strides
        whole = self._steps + self._steps[-1:] * (windows * window - steps)
        poses = np.frombuffer(b"".join(whole)).reshape(len(whole), 12 * moving)
        change = poses[1:] - poses[:-1]
        change *= change
        squares = np.maximum.reduce(change.reshape(windows, window, -1), 1)
        ways = np.sqrt(np.add.reduceat(squares, self._firsts, 1))
        np.add(ways[:, :moving], ways[:, moving:] * self._levers, strides[:, :-1])
        return strides

    def pose(self, step: int, geom: int) -> Placement:
        if (slot := self.slots[geom]) == len(self._geoms):
            return Placement(self.data.geom_xpos[geom], self.data.geom_xmat[geom].reshape(3, 3))
        numbers, axes = np.frombuffer(self._steps[step]), 3 * len(self._geoms) + 9 * slot
        return Placement(numbers[3 * slot : 3 * slot + 3], numbers[axes : axes + 9].reshape(3, 3))

    def show(self, step: int) -> None:
        poses = self._steps[step]
        for view, part in self._parts:
            view[:] = poses[part]


def _runs(geoms: Sequence[int]) -> list[range]:
    """Stretches that hold all of these rising numbers, and a few others."""
    runs: list[range] = []
    for geom in geoms:
        joins = runs and geom - runs[-1].stop <= _BRIDGED
        runs.append(range(runs.pop().start if joins else geom, geom + 1))
    return runs


class Pairs:
    """Each of the `first` geoms with each of the `second`, and a lower bound on each gap."""

    def __init__(self, track: Track, first: Sequence[int], second: Sequence[int]) -> None:
        self._track = track
        self._first, self._second = np.repeat(first, len(second)), np.tile(second, len(first))
        self.geoms = list(zip(self._first.tolist(), self._second.tolist(), strict=True))
        self._slots = track.slots[first][:, None], track.slots[second]
        self.bounds = np.full(len(self.geoms), -inf)
        self.measure = partial(mujoco.mj_geomDistance, track.model, track.data)

    def closings(self, strides: Floats) -> Floats:
        """The most that each gap can shrink in a step."""
        return (strides.take(self._slots[0]) + strides.take(self._slots[1])).ravel()

    def sphere_gaps(self, pairs: Indices) -> Floats:
        """The gaps between these pairs' bounding spheres, as the data has them."""
        first, second = self._first.take(pairs), self._second.take(pairs)
        centres, radii = self._track.data.geom_xpos, self._track.radii
        apart = centres.take(first, 0) - centres.take(second, 0)
        return np.sqrt(np.add.reduce(apart * apart, 1)) - radii.take(first) - radii.take(second)


class Nearest(Pairs):
    """The least `gap` of all the pairs, in metres, and the `pair` that has it."""

    gap, pair = inf, 0

    def start(self) -> None:
        """Measure as the data stands, knowing nothing."""
        self.bounds = self.sphere_gaps(np.arange(len(self.geoms)))
        self.gap = inf
        for pair in self.bounds.argsort().tolist():
            if self.bounds[pair] > max(self.gap, 0.0) + _TOLERANCE:
                break
            gap = self.bounds[pair] = self.measure(*self.geoms[pair], FAR, None)
            if gap < self.gap:
                self.gap, self.pair = gap, pair

    def open(self, strides: Floats, steps: int) -> bool:
        """Pick the pairs that could be nearest in the next steps. The data shows the one before.

        False if none of them moves, so that the gap stays as it is.
        """
        closings = self.closings(strides)
        ways = closings * steps
        self.bounds -= ways
        most = max(self.gap + ways.item(self.pair), 0.0) + _TOLERANCE
        (rivals,) = (self.bounds <= most).nonzero()
        if len(rivals) > MANY_PAIRS:
            bounds = np.maximum(self.bounds[rivals], self.sphere_gaps(rivals) - ways[rivals])
            self.bounds[rivals] = bounds
            rivals = rivals[bounds <= most]
        self._rivals = rivals
        # Each bound is for the window's last step, and is one closing higher for each step before.
        self._bounds = self.bounds.take(rivals).tolist()
        rates = closings.take(rivals).tolist()
        self._closings = list(zip(count(), rivals.tolist(), rates))
        self.found: list[tuple[float, int]] = []  # the gap and the pair of each of these steps
        return any(rates)

    def update(self, steps_left: int) -> None:
        """Measure the step that the data shows."""
        measure, geoms, bounds, leader = self.measure, self.geoms, self._bounds, self.pair
        least = leaders_gap = measure(*geoms[leader], FAR, None)
        # Depths of overlap are not measured smoothly, so every pair that may overlap is measured.
        most = (least if least > 0 else 0.0) + _TOLERANCE
        for place, pair, closing in self._closings:
            if bounds[place] + closing * steps_left <= most:
                gap = leaders_gap if pair == leader else measure(*geoms[pair], FAR, None)
                bounds[place] = gap - closing * steps_left
                if gap < least:
                    least, most, self.pair = gap, max(gap, 0.0) + _TOLERANCE, pair
        self.gap = least
        self.found.append((least, self.pair))
        if not steps_left:
            self.bounds.put(self._rivals, bounds)


class Distances:
    """The least distance between each of some pairs of groups of geoms."""

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        groups: Sequence[tuple[Sequence[int], Sequence[int]]],
    ) -> None:
        self.track = Track(model, data, (g for sides in groups for side in sides for g in side))
        self._measures = [Nearest(self.track, *sides) for sides in groups]

    def start(self, out: Floats) -> None:
        """Fill a row with each gap and its pair's number, as the data stands."""
        self.track.restart()
        for nearest in self._measures:
            nearest.start()
        out[:] = self._row()

    def fill(self, out: Floats) -> None:
        """Likewise, a row for each step that was recorded."""
        track, measures = self.track, self._measures
        track.begin()
        for first, strides in zip(range(0, len(out), _WINDOW), track.strides(_WINDOW), strict=True):
            last = min(first + _WINDOW, len(out))
            out[first:last] = self._row()
            if not np.count_nonzero(strides):
                continue
            track.show(first)
            moving = [it for it in measures if it.open(strides, last - first)]
            for step in range(first + 1 if moving else last, last + 1):
                track.show(step)
                for nearest in moving:
                    nearest.update(last - step)
            for number, nearest in enumerate(measures):
                if nearest.found:
                    out[first:last, 2 * number : 2 * number + 2] = nearest.found

    def _row(self) -> list[float]:
        return [value for nearest in self._measures for value in (nearest.gap, nearest.pair)]
