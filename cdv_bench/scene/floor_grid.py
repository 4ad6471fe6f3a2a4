"""Which cells of the floor have something over them, for finding paths and free places."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.scene.maps import Walls
from cdv_bench.scene.model import Model, Shape
from cdv_bench.scene.occupancy import MAX_CELLS, UNKNOWN
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.solids import outline

_GRAZE = 1e-6  # m: a solid that only borders on a cell, or on the heights, is not in it
_TURN = np.linspace(0, 2 * np.pi, 32, endpoint=False)
_COMPASS = np.column_stack([np.cos(_TURN), np.sin(_TURN)])  # directions that round off corners


class FloorGrid(NamedTuple):
    """`blocked[row, column]`, with columns along the world's x and rows along its y.

    `corner` is the lowest x and y of the first cell, and `cell` is a cell's side, in metres."""

    blocked: NDArray[np.bool_]
    corner: tuple[float, float]
    cell: float

    def cell_at(self, x: float, y: float) -> tuple[int, int]:
        """The row and column of a point, which may be outside the grid."""
        return int((y - self.corner[1]) // self.cell), int((x - self.corner[0]) // self.cell)

    def centre(self, row: int, column: int) -> tuple[float, float]:
        """The x and y of the middle of a cell."""
        return self.corner[0] + (column + 0.5) * self.cell, self.corner[1] + (row + 0.5) * self.cell

    def is_blocked(self, x: float, y: float) -> bool:
        """Whether a point's cell is blocked. Outside the grid there is nothing."""
        (row, column), (rows, columns) = self.cell_at(x, y), self.blocked.shape
        return 0 <= row < rows and 0 <= column < columns and bool(self.blocked[row, column])


def floor_grid(
    models: Iterable[Model], low: float, high: float, cell: float = 0.05, margin: float = 1.0
) -> FloorGrid:
    """The cells in which any collision shape of the models is between two heights, in metres.

    Models are as their files pose them, with joints at zero, so leave out the robot and people.
    The grid reaches `margin` beyond all shapes and the models' origins. Planes block nothing. A
    map's unknown cells are blocked, and so is all beyond its edge. The inside of
    a mesh may be free, though it cannot be reached.
    """
    models = list(models)
    shapes = [placed for model in models for placed in _placed(model)]
    corners = [_moved(shape.corners, pose)[:, :2] for shape, pose in shapes]
    around = np.concatenate([*corners, [model.pose[:2] for model in models] or [(0.0, 0.0)]])
    first = np.floor((around.min(axis=0) - margin) / cell)
    columns, rows = np.ceil((around.max(axis=0) + margin) / cell) - first
    if rows * columns > MAX_CELLS:
        cause = f"the floor is {columns * cell:.0f} by {rows * cell:.0f} m, which is over the limit"
        raise InputError(f"{cause} of {MAX_CELLS:,} cells of {cell:g} m")
    x, y = (first * cell).tolist()
    grid = FloorGrid(np.zeros((int(rows), int(columns)), dtype=bool), (x, y), cell)
    for shape, pose in shapes:
        for points, radius in _solids(shape, pose):
            _mark(grid, *_shadow(points, radius, low + _GRAZE, high - _GRAZE))
        if isinstance(shape.mesh, Walls):
            _mark_unmapped(grid, shape.mesh, pose @ shape.pose)
    return grid


def _placed(model: Model) -> Iterator[tuple[Shape, Pose]]:
    """Each collision shape, with its link's pose in the world."""
    poses: dict[str | None, Pose] = {None: model.pose}
    for link in model.links:
        pose = poses[link.name] = poses[link.parent] @ link.pose
        yield from ((shape, pose) for shape in link.collisions if shape.kind != "plane")


def _moved(points: Floats, pose: Pose) -> Floats:
    return points @ pose.rotation.T + pose[:3]


def _solids(shape: Shape, pose: Pose) -> list[tuple[Floats, float]]:
    """Points in the world, each set with the radius by which its hull is grown."""
    if not shape.mesh:
        points, radius = outline(shape)
        return [(_moved(points, pose), radius)]
    pieces = shape.mesh.cut.pieces
    points = _moved(np.concatenate(pieces), pose @ shape.pose)
    return [(piece, 0.0) for piece in np.split(points, np.cumsum(list(map(len, pieces)))[:-1])]


def _shadow(points: Floats, radius: float, low: float, high: float) -> tuple[Floats, float]:
    """The same on the floor, of what lies between the heights. A slanted capsule's is too large."""
    heights = points[:, 2]
    if (gap := max(heights.min() - high, low - heights.max(), 0.0)) > radius:
        return points[:0, :2], 0.0
    low, high = low - radius, high + radius
    kept = [points[(heights >= low) & (heights <= high)]]
    for level in low, high:
        # The hull's edges that cross a level are among the lines from below it to above it.
        below, above = points[heights < level, None], points[heights > level]
        if len(below) and len(above):
            share = (level - below[..., 2:]) / (above[:, 2:] - below[..., 2:])
            kept.append((below + share * (above - below)).reshape(-1, 3))
    return np.concatenate(kept)[:, :2], float(np.sqrt(radius**2 - gap**2))


def _mark(grid: FloorGrid, points: Floats, radius: float) -> None:
    """Blocks the cells that the points' hull overlaps, when it is grown by the radius."""
    if not len(points):
        return
    points, radius = (points - grid.corner) / grid.cell, (radius - _GRAZE) / grid.cell
    left, bottom = np.floor(points.min(axis=0) - radius).astype(int).clip(0)
    right, top = np.ceil(points.max(axis=0) + radius).astype(int)
    window = grid.blocked[bottom:top, left:right]
    if min(window.shape) <= 1 or window.all():
        window[:] = True
        return
    x, y = np.arange(window.shape[1]) + left + 0.5, np.arange(window.shape[0]) + bottom + 0.5
    normals = _normals(points) if radius <= 0 else np.concatenate([_normals(points), _COMPASS])
    reaches = (points @ normals.T).max(axis=0) + radius + np.abs(normals).sum(axis=1) / 2
    is_over = np.ones(window.shape, dtype=bool)
    for (along_x, along_y), reach in zip(normals.tolist(), reaches.tolist(), strict=True):
        is_over &= along_x * x < reach - along_y * y[:, None]
    window |= is_over


def _normals(points: Floats) -> Floats:
    """The outward normals of the edges of some points' convex hull, found by Quickhull."""
    order = np.lexsort(points.T)
    first, last = points[order[0]], points[order[-1]]
    normals, edges = [], [(first, last, points), (last, first, points)]
    while edges:
        start, end, near = edges.pop()
        if length := np.hypot(*(along := end - start)):
            normal = np.array([along[1], -along[0]]) / length
            beyond = (near - start) @ normal
            if len(outside := near[beyond > _GRAZE]):
                farthest = near[beyond.argmax()]
                edges += (start, farthest, outside), (farthest, end, outside)
            else:
                normals.append(normal)
    return np.reshape(normals, (-1, 2))


def _mark_unmapped(grid: FloorGrid, walls: Walls, pose: Pose) -> None:
    is_unknown = np.pad(walls.occupancy.cells == UNKNOWN, 1, constant_values=True)
    (rows, columns), turn = grid.blocked.shape, pose.rotation[:2, :2] / walls.occupancy.resolution
    x = grid.corner[0] + (np.arange(columns) + 0.5) * grid.cell - pose.x
    y = grid.corner[1] + (np.arange(rows)[:, None] + 0.5) * grid.cell - pose.y
    column, row = (np.floor(x * turn[0, k] + y * turn[1, k]).astype(int) + 1 for k in (0, 1))
    height, width = is_unknown.shape
    grid.blocked[is_unknown[row.clip(0, height - 1), column.clip(0, width - 1)]] = True
