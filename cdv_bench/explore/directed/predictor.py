"""Learns, for one point or cross, which bin each step of a test will give."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.features import Layout
from cdv_bench.explore.directed.forest import Forest, Levels
from cdv_bench.explore.directed.sites import Sites, Timing, attribute
from cdv_bench.run.result import TestResult

_TESTS, _ROWS = 400, 1500  # the latest, so that a fit costs the same however long a campaign runs
_REFIT_GROWTH = 0.1
_BESIDE_PLANS = 0.5
_LEAK = 0.2  # a label never seen is sought where its neighbours are likely


class _Lesson(NamedTuple):
    layout: Layout
    levels: Levels
    timing: Timing
    labels: list[list[int]]


class Predictor:
    """Each axis has a forest of its own, so it predicts combinations that it has never seen."""

    def __init__(self, cover: Cover, local_columns: int) -> None:
        self.name = cover.name
        self.at_end = cover.at is None
        self._axes = list(cover.axes.values())
        self._local = local_columns
        self._columns = slice(None if self.at_end else local_columns)
        self._lessons: deque[_Lesson] = deque(maxlen=_TESTS)
        self._unfitted = 0
        self._sites: Sites | None = None
        self._forests: list[tuple[Forest, Floats]] = []

    def indices(self, labels: Sequence[str]) -> list[int]:
        return [axis.index(label) for axis, label in zip(self._axes, labels, strict=True)]

    def learn(self, layout: Layout, levels: Levels, result: TestResult) -> None:
        samples = result.samples.get(self.name, [])
        timing = Timing(layout.test.actions, result.step_starts, [time for time, _ in samples])
        labels = [self.indices(name.split("/")) for _, name in samples]
        self._lessons.append(_Lesson(layout, levels, timing, labels))
        self._unfitted += 1

    def fit(self, random: np.random.Generator) -> bool:
        """Catch up, if much has been learnt since the last time. True if it can predict."""
        lessons = self._lessons
        due = self._unfitted > _REFIT_GROWTH * len(lessons) or not self._forests
        if due and self._local and any(each.labels for each in lessons):
            self._unfitted = 0
            self._sites = None if self.at_end else attribute([each.timing for each in lessons])
            labels = np.array([label for each in lessons for label in each.labels][-_ROWS:])
            self._grow(self._features(), labels, random)
        return bool(self._forests)

    def sites(self, layout: Layout) -> tuple[Levels, Floats]:
        """The rows of a test at which a sample is likely, and how likely."""
        actions = layout.test.actions
        return (
            self._sites.likely(actions) if self._sites else (np.array([len(actions)]), np.ones(1))
        )

    def chances(self, features: Levels, holes: Levels) -> Floats:
        """[rows, holes]: that a sample with these features falls in the hole with those labels."""
        chances = np.ones((len(features), len(holes)))
        for (forest, leak), labels in zip(self._forests, holes.T, strict=True):
            chances *= (forest.predict(features[:, self._columns]) @ leak)[:, labels]
        return chances

    def _features(self) -> Levels:
        ends = [[-1] * len(each.labels) for each in self._lessons]
        rows = zip(self._lessons, self._sites.rows if self._sites else ends, strict=True)
        blocks = [
            each.layout.features(each.levels[None], np.array(at, np.intp))[0] for each, at in rows
        ]
        return np.vstack(blocks)[-_ROWS:, self._columns]

    def _grow(self, features: Levels, labels: Levels, random: np.random.Generator) -> None:
        # How a test ends is what the agents predict, so their plans are believed first.
        trust = np.where(np.arange(features.shape[1]) < self._local, _BESIDE_PLANS, 1.0)
        self._forests = []
        for axis, own in zip(self._axes, labels.T, strict=True):
            targets = np.eye(len(axis))[own]
            self._forests.append((Forest(features, targets, random, trust), _leak(targets.any(0))))


def _leak(seen: NDArray[np.bool_]) -> Floats:
    matrix, known = np.eye(len(seen)), np.flatnonzero(seen)
    for label in np.flatnonzero(~seen):
        matrix[known, label] = _LEAK / (known - label) ** 2
    return matrix
