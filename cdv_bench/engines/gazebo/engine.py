"""The Gazebo engine. Its state is copied into the geometry after each step, and measured there."""

import os
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.engine import CONTROL, Engine
from cdv_bench.engines.gazebo.helper import open_simulator
from cdv_bench.engines.gazebo.simulator import Part, Servo
from cdv_bench.engines.gazebo.world_file import OUT_OF_SIGHT, WorldFile
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.model import Joint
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
        self._targets = len(self.plant.servos)
        self._parts = [self._part(joint_id) for joint_id in range(self.model.njnt)]

    def _restart(self) -> None:
        path, state = str(self._file.path), self.data.qpos.tolist()
        self._simulator.load(path, self.plant.timestep, self._parts, state)
        mujoco.mj_step1(self.model, self.data)

    def step(self, commands: Floats, readings: Floats) -> None:
        """Velocities are differences of positions, which is what DART integrates. Reading them
        from Gazebo would double the calls."""
        model, data, step = self.model, self.data, self.plant.timestep
        qpos, qvel, sensed = data.qpos, data.qvel, self._sensed
        controls = np.tile(self._control, (len(readings), 1))
        controls[:, self._slots] = commands
        for index, state in enumerate(self._simulator.step(controls[:, : self._targets].tolist())):
            mujoco.mj_setState(model, data, controls[index], CONTROL)
            before = qpos.copy()
            qpos[:] = state
            mujoco.mj_differentiatePos(model, qvel, step, before, qpos)
            self.move_carried()
            mujoco.mj_step1(model, data)
            readings[index] = sensed
        self._control[:] = controls[-1]
        if self._file.doubles:
            self._show([*self.plant.puppets, *self.carried])

    def needs_no_physics(self, commands: Floats) -> bool:
        """A GUI sees people move only when Gazebo steps."""
        return not self._file.doubles and super().needs_no_physics(commands)

    def bare(self, steps: int) -> None:
        self._simulator.bare(steps)

    def close(self) -> None:
        self._simulator.close()
        self._folder.cleanup()

    def _set_solid(self, body: Body, solid: bool) -> None:
        """Gazebo cannot turn a body's collisions off, so it waits far from everything."""
        pose = self._pose(body) if solid else self._file.parking(body)
        self._simulator.hold(self._file.names[body.name][0], [*pose], solid)
        if solid and self._file.doubles:
            self._simulator.show({self._file.doubles[body.name]: [*OUT_OF_SIGHT]})

    def _show(self, names: list[str]) -> None:
        doubles = self._file.doubles
        self._simulator.show({doubles[name]: [*self._pose(self._bodies[name])] for name in names})

    def _pose(self, body: Body) -> Pose:
        return Pose(*np.concatenate(self.geometry.pose_of(body)).tolist())

    def _part(self, joint_id: int) -> Part:
        body = self._bodies[self.model.body(int(self.model.jnt_bodyid[joint_id])).name]
        servo = self._servo(body.joint) if body.joint else None
        return Part(*self._file.names[body.name], int(self.model.jnt_qposadr[joint_id]), servo)

    def _servo(self, joint: Joint) -> Servo | None:
        mode, limits = self.plant.mode(joint), (joint.lower, joint.upper)
        if joint.mimic:
            leader, *line = joint.mimic
            return Servo(mode, int(self.model.joint(leader).qposadr[0]), *limits, inf, *line)
        if mode == "passive":
            return None
        return Servo(mode, self.plant.servos.index(joint), *limits, joint.velocity, 1.0, 0.0)
