"""Gazebo, stepped through its Python bindings. Nothing else is imported but the standard library,
because this file is also the helper process's program, run by another environment's Python."""

import os
import signal
import sys
import threading
import uuid
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection
from typing import Any

# Each release's math and sim modules: Jetty, then Harmonic. Math must be imported first.
RELEASES = (("gz.math", "gz.sim"), ("gz.math7", "gz.sim8"))
_LAG = 3  # steps, of a position servo; about the same as on MuJoCo
_MIMIC_LAG = 2  # any quicker, and two fingers push what they hold to and fro for ever
_STILL = 1e-7  # m/s or rad/s

Numbers = Sequence[float]


def installed_release() -> tuple[str, str] | None:
    return next((names for names in RELEASES if find_spec("gz") and find_spec(names[1])), None)


def _confine(partition: str | None) -> None:
    """Whatever the shell has set, Gazebo's traffic stays on the loopback, in its own partition."""
    for name in [name for name in os.environ if name.startswith(("GZ_", "IGN_"))]:
        if any(word in name for word in ("RELAY", "TRANSPORT", "DISCOVERY", "IP", "PARTITION")):
            del os.environ[name]
    os.environ.update(GZ_IP="127.0.0.1", GZ_PARTITION=partition or f"cdv-{uuid.uuid4().hex}")


class Simulator:
    """Each test gets a server of its own. Harmonic's cannot be reset, and Jetty's reset leaves
    a trace of the previous test in the poses of resting bodies.

    The state is a flat list: a position for each joint, and x y z qw qx qy qz for each free model.
    """

    def __init__(self, partition: str | None) -> None:
        _confine(partition)
        if not (release := installed_release()):
            raise ImportError(f"{sys.executable} has neither gz.sim nor gz.sim8")
        self._math, self._sim = map(import_module, release)
        self._fixture: Any = None
        self._ecm: Any = None
        self._targets: Numbers | None = None

    def load(self, path: str, step: float, parts: Any, servos: Any, state: Numbers) -> None:
        """`parts` has the (model, joint or None) of each entry in the state, and `servos` each
        one's place in the state, mode, source of targets, range and top speed."""
        self.close()
        self._step, self._parts, self._servos, self._state = step, parts, servos, list(state)
        self._held: dict[str, tuple[Numbers, bool]] = {}
        self._shown: dict[str, Numbers] = {}
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self._fixture = self._sim.TestFixture(path)
        self._fixture.on_pre_update(self._before_step)
        self._fixture.finalize()
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():  # a server takes them over
                signal.signal(number, handler)

    def step(self, targets: Sequence[Numbers]) -> list[list[float]]:
        """The state after each row of servo targets."""
        run, states = self._fixture.server().run, []
        for row in targets:
            self._targets = row
            if not run(True, 1, False):
                raise RuntimeError("the server has stopped")
            self._state = self._read()
            states.append(self._state)
        return states

    def bare(self, steps: int) -> None:
        self._targets = None
        self._fixture.server().run(True, steps, False)

    def hold(self, model: str, pose: Numbers, release: bool) -> None:
        """Put a free model here, at rest, before the next step and, unless released, every step."""
        self._held[model] = pose, release

    def show(self, poses: dict[str, Numbers]) -> None:
        """Move models that are only there to be seen."""
        self._shown |= poses

    def close(self) -> None:
        self._fixture = self._ecm = None

    def _before_step(self, _: object, ecm: Any) -> None:
        if self._ecm is None:
            self._attach(ecm)
        if self._targets is not None:
            self._command(self._targets)
        if self._held:
            self._place_held()
        while self._shown:
            self._move(*self._shown.popitem())

    def _attach(self, ecm: Any) -> None:
        """The entity manager outlives the callback, so the state can be read after a step."""
        self._ecm = ecm
        self._readers: list[tuple[Any, bool]] = []
        joints, index = {}, 0
        for model, name in self._parts:
            if name:
                joint = joints[index] = self._joint(model, name, self._state[index])
            self._readers.append((joint.position, False) if name else (self._link(model), True))
            index += 1 if name else 7
        for servo in self._servos:
            joints[servo[0]].set_velocity(ecm, [0.0])
        self._servos = [(joints[servo[0]].set_velocity, *servo) for servo in self._servos]

    def _model(self, name: str) -> Any:
        world = self._sim.World(self._sim.world_entity(self._ecm))
        return self._sim.Model(world.model_by_name(self._ecm, name))

    def _link(self, model: str) -> Any:
        return self._sim.Link(self._model(model).canonical_link(self._ecm))

    def _joint(self, model: str, name: str, start: float) -> Any:
        joint = self._sim.Joint(self._model(model).joint_by_name(self._ecm, name))
        joint.enable_position_check(self._ecm, True)
        joint.reset_position(self._ecm, [start])
        return joint

    def _move(self, model: str, pose: Numbers) -> None:
        self._model(model).set_world_pose_cmd(self._ecm, self._math.Pose3d(*pose))

    def _command(self, targets: Numbers) -> None:
        """DART reaches a commanded velocity in one step, as far as the effort limit allows.
        Once commanded, a joint that is sent nothing brakes, which saves a costly call."""
        ecm, state, rate = self._ecm, self._state, 1 / self._step
        for send, index, mode, source, lower, upper, fastest in self._servos:
            if mode == "mimic":
                leader, multiplier, offset = source
                speed = (multiplier * state[leader] + offset - state[index]) * rate / _MIMIC_LAG
            elif mode == "position":
                speed = (min(max(targets[source], lower), upper) - state[index]) * rate / _LAG
            else:
                position = state[index]
                speed = min(
                    max(targets[source], (lower - position) * rate), (upper - position) * rate
                )
            if not -_STILL < speed < _STILL:
                send(ecm, (min(max(speed, -fastest), fastest),))

    def _place_held(self) -> None:
        """A pose command leaves the velocity alone, and on Harmonic a velocity command stays in
        force for ever. So a wrench takes the velocity away."""
        ecm, zero = self._ecm, self._math.Vector3d()
        for model, (pose, release) in list(self._held.items()):
            link = self._link(model)
            link.enable_velocity_checks(ecm, True)
            mass = link.world_inertial(ecm).mass_matrix().mass()
            momentum = link.world_inertia_matrix(ecm) * link.world_angular_velocity(ecm)
            link.add_world_force(ecm, link.world_linear_velocity(ecm) * (-mass / self._step))
            link.add_world_wrench(ecm, zero, momentum * (-1 / self._step))
            self._move(model, pose)
            if release:
                del self._held[model]

    def _read(self) -> list[float]:
        ecm, state = self._ecm, []
        for reader, free in self._readers:
            if free:
                pose = reader.world_pose(ecm)
                turn = pose.rot()
                state += (pose.x(), pose.y(), pose.z(), turn.w(), turn.x(), turn.y(), turn.z())
            else:
                state += reader(ecm)
        return state


def serve(connection: Connection) -> None:
    """Answers calls on a Simulator, the first of which makes it, until the other end closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    simulator = None
    while True:
        try:
            method, arguments = connection.recv()
        except (EOFError, OSError):
            return
        try:
            simulator = simulator or Simulator(*arguments)
            connection.send((None, method and getattr(simulator, method)(*arguments)))
        except Exception as error:
            connection.send((f"{type(error).__name__}: {error}", None))


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
    os._exit(0)  # Gazebo's threads can hold up an orderly exit
