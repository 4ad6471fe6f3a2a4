"""A bench's random choices as the columns of a point, which can be steered and weighed.

An ordered draw is a column with a standard normal score. A choice among classes is a column with
the number of the class. Whatever has no column, such as a seed, is always drawn as declared, so it
never enters a weight.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from math import erfc, sqrt
from random import Random
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.population import Chances, Population, Site
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Choice, Domain, Drawn, Empirical, Integers, Range, Value
from cdv_bench.generate.draws import Draws, Values
from cdv_bench.generate.sequences import Grammar

_SURVEYED = 100  # tests that are drawn, and not run, to see which choices there are
_MOST_CLASSES = 16  # more are taken as ordered: no campaign could learn about each one
# Later steps are not steered, so that the columns stay few enough to learn about.
_MOST_REPEATS, _MOST_POSITIONS = 16, 32
# A steered test that breaks a constraint is thrown away. Constraints that would together cost more
# tries than this are left to be met as declared.
_MOST_TRIES = 50


class Slot(NamedTuple):
    """One draw's column. If that holds a class, each of the `options` is a value or a slot."""

    domain: Domain
    column: int
    options: Sequence["Value | Slot"] = ()

    def value(self, point: Sequence[float]) -> Drawn:
        if not self.options:
            return self.domain.pick(min(erfc(-point[self.column] / sqrt(2)) / 2, 1 - 2**-53))
        option = self.options[int(point[self.column])]
        return option.value(point) if isinstance(option, Slot) else option

    @property
    def columns(self) -> list[int]:
        return [self.column, *(inner.column for inner in self.options if isinstance(inner, Slot))]


@dataclass
class Block:
    """The draws of one site, with a `context` that they once had. `tied` ones have constraints."""

    draws: Draws
    context: Values
    slots: dict[str, Slot] = field(default_factory=dict)
    tied: list[str] = field(default_factory=list)

    def tied_values(self, point: Sequence[float], random: Random) -> dict[str, Value]:
        return {
            name: self.slots[name].value(point)
            if name in self.slots
            else self.draws.domains[name].pick(random.random())
            for name in self.tied
        }

    def allows(self, values: Values, context: Values) -> bool:
        known = {**context, **values}
        return all(constraint.holds(known) for constraint in self.draws.constraints)

    @property
    def tied_columns(self) -> list[int]:
        return [c for name in self.tied if name in self.slots for c in self.slots[name].columns]


class Positions(NamedTuple):
    """A random sequence's columns: its length, and which of the `texts` is at each position."""

    grammar: Grammar
    length: Slot
    columns: list[int]
    texts: list[str]
    edges: list[float]  # where each text's share of the numbers from 0 to 1 begins and ends

    def actions(self, point: Sequence[float], random: Random) -> Sequence[str] | None:
        """None if they break a rule. Where rules bar actions, a class stands for another text."""
        classes = (int(point[column]) for column in self.columns)
        chances = (random.uniform(self.edges[at], self.edges[at + 1]) for at in classes)
        return self.grammar.attempt(self.length.value(point), _Scripted(chances, random))

    @property
    def tied_columns(self) -> list[int]:
        return [*self.length.columns, *self.columns]


class _Scripted(Random):
    def __init__(self, first: Iterator[float], then: Random) -> None:
        self._first, self._then = first, then

    def random(self) -> float:
        return next(self._first, None) or self._then.random()


class Coordinates:
    """`classes` has each column's probabilities by class, or None if the column is a score."""

    def __init__(self, population: Population) -> None:
        self.population = population
        self.classes: list[Floats | None] = []
        survey = _Survey(Random(0))
        tests = [population.compose("survey", seed, survey) for seed in range(_SURVEYED)]
        self._tries, self._random = 1.0, survey.random
        self.listed = survey.tests
        alternatives = len(survey.tests) or survey.sets
        # Which of the listed tests, or of the sets of beliefs.
        self.alternative = self._column([1] * alternatives) if alternatives > 1 else None
        longest = max(len(test.steps) for test in tests)
        self.positions = self._positions(survey.grammar, longest) if survey.grammar else None
        self.blocks = {
            site: self._block(*survey.sites[site]) for site in survey.likely_sites(longest)
        }

    def __len__(self) -> int:
        return len(self.classes)

    def nominal(self, count: int, random: np.random.Generator) -> Floats:
        """Points as the bench declares them, before its constraints."""
        points = random.standard_normal((count, len(self)))
        for column, shares in enumerate(self.classes):
            if shares is not None:
                points[:, column] = draw_classes(shares, count, random)
        return points

    def _column(self, weights: Sequence[float] | None) -> int:
        self.classes.append(None if weights is None else np.divide(weights, sum(weights)))
        return len(self.classes) - 1

    def _slot(self, domain: Domain) -> Slot:
        if isinstance(domain, Integers) and domain.high - domain.low < _MOST_CLASSES:
            numbers = range(int(domain.low), int(domain.high) + 1)
            return Slot(domain, self._column([1] * len(numbers)), numbers)
        few = isinstance(domain, Choice) and len(domain.classes) <= _MOST_CLASSES
        if not few or not isinstance(domain, Choice) or isinstance(domain, Empirical):
            return Slot(domain, self._column(None))
        # A class that is never drawn, as in `Sometimes(chance=1)`, could be given no weight.
        options = [
            Slot(kind, self._column(None)) if isinstance(kind, Range) else kind
            for kind in compress(domain.classes, domain.shares)
        ]
        return Slot(domain, self._column([share for share in domain.shares if share]), options)

    def _positions(self, grammar: Grammar, longest: int) -> Positions | None:
        weights = {text: weight for text, weight in grammar.weights.items() if weight}
        tries = (
            grammar.attempt(grammar.length.pick(self._random.random()), self._random) is not None
            for _ in range(_SURVEYED)
        )
        if not weights or not self._affords(sum(tries)):
            return None
        shares = list(weights.values())
        count = min(max(longest, grammar.length.at(1)), _MOST_POSITIONS)
        columns = [self._column(shares) for _ in range(count)]
        edges = (np.cumsum([0, *shares]) / sum(shares)).tolist()
        return Positions(grammar, self._slot(grammar.length), columns, list(weights), edges)

    def _block(self, draws: Draws, contexts: Sequence[Values]) -> Block:
        read = {name for constraint in draws.constraints for name in constraint.names}
        block = Block(draws, contexts[0], tied=[name for name in draws.domains if name in read])
        met = (
            block.allows(block.tied_values((), self._random), self._random.choice(contexts))
            for _ in range(_SURVEYED)
        )
        if block.tied and not self._affords(sum(met)):
            block.tied = []
        for name, domain in draws.domains.items():
            if _can_steer(domain) and (name in block.tied or name not in read):
                block.slots[name] = self._slot(domain)
        return block

    def _affords(self, met: int) -> bool:
        """Whether to steer constraints that held in this many tries of a survey, and if so pay."""
        if self._tries * _SURVEYED > _MOST_TRIES * met:
            return False
        self._tries *= _SURVEYED / met
        return True


def draw_classes(shares: Floats, count: int, random: np.random.Generator) -> Floats:
    return np.searchsorted(np.cumsum(shares)[:-1], random.random(count), "right").astype(float)


def _can_steer(domain: Domain) -> bool:
    """A seed has no order, and a user's own domain may have none."""
    if isinstance(domain, Choice):
        return len(domain.classes) > 1 or isinstance(domain.classes[0], Range)
    return isinstance(domain, Range) and domain.low < domain.high


class _Survey(Chances):
    """Notes the choices that tests make."""

    def __init__(self, random: Random) -> None:
        super().__init__(random)
        self.tests: Sequence[AbstractTest] = ()
        self.sets = 0
        self.grammar: Grammar | None = None
        self.sites: dict[Site, tuple[Draws, list[Values]]] = {}

    def listed(self, tests: Sequence[AbstractTest]) -> AbstractTest:
        self.tests = tests
        return super().listed(tests)

    def belief_set(self, count: int) -> int:
        self.sets = count
        return super().belief_set(count)

    def sequence(self, grammar: Grammar) -> Sequence[str]:
        self.grammar = grammar
        return super().sequence(grammar)

    def values(
        self, site: Site, draws: Draws, key: str, context: Values, fixed: Values
    ) -> dict[str, Value]:
        self.sites.setdefault(site, (draws, []))[1].append(context)
        return super().values(site, draws, key, context, fixed)

    def likely_sites(self, longest: int) -> list[Site]:
        """First times come first. A steered sequence may repeat an action more than was seen."""
        seen = Counter(site.template for site in self.sites if site.kind == "step")
        for template, count in seen.items() if self.grammar else ():
            for number in range(count + 1, min(2 * count, longest) + 1):
                self.sites[Site("step", number, template)] = self.sites[Site("step", 1, template)]
        steered = (s for s in self.sites if s.kind != "step" or s.number <= _MOST_REPEATS)
        return sorted(steered, key=lambda site: (site.kind == "step", site.number))
