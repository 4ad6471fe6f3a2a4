"""Runs the tests of points, and keeps what the method needs of each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from math import inf
from typing import NamedTuple

import numpy as np

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.plain import against
from cdv_bench.explore.estimate.population import plain_name
from cdv_bench.explore.estimate.rare.coordinates import Coordinates
from cdv_bench.explore.estimate.rare.proposal import Pick
from cdv_bench.explore.estimate.rare.steering import Steered, steered, unsteered
from cdv_bench.generate.seeds import derive
from cdv_bench.run.result import TestResult

_AT_ONCE = 5000  # tests whose whole results are held in memory
_MOST_THROWN_AWAY = 1000  # illegal points for each test, before steering is given up


class NoLead(Exception):
    """Steering can give no estimate. The message says why, for the report."""


class Trial(NamedTuple):
    """A test that was run. The first fields are those of `Steered`.

    `margins` is by requirement. An error or an inconclusive test has minus infinity, and one that
    measured nothing has infinity.
    """

    name: str
    seed: int
    point: Floats
    read: list[int]
    tries: float
    margins: Mapping[str, float]


class Trials:
    """`plain` has the tests that were not steered, and `all` every test."""

    def __init__(
        self, campaign: Campaign, coordinates: Coordinates, requirements: Sequence[str], seed: int
    ) -> None:
        self.coordinates, self.seed = coordinates, seed
        self._campaign, self._requirements = campaign, requirements
        self.plain: list[Trial] = []
        self.all: list[Trial] = []

    def run_plain(self, total: int) -> list[Trial]:
        """The first `total` plain tests, which all requirements share."""
        names = map(plain_name, range(len(self.plain) + 1, total + 1))
        tests = (unsteered(self.coordinates, name, derive(self.seed, name)) for name in names)
        self.plain += self.run(tests)
        return self.plain[:total]

    def run_from(
        self, source: Iterator[Pick], count: int, label: str
    ) -> tuple[list[Trial], list[Pick], int]:
        """The trials of the first `count` legal picks of an endless source, and those picks.

        Also gives the number of picks drawn, which includes those that broke a constraint.
        """
        legal, drawn = list[Pick](), 0

        def tests() -> Iterator[Steered]:
            nonlocal drawn
            for drawn, pick in enumerate(source, 1):
                if drawn > _MOST_THROWN_AWAY * (len(legal) + 10):
                    raise NoLead("its margin leads only to tests that the constraints forbid")
                name, seed = f"{label}_{len(legal) + 1}", derive(self.seed, f"{label}/{drawn}")
                if test := steered(self.coordinates, pick.point, name, seed):
                    legal.append(pick)
                    yield test

        trials = self.run(islice(tests(), count))
        return trials, legal, drawn

    def run(self, tests: Iterable[Steered]) -> list[Trial]:
        trials, waiting = list[Trial](), iter(tests)
        while some := list(islice(waiting, _AT_ONCE)):
            results = self._campaign.evaluate(test.scenario for test in some)
            for (scenario, point, read, tries), result in zip(some, results, strict=True):
                margins = {name: _margin(result, name) for name in self._requirements}
                trials.append(Trial(result.name, scenario.seed, point, read, tries, margins))
        self.all += trials
        return trials


def points_of(trials: Sequence[Trial]) -> Floats:
    return np.array([trial.point for trial in trials])


def _margin(result: TestResult, name: str) -> float:
    why, judgement = against(result, name), result.judgements.get(name)
    margin = judgement.margin if judgement else None
    if why == "failed":
        return margin if margin is not None and margin < 0 else -1.0
    return -inf if why else inf if margin is None else margin
