"""The holes of one predictor, and what any test or part of one should do for them."""

from collections.abc import Sequence

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.directed.features import Indices, Layout
from cdv_bench.explore.directed.goals import Goal
from cdv_bench.explore.directed.predictor import Predictor

_AT_END_FIRST = 12  # a test can fill only one hole of a point that is sampled at its end
_LESSON = 0.003  # holes that any sample is worth, for what it teaches and to keep a test going


class Target:
    """`worth` has, for each of the `holes`, how much filling it counts: at most 1."""

    def __init__(self, predictor: Predictor, holes: Sequence[Goal], worth: Floats) -> None:
        self.predictor, self.holes, self.worth = predictor, holes, worth
        self.labels: Indices = np.array([predictor.labels(hole) for hole in holes])

    @property
    def urgency(self) -> float:
        """What is sampled once a test goes first: its tests fill the other points on the way."""
        haste = _AT_END_FIRST if self.predictor.at_end else 1
        return haste * float(self.worth.sum() + 1e-12) ** 0.5

    @property
    def unknown(self) -> float:
        """The share of the worth that lies in holes with a label that no sample has had."""
        return float(self.worth @ self.predictor.unseen(self.labels) / (self.worth.sum() + 1e-12))

    def after(self, chances: Floats) -> "Target":
        """What is left to aim at, once each hole has had such a chance of being filled."""
        return Target(self.predictor, self.holes, self.worth * (1 - chances))

    def chances(self, rows: Floats) -> Floats:
        """[trials, holes]: that any of `rows[trials, sites, columns]` fills the hole."""
        return self._judged([rows])[0][0]

    def gains(self, blocks: Sequence[Floats]) -> list[Floats]:
        """For each block of rows and each of its trials, the worth of the holes it should fill."""
        lesson = _LESSON * self.worth.max()
        return [
            (chances @ self.worth + lesson * samples).round(9)
            for chances, samples in self._judged(blocks)
        ]

    def rows(self, layout: Layout, before: Floats, positions: Floats, plans: Floats) -> Floats:
        """The features of a whole test wherever a sample is likely."""
        predictor = self.predictor
        rows = predictor.rows(layout, before, positions, predictor.sites(layout))
        return predictor.with_plans(rows, plans)

    def _judged(self, blocks: Sequence[Floats]) -> list[tuple[Floats, Floats]]:
        flat = np.vstack([block.reshape(-1, block.shape[2]) for block in blocks])
        occurs = self.predictor.occurs(flat)
        misses = 1 - self.predictor.chances(flat, self.labels) * occurs[:, None]
        judged, start = [], 0
        for block in blocks:
            trials, sites = block.shape[:2]
            own = slice(start, start := start + trials * sites)
            chances = 1 - misses[own].reshape(trials, sites, -1).prod(axis=1)
            judged.append((chances, occurs[own].reshape(trials, sites).sum(axis=1)))
        return judged
