"""Mesh files (STL, COLLADA, OBJ and others): their triangles, hulls and convex pieces."""

import logging
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Floats
from cdv_bench.scene.pieces import Cut, cut
from cdv_bench.scene.resources import locate

MAX_MESH_BYTES = 128 * 2**20  # a larger file would take minutes and gigabytes to read
MAX_HULL_VERTICES = 128  # the cost of a contact or a distance grows with them
MAX_SCENERY_TRIANGLES = 500_000  # cutting up more would take minutes
MAX_PIECES = 50_000  # of one mesh: each takes MuJoCo about 0.2 ms to load
NEAR_HULL = 0.05  # m: a hull that is nowhere farther than this from its mesh is a fair likeness
_THICKNESS = 1e-4  # m: gives a flat mesh, such as a sticker, a volume


class Hull(NamedTuple):
    vertices: Floats
    faces: NDArray[np.int32]


class Surface:
    """Triangles in metres, of shape (triangles, 3 corners, 3), and what is worked out from them."""

    def __init__(self, triangles: Floats) -> None:
        self.triangles = triangles

    @cached_property
    def hull(self) -> Hull:
        return _convex_hull(np.unique(self.triangles.reshape(-1, 3), axis=0))

    @cached_property
    def cut(self) -> Cut:
        """Convex solids that together have its shape."""
        return cut(self.triangles)

    @cached_property
    def hull_gap(self) -> float:
        """How far the hull gets from the triangles, in metres, or zero if that is `NEAR_HULL`.

        It is tried at the middle of each of the hull's faces and edges."""
        from trimesh.triangles import closest_point

        faces = self.hull.vertices[self.hull.faces]
        middles = (faces + np.roll(faces, 1, axis=1)).reshape(-1, 3) / 2
        samples = np.unique(np.concatenate([faces.mean(axis=1), middles]), axis=0)
        lows, highs = self.triangles.min(axis=1), self.triangles.max(axis=1)
        # Some hundreds of points on the surface settle most samples without a search.
        marks = self.triangles[:: len(self.triangles) // 500 + 1].mean(axis=1)
        bounds = np.linalg.norm(samples[:, None] - marks, axis=2).min(axis=1)
        gap = NEAR_HULL
        for at in np.argsort(-bounds):
            if bounds[at] <= gap:
                continue
            point, reach = samples[at], bounds[at] + _THICKNESS
            near = self.triangles[((lows <= point + reach) & (highs >= point - reach)).all(axis=1)]
            with np.errstate(all="ignore"):  # a triangle with no area has no nearest point
                nearest = closest_point(near, np.tile(point, (len(near), 1)))
            found = nearest[np.nanargmin(np.linalg.norm(nearest - point, axis=1))]
            np.minimum(bounds, np.linalg.norm(samples - found, axis=1), out=bounds)
            gap = max(gap, float(bounds[at]))
        return gap if gap > NEAR_HULL else 0.0


@dataclass(frozen=True)
class MeshFile:
    """`beside` is the model's own file, where the mesh is named in one that it includes."""

    uri: str
    scale: tuple[float, ...]
    where: Where
    beside: Path | None = None

    @property
    def path(self) -> Path:
        return locate(self.uri, self.where, self.beside)

    @cached_property
    def surface(self) -> Surface:
        """The file is read when this is first asked for."""
        path = self.path
        status = path.stat()
        if status.st_size > MAX_MESH_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_MESH_BYTES >> 20} MiB", self.where)
        try:
            return _read(path.resolve(), tuple(self.scale), (status.st_mtime_ns, status.st_size))
        except Exception as error:  # each format's reader raises its own kinds
            raise InputError(f"{path} is not a usable mesh: {error}", self.where) from None

    @property
    def cut(self) -> Cut:
        """The surface's pieces. Refuses a mesh that is too fine to be scenery."""
        surface = self.surface
        if len(surface.triangles) > MAX_SCENERY_TRIANGLES:
            excess = f"{MAX_SCENERY_TRIANGLES:,} triangles"
        elif len(surface.cut.pieces) > MAX_PIECES:
            excess = f"{MAX_PIECES:,} convex pieces"
        else:
            return surface.cut
        cause = f"{self.uri} has more than the limit of {excess}; give it a simpler <collision>"
        raise InputError(cause, self.where)


@lru_cache(maxsize=256)  # a world names one chair many times, as a collision shape and a visual
def _read(path: Path, scale: tuple[float, ...], version: tuple[int, int]) -> Surface:
    """As in RViz and Gazebo, COLLADA's unit counts and its up axis does not.

    `version` is there to tell a file that has changed from the one in the cache."""
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.ERROR)
    scene: Any = trimesh.load_scene(path, process=False, skip_materials=True)
    if not scene.is_empty and scene.units and path.suffix.lower() == ".dae":
        scene = scene.convert_units("meters")
    parts = [part.triangles for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
    if not sum(map(len, parts)):
        raise ValueError("it holds no triangles")
    triangles = np.concatenate(parts) * scale
    is_mirrored = np.prod(scale) < 0  # which turns every face inside out
    surface = Surface(triangles[:, ::-1] if is_mirrored else triangles)
    _ = surface.hull  # fails here, where the file can be named, if the points are not a shape
    return surface


def _convex_hull(points: Floats) -> Hull:
    """MuJoCo serves only as a wrapper of Qhull here, one that can cap the number of vertices."""
    import mujoco

    centred = points - points.mean(axis=0)
    thinnest = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    if np.ptp(points @ thinnest) < _THICKNESS:
        points = np.concatenate([points, points + _THICKNESS * thinnest])
    spec = mujoco.MjSpec()
    spec.add_mesh(name="mesh", uservert=points.ravel(), maxhullvert=MAX_HULL_VERTICES)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="mesh")
    kept, faces = np.unique(spec.compile().mesh_face, return_inverse=True)
    return Hull(points[kept], faces.reshape(-1, 3).astype(np.int32))
