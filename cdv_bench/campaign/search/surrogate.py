"""A guess at a scenario's score, learnt from the cases that were simulated."""

from collections import deque
from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from cdv_bench.campaign.search.objective import Case
from cdv_bench.generate.domains import Seed
from cdv_bench.generate.features import GRID, level
from cdv_bench.generate.forest import Floats, Forest, Levels
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_REMEMBERED = 500
_REFIT_GROWTH = 0.1


class Surrogate:
    """It learns ranks, so a score's unit, its outliers and an untriggered test do no harm."""

    def __init__(self, variation: Variation, random: np.random.Generator) -> None:
        self._variation, self._random = variation, random
        space = variation.space
        actions = space.alphabet.actions
        self._drawn = [
            *((None, name) for name in space.draws),
            *((action.template, name) for action in actions for name in action.draws),
            *dict.fromkeys(("", name) for action in actions for name in action.draws),
        ]
        self._rows: deque[tuple[list[int], Mapping[str, float]]] = deque(maxlen=_REMEMBERED)
        self._learnt = 0
        self._forests: dict[str, tuple[int, Forest]] = {}

    def learn(self, case: Case) -> None:
        self._rows.append((self._features(case.scenario), case.scores))
        self._learnt += 1

    def scores(self, target: str) -> list[float]:
        return [scores[target] for _, scores in self._rows if target in scores]

    def best(self, candidates: Sequence[Scenario], target: str) -> Scenario:
        """By the trend and one tree taken at random, and by distance from all that was tried.

        Without the distance, the winner is the best case again, changed where it does not matter.
        """
        forest, features = self._forest(target), np.array(list(map(self._features, candidates)))
        trees = forest.each(features)[:, :, 0]
        guess = trees[self._random.integers(len(trees))] + forest.trend(features)
        merit = _standard(guess) + self._random.random() * _standard(self._distances(features))
        return candidates[int(np.argmax(merit.round(9)))]

    def _distances(self, features: Levels) -> Floats:
        known = np.array([row for row, _ in self._rows])
        gaps = abs(features[:, None] - known) / np.maximum(known.std(axis=0), 0.5)
        return gaps.sum(axis=2).min(axis=1) ** 0.5

    def _forest(self, target: str) -> Forest:
        fitted, forest = self._forests.get(target, (0, None))
        if forest is None or self._learnt - fitted > _REFIT_GROWTH * len(self._rows):
            scores = np.array([scores.get(target, -inf) for _, scores in self._rows])
            ranks = np.searchsorted(np.sort(scores), scores) / len(scores)
            features = np.array([row for row, _ in self._rows])
            forest = Forest(features, ranks[:, None] ** 2, self._random)
            self._forests[target] = self._learnt, forest
        return forest

    def _features(self, scenario: Scenario) -> list[int]:
        """How often each action comes, and the mean of each draw, by action and by name alone."""
        calls, actions = self._variation.space.alphabet.calls, scenario.actions
        positions: dict[tuple[str | None, str], list[float]] = {}
        for at, name, domain in self._variation.slots(actions):
            position = (
                0.0 if isinstance(domain, Seed) else domain.position(scenario.drawn(at, name))
            )
            for owner in (calls[actions[at]].action.template, "") if at >= 0 else (None,):
                positions.setdefault((owner, name), []).append(position)
        means = (positions.get(key, [0.5]) for key in self._drawn)
        counts = [min(actions.count(text), GRID) for text in calls]
        return [min(len(actions), GRID), *counts, *(level(sum(each) / len(each)) for each in means)]


def _standard(values: Floats) -> Floats:
    return values / max(float(values.std()), 1e-6)
