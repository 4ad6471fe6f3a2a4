"""The forces within a robot, as readings: the engines give supports, and efforts follow."""

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.load_probes import moved_by

_FORCE, _EFFORT = int(mujoco.mjtSensor.mjSENS_FORCE), int(mujoco.mjtSensor.mjSENS_USER)
_JOINT = int(mujoco.mjtObj.mjOBJ_JOINT)


class Loads:
    """`supports` gives, for each force sensor, its body and where its six readings begin."""

    def __init__(self, geometry: Geometry) -> None:
        self._model, self._data, plant = geometry.model, geometry.data, geometry.plant
        model, self._sensed = self._model, self._data.sensordata
        sensors = [
            (int(kind), int(model.sensor_objid[index]), int(model.sensor_adr[index]))
            for index, kind in enumerate(model.sensor_type)
            if kind == _FORCE or (kind == _EFFORT and model.sensor_objtype[index] == _JOINT)
        ]
        self.supports = [(model.site(of).name, at) for kind, of, at in sensors if kind == _FORCE]
        efforts = [(model.joint(of).name, at) for kind, of, at in sensors if kind == _EFFORT]
        self.support_places = np.array([at + n for _, at in self.supports for n in range(6)], int)
        self._effort_places = np.array([at for _, at in efforts], int)
        self._gearing = np.zeros((len(self.support_places), len(efforts)))
        self._most = np.zeros(len(efforts))
        rows = {body: 6 * index for index, (body, _) in enumerate(self.supports)}
        for column, (name, _) in enumerate(efforts):
            joint = plant.scene.joints[name]
            rated = {"passive": 0.0, "mimic": np.inf}
            self._most[column] = rated.get(plant.mode(joint), joint.effort)
            for link, ratio in moved_by(plant.scene, joint):
                assert link.joint
                row = rows[link.name] + (0 if link.joint.kind == "prismatic" else 3)
                axis = model.joint(link.joint.name).axis
                self._gearing[row : row + 3, column] = ratio * axis
        self._least = -self._most

    def start(self) -> None:
        """Before the first step the robot holds its own weight. A controller may tare on that."""
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(self._model, self._data)
        mujoco.mj_sensorAcc(self._model, self._data)
        self.fill_efforts(self._sensed[None])

    def fill_efforts(self, readings: Floats) -> None:
        """No motor reads more than its rating, though Gazebo gives each mimic joint a motor of
        its own. The last row is kept for the steps that need no physics."""
        if len(self._most):
            efforts = readings.take(self.support_places, 1).dot(self._gearing)
            np.maximum(np.minimum(efforts, self._most, out=efforts), self._least, out=efforts)
            readings[:, self._effort_places] = efforts
            self._sensed[self._effort_places] = efforts[-1]
