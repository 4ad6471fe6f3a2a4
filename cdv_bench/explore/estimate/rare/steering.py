"""From a point to its test."""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple, TypeVar

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.population import Chances, Site
from cdv_bench.explore.estimate.rare.coordinates import Coordinates
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Value
from cdv_bench.generate.draws import MAX_TRIES, Draws, Values
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.sequences import Grammar

Made = TypeVar("Made")
# How often a constraint is met to count its tries. Their noise then adds at most an eighth to a
# weight's squared relative error, which is 2 or more anyway.
_COUNTED = 8


class Steered(NamedTuple):
    """A test, its point, and the columns that it `read`.

    Constraints make what is legal likelier by one over the chance of meeting them. `tries` is an
    unbiased estimate of that factor: the mean number of tries that meeting them takes.
    """

    scenario: Scenario
    point: Floats
    read: list[int]
    tries: float


class _Illegal(Exception):
    """The point breaks a constraint."""


def steered(coordinates: Coordinates, point: Floats, name: str, seed: int) -> Steered | None:
    """The point's test, or None if it breaks a constraint. `seed` decides what has no column."""
    try:
        return _Steering(coordinates, point, seed, redraw=False).test(name)
    except _Illegal:
        return None


def unsteered(coordinates: Coordinates, name: str, seed: int) -> Steered:
    """A test as the bench declares it, with the point that would have given it."""
    [point] = coordinates.nominal(1, np.random.default_rng([seed, 0]))
    return _Steering(coordinates, point, seed, redraw=True).test(name)


class _Steering(Chances):
    def __init__(self, coordinates: Coordinates, point: Floats, seed: int, redraw: bool) -> None:
        super().__init__(Random(seed))
        self._coordinates, self._seed, self._redraw = coordinates, seed, redraw
        self._point: list[float] = point.tolist()
        self._fresh = self._fresh_points()
        self._read: list[int] = []
        self._tries = 1.0

    def test(self, name: str) -> Steered:
        scenario = self._coordinates.population.compose(name, self._seed, self)
        return Steered(scenario, np.array(self._point), self._read, self._tries)

    def listed(self, tests: Sequence[AbstractTest]) -> AbstractTest:
        return tests[self.belief_set(len(tests))]

    def belief_set(self, count: int) -> int:
        if (column := self._coordinates.alternative) is None:
            return 0
        self._read.append(column)
        return int(self._point[column])

    def sequence(self, grammar: Grammar) -> Sequence[str]:
        if (positions := self._coordinates.positions) is None:
            return super().sequence(grammar)
        if grammar.is_constrained:
            actions = self._legal(
                lambda point: positions.actions(point, self.random), positions.tied_columns
            )
        else:
            actions = positions.actions(self._point, self.random)
        if actions is None:
            return super().sequence(grammar)  # which explains the rule that cannot be met
        self._read += [positions.length.column, *positions.columns[: len(actions)]]
        return actions

    def values(
        self, site: Site, draws: Draws, key: str, context: Values, fixed: Values
    ) -> dict[str, Value]:
        block = self._coordinates.blocks.get(site)
        if block is None or (fixed and draws.constraints):
            return super().values(site, draws, key, context, fixed)

        def tied(point: Sequence[float]) -> Values | None:
            values = block.tied_values(point, self.random)
            return values if block.allows(values, context) else None

        given = self._legal(tied, block.tied_columns) if block.tied else {}
        if given is None:
            return super().values(site, draws, key, context, fixed)
        self._read += [column for slot in block.slots.values() for column in slot.columns]
        values = {name: slot.value(self._point) for name, slot in block.slots.items()} | {**given}
        values |= {name: draws.domains[name].nearest(value) for name, value in fixed.items()}
        rest = draws.draw(key, context) if len(values) < len(draws.domains) else {}
        return {name: values[name] if name in values else rest[name] for name in draws.domains}

    def _legal(
        self, attempt: Callable[[Sequence[float]], Made | None], columns: Sequence[int]
    ) -> Made | None:
        """What the point gives. If that is illegal, an unsteered test draws the columns again."""
        made = attempt(self._point)
        if self._redraw:
            for _ in range(MAX_TRIES):
                if made is not None:
                    break
                fresh = next(self._fresh)
                for column in columns:
                    self._point[column] = fresh[column]
                made = attempt(self._point)
            return made
        if made is None:
            raise _Illegal
        tries = met = 0
        while met < _COUNTED and tries < _COUNTED * MAX_TRIES:
            tries, met = tries + 1, met + (attempt(next(self._fresh)) is not None)
        self._tries *= tries / _COUNTED
        return made

    def _fresh_points(self) -> Iterator[list[float]]:
        random = np.random.default_rng([self._seed, 1])
        while True:
            yield from self._coordinates.nominal(4 * _COUNTED, random).tolist()
