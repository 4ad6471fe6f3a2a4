"""The ways to divide a signal's values into bins."""

import math
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import islice, pairwise
from numbers import Real
from typing import Any

import numpy as np

from cdv_bench.check.chunk import Chunk
from cdv_bench.check.logic import UNKNOWN, Flags, Rows, crisp
from cdv_bench.check.needs import Needs
from cdv_bench.check.signals import Condition, Signal, any_of, condition, number
from cdv_bench.check.sources import Latest, event_test
from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Floats

# Bins by label, or the bins alone. Each is a value, a set of values, an Interval or a condition.
Bins = Mapping[Any, object] | Iterable[object]
MAX_BINS = 100_000  # each is named, stored and reported


@dataclass(frozen=True)
class Interval:
    """The values from `low` up to, but without, `high`. An infinite end is included."""

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"the interval from {self.low} to {self.high} is empty", caller())

    def holds(self, values: Floats) -> Flags:
        """Which of these values lie inside."""
        return (values >= self.low) & ((values < self.high) | math.isinf(self.high))

    def __str__(self) -> str:
        if math.isinf(self.high):
            return f">={self.low:g}"
        return f"<{self.high:g}" if math.isinf(self.low) else f"{self.low:g}..{self.high:g}"


def intervals(*edges: float) -> list[Interval]:
    """One bin between each edge and the next."""
    return [Interval(low, high) for low, high in pairwise(edges)]


def _labelled(bins: Bins) -> dict[str, object]:
    """Bins by name. One that has no label is named after its value."""
    given = bins.items() if isinstance(bins, Mapping) else ((bin, bin) for bin in _ordered(bins))
    pairs = list(islice(given, MAX_BINS + 1))
    named = {_label(label): content for label, content in pairs}
    if not named or len(named) < len(pairs):
        raise InputError("a point needs at least one bin, and a different name for each", caller())
    if slashed := [name for name in named if "/" in name]:
        raise InputError(f"the bin {slashed[0]!r} has a '/', which joins a cross's bins", caller())
    return named


def _ordered(bins: Iterable[object]) -> Iterable[object]:
    """A set of texts has another order in each process."""
    if isinstance(bins, str):
        raise InputError(f"bins takes a list or a dict, not {bins!r}", caller())
    if isinstance(bins, Set):
        return sorted(bins, key=lambda value: (len(str(value)), str(value)))
    return bins


def _label(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


class Axis:
    """A point's bins, in order. Each is a condition, or an interval or array of `signal`'s values.

    Numbers are compared at the sampled rows alone, so that many bins cost no memory.
    """

    def __init__(self, signal: Signal | None, bins: Bins) -> None:
        contents = _labelled(bins)
        self.bins = {label: _member(signal, content) for label, content in contents.items()}
        self._signal = signal
        self._rest = {label for label in contents if signal is None and contents[label] is True}
        self._given = [content for content in contents.values() if isinstance(content, Signal)]
        self._values = number(0 if signal is None else signal)
        self._conditions = [bin for bin in self.bins.values() if isinstance(bin, Condition)]
        self.needs = Needs.union(source.needs for source in (self._values, *self._conditions))
        self.events = [read for read in (signal, *self._given) if getattr(read, "instant", False)]

    def tells_apart(self, names: Collection[str]) -> bool:
        """Whether the bin that an event of these names falls in depends on that event alone."""
        if isinstance(self._signal, Latest):
            return not self._given and [*names] == [*self.needs.events]
        events_only = all(event_test(given) for given in self._given)
        return self._signal is None and events_only and set(self.needs.events) <= set(names)

    def needs_of(self, label: str) -> Needs:
        member = self.bins[label]
        return (member if isinstance(member, Condition) else self._values).needs

    def sort(self, chunk: Chunk, rows: Rows) -> list[str | None]:
        """At each row, the first bin that is not ruled out, provided that it surely fits."""
        values, *_ = [chunk[source] for source in (self._values, *self._conditions)]  # all remember
        found, left = np.full(len(rows), None), np.arange(len(rows))
        for label, member in self.bins.items():
            if not len(left):
                break
            margins = _margins(member, chunk, values, rows[left])
            found[left[margins > 0]] = label
            left = left[margins < 0]
        return found.tolist()

    def fitting(self, chunk: Chunk, rows: Rows, labels: Iterable[str]) -> list[tuple[str, ...]]:
        """At each row, all of these bins that surely fit, but for one that takes what is left."""
        values, found = chunk[self._values], list[tuple[str, ...]]([()] * len(rows))
        for label in (label for label in labels if label not in self._rest):
            for at in (_margins(self.bins[label], chunk, values, rows) > 0).nonzero()[0].tolist():
                found[at] += (label,)
        return found


def _margins(
    member: Condition | Interval | Floats, chunk: Chunk, values: Floats, rows: Rows
) -> Floats:
    return chunk[member][rows] if isinstance(member, Condition) else _fit(member, values[rows])


def _fit(member: Interval | Floats, values: Floats) -> Floats:
    inside = member.holds(values) if isinstance(member, Interval) else np.isin(values, member)
    return np.where(np.isnan(values), UNKNOWN, crisp(inside))


def _member(signal: Signal | None, content: Any) -> Condition | Interval | Floats:
    if signal is None or isinstance(content, Signal):
        return condition(content)
    if isinstance(content, Interval):
        return content
    if isinstance(content, tuple | list):
        advice = "write Interval(low, high) for a span, or a set for several values"
        raise InputError(f"the bin {content!r} is ambiguous: {advice}", caller())
    values = content if isinstance(content, Set | range) else [content]
    if values and all(isinstance(value, Real) for value in values):
        return np.array([*values], np.float64)
    return any_of(_equal(signal, value) for value in sorted(values, key=str))


def _equal(signal: Signal, value: object) -> Condition:
    if isinstance(value, Interval):
        raise InputError("a set holds values; give each Interval a bin of its own", caller())
    return signal == value
