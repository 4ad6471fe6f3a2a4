"""A small randomised forest: the cheap guess at what a simulation would give.

It is refitted after every batch, on tens to hundreds of rows, and asked thousands of small
questions. A general library's cost per call would exceed that of the simulations it saves.
"""

import numpy as np
from numpy.typing import NDArray

LEVELS = 32
Levels = NDArray[np.intp]
Floats = NDArray[np.float64]

_TREES = 4
_DEPTH = 8
_PRIOR_ROWS = 0.5  # each node's mean is drawn towards its parent's by this many rows
_DOUBT = 0.06
_JITTER = (
    0.15  # near-equal splits are chosen at random, so that the trees differ where data is thin
)


class Forest:
    """Regresses `targets[rows, outputs]` on `features[rows, columns]`, whole numbers below LEVELS.

    With one-hot targets the outputs are the probabilities of the classes.
    """

    def __init__(self, features: Levels, targets: Floats, random: np.random.Generator) -> None:
        self._random = random
        # A column with many values offers many splits, and so is more likely to fit by chance.
        distinct = (np.diff(np.sort(features, axis=0), axis=0) > 0).sum(axis=0)
        self._trust = 1 - _DOUBT * np.log2(1 + distinct)
        self._nodes: list[tuple[int, int, int, int]] = []
        self._means: list[Floats] = []
        prior = np.full(targets.shape[1], targets.mean())
        self._roots = np.array([self._grow(features, targets, prior, 0) for _ in range(_TREES)])
        self._column, self._threshold, self._low, self._high = np.array(self._nodes).T
        self._values = np.array(self._means)

    def each(self, features: Levels) -> Floats:
        """Every tree's answer: [trees, rows, outputs]."""
        rows = np.arange(len(features))
        node = np.repeat(self._roots[:, None], len(features), axis=1)
        for _ in range(_DEPTH):
            low = features[rows, self._column[node]] <= self._threshold[node]
            node = np.where(low, self._low[node], self._high[node])
        return self._values[node]

    def predict(self, features: Levels) -> Floats:
        return self.each(features).mean(axis=0)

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
        favour = self._trust * (1 + _JITTER * self._random.random(columns))
        column = int(np.argmax(gain.max(axis=1) * favour))
        if gain[column].max() == 0:
            return None
        return column, int(self._random.choice(np.flatnonzero(gain[column] == gain[column].max())))


def _running(cells: Levels, weights: Floats | None, columns: int) -> Floats:
    """For each column and threshold, the sum of the weights of the rows at or below it."""
    sums = np.bincount(cells, weights, columns * LEVELS).reshape(columns, LEVELS)
    return sums.cumsum(axis=1, dtype=np.float64)
