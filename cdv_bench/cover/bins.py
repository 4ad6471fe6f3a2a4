"""The ways to divide a signal's values into bins."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from cdv_bench.check.signals import Condition, Signal, any_of, condition
from cdv_bench.core.errors import InputError, caller


@dataclass(frozen=True)
class Interval:
    """The values from `low` up to, but without, `high`. An infinite end is included."""

    low: float = -math.inf
    high: float = math.inf

    def __post_init__(self) -> None:
        if not self.low < self.high:
            raise InputError(f"the interval from {self.low} to {self.high} is empty", caller())

    def __str__(self) -> str:
        if math.isinf(self.high):
            return f">={self.low:g}"
        return f"<{self.high:g}" if math.isinf(self.low) else f"{self.low:g}..{self.high:g}"


def intervals(*edges: float) -> list[Interval]:
    """One bin between each edge and the next."""
    return [Interval(low, high) for low, high in pairwise(edges)]


def labelled(bins: Mapping[Any, Any] | Iterable[Any]) -> dict[str, Any]:
    """Bins by name. One that has no label is named after its value."""
    pairs = list(bins.items() if isinstance(bins, Mapping) else ((each, each) for each in bins))
    named = {_label(label): content for label, content in pairs}
    if not named or len(named) < len(pairs):
        raise InputError("a point needs at least one bin, and a different name for each", caller())
    if slashed := [name for name in named if "/" in name]:
        raise InputError(f"the bin {slashed[0]!r} has a '/', which joins a cross's bins", caller())
    return named


def _label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def membership(signal: Signal | None, content: Any) -> Condition:
    """True where a sample belongs in a bin: a value, a set or range of them, or an interval."""
    if signal is None or isinstance(content, Signal):
        return condition(content)
    if isinstance(content, Interval):
        below = signal <= math.inf if math.isinf(content.high) else signal < content.high
        return (signal >= content.low) & below
    if isinstance(content, Set | range):
        return any_of(membership(signal, each) for each in sorted(content, key=str))
    if isinstance(content, tuple | list):
        advice = "write Interval(low, high) for a span, or a set for several values"
        raise InputError(f"the bin {content!r} is ambiguous: {advice}", caller())
    return signal == content
