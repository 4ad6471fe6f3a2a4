"""A Gaussian process that learns which features matter, and how they move a margin."""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from cdv_bench.core.trace import Floats

_MOST_TUNED_ON = 220  # points; tuning takes the cube of their number, and more gained little
_STEPS = 20  # of tuning, which goes on from where the last round left it
_SPARSITY = 2.0  # the price of a feature's relevance, in units of log likelihood
_FAINT = 1e-3  # a relevance that was lost starts again from here, or it could never return
_AT_ONCE = 200  # points predicted together, so that their matrices stay in the cache
_LOG_BOUNDS = (-14.0, 3.0)
_LEAST_NOISE = 1e-3  # a variance, which keeps the matrices well conditioned in single precision


class Surrogate:
    """Its kernel is a linear one plus a Matérn 3/2, over features scaled by their relevance.

    `earlier` is the last round's surrogate. `surprises` has how far each target lies from what the
    other points predict for it, in standard deviations.
    """

    def __init__(
        self,
        features: Floats,
        targets: Floats,
        earlier: "Surrogate | None",
        random: np.random.Generator,
    ) -> None:
        self._level = targets.mean()
        self._centre = features.mean(axis=0)
        features, targets = features - self._centre, targets - self._level
        width = features.shape[1]
        start = np.log([*[0.1 / width] * width, 2.0, 2.0, 0.1])
        if earlier:
            start = earlier._settings.copy()
            start[:width] = np.maximum(start[:width], np.log(min(_FAINT, 0.1 / width)))
            start[width:] = np.maximum(start[width:], np.log([0.3, 0.3, 0.01]))
        # The lowest third are all taken: it is among them that the relevance has to be right.
        order, lowest = np.argsort(targets), _MOST_TUNED_ON // 3
        some = np.concatenate([order[:lowest], random.permutation(order[lowest:])])[:_MOST_TUNED_ON]
        self._settings: Floats = minimize(
            _cost,
            start,
            (features[some], targets[some]),
            "L-BFGS-B",
            jac=True,
            bounds=[_LOG_BOUNDS] * len(start),
            options={"maxfun": _STEPS * (1 if earlier else 2)},
        ).x
        self._scale = np.exp(self._settings[:width] / 2)
        self._curved, self._linear, noise = np.exp(self._settings[width:]).tolist()
        self._noise = noise + _LEAST_NOISE
        known = features * self._scale
        covariance = self._kernel(known, known) + self._noise * np.eye(len(known))
        whitening = lapack.dtrtri(np.linalg.cholesky(covariance), lower=1)[0]
        pull = whitening.T @ (whitening @ targets)
        self.surprises: Floats = pull / np.linalg.norm(whitening, axis=0)
        self._known, self._pull = known.astype(np.float32), pull.astype(np.float32)
        self._whitening = whitening.T.astype(np.float32)

    def mean(self, features: Floats) -> Floats:
        return self._level + self._kernel(self._scaled(features), self._known) @ self._pull

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """The mean and standard deviation of a new test's target."""
        parts = np.array_split(self._scaled(features), 1 + len(features) // _AT_ONCE)
        means, deviations = zip(*map(self._predict, parts), strict=True)
        return np.concatenate(means), np.concatenate(deviations)

    def _predict(self, points: Floats) -> tuple[Floats, Floats]:
        shared = self._kernel(points, self._known)
        white = shared @ self._whitening
        prior = 1 + self._curved + self._linear * (points**2).sum(axis=1)
        variance = np.maximum(prior - np.einsum("ij,ij->i", white, white), 0) + self._noise
        return self._level + shared @ self._pull, np.sqrt(variance, dtype=float)

    def _scaled(self, features: Floats) -> Floats:
        return ((features - self._centre) * self._scale).astype(np.float32)

    def _kernel(self, these: Floats, those: Floats) -> Floats:
        products = these @ those.T
        apart = _apart(these, those, products)
        return 1 + self._curved * (1 + apart) * np.exp(-apart) + self._linear * products


def _apart(these: Floats, those: Floats, products: Floats) -> Floats:
    squares = (these**2).sum(axis=1)[:, None] + (those**2).sum(axis=1) - 2 * products
    return np.sqrt(3 * np.maximum(squares, 0))


def _cost(settings: Floats, features: Floats, targets: Floats) -> tuple[float, Floats]:
    """Minus the log marginal likelihood, with a price on relevance, and the gradient of that."""
    scale, (curved, linear, noise) = np.exp(settings[:-3] / 2), np.exp(settings[-3:])
    points = features * scale
    products = points @ points.T
    apart = _apart(points, points, products)
    decay = curved * np.exp(-apart)
    matern = (1 + apart) * decay
    covariance = 1 + matern + linear * products
    covariance.flat[:: len(points) + 1] += noise + _LEAST_NOISE
    root = np.linalg.cholesky(covariance)
    lower = lapack.dpotri(root, lower=1)[0]
    inverse = lower + np.tril(lower, -1).T
    pull = inverse @ targets
    cost = targets @ pull / 2 + np.log(np.diag(root)).sum() + _SPARSITY * scale.sum()
    slope = (inverse - np.outer(pull, pull)) / 2  # of the cost, by each entry of the covariance
    bent = slope * decay
    by_feature = ((linear * slope + 3 * bent) @ points * points).sum(axis=0)
    by_feature += _SPARSITY * scale / 2 - 3 * bent.sum(axis=0) @ points**2
    others = [np.vdot(slope, matern), linear * np.vdot(slope, products), noise * np.trace(slope)]
    return cost, np.concatenate([by_feature, others])
