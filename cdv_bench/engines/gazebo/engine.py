"""The Gazebo engine. Its state is copied into the geometry after each step, and measured there."""

import os
from collections.abc import Iterable
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.engine import CONTROL, Engine
from cdv_bench.engines.gazebo.helper import open_simulator
from cdv_bench.engines.gazebo.simulator import Freedom, Numbers, Servo, Simulator
from cdv_bench.engines.gazebo.sinking import Sinking
from cdv_bench.engines.gazebo.world_file import OUT_OF_SIGHT, WorldFile
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.plant import LAG_STEPS, Body
from cdv_bench.scene.model import Joint
from cdv_bench.scene.pose import Pose

SHOW_VARIABLE = "CDV_GAZEBO_SHOW"  # names the partition in which a GUI can watch the run
_BEDDING = 2e-6  # m: far above rounding errors, and far below anything that is measured
_MIMIC_LAG = 2  # steps: any quicker, and two fingers push what they hold to and fro for ever


class GazeboEngine(Engine):
    _file_kind, _simulator_kind = WorldFile, Simulator

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        self.model.opt.enableflags = 0  # no sleeping, and no contacts: Gazebo has those
        self.model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        partition = os.environ.get(SHOW_VARIABLE) or None
        self._folder = TemporaryDirectory(prefix="cdv-gazebo-")
        self._gauged = [body for body, _ in self._loads.supports]
        self._is_watched, folder = bool(partition), Path(self._folder.name)
        self._file = self._file_kind(self.plant, folder, self._is_watched, self._gauged)
        self._simulator = open_simulator(partition, self._simulator_kind)
        self._bodies = {body.name: body for body in self.plant.bodies}
        self._targets = len(self.plant.servos)
        self._freedoms = [self._freedom(joint_id) for joint_id in range(self.model.njnt)]
        self._sinking = Sinking(geometry, self.carried)

    def breakdown(self) -> str | None:
        return super().breakdown() or self._sinking.found

    def _restart(self) -> None:
        self._sinking.restart()
        self._bed_in()
        path, state = str(self._file.path), self.data.qpos.tolist()
        bases = [(base.slot, base.place, base.traction) for base in self.geometry.footings]
        step, gauges = self.plant.timestep, len(self._gauged)
        self._load(path, step, self._freedoms, state, gauges, bases)
        mujoco.mj_step1(self.model, self.data)

    def _load(self, *arguments: Any) -> None:
        self._simulator.load(*arguments)

    def _states(self, controls: Floats) -> Iterable[list[float]]:
        return self._simulator.step(controls[:, : self._targets].tolist())

    def _bed_in(self) -> None:
        """DART's contacts have no margin, so what starts exactly on the floor may miss it by a
        rounding error and fall for a step. The higher a body, the more it sinks, for stacks."""
        places = [freedom.index + 2 for freedom in self._freedoms if not freedom.joint]
        for rank, place in enumerate(sorted(places, key=self.data.qpos.item), start=1):
            self.data.qpos[place] -= rank * _BEDDING

    def step(self, commands: Floats, readings: Floats) -> None:
        controls = self.controls(commands, len(readings))
        brakes, jumps = self._brakes, self._brakes.jumps(commands)
        if jumps or brakes.engaged:  # braking needs the state before each step
            for index, control in enumerate(controls):
                self.data.ctrl[:] = control[: self._targets]
                brakes.apply(jumps.get(index, []))
                control[: self._targets] = self.data.ctrl
                self._run(control[None], readings[index : index + 1])
        else:
            self._run(controls, readings)
        if self._gauged:
            self._loads.fill_efforts(readings)
        if self._is_watched:
            self._simulator.show(self._doubled())

    def _run(self, controls: Floats, readings: Floats) -> None:
        """Velocities are differences of positions, which is what DART integrates. Reading them
        from Gazebo would double the calls."""
        model, data, step = self.model, self.data, self.plant.timestep
        qpos, qvel, sensed = data.qpos, data.qvel, self._sensed
        for index, state in enumerate(self._states(controls)):
            mujoco.mj_setState(model, data, controls[index], CONTROL)
            positions, velocities = qpos.copy(), qvel.copy()
            if self._gauged:
                qpos[:], sensed[self._loads.support_places] = state[: model.nq], state[model.nq :]
            else:
                qpos[:] = state
            mujoco.mj_differentiatePos(model, qvel, step, positions, qpos)
            self.move_carried()
            mujoco.mj_step1(model, data)
            readings[index] = sensed
            for record in self.geometry.recorders:
                record()
            self._sinking.look()
        data.qacc[:] = (qvel - velocities) / step

    def needs_no_physics(self, commands: Floats) -> bool:
        """A GUI sees people move only when Gazebo steps."""
        return not self._file.doubles and super().needs_no_physics(commands)

    def push(self, body: Body, force: Floats, torque: Floats, point: Floats) -> None:
        """Gazebo applies a wrench at its link's origin, not at the centre of mass."""
        torque = torque + np.cross(point - self.data.body(body.name).xpos, force)
        model, link = self._file.names[body.name][0], self._file.link_name(body)
        self._simulator.push(model, link, force.tolist(), torque.tolist())

    def end_pushes(self) -> None:
        """Gazebo forgets a wrench by itself, after one step."""

    def shift(self, body: Body, way: Floats) -> None:
        super().shift(body, way)
        index = int(self.model.jnt_qposadr[self.model.body(body.name).jntadr[0]])
        self._simulator.shift(self._file.names[body.name][0], index, way.tolist())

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

    def _doubled(self) -> dict[str, Numbers]:
        """The poses of the doubles that are to be seen."""
        doubles, names = self._file.doubles, (*self.plant.puppets, *self.carried)
        return {doubles[name]: [*self._pose(self._bodies[name])] for name in names}

    def _pose(self, body: Body) -> Pose:
        return Pose(*np.concatenate(self.geometry.pose_of(body)).tolist())

    def _freedom(self, joint_id: int) -> Freedom:
        body = self._bodies[self.model.body(int(self.model.jnt_bodyid[joint_id])).name]
        servo = self._servo(body.joint) if body.joint else None
        return Freedom(*self._file.names[body.name], int(self.model.jnt_qposadr[joint_id]), servo)

    def _servo(self, joint: Joint) -> Servo | None:
        mode, limits = self.plant.mode(joint), (joint.lower, joint.upper)
        if joint.mimic:
            leader, *line = joint.mimic
            return Servo(
                mode, int(self.model.joint(leader).qposadr[0]), *limits, inf, inf, _MIMIC_LAG, *line
            )
        if mode == "passive":
            return None
        source = self.plant.servos.index(joint)
        gain = self.plant.most_acceleration(joint) * self.plant.timestep
        return Servo(mode, source, *limits, joint.velocity, gain, LAG_STEPS, 1.0, 0.0)
