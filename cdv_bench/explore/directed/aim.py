"""Chooses the test that the predictors expect to fill the most holes, without simulating any."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.features import GRID, Features, Layout, levels_of
from cdv_bench.explore.directed.forest import Levels
from cdv_bench.explore.directed.goals import Goal
from cdv_bench.explore.directed.novelty import Novelty
from cdv_bench.explore.directed.predictor import Predictor
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation
from cdv_bench.run.result import TestResult

_HOLES = 160  # of each point at a time, so that a wide cross costs no more to aim at
_KEPT_LAYOUTS = 24  # of the best, and as many at random, which may suit other holes
_LAYOUT_ROUNDS, _CHILDREN, _LAYOUT_TRIALS = 4, 3, 6  # few, since each child runs the agents
_ASIDE = 0.05  # what other points' holes are worth while one is in focus
_GOOD_ENOUGH = 0.3  # expected holes, at which a simulation is a better buy than more climbing
_CURIOSITY = 0.04  # holes for each surprise: small, so that it leads only when little is expected
_FORGIVEN = 0.8  # a batch later the predictors know more, and a missed hole is worth another try
_DRAW_ROUNDS, _DRAW_TRIALS = 8, 32  # the window passes over the test twice
_AT_END_FIRST = 12  # a test can fill only one hole of a point that is sampled at its end
_LEAST_EXPECTED = 0.3  # holes charged to an aimed test, so that a hopeless point is given up


class Aim:
    """Climbs first over abstract tests, which the agents make, and then over their draws."""

    def __init__(self, variation: Variation, coverage: Sequence[Cover], random: Random) -> None:
        self._variation, self._random = variation, random
        self._numbers = np.random.default_rng(random.getrandbits(64))
        self._features = Features(variation)
        self._predictors = [Predictor(cover, self._features.local) for cover in coverage]
        self._layouts: dict[Sequence[str], Layout] = {}
        self._targets: list[Target] = []
        self._expected: Counter[Goal] = Counter()
        self._focus = 0
        self.novelty = Novelty(variation.agents.plans if variation.agents else [])

    def learn(self, test: AbstractTest, scenario: Scenario, result: TestResult) -> None:
        layout = self._consider(test)
        levels = layout.levels(scenario)
        for predictor in self._predictors:
            predictor.learn(layout, levels, result)

    def prepare(self, holes: Sequence[Goal]) -> bool:
        """Start a batch. False if there is nothing that the predictors could aim at."""
        self._targets = []
        self._expected = Counter({hole: self._expected[hole] * _FORGIVEN for hole in holes})
        for predictor in self._predictors:
            if own := [hole for hole in holes if hole[:2] == ("bin", predictor.name)]:
                sample = self._random.sample(own, min(len(own), _HOLES))
                if predictor.fit(self._numbers):
                    self._targets.append(Target(predictor, sample, self._expected))
        return bool(self._targets)

    def propose(self) -> tuple[AbstractTest, Scenario]:
        urgencies = [target.urgency for target in self._targets]
        [self._focus] = self._random.choices(range(len(urgencies)), urgencies)
        layout = self._best_layout()
        self.novelty.note(layout.test)
        cells = self._best_cells(layout)
        values = {
            (at, name): domain.at(self._within(cell))
            for (at, name, domain), cell in zip(layout.slots, cells.tolist(), strict=True)
        }
        drawn = self._variation.concretise(layout.test, self._random)
        scenario = self._variation.assign(drawn, values)
        for at, target in enumerate(self._targets):
            target.commit(layout, layout.levels(scenario), aimed=at == self._focus)
        return layout.test, scenario

    def _within(self, cell: int) -> float:
        on_edge = cell in (0, GRID - 1) and self._random.random() < 0.5
        return float(cell > 0) if on_edge else (cell + self._random.random()) / GRID

    def _consider(self, test: AbstractTest) -> Layout:
        if (key := tuple(test.actions)) not in self._layouts:
            self._layouts[key] = self._features.layout(test)
        return self._layouts[key]

    def _best_layout(self) -> Layout:
        """Varies the best two only while that pays: each new one is a run of the agents."""
        random, variation = self._random, self._variation
        scores: dict[Sequence[str], float] = {}
        ranked = self._ranked(scores)
        for _ in range(_LAYOUT_ROUNDS):
            best = ranked[0]
            for _ in range(_CHILDREN):
                self._consider(variation.abstract(random))
            for parent in ranked[:2] * _CHILDREN:
                self._consider(variation.vary(parent.test, random))
            ranked = self._ranked(scores)
            if ranked[0] is best and scores[tuple(best.test.actions)] > _GOOD_ENOUGH:
                break
        kept = ranked[:_KEPT_LAYOUTS] + random.sample(ranked, min(len(ranked), _KEPT_LAYOUTS))
        self._layouts = {tuple(layout.test.actions): layout for layout in kept}
        return ranked[0]

    def _ranked(self, scores: dict[Sequence[str], float]) -> list[Layout]:
        """All layouts, best first, each scored once with a few random draws."""
        new = {key: layout for key, layout in self._layouts.items() if key not in scores}
        cells = [self._cells(_LAYOUT_TRIALS, layout) for layout in new.values()]
        gains = self._gains(list(new.values()), cells) if new else []
        for (key, layout), gain in zip(new.items(), gains, strict=True):
            # What the agents have never done may give labels that no predictor knows of.
            scores[key] = float(gain.mean()) + _CURIOSITY * self.novelty.surprise(layout.test)
            if self._targets[self._focus].predictor.at_end:
                scores[key] /= 1 + 2 * self.novelty.repeats(layout.test)
        return [self._layouts[key] for key in sorted(scores, key=scores.__getitem__, reverse=True)]

    def _best_cells(self, layout: Layout) -> Levels:
        """Each round redraws some of the slots in a window that moves along the test."""
        best = self._cells(1, layout)[0]
        steps = np.array([at for at, _, _ in layout.slots]) / max(len(layout.test.actions), 1)
        for round in range(_DRAW_ROUNDS):
            window = (abs(steps - (round % 4 + 0.5) / 4) < 0.2) | (steps < 0) | (len(steps) < 16)
            share = self._numbers.random((_DRAW_TRIALS, 1))
            redrawn = window & (self._numbers.random((_DRAW_TRIALS, len(steps))) < share)
            trials = np.vstack([best, np.where(redrawn, self._cells(_DRAW_TRIALS, layout), best)])
            best = trials[np.argmax(self._gains([layout], [trials])[0].round(9))]
        return best

    def _cells(self, trials: int, layout: Layout) -> Levels:
        return self._numbers.integers(GRID, size=(trials, len(layout.slots)))

    def _gains(self, layouts: list[Layout], cells: list[Levels]) -> list[Floats]:
        levels = [_levels(layout, trials) for layout, trials in zip(layouts, cells, strict=True)]
        gains = [target.gains(layouts, levels) for target in self._targets]
        weights = np.where(np.arange(len(gains)) == self._focus, 1, _ASIDE)
        return [weights @ np.array(by_target) for by_target in zip(*gains, strict=True)]


def _levels(layout: Layout, cells: Levels) -> Levels:
    table = np.array([levels_of(domain) for _, _, domain in layout.slots], np.intp)
    return table.reshape(-1, GRID)[np.arange(len(table)), cells]


class Target:
    """A hole that was `expected` and stayed open is mispredicted or unreachable: it counts less."""

    def __init__(self, predictor: Predictor, holes: list[Goal], expected: Counter[Goal]) -> None:
        self.predictor = predictor
        self._holes, self._expected = holes, expected
        self._labels = np.array([predictor.indices(hole.parts) for hole in holes])
        self._worth = np.array([1 / (1 + expected[hole]) ** 2 for hole in holes])

    @property
    def urgency(self) -> float:
        """What is sampled once a test goes first: its tests fill the other points on the way."""
        haste = _AT_END_FIRST if self.predictor.at_end else 1
        return haste * float(self._worth.sum() + 1e-12) ** 0.5

    def gains(self, layouts: Sequence[Layout], levels: Sequence[Levels]) -> list[Floats]:
        """For each layout and each of its trials, the worth of the holes that it should fill."""
        return [chances @ self._worth for chances in self._chances(layouts, levels)]

    def commit(self, layout: Layout, levels: Levels, aimed: bool) -> None:
        """This test will be run, so the rest of the batch aims elsewhere."""
        chances = self._chances([layout], [levels[None]])[0][0]
        self._worth *= 1 - chances
        expected = np.maximum(chances, aimed * _LEAST_EXPECTED / len(chances))
        self._expected.update(dict(zip(self._holes, expected.tolist(), strict=True)))

    def _chances(self, layouts: Sequence[Layout], levels: Sequence[Levels]) -> list[Floats]:
        """For each layout, [trials, holes]: the chance that any of its samples fills the hole."""
        rows, sampled = zip(*map(self.predictor.sites, layouts), strict=True)
        blocks = list(map(Layout.features, layouts, levels, rows))
        flat = [block.reshape(-1, block.shape[2]) for block in blocks]
        together = self.predictor.chances(np.vstack(flat), self._labels)
        parts = np.split(together, np.cumsum([len(block) for block in flat])[:-1])
        by_site = (
            part.reshape(*block.shape[:2], -1) for part, block in zip(parts, blocks, strict=True)
        )
        return [
            1 - np.prod(1 - chances * p[:, None], axis=1)
            for chances, p in zip(by_site, sampled, strict=True)
        ]
