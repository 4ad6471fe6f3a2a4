"""Chooses the test that the predictors expect to fill the most holes, without simulating any."""

from collections import Counter, deque
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.editor import Editor
from cdv_bench.explore.directed.features import Features, Layout, Passage
from cdv_bench.explore.directed.goals import Goal
from cdv_bench.explore.directed.guesses import Guesses
from cdv_bench.explore.directed.novelty import Novelty
from cdv_bench.explore.directed.predictor import Predictor, sampled_together
from cdv_bench.explore.directed.target import Target
from cdv_bench.explore.slots import positions_in
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation
from cdv_bench.run.result import TestResult

_HOLES = 200  # of each predictor at a time, so that a wide cross costs no more to aim at
_KEPT = 6  # of the best abstract tests for each predictor, which the next choice starts from
_NEW, _BRED, _BREEDINGS = 2, 3, 4  # few, since each runs the agents
_TRIALS = 4  # sets of draws with which an abstract test is judged
_GOOD_ENOUGH = 0.4  # of a hole, at which a simulation is a better buy than more abstract tests
_CURIOSITY = 0.04  # holes for each surprise: small, so that it leads only when little is expected
_SPOILS = 0.8  # the chance that the agents' prediction survives each misbehaviour
_FORGIVEN = 0.97  # with each test the predictors know more, and a missed hole is worth another try
_LEAST_EXPECTED = 0.3  # holes charged to an aimed test, so that a hopeless point is given up
_BLIND = 0.7  # of the tests for a label never seen try what is rare; the rest, its neighbours
_CONFIDENCE = 0.85  # in a test that is under way; the rest of its holes' worth stays to be won


class _Option(NamedTuple):
    score: float
    test: AbstractTest
    drawn: Passage


class Aim:
    """Picks some holes, then an abstract test for them, and then has an `Editor` improve that.

    Call `expect` for every test as it is started, and `learn` for each in the same order.
    """

    def __init__(self, variation: Variation, coverage: Sequence[Cover], random: Random) -> None:
        self._variation, self._random = variation, random
        self._numbers = numbers = np.random.default_rng(random.getrandbits(64))
        self._features = features = Features(variation)
        predictors = [Predictor(covers, features) for covers in sampled_together(coverage)]
        self._editors = {p: Editor(p, variation, features, numbers) for p in predictors}
        self._kept: dict[Predictor, list[AbstractTest]] = {p: [] for p in predictors}
        self._targets: list[Target] = []
        self._focus: Target | None = None
        self._under_way: deque[dict[Goal, float]] = deque()
        self._missed: Counter[Goal] = Counter()
        self.novelty = Novelty(variation, random)

    def prepare(self, holes: Sequence[Goal]) -> bool:
        """Start on a test. False if there is nothing that the predictors could aim at."""
        self._targets, self._focus = [], None
        # A hole that was expected and stayed open is mispredicted or unreachable.
        worth = {hole: 1 / (1 + self._missed[hole]) ** 2 for hole in holes if hole.kind == "bin"}
        for expected in self._under_way:
            for hole in expected.keys() & worth:
                worth[hole] *= 1 - _CONFIDENCE * expected[hole]
        for predictor in self._editors:
            own = [hole for hole in worth if hole.group in predictor.covers]
            if own and predictor.fit(self._numbers):
                own = self._random.sample(own, _HOLES) if len(own) > _HOLES else own
                self._targets.append(Target(predictor, own, np.array([worth[h] for h in own])))
        return bool(self._targets)

    def propose(self) -> tuple[AbstractTest, Scenario]:
        urgencies = [target.urgency for target in self._targets]
        [target] = self._random.choices(self._targets, urgencies)
        self._focus = target
        if not target.predictor.at_end and self._random.random() < _BLIND * target.unknown:
            return self.novelty.trying(target.predictor.causes)
        _, test, drawn = self._best_abstract(target)
        editor = self._editors[target.predictor]
        layout, positions = editor.improved(drawn, self._features.plans(test), target)
        if layout.actions != tuple(test.actions):
            test = AbstractTest("new", layout.actions)
        placed = zip(layout.slots, positions.tolist(), strict=True)
        values = {(at, name): domain.at(position) for (at, name, domain), position in placed}
        return test, self._variation.assign(self._variation.concretise(test, self._random), values)

    def expect(self, test: AbstractTest, scenario: Scenario) -> None:
        """This test will be run, so the next ones aim elsewhere."""
        self.novelty.note(test, scenario)
        layout, positions = self._passage(scenario)
        expected: dict[Goal, float] = {}
        for target in self._targets:
            chances = target.chances(self._rows(target, test, layout, positions[None]))[0]
            if target is self._focus:
                chances = np.maximum(chances, _LEAST_EXPECTED / len(chances))
            pairs = zip(target.holes, chances.tolist(), strict=True)
            expected |= {hole: chance for hole, chance in pairs if chance > 0.01}
        self._under_way.append(expected)

    def learn(self, test: AbstractTest, scenario: Scenario, result: TestResult) -> None:
        self._missed = Counter(
            {hole: n * _FORGIVEN for hole, n in self._missed.items() if n > 0.01}
        )
        self._missed.update(self._under_way.popleft())
        drawn, plans = self._passage(scenario), self._features.plans(test)
        for predictor in self._editors:
            predictor.learn(drawn, plans, result)

    def _passage(self, scenario: Scenario) -> Passage:
        layout = self._features.layout(tuple(scenario.actions), True)
        return Passage(layout, positions_in(scenario, layout.slots))

    def _rows(self, target: Target, test: AbstractTest, layout: Layout, trials: Floats) -> Floats:
        return target.rows(layout, self._features.start, trials, self._features.plans(test))

    def _best_abstract(self, target: Target) -> _Option:
        """The end of a test is decided by its actions, so for that the agents are run more."""
        predictor, random = target.predictor, self._random
        new = [self.novelty.fresh() for _ in range(_NEW)]
        known = self.novelty.distinct if predictor.at_end else self.novelty.some(_KEPT)
        ranked = self._ranked(target, [*new, *self._kept[predictor], *known])
        for option in ranked:
            if any(option.test is test for test in new):
                self._editors[predictor].study(option.drawn)
        for _ in range(_BREEDINGS if predictor.at_end else 1):
            if ranked[0].score > _GOOD_ENOUGH * target.worth.max():
                break
            parents = random.choices(ranked[:_BRED], k=_BRED)
            children = [self._variation.vary(parent.test, random) for parent in parents]
            ranked = _best_first(ranked + self._ranked(target, children))
        self._kept[predictor] = [option.test for option in ranked[:_KEPT]]
        return ranked[0]

    def _ranked(self, target: Target, tests: Sequence[AbstractTest]) -> list[_Option]:
        tests = list({tuple(test.actions): test for test in tests}.values())
        layouts = [self._features.layout(tuple(test.actions), True) for test in tests]
        guesses = (
            Guesses(own.slots, self._numbers, target.predictor.matter(own)) for own in layouts
        )
        trials = [own.fresh(_TRIALS) for own in guesses]
        blocks = [self._rows(target, *own) for own in zip(tests, layouts, trials, strict=True)]
        options = []
        for test, layout, own, gains in zip(
            tests, layouts, trials, target.gains(blocks), strict=True
        ):
            # What has seldom been done may give labels that no predictor knows of.
            curiosity = _CURIOSITY * target.worth.max() * self.novelty.surprise(test)
            score = float(gains.mean() + curiosity)
            if target.predictor.at_end:
                score *= _SPOILS ** self.novelty.mishaps(test)
                score /= 1 + 2 * self.novelty.repeats(test)
            options.append(_Option(score, test, Passage(layout, own[np.argmax(gains)])))
        return _best_first(options)


def _best_first(options: list[_Option]) -> list[_Option]:
    return sorted(options, key=lambda option: -option.score)
