"""Mesh files (STL, COLLADA, OBJ and others), reduced to the convex hulls that collide."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Floats
from cdv_bench.scene.resources import locate

MAX_MESH_BYTES = 128 * 2**20  # a larger file would take minutes and gigabytes to read
MAX_HULL_VERTICES = 128  # the cost of a contact or a distance grows with them
_THICKNESS = 1e-4  # m: gives a flat mesh, such as a sticker, a volume


class Hull(NamedTuple):
    vertices: Floats
    faces: NDArray[np.int32]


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
    def hull(self) -> Hull:
        path = self.path
        if path.stat().st_size > MAX_MESH_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_MESH_BYTES >> 20} MiB", self.where)
        try:
            return _convex_hull(_read_vertices(path) * self.scale)
        except Exception as error:  # each format's reader raises its own kinds
            raise InputError(f"{path} is not a usable mesh: {error}", self.where) from None


def _read_vertices(path: Path) -> Floats:
    """In metres. As in RViz and Gazebo, COLLADA's unit counts and its up axis does not."""
    import trimesh

    logging.getLogger("trimesh").setLevel(logging.ERROR)
    scene: Any = trimesh.load_scene(path, process=False, skip_materials=True)
    if scene.is_empty:
        raise ValueError("it holds no triangles")
    if scene.units and path.suffix.lower() == ".dae":
        scene = scene.convert_units("meters")
    return np.concatenate([part.vertices for part in scene.dump()])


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
