"""A Nav2 map as scenery: a wall stands on each occupied cell."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from math import isfinite
from numbers import Real
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.scene.meshes import MAX_SCENERY_TRIANGLES, MeshFile, Surface
from cdv_bench.scene.model import Link, Model, Shape
from cdv_bench.scene.occupancy import OCCUPIED, UNKNOWN, Occupancy, read_occupancy
from cdv_bench.scene.pieces import Cut
from cdv_bench.scene.pose import Pose

MAP_SUFFIXES = (".yaml", ".yml")
_HEIGHT = 2.0  # m: above any mobile robot's laser, and most people
_TALLEST = 100.0  # m: more is surely in another unit
_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)])
_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
_FACES = np.array([face for a, b, c, d in _SIDES for face in ((a, b, c), (a, c, d))])


@dataclass(frozen=True)
class Map:
    """A Nav2 map, whose walls are added to a bench's world as the model `map`.

    Args:
        file: The map's YAML file, relative to the file that declares the bench.
        start: Where the model `robot` starts, in the map's frame: x and y in metres, and yaw in
            radians. By default it stays where the world has it, which for a URDF is the origin.
        height: Of the walls, in metres.
        unknown: Whether cells that were never seen are "open" floor or "solid" walls.
    """

    file: str | Path
    _: KW_ONLY
    start: tuple[float, float, float] | None = None
    height: float = _HEIGHT
    unknown: Literal["open", "solid"] = "open"
    where: Where = field(default_factory=caller, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.file, str | Path):
            raise InputError("a Map takes the path of a YAML file", self.where)
        start = (0, 0, 0) if self.start is None else self.start
        if np.shape(start) != (3,) or not all(isinstance(n, Real) and isfinite(n) for n in start):
            raise InputError("start= must be three numbers: (x, y, yaw)", self.where)
        _check_options(self.height, self.unknown, self.where)


@dataclass(frozen=True, eq=False, kw_only=True)
class Walls(MeshFile):
    """The mesh of a map's walls, in the frame of its first cell's corner."""

    occupancy: Occupancy = field(repr=False)
    boxes: NDArray[np.intp] = field(repr=False)  # as `_rectangles` gives them
    height: float

    @cached_property
    def surface(self) -> Surface:
        ends = np.zeros((len(self.boxes), 2, 3))
        ends[..., :2], ends[:, 1, 2] = self.boxes * self.occupancy.resolution, self.height
        corners = ends[:, _CORNERS, np.arange(3)]
        surface = Surface(corners[:, _FACES].reshape(-1, 3, 3))
        surface.cut = Cut(list(corners), surface.triangles, np.empty((0, 3, 3)))
        return surface


def read_map(path: Path, name: str, height: float = _HEIGHT, unseen: str = "open") -> Model:
    """A fixed model of one link, whose frame is the map's."""
    where, occupancy = Where(path), read_occupancy(path)
    # Nav2's costmaps, too, take only a wholly occupied cell for an obstacle.
    is_wall = occupancy.cells == OCCUPIED
    if unseen == "solid":
        is_wall |= occupancy.cells == UNKNOWN
    boxes = _rectangles(is_wall)
    if not len(boxes):
        raise InputError("has no occupied cell; check its mode, negate and thresholds", where)
    if len(boxes) > (most := MAX_SCENERY_TRIANGLES // len(_FACES)):
        cause = f"needs {len(boxes):,} boxes for its walls, which is over the limit of {most:,}"
        raise InputError(f"{cause}; crop it, or clear its speckles", where)
    walls = Walls(path.name, (1, 1, 1), where, occupancy=occupancy, boxes=boxes, height=height)
    shape = Shape("mesh", (), occupancy.origin, mesh=walls)
    link = Link(f"{name}/walls", where, collisions=(shape,))
    return Model(name, where, (link,), fixed=True, includes=(occupancy.image,))


def included_map(path: Path, name: str | None, arguments: Mapping[str, str], where: Where) -> Model:
    """A map that an SDF world includes, with the `<cdv:arg>`s that are given there."""
    for key in sorted(arguments.keys() - {"height", "unknown"}):
        raise unknown("argument of a map", key, ("height", "unknown"), where)
    try:
        height = float(arguments.get("height", _HEIGHT))
    except ValueError:
        raise InputError("a map's height must be a number of metres", where) from None
    _check_options(height, unseen := arguments.get("unknown", "open"), where)
    return read_map(path, name or "map", height, unseen)


def require_free(nav_map: Model, start: Pose, where: Where) -> None:
    """Refuses a start off the mapped floor, where a robot would never meet a wall, or in a wall."""
    walls = nav_map.root.collisions[0].mesh
    assert isinstance(walls, Walls)
    cells, resolution, origin, _ = walls.occupancy
    column, row = (int(length // resolution) for length in (origin.inverse() @ start)[:2])
    is_on_map = 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1]
    if not is_on_map or cells[row, column] in (OCCUPIED, UNKNOWN):
        cause = f"the robot starts at ({start.x:g}, {start.y:g}), which is not free on {walls.uri}"
        raise InputError(f"{cause}; give Map(..., start=(x, y, yaw))", where)


def _check_options(height: float, unseen: str, where: Where) -> None:
    if not (isinstance(height, Real) and 0.01 <= height <= _TALLEST):
        raise InputError(f"a map's height must be from 0.01 to {_TALLEST:g} m", where)
    if unseen not in ("open", "solid"):
        raise InputError(f"unknown cells are 'open' or 'solid', not {unseen!r}", where)


def _rectangles(cells: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Rectangles that cover the true cells exactly: each one's lowest (x, y), then its highest.

    A run of cells along a row is joined to the same run in the rows that follow."""
    rows, columns = np.diff(cells, axis=1, prepend=False, append=False).nonzero()
    rows, starts, ends = rows[::2], columns[::2], columns[1::2]
    order = np.lexsort((rows, ends, starts))
    rows, starts, ends = rows[order], starts[order], ends[order]
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = (np.diff(starts) != 0) | (np.diff(ends) != 0) | (np.diff(rows) != 1)
    lows = np.column_stack([starts, rows])[is_first]
    highs = np.column_stack([ends, rows + 1])[np.roll(is_first, -1)]
    return np.stack([lows, highs], axis=1)
