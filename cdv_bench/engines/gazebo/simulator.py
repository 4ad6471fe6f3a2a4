"""Servos and state on a Gazebo server. Plain lists go in and out, so that it can be remote."""

import os
import signal
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from cdv_bench.engines.gazebo.gauges import Gauges
from cdv_bench.engines.gazebo.server import Server, installed_release
from cdv_bench.engines.traction import Traction

_HALT_STEPS = 10  # to undo one step's fall, for a joint with a tenth of its effort to spare
_STILL = 1e-7  # m/s or rad/s: a slower demand is not worth a call into Gazebo

Numbers = Sequence[float]


class Servo(NamedTuple):
    """`source` is its place among the targets or, for a mimic, its leader's in the state."""

    mode: str
    source: int
    lower: float
    upper: float
    fastest: float
    gain: float  # the most speed that it gains or loses in a step
    lag: int  # steps
    multiplier: float
    offset: float


class Freedom(NamedTuple):
    """An entry in the state: a joint's position, or a free model's x y z qw qx qy qz."""

    model: str
    joint: str | None
    index: int  # type: ignore[assignment]
    servo: Servo | None


class _Base:
    """Turns a twist into the targets and the effort limits of a base's joints."""

    def __init__(
        self, server: Server, joints: dict[int, Any], slot: int, place: int, traction: Traction
    ) -> None:
        self._server, self._slot, self._place, self._traction = server, slot, place, traction
        self._joints = [joints[place + offset] for offset in range(3)]
        self._last, self._efforts = [0.0] * 3, traction.at_rest

    def drive(self, targets: Numbers, state: Numbers, earlier: Numbers) -> Numbers:
        traction, slot, place = self._traction, self._slot, self._place
        twist, yaw = list(targets[slot : slot + 3]), state[place + 2]
        rates = [(state[at] - earlier[at]) / traction.step for at in range(place, place + 3)]
        efforts, self._last = traction.efforts(self._last, yaw, rates), twist
        for joint, effort, before in zip(self._joints, efforts, self._efforts, strict=True):
            if effort != before:
                limits = self._server.math.Vector2d(-effort, effort)
                joint.set_effort_limits(self._server.ecm, [limits])
        self._efforts = efforts
        return [*targets[:slot], *traction.slides(twist, yaw), *targets[slot + 2 :]]


class Simulator:
    release = staticmethod(installed_release)
    _server_kind = Server

    def __init__(self, partition: str | None) -> None:
        self._server = self._server_kind(partition, self._before_step)
        self._targets: Numbers | None = None
        self._gauges: Gauges | None = None

    def load(
        self,
        path: str,
        step: float,
        freedoms: Sequence[Freedom],
        state: list[float],
        gauges: int = 0,
        bases: Sequence[tuple[int, int, Traction]] = (),
    ) -> None:
        """Models that move arrive one step apart. DART orders the shapes that arrive together by
        their models' addresses in memory, and that order changes how contacts are solved.

        Each of the `bases` has its first joint's place among the targets, and in the state."""
        self._step, self._state, self._targets = step, state, None
        self._earlier = state  # a step before
        self._held: dict[str, tuple[Numbers, bool]] = {}
        self._shifts: list[tuple[str, int, Numbers]] = []
        self._shown: dict[str, Numbers] = {}
        self._pushes: list[tuple[str, str, Numbers, Numbers]] = []
        self._stop_listening()
        self._server.start(path)
        self._populate([*dict.fromkeys(freedom.model for freedom in freedoms)])
        handles = {freedom: self._attach(freedom) for freedom in freedoms}
        self._readers = [(handle, not freedom.joint) for freedom, handle in handles.items()]
        self._servos = [(h.set_velocity, f.index, *f.servo) for f, h in handles.items() if f.servo]
        joints = {freedom.index: handle for freedom, handle in handles.items()}
        self._bases = [_Base(self._server, joints, *base) for base in bases]
        self._go_to_start(handles)
        self._gauges = self._server.listen(gauges) if gauges else None

    def step(self, targets: Sequence[Numbers]) -> list[list[float]]:
        """The state after each row of servo targets, followed by what the gauges read."""
        states = []
        for row in targets:
            self._targets = row
            self._server.run(1)
            self._earlier, self._state = self._state, self._read()
            states.append(self._state + self._gauges.read() if self._gauges else self._state)
        return states

    def bare(self, steps: int) -> None:
        self._targets = None
        self._stop_listening()
        self._server.run(steps)

    def hold(self, model: str, pose: Numbers, release: bool) -> None:
        """Put a free model here, at rest, before the next step and, unless released, every step."""
        self._held[model] = pose, release

    def push(self, model: str, link: str, force: Numbers, torque: Numbers) -> None:
        """Apply a wrench in the next step, in the world's axes and at the link's origin."""
        self._pushes.append((model, link, force, torque))

    def shift(self, model: str, index: int, way: Numbers) -> None:
        """Move a free model, whose pose is at `index` in the state, before the next step."""
        self._shifts.append((model, index, way))

    def show(self, poses: dict[str, Numbers]) -> None:
        """Move models that are only there to be seen."""
        self._shown |= poses

    def close(self) -> None:
        self._stop_listening()
        self._server.stop()

    def _populate(self, models: Sequence[str]) -> None:
        self._server.run(1)
        for model in models:
            self._server.spawn(model)

    def _stop_listening(self) -> None:
        if self._gauges:
            self._gauges.close()
            self._gauges = None

    def _before_step(self) -> None:
        if self._targets is not None:
            self._command(self._targets)
        if self._shifts:
            self._place_shifted()
        if self._held:
            self._place_held()
        while self._pushes:
            self._server.push(*self._pushes.pop())
        while self._shown:
            self._server.move(*self._shown.popitem())

    def _attach(self, freedom: Freedom) -> Any:
        ecm = self._server.ecm
        if not freedom.joint:
            for link in self._server.links(freedom.model):
                link.enable_velocity_checks(ecm, True)
            return self._server.link(freedom.model)
        joint = self._server.joint(freedom.model, freedom.joint)
        joint.enable_position_check(ecm, True)
        joint.reset_position(ecm, [self._state[freedom.index]])
        joint.reset_velocity(ecm, [0.0])
        return joint

    def _go_to_start(self, handles: dict[Freedom, Any]) -> None:
        """Undoes what gravity did while the models arrived. A step that resets a joint's velocity
        ignores its command, so the servos take hold in steps of their own."""
        self._server.run(1)
        for send, *_ in self._servos:
            send(self._server.ecm, [0.0])
        self._server.run(_HALT_STEPS)
        for (model, joint, index, servo), handle in handles.items():
            if joint:
                handle.reset_position(self._server.ecm, [self._state[index]])
                if not servo:  # nothing has held it, so it has been swinging all this while
                    handle.reset_velocity(self._server.ecm, [0.0])
            else:
                self.hold(model, self._state[index : index + 7], release=True)

    def _command(self, targets: Numbers) -> None:
        """DART reaches a commanded velocity in one step, as far as the effort limit allows.
        Once commanded, a joint that is sent nothing brakes, which saves a costly call."""
        ecm, state, rate = self._server.ecm, self._state, 1 / self._step
        for base in self._bases:
            targets = base.drive(targets, state, self._earlier)
        for send, index, mode, source, lower, upper, top, gain, lag, ratio, offset in self._servos:
            position = state[index]
            if mode == "position":
                speed = (min(max(targets[source], lower), upper) - position) * rate / lag
            elif mode == "velocity":
                least, most = min(lower - position, 0.0), max(upper - position, 0.0)
                speed = min(max(targets[source], least * rate), most * rate)
                present = (position - self._earlier[index]) * rate
                speed = min(max(speed, present - gain), present + gain)
            else:
                speed = (ratio * state[source] + offset - position) * rate / lag
            if not -_STILL < speed < _STILL:
                send(ecm, (min(max(speed, -top), top),))

    def _place_shifted(self) -> None:
        """Gazebo obeys a pose command in two steps running, which would cost a moving model a
        step's travel. So in the second, the command is replaced by where the model has got to."""
        shifts, self._shifts = self._shifts, []
        for model, index, way in shifts:
            pose = self._state[index : index + 7]
            pose[:3] = (at + by for at, by in zip(pose[:3], way, strict=True))
            self._server.move(model, pose)
            if any(way):
                self.shift(model, index, (0.0, 0.0, 0.0))

    def _place_held(self) -> None:
        """A pose command leaves the velocity alone, and on Harmonic a velocity command stays in
        force for ever. So a wrench takes the velocity away, from every link: what a base's wheels
        kept would jolt it."""
        ecm, zero = self._server.ecm, self._server.math.Vector3d()
        for model, (pose, release) in list(self._held.items()):
            for link in self._server.links(model):
                mass = link.world_inertial(ecm).mass_matrix().mass()
                momentum = link.world_inertia_matrix(ecm) * link.world_angular_velocity(ecm)
                link.add_world_force(ecm, link.world_linear_velocity(ecm) * (-mass / self._step))
                link.add_world_wrench(ecm, zero, momentum * (-1 / self._step))
            self._server.move(model, pose)
            if release:
                del self._held[model]

    def _read(self) -> list[float]:
        ecm = self._server.ecm
        state: list[float] = []
        for handle, free in self._readers:
            if free:
                pose = handle.world_pose(ecm)
                turn = pose.rot()
                state += (pose.x(), pose.y(), pose.z(), turn.w(), turn.x(), turn.y(), turn.z())
            else:
                state += handle.position(ecm)
        return state


def serve(descriptor: int) -> None:
    """The helper process: answers calls on a Simulator, the first of which gives its class."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection, simulator = Connection(descriptor), None
    try:
        while True:
            method, arguments = connection.recv()
            try:
                simulator = simulator or arguments[0](*arguments[1:])
                connection.send((None, method and getattr(simulator, method)(*arguments)))
            except Exception as error:
                connection.send((f"{type(error).__name__}: {error}", None))
    except (EOFError, OSError):
        os._exit(0)  # Gazebo's threads can hold up an orderly exit
