"""What a trace must hold for an expression to be evaluated on it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from cdv_bench.core.errors import Where
from cdv_bench.engines.probes import Probe


@dataclass(frozen=True)
class Needs:
    """Probes of the world, and names with the line that first asked for each.

    `columns` are the held signals, without the probes' columns. `events` includes the
    framework's own names when `calls` or `states` has an entry.
    """

    probes: tuple[Probe, ...] = ()
    columns: Mapping[str, Where] = field(default_factory=dict)
    events: Mapping[str, Where] = field(default_factory=dict)
    calls: Mapping[str, Where] = field(default_factory=dict)
    states: Mapping[str, Where] = field(default_factory=dict)

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(
            tuple(dict.fromkeys((*self.probes, *other.probes))),
            _first(self.columns, other.columns),
            _first(self.events, other.events),
            _first(self.calls, other.calls),
            _first(self.states, other.states),
        )

    @staticmethod
    def union(parts: Iterable["Needs"]) -> "Needs":
        return reduce(or_, parts, Needs())


def _first(earlier: Mapping[str, Where], later: Mapping[str, Where]) -> dict[str, Where]:
    return {**earlier, **later, **earlier}
