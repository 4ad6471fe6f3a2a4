"""A guess at a scenario's score, and the doubt in it, from the cases that were simulated."""

import numpy as np

from cdv_bench.core.trace import Floats

_CURVED = 0.3  # the variance that is not linear in the profile
_NOISE = 0.2  # the variance that no profile explains, such as that from the seeds
_UNTRIGGERED = 0.3  # standard deviations below the lowest score


class Surrogate:
    """A Gaussian process. It is mostly linear, so its doubt is greatest in untried corners.

    `profiles` begin with one for each of `scores`, where minus infinity is a case that had none.
    The rest are still to be simulated: they only lessen the doubt around them.
    """

    def __init__(self, profiles: Floats, scores: Floats, weights: Floats) -> None:
        self._centre = profiles[: len(scores)].sum(axis=0) / max(len(scores), 1)
        self._scale = weights**0.5
        self._known = (profiles - self._centre) * self._scale
        covariance = _kernel(self._known, self._known) + _NOISE * np.eye(len(profiles))
        self._inverse = np.linalg.inv(covariance)
        self._pull = np.linalg.solve(covariance[: len(scores), : len(scores)], _tamed(scores))

    def predict(self, profiles: Floats) -> tuple[Floats, Floats]:
        """Each guess and its standard deviation, both in standard deviations of the scores."""
        points = (profiles - self._centre) * self._scale
        shared = _kernel(points, self._known)
        explained = (shared @ self._inverse * shared).sum(axis=1)
        variance = 1 + (points**2).sum(axis=1) + _CURVED - explained
        return shared[:, : len(self._pull)] @ self._pull, np.maximum(variance, 0) ** 0.5


def _kernel(these: Floats, those: Floats) -> Floats:
    products = these @ those.T
    distances = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * products
    return 1 + products + _CURVED * np.exp(-distances)


def _tamed(scores: Floats) -> Floats:
    """Half the score and half its rank, so that neither its unit nor an outlier does harm."""
    had = np.isfinite(scores)
    if not had.any():
        return np.zeros(len(scores))
    values = np.zeros(len(scores))
    values[had] = _standard(scores[had])
    values[~had] = values[had].min() - _UNTRIGGERED
    ranks = (values[:, None] > values).sum(axis=1) - (values[:, None] < values).sum(axis=1)
    return (_standard(values) + _standard(ranks)) / 2


def _standard(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() if np.ptp(values) else np.inf)
