"""Which step of a test caused each sample of a point, and which steps of a new test may."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cdv_bench.explore.directed.features import Indices

_UNLIKELY = 0.15  # of the likeliest step's chance: rarer steps are not worth a prediction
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
        self._usual = sum(samples > 0 for _, samples in steps) / len(steps)
        self._chances: dict[object, float] = {}
        self.error = sum((samples - self._chance(keys[:2])) ** 2 for keys, samples in steps)

    def likely(self, actions: Sequence[str]) -> Indices:
        """The rows of the steps that may cause a sample."""
        chances = np.array([self._chance(keys) for keys in _contexts(actions)])
        return np.flatnonzero(chances >= _UNLIKELY * chances.max())

    def _chance(self, keys: tuple[object, ...]) -> float:
        if keys not in self._chances:
            chance = self._usual
            for key in keys:
                chance = (self._sampled[key] + chance) / (self._visits[key] + 1)
            self._chances[keys] = chance
        return self._chances[keys]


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
    for at, text in enumerate(actions):
        is_last = at == len(actions) - 1
        yield text, (text, is_last), (text, is_last, actions[at - 1] if at else "")
