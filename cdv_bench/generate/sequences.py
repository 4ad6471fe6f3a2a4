"""Constrained-random abstract tests: weights, fixed elements and order."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import accumulate, chain, count
from math import isfinite
from random import Random

from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.domains import Choice, Domain, Integers
from cdv_bench.generate.draws import MAX_TRIES, Constraint, unsatisfiable
from cdv_bench.generate.scenario import MAX_STEPS
from cdv_bench.generate.seeds import stream

_MAX_ACTIONS_TRIED = 1_000_000  # or long sequences that cannot be had would take hours to refuse

_Texts = tuple[str, ...]
# The rules of order whose first action has not come yet, as (first, then).
_Locks = tuple[tuple[frozenset[str], frozenset[str]], ...]


class RandomSequences:
    """Sequences of a bench's actions. Actions are named by text, template or a pattern with `*`.

    `weights` (1 by default, the last match wins) bias each action. `fixed` pins positions,
    counted from 0 or back from -1. Each pair `(first, then)` in `order` allows `then` only once
    `first` has come. The predicates of `constraints` read `actions`, the whole sequence.
    """

    def __init__(
        self,
        length: int | Domain | None = None,
        *,
        weights: Mapping[str, float] | None = None,
        fixed: Mapping[int, str] | None = None,
        order: Sequence[tuple[str, str]] = (),
        constraints: Sequence[Constraint] = (),
    ) -> None:
        self.where = caller()
        if length is None:
            length = Integers(1, 12)
        self.length = length if isinstance(length, Domain) else Choice([length])
        self.weights = dict(weights or {})
        self.fixed = dict(fixed or {})
        self.order = tuple(order)
        self.constraints = tuple(constraints)
        self._check()

    def abstract_tests(self, alphabet: Alphabet, seed: int) -> Iterator[AbstractTest]:
        """An endless stream; each test depends on the seed and its number alone."""
        grammar = Grammar(self, alphabet)
        for number in count(1):
            actions = grammar.sample(stream(seed, f"sequence/{number}"))
            yield AbstractTest(f"random_{number}", actions, origin="random")

    def _check(self) -> None:
        if not all(isfinite(weight) and weight >= 0 for weight in self.weights.values()):
            raise InputError("the weights of actions must be 0 or more", self.where)
        if not all(type(at) is int for at in self.fixed):
            cause = "fixed gives an action for each position: {0: first, -1: last}"
            raise InputError(cause, self.where)
        if any(isinstance(pair, str) or len(pair) != 2 for pair in self.order):
            raise InputError("order is a list of pairs: [(first, then), ...]", self.where)
        for pattern in (*self.weights, *self.fixed.values(), *chain(*self.order)):
            if not isinstance(pattern, str):
                raise InputError(f"an action is named by its text, not by {pattern!r}", self.where)
        for constraint in self.constraints:
            if not isinstance(constraint, Constraint):
                raise InputError("write each constraint as Constraint(text, predicate)", self.where)
            for name in set(constraint.names) - {"actions"}:
                raise unknown("parameter", name, ["actions"], constraint.where)


class Grammar:
    """The sequences that a declaration allows over one alphabet. `rules` word its shape."""

    def __init__(self, declared: RandomSequences, alphabet: Alphabet) -> None:
        self._declared, self.length = declared, declared.length
        self.is_constrained = bool(declared.fixed or declared.order or declared.constraints)
        matching = partial(alphabet.matching, where=declared.where)
        self.weights = dict.fromkeys(alphabet.calls, 1.0)
        for pattern, weight in declared.weights.items():
            self.weights.update(dict.fromkeys(matching(pattern), weight))
        self._free = [text for text, weight in self.weights.items() if weight]
        self._fixed = {at: matching(pattern) for at, pattern in declared.fixed.items()}
        self._locks = tuple(
            (frozenset(matching(first)), frozenset(matching(then)))
            for first, then in declared.order
        )
        self._next = lru_cache(self._options)
        self.rules = [f"{first} comes before {then}" for first, then in declared.order]
        self.rules += [f"action {at} is {pattern}" for at, pattern in declared.fixed.items()]
        wording = ", ".join(self.rules) or "some action has a weight"
        self._shape = Constraint(wording, self._is_shaped)
        self._shape.where = declared.where
        self._constraints = (self._shape, *declared.constraints)

    def sample(self, random: Random) -> tuple[str, ...]:
        if not self.weights:
            return ()
        met, tries, work = set[Constraint](), 0, 0
        while tries < MAX_TRIES and work < _MAX_ACTIONS_TRIED:
            length = self._length(random)
            tries, work = tries + 1, work + length
            if (actions := self._build(length, random)) is None:
                continue
            held = [rule for rule in self._declared.constraints if rule.holds({"actions": actions})]
            if len(held) == len(self._declared.constraints):
                return actions
            met.update([self._shape, *held])
        raise unsatisfiable(self._constraints if met else [self._shape], met, tries)

    def attempt(self, length: int, random: Random) -> _Texts | None:
        """One of `sample`'s tries, or None if it fails. Each action takes one random number."""
        actions, rules = self._build(length, random), self._declared.constraints
        held = actions is not None and all(rule.holds({"actions": actions}) for rule in rules)
        return actions if held else None

    def any_action(self, random: Random) -> list[str]:
        """One action by weight, or none if none has a weight."""
        weights = [self.weights[text] for text in self._free]
        return random.choices(self._free, weights) if weights else []

    def allows(self, actions: Sequence[str], was: int | None = None) -> bool:
        """Whether an edited sequence keeps to the declaration. It may keep the length it `was`."""
        fits = len(actions) == was or len(actions) in self._declared.length
        return fits and all(rule.holds({"actions": tuple(actions)}) for rule in self._constraints)

    def _is_shaped(self, actions: Sequence[str]) -> bool:
        pinned = self._pinned(len(actions))
        steps = zip(actions, accumulate(actions, _still_locked, initial=self._locks), strict=False)
        return pinned is not None and all(
            text in self._next(locks, pinned.get(at))[0] for at, (text, locks) in enumerate(steps)
        )

    def _build(self, length: int, random: Random) -> _Texts | None:
        if (pinned := self._pinned(length)) is None:
            return None
        actions, locks = list[str](), self._locks
        for at in range(length):
            options, totals = self._next(locks, pinned.get(at))
            if not options:
                return None
            actions += random.choices(options, cum_weights=totals)
            locks = _still_locked(locks, actions[-1])
        return tuple(actions)

    def _length(self, random: Random) -> int:
        length = self._declared.length.pick(random.random())
        if not isinstance(length, int) or not 0 <= length <= MAX_STEPS:
            cause = f"a sequence's length is a whole number from 0 to {MAX_STEPS:,}, not {length!r}"
            raise InputError(cause, self._declared.where)
        return length

    def _pinned(self, length: int) -> dict[int, _Texts] | None:
        """What each fixed position may hold, or None if the length has no room for them."""
        pinned: dict[int, _Texts] = {}
        for at, texts in self._fixed.items():
            if not -length <= at < length:
                return None
            pinned[at % length] = tuple(filter(texts.__contains__, pinned.get(at % length, texts)))
        return pinned

    def _options(self, locks: _Locks, pinned: _Texts | None) -> tuple[_Texts, list[float]]:
        """The actions that may come next, and the running total of their weights."""
        barred = frozenset[str]().union(*(then for _, then in locks))
        offered = self._free if pinned is None else pinned
        texts = tuple(text for text in offered if text not in barred)
        return texts, list(accumulate(self.weights[text] or 1.0 for text in texts))


def _still_locked(locks: _Locks, text: str) -> _Locks:
    return locks and tuple(lock for lock in locks if text not in lock[0])
