"""Where the final sample comes from: a mixture's points, sifted by the surrogate."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.rare.mixture import Mixture

_LARGEST_LOG = 500  # of a ratio; with hundreds of wide columns, one could overflow
_SIFTED = 16  # points in a pool for each pick, so that the pool adds little to the error


class Pick(NamedTuple):
    """A point and its weight. Picks with one `origin` are the same point of a pool, taken again."""

    point: Floats
    weight: float
    origin: int


class Proposal:
    """Draws a pool from `mixture`, and takes points from it by weight times `promise`.

    A mixture fits a region's shape only roughly, and a surrogate has no density to draw from.
    Each point's chance of being taken from its pool is known exactly, so the weights are unbiased.
    `promise` gives a row for each of several opinions, which get equal shares of the picks.
    A share `blind` is taken regardless of promise, so that a wrong surrogate can hide nothing.
    """

    def __init__(
        self, mixture: Mixture, promise: Callable[[Floats], Floats], blind: float, pool: int
    ) -> None:
        self._mixture, self._promise, self._blind, self._pool = mixture, promise, blind, pool
        self._mean_appeals = np.ones((1, 1))

    def draw(self, random: np.random.Generator) -> Iterator[Pick]:
        """Without end."""
        for first in count(0, self._pool):
            pool = self._mixture.sample(self._pool, random)
            weights, appeals = self._appraise(pool)
            self._mean_appeals = appeals.mean(axis=1, keepdims=True)
            favours = self._favours(appeals)
            for at in random.choice(len(pool), len(pool) // _SIFTED, p=favours / len(pool)):
                yield Pick(pool[at].copy(), weights[at] / favours[at], first + at)

    def ratios(self, points: Floats) -> Floats:
        """One over what any points would have weighed, had they come from the latest pool."""
        weights, appeals = self._appraise(points)
        return self._favours(appeals) / weights

    def _appraise(self, points: Floats) -> tuple[Floats, Floats]:
        weights = np.exp(-np.clip(self._mixture.log_ratio(points), -_LARGEST_LOG, _LARGEST_LOG))
        return weights, weights * self._promise(points) + np.finfo(float).tiny

    def _favours(self, appeals: Floats) -> Floats:
        return self._blind + (1 - self._blind) * (appeals / self._mean_appeals).mean(axis=0)
