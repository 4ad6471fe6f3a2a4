"""Learns, for one point or cross, which bin each step of a test will give."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.features import Layout
from cdv_bench.explore.directed.forest import Forest, Levels
from cdv_bench.run.result import TestResult

_TESTS, _ROWS = 400, 1500  # the latest, so that a fit costs the same however long a campaign runs
_REFIT_GROWTH = 0.1  # a smaller share of new tests would hardly change the fit
_BESIDE_PLANS = 0.5  # the trust in other columns, against that in the agents' plans
_LEAK = 0.2  # a label never seen is sought where its neighbours are likely
_UNLIKELY = 0.05  # of the likeliest step's chance: rarer steps are not worth a prediction
_CLEARLY_BETTER = 0.5  # of the plain account's error, so that chance does not overturn it


class Timing(NamedTuple):
    """One test: its actions, when each began, and when the point was sampled, in seconds."""

    actions: Sequence[str]
    starts: Sequence[float]
    samples: Sequence[float]


class Sites:
    """`rows` has, for each sample of each test, the number of the step that caused it.

    `error` is how badly the count of samples at each step can be told from its action.
    """

    def __init__(self, tests: Sequence[Timing], rows: list[list[int]]) -> None:
        self.rows = rows
        self._visits: Counter[object] = Counter()
        self._sampled: Counter[object] = Counter()
        steps = [
            (keys, own.count(row))
            for test, own in zip(tests, rows, strict=True)
            for row, keys in enumerate(_contexts(test.actions))
        ]
        for keys, samples in steps:
            self._visits.update(keys)
            self._sampled.update(keys if samples else ())
        self.error = sum((samples - self._chance(keys[:2])) ** 2 for keys, samples in steps)

    def likely(self, actions: Sequence[str]) -> tuple[Levels, Floats]:
        """The steps that may cause a sample, and the chance that each does."""
        chances = np.array([self._chance(keys) for keys in _contexts(actions)])
        rows = np.flatnonzero(chances > _UNLIKELY * chances.max())
        return rows, chances[rows]

    def _chance(self, keys: Sequence[object]) -> float:
        chance = 0.5
        for key in keys:
            chance = (self._sampled[key] + chance / 2) / (self._visits[key] + 1 / 2)
        return chance


def attribute(tests: Sequence[Timing]) -> Sites:
    """A sample belongs to the step that was running, unless another account fits much better.

    An action may only set something going, whose sample comes some steps later. Then the samples
    follow, in order, the steps of the actions whose count best matches theirs.
    """
    running = Sites(tests, [[bisect_right(test.starts, t) for t in test.samples] for test in tests])
    causes = _causes(tests)
    delayed = Sites(tests, [list(_in_order(test, causes)) for test in tests])
    return delayed if causes and delayed.error < _CLEARLY_BETTER * running.error else running


def _causes(tests: Sequence[Timing]) -> set[str]:
    texts = list(dict.fromkeys(text for test in tests for text in test.actions))
    counts = np.array([[test.actions.count(text) for text in texts] for test in tests], float)
    samples = np.array([len(test.samples) for test in tests], float)
    yields = np.linalg.lstsq(counts, samples, rcond=None)[0].round(6)
    most = yields.max(initial=0)
    return {text for text, gives in zip(texts, yields, strict=True) if gives > most / 2}


def _in_order(test: Timing, causes: set[str]) -> Iterator[int]:
    waiting = [row for row, text in enumerate(test.actions, 1) if text in causes]
    for time in test.samples:
        begun = bisect_right(test.starts, time)
        yield waiting.pop(0) if waiting and waiting[0] <= begun else begun


def _contexts(actions: Sequence[str]) -> Iterator[tuple[object, ...]]:
    """For the start and each step, ever more exact descriptions of where in a test it is."""
    yield "", ("", not actions)
    counts: Counter[str] = Counter()
    for at, text in enumerate(actions):
        counts[text] += 1
        situation = text, actions[at - 1] if at else "", at == len(actions) - 1
        yield text, (text, situation[2]), (text, at), situation, (situation, counts[text])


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
        if due and self._local and any(lesson.labels for lesson in lessons):
            self._unfitted = 0
            self._sites = None if self.at_end else attribute([lesson.timing for lesson in lessons])
            labels = np.array([label for lesson in lessons for label in lesson.labels][-_ROWS:])
            self._grow(self._features(), labels, random)
        return bool(self._forests)

    def sites(self, layout: Layout) -> tuple[Levels, Floats]:
        """The rows of a test at which a sample is likely, and how likely."""
        actions = layout.test.actions
        if self._sites:
            return self._sites.likely(actions)
        return np.array([len(actions)]), np.ones(1)

    def chances(self, features: Levels, holes: Levels) -> Floats:
        """[rows, holes]: that a sample with these features falls in the hole with those labels."""
        chances = np.ones((len(features), len(holes)))
        for (forest, leak), labels in zip(self._forests, holes.T, strict=True):
            chances *= (forest.predict(features[:, self._columns]) @ leak)[:, labels]
        return chances

    def _features(self) -> Levels:
        ends = [[-1] * len(lesson.labels) for lesson in self._lessons]
        rows = zip(self._lessons, self._sites.rows if self._sites else ends, strict=True)
        blocks = [
            lesson.layout.features(lesson.levels[None], np.array(at, np.intp))[0]
            for lesson, at in rows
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
