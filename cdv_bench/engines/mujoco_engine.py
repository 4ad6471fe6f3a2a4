"""The MuJoCo engine."""

import mujoco
import numpy as np
from mujoco import mj_setState, mj_step1, mj_step2

from cdv_bench.core.trace import Floats
from cdv_bench.engines.engine import CONTROL, Engine
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.motors import Motors
from cdv_bench.engines.plant import Body

# Euler's step feeds energy to a body that tumbles, by about (spin × step)² in each step. Up to this
# turn in one step, in radians, that is too little to matter before the body lands.
_TUMBLE = 0.1


class MujocoEngine(Engine):
    """Between steps the data is halfway through one: positions, contacts and sensors are current
    and forces are not. That way a reading is of the state after the step, at no extra cost."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self._masks = self.model.geom_contype.copy(), self.model.geom_conaffinity.copy()
        self._motors = Motors(self.model, self.data, self.plant, geometry.footings)
        self._tumbling = (_TUMBLE / self.plant.timestep) ** 2
        self._velocities = self.data.qvel

    def _restart(self) -> None:
        self.model.geom_contype[:], self.model.geom_conaffinity[:] = self._masks
        self._motors.restart()
        mj_step1(self.model, self.data)

    def step(self, commands: Floats, readings: Floats) -> None:
        model, data, sensed, held = self.model, self.data, self._sensed, commands.ndim == 1
        brakes, jumps, drive = self._brakes, self._brakes.jumps(commands), self._motors.drive
        velocities, tumbling = self._velocities, self._tumbling
        recorders = self.geometry.recorders
        for index, control in enumerate(self.controls(commands, len(readings))):
            if not (held and index) or brakes.engaged:
                mj_setState(model, data, control, CONTROL)
            if index in jumps or brakes.engaged:
                brakes.apply(jumps.get(index, []))
            drive()
            if velocities.dot(velocities) < tumbling:
                mj_step2(model, data)
            else:
                self._finish_step_implicitly()
            if self.carried:
                self.move_carried()
            mj_step1(model, data)
            readings[index] = sensed
            for record in recorders:
                record()
        if self._loads.supports:
            self._loads.fill_efforts(readings)

    def _finish_step_implicitly(self) -> None:
        self.model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        mj_step2(self.model, self.data)
        self.model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER

    def push(self, body: Body, force: Floats, torque: Floats, point: Floats) -> None:
        state = self.data.body(body.name)
        state.xfrc_applied[:3] += force
        moment = np.empty(3)
        mujoco.mju_cross(moment, point - state.xipos, force)  # NumPy's takes longer than a step
        state.xfrc_applied[3:] += torque + moment
        if self.data.body_awake[state.id] == int(mujoco.mjtSleepState.mjS_ASLEEP):
            mj_step1(self.model, self.data)  # only a step's first half notices, and wakes it

    def end_pushes(self) -> None:
        self.data.xfrc_applied.fill(0.0)

    def bare(self, steps: int) -> None:
        sensors = int(mujoco.mjtDisableBit.mjDSBL_SENSOR)  # probes are our cost, not the engine's
        self.model.opt.disableflags |= sensors
        mujoco.mj_step(self.model, self.data, steps)
        self.model.opt.disableflags &= ~sensors

    def _set_solid(self, body: Body, solid: bool) -> None:
        geoms = self.model.geom_bodyid == self.model.body(body.name).id
        self.model.geom_contype[geoms] = self._masks[0][geoms] * solid
        self.model.geom_conaffinity[geoms] = self._masks[1][geoms] * solid
        self.geometry.velocity_of(body).fill(-0.0)  # MuJoCo's way to wake a body
        mj_step1(self.model, self.data)
