"""The typed, bounded sets that a scenario's values are drawn from."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import accumulate
from math import floor, inf, isfinite, log10
from random import Random
from typing import Any, TypeAlias

from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.seeds import SEED_LIMIT

Value = bool | int | float | str
# A `Value` in the hands of code that knows its domain, and so which of those types it has.
Drawn: TypeAlias = Any

_DIGITS = 4  # of a range's width, so that scenarios stay readable
_EDGE_WIDTH = 0.05  # the share of the width, at each end, where boundary faults are sought


class Domain(ABC):
    """A set of values with a distribution. Shrinking moves values towards `simplest`."""

    simplest: Drawn

    @abstractmethod
    def pick(self, chance: float) -> Drawn:
        """The value for a uniform number in [0, 1)."""

    @abstractmethod
    def __contains__(self, value: object) -> bool: ...

    @abstractmethod
    def position(self, value: Drawn) -> float:
        """Where a value lies, from 0 to 1."""

    def at(self, position: float) -> Drawn:
        """The value at a position from 0 to 1. Unlike `pick`, it ignores weights."""
        return self.pick(min(position, 1 - 1e-12))

    def nearest(self, value: Drawn) -> Drawn:
        """The member that best stands in for an edited value."""
        return value if value in self else self.simplest

    def near(self, value: Drawn, random: Random, spread: float) -> Drawn:
        """A neighbour, about `spread` of the width away where values are ordered."""
        return self.pick(random.random())


class Range(Domain):
    """Real numbers from `low` to `high`, both included.

    A share `edges` of the draws falls on the bounds or within 5% of them. Shrinking moves a value
    towards `simplest`, which by default is the member nearest to zero.
    """

    def __init__(
        self, low: float, high: float, *, edges: float = 0.2, simplest: float | None = None
    ) -> None:
        ordered = _is_number(low) and _is_number(high) and 0 <= high - low < inf
        _require(ordered, f"a range needs finite bounds, the lower first; got {low!r}, {high!r}")
        _require(0 <= edges <= 1, f"edges is a share from 0 to 1, not {edges!r}")
        self.low, self.high, self.edges = low, high, edges
        self._digits = _DIGITS - 1 - floor(log10(high - low or 1))
        self.simplest = self.nearest(0) if simplest is None else simplest
        _require(self.simplest in self, f"the simplest value {simplest!r} is not in {self}")

    def pick(self, chance: float) -> Drawn:
        if chance >= self.edges:
            return self.at((chance - self.edges) / (1 - self.edges))
        side, depth = divmod(2 * chance / self.edges, 1)
        inset = max(0.0, 2 * depth - 1) * _EDGE_WIDTH
        return self.at(1 - inset if side else inset)

    def at(self, position: float) -> Drawn:
        if not 0 < position < 1:
            return float(self.low if position <= 0 else self.high)
        value = round(self.low + position * (self.high - self.low), self._digits)
        return value if self.low <= value <= self.high else self.nearest(value)

    def position(self, value: Drawn) -> float:
        return (value - self.low) / (self.high - self.low or 1)

    def nearest(self, value: Drawn) -> Drawn:
        return float(min(max(value, self.low), self.high) if _is_number(value) else self.simplest)

    def near(self, value: Drawn, random: Random, spread: float) -> Drawn:
        return self.at(random.gauss(self.position(value), spread))

    def __contains__(self, value: Any) -> bool:
        return _is_number(value) and self.low <= value <= self.high

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.low!r}, {self.high!r})"


class Integers(Range):
    """Whole numbers, both bounds included. They are uniform unless `edges` is given."""

    def __init__(
        self, low: int, high: int, *, edges: float = 0.0, simplest: int | None = None
    ) -> None:
        whole = isinstance(low, int) and isinstance(high, int)
        _require(whole, f"Integers needs whole bounds; got {low!r}, {high!r}")
        super().__init__(low, high, edges=edges, simplest=simplest)

    def at(self, position: float) -> Drawn:
        return self.nearest(self.low + floor(position * (self.high - self.low + 1)))

    def position(self, value: Drawn) -> float:
        return (value - self.low + 0.5) / (self.high - self.low + 1)

    def nearest(self, value: Drawn) -> Drawn:
        return round(super().nearest(value))

    def __contains__(self, value: Any) -> bool:
        return super().__contains__(value) and value % 1 == 0


class Place(Range):
    """A place on the free floor, as a number from 0 to 1 that `Actor.place` turns into x and y.

    All of the floor is equally likely, and numbers that are close are mostly places that are.
    """

    def __init__(self) -> None:
        super().__init__(0.0, 1.0, edges=0.0)
        self._digits = 6  # enough to tell apart the cells of a warehouse

    def __repr__(self) -> str:
        return "Place(), which is from 0 to 1"


class Seed(Domain):
    """The seed of a noise stream. No two seeds are alike, however close their numbers."""

    simplest = 0

    def pick(self, chance: float) -> int:
        return int(chance * SEED_LIMIT)

    def position(self, value: Drawn) -> float:
        return 0.0

    def nearest(self, value: Drawn) -> int:
        return int(super().nearest(value))

    def __contains__(self, value: Any) -> bool:
        return _is_number(value) and 0 <= value < SEED_LIMIT and value % 1 == 0

    def __repr__(self) -> str:
        return f"the seeds 0 to {SEED_LIMIT - 1}"


class Choice(Domain):
    """Classes, each a value or a `Range`; a mapping gives their weights. The first is simplest."""

    def __init__(self, classes: Iterable[Value | Range] | Mapping[Drawn, float]) -> None:
        _require(not isinstance(classes, set | frozenset | str), "give the choices as a list")
        weights = classes if isinstance(classes, Mapping) else Counter(classes)
        self.classes = tuple(kind for kind, weight in weights.items() if weight)
        plain = all(isinstance(kind, bool | str | Range) or _is_number(kind) for kind in weights)
        _require(plain, f"a choice is a number, text, True, False or a Range; got {self}")
        usable = all(_is_number(weight) and weight >= 0 for weight in weights.values())
        _require(usable and any(weights.values()), f"{self} needs weights of 0 or more, not all 0")
        total = list(accumulate(filter(None, weights.values())))
        self._ends = [end / total[-1] for end in total]
        first = self.classes[0]
        self.simplest = first.simplest if isinstance(first, Range) else first

    def pick(self, chance: float) -> Drawn:
        index = bisect_right(self._ends, chance)
        chosen = self.classes[index]
        if not isinstance(chosen, Range):
            return chosen
        start = self._ends[index - 1] if index else 0.0
        return chosen.pick((chance - start) / (self._ends[index] - start))

    def at(self, position: float) -> Drawn:
        scaled = position * len(self.classes)
        index = min(max(int(scaled), 0), len(self.classes) - 1)
        chosen = self.classes[index]
        return chosen.at(scaled - index) if isinstance(chosen, Range) else chosen

    def position(self, value: Drawn) -> float:
        index = self._index(value) or 0
        chosen = self.classes[index]
        within = chosen.position(value) if isinstance(chosen, Range) else 0.5
        return (index + within) / len(self.classes)

    def near(self, value: Drawn, random: Random, spread: float) -> Drawn:
        chosen = self.classes[self._index(value) or 0]
        if isinstance(chosen, Range) and random.random() > spread:
            return chosen.near(value, random, spread)
        # Not by weight: a search must be able to reach a rare class quickly.
        other = random.choice([kind for kind in self.classes if kind is not chosen] or [chosen])
        return other.pick(random.random()) if isinstance(other, Range) else other

    def nearest(self, value: Drawn) -> Drawn:
        """The class as it was declared, so that 1 in a file is True or 1.0 where that is meant."""
        fitting = (kind for kind in self.classes if _has(kind, value))
        members = [kind.nearest(value) if isinstance(kind, Range) else kind for kind in fitting]
        # Where classes overlap, a drawn 0.0 must not come back as 0: a replay would differ.
        return min(members, key=lambda near: type(near) is not type(value), default=self.simplest)

    def _index(self, value: object) -> int | None:
        return next((at for at, kind in enumerate(self.classes) if _has(kind, value)), None)

    def __contains__(self, value: object) -> bool:
        return self._index(value) is not None

    def __repr__(self) -> str:
        return f"Choice({', '.join(map(repr, self.classes))})"


def _has(chosen: Value | Range, value: object) -> bool:
    return value in chosen if isinstance(chosen, Range) else value == chosen


def _is_number(value: Any) -> bool:
    if isinstance(value, float):
        return isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool)


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise InputError(cause, caller())
