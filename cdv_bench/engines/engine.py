"""What a physics engine supplies. It keeps the geometry's state and sensor readings current."""

from abc import ABC, abstractmethod

import mujoco
import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.engines.brakes import Brakes
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.loads import Loads
from cdv_bench.engines.plant import Body
from cdv_bench.scene.pose import Pose

_STATE = mujoco.mjtState
CONTROL = int(_STATE.mjSTATE_CTRL) | int(_STATE.mjSTATE_MOCAP_POS) | int(_STATE.mjSTATE_MOCAP_QUAT)
_DIVERGENCES = [
    int(getattr(mujoco.mjtWarning, f"mjWARN_BAD{name}"))
    for name in ("QPOS", "QVEL", "QACC", "CTRL")
]


class Engine(ABC):
    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.plant = geometry, geometry.plant
        self.model, self.data = geometry.model, geometry.data
        self.carried: dict[str, tuple[tuple[Floats, ...], Floats]] = {}
        self._control = np.zeros(mujoco.mj_stateSize(self.model, CONTROL))
        self._slots = self._control_slots()
        self._sources = np.zeros(len(self._control), np.intp)  # the command column of each slot
        self._sources[self._slots] = np.arange(len(self._slots))
        self._undriven = np.setdiff1d(np.arange(len(self._control)), self._slots)
        self._target_columns = np.flatnonzero(self._slots < self.model.nu)
        self._target_slots = self._slots[self._target_columns]
        self._sensed = self.data.sensordata
        self._brakes = Brakes(self.model, self.data, self.plant)
        self._loads = Loads(geometry)
        modes = [self.plant.mode(joint) for joint in self.plant.servos]
        self._speed_slots = [slot for slot, mode in enumerate(modes) if mode == "velocity"]

    @abstractmethod
    def _restart(self) -> None:
        """Take the geometry's state as the start of a test."""

    @abstractmethod
    def step(self, commands: Floats, readings: Floats) -> None:
        """One step for each row of `readings`. A 1-D command is held. It leaves the last step's
        accelerations in the data."""

    @abstractmethod
    def push(self, body: Body, force: Floats, torque: Floats, point: Floats) -> None:
        """Add a wrench, in the world's frame, to those of the next step."""

    @abstractmethod
    def end_pushes(self) -> None:
        """Called after the one step in which they acted."""

    @abstractmethod
    def bare(self, steps: int) -> None:
        """Step with nothing commanded or read, as a yardstick for benchmarks."""

    @abstractmethod
    def _set_solid(self, body: Body, solid: bool) -> None:
        """Take a free body out of the physics, or put it back at rest where the geometry has it."""

    def breakdown(self) -> str | None:
        """A sentence, if the physics of this test has gone wrong."""
        if any(self.data.warning[kind].number for kind in _DIVERGENCES):
            return "the physics diverged, on a command or a force that is far too large"
        return None

    def close(self) -> None:  # noqa: B027
        """Free whatever lives outside this process's Python."""

    def _control_slots(self) -> NDArray[np.intp]:
        """For each command column, its place among servo targets, puppet positions and turns."""
        slots = np.zeros(len(self.plant.inputs), dtype=np.intp)
        for index, joint in enumerate(self.plant.servos):
            if joint.name in self.plant.driven:
                slots[self.plant.driven[joint.name][1]] = index
        turns = self.model.nu + 3 * self.model.nmocap
        for name, column in self.plant.puppets.items():
            mocap = self.model.body(name).mocapid[0]
            slots[column : column + 3] = self.model.nu + 3 * mocap + np.arange(3)
            slots[column + 3 : column + 7] = turns + 4 * mocap + np.arange(4)
        return slots

    def restart(self) -> Floats:
        """Gives the command that holds everything still."""
        self.carried.clear()
        for index, joint in enumerate(self.plant.servos):
            if self.plant.mode(joint) == "position":
                self.data.ctrl[index] = self.data.joint(joint.name).qpos[0]
        self._brakes.restart()
        if self._loads.supports:
            self._loads.start()
        self._restart()
        mujoco.mj_getState(self.model, self.data, self._control, CONTROL)
        return self._control[self._slots]

    def controls(self, commands: Floats, steps: int) -> Floats:
        """The commands as MuJoCo's `CONTROL` state, a row for each step."""
        if commands.ndim == 1:
            self._control[self._slots] = commands
            return self._control[None].repeat(steps, 0)
        controls = commands.take(self._sources, 1)
        if len(self._undriven):
            controls[:, self._undriven] = self._control[self._undriven]
        self._control[:] = controls[-1]
        return controls

    def is_told_to_move(self) -> bool:
        """Whether any velocity servo has a target other than zero, however small."""
        return any(self._control[slot] for slot in self._speed_slots)

    def needs_no_physics(self, commands: Floats) -> bool:
        """Whether these commands leave every servo's target as it is."""
        targets = commands.take(self._target_columns, -1)
        return not np.count_nonzero(targets != self._control.take(self._target_slots))

    def pose(self, commands: Floats, readings: Floats) -> None:
        """Steps in which only puppets, and what they carry, move."""
        model, data, sensed = self.model, self.data, self._sensed
        for index, control in enumerate(self.controls(commands, len(readings))):
            mujoco.mj_setState(model, data, control, CONTROL)
            if self.carried:
                self.move_carried()
            mujoco.mj_kinematics(model, data)
            mujoco.mj_sensorPos(model, data)
            readings[index] = sensed
            for record in self.geometry.recorders:
                record()

    def carry(self, body: Body, carrier: Body) -> None:
        own, other = self.geometry.pose_of(body), self.geometry.pose_of(carrier)
        grip = np.array(Pose(*np.concatenate(other)).inverse() @ Pose(*np.concatenate(own)))
        self.carried[body.name] = (
            (*own, *other, grip[:3], grip[3:]),
            self.geometry.velocity_of(body),
        )
        self._set_solid(body, False)

    def drop(self, body: Body) -> None:
        if self.carried.pop(body.name, None):
            self._set_solid(body, True)

    def shift(self, body: Body, way: Floats) -> None:
        """Move a free body a little, in m, and leave its velocity alone."""
        self.geometry.pose_of(body)[0][:] += way

    def move_carried(self) -> None:
        for poses, velocity in self.carried.values():
            mujoco.mju_mulPose(*poses)
            velocity.fill(0.0)
