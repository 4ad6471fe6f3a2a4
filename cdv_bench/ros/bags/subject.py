"""What of a bench matters to a recording of it."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import nanos
from cdv_bench.core.trace import BENCH, CONTROLLER
from cdv_bench.engines.plant import Plant
from cdv_bench.parts.readings import Reading, reading
from cdv_bench.parts.sensors import Feed


class Subject(NamedTuple):
    """`declared` are the signals that the bench sets itself, and `step` is in nanoseconds."""

    channels: Mapping[str, Channel]
    senders: Mapping[str, str]
    declared: Collection[str]
    step: int
    plant: Callable[[], Plant]  # reads the world, when first called

    @classmethod
    def of(cls, bench: Any) -> "Subject":
        probed = (column for probe in bench.needs.probes for column in probe.columns)
        return cls(
            {channel.name: channel for channel in bench.channels},
            {part.channel: part.sender for part in bench.parts if isinstance(part, Feed)},
            {*probed, *(name for owner in (bench, *bench.parts) for name in owner.signals)},
            nanos(bench.step),
            cache(partial(_plant, bench)),
        )

    def reading(self, name: str) -> Reading | None:
        """The channel's field that a signal is, if it is one."""
        return None if name in self.declared else reading(name, self.channels.values())

    def parties(self, channel: Channel) -> tuple[str, str]:
        """The usual sender and receiver. A ROS message does not say who they are."""
        if channel.direction == "output":
            return CONTROLLER, BENCH
        return self.senders.get(channel.name, BENCH), CONTROLLER


def _plant(bench: Any) -> Plant:
    drives = [drive for part in bench.parts for drive in part.drives]
    return Plant(bench.load_scene(), drives, nanos(bench.step))
