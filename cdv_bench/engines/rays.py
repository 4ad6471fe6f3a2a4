"""Rays cast against the world's collision shapes."""

from collections.abc import Sequence
from math import hypot

import mujoco
import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.errors import Where
from cdv_bench.core.trace import Floats
from cdv_bench.engines.distances import FAR
from cdv_bench.engines.geometry import Geometry, link_of
from cdv_bench.scene.pose import ORIGIN, Pose

_HOUSING = 0.5  # m: the most that a camera's own hollow casing reaches from its middle
_SEEN = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)
_CASING = 0.1  # m: a link whose origin is this near to a sensor is the sensor itself
# m: files often put a sensor exactly on a surface, so these points around it are tried as well.
_AROUND = np.concatenate([np.zeros((1, 3)), np.eye(3), -np.eye(3)]) * 0.001


class Mount:
    """A sensor's place: a `pose` in a link's frame."""

    def __init__(self, geometry: Geometry, link: str, pose: Pose) -> None:
        site = geometry.data.site(geometry.plant.scene.link(link).name)
        self.link: str = site.name
        self._position, self._axes = site.xpos, site.xmat.reshape(3, 3)
        self._offset = np.array(pose[:3]) if any(pose[:3]) else None
        self.is_casing = hypot(*pose[:3]) < _CASING

    def origin(self) -> Floats:
        """Where it is now, in the world."""
        if self._offset is None:
            return self._position
        return self._position + self._axes.dot(self._offset)

    def turn(self, vectors: Floats, out: Floats) -> None:
        """Rows in the link's axes, into the world's."""
        # Some builds of BLAS take ten times as long over so thin a product.
        mujoco.mju_mulMatMatT(out, vectors, self._axes)


class Rays:
    """Rays from a `pose` on a link, along `directions` in that pose's frame.

    They meet every collision shape, their own model's too, but for the sensor's housing and the
    `transparent` links or models. No ray comes back from those that are `absorbing`, or from a
    surface that it meets at more than `max_incidence` radians from square on.
    """

    def __init__(
        self,
        geometry: Geometry,
        link: str,
        pose: Pose,
        directions: Floats,
        *,
        transparent: Sequence[str] = (),
        absorbing: Sequence[str] = (),
        max_incidence: float | None = None,
        where: Where | None = None,
    ) -> None:
        self._model, self._data = geometry.model, geometry.data
        self._groups, self._mount = geometry.model.geom_group, Mount(geometry, link, pose)
        hidden = _housing(geometry, link, pose) | _geoms_of(geometry, transparent, where)
        self._hidden = hidden.astype(np.int32)
        # A ray that hits nothing has the geom -1, which picks the entry at the end.
        dark = np.append(_geoms_of(geometry, absorbing, where), False)
        self._absorbing = dark if absorbing else None
        self._local = np.ascontiguousarray(directions @ pose.rotation.T)
        self._directions = np.empty_like(self._local)
        self._flat = self._directions.ravel()
        lengths = np.linalg.norm(directions, axis=1)
        self._longest = float(lengths.max())
        self._hits, self._reached = np.empty(len(lengths), np.int32), np.empty(len(lengths))
        self._bits = self._reached.view(np.uint64)
        self._normals = None if max_incidence is None else np.empty(self._local.size)
        self._least_facing = lengths * np.cos(max_incidence or 0.0)

    def cast(self, nearest: float, furthest: float) -> NDArray[np.float32]:
        """How far each ray gets, in its own lengths.

        As in REP 117 that is -inf short of `nearest` and inf beyond `furthest`. A ray that does
        not come back reads NaN.
        """
        is_lost = self._cast(furthest)
        ranges = self._reached.astype(np.float32)
        ranges[ranges < nearest] = -np.inf
        if is_lost is not None:
            ranges[is_lost] = np.nan
        ranges[(self._reached < 0) | (self._reached > furthest)] = np.inf
        return ranges

    def shortest(self, nearest: float, furthest: float) -> float:
        """The least that `cast` would give, among the rays that come back."""
        if (is_lost := self._cast(furthest)) is not None:
            self._reached[is_lost] = -1.0
        # Read as unsigned, the -1 of a miss sorts last. That saves a pass over so few rays.
        least = self._reached.item(self._bits.argmin())
        if not 0 <= least <= furthest:
            return np.inf
        return least if least >= nearest else -np.inf

    def _cast(self, furthest: float) -> NDArray[np.bool_] | None:
        """Gives the rays that do not come back from what they hit, if there can be any."""
        self._groups[:] = self._hidden
        self._mount.turn(self._local, self._directions)
        self.cast_bare(furthest)
        is_lost = None if self._absorbing is None else self._absorbing[self._hits]
        if self._normals is None:
            return is_lost
        facing = np.einsum("ij,ij->i", self._normals.reshape(-1, 3), self._directions)
        is_glancing = np.abs(facing) < self._least_facing
        return is_glancing if is_lost is None else is_glancing | is_lost

    def cast_bare(self, furthest: float) -> None:
        """MuJoCo's own work, along the last directions. It is also the yardstick of benchmarks."""
        mujoco.mj_multiRay(
            self._model, self._data, self._mount.origin(), self._flat, _SEEN, True, -1,
            self._hits, self._reached, self._normals, len(self._hits), furthest * self._longest,
        )  # fmt: skip


class Fan:
    """Rays in the x-y plane of a pose in a link, which pass through the link's own model."""

    def __init__(self, geometry: Geometry, frame: str, angles: Floats, pose: Pose) -> None:
        self._model, self._data = geometry.model, geometry.data
        model, scene = geometry.model, geometry.plant.scene
        own = f"{scene.model_of(scene.link(frame)).name}/"
        hidden = [model.geom(index).name.startswith(own) for index in range(model.ngeom)]
        self._groups, self._hidden = model.geom_group, np.array(hidden, dtype=np.int32)
        self._mount = Mount(geometry, frame, pose)
        flat = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
        self._local = flat @ pose.rotation.T
        self._directions = np.empty_like(self._local)
        self._hits = np.empty(len(angles), dtype=np.int32)

    def cast(self, max_range: float) -> Floats:
        self._groups[:] = self._hidden
        self._mount.turn(self._local, self._directions)
        origin, ranges = self._mount.origin(), np.empty(len(self._hits))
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
        housing = _housing(geometry, eye.name, ORIGIN)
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

    def _cast(self, rays: Floats) -> Floats:
        """How far each ray gets, in its own lengths, or -1 if it hits nothing."""
        reached, hits = np.empty(len(rays)), np.empty(len(rays), dtype=np.int32)
        mujoco.mj_multiRay(
            self._model, self._data, self.origin, rays.ravel(), _SEEN, True, -1,
            hits, reached, None, len(rays), FAR,
        )  # fmt: skip
        return reached


def _geoms_of(geometry: Geometry, names: Sequence[str], where: Where | None) -> NDArray[np.bool_]:
    """Which geoms belong to these links or models."""
    model, links = geometry.model, {link.name for link in geometry.plant.scene.group(names, where)}
    if not links:
        return np.zeros(model.ngeom, bool)
    return np.array([link_of(model.geom(at).name) in links for at in range(model.ngeom)], bool)


def _housing(geometry: Geometry, link: str, pose: Pose) -> NDArray[np.bool_]:
    """Which geoms a sensor looks out through: its link's, and those fixed to it that it is in."""
    model, mount = geometry.model, Mount(geometry, link, pose)
    housing = _geoms_of(geometry, [mount.link] if mount.is_casing else [], None)
    for geom in np.flatnonzero(model.geom_bodyid == model.site(mount.link).bodyid[0]).tolist():
        housing[geom] |= any(_is_inside(geometry, geom, mount.origin() + by) for by in _AROUND)
    return housing


def _is_inside(geometry: Geometry, geom: int, point: Floats) -> bool:
    """A convex shape lies in two opposite directions only from inside. So does a room, which is
    told from a housing by its size."""
    model, data = geometry.model, geometry.data
    is_mesh = model.geom_type[geom] == int(mujoco.mjtGeom.mjGEOM_MESH)
    if is_mesh and model.geom_rbound[geom] > _HOUSING and not model.geom_contype[geom]:
        return False
    model.geom_group[:] = np.arange(model.ngeom) != geom
    ways = np.array([[1.0, 0, 0], [-1.0, 0, 0]])
    return all(mujoco.mj_ray(model, data, point, way, _SEEN, True, -1, None) >= 0 for way in ways)
