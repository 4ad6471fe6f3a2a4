"""Distances between many shapes, measuring only the pairs that could matter.

Two shapes cannot close faster than their points move. So a pair's last measured gap, less the way
that both have gone since, is a lower bound, and most pairs need no new measurement for many steps.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from math import inf
from typing import NamedTuple

import mujoco
import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

FAR = 1000.0  # m: a measurement of distance needs a cutoff, and no cell is this wide
_TOLERANCE = 1e-4  # m: more than the error of MuJoCo's iterative measurement of convex shapes
_WINDOW = 16  # steps that share one bound on each shape's speed; longer ones loosen it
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
        self._geoms = np.array(moving, dtype=np.intp)
        self.slots = np.full(model.ngeom, len(moving))  # what cannot move shares the last
        self.slots[self._geoms] = np.arange(len(moving))
        # As one item for each geom, a pose is copied several times quicker than as numbers.
        self._positions = data.geom_xpos.view("V24").ravel()
        self._axes = data.geom_xmat.view("V72").ravel()
        self._recorded: list[NDArray[np.void]] = []
        self._steps: list[NDArray[np.void]] = []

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
        self._recorded += self._positions.take(self._geoms), self._axes.take(self._geoms)

    def begin(self) -> None:
        """Step 0 is now the one before those that were recorded, which count from 1."""
        self._steps, self._recorded = self._recorded, self._recorded[-2:]

    def strides(self, window: int) -> Floats:
        """By slot, the most that any point moves in one step, in metres: a row for each `window`
        of steps."""
        moving, steps = len(self._geoms), len(self._steps) // 2 - 1
        joined = b"".join(map(np.ndarray.tobytes, self._steps))  # as buffers, they are far slower
        poses = np.frombuffer(joined).reshape(steps + 1, 12 * moving)
        change = poses[1:] - poses[:-1]
        change *= change
        squares = np.maximum.reduceat(change, range(0, steps, window))
        windows = len(squares)
        shifts = np.add.reduce(squares[:, : 3 * moving].reshape(windows, moving, 3), 2)
        turns = np.add.reduce(squares[:, 3 * moving :].reshape(windows, moving, 9), 2)
        strides = np.zeros((windows, moving + 1))
        np.add(np.sqrt(shifts), np.sqrt(turns) * self._levers, strides[:, :-1])
        return strides

    def pose(self, step: int, geom: int) -> Placement:
        if (slot := self.slots[geom]) == len(self._geoms):
            return Placement(self.data.geom_xpos[geom], self.data.geom_xmat[geom].reshape(3, 3))
        position, axes = (
            part[slot : slot + 1].view(float) for part in self._steps[2 * step : 2 * step + 2]
        )
        return Placement(position, axes.reshape(3, 3))

    def show(self, step: int) -> None:
        self._positions.put(self._geoms, self._steps[2 * step])
        self._axes.put(self._geoms, self._steps[2 * step + 1])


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

    def open(self, strides: Floats, steps: int) -> None:
        """Pick the pairs that could be nearest in the next steps. The data shows the one before."""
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
        self._closings = dict(zip(rivals.tolist(), closings.take(rivals).tolist(), strict=True))

    def update(self, steps_left: int) -> None:
        """Measure the step that the data shows."""
        measure, geoms, bounds, leader = self.measure, self.geoms, self._bounds, self.pair
        least = leaders_gap = measure(*geoms[leader], FAR, None)
        # Depths of overlap are not measured smoothly, so every pair that may overlap is measured.
        most = max(least, 0.0) + _TOLERANCE
        for place, (pair, closing) in enumerate(self._closings.items()):
            if bounds[place] + closing * steps_left <= most:
                gap = leaders_gap if pair == leader else measure(*geoms[pair], FAR, None)
                bounds[place] = gap - closing * steps_left
                if gap < least:
                    least, most, self.pair = gap, max(gap, 0.0) + _TOLERANCE, pair
        self.gap = least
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
            if not np.count_nonzero(strides):
                out[first:last] = self._row()
                continue
            track.show(first)
            for nearest in measures:
                nearest.open(strides, last - first)
            rows = []
            for step in range(first + 1, last + 1):
                track.show(step)
                for nearest in measures:
                    nearest.update(last - step)
                rows.append(self._row())
            out[first:last] = rows

    def _row(self) -> list[float]:
        return [value for nearest in self._measures for value in (nearest.gap, nearest.pair)]
