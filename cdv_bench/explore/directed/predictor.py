"""Learns, for the points and crosses that are sampled together, what each step will give."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.features import Features, Indices, Layout, Passage
from cdv_bench.explore.directed.forest import Forest
from cdv_bench.explore.directed.goals import Goal
from cdv_bench.explore.directed.pace import Pace
from cdv_bench.explore.directed.sites import Sites, Timing, attribute
from cdv_bench.run.result import TestResult

_TESTS, _ROWS = 400, 1000  # the latest, so that a fit costs the same however long a campaign runs
_REFIT_GROWTH = 0.15  # a smaller share of new tests would hardly change the fit
_BESIDE_PLANS = 0.5  # the trust in other columns, against that in the agents' plans
_LEAK = 0.2  # a label never seen is sought where its neighbours are likely
_BLUR = 0.02  # and so, a little, is any other, which gives a climb a slope to follow
_SETTLED = 0.9  # a forest that gave every new sample's label this chance needs no refit
ANY = -1  # the label of an axis that a bin or a sample does not have


class Lesson(NamedTuple):
    """One test, and the time and labels of each of its samples."""

    test: Passage
    plans: Floats
    timing: Timing
    labels: list[list[int]]


class Round(NamedTuple):
    """The steps from one sample to the next, and the labels that they gave."""

    steps: Passage
    labels: list[int]


def sampled_together(coverage: Sequence[Cover]) -> list[list[Cover]]:
    groups: dict[object, list[Cover]] = {}
    for cover in coverage:
        groups.setdefault(None if cover.at is None else cover.at.key, []).append(cover)
    return list(groups.values())


class Predictor:
    """One forest says whether a step gives a sample, and one for each axis which label it has.

    So it predicts combinations that it has never seen. Crosses that share an axis share its forest.
    """

    def __init__(self, covers: Sequence[Cover], features: Features) -> None:
        self.covers = {cover.name: cover for cover in covers}
        self.at_end = covers[0].at is None
        self.rounds: list[Round] = []
        self.causes: set[str] = set()  # the actions that have given samples
        self.fits = 0
        self._features = features
        axes = dict.fromkeys(axis for cover in covers for axis in cover.members.values())
        self._axes = {axis: place for place, axis in enumerate(axes)}
        self._lessons: deque[Lesson] = deque(maxlen=_TESTS)
        self._unfitted = 0
        self._sites: Sites | None = None
        self._steps = self._samples = Pace(len(features.start))
        self._occurs: Forest | None = None
        self._forests: dict[int, Forest] = {}
        self._matter = np.zeros(len(features.start), bool)
        self._leaks: dict[int, Floats] = {}
        self._seen = {(place, ANY) for place in self._axes.values()}
        self._labels: dict[Goal, list[int]] = {}

    def labels(self, hole: Goal) -> list[int]:
        """A bin's label on each axis."""
        if hole not in self._labels:
            self._labels[hole] = labels = [ANY] * len(self._axes)
            for axis, part in zip(
                self.covers[hole.group].members.values(), hole.parts, strict=True
            ):
                labels[self._axes[axis]] = list(axis.bins).index(part)
        return self._labels[hole]

    def unseen(self, holes: Indices) -> NDArray[np.bool_]:
        """For each hole's labels, whether there is one that no sample has had."""
        return np.array([not self._seen.issuperset(enumerate(own)) for own in holes.tolist()])

    def learn(self, test: Passage, plans: Floats, result: TestResult) -> None:
        samples: dict[tuple[float, int], list[int]] = {}
        for point in self.covers:
            taken: dict[float, int] = {}  # events can give several samples at one time
            for time, name in result.samples.get(point, ()):
                taken[time] = taken.get(time, 0) + 1
                own = self.labels(Goal("bin", point, tuple(name.split("/"))))
                key = time, taken[time]
                samples[key] = list(map(max, own, samples.get(key, own)))
        keys = sorted(samples)
        timing = Timing(test.layout.actions, result.step_starts, [time for time, _ in keys])
        labels = [samples[key] for key in keys]
        self._lessons.append(Lesson(test, plans, timing, labels))
        self._seen.update(pair for own in labels for pair in enumerate(own))
        self._unfitted += 1

    def fit(self, random: np.random.Generator) -> bool:
        """Catch up, if much has been learnt since the last time. True if it can predict."""
        lessons = self._lessons
        due = self._unfitted > _REFIT_GROWTH * len(lessons) or not self.fits
        if due and any(lesson.labels for lesson in lessons):
            self._refit(random)
            self._unfitted, self.fits = 0, self.fits + 1
        return self.fits > 0

    def sites(self, layout: Layout) -> Indices:
        """The rows of a whole test at which a sample is likely."""
        return (
            self._sites.likely(layout.actions) if self._sites else np.array([len(layout.actions)])
        )

    def matter(self, layout: Layout) -> NDArray[np.bool_]:
        """For each of the slots, whether some label is known to depend on its draw."""
        return self._matter[layout.slot_columns]

    def rows(self, layout: Layout, before: Floats, positions: Floats, at: Indices) -> Floats:
        """[trials, len(at), columns]: the features at the moments at which samples would come."""
        draws = layout.snap(positions)
        times = self._steps.seconds(layout, draws), self._samples.seconds(layout, draws)
        return self._features.rows(layout, before, draws, at, times)

    def after(self, test: Passage, steps: int) -> Floats:
        """The features once so many steps of a whole test are over."""
        draws = test.layout.snap(test.positions[None])
        times = (self._steps.seconds(test.layout, draws),) * 2
        at = np.array([steps])
        return self._features.rows(test.layout, self._features.start, draws, at, times)[0, 0]

    def with_plans(self, rows: Floats, plans: Floats) -> Floats:
        """How a test ends is what the agents predict, so then their plans are features too."""
        if not self.at_end:
            return rows
        return np.concatenate([rows, np.broadcast_to(plans, (*rows.shape[:-1], len(plans)))], -1)

    def occurs(self, rows: Floats) -> Floats:
        """[rows]: the chance of a sample."""
        return self._occurs.predict(rows)[:, 1] if self._occurs else np.ones(len(rows))

    def chances(self, rows: Floats, holes: Indices) -> Floats:
        """[rows, holes]: that a sample with these features falls in the hole with those labels."""
        chances = np.ones((len(rows), len(holes)))
        for axis, forest in self._forests.items():
            if holes[:, axis].max() != ANY:
                chances *= (forest.predict(rows) @ self._leaks[axis])[:, holes[:, axis]]
        return chances

    def _refit(self, random: np.random.Generator) -> None:
        lessons, width = list(self._lessons), len(self._features.start)
        self._steps = self._samples = Pace(width, _durations(lessons))
        if self.at_end:
            causes = [[len(lesson.timing.actions)] * len(lesson.labels) for lesson in lessons]
        else:
            self._sites = attribute([lesson.timing for lesson in lessons])
            causes = self._sites.rows
            self._samples = Pace(width, _waits(lessons, causes))
            self.causes = {test.layout.actions[step] for test, step, _ in _waits(lessons, causes)}
            self.rounds = list(self._rounds(lessons, causes))[-_ROWS:]
        sampled, barren = [], []
        for (test, plans, *_), own in zip(lessons, causes, strict=True):
            others = [row for row in self.sites(test.layout).tolist() if row not in own]
            at = np.array(own + others, np.intp)
            rows = self.rows(test.layout, self._features.start, test.positions[None], at)[0]
            rows = self.with_plans(rows, plans)
            sampled.append(rows[: len(own)])
            barren.append(rows[len(own) :])
        if not self.at_end:
            # Steps that gave several samples count once here.
            hits = [
                rows[np.unique(own, True)[1]] for rows, own in zip(sampled, causes, strict=True)
            ]
            outcomes = [[1] * len(a) + [0] * len(b) for a, b in zip(hits, barren, strict=True)]
            rows = np.vstack([rows for pair in zip(hits, barren, strict=True) for rows in pair])
            targets = np.eye(2)[[outcome for own in outcomes for outcome in own]]
            self._occurs = Forest(rows[-_ROWS:], targets[-_ROWS:], random)
        labels = np.array([labels for lesson in lessons for labels in lesson.labels])
        new = sum(len(lesson.labels) for lesson in lessons[-self._unfitted :])
        self._grow(np.vstack(sampled)[-_ROWS:], labels[-_ROWS:], new, random)

    def _grow(self, rows: Floats, labels: Indices, new: int, random: np.random.Generator) -> None:
        trust = np.where(np.arange(rows.shape[1]) < len(self._features.start), _BESIDE_PLANS, 1.0)
        is_new = np.arange(len(rows)) >= len(rows) - new
        for axis, place in self._axes.items():
            known = labels[:, place] != ANY
            targets = np.eye(len(axis.bins))[labels[:, place]]
            if forest := self._forests.get(place):
                fresh = known & is_new
                if ((forest.predict(rows[fresh]) * targets[fresh]).sum(axis=1) > _SETTLED).all():
                    continue
            if known.any():
                self._forests[place] = Forest(rows[known], targets[known], random, trust)
                self._leaks[place] = _leak(targets[known].any(axis=0))
        decisive = [column for forest in self._forests.values() for column in forest.decisive]
        self._matter = np.isin(np.arange(len(self._matter)), decisive)

    def _rounds(self, lessons: Sequence[Lesson], causes: list[list[int]]) -> Iterator[Round]:
        for lesson, own in zip(lessons, causes, strict=True):
            ends = [0, *self.sites(lesson.test.layout).tolist(), *own]
            for end, labels in dict(zip(own, lesson.labels, strict=True)).items():
                if end:
                    start = max(row for row in ends if row < end)
                    yield Round(lesson.test.part(self._features, start, end), labels)


def _durations(lessons: Sequence[Lesson]) -> Iterator[tuple[Passage, int, float]]:
    for lesson in lessons:
        starts = lesson.timing.starts
        for step, (start, end) in enumerate(pairwise(starts)):
            yield lesson.test, step, end - start


def _waits(
    lessons: Sequence[Lesson], causes: list[list[int]]
) -> Iterator[tuple[Passage, int, float]]:
    for lesson, own in zip(lessons, causes, strict=True):
        for row, time in zip(own, lesson.timing.samples, strict=True):
            if row:
                yield lesson.test, row - 1, time - lesson.timing.starts[row - 1]


def _leak(seen: NDArray[np.bool_]) -> Floats:
    """[labels, labels + 1]: from what a forest says to what is hoped. `ANY` is sure."""
    places = np.arange(len(seen))
    gaps = abs(places[:, None] - places)
    leak = np.where(gaps, np.where(seen, _BLUR, _LEAK) / np.maximum(gaps, 1) ** 2, 1.0)
    return np.column_stack([leak, np.ones(len(seen))])
