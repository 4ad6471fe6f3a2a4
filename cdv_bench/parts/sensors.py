"""Sensors: readings derived from the world, sent to the controller through their faults."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import isnan, radians
from random import Random
from typing import Any, TypedDict, Unpack

import numpy as np

from cdv_bench.check.geometry import Frame, joint
from cdv_bench.check.signals import Signal
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError
from cdv_bench.engines.load_probes import SupportProbe
from cdv_bench.generate.domains import Domain, Seed
from cdv_bench.parts.amounts import amount_text, most_of
from cdv_bench.parts.faults import Fault, Injection, Send, guarded
from cdv_bench.sim.part import Amount, Part, joint_names
from cdv_bench.sim.stage import Stage, check_rate

Publish = Callable[[Plain, str, int], object]

_WHOLE = re.compile(r"std_msgs/(U?Int(?:8|16|32|64))")
TOUCH = 0.001  # m: a posed hand never lands exactly on a surface


class Sampling(TypedDict, total=False):
    """The keywords of `Periodic`."""

    rate: float
    faults: Sequence[Fault]


class Feed(Part[Send]):
    """Sends on a channel through `faults`. In a test it is the function that sends.

    The signals `CHANNEL.faulty` and `CHANNEL.FAULT` are true during a burst. Each fault has a
    noise stream of its own, seeded by the draw `CHANNEL.seed`. A fault that names no fields
    acts on those that are `measured`, if a subclass lists them.
    """

    measured: Sequence[str] = ()

    def __init__(self, channel: str, *, faults: Sequence[Fault] = (), sender: str | None = None):
        if not (isinstance(faults, Sequence) and all(isinstance(f, Fault) for f in faults)):
            raise InputError("faults= takes a list of faults, such as [Noise(0.01)]", self.where)
        for fault in faults:
            if fault.is_occasional and not fault.most:
                cause = f"a {type(fault).__name__} of 0 never happens; give it more, or remove it"
                raise InputError(cause, fault.where)
        self.channel = channel
        self.sender = sender or channel
        in_order = sorted(faults, key=lambda fault: fault.wraps_last)
        self.faults = {f"{channel}.{fault.name}": fault for fault in in_order}
        if len(self.faults) < len(faults):
            raise InputError("two faults have the same name; give one a name=", self.where)
        self.channels = [channel]
        self.signals = [f"{channel}.faulty", *self.faults]
        self.signals += [f"{channel}.{name}" for fault in faults for name in fault.signals]
        self.draws = {k: f.amount for k, f in self.faults.items() if isinstance(f.amount, Domain)}
        for key, fault in self.faults.items():
            self.draws |= {f"{key}.{name}": domain for name, domain in fault.draws().items()}
        self.draws |= {f"{channel}.seed": Seed()} if faults else {}
        self.assumptions = [f"{channel} {fault.describe()}." for fault in faults]

    def publisher(self, stage: Stage) -> Publish:
        """What takes a reading that has come through the faults, its sender and its age."""
        line = stage.bus[self.channel]
        if whole := _WHOLE.fullmatch(line.channel.short_type):
            return partial(_publish_whole, line.publish, np.iinfo(whole[1].lower()))
        return line.publish

    def start(self, stage: Stage) -> Send:
        publish, sender, lateness = self.publisher(stage), self.sender, 0
        send: Send = lambda reading, held=0: publish(reading, sender, lateness + held)  # noqa: E731
        active: set[str] = set()

        def mark(key: str, on: bool, *others: str) -> None:
            (active.add if on else active.discard)(key)
            for name in (key, *(f"{self.channel}.{other}" for other in others)):
                stage.set(name, on)
            stage.set(self.signals[0], bool(active))

        for name in (self.signals[0], *self.faults):
            stage.set(name, False)
        for key, fault in reversed(self.faults.items()):
            for name in fault.signals:
                stage.set(f"{self.channel}.{name}", False)
            if amount := stage.draws.get(key, fault.amount):
                random = Random(f"{stage.draws[f'{self.channel}.seed']}/{key}")
                injection = Injection(stage, amount, random, partial(mark, key), self.measured)
                injection.drawn = {name: stage.draws[f"{key}.{name}"] for name in fault.draws()}
                send = fault.wrap(send, injection)
                lateness += injection.lateness
        return send


def _publish_whole(
    publish: Publish, limits: "np.iinfo[np.int64]", reading: Plain, sender: str, age: int
) -> None:
    """A signal or a fault gives any float, and the type holds only so much. A NaN is lost."""
    if not isinstance(reading, float | int):
        publish(reading, sender, age)
    elif not isnan(reading):
        publish(round(min(max(reading, limits.min), limits.max)), sender, age)


class Voice(Feed):
    """What the robot hears people say on a `channel`, through `faults`, as from `sender`."""

    def __init__(self, channel: str, *, faults: Sequence[Fault] = (), sender: str = "person"):
        super().__init__(channel, faults=faults, sender=sender)


class Periodic(Feed):
    """Sends what `measurer` gives on a `channel`, `rate` times a second, through `faults`."""

    def __init__(self, channel: str, *, rate: float = 20.0, faults: Sequence[Fault] = ()):
        super().__init__(channel, faults=faults)
        check_rate(rate)
        self.rate = rate
        self.assumptions = [f"{channel} is read at {rate:g} Hz.", *self.assumptions]

    def require(self, needs: Mapping[str, object]) -> None:
        """Refuses the first of the `needs`, each in words, that is not met."""
        for need in (need for need, is_met in needs.items() if not is_met):
            raise InputError(f"this {type(self).__name__} needs {need}", self.where)

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        """The function that takes one error-free reading."""
        raise NotImplementedError

    def start(self, stage: Stage) -> Send:
        send, measure = super().start(stage), self.measurer(stage)
        stage.every(1 / self.rate, guarded(stage, lambda: send(measure())))
        return send


class Sensor(Periodic):
    """Reports the signal `reading`, as `Periodic` does. `message` turns it into what is sent."""

    def __init__(
        self,
        channel: str,
        reading: Signal,
        *,
        message: Callable[[float], Plain] | None = None,
        rate: float = 20.0,
        faults: Sequence[Fault] = (),
    ) -> None:
        super().__init__(channel, rate=rate, faults=faults)
        if not isinstance(reading, Signal):
            cause = f'a Sensor reads a signal, such as frame("hand").x, not {reading!r:.60}'
            raise InputError(cause, self.where)
        self.reads = [reading]
        self.message = message

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        read, values = stage.reader(self.reads[0]), stage.values
        is_bool = stage.bus[self.channel].channel.short_type.endswith("/Bool")
        message = self.message or (_truth if is_bool else float)
        return lambda: message(read(values))


def _truth(value: float) -> bool:
    return value > 0


def proximity(channel: str, first: Frame, second: Frame, **options: Any) -> Sensor:
    """A `Sensor`, with its `options`, of the metres between the surfaces of two frames."""
    return Sensor(channel, first.distance_to(second), **options)


def contact(channel: str, first: Frame, second: Frame, **options: Any) -> Sensor:
    """A `Sensor`, with its `options`, of whether two frames are within a millimetre."""
    return Sensor(channel, first.distance_to(second) <= TOUCH, **options)


def gaze(
    channel: str, head: Frame, target: Frame, degrees: float, metres: float, **options: Any
) -> Sensor:
    """A `Sensor` of whether `head` faces `target` to within `degrees`, from within `metres`."""
    looking = (head.angle_to(target) <= radians(degrees)) & (head.range_to(target) <= metres)
    return Sensor(channel, looking, **options)


class JointStates(Periodic):
    """`sensor_msgs/JointState` for the `joints` named, in SI units. See `Periodic`.

    Without `efforts` that field is empty, and no time goes on working them out.
    """

    def __init__(
        self,
        channel: str,
        joints: Sequence[str],
        *,
        efforts: bool = True,
        **options: Unpack[Sampling],
    ) -> None:
        super().__init__(channel, **options)
        self.joints = joints = joint_names(joints)
        self.names = [name.rpartition("/")[2] for name in joints]
        self.measured = ("position", "velocity", "effort") if efforts else ("position", "velocity")
        self.reads = [getattr(joint(name), part) for part in self.measured for name in joints]
        self._columns = [f"{name}.{part}" for part in self.measured for name in joints]

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        read, count = stage.columns(self._columns), len(self.names)

        def measure() -> dict[str, Plain]:
            state = read()
            message = {
                "header": {"stamp": stage.now},
                "name": self.names.copy(),
                "position": state[:count],
                "velocity": state[count : 2 * count],
            }
            if efforts := state[2 * count :]:
                message["effort"] = efforts
            return message

        return measure


class Wrench(Periodic):
    """`geometry_msgs/WrenchStamped`: the load on a `link` and all beyond it, in that link's frame.

    The load is their weight and inertia, and whatever they hold or touch, in N and N m about the
    link's origin. It is not tared. See `Periodic` for `rate` and `faults`.
    """

    measured = ("wrench",)

    def __init__(self, channel: str, link: str, **options: Unpack[Sampling]) -> None:
        super().__init__(channel, **options)
        self.link, self.reads = link, [*Frame(link).force, *Frame(link).torque]
        self.assumptions = [
            f"{channel} is the load on {link} and all beyond it, neither tared nor filtered.",
            *self.assumptions,
        ]

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        read = stage.columns(SupportProbe(self.link).columns)
        frame_id = self.link.rpartition("/")[2]

        def measure() -> dict[str, Plain]:
            fx, fy, fz, tx, ty, tz = read()
            force, torque = {"x": -fx, "y": -fy, "z": -fz}, {"x": -tx, "y": -ty, "z": -tz}
            header = {"stamp": stage.now, "frame_id": frame_id}
            return {"header": header, "wrench": {"force": force, "torque": torque}}

        return measure


class Latency(Part[None]):
    """Every message on a channel takes `seconds` to arrive: a number, or a domain to draw from."""

    def __init__(self, channel: str, seconds: Amount) -> None:
        most_of(seconds)
        self.channels, self.seconds, self._key = [channel], seconds, f"{channel}.latency"
        self.draws = {self._key: seconds} if isinstance(seconds, Domain) else {}
        self.assumptions = [f"Messages on {channel} take {amount_text(seconds)} s to arrive."]

    def start(self, stage: Stage) -> None:
        stage.bus[self.channels[0]].latency += nanos(stage.draws.get(self._key, self.seconds))
