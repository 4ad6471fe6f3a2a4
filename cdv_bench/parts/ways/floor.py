"""A floor as a walker sees it: how much room there is at each place, and routes over it."""

from collections.abc import Sequence
from math import ceil, dist, hypot
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.parts.ways.wavefront import Cell, Cells, reachable, shortest
from cdv_bench.scene.floor_grid import FloorGrid

Spot = tuple[float, float]  # x and y, in metres

# Metres from a walker's middle to the nearest solid.
ROOMY = 0.4  # swinging arms are clear, even where a corner is cut
ARMS = 0.3  # hanging arms are clear
TIGHT = 0.2  # the trunk is clear, and no gap is narrower that they will go through
_INSIDE = 0.1  # any less, and they would stand in the solid
_MOST = 0.5  # more room than this is not told apart
# The room to keep, and how many cells to take as one. Most routes are found by the first, quickly.
_MANNERS = ((ROOMY, 2), (ARMS, 1), (TIGHT, 1))
_END = 0.5  # m from either end of a route, within which it may be as near to things as that end is
_MARGIN = 3.0  # m to each side that are searched first, so that a large map costs no more
_SWERVE = 1.5  # m to each side that someone goes to get round others, before they would rather wait
_SIGHTS = 40  # points of a way that are tried as its next corner


class Disc(NamedTuple):
    """Where a walker's middle must not go."""

    x: float
    y: float
    radius: float


class Floor:
    """`room[row, column]` is from a cell's middle to the nearest blocked cell, in metres."""

    def __init__(self, grid: FloorGrid) -> None:
        self.grid, self.room = grid, _room(grid.blocked, grid.cell)
        self._corner = np.array(grid.corner)
        self._last = np.array(grid.blocked.shape[::-1]) - 1
        self._regions: list[tuple[Cells, NDArray[np.intp]]] = []

    def room_at(self, points: Floats | Spot) -> Floats:
        """At a point, or at each of an array of them. Beyond the grid it is as at the edge."""
        cells = np.minimum(np.maximum((points - self._corner) / self.grid.cell, 0), self._last)
        cells = cells.astype(np.intp)
        return self.room[cells[..., 1], cells[..., 0]]

    def run(self, start: Floats, way: Floats, room: float, most: float) -> float:
        """How far along a unit vector there is more than so much room, up to `most` metres."""
        lengths = np.arange(0, most, self.grid.cell / 2)
        is_tight = self.room_at(start + lengths[:, None] * way) <= room
        return float(lengths[is_tight.argmax()]) if is_tight.any() else most

    def is_open(self, start: Spot, end: Spot) -> bool:
        """Whether nothing at all is on the line between two points."""
        return bool(self.room_at(self._along(start, end)).all())

    def is_inside(self, spot: Spot) -> bool:
        """Whether someone who stood there would be in a solid."""
        return bool(self.room_at(spot) < _INSIDE)

    def route(self, start: Spot, goal: Spot) -> list[Spot] | None:
        """The corners after `start`, and then the goal; None if there is no way.

        Someone who starts in a solid, as on a sofa, first goes to the nearest free place.
        """
        if self.is_inside(goal):
            return None
        if self.is_inside(start):
            out = self._nearest(start, TIGHT)
            rest = out and self.route(out, goal)
            return [out, *rest] if out and rest else None
        if self._is_straight(start, goal):
            return [goal]
        margin = _MARGIN
        while not (route := self._within(margin, start, goal, _MANNERS, ())):
            if margin > max(self.room.shape) * self.grid.cell:
                return None
            margin *= 4
        return route

    def length(self, start: Spot, *targets: Spot) -> float:
        """Of the walk through some places, in metres: infinite if there is none."""
        length = 0.0
        for target in targets:
            if not (corners := self.route(start, target)):
                return np.inf
            length += sum(map(dist, [start, *corners], corners))
            start = target
        return length

    def detour(self, start: Spot, goal: Spot, discs: Sequence[Disc]) -> list[Spot] | None:
        """Likewise, round some discs too. It stays near, and squeezes through nothing."""
        if any(dist(goal, disc[:2]) < disc.radius for disc in discs):
            return None
        return self._within(_SWERVE, start, goal, _MANNERS[:-1], discs)

    def places(self, near: Spot) -> NDArray[np.intp]:
        """The roomy cells to which one can walk from the free place that is nearest to a point.

        They are rows and columns in Z order, so that neighbours in the list are mostly near.
        """
        return self._region(near)[1]

    def are_reached(self, near: Spot, spots: Sequence[Spot]) -> list[bool]:
        """For each spot, whether one can walk there from the free place nearest to a point."""
        region = self._region(near)[0]
        return [bool(region[self._cell(spot)]) for spot in spots]

    def _region(self, near: Spot) -> tuple[Cells, NDArray[np.intp]]:
        if not (spot := self._nearest(near, ARMS)):
            return np.zeros(self.room.shape, bool), np.empty((0, 2), np.intp)
        cell = self._cell(spot)
        for region, places in self._regions:
            if region[cell]:
                return region, places
        region = reachable(self.room >= ARMS, cell)
        cells = np.argwhere(region & (self.room >= ROOMY))
        order = sum((cells >> bit & 1) @ (2, 1) << 2 * bit for bit in range(16))
        self._regions.append((region, cells[np.argsort(order)]))
        return self._regions[-1]

    def _cell(self, spot: Spot) -> Cell:
        (row, column), (rows, columns) = self.grid.cell_at(*spot), self.room.shape
        return min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)

    def _by_edge(self, spot: Spot) -> list[Spot]:
        cell = self._cell(spot)
        return [] if cell == self.grid.cell_at(*spot) else [self.grid.centre(*cell)]

    def _nearest(self, spot: Spot, room: float) -> Spot | None:
        cell = self._cell(spot)
        if self.room[cell] < room:
            if not len(free := np.argwhere(self.room >= room)):
                return None
            cell = tuple(free[((free - cell) ** 2).sum(axis=1).argmin()].tolist())
        return self.grid.centre(*cell)

    def _along(self, start: Spot, end: Spot) -> Floats:
        """Points of a line, half a cell apart as far as the grid can reach."""
        way, length = np.subtract(end, start), dist(start, end)
        far = dist(start, self.grid.corner) + hypot(*self.room.shape) * self.grid.cell
        lengths = np.append(np.arange(0, min(length, far), self.grid.cell / 2), length)
        return start + lengths[:, None] / (length or 1.0) * way

    def _is_straight(self, start: Spot, goal: Spot) -> bool:
        points = self._along(start, goal)
        room = self.room_at(points)
        wanted = np.full(len(room), ARMS)
        for end in 0, -1:
            is_near = np.hypot(*(points - points[end]).T) < _END
            wanted[is_near] = np.minimum(wanted[is_near], room[end])
        return bool((room >= wanted).all())

    def _within(
        self,
        margin: float,
        start: Spot,
        goal: Spot,
        manners: Sequence[tuple[float, int]],
        discs: Sequence[Disc],
    ) -> list[Spot] | None:
        """A route that goes no more than `margin` metres beyond the box round its ends."""
        ends, cells = (self._cell(start), self._cell(goal)), ceil(margin / self.grid.cell)
        low = np.maximum(np.minimum(*ends) - cells, 0)
        high = np.maximum(*ends) + cells + 1
        for room, stride in manners:
            if (corners := self._search(ends, low, high, room, stride, discs)) is not None:
                # From beyond the grid, the way is by the cell at its edge.
                return [*self._by_edge(start), *corners, *self._by_edge(goal), goal]
        return None

    def _search(
        self,
        ends: Sequence[Cell],
        low: NDArray[np.intp],
        high: NDArray[np.intp],
        wanted: float,
        stride: int,
        discs: Sequence[Disc],
    ) -> list[Spot] | None:
        """The corners of a way that keeps the `wanted` room, within a window of the grid."""
        room = self.room[low[0] : high[0] : stride, low[1] : high[1] : stride]
        is_open, cell = room >= wanted, stride * self.grid.cell
        left, bottom = self.grid.centre(*low.tolist())
        start, goal = (tuple(((end - low) // stride).tolist()) for end in ends)
        for end in start, goal:
            if not is_open[end]:
                near = _square(end[0], end[1], _END / cell)
                is_open[near] |= room[near] >= max(room[end], _INSIDE)
        for x, y, radius in discs:
            row, column = (y - bottom) / cell, (x - left) / cell
            # Someone who is within a disc already may leave it, but go no further in.
            reach = max(min(radius / cell, dist(start, (row, column)) - 1e-6), 0.0)
            rows, columns = near = _square(row, column, reach)
            across = np.arange(room.shape[1])[columns] - column
            is_open[near] &= (np.arange(len(room))[rows, None] - row) ** 2 + across**2 >= reach**2
        if not (cells := shortest(is_open, start, goal)):
            return None
        return [
            (left + column * cell, bottom + row * cell) for row, column in _taut(is_open, cells)
        ]


def _square(row: float, column: float, reach: float) -> tuple[slice, slice]:
    rows, columns = (
        slice(max(ceil(at - reach), 0), max(int(at + reach) + 1, 0)) for at in (row, column)
    )
    return rows, columns


def _taut(is_open: Cells, cells: Sequence[Cell]) -> list[Cell]:
    """The corners of a way that is pulled tight: each is the furthest in sight of the last."""
    points, corners, at = np.array(cells), [], 0
    while at < len(cells) - 1:
        left = len(cells) - 1 - at
        tried = np.append(np.arange(len(cells) - 1, at, -ceil(left / _SIGHTS)), at + 1)
        ways = points[tried] - points[at]
        shares = np.arange(count := 2 * abs(ways).max() + 1) / max(count - 1, 1)
        rows, columns = (points[at, :, None, None] + 0.5 + ways.T[..., None] * shares).astype(
            np.intp
        )
        corners.append(cells[at := int(tried[is_open[rows, columns].all(axis=1).argmax()])])
    return corners[:-1]


def _room(blocked: Cells, cell: float) -> Floats:
    """A distance transform, along the columns and then along the rows, as far as `_MOST`."""
    squares = np.where(blocked, np.float32(0), np.float32(_MOST**2))
    for _ in range(2):
        before, squares = squares.T, squares.T.copy()
        for shift in range(1, ceil(_MOST / cell) + 1):
            gap = np.float32(((shift - 0.5) * cell) ** 2)
            np.minimum(squares[shift:], before[:-shift] + gap, out=squares[shift:])
            np.minimum(squares[:-shift], before[shift:] + gap, out=squares[:-shift])
    return np.sqrt(squares)
