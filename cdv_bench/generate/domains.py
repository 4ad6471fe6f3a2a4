"""The typed, bounded sets that a scenario's values are drawn from."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from itertools import accumulate
from math import erfc, exp, floor, inf, isfinite, log, log10, sqrt
from numbers import Integral, Real
from random import Random
from statistics import NormalDist
from typing import Any, TypeAlias

from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.seeds import SEED_LIMIT

Value = bool | int | float | str
# A `Value` in the hands of code that knows its domain, and so which of those types it has.
Drawn: TypeAlias = Any

_DIGITS = 4  # of a range's width, so that scenarios stay readable
_ALL_DIGITS = 17  # as many as a float has
_LEAST_CHANCE = 1e-300  # near the smallest float; the normal quantile of 0 is infinite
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

    def unbiased(self) -> "Domain":
        """The domain as `estimate` draws from it: with no favour to its edges, and not rounded."""
        return self

    def distribution(self) -> str:
        """The distribution that `unbiased` has, in words for a report."""
        return repr(self)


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
        return self._rounded(self.low + position * (self.high - self.low))

    def _rounded(self, exact: float) -> Drawn:
        value = round(exact, self._digits)
        return value if self.low <= value <= self.high else self.nearest(value)

    def position(self, value: Drawn) -> float:
        return (value - self.low) / (self.high - self.low or 1)

    def nearest(self, value: Drawn) -> Drawn:
        return float(min(max(value, self.low), self.high) if _is_number(value) else self.simplest)

    def near(self, value: Drawn, random: Random, spread: float) -> Drawn:
        return self.at(random.gauss(self.position(value), spread))

    def unbiased(self) -> "Range":
        # Rounding would move a thin slice of failures onto a value that passes.
        plain = copy(self)
        plain.edges, plain._digits = 0.0, self._digits + _ALL_DIGITS
        return plain

    def distribution(self) -> str:
        return f"uniform from {self.low:g} to {self.high:g}"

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

    def distribution(self) -> str:
        return f"uniform over the whole numbers from {self.low} to {self.high}"

    def __contains__(self, value: Any) -> bool:
        return super().__contains__(value) and value % 1 == 0


class _Bell(Range):
    """A distribution that is normal on some scale, and cut off at its bounds.

    `scores` are the bounds in standard deviations, and `detail` the width that values resolve.
    """

    def __init__(
        self, low: float, high: float, typical: float, scores: tuple[float, float], detail: float
    ) -> None:
        super().__init__(low, high, edges=0.0, simplest=float(min(max(typical, low), high)))
        self._digits = max(self._digits, _DIGITS - 1 - floor(log10(detail or 1)))
        # Chances near 1 lose their digits, so an upper tail is drawn as its mirror image.
        self._sign = -1 if scores[0] > 0 else 1
        self._chances = [erfc(-self._sign * score / sqrt(2)) / 2 for score in scores]
        reached = low == high or self._chances[0] != self._chances[1]
        _require(reached, f"{self} has no probability between its bounds; check their units")

    @abstractmethod
    def _value(self, score: float) -> float:
        """The value that lies `score` standard deviations from the middle."""

    def pick(self, chance: float) -> Drawn:
        first, last = self._chances
        within = min(max(first + chance * (last - first), _LEAST_CHANCE), 1 - 2**-53)
        return self._rounded(self._value(self._sign * NormalDist().inv_cdf(within)))


class Normal(_Bell):
    """A normal distribution, with standard deviation `sd`, cut off at `low` and `high`.

    What lies beyond the bounds is left out, and not piled onto them. Shrinking moves a value
    towards `mean`.
    """

    def __init__(self, mean: float, sd: float, low: float, high: float) -> None:
        self.mean, self.sd, self.low, self.high = mean, sd, low, high
        usable = all(map(_is_number, (mean, sd, low, high))) and sd > 0
        _require(usable, f"{self} needs finite numbers, and an sd above 0")
        super().__init__(low, high, mean, ((low - mean) / sd, (high - mean) / sd), sd)

    def _value(self, score: float) -> float:
        return self.mean + score * self.sd

    def distribution(self) -> str:
        return f"normal with mean {self.mean:g} and sd {self.sd:g}, {_cut_off(self)}"

    def __repr__(self) -> str:
        return f"Normal({self.mean!r}, {self.sd!r}, {self.low!r}, {self.high!r})"


class LogNormal(_Bell):
    """Values whose natural logarithm is normal, with standard deviation `sigma`.

    It suits times and delays. It is cut off at `low`, which may be 0, and `high`, as `Normal` is.
    Shrinking moves a value towards `median`.
    """

    def __init__(self, median: float, sigma: float, low: float, high: float) -> None:
        self.median, self.sigma, self.low, self.high = median, sigma, low, high
        finite = all(map(_is_number, (median, sigma, low, high)))
        usable = finite and min(median, sigma, high) > 0 and low >= 0
        _require(usable, f"{self} needs finite numbers above 0, though low may be 0")
        scores = (log(low / median) / sigma if low else -inf, log(high / median) / sigma)
        super().__init__(low, high, median, scores, min(median * sigma, self._value(-3)))

    def _value(self, score: float) -> float:
        return self.median * exp(score * self.sigma)

    def distribution(self) -> str:
        return f"log-normal with median {self.median:g} and sigma {self.sigma:g}, {_cut_off(self)}"

    def __repr__(self) -> str:
        return f"LogNormal({self.median!r}, {self.sigma!r}, {self.low!r}, {self.high!r})"


def _cut_off(bounded: Range) -> str:
    return f"cut off at {bounded.low:g} and {bounded.high:g}"


class Place(Range):
    """A place on the free floor, as a number from 0 to 1 that `Actor.place` turns into x and y.

    All of the floor is equally likely, and numbers that are close are mostly places that are.
    """

    def __init__(self) -> None:
        super().__init__(0.0, 1.0, edges=0.0)
        self._digits = 6  # enough to tell apart the cells of a warehouse

    def distribution(self) -> str:
        return "uniform over the free floor"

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

    def distribution(self) -> str:
        return "a fresh seed"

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

    def unbiased(self) -> "Choice":
        plain = copy(self)
        plain.classes = tuple(k.unbiased() if isinstance(k, Range) else k for k in self.classes)
        return plain

    def distribution(self) -> str:
        names = (k.distribution() if isinstance(k, Range) else repr(k) for k in self.classes)
        return "; ".join(f"{n} ({100 * s:.4g}%)" for n, s in zip(names, self.shares, strict=True))

    @property
    def shares(self) -> list[float]:
        """The probability of each of the `classes`."""
        return [end - start for start, end in zip([0.0, *self._ends], self._ends, strict=False)]

    def _index(self, value: object) -> int | None:
        return next((at for at, kind in enumerate(self.classes) if _has(kind, value)), None)

    def __contains__(self, value: object) -> bool:
        return self._index(value) is not None

    def __repr__(self) -> str:
        return f"Choice({', '.join(map(repr, self.classes))})"


class Sometimes(Choice):
    """One of the `values` with a `chance` above 0 and at most 1, and `otherwise` as a rule.

    It suits misbehaviour. Shrinking leads back to `otherwise`, and a scenario that leaves the draw
    out has that value too, so one that was stored before the draw was added replays as it did.
    """

    def __init__(
        self,
        values: Iterable[Value | Range] | Range | Choice = (True,),
        chance: float = 0.25,
        otherwise: Value = False,
    ) -> None:
        usable = _is_number(chance) and 0 < chance <= 1
        _require(usable, f"a chance is above 0 and at most 1, not {chance!r:.60}")
        if not isinstance(values, Choice):
            values = Choice([values] if isinstance(values, Range) else values)
        super().__init__([otherwise])
        self.classes += values.classes
        self._ends = [1 - chance * (1 - end) for end in (0.0, *values._ends)]

    def __repr__(self) -> str:
        return f"Sometimes({list(self.classes[1:])}, otherwise={self.classes[0]!r})"


class Empirical(Choice):
    """Measured numbers, such as a column of a log. Each measurement is equally likely.

    Nothing between or beyond them is ever drawn. Shrinking moves a value towards their median.
    """

    def __init__(self, values: Iterable[float]) -> None:
        listed = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping)
        _require(listed, f"Empirical needs a list of numbers, not {values!r:.60}")
        self._sorted = sorted(_measurement(value, place) for place, value in enumerate(values, 1))
        _require(bool(self._sorted), "Empirical needs at least one value")
        super().__init__(self._sorted)
        self._places = {value: place for place, value in enumerate(self.classes)}
        self.simplest = self.pick(0.5)

    def near(self, value: Drawn, random: Random, spread: float) -> Drawn:
        return self.at(random.gauss(self.position(value), max(spread, 1 / len(self.classes))))

    def nearest(self, value: Drawn) -> Drawn:
        if not _is_number(value):
            return self.simplest
        place = bisect_left(self._sorted, value)
        return min(self._sorted[max(place - 1, 0) : place + 1], key=lambda near: abs(near - value))

    def distribution(self) -> str:
        first, last, count = self._sorted[0], self._sorted[-1], len(self._sorted)
        return f"{count:,} measured values from {first:g} to {last:g}, median {self.simplest:g}"

    def _index(self, value: Any) -> int | None:
        return self._places.get(value) if _is_number(value) else None

    def __repr__(self) -> str:
        return f"Empirical({len(self._sorted):,} values, {self._sorted[0]} to {self._sorted[-1]})"


def _measurement(value: object, place: int) -> float:
    """As one of Python's own numbers, since NumPy's cannot be saved in a scenario."""
    if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
        cause = f"value {place} of Empirical is {value!r:.60}, which is not a finite number"
        raise InputError(cause, caller())
    return int(value) if isinstance(value, Integral) else float(value)


def _has(chosen: Value | Range, value: object) -> bool:
    return value in chosen if isinstance(chosen, Range) else value == chosen


def _is_number(value: Any) -> bool:
    if isinstance(value, float):
        return isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool)


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise InputError(cause, caller())
