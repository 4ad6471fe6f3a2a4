"""The simulated world, the same on either engine: reset, command, step, read."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from math import sqrt
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.engines import ENGINES
from cdv_bench.engines.chassis import Chassis
from cdv_bench.engines.contacts import Contacts
from cdv_bench.engines.creep import Creep
from cdv_bench.engines.differences import Differences
from cdv_bench.engines.drives import Drive
from cdv_bench.engines.engine import Engine
from cdv_bench.engines.following import Following
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.grips import Grips
from cdv_bench.engines.load_probes import gauged_links
from cdv_bench.engines.mujoco_engine import MujocoEngine
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.plugins import refusal_on_mujoco, refuse_idle_movers
from cdv_bench.engines.presence import Presence
from cdv_bench.engines.probes import Probe
from cdv_bench.engines.rays import Fan, Sight
from cdv_bench.engines.scenery import hull_assumptions
from cdv_bench.engines.yielding_drives import mimic_reactions
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.scene.scene import Scene

Instrument = TypeVar("Instrument")

if TYPE_CHECKING:
    from cdv_bench.engines.gazebo.plugin_engine import PluginEngine

REST_SPEED = 1e-4  # m/s and rad/s, over all joints and bodies together: 0.1 mm in a second
_NOISE = 1e-9  # m/s and rad/s: a gain in speed over one step that is only the solver's rounding


class World:
    """Built once for each worker. `columns` names what is read, and `inputs` what is commanded."""

    def __init__(
        self,
        scene: Scene,
        engine: str,
        probes: Sequence[Probe],
        drives: Sequence[Drive],
        step: int = SECOND // 100,
    ) -> None:
        if engine not in ENGINES:
            raise unknown("engine", engine, ENGINES)
        self.scene = scene
        self._plant = Plant(scene, drives, step, gauged_links(scene, probes))
        if self._plant.plugins and engine != "gazebo":
            raise refusal_on_mujoco(self._plant.plugins.drive)
        self._geometry = Geometry(self._plant, probes)
        self.columns, self.inputs = self._geometry.columns, self._plant.inputs
        self.labels = self._geometry.labels
        self._contacts: Contacts | None = None
        if self._geometry.contact_sides:
            self._contacts = Contacts(self._geometry, self.push, self._hands_on)
            self.columns += self._contacts.columns
            self.labels = self.labels | self._contacts.labels
        self._engine = _open(engine, self._geometry)
        self.grips = Grips(self._geometry, self._engine.carried)
        self._following = Following(self._geometry)
        self._creep = Creep(self._geometry, self._engine.carried)
        self._velocities = self._geometry.data.qvel
        self._readings = np.empty((0, self._geometry.model.nsensordata))
        self._differences: Differences | None = None
        self._still = False  # whether all that is simulated rests; a contact pushes, and ends it
        self._pushed = False
        self._instruments: dict[Hashable, object] = {}

    def reset(
        self,
        joints: Mapping[str, float] | None = None,
        poses: Mapping[str, Sequence[float]] | None = None,
        scales: Mapping[str, float] | None = None,
    ) -> tuple[Floats, Floats]:
        """Starts a test, with these joint positions, poses of free models or puppets, and sizes
        of posed models as factors.

        Gives the probes at time zero, and the command that holds everything still.
        """
        self._geometry.restart(joints or {}, poses or {}, scales or {})
        self._pushed = False
        self.grips.restart()
        self._following.restart()
        command = self._engine.restart()
        row = self._after_change()
        if self._contacts:
            row = np.concatenate([row, self._contacts.restart(command)])
        return row, command

    def resize(self, scales: Mapping[str, float]) -> None:
        """Give posed models their sizes ahead of `reset`, for choosing where a test starts."""
        self._geometry.resize(scales)

    def step(self, commands: Floats, out: Floats) -> None:
        """Fills `out[i]` with the probes after step i. A 1-D command is held for every step."""
        if len(self._readings) != len(out):
            self._readings = np.empty((len(out), self._readings.shape[1]))
        if self._contacts:
            own = len(self._geometry.columns)
            self._step_watching(self._contacts, commands, out[:, own:])
            out = out[:, :own]
        else:
            self._step(commands, self._readings)
        if self._differences:
            self._differences.fill(self._readings)
        self._geometry.to_columns(self._readings, out)

    def repeat(self, last: Floats, out: Floats) -> None:
        """Fills `out` with the row before it, in place of steps at rest."""
        out[:] = last
        for columns in self._geometry.costly:
            columns.repeat(out)

    def defer(self) -> set[str]:
        """Until the next reset, `step` may leave some columns blank. Gives their names."""
        for columns in self._geometry.costly:
            columns.is_deferred = True
        return {name for costly in self._geometry.costly for name in self.columns[costly.columns]}

    def catch_up(self, wanted: Collection[str] = ()) -> None:
        """Fill in what was left blank. The columns `wanted` are not left blank again."""
        for costly in self._geometry.costly:
            costly.catch_up()
            if any(name in wanted for name in self.columns[costly.columns]):
                costly.is_deferred = False

    @property
    def assumptions(self) -> list[str]:
        """Sentences for the report, on where the simulation is not as the files have it."""
        plant = self._plant
        bases = [chassis.assumption for chassis in plant.bases.values()]
        moving = [*plant.joint_assumptions(), *bases, *hull_assumptions(plant)]
        if plant.plugins:
            return [*self.scene.model_assumptions, *plant.plugins.assumptions, *moving]
        return [*self.scene.assumptions, *moving]

    @property
    def plugins(self) -> "PluginEngine":
        """The way to Gazebo's topics, for the part whose `PluginDrive` this world has."""
        return cast("PluginEngine", self._engine)

    def check_plugins(self) -> None:
        """Refuses a model that only a plugin would move, unless the plugins are run."""
        plant = self._plant
        if not plant.plugins:
            moved = {name.partition("/")[0] for name in (*plant.driven, *plant.puppets)}
            refuse_idle_movers(self.scene, moved)

    def at_rest(self) -> bool:
        """Whether further steps with the last command would only repeat the last row."""
        if self._contacts and self._contacts.is_active:
            return False
        return self._still and not (self._differences and self._differences.moving)

    def breakdown(self) -> str | None:
        """A sentence, if this test met a NaN or a huge value, or a solid passed into another."""
        return self._engine.breakdown()

    def miss(self) -> str | None:
        """A sentence, if a drive that nothing blocks misses its command. See `Following`."""
        return self._following.miss()

    def undo_creep(self) -> None:
        """Call it every `creep.PERIOD`, so that what a robot swings stays where it is held."""
        for body, shift in self._creep.shifts():
            self._engine.shift(body, shift)

    def chassis(self, wheel: str) -> Chassis:
        """The driven base that has this wheel."""
        return self._plant.bases[self.scene.model_of(self.scene.joint(wheel)).name]

    def is_fixed(self, link: str) -> bool:
        """Whether a link, by its full name, is static or bolted down with no joint above it."""
        body = self._plant.placed[link][0]
        while body.parent and not body.joint:
            body = body.parent
        return body.kind == "fixed"

    def pose_of(self, link: str) -> Pose:
        """Where a link is in the world now."""
        return self._geometry.link_pose(link)

    def carry(self, model: str, frame: str) -> None:
        """A free `model` follows `frame`, a person's link, from where it is, touching nothing."""
        self.catch_up()
        self._engine.carry(self._plant.body(model, ["free"]), self._plant.body(frame, ["puppet"]))
        self._after_change()

    def drop(self, model: str) -> None:
        """A carried body is free again, from rest."""
        self.catch_up()
        self._engine.drop(self._plant.body(model, ["free"]))
        self._after_change()

    def push(
        self,
        link: str,
        force: ArrayLike,
        torque: ArrayLike = (0, 0, 0),
        at: ArrayLike | None = None,
    ) -> None:
        """Apply a `force` (N) and a `torque` (N m) to a link, for the next physics step alone.

        The force acts `at` a point (m), or else at the link's origin. All are in the world's
        frame. Pushes add up. A carried body takes no notice.
        """
        body = self._plant.body(link, ["free", "jointed"], caller())
        point = self._geometry.data.site(self.scene.link(link).name).xpos if at is None else at
        vectors = [np.asarray(vector, float) for vector in (force, torque, point)]
        if not all(vector.shape == (3,) and np.isfinite(vector).all() for vector in vectors):
            raise InputError("a force, a torque and a point are 3 finite numbers each", caller())
        if body.name not in self._engine.carried:
            self._engine.push(body, *vectors)
            for reaction in mimic_reactions(self._geometry, body, *vectors):
                self._engine.push(*reaction)
            self._following.pushed.add(body.model.name)
            self._pushed, self._still = True, False

    def ask_if_free(self, model: str, is_free: Callable[[str], bool]) -> None:
        """In this test, a person's link gives way to the robot only while `is_free` of its name."""
        if self._contacts:
            self._contacts.is_free[model] = is_free

    def rays(self, frame: str, angles: Floats, max_range: float, pose: Pose = ORIGIN) -> Floats:
        """Ranges in the x-y plane of `pose` in a frame, through its own model; inf for no hit."""
        key = frame, angles.tobytes(), pose
        fan = self.instrument(key, lambda geometry: Fan(geometry, frame, angles, pose))
        return fan.cast(max_range)

    def sight(self, camera: str, models: Sequence[Sequence[str]]) -> Sight:
        """The view from the link `camera` of some models, each a list of its posed links."""
        return Sight(self._geometry, camera, models)

    @property
    def posed_models(self) -> set[str]:
        """The names of the models that have a posed link, as people do."""
        return {self._plant.placed[link][0].model.name for link in self._plant.puppets}

    @property
    def driven_models(self) -> set[str]:
        """The names of the models that have a driven joint, as robots do."""
        return {joint.partition("/")[0] for joint in self._plant.driven}

    def presence(self, model: str) -> Presence:
        """Where a model is on the floor, from moment to moment."""
        return Presence(self._geometry, model)

    def instrument(self, key: Hashable, build: Callable[[Geometry], Instrument]) -> Instrument:
        """What a part looks at the world with, in every test. It is built once for each `key`."""
        if key not in self._instruments:
            self._instruments[key] = build(self._geometry)
        return cast(Instrument, self._instruments[key])

    def step_bare(self, steps: int) -> None:
        """The engine's own loop with the last command held, for benchmarks. Reset afterwards."""
        self._engine.bare(steps)

    def close(self) -> None:
        self._engine.close()

    def _hands_on(self, body: str) -> set[str]:
        return self.grips.hands_on(body)

    def _step(self, commands: Floats, readings: Floats) -> None:
        if self._still and self._engine.needs_no_physics(commands):
            self._engine.pose(commands, readings)
        elif self._pushed:
            self._step_pushed(commands, readings)
        else:
            self._engine.step(commands, readings)
            self._still = self._has_settled()

    def _step_watching(self, contacts: Contacts, commands: Floats, out: Floats) -> None:
        """Batches shrink as the robot nears somebody, down to single steps in contact."""
        done = 0
        while done < len(out):
            steps = min(contacts.clear_steps, len(out) - done)
            batch = slice(done, done := done + steps)
            posed = contacts.posed(commands if commands.ndim == 1 else commands[batch], steps)
            self._step(posed, self._readings[batch])
            contacts.fill(out[batch])

    def _step_pushed(self, commands: Floats, readings: Floats) -> None:
        """It never counts as rest: the push may be all that holds something still."""
        first, rest = (commands, commands) if commands.ndim == 1 else (commands[:1], commands[1:])
        self._engine.step(first, readings[:1])
        self._engine.end_pushes()
        self._pushed = False
        if len(readings) > 1:
            self._engine.step(rest, readings[1:])

    def _has_settled(self) -> bool:
        """Being slow is not enough: so is a commanded creep, a swing at its turning point, and a
        fall that has only just begun."""
        speed = sqrt(self._velocities.dot(self._velocities))
        if not speed < REST_SPEED or self._engine.is_told_to_move():
            return False
        before = self._velocities - self._plant.timestep * self._geometry.data.qacc
        return speed - _NOISE <= sqrt(before.dot(before)) < REST_SPEED

    def _after_change(self) -> Floats:
        """Gives the probes now, having noted which bodies are posed from here on."""
        row = self._geometry.present()
        if self._contacts:
            self._contacts.set_carried(self._engine.carried)
        columns = self._geometry.motions_of({*self._plant.puppets, *self._engine.carried})
        sensed = self._geometry.data.sensordata
        self._differences = Differences(columns, sensed, self._plant.timestep) if columns else None
        self._still = False
        return row


def _open(engine: str, geometry: Geometry) -> Engine:
    if engine == "mujoco":
        return MujocoEngine(geometry)
    from cdv_bench.engines.gazebo.engine import GazeboEngine
    from cdv_bench.engines.gazebo.plugin_engine import PluginEngine

    return (PluginEngine if geometry.plant.plugins else GazeboEngine)(geometry)
