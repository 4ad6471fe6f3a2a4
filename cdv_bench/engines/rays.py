"""Rays cast against the world's collision shapes."""

from collections.abc import Sequence

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.distances import FAR
from cdv_bench.engines.geometry import Geometry
from cdv_bench.scene.pose import Pose

_HOUSING = 0.5  # m: the most that a camera's own hollow casing reaches from its middle
_SEEN = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)


class Fan:
    """Rays in the x-y plane of a pose in a link, which pass through the link's own model."""

    def __init__(self, geometry: Geometry, frame: str, angles: Floats, pose: Pose) -> None:
        self._model, self._data = model, data = geometry.model, geometry.data
        scene = geometry.plant.scene
        link = scene.link(frame)
        own = f"{scene.model_of(link).name}/"
        hidden = [model.geom(index).name.startswith(own) for index in range(model.ngeom)]
        self._groups, self._hidden = model.geom_group, np.array(hidden, dtype=np.int32)
        site = data.site(link.name)
        self._origin, self._axes = site.xpos, site.xmat.reshape(3, 3)
        flat = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
        self._local = flat @ pose.rotation.T
        self._offset = np.array(pose[:3]) if any(pose[:3]) else None
        self._directions = np.empty_like(self._local)
        self._hits = np.empty(len(angles), dtype=np.int32)

    def cast(self, max_range: float) -> Floats:
        self._groups[:] = self._hidden
        # Some builds of BLAS take ten times as long over so small a product.
        mujoco.mju_mulMatMatT(self._directions, self._local, self._axes)
        ranges = np.empty(len(self._hits))
        origin = self._origin if self._offset is None else self._origin + self._axes @ self._offset
        mujoco.mj_multiRay(
            self._model, self._data, origin, self._directions.ravel(), _SEEN, True, -1,
            self._hits, ranges, None, len(ranges), max_range,
        )  # fmt: skip
        ranges[(ranges < 0) | (ranges > max_range)] = np.inf
        return ranges


class Sight:
    """What a camera on a link can see of some `models`, each given as a list of its posed links.

    A model does not hide itself. All other collision shapes are in the way, those of the camera's
    own model too, but for its housing: the shapes of its link, and those fixed to it that it lies
    inside.
    """

    def __init__(self, geometry: Geometry, camera: str, models: Sequence[Sequence[str]]) -> None:
        self._model, self._data = model, data = geometry.model, geometry.data
        scene, self.pose_of = geometry.plant.scene, geometry.link_pose
        self._groups = model.geom_group
        eye = model.site(scene.link(camera).name)
        self.origin, self.axes = data.site(eye.id).xpos, data.site(eye.id).xmat.reshape(3, 3)
        sites = [model.site(scene.link(link).name).id for links in models for link in links]
        self._sites = np.array(sites)
        self._bodies = model.site_bodyid[self._sites]
        names = [model.geom(index).name for index in range(model.ngeom)]
        housing = [
            name.startswith(f"{eye.name}#")
            or (model.geom_bodyid[index] == eye.bodyid[0] and self._is_inside(index))
            for index, name in enumerate(names)
        ]
        owners = (f"{scene.model_of(scene.link(links[0])).name}/" for links in models)
        self._hidden = [
            (np.char.startswith(names, owner) | housing).astype(np.int32) for owner in owners
        ]

    def poses(self) -> tuple[Floats, Floats]:
        """The links' positions and quaternions in the world. Each must be a posed one."""
        return self._data.site_xpos.take(self._sites, 0), self._data.xquat.take(self._bodies, 0)

    def is_clear(self, model: int, rays: Floats) -> list[bool]:
        """For each ray from the camera to a point of that model, whether nothing is in its way."""
        self._groups[:] = self._hidden[model]
        return [not 0 <= reached < 1 for reached in self._cast(rays).tolist()]

    def _is_inside(self, geom: int) -> bool:
        """A convex shape lies in two opposite directions only from inside. So does a room, which
        is told from a housing by its size."""
        is_mesh = self._model.geom_type[geom] == int(mujoco.mjtGeom.mjGEOM_MESH)
        if (
            is_mesh
            and self._model.geom_rbound[geom] > _HOUSING
            and not self._model.geom_contype[geom]
        ):
            return False
        self._groups[:] = np.arange(len(self._groups)) != geom
        return bool((self._cast(np.array([[1.0, 0, 0], [-1.0, 0, 0]])) >= 0).all())

    def _cast(self, rays: Floats) -> Floats:
        """How far each ray gets, in its own lengths, or -1 if it hits nothing."""
        reached, hits = np.empty(len(rays)), np.empty(len(rays), dtype=np.int32)
        mujoco.mj_multiRay(
            self._model, self._data, self.origin, rays.ravel(), _SEEN, True, -1,
            hits, reached, None, len(rays), FAR,
        )  # fmt: skip
        return reached
