"""Whether a robot could start a test in some pose: clear of itself and of everything else."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from cdv_bench.engines.geometry import Geometry, link_of
from cdv_bench.engines.mjcf import STAND_IN

Joints = Mapping[str, float]
Poses = Mapping[str, Sequence[float]]
Gaps = dict[tuple[int, int], float]  # in metres, by pair of geoms

_ROUNDING = 1e-4  # m by which the gap of a pair that has not moved may differ


class Clearance:
    """Measures one model's collision shapes. It spoils the state, so it is for before a reset."""

    def __init__(self, geometry: Geometry, name: str) -> None:
        self._geometry, model = geometry, geometry.model
        links = {link.name for link in geometry.plant.scene.models[name].links}
        names = [model.geom(geom).name for geom in range(model.ngeom)]
        # Visuals that stand in depend on what is measured, which must not change a test.
        self._all = np.flatnonzero([STAND_IN not in geom for geom in names])
        self._own = {geom for geom in self._all.tolist() if link_of(names[geom]) in links}

    def gaps(self, joints: Joints, poses: Poses, wanted: float) -> Gaps:
        """Those that are under `wanted` metres, between its shapes and any on another body."""
        geometry, model, data = self._geometry, self._geometry.model, self._geometry.data
        geometry.restart(joints, poses, geometry.scales)
        mujoco.mj_kinematics(model, data)
        radii = np.where(model.geom_rbound > 0, model.geom_rbound, np.inf)  # a plane has none
        bodies, found = model.geom_bodyid, Gaps()
        for geom in sorted(self._own):
            apart = np.linalg.norm(data.geom_xpos[self._all] - data.geom_xpos[geom], axis=1)
            for other in self._all[apart < radii[self._all] + radii[geom] + wanted].tolist():
                if bodies[other] != bodies[geom] and not (other in self._own and other < geom):
                    gap = mujoco.mj_geomDistance(model, data, geom, other, wanted, None)
                    found |= {(geom, other): gap} if gap < wanted else {}
        return found

    def is_no_worse(self, gaps: Gaps, usual: Gaps) -> bool:
        """Whether no pair is nearer than at the `usual` start, as a foot and its floor are not.

        Two of its own shapes that are near even then meet at a joint, and may slide closer.
        """
        return all(
            pair in usual and (pair[1] in self._own or gap >= usual[pair] - _ROUNDING)
            for pair, gap in gaps.items()
        )
