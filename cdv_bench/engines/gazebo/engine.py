"""The Gazebo engine. Its state is copied into the geometry after each step, and measured there."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.engine import CONTROL, Engine
from cdv_bench.engines.gazebo.helper import open_simulator
from cdv_bench.engines.gazebo.world_file import OUT_OF_SIGHT, WorldFile
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.plant import Body
from cdv_bench.engines.pose import Pose

SHOW_VARIABLE = "CDV_GAZEBO_SHOW"  # names the partition in which a GUI can watch the run


class GazeboEngine(Engine):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.model.opt.enableflags = 0  # no sleeping, and no contacts: Gazebo has those
        self.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        partition = os.environ.get(SHOW_VARIABLE) or None
        self._folder = TemporaryDirectory(prefix="cdv-gazebo-")
        self._file = WorldFile(self.plant, Path(self._folder.name), shown=bool(partition))
        self._simulator = open_simulator(partition)
        self._bodies = {body.name: body for body in self.plant.bodies}
        self._moving = [self.model.body(int(body)).name for body in self.model.jnt_bodyid]

    def _restart(self) -> None:
        free = [self._bodies[name] for name in self._moving if self._bodies[name].kind == "free"]
        path = self._file.write({body.name: self._pose(body) for body in free})
        parts = [self._file.names[name] for name in self._moving]
        state = self.data.qpos.tolist()
        self._simulator.load(str(path), self.plant.timestep, parts, self._servos(), state)
        mujoco.mj_step1(self.model, self.data)

    def step(self, commands: Floats, readings: Floats) -> None:
        """Velocities are differences of positions, which is what DART integrates. Reading them
        from Gazebo would double the calls."""
        model, data, step = self.model, self.data, self.plant.timestep
        qpos, qvel, sensed = data.qpos, data.qvel, data.sensordata
        controls = np.tile(self._control, (len(readings), 1))
        controls[:, self._slots] = commands
        for index, state in enumerate(self._simulator.step(controls[:, : model.nu].tolist())):
            mujoco.mj_setState(model, data, controls[index], CONTROL)
            before = qpos.copy()
            qpos[:] = state
            mujoco.mj_differentiatePos(model, qvel, step, before, qpos)
            self.move_carried()
            mujoco.mj_step1(model, data)
            readings[index] = sensed
        if self._file.doubles:
            self._show([*self.plant.puppets, *self.carried])

    def bare(self, steps: int) -> None:
        self._simulator.bare(steps)

    def close(self) -> None:
        self._simulator.close()
        self._folder.cleanup()

    def _set_solid(self, body: Body, solid: bool) -> None:
        """Gazebo cannot turn a body's collisions off, so it waits far from everything."""
        parked = OUT_OF_SIGHT._replace(x=10.0 * self._moving.index(body.name))
        self._simulator.hold(
            self._file.names[body.name][0], [*(self._pose(body) if solid else parked)], solid
        )
        if solid and self._file.doubles:
            self._simulator.show({self._file.doubles[body.name]: [*OUT_OF_SIGHT]})

    def _show(self, names: list[str]) -> None:
        doubles = self._file.doubles
        self._simulator.show({doubles[name]: [*self._pose(self._bodies[name])] for name in names})

    def _pose(self, body: Body) -> Pose:
        return Pose(*np.concatenate(self.geometry.pose_of(body)).tolist())

    def _servos(self) -> list[tuple[Any, ...]]:
        """Each one's place in the state, mode, source of targets, range and top speed."""
        joints = self.plant.scene.joints
        place = {name: int(self.model.joint(name).qposadr[0]) for name in joints}
        driven = [
            (place[j.name], self.plant.mode(j), index, j.lower, j.upper, j.velocity)
            for index, j in enumerate(self.plant.servos)
        ]
        return driven + [
            (place[j.name], "mimic", (place[j.mimic.joint], *j.mimic[1:]), 0, 0, float("inf"))
            for j in joints.values()
            if j.mimic
        ]
