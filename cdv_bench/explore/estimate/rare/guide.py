"""Learns from margins where the failures are likeliest, and proposes points there."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtr, ndtri_exp

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.rare.coordinates import Coordinates
from cdv_bench.explore.estimate.rare.features import Features
from cdv_bench.explore.estimate.rare.mixture import Component, Mixture, around, fitted, wide
from cdv_bench.explore.estimate.rare.proposal import Proposal
from cdv_bench.explore.estimate.rare.surrogate import Surrogate

_KNOTS = 12  # of the scale for margins: enough to follow its bends, and too few to follow noise
# Among ordinary tests, a real margin is rough and says little of failure. Scores above that of the
# lowest tenth are flattened, or the surrogate would take the few real dips for more of that noise.
_BULK, _BULK_SLOPE = -1.3, 0.2
_DEEPEST = 2.0  # how far below the limit a score can go; how badly a test failed matters little
_MATTERS = 0.05  # the change in the score for which a column is steered
_MOST_STEERED = 60  # columns; a campaign of ordinary size can learn no more
_PROBED = 40  # the lowest points, where the columns' effects are measured
_POOLS = (800, 1000, 1500)  # points that the surrogate judges, in each step of a fit
_CAPPED = 30  # this many of a pool's heaviest points weigh the same, so that none takes over
_MOST_COMPONENTS = 12


class Guide:
    """`columns` are those that it steers, and `focus` is its best guess at the failures."""

    def __init__(self, coordinates: Coordinates, random: np.random.Generator) -> None:
        self._coordinates, self._random = coordinates, random
        self._features = Features(coordinates)
        self._surrogate: Surrogate | None = None
        self._limit = 0.0
        self._landmarks: list[Floats] = []
        self.columns: list[int] = []
        self.focus = Mixture(coordinates, [(1, Component())])

    def learn(self, points: Floats, margins: Floats, log_weights: Floats) -> None:
        """A margin is negative if the test counts against the claim, and may be infinite."""
        scores, self._limit = _scores(margins, log_weights)
        features = self._features.of(points)
        self._surrogate = Surrogate(features, scores, self._surrogate, self._random)
        # The likeliest failures, and then the nearest misses.
        best = points[np.lexsort((-log_weights, np.maximum(scores, self._limit)))]
        spread = points[self._random.permutation(np.argsort(scores)[: 3 * _PROBED])[:_PROBED]]
        self.columns = self._that_matter(np.vstack([best[:_PROBED], spread]))
        self._landmarks = [*best[:10], *self._neglected(points[scores <= self._limit])]
        self._refocus(1.0, _POOLS)

    def next_round(self) -> Proposal:
        """Where to learn more. A sixth of it is wide, to find regions that the focus lacks."""
        return self._proposal(powers=[1.0], wide_share=0.35, blind=0.5, pool=2000)

    def final(self) -> Proposal:
        """Half follows the surrogate's chance of failure, and half the square root of that.

        The root gives the least variance where the outcome is truly chance, and the chance itself
        where the surrogate is merely unsure.
        """
        sharp = self.focus
        self._refocus(0.5, _POOLS[-2:])
        self.focus = Mixture(self._coordinates, [*sharp.parts(0.5), *self.focus.parts(0.5)])
        return self._proposal(powers=[1.0, 0.5], wide_share=0.2, blind=0.3, pool=8000)

    def _proposal(
        self, powers: Sequence[float], wide_share: float, blind: float, pool: int
    ) -> Proposal:
        """Looser layers, and the declared distribution, bound the weights of what it has missed."""
        coordinates, focused, safety = self._coordinates, 0.95 - wide_share, self._safety
        parts = [
            *self.focus.parts(0.7 * focused),
            *self.focus.loosened().parts(0.3 * focused),
            (wide_share / 2, wide(coordinates, self.columns)),
            (wide_share / 2, wide(coordinates, range(len(coordinates)))),
            (0.05, Component()),
        ]
        mixture = Mixture(coordinates, parts)
        exponents = np.array(powers)[:, None]
        return Proposal(mixture, lambda points: ndtr(-safety(points)) ** exponents, blind, pool)

    def surprises(self, learnt: int, points: Floats) -> Floats:
        """How unexpected a failure is at each point, in standard deviations.

        The first `learnt` points are those that it last learnt from.
        """
        assert self._surrogate
        return np.concatenate([-self._surrogate.surprises, self._safety(points[learnt:])])

    def _that_matter(self, points: Floats) -> list[int]:
        assert self._surrogate
        fresh = self._coordinates.nominal(len(points), self._random)
        before, effects = self._surrogate.mean(self._features.of(points)), []
        # Some columns at a time: all at once would take memory by the square of their number.
        for some in np.array_split(np.arange(points.shape[1]), 1 + points.shape[1] // 32):
            changed = np.repeat(points[None], len(some), axis=0)
            changed[np.arange(len(some)), :, some] = fresh[:, some].T
            after = self._surrogate.mean(self._features.of(np.concatenate(changed)))
            effects += np.sqrt(((after.reshape(len(some), -1) - before) ** 2).mean(axis=1)).tolist()
        ranked = np.argsort(effects)[::-1][:_MOST_STEERED].tolist()
        columns = {ranked[0], *(column for column in ranked if effects[column] > _MATTERS)}
        # A constraint lets one draw move another.
        for block in self._coordinates.blocks.values():
            if columns.intersection(block.tied_columns):
                columns.update(block.tied_columns)
        return sorted(columns)

    def _refocus(self, power: float, pools: Sequence[int]) -> None:
        """Cross-entropy steps on the surrogate, which cost no simulation."""
        coordinates, columns, random = self._coordinates, self.columns, self._random
        near = Mixture(
            coordinates, [(1, around(coordinates, columns, point)) for point in self._landmarks]
        )
        for step, size in enumerate(pools):
            parts = [
                *self.focus.loosened().parts(0.4),
                *self.focus.parts(0.3 if step else 0.01),
                *near.parts(0.15 if step else 0.4),
                (0.15, wide(coordinates, columns)),
            ]
            source = Mixture(coordinates, parts)
            pool = source.sample(size, random)
            pool = pool[self._features.legal(pool, set(columns))]
            if len(pool) <= _CAPPED:
                continue
            logs = power * log_ndtr(-self._safety(pool)) - source.log_ratio(pool)
            weights = np.exp(np.minimum(logs - np.sort(logs)[-_CAPPED], 0))
            kept = weights > 1e-3
            self.focus = fitted(
                coordinates, columns, pool[kept], weights[kept], _MOST_COMPONENTS, random
            )

    @property
    def _safety(self) -> Callable[[Floats], Floats]:
        """How far above the limit points' scores are expected, in standard deviations.

        The function keeps to the present surrogate, whatever is learnt later.
        """
        surrogate, limit = self._surrogate, self._limit
        assert surrogate

        def safety(points: Floats) -> Floats:
            mean, deviation = surrogate.predict(self._features.of(points))
            return (mean - limit) / deviation

        return safety

    def _neglected(self, failures: Floats) -> Sequence[Floats]:
        """Failures that lie apart from the focus and from each other: perhaps other regions."""
        covered, chosen = self.focus.loosened().log_ratio(failures), []
        for _ in range(min(len(failures), _MOST_COMPONENTS)):
            chosen.append(point := failures[np.argmin(covered)])
            near = around(self._coordinates, self.columns, point)
            covered = np.logaddexp(covered, near.log_ratio(failures, self._coordinates))
        return chosen


def _scores(margins: Floats, log_weights: Floats) -> tuple[Floats, float]:
    """Margins as standard normal scores of how rare each is, and the score to aim for.

    On that scale the margin's unit and bends are gone, and one that follows one draw is a straight
    line. The aim is where failures begin or, while there is none, the lowest score so far.
    """
    finite = margins[np.isfinite(margins)]
    margins = np.clip(margins, min(finite.min(), -1e-300), finite.max())
    logs = log_weights - logsumexp(log_weights)
    passes = margins[margins >= 0]
    knots = np.quantile(passes, np.linspace(0, 1, _KNOTS) ** 1.5, method="nearest")
    knots = np.unique(knots)

    def score(margin: float) -> float:
        shares = (margins < margin) + (margins == margin) / 2
        return float(np.clip(ndtri_exp(min(logsumexp(logs, b=shares), -1e-3)), -8, 3))

    levels = np.array([score(knot) for knot in knots])
    scores = np.interp(margins, knots, levels)
    limit = float(levels[0])
    if (failed := margins < 0).any():
        # Failures go on down the slope that the nearest passes had.
        slope = (levels[1] - levels[0]) / (knots[1] - knots[0]) if len(knots) > 1 else 1.0
        limit -= min(slope * knots[0], 0.5)
        scores[failed] = limit + _DEEPEST * np.tanh(slope * margins[failed] / _DEEPEST)
    return _levelled(scores), float(_levelled(np.array(limit)))


def _levelled(scores: Floats) -> Floats:
    return scores - (1 - _BULK_SLOPE) * np.logaddexp(0, 2 * (scores - _BULK)) / 2
