"""Who has hold of each free body. It is worked out from shapes, so both engines agree."""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import IntEnum
from itertools import combinations
from typing import NamedTuple

import mujoco
import numpy as np

from cdv_bench.core.errors import Where, caller
from cdv_bench.core.trace import Floats
from cdv_bench.engines.distances import FAR
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.mjcf import STAND_IN

_TOUCH = 5e-4  # m: more than a pressed finger ever stands off on either engine
# Fingers oppose each other if the cosine between their normals is below this. Those of a
# three-fingered gripper have -0.5, and a finger and the palm have 0.
_OPPOSED = -0.3
_BELOW = -0.7  # the height of a normal that points down, to within 45°: on more, things slide off


class Handling(IntEnum):
    """What robots are doing to a body."""

    NONE = 0
    TOUCHING = 1
    BEARING = 2  # from below
    GRIPPING = 3


class Pad(NamedTuple):
    """A robot's geom on a free body, with MuJoCo's numbers. `normal` points out of the body."""

    geom: int
    body: int
    point: Floats
    normal: Floats


def opposed(pads: Sequence[Pad]) -> Iterator[tuple[Pad, Pad]]:
    """The pairs that hold a body between them."""
    for first, second in combinations(pads, 2):
        if first.body != second.body and first.normal.dot(second.normal) < _OPPOSED:
            yield first, second


class Loose:
    """A free body. Its arrays are views of the present state, in the world's frame.

    `hands` are the links of people that grasp it, and `watchers` are called when those change.
    """

    def __init__(self, geometry: Geometry, name: str, carried: Collection[str]) -> None:
        self._model, self._data = model, data = geometry.model, geometry.data
        self.name, self._carried = name, carried
        body, state = model.body(name), data.body(name)
        self.mass, self.moments = float(body.mass[0]), body.inertia
        self.centre, self.principal_axes = state.xipos, state.ximat.reshape(3, 3)
        self.origin, self.quaternion, self.axes = state.xpos, state.xquat, state.xmat.reshape(3, 3)
        self._motion = data.joint(body.jntadr[0]).qvel
        self._geoms = self._geoms_of([name])
        robots = [other.name for other in geometry.plant.bodies if other.model.joints]
        own = geometry.plant.placed[name][0].model
        self._fingers = self._geoms_of([b for b in robots if not b.startswith(f"{own.name}/")])
        self._reaches = [
            (model.geom_rbound[self._fingers] + model.geom_rbound[geom] + _TOUCH) ** 2
            for geom in self._geoms
        ]
        self._ends, self._positions = np.zeros(6), data.qpos
        self.restart()

    def restart(self) -> None:
        self.hands: set[str] = set()
        self.watchers: list[Callable[[], object]] = []
        self._measured_at, self._touch = b"", Handling.NONE
        self.borne = False  # whether those hands have taken its weight

    @property
    def is_carried(self) -> bool:
        """Whether `World.carry` has taken it out of the physics."""
        return self.name in self._carried

    def velocities(self) -> tuple[Floats, Floats]:
        """Of its centre of mass, and its spin."""
        spin, swept = self.axes.dot(self._motion[3:]), np.empty(3)
        mujoco.mju_cross(swept, spin, self.centre - self.origin)
        return self._motion[:3] + swept, spin

    def gap_to(self, body: str) -> float:
        """The metres between its shapes and another body's, or that one's origin if it has none."""
        model, data = self._model, self._data
        gaps = [
            mujoco.mj_geomDistance(model, data, geom, other, FAR, None)
            for geom in self._geoms
            for other in self._geoms_of([body])
        ]
        origin = data.body(body).xpos
        return float(min(gaps, default=np.linalg.norm(self.nearest(origin) - origin)))

    def nearest(self, point: Floats) -> Floats:
        """The nearest point within the boxes that bound its shapes."""
        found = []
        for geom in self._geoms:
            place, axes = self._data.geom_xpos[geom], self._data.geom_xmat[geom].reshape(3, 3)
            middle, half = self._model.geom_aabb[geom].reshape(2, 3)
            found.append(
                place + axes @ np.clip((point - place) @ axes, middle - half, middle + half)
            )
        return min(found, key=lambda near: float(np.linalg.norm(near - point)), default=self.centre)

    def touch(self) -> Handling:
        """A robot grips it when two of its bodies touch it from opposite sides."""
        if self.is_carried:
            return Handling.NONE
        # For most of a test neither it nor any robot moves, and measuring meshes is costly.
        if (state := self._positions.tobytes()) != self._measured_at:
            self._measured_at, self._touch = state, self._touch_now()
        return self._touch

    def _touch_now(self) -> Handling:
        pads = self.pads()
        if any(opposed(pads)):
            return Handling.GRIPPING
        if any(pad.normal[2] < _BELOW for pad in pads):
            return Handling.BEARING
        return Handling.TOUCHING if pads else Handling.NONE

    def pads(self) -> list[Pad]:
        """Where robots touch it."""
        model, data, ends = self._model, self._data, self._ends
        places, pads = data.geom_xpos, []
        for geom, reaches in zip(self._geoms, self._reaches, strict=True):
            ways = places.take(self._fingers, 0) - places[geom]
            for finger in self._fingers[np.einsum("ij,ij->i", ways, ways) < reaches].tolist():
                gap = mujoco.mj_geomDistance(model, data, geom, finger, _TOUCH, ends)
                if gap < _TOUCH:
                    normal = (ends[3:] - ends[:3]) / (gap or 1.0)
                    pads.append(Pad(finger, model.geom_bodyid[finger], ends[3:].copy(), normal))
        return pads

    def _geoms_of(self, bodies: Collection[str]) -> np.ndarray:
        """Not those that stand in for missing collision shapes, which hold nothing."""
        model = self._model
        geoms = np.flatnonzero(np.isin(model.geom_bodyid, [model.body(b).id for b in bodies]))
        return np.array([geom for geom in geoms if STAND_IN not in model.geom(geom).name], int)


class Grips:
    """The free bodies that anyone has asked about. The others cost nothing."""

    def __init__(self, geometry: Geometry, carried: Collection[str]) -> None:
        self._geometry, self._carried = geometry, carried
        self._known: dict[str, Loose] = {}

    def restart(self) -> None:
        for loose in self._known.values():
            loose.restart()

    def loose(self, model: str, where: Where | None = None) -> Loose:
        """A body is the same `Loose` by any of its names."""
        if model not in self._known:
            name = self._geometry.plant.body(model, ["free"], where or caller()).name
            loose = self._known.get(name) or Loose(self._geometry, name, self._carried)
            self._known[model] = self._known[name] = loose
        return self._known[model]

    def hands_on(self, body: str) -> set[str]:
        """The hands that grasp a free body."""
        return self._known[body].hands if body in self._known else set()

    def posed(self, link: str) -> tuple[Floats, Floats]:
        """A puppet's position and quaternion, as views."""
        state = self._geometry.data.body(link)
        return state.xpos, state.xquat
