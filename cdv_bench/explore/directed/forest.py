"""A small randomised forest: the cheap guess at what a simulation would give.

It is refitted after every batch, on tens to hundreds of rows, and asked thousands of small
questions. A general library's cost per call would exceed that of the simulations it saves.
"""

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

LEVELS = 32  # few enough that one histogram tries every split of every column
Levels = NDArray[np.intp]

_TREES, _TREES_WHEN_THIN, _THIN = 4, 10, 40  # on few rows, trees are cheap and disagree more
_DEPTH = 8  # every prediction takes this many steps
_PRIOR_ROWS = 0.5  # each node's mean is drawn towards its parent's by this many rows
_RIDGE = 20.0  # strong, since there are often more columns than rows
_DOUBT = 0.06  # trust that a column loses for each doubling of its values
_JITTER = 0.15  # the least by which trees differ in the columns that they favour


class Forest:
    """Regresses `targets[rows, outputs]` on `features[rows, columns]`, whole numbers below LEVELS.

    With one-hot targets the outputs are the probabilities of the classes. Trees are poor at
    sums, such as a time that is made of several delays, so a linear fit is one more column.
    `trust` scales each column's gain, for what is known beforehand of its relevance.
    """

    def __init__(
        self,
        features: Levels,
        targets: Floats,
        random: np.random.Generator,
        trust: Floats | None = None,
    ) -> None:
        self._random = random
        self._centre, self._slopes, held_out = _linear_fit(features, targets)
        self._cuts = np.quantile(held_out, np.linspace(0, 1, LEVELS - 1))
        features = np.column_stack([features, np.searchsorted(self._cuts, held_out)])
        # A column with many values offers many splits, and so is more likely to fit by chance.
        distinct = (np.diff(np.sort(features, axis=0), axis=0) > 0).sum(axis=0)
        self._trust = 1 - _DOUBT * np.log2(1 + distinct)
        if trust is not None:
            self._trust *= np.append(trust, trust.min())
        self._nodes: list[tuple[int, int, int, int]] = []
        self._means: list[Floats] = []
        prior = np.full(targets.shape[1], targets.mean())
        trees = _TREES_WHEN_THIN if len(targets) < _THIN else _TREES
        self._roots = np.array([self._tree(features, targets, prior) for _ in range(trees)])
        self._column, self._threshold, self._low, self._high = np.array(self._nodes).T
        self._values = np.array(self._means)

    def predict(self, features: Levels) -> Floats:
        """[rows, outputs]: the mean of the trees' answers."""
        trend = ((features - self._centre) @ self._slopes).round(9)
        features = np.column_stack([features, np.searchsorted(self._cuts, trend)])
        rows = np.arange(len(features))
        node = np.repeat(self._roots[:, None], len(features), axis=1)
        for _ in range(_DEPTH):
            low = features[rows, self._column[node]] <= self._threshold[node]
            node = np.where(low, self._low[node], self._high[node])
        return self._values[node].mean(axis=0)

    def _tree(self, features: Levels, targets: Floats, prior: Floats) -> int:
        # Trees favour different columns, so they disagree wherever the data fits several.
        jitter = min(0.5, _JITTER + _THIN / 2 / len(targets))
        self._favour = self._trust * (1 - jitter * self._random.random(len(self._trust)))
        return self._grow(features, targets, prior, 0)

    def _grow(self, features: Levels, targets: Floats, prior: Floats, depth: int) -> int:
        node = len(self._nodes)
        mean = (targets.sum(axis=0) + _PRIOR_ROWS * prior) / (len(targets) + _PRIOR_ROWS)
        self._nodes.append((0, 0, node, node))  # a leaf leads to itself
        self._means.append(mean)
        if depth < _DEPTH and (split := self._best_split(features, targets)):
            low = features[:, split[0]] <= split[1]
            sides = [self._grow(features[s], targets[s], mean, depth + 1) for s in (low, ~low)]
            self._nodes[node] = (*split, sides[0], sides[1])
        return node

    def _best_split(self, features: Levels, targets: Floats) -> tuple[int, int] | None:
        varied = np.ptp(targets, axis=0) > 0
        if not varied.any():
            return None
        rows, columns = features.shape
        cells = (features + np.arange(columns) * LEVELS).ravel()
        below = _running(cells, None, columns)
        gain = (
            sum(
                _running(cells, np.repeat(output - output.mean(), columns), columns) ** 2
                for output in targets.T[varied]
            )
            * ((below > 0) & (below < rows))
            / np.maximum(below * (rows - below), 1)
        )
        gain = np.round(gain / (gain.max() or 1), 9)
        column = int(np.argmax(gain.max(axis=1) * self._favour))
        if gain[column].max() == 0:
            return None
        return column, int(self._random.choice(np.flatnonzero(gain[column] == gain[column].max())))


def _linear_fit(features: Levels, targets: Floats) -> tuple[Floats, Floats, Floats]:
    """Ridge regression: the centre, the slopes, and each row's fit had it been left out."""
    ordinal = targets @ np.arange(1, targets.shape[1] + 1)
    ordinal -= ordinal.mean()
    centre, scale = features.mean(axis=0), np.maximum(features.std(axis=0), 0.3)
    scaled = (features - centre) / scale
    solver = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(centre)), scaled.T)
    slopes, leverage = solver @ ordinal, np.einsum("ij,ji->i", scaled, solver)
    held_out = (scaled @ slopes - leverage * ordinal) / (1 - leverage)
    return centre, slopes / scale, held_out.round(9)


def _running(cells: Levels, weights: Floats | None, columns: int) -> Floats:
    """For each column and threshold, the sum of the weights of the rows at or below it."""
    sums = np.bincount(cells, weights, columns * LEVELS).reshape(columns, LEVELS)
    return sums.cumsum(axis=1, dtype=np.float64)
