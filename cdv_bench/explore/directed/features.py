"""A test as numbers that a forest can learn from, knowing nothing of what its actions mean."""

from functools import cache
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.directed.forest import LEVELS, Levels
from cdv_bench.explore.slots import Slot, ordered, positions_in, slots_of, snapped
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Domain
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

GRID = LEVELS - 1  # level 0 says that an action has not come yet
_LAGS = 4  # draws of one name that are remembered: a step's outcome rests on the last few


def _levels(positions: Floats) -> Levels:
    return 1 + np.minimum((positions * GRID).astype(np.intp), GRID - 1)


@cache
def levels_of(domain: Domain) -> Levels:
    """The level of the value in each of GRID equal cells of a domain."""
    return _levels(snapped(domain, (np.arange(GRID) + 0.5) / GRID))


class Layout(NamedTuple):
    """An abstract test's features, with gaps for its draws.

    Row 0 is the start, and row i the moment at which step i has begun. `source` holds indices
    into the constants 0 to LEVELS - 1 followed by the levels of the `slots`.
    """

    test: AbstractTest
    slots: list[Slot]
    source: Levels

    def levels(self, scenario: Scenario) -> Levels:
        return _levels(positions_in(scenario, self.slots))

    def features(self, levels: Levels, rows: Levels) -> Levels:
        """[candidates, rows, columns] for levels of [candidates, slots]."""
        constants = np.broadcast_to(np.arange(LEVELS), (len(levels), LEVELS))
        return np.concatenate([constants, levels], axis=1)[:, self.source[rows]]


class Features:
    """What is known at each step: for every action how often it has come, how long ago, and with
    which values; the last few draws of each name, whichever action drew them; the draws of the
    whole test; and, after the first `local` columns, how often the agents choose each plan, which
    is their prediction of the outcome.
    """

    def __init__(self, variation: Variation) -> None:
        self._variation = variation
        self._calls = variation.space.alphabet.calls
        self._plans = variation.agents.plans if variation.agents else []
        actions = variation.space.alphabet.actions
        keys: list[object] = [(None, name) for name in ordered(variation.space.draws)]
        for action in actions:
            own = ("#count", "#age", *action.values, *ordered(action.draws))
            keys += [(action, name) for name in own]
        keys += [text for text, call in self._calls.items() if call.arguments]
        names = dict.fromkeys(name for action in actions for name in ordered(action.draws))
        keys += [(name, lag) for name in names for lag in range(_LAGS)]
        self._column = {key: column for column, key in enumerate(keys)}
        self._ages = [self._column[action, "#age"] for action in actions]
        self.local = len(keys)

    def layout(self, test: AbstractTest) -> Layout:
        slots = slots_of(self._variation, test.actions)
        drawn: dict[int, list[tuple[str, int]]] = {}
        for index, (at, name, _) in enumerate(slots):
            drawn.setdefault(at, []).append((name, LEVELS + index))
        row = [0] * self.local + [min(test.plans.get(plan, 0), GRID) for plan in self._plans]
        for column in self._ages:
            row[column] = GRID
        for name, index in drawn.get(-1, ()):
            row[self._column[None, name]] = index
        rows = [row]
        for at, text in enumerate(test.actions):
            rows.append(self._after(rows[-1], text, drawn.get(at, [])))
        return Layout(test, slots, np.array(rows, dtype=np.intp))

    def _after(self, before: list[int], text: str, drawn: list[tuple[str, int]]) -> list[int]:
        _, action, arguments = self._calls[text]
        row, column = before.copy(), self._column
        counts = [column[action, "#count"], *([column[text]] if arguments else [])]
        for counter in (*self._ages, *counts):
            row[counter] = min(row[counter] + 1, GRID)
        row[column[action, "#age"]] = 0
        for name, value in arguments.items():
            row[column[action, name]] = min(action.values[name].index(value) + 1, GRID)
        for name, index in drawn:
            row[column[action, name]] = index
            latest = column[name, 0]
            row[latest : latest + _LAGS] = [index, *row[latest : latest + _LAGS - 1]]
        return row
