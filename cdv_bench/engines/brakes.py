"""After its target jumps, a servo slows down in time, as a drive's profile generator does.

Left alone it keeps its rated speed until three steps from the target, which is too late for a
heavy arm. A target that moves no faster than its joint can is never touched.
"""

from math import copysign, isfinite, sqrt

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import LAG_STEPS, Plant
from cdv_bench.scene.model import Joint

_FASTEST = 10.0  # rad/s or m/s: a target that is quicker has jumped, whatever its joint's rating
_SHARE = 0.5  # of the spare effort; the rest is for the other joints' reactions
_LEAST_SPARE = 0.1  # of the rated effort, however much of it the load takes
_STALLED = 1e-4  # rad/s or m/s: a joint this slow is blocked or has arrived, and needs no brake


class Brakes:
    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, plant: Plant) -> None:
        self._data, self._lag = data, LAG_STEPS * plant.timestep
        self._servos = {
            index: _Servo(model, joint)
            for index, joint in enumerate(plant.servos)
            if joint.name in plant.driven and plant.mode(joint) == "position"
            if isfinite(joint.effort)
        }
        joints = [servo.joint for servo in self._servos.values()]
        self._indices = np.array([*self._servos], dtype=np.intp)
        self._columns = np.array([plant.driven[joint.name][1] for joint in joints], dtype=np.intp)
        self._strides = np.array([min(joint.velocity, _FASTEST) for joint in joints])
        self._strides *= plant.timestep
        self._last = np.zeros((1, len(joints)))
        self.engaged: list[int] = []  # places among the controls

    def restart(self) -> None:
        self._last = self._data.ctrl[self._indices][None]
        self.engaged = []

    def jumps(self, commands: Floats) -> dict[int, list[int]]:
        """The rows of commands at which targets jump, each with those servos. Usually none."""
        if not self._servos:
            return {}
        targets = commands.take(self._columns, axis=-1).reshape(-1, len(self._columns))
        jumped = abs(targets - np.concatenate([self._last, targets[:-1]])) > self._strides
        self._last = targets[-1:]
        if not np.count_nonzero(jumped):
            return {}
        return {row: self._indices[which].tolist() for row, which in enumerate(jumped)}

    def apply(self, jumped: list[int]) -> None:
        """Before a step, with the targets in the controls: brings those too far away nearer."""
        moving = [i for i in self.engaged if abs(self._data.qvel[self._servos[i].dof]) > _STALLED]
        self.engaged = [index for index in {*jumped, *moving} if self._restrain(index)]

    def _restrain(self, index: int) -> bool:
        """Whether the joint is still too far from its target for the servo alone to stop it."""
        servo, data, lag = self._servos[index], self._data, self._lag
        position = data.qpos[servo.position]
        way = servo.joint.clamp(data.ctrl[index]) - position
        near = servo.deceleration(data, way) * lag**2
        if abs(way) <= near:
            return False
        data.ctrl[index] = position + copysign(sqrt(near * (2 * abs(way) - near)), way)
        return True


class _Servo:
    def __init__(self, model: mujoco.MjModel, joint: Joint) -> None:
        self.joint = joint
        self.position = int(model.joint(joint.name).qposadr[0])
        self.dof = int(model.joint(joint.name).dofadr[0])
        self._inertia = int(model.M_rowadr[self.dof] + model.M_rownnz[self.dof] - 1)

    def deceleration(self, data: mujoco.MjData, way: float) -> float:
        """What it can count on, in its present pose, against a motion with the sign of `way`."""
        load = data.qfrc_bias[self.dof] * copysign(1, way)
        spare = max(self.joint.effort + min(load, 0), _LEAST_SPARE * self.joint.effort)
        return float(_SHARE * spare / data.M[self._inertia])
