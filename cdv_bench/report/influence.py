"""Which draws most move each requirement's margin, from the tests that a campaign has run."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.generate.domains import Value
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import TestResult

MOST_TESTS = 2000  # more would slow the report and seldom change the order
_FEWEST_TESTS = 20  # under this, the test of significance is too rough
_MOST_DRAWS = 3
_MOST_ACTIONS = 100  # the commonest are counted; a bench may have 100,000
_MOST_GROUPS = 8  # enough to show a peak or a threshold
_FALSE_ALARMS = 0.01  # the chance of naming any draw for a margin that none of them moves
_LEAST_SHARE = 0.02  # less may be real, but is of no use to a reader
_DECIMALS = 9  # margins that differ by less differ by rounding alone


class Feature(NamedTuple):
    """A draw. If its action comes several times, `which` is its lowest or its highest value."""

    draw: str
    which: str = ""


class Influence(NamedTuple):
    """`share` is how much of the variance of the margin's rank the draw explains, beyond others.

    `trend` is how the margin goes as the draw rises. `points` are (value, margin).
    """

    draw: str
    share: float
    trend: str
    points: list[tuple[Value, float]]


class Influences:
    """Is given each test in turn, and keeps the draws and margins of the first `MOST_TESTS`."""

    def __init__(self) -> None:
        self.tests = 0
        self._values: dict[Feature, dict[int, Value]] = defaultdict(dict)
        self._margins: dict[str, dict[int, float]] = defaultdict(dict)
        self._actions: list[Counter[str]] = []

    def add(self, result: TestResult, scenario: Scenario | None) -> None:
        # An error cuts a test short, so its margin says little of its draws.
        if scenario is None or result.error or self.tests == MOST_TESTS:
            return
        for feature, value in _features(scenario):
            self._values[feature][self.tests] = value
        for name, judgement in result.judgements.items():
            if judgement.margin is not None:
                self._margins[name][self.tests] = judgement.margin
        self._actions.append(Counter(scenario.actions))
        self.tests += 1

    def ranked(self) -> dict[str, list[Influence]]:
        """For each requirement whose margin varied over enough tests, the strongest first."""
        varied = {
            name: margins
            for name, margins in self._margins.items()
            if len(margins) >= _FEWEST_TESTS and np.ptp(list(margins.values())) > 10**-_DECIMALS
        }
        columns = self._columns() if varied else []
        return {name: _strongest(columns, margins, self.tests) for name, margins in varied.items()}

    def _columns(self) -> list["_Column"]:
        values = dict(sorted(self._values.items()))
        for draw in [feature.draw for feature in values if feature.which == "lowest"]:
            if values[Feature(draw, "lowest")] == values[Feature(draw, "highest")]:
                del values[Feature(draw, "lowest")]
                values[Feature(draw)] = values.pop(Feature(draw, "highest"))
        tests_with = Counter(action for actions in self._actions for action in actions)
        for action in sorted(action for action, _ in tests_with.most_common(_MOST_ACTIONS)):
            counts = (actions[action] for actions in self._actions)
            values[Feature(f"number of {action!r} actions")] = dict(enumerate(counts))
        return [
            _Column(feature, column)
            for feature, column in values.items()
            if len(column) >= _FEWEST_TESTS and len(set(column.values())) > 1
        ]


def _features(scenario: Scenario) -> Iterator[tuple[Feature, Value]]:
    yield from ((Feature(name), value) for name, value in scenario.draws.items())
    yield from ((Feature(f"belief {name}"), value) for name, value in scenario.beliefs.items())
    repeated: dict[str, list[Value]] = defaultdict(list)
    for step in scenario.steps:
        for name, value in step.draws.items():
            repeated[f"{step.action}: {name}"].append(value)
    for name, values in repeated.items():
        values.sort(key=lambda value: (isinstance(value, str), value))
        yield Feature(name, "lowest"), values[0]
        yield Feature(name, "highest"), values[-1]


class _Column:
    """A feature's values in the tests that have it, put in groups of about equal size."""

    def __init__(self, feature: Feature, values: Mapping[int, Value]) -> None:
        self.feature, self.values = feature, values
        self.tests = np.array(list(values))
        self.ordered = not any(isinstance(value, str | bool) for value in values.values())
        keys = np.array([value if self.ordered else str(value) for value in values.values()])
        distinct, self.groups = np.unique(keys, return_inverse=True)
        wanted = min(_MOST_GROUPS, int(sqrt(len(keys) / 2)))
        if self.ordered and len(distinct) > wanted:
            self.groups = (_ranks(keys) * wanted / len(keys)).astype(int)


def _ranks(values: NDArray[np.generic]) -> NDArray[np.float64]:
    """Equal values share their mean rank. Importing SciPy's would add a second to every run."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places]


class _Effect(NamedTuple):
    """The sum of squares that a column's groups explain, and what is `left` in each test."""

    column: _Column
    explained: float
    trend: str
    left: NDArray[np.float64]


def _strongest(columns: list[_Column], margins: Mapping[int, float], tests: int) -> list[Influence]:
    """Each is chosen on what the earlier ones leave, or one cause would be named three times."""
    left = np.full(tests, np.nan)
    left[list(margins)] = _ranks(np.round(list(margins.values()), _DECIMALS))
    variation = float(np.nanvar(left)) * len(margins)
    least_score = -NormalDist().inv_cdf(_FALSE_ALARMS / (len(columns) or 1))
    found: list[Influence] = []
    while len(found) < _MOST_DRAWS:
        effects = filter(None, (_effect(column, left, least_score) for column in columns))
        best = max(effects, key=lambda effect: effect.explained, default=None)
        if best is None or best.explained < _LEAST_SHARE * variation:
            break
        (draw, which), values = best.column.feature, best.column.values
        points = [(value, margins[at]) for at, value in values.items() if at in margins]
        name = f"{draw} ({which})" if which else draw
        found.append(Influence(name, best.explained / variation, best.trend, points))
        left, columns = best.left, [column for column in columns if column.feature.draw != draw]
    return found


def _effect(column: _Column, all_ranks: NDArray[np.float64], least_score: float) -> _Effect | None:
    """None if chance could do as much.

    This is the Kruskal-Wallis test, which also sees a margin that is worst in a range's middle.
    """
    measured = ~np.isnan(all_ranks[column.tests])
    tests, groups = column.tests[measured], column.groups[measured]
    ranks, sizes = all_ranks[tests], np.bincount(groups)
    freedom = int(np.count_nonzero(sizes)) - 1
    if len(ranks) < max(_FEWEST_TESTS, 2 * freedom) or not freedom or not ranks.var():
        return None
    means = np.bincount(groups, ranks - ranks.mean()) / np.maximum(sizes, 1)
    between, total = float(sizes @ means**2), float(ranks.var()) * len(ranks)
    # Wilson and Hilferty's cube root makes a chi-squared statistic nearly normal.
    statistic, spread = (len(ranks) - 1) * between / total, 2 / (9 * freedom)
    if ((statistic / freedom) ** (1 / 3) - 1 + spread) / sqrt(spread) < least_score:
        return None
    by_chance = freedom * (total - between) / (len(ranks) - freedom - 1)
    left = all_ranks.copy()
    left[tests] -= means[groups]
    trend = _trend(means[sizes > 0]) if column.ordered else "differs by value"
    return _Effect(column, between - by_chance, trend, left)


def _trend(means: NDArray[np.float64]) -> str:
    """A trend is one way if its two ends span most of its range."""
    rise = means[-1] - means[0]
    if abs(rise) < 0.6 * np.ptp(means):
        return "rises and falls"
    return "rises" if rise > 0 else "falls"
