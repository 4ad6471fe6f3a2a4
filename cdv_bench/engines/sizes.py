"""Posed models made larger or smaller for one test, in the compiled model, which is not rebuilt."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from cdv_bench.engines.plant import Plant
from cdv_bench.engines.speeds import Cloud
from cdv_bench.scene.pose import Pose

# Every length that MuJoCo keeps of a body. Rays skip what lies outside the bounds among them.
_LENGTHS = {
    "body": ("body_pos", "body_ipos"),
    "geom": ("geom_size", "geom_pos", "geom_rbound", "geom_aabb"),
    "site": ("site_pos",),
    "bvh": ("bvh_aabb",),
}


class Sizes:
    """`scales` has the factor of each model that is not as its file has it."""

    def __init__(self, model: mujoco.MjModel, plant: Plant) -> None:
        self._model, self._plant = model, plant
        self.scales: dict[str, float] = {}
        names = (name for kind in _LENGTHS.values() for name in kind)
        self._compiled = {name: getattr(model, name).copy() for name in names}

    def set(self, scales: Mapping[str, float]) -> None:
        """Scale each model about its origin. The data must be reset afterwards."""
        model, self.scales = self._model, dict(scales)
        bodies, nodes = np.ones(model.nbody), np.ones(model.nbvh)
        origins = np.zeros((model.nbody, 3))
        for body in self._plant.bodies:
            if body.kind == "puppet" and body.model.name in scales:
                at = model.body(body.name).id
                bodies[at], origins[at] = scales[body.model.name], body.model.pose[:3]
                nodes[model.body_bvhadr[at] :][: model.body_bvhnum[at]] = bodies[at]
        factors = {
            "body": bodies,
            "geom": bodies[model.geom_bodyid],
            "site": bodies[model.site_bodyid],
            "bvh": nodes,
        }
        for kind, names in _LENGTHS.items():
            for name in names:
                getattr(model, name)[:] = (self._compiled[name].T * factors[kind]).T
        model.body_pos[:] += origins * (1 - bodies[:, None])

    def scaled(self, cloud: Cloud) -> Cloud:
        scale = self.scales.get(self._plant.placed[cloud.frame][0].model.name, 1.0)
        return Cloud(cloud.frame, cloud.balls * scale)

    def followers(self, poses: Mapping[str, Sequence[float]]) -> dict[str, Sequence[float]]:
        """The poses of the puppets that go along when their model's first link is given one."""
        moved: dict[str, Sequence[float]] = {}
        for name, pose in poses.items():
            root = self._plant.body(name, ("free", "puppet"))
            if root.kind == "puppet" and root.name == root.model.root.name:
                shift = Pose(*pose) @ self._start(root.name).inverse()
                others = (body.name for body in self._plant.bodies if body.model is root.model)
                moved |= {other: shift @ self._start(other) for other in others if other != name}
        return moved

    def _start(self, body: str) -> Pose:
        found = self._model.body(body)
        return Pose(*found.pos, *found.quat)
