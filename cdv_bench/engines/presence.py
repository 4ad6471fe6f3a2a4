"""Where a robot or a person is on the floor, read from the world's state without any probe."""

from math import hypot

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry, link_of

_SIGNS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], dtype=float)
_BODY = int(mujoco.mjtObj.mjOBJ_XBODY)
_NEAR = 0.01  # m: gaps beyond this need not be measured
_AHEAD = 0.26  # cosine: a touch over 75° off the way is a brush in passing


class Presence:
    """One model's solids. `body` names the first body that has any, and `place` is a view of its
    x and y. Probes would add columns to the trace, and so alter what a stored test repeats."""

    def __init__(self, geometry: Geometry, name: str) -> None:
        self._model, self._data, plant = geometry.model, geometry.data, geometry.plant
        links = {link.name for link in plant.scene.models[name].links}
        owners = [link_of(self._model.geom(geom).name) for geom in range(self._model.ngeom)]
        self.geoms = np.flatnonzero([owner in links for owner in owners])
        bodies = [body for body in plant.bodies if body.model.name == name]
        self.body = next((body for body in bodies if body.collisions()), bodies[0]).name
        self._id = self._model.body(self.body).id
        self.place = self._data.xpos[self._id, :2]
        self._twist, self._radius, self._second = np.zeros(6), 0.0, -1

    def velocity(self) -> list[float]:
        """Along x and y, in m/s. A posed body has none."""
        mujoco.mj_objectVelocity(self._model, self._data, _BODY, self._id, self._twist, 0)
        return self._twist[3:5].tolist()

    def radius(self, second: int) -> float:
        """Of a circle about `place` that holds all of it, in metres.

        That changes as an arm moves, so it is measured once in each `second` of a test."""
        if second != self._second:
            self._second, self._radius = second, self._measure()
        return self._radius

    def forget(self) -> None:
        """Call it as a test begins."""
        self._second = -1

    def _measure(self) -> float:
        model, geoms = self._model, self.geoms
        centres, boxes = self._data.geom_xpos[geoms, :2] - self.place, model.geom_aabb[geoms]
        axes = self._data.geom_xmat[geoms].reshape(-1, 3, 3)[:, :2]
        corners = axes @ (boxes[:, None, :3] + _SIGNS * boxes[:, None, 3:]).swapaxes(1, 2)
        by_box = np.sqrt(np.square(corners + centres[..., None]).sum(axis=1).max(axis=1))
        by_ball = np.hypot(*centres.T) + model.geom_rbound[geoms]
        return float(np.minimum(by_box, by_ball).max(initial=0.0))

    def is_pressing_on(self, other: "Presence", velocity: Floats) -> bool:
        """Whether it touches the other somewhere that lies ahead, going by a `velocity` (x, y)."""
        places, radii, ends = self._data.geom_xpos, self._model.geom_rbound, np.empty(6)
        apart = np.linalg.norm(places[self.geoms, None] - places[other.geoms], axis=2)
        near = np.nonzero(apart < radii[self.geoms, None] + radii[other.geoms])
        for own, theirs in zip(self.geoms[near[0]], other.geoms[near[1]], strict=True):
            gap = mujoco.mj_geomDistance(self._model, self._data, own, theirs, _NEAR, ends)
            if gap <= 0 and is_ahead((ends[:2] + ends[3:5]) / 2 - self.place, velocity):
                return True
        return False


def is_ahead(way: Floats, velocity: Floats) -> bool:
    """Whether something in that direction is in the way of someone who moves so."""
    return bool(way @ velocity > _AHEAD * hypot(*way) * hypot(*velocity))
