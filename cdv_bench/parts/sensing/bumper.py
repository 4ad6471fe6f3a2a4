"""A switch that closes when a link touches anything."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cdv_bench.check.needs import Needs
from cdv_bench.check.sources import column
from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.probes import Probe
from cdv_bench.parts.faults import Fault
from cdv_bench.parts.sensing.mounted import names_of
from cdv_bench.parts.sensors import TOUCH, Periodic
from cdv_bench.sim.stage import Stage


@dataclass(frozen=True)
class _GapProbe(Probe):
    """The least distance from a link to the collision shapes of all other models."""

    link: str
    ignored: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (f"distance({self.link}, {' but '.join(['anything', *self.ignored])})",)

    def compile(self, geometry: Geometry) -> None:
        scene = geometry.plant.scene
        link = scene.link(self.link, self.where)
        unfelt = {
            it.name for it in scene.group([scene.model_of(link).name, *self.ignored], self.where)
        }
        others = [it.name for it in scene.links.values() if it.collisions and it.name not in unfelt]
        if not others:
            raise InputError(f"the world has nothing that {link.name} could touch", self.where)
        geometry.sense_distance(self, [link.name], others)


class Bumper(Periodic):
    """Whether a link has touched another model or a person since the last reading.

    Args:
        channel: Where it sends. It is a `std_msgs/Bool`, unless there is a `message`.
        link: The link whose collision shapes are the bumper.
        ignore: Links or models that do not press it, such as a floor that it slides on.
        message: Turns True or False into what is sent.
        rate, faults: As for `Periodic`. A broken switch is `Stuck(at=False)`.
    """

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        ignore: str | Sequence[str] = (),
        message: Callable[[bool], Plain] | None = None,
        rate: float = 50.0,
        faults: Sequence[Fault] = (),
    ) -> None:
        super().__init__(channel, rate=rate, faults=faults)
        probe = _GapProbe(link, names_of(ignore))
        self.message, (self._gap,) = message, probe.columns
        self.reads = [column(self._gap, Needs(probes=(probe,)), "m")]
        self.assumptions = [
            f"{channel} closes at any touch of {link}, however light or brief.",
            *self.assumptions,
        ]

    def publisher(self, stage: Stage) -> Callable[[Plain, str, int], object]:
        line, message = stage.bus[self.channel], self.message
        if not (message or line.channel.short_type == "std_msgs/Bool"):
            cause = f"this Bumper needs {self.channel!r} to be a std_msgs/Bool, or a message="
            raise InputError(cause, self.where)
        wrap = message or (bool if line.channel.field else lambda pressed: {"data": pressed})
        return lambda pressed, sender, age: line.publish(wrap(pressed), sender, age)

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        seen = 0

        def measure() -> bool:
            nonlocal seen
            now = stage.command_buffer.position
            gaps, seen = stage.history(self._gap, min(seen + 1, now)), now
            return min(gaps.tolist()) <= TOUCH

        return measure
