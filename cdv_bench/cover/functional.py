"""Functional coverage: points, their crosses, and the bins that each leaves out."""

import math
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import product

from cdv_bench.check.needs import Needs
from cdv_bench.check.signals import Condition, Signal, condition
from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.cover.bins import MAX_BINS, Axis, Bins

# A bin's name, a pattern such as "0/*", or a predicate given one label per axis; and the reason.
Exclusions = Mapping[str | Callable[..., bool], str]
_Labels = Mapping[str, tuple[str, ...]]
_Reasons = dict[str, str]


class Cover:
    """What points and crosses share.

    `axes` has each axis's labels. Their combinations are split into the `bins` to be hit, and the
    `ignored` and `illegal` ones with their reasons. A bin is covered by `at_least` tests.
    """

    def __init__(
        self,
        name: str,
        members: Mapping[str, Axis],
        at: Condition | None,
        ignore: Exclusions | None,
        illegal: Exclusions | None,
        at_least: int,
        points: Sequence["Cover"] = (),
    ) -> None:
        self.name, self.members, self.at, self.at_least = name, members, at, at_least
        self.where = caller()
        self.axes = {label: tuple(axis.bins) for label, axis in members.items()}
        if not (name and isinstance(name, str)):
            raise InputError(f"a point or a cross starts with its name, not {name!r}", self.where)
        if math.prod(map(len, self.axes.values())) > MAX_BINS:
            raise InputError(f"{name!r} has more than the limit of {MAX_BINS} bins", self.where)
        if not isinstance(at_least, int) or at_least < 1:
            raise InputError(f"at_least must be 1 or more, not {at_least!r}", self.where)
        ignore, illegal = ignore or {}, illegal or {}
        every = {"/".join(labels): labels for labels in product(*self.axes.values())}
        self.illegal: _Reasons = self._excluded(every, illegal, [point.illegal for point in points])
        ignored = self._excluded(every, ignore, [point.ignored for point in points])
        self.ignored: _Reasons = {bin: ignored[bin] for bin in ignored if bin not in self.illegal}
        self.bins = tuple(bin for bin in every if bin not in ignored and bin not in self.illegal)

    def _excluded(self, every: _Labels, rules: Exclusions, by_axis: list[_Reasons]) -> _Reasons:
        given = rules.values() if isinstance(rules, Mapping) else [None]
        if not all(reason and isinstance(reason, str) for reason in given):
            raise InputError("give each ignored or illegal bin a reason: {bin: reason}", self.where)
        reasons: dict[str, str] = {}
        for rule, reason in rules.items():
            for name in self._matching(rule, every):
                reasons.setdefault(name, reason)
        for axis, inherited in enumerate(by_axis):
            for name in (name for name, labels in every.items() if labels[axis] in inherited):
                reasons.setdefault(name, inherited[every[name][axis]])
        return {name: reasons[name] for name in every if name in reasons}

    def _matching(self, rule: str | Callable[..., bool], every: _Labels) -> list[str]:
        if not callable(rule):
            text = str(rule)
            if names := [text] if text in every else [n for n in every if fnmatchcase(n, text)]:
                return names
            raise unknown(f"bin of {self.name}", text, every, self.where)
        if names := [name for name, labels in every.items() if rule(*labels)]:
            return names
        example = ", ".join(map(repr, next(iter(every.values()))))
        cause = f"a predicate is true of no bin of {self.name!r}; it gets text, such as {example}"
        raise InputError(cause, self.where)

    @property
    def needs(self) -> Needs:
        sources = (*self.members.values(), self.at)
        return Needs.union(source.needs for source in sources if source is not None)

    @property
    def needs_to_fail(self) -> Needs:
        """What hitting an illegal bin depends on."""
        columns = zip(*(name.split("/") for name in self.illegal), strict=True)
        used = zip(self.members.values(), map(dict.fromkeys, columns), strict=False)
        needs = [axis.needs_of(label) for axis, labels in used for label in labels]
        return Needs.union([*needs, self.at.needs] if needs and self.at is not None else needs)

    def require_trigger(self) -> None:
        """Only for what a bench lists: a point that is just an axis takes its cross's trigger."""
        for event in (event for axis in self.members.values() for event in axis.events):
            if self.at is None:
                cause = f"{self.name!r} is sampled as the test ends, so it would miss '{event}'"
                raise InputError(f"{cause}; give it at=, or use count()", self.where)


class Point(Cover):
    """Sorts a signal into `bins` each time `at` becomes true, or else once, as the test ends.

    A bin is a value, a set of values, an `Interval` or a condition; a dict gives them labels. A
    sample goes to an illegal bin that fits, or else to the first that does, and to none if that is
    unknown. With no `signal`, all bins are conditions, and `True` takes what is left.

    `ignore` and `illegal` give a reason for each bin name, pattern or predicate; hitting an illegal
    bin fails the test. A bin is covered once `at_least` tests have hit it.
    """

    def __init__(
        self,
        name: str,
        signal: Signal | None = None,
        bins: Bins = (0, 1),
        *,
        at: Signal | None = None,
        ignore: Exclusions | None = None,
        illegal: Exclusions | None = None,
        at_least: int = 1,
    ) -> None:
        if not isinstance(signal, Signal) and not (signal is None and isinstance(bins, Mapping)):
            raise InputError(f"{name!r} needs a signal, or bins={{label: condition}}", caller())
        trigger = None if at is None else condition(at).rises
        super().__init__(name, {name: Axis(signal, bins)}, trigger, ignore, illegal, at_least)


class Cross(Cover):
    """Every combination of its points' bins, named `a/b`, sampled together.

    That is at `at`, or else when the points are. What a point excludes, the cross does too.
    `ignore`, `illegal` and `at_least` are as for a `Point`.
    """

    def __init__(
        self,
        name: str,
        *points: Point,
        at: Signal | None = None,
        ignore: Exclusions | None = None,
        illegal: Exclusions | None = None,
        at_least: int = 1,
    ) -> None:
        given = [point for point in points if isinstance(point, Point)]
        members = {point.name: point.members[point.name] for point in given}
        if len(members) != len(points) or len(points) < 2:
            raise InputError(f"{name!r} needs two or more points with different names", caller())
        trigger = _shared_trigger(name, points) if at is None else condition(at).rises
        super().__init__(name, members, trigger, ignore, illegal, at_least, points)


def _shared_trigger(name: str, points: tuple[Point, ...]) -> Condition | None:
    triggers = {point.at.key: point.at for point in points if point.at is not None}
    if len(triggers) > 1:
        cause = f"the points of {name!r} are sampled at different times; give it at="
        raise InputError(cause, caller())
    return next(iter(triggers.values()), None)
