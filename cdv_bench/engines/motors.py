"""Joint servos for MuJoCo that obey the same law as Gazebo's.

A servo is a constraint: its joint reaches a demanded speed in one step, whatever the load, unless
that takes more than the rated effort. MuJoCo solves dry friction in just that way, for a speed of
zero. So each servo is a friction as strong as its effort, whose reference acceleration is moved
before every step. A spring and damper would not do: they give way under a load, and they chatter
at the effort limit, where MuJoCo can no longer integrate them implicitly.
"""

from collections.abc import Sequence
from math import isfinite
from xml.etree.ElementTree import Element

import mujoco
import numpy as np
from mujoco import mj_fwdActuation

from cdv_bench.engines.footing import Footing
from cdv_bench.engines.plant import LAG_STEPS, Plant
from cdv_bench.scene.elements import add

# Actuators only work out the demands, which is quicker than NumPy. Through this gear they push
# nothing, and a power of two costs no precision.
_IDLE_GEAR = 2.0**-60
_UNRATED_EFFORT = 1e9  # N or N m: a friction has to be finite
_IMPEDANCE = 0.9999  # the hardest that MuJoCo lets a constraint be
# In each step a constraint yields (1 - impedance) of what its load would do to this inertia, in kg
# or kg m². With the joint's own, a light wrist would creep under a heavy payload.
_FELT_INERTIA = 1e3


def add_motors(root: Element, plant: Plant) -> None:
    """The controls are the servos' targets. An actuator's force is its demanded speed per step."""
    step = plant.timestep
    for joint in plant.servos:
        node = add(root, "actuator/general", joint=joint.name, biastype="affine")
        if isfinite(joint.velocity):
            node.set("forcerange", f"{-joint.velocity / step} {joint.velocity / step}")
        if plant.mode(joint) == "position" and isfinite(joint.lower):
            node.set("ctrlrange", f"{joint.lower} {max(joint.upper, joint.lower + 1e-9)}")


def tune_motors(model: mujoco.MjModel, plant: Plant) -> None:
    """Sets what the compiler would overwrite or round."""
    step = plant.timestep
    for index, joint in enumerate(plant.servos):
        by_position = plant.mode(joint) == "position"
        gain = 1 / (LAG_STEPS * step**2) if by_position else 1 / step
        model.actuator_gear[index, 0] = _IDLE_GEAR
        model.actuator_gainprm[index, 0] = gain
        model.actuator_biasprm[index, 1] = -gain / _IDLE_GEAR if by_position else 0.0
        dof = model.joint(joint.name).dofadr[0]
        model.dof_solref[dof] = 0, -_IMPEDANCE / step  # a damping that takes all speed in one step
        model.dof_solimp[dof, :2] = _IMPEDANCE
        model.dof_invweight0[dof] = min(model.dof_invweight0[dof], 1 / _FELT_INERTIA)


def holding_friction(effort: float) -> float:
    """The `frictionloss` of a servo with this rated effort."""
    return min(effort, _UNRATED_EFFORT)


class Motors:
    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, plant: Plant, bases: Sequence[Footing]
    ) -> None:
        self._model, self._data, self._demands = model, data, data.actuator_force
        self._positions, self._per_step = data.qpos, plant.timestep**-2
        self._bounded = [
            (index, int(model.joint(joint.name).qposadr[0]), joint)
            for index, joint in enumerate(plant.servos)
            if plant.mode(joint) == "velocity" and isfinite(joint.lower)
        ]
        # Friction rows follow the equalities', in the order of the degrees of freedom.
        dofs = [int(model.joint(joint.name).dofadr[0]) for joint in plant.servos]
        self._order = None if dofs == sorted(dofs) else np.argsort(dofs)
        self._dofs, self._guess = np.array(sorted(dofs), dtype=np.intp), data.qacc_warmstart
        self._wheels = [
            (sorted(dofs).index(dof), most)
            for dof, joint in zip(dofs, plant.servos, strict=True)
            if isfinite(most := plant.most_acceleration(joint))
        ]
        self._bases = [_Base(data, base, sorted(dofs).index(base.dof)) for base in bases]

    def restart(self) -> None:
        for base in self._bases:
            base.last = [0.0] * 3

    def drive(self) -> None:
        """Once between the halves of each step, with the targets in the controls."""
        data, demands = self._data, self._demands
        mj_fwdActuation(self._model, data)
        for index, place, joint in self._bounded:  # a velocity servo halts at the end of its range
            position = self._positions.item(place)
            least = min(joint.lower - position, 0.0) * self._per_step
            most = max(joint.upper - position, 0.0) * self._per_step
            demands[index] = min(max(demands.item(index), least), most)
        first = data.ne
        for base in self._bases:
            base.drive(first)
        references = data.efc_aref[first : first + len(demands)]
        references += demands if self._order is None else demands.take(self._order)
        for row, most in self._wheels:
            references[row] = min(max(references.item(row), -most), most)
        # Unless a servo saturates this is the answer. From further off the solver can stop short.
        self._guess[self._dofs] = references


class _Base:
    """Turns a twist into the demands of a base's joints. `row` is the first of their frictions."""

    def __init__(self, data: mujoco.MjData, footing: Footing, row: int) -> None:
        self._data, self._row, self._traction = data, row, footing.traction
        self._usual = footing.traction.at_rest
        self._twist = data.ctrl[footing.slot : footing.slot + 3]
        self._demands = data.actuator_force[footing.slot : footing.slot + 2]
        self._rates = data.qvel[footing.dof : footing.dof + 3]
        self._yaw = data.qpos[footing.place + 2 : footing.place + 3]
        self.last = [0.0] * 3

    def drive(self, first: int) -> None:
        traction, twist, yaw = self._traction, self._twist.tolist(), self._yaw.item()
        x, y = traction.slides(twist, yaw)
        self._demands[0], self._demands[1] = x / traction.step, y / traction.step
        efforts, self.last = traction.efforts(self.last, yaw, self._rates.tolist()), twist
        if efforts != self._usual:
            self._data.efc_frictionloss[first + self._row : first + self._row + 3] = efforts
