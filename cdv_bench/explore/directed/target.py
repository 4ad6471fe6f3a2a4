"""The open bins of one point or cross during one batch, and what filling each is worth."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.directed.features import Layout
from cdv_bench.explore.directed.forest import Levels
from cdv_bench.explore.directed.goals import Goal
from cdv_bench.explore.directed.predictor import Predictor

_AT_END_FIRST = 12
_LEAST_EXPECTED = 0.3  # holes, of a test that was aimed here


class Target:
    """A hole that was `expected` and stayed open is mispredicted or unreachable: it counts less."""

    def __init__(self, predictor: Predictor, holes: list[Goal], expected: Counter[Goal]) -> None:
        self.predictor = predictor
        self._holes, self._expected = holes, expected
        self._labels = np.array([predictor.indices(each.parts) for each in holes])
        self._worth = np.array([1 / (1 + expected[each]) ** 2 for each in holes])

    @property
    def urgency(self) -> float:
        """What is sampled once a test goes first: its tests fill the other points on the way."""
        haste = _AT_END_FIRST if self.predictor.at_end else 1
        return haste * float(self._worth.sum() + 1e-12) ** 0.5

    def gains(self, layouts: Sequence[Layout], levels: Sequence[Levels]) -> list[Floats]:
        """For each layout and each of its trials, the worth of the holes that it should fill."""
        return [each @ self._worth for each in self._chances(layouts, levels)]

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
        parts = np.split(together, np.cumsum([len(each) for each in flat])[:-1])
        by_site = (
            part.reshape(*block.shape[:2], -1) for part, block in zip(parts, blocks, strict=True)
        )
        return [
            1 - np.prod(1 - each * p[:, None], axis=1)
            for each, p in zip(by_site, sampled, strict=True)
        ]
