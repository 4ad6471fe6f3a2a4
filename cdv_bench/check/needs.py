"""What a trace must hold for an expression to be evaluated on it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from cdv_bench.core.errors import Where
from cdv_bench.engines.probes import Probe

Name = TypeVar("Name")


class Mention(NamedTuple):
    """What an expression looks for in an event's value, at a dotted `path`, or in its sender.

    `wanted` is text, a number, a tuple for a list, or None where only the field is named.
    """

    event: str
    path: str
    wanted: Any = None
    of_sender: bool = False

    def __str__(self) -> str:
        subject = f"{self.event}.{self.path}".rstrip(".") + " from" * self.of_sender
        return subject if self.wanted is None else f"{subject} {self.wanted!r}"


@dataclass(frozen=True)
class Needs:
    """Probes of the world, and names with the line that first asked for each.

    `columns` are the held signals, without the probes' columns. `events` includes the
    framework's own names where calls or states are asked for.
    """

    probes: tuple[Probe, ...] = ()
    columns: Mapping[str, Where] = field(default_factory=dict)
    events: Mapping[str, Where] = field(default_factory=dict)
    calls: Mapping[str, Where] = field(default_factory=dict)
    mentions: Mapping[Mention, Where] = field(default_factory=dict)

    def __or__(self, other: "Needs") -> "Needs":
        return Needs.union((self, other))

    @staticmethod
    def union(needs: Iterable["Needs"]) -> "Needs":
        parts = list(needs)
        return Needs(
            tuple(dict.fromkeys(probe for part in parts for probe in part.probes)),
            _first(part.columns for part in parts),
            _first(part.events for part in parts),
            _first(part.calls for part in parts),
            _first(part.mentions for part in parts),
        )


def _first(parts: Iterable[Mapping[Name, Where]]) -> dict[Name, Where]:
    first: dict[Name, Where] = {}
    for name, where in (item for part in parts for item in part.items()):
        first.setdefault(name, where)
    return first
