"""Distributions of points, whose densities are known exactly as ratios to the declared one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.rare.coordinates import Coordinates, draw_classes

# A failure that lies 4.3 standard deviations out, 1 in 100,000, is met by one wide test in 23.
_WIDE = 2.5
_ROUNDS_OF_EM = 4  # after a start that is spread out, more gained nothing
# A proposal much narrower than the failures gives rare, huge weights.
_LEAST_VARIANCE, _INFLATION = 0.1, 1.2


@dataclass(frozen=True)
class Component:
    """Normal in the columns `scores`, with `tables` for some classes, and as declared elsewhere."""

    scores: Sequence[int] = ()
    mean: Floats = field(default_factory=lambda: np.zeros(0))
    covariance: Floats = field(default_factory=lambda: np.eye(0))
    tables: Mapping[int, Floats] = field(default_factory=dict)

    @cached_property
    def _root(self) -> Floats:
        return np.linalg.cholesky(self.covariance).astype(float)

    @cached_property
    def _whitening(self) -> Floats:
        return np.linalg.inv(self._root).astype(float).T

    def steer(self, points: Floats, random: np.random.Generator) -> Floats:
        """Turn points that are as declared into points from this component."""
        points[:, self.scores] = self.mean + points[:, self.scores] @ self._root.T
        for column, table in self.tables.items():
            points[:, column] = draw_classes(table, len(points), random)
        return points

    def log_ratio(self, points: Floats, coordinates: Coordinates) -> Floats:
        scores = points[:, self.scores]
        white = (scores - self.mean) @ self._whitening
        ratio = np.einsum("ij,ij->i", scores - white, scores + white) / 2
        for column, shares in _split(coordinates, self.tables)[1].items():
            ratio += np.log(self.tables[column] / shares)[points[:, column].astype(int)]
        return ratio - np.log(np.diag(self._root)).sum()

    def loosened(self, coordinates: Coordinates) -> "Component":
        """With no direction narrower than declared, so that weights beyond its mean are bounded."""
        variances, axes = np.linalg.eigh(self.covariance)
        _, classes = _split(coordinates, self.tables)
        tables = {c: 0.7 * self.tables[c] + 0.3 * shares for c, shares in classes.items()}
        return replace(self, covariance=axes * np.maximum(variances, 1) @ axes.T, tables=tables)


class Mixture:
    def __init__(self, coordinates: Coordinates, parts: Iterable[tuple[float, Component]]) -> None:
        self._coordinates = coordinates
        shares, self.components = zip(*parts, strict=True)
        self.shares = np.divide(shares, sum(shares))

    def parts(self, share: float) -> list[tuple[float, Component]]:
        """Its components, to make up this share of another mixture."""
        return list(zip(share * self.shares, self.components, strict=True))

    def loosened(self) -> "Mixture":
        parts = ((share, part.loosened(self._coordinates)) for share, part in self.parts(1))
        return Mixture(self._coordinates, parts)

    def sample(self, count: int, random: np.random.Generator) -> Floats:
        points = self._coordinates.nominal(count, random)
        owners = draw_classes(self.shares, count, random)
        for number, component in enumerate(self.components):
            points[owners == number] = component.steer(points[owners == number], random)
        return points

    def log_ratio(self, points: Floats) -> Floats:
        """The logarithm of its density over the declared one. A weight is one over that ratio."""
        terms = self.log_terms(points)
        largest = terms.max(axis=0)
        return largest + np.log(np.exp(terms - largest).sum(axis=0))

    def log_terms(self, points: Floats) -> Floats:
        ratios = [part.log_ratio(points, self._coordinates) for part in self.components]
        return np.log(self.shares)[:, None] + ratios


def wide(coordinates: Coordinates, columns: Iterable[int]) -> Component:
    """It favours extreme values and unlikely classes, in every direction alike."""
    scores, classes = _split(coordinates, columns)
    tables = {column: (shares + 1 / len(shares)) / 2 for column, shares in classes.items()}
    return Component(scores, np.zeros(len(scores)), _WIDE**2 * np.eye(len(scores)), tables)


def around(coordinates: Coordinates, columns: Iterable[int], point: Floats) -> Component:
    scores, classes = _split(coordinates, columns)
    tables = {
        column: 0.2 * shares + 0.8 * (np.arange(len(shares)) == point[column])
        for column, shares in classes.items()
    }
    return Component(scores, point[scores], np.eye(len(scores)), tables)


def fitted(
    coordinates: Coordinates,
    columns: Sequence[int],
    points: Floats,
    weights: Floats,
    most: int,
    random: np.random.Generator,
) -> Mixture:
    """At most `most` components for weighted points, by expectation and maximisation."""
    # Scaled to add up to the effective number of points, which says how far to trust them.
    weights = weights * weights.sum() / (weights @ weights)
    count = int(np.clip(weights.sum() / (5 + len(columns)), min(3, most), most))
    starts = _far_apart(coordinates, columns, points, weights, count, random)
    mixture = Mixture(coordinates, [(1, around(coordinates, columns, start)) for start in starts])
    for _ in range(_ROUNDS_OF_EM):
        owned = softmax(mixture.log_terms(points), axis=0) * weights
        parts = [
            (own.sum(), _component(coordinates, columns, points, own))
            for own in owned
            if own.sum() > 1e-3
        ]
        mixture = Mixture(coordinates, parts)
    # A small region gets more than its share, since its size is the least sure.
    return Mixture(coordinates, [(share**0.7, part) for share, part in mixture.parts(1)])


def _component(
    coordinates: Coordinates, columns: Sequence[int], points: Floats, weights: Floats
) -> Component:
    """Few points leave it as wide as declared: that counts as some points of its own."""
    scores, classes = _split(coordinates, columns)
    total, prior = weights.sum(), 2 + len(scores) ** 2 / 8
    mean = weights @ points[:, scores] / total
    offsets = points[:, scores] - mean
    scatter = (offsets.T * weights) @ offsets + prior * np.eye(len(scores))
    variances, axes = np.linalg.eigh(scatter / (total + prior))
    variances = np.maximum(
        np.minimum(_INFLATION * variances, np.maximum(variances, 1)), _LEAST_VARIANCE
    )
    tables = {}
    for column, shares in classes.items():
        seen = np.bincount(points[:, column].astype(int), weights, len(shares))
        tables[column] = (seen + 2 * shares) / (total + 2)
    return Component(scores, mean, axes * variances @ axes.T, tables)


def _far_apart(
    coordinates: Coordinates,
    columns: Sequence[int],
    points: Floats,
    weights: Floats,
    count: int,
    random: np.random.Generator,
) -> list[Floats]:
    """As k-means++ starts, but keener on distance, so that a small region gets a start too."""
    scores, classes = _split(coordinates, columns)
    starts: list[Floats] = []
    nearest = np.full(len(points), 1e6)
    while len(starts) < count and (chances := weights * nearest**2).any():
        starts.append(start := points[random.choice(len(points), p=chances / chances.sum())])
        apart = ((points[:, scores] - start[scores]) ** 2).sum(axis=1)
        apart += 4 * (points[:, list(classes)] != start[list(classes)]).sum(axis=1)
        nearest = np.minimum(nearest, apart)
    return starts


def _split(coordinates: Coordinates, columns: Iterable[int]) -> tuple[list[int], dict[int, Floats]]:
    kinds = {column: coordinates.classes[column] for column in columns}
    classes = {column: shares for column, shares in kinds.items() if shares is not None}
    return [column for column in kinds if column not in classes], classes
