"""Learns, for one point or cross, after which steps it is sampled and into which bin."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from cdv_bench.campaign.result import TestResult
from cdv_bench.cover.functional import Cover
from cdv_bench.generate.features import Layout
from cdv_bench.generate.forest import Floats, Forest, Levels

_ROWS = 1500  # the latest samples, so that a fit costs the same however long the campaign runs
_REFIT_GROWTH = 1.1
_BESIDE_PLANS = 0.5
_UNLIKELY = 0.05
_LEAK = 0.2  # a label never seen is sought where its neighbours are likely


class Predictor:
    """Each axis has a forest of its own, so it predicts combinations that it has never seen."""

    def __init__(self, cover: Cover, local_columns: int) -> None:
        self.name = cover.name
        self._axes = list(cover.axes.values())
        self.at_end = cover.at is None
        self._local = local_columns
        self._columns = slice(None if self.at_end else local_columns)
        self._features: list[Levels] = []
        self._labels: list[list[int]] = []
        self._visits: Counter[object] = Counter()
        self._sampled: Counter[object] = Counter()
        self._forests: list[Forest] = []
        self._leaks: list[Floats] = []
        self._fitted = 0

    @property
    def ready(self) -> bool:
        return bool(self._forests)

    def indices(self, labels: Sequence[str]) -> list[int]:
        return [axis.index(label) for axis, label in zip(self._axes, labels, strict=True)]

    def learn(self, layout: Layout, levels: Levels, result: TestResult) -> None:
        samples = result.samples.get(self.name, [])
        last = len(layout.test.actions)
        rows = [last if self.at_end else bisect_right(result.step_starts, t) for t, _ in samples]
        self._features += list(layout.features(levels[None], np.array(rows, np.intp))[0])
        self._labels += [self.indices(name.split("/")) for _, name in samples]
        for row, keys in enumerate(_contexts(layout.test.actions)):
            self._visits.update(keys)
            self._sampled.update(keys if row in rows else ())

    def fit(self, random: np.random.Generator) -> None:
        if (
            len(self._labels) <= self._fitted * _REFIT_GROWTH
            or not self._features[0][self._columns].size
        ):
            return
        self._fitted = len(self._labels)
        features = np.array(self._features[-_ROWS:])[:, self._columns]
        labels = np.array(self._labels[-_ROWS:]).T
        targets = [np.eye(len(axis))[each] for axis, each in zip(self._axes, labels, strict=True)]
        # How a test ends is what the agents predict, so their plans are believed first.
        trust = np.where(np.arange(features.shape[1]) < self._local, _BESIDE_PLANS, 1.0)
        trust /= trust.max()
        self._forests = [Forest(features, each, random, trust) for each in targets]
        self._leaks = [_leak(each.any(axis=0)) for each in targets]

    def sites(self, layout: Layout) -> tuple[Levels, Floats]:
        """The rows of a test at which a sample is likely, and how likely."""
        if self.at_end:
            return np.array([len(layout.test.actions)]), np.ones(1)
        chances = np.array([self._chance(keys) for keys in _contexts(layout.test.actions)])
        rows = np.flatnonzero(chances > _UNLIKELY * chances.max())
        return rows, chances[rows]

    def chances(self, features: Levels, holes: Levels) -> Floats:
        """[rows, holes]: that a sample with these features falls in the hole with those labels."""
        chances = np.ones((len(features), len(holes)))
        for forest, leak, labels in zip(self._forests, self._leaks, holes.T, strict=True):
            chances *= (forest.predict(features[:, self._columns]) @ leak)[:, labels]
        return chances

    def _chance(self, keys: Sequence[object]) -> float:
        chance = 0.5
        for key in keys:
            chance = (self._sampled[key] + chance / 2) / (self._visits[key] + 1 / 2)
        return chance


def _contexts(actions: Sequence[str]) -> Iterator[tuple[object, ...]]:
    """For each row, ever more exact descriptions of where in a test it is."""
    yield "", ("", not actions)
    counts: Counter[str] = Counter()
    for at, text in enumerate(actions):
        counts[text] += 1
        situation = text, actions[at - 1] if at else "", at == len(actions) - 1
        yield None, text, situation, (situation, counts[text])


def _leak(seen: np.typing.NDArray[np.bool_]) -> Floats:
    matrix, known = np.eye(len(seen)), np.flatnonzero(seen)
    for label in np.flatnonzero(~seen):
        matrix[known, label] = _LEAK / (known - label) ** 2
    return matrix
