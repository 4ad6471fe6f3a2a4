"""Where a driven base is in the state, and the floor under it."""

import mujoco
import numpy as np

from cdv_bench.engines.chassis import Chassis
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.traction import Traction

_DOWN = np.array([0.0, 0.0, -1.0])
_STILL_THINGS = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)  # the group of geoms that is looked at


class Footing:
    """Stands a base on the floor that it would drop to. With none there, it stays at its height.

    `dof`, `place` and `slot` are those of its first joint, among the velocities, the positions
    and the controls. The other two joints follow it.
    """

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, plant: Plant, chassis: Chassis
    ) -> None:
        self._model, self._data, self.chassis = model, data, chassis
        first = model.joint(chassis.joints[0].name)
        self.dof, self.place = int(first.dofadr[0]), int(first.qposadr[0])
        self.slot = [joint.name for joint in plant.servos].index(first.name)
        pivot = data.body(chassis.joints[2].name)
        self._origin, self._axes = pivot.xpos, pivot.xmat.reshape(3, 3)
        # From above each wheel and the model's origin, as a file may have sunk it into the floor.
        top = max(2 * chassis.radius, chassis.climb - chassis.pivot.z)
        self._starts = np.array([(wheel.x, wheel.y, top) for wheel in chassis.wheels])
        moving = (model.body_weldid != 0) | (model.body_mocapid >= 0)
        self._groups, self._moving = model.geom_group, moving[model.geom_bodyid].astype(np.int32)
        self._hit = np.zeros(1, dtype=np.int32)
        mujoco.mj_kinematics(model, data)
        floors = [floor for wheel in range(len(self._starts)) if (floor := self._floor(wheel))]
        self._has_floor = bool(floors)
        if floors:
            plant.stand(chassis, *min(floors))
            model.body_pos[model.body_parentid[first.bodyid[0]], 2] = chassis.start.z
            model.dof_frictionloss[self.dof : self.dof + 3] = chassis.traction.at_rest
        self.traction: Traction = chassis.traction

    def is_over_a_drop(self) -> bool:
        """Whether none of its driven wheels has the floor under it any more."""
        least = self.chassis.start.z - self.chassis.radius
        floors = map(self._floor, range(len(self._starts)))
        return self._has_floor and not any(floor and floor[0] > least for floor in floors)

    def _floor(self, wheel: int) -> tuple[float, float] | None:
        """Its height under a wheel, and its friction."""
        model = self._model
        self._groups[:] = self._moving
        start = self._origin + self._axes.dot(self._starts[wheel])
        way = mujoco.mj_ray(model, self._data, start, _DOWN, _STILL_THINGS, True, -1, self._hit)
        if way < 0:
            return None
        return float(start[2] - way), float(model.geom_friction[self._hit[0], 0])
