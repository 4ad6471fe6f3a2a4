"""Which step caused each sample of a point, and so where in a new test samples will fall."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.directed.forest import Levels

_UNLIKELY = 0.05
_CLEARLY_BETTER = 0.5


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
    running = Sites(tests, [[bisect_right(each.starts, t) for t in each.samples] for each in tests])
    causes = _causes(tests)
    delayed = Sites(tests, [list(_in_order(each, causes)) for each in tests])
    return delayed if causes and delayed.error < _CLEARLY_BETTER * running.error else running


def _causes(tests: Sequence[Timing]) -> set[str]:
    texts = list(dict.fromkeys(text for test in tests for text in test.actions))
    counts = np.array([[test.actions.count(text) for text in texts] for test in tests], float)
    samples = np.array([len(test.samples) for test in tests], float)
    each_gives = np.linalg.lstsq(counts, samples, rcond=None)[0].round(6)
    most = each_gives.max(initial=0)
    return {text for text, gives in zip(texts, each_gives, strict=True) if gives > most / 2}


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
