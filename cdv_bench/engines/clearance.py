"""Whether a robot could start a test in some pose: clear of itself and of everything else."""

from collections.abc import Mapping, Sequence

import mujoco
import numpy as np

from cdv_bench.engines.geometry import Geometry, link_of
from cdv_bench.engines.mjcf import STAND_IN

Joints = Mapping[str, float]
Poses = Mapping[str, Sequence[float]]
Gaps = dict[tuple[int, int], float]  # in metres, by pair of geoms

_FLOOR = -1  # in a pair, stands for every geom of a floor
_BEARING = 0.01  # m: a shape that is this near to the floor stands on it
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

    def gaps(self, joints: Joints, poses: Poses, wanted: float, floor: float = -np.inf) -> Gaps:
        """Those that are under `wanted` metres, between its shapes and any on another body.

        What lies wholly below the height `floor` is its floor, in however many tiles or pieces.
        """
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
                    is_floor = gap < wanted and other not in self._own and self._top(other) < floor
                    if gap < found.get(pair := (geom, _FLOOR if is_floor else other), wanted):
                        found[pair] = gap
        return found

    def is_no_worse(self, gaps: Gaps, usual: Gaps) -> bool:
        """Whether no pair is nearer than at the `usual` start, as a foot and its floor are not.

        Two of its own shapes that are near even then meet at a joint, and may slide closer.
        Whatever stood on the floor must still do so.
        """
        standing = (pair for pair, gap in usual.items() if pair[1] == _FLOOR and gap < _BEARING)
        return all(gaps.get(pair, np.inf) < _BEARING for pair in standing) and all(
            pair in usual and (pair[1] in self._own or gap >= usual[pair] - _ROUNDING)
            for pair, gap in gaps.items()
        )

    def _top(self, geom: int) -> float:
        """The height of the highest corner of the box that bounds a shape."""
        model, data = self._geometry.model, self._geometry.data
        (middle, half), up = model.geom_aabb[geom].reshape(2, 3), data.geom_xmat[geom, 6:]
        return float(data.geom_xpos[geom, 2] + up @ middle + abs(up) @ half)
