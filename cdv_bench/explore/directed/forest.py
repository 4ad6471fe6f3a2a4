"""A small randomised forest: the cheap guess at what a simulation would give.

It is refitted often, on tens to hundreds of rows, and asked thousands of small questions. A
general library's cost per call would exceed that of the simulations it saves.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

_Levels = NDArray[np.intp]

_LEVELS = 32  # of a column: few enough that one histogram tries every split of every column
_TREES, _TREES_WHEN_THIN, _THIN = 5, 10, 40  # on few rows, trees are cheap and disagree more
_DEPTH = 7
_PRIOR_ROWS = 0.5  # each node's mean is drawn towards its parent's by this many rows
_RIDGE = 20.0  # strong, since there are often more columns than rows
_DOUBT = 0.04  # trust that a column loses for each doubling of its values
_JITTER = 0.25  # the least by which trees differ in the columns that they favour
# The chi-squared that the best of some hundred columns reaches by chance. A climb would seek out
# the splits below it, and so be led by noise.
_CHANCE_FIT = 10.0


class Forest:
    """Regresses `targets[rows, outputs]` on `features[rows, columns]`.

    With one-hot targets the outputs are the probabilities of the classes. Trees are poor at
    sums, so a linear fit is one more column. `trust` scales each column's gain, for what is known
    beforehand of its relevance.
    """

    def __init__(
        self,
        features: Floats,
        targets: Floats,
        random: np.random.Generator,
        trust: Floats | None = None,
    ) -> None:
        self._random = random
        features = features.round(6)  # sums of the same times can differ in their last digit
        varied = np.flatnonzero(np.ptp(features, axis=0) > 0)
        self._slopes = np.zeros(features.shape[1])
        self._slopes[varied], held_out = _linear_fit(features[:, varied], targets)
        self._columns = np.append(varied, features.shape[1])
        self._features = np.column_stack([features[:, varied], held_out])
        self._targets = targets
        levels = np.column_stack([_levels(column) for column in self._features.T])
        self._cells = levels + np.arange(levels.shape[1]) * _LEVELS
        # A column with many values offers many splits, and so is more likely to fit by chance.
        self._trust = 1 - _DOUBT * np.log2(1 + levels.max(axis=0))
        if trust is not None:
            self._trust *= np.append(trust[varied], trust.min())
        self._nodes: list[tuple[int, float, int, int]] = []
        self._means: list[Floats] = []
        self._depth = 0
        self._gains: dict[bytes, tuple[Floats, _Levels]] = {}  # trees often share their top
        trees = _TREES_WHEN_THIN if len(targets) < _THIN else _TREES
        self._roots = np.array([[self._tree()] for _ in range(trees)])
        nodes = np.array(self._nodes)
        self._column, self._threshold = nodes[:, 0].astype(np.intp), nodes[:, 1].copy()
        self._children = nodes[:, 2:].astype(np.intp).ravel()
        self._values = np.array(self._means) / trees
        # The columns on which more than one tree splits first or second.
        tops = [
            {*self._column[[root, *self._children[2 * root : 2 * root + 2]]]}
            for [root] in self._roots
        ]
        self.decisive = [c for c, n in Counter(c for top in tops for c in top).items() if n > 1]
        self._used, self._column = np.unique(self._column, return_inverse=True)
        del self._features, self._targets, self._cells, self._gains

    def predict(self, features: Floats) -> Floats:
        """[rows, outputs]: the mean of the trees' answers."""
        used = features.take(self._used, axis=1, mode="clip")
        if self._used[-1] == len(self._slopes):
            used[:, -1] = (features @ self._slopes).round(9)
        starts, node = np.arange(0, used.size, used.shape[1]), self._roots
        for _ in range(self._depth or 1):
            high = used.take(starts + self._column[node]) > self._threshold[node]
            node = self._children[2 * node + high]
        return self._values[node].sum(axis=0)

    def _tree(self) -> int:
        # Trees favour different columns, so they disagree wherever the data fits several.
        jitter = min(0.5, _JITTER + _THIN / 2 / len(self._targets))
        self._favour = self._trust * (1 - jitter * self._random.random(len(self._trust)))
        prior = np.full(self._targets.shape[1], self._targets.mean())
        return self._grow(np.arange(len(self._targets)), prior, 0)

    def _grow(self, rows: _Levels, prior: Floats, depth: int) -> int:
        node, self._depth = len(self._nodes), max(self._depth, depth)
        mean = (self._targets[rows].sum(axis=0) + _PRIOR_ROWS * prior) / (len(rows) + _PRIOR_ROWS)
        self._nodes.append((0, 0.0, node, node))  # a leaf leads to itself
        self._means.append(mean)
        if depth < _DEPTH and (split := self._best_split(rows)):
            column, threshold = split
            low = self._features[rows, column] <= threshold
            sides = [self._grow(rows[side], mean, depth + 1) for side in (low, ~low)]
            self._nodes[node] = (int(self._columns[column]), threshold, sides[0], sides[1])
        return node

    def _best_split(self, rows: _Levels) -> tuple[int, float] | None:
        targets = self._targets[rows]
        targets = targets[:, np.ptp(targets, axis=0) > 0]
        if not targets.size:
            return None
        targets = targets - targets.mean(axis=0)
        if (key := rows.tobytes()) not in self._gains:
            self._gains[key] = _best_cuts(self._cells[rows], targets)
        gains, cuts = self._gains[key]
        column = int(np.argmax(gains * self._favour))
        if gains[column] == 0:
            return None
        low = self._cells[rows, column] <= column * _LEVELS + cuts[column]
        between = targets[low].sum(axis=0) ** 2 * len(rows) / (low.sum() * (~low).sum())
        if (between / targets.var(axis=0)).max() < min(_CHANCE_FIT, 0.4 * len(rows)):
            return None
        values = self._features[rows, column]
        below, above = values[low].max(), values[~low].min()
        return column, float(below + (above - below) * self._random.uniform(0.05, 0.95))


def _levels(column: Floats) -> _Levels:
    values, ranks = np.unique(column, return_inverse=True)
    return ranks * min(len(values), _LEVELS) // len(values)


def _best_cuts(cells: _Levels, centred: Floats) -> tuple[Floats, _Levels]:
    """For each column, what its best split gains as a share of the best of all, and where it is."""
    rows, columns = cells.shape
    below = _running(cells.ravel(), None, columns)
    sums = [_running(cells.ravel(), np.repeat(y, columns), columns) for y in centred.T[:-1]]
    # One-hot outputs add up to nothing once they are centred, which gives the last for free.
    is_one_hot = sums and np.allclose(centred.sum(axis=1), 0)
    last = np.repeat(centred[:, -1], columns)
    sums.append(sum(sums[1:], sums[0]) if is_one_hot else _running(cells.ravel(), last, columns))
    sizes = below * (rows - below)
    gain = sum(own**2 for own in sums) * (sizes > 0) / np.maximum(sizes, 1)
    gain = np.round(gain / (gain.max() or 1), 9)
    return gain.max(axis=1), gain.argmax(axis=1)


def _linear_fit(features: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Ridge regression: the slopes, and each row's fit had it been left out."""
    ordinal = targets @ np.arange(1, targets.shape[1] + 1)
    ordinal -= ordinal.mean()
    centre, scale = features.mean(axis=0), features.std(axis=0)
    scaled = (features - centre) / scale
    solver = np.linalg.solve(scaled.T @ scaled + _RIDGE * np.eye(len(centre)), scaled.T)
    slopes, leverage = solver @ ordinal, np.einsum("ij,ji->i", scaled, solver)
    held_out = (scaled @ slopes - leverage * ordinal) / (1 - leverage)
    return slopes / scale, (held_out + centre @ (slopes / scale)).round(6)


def _running(cells: _Levels, weights: Floats | None, columns: int) -> Floats:
    """For each column and threshold, the sum of the weights of the rows at or below it."""
    sums = np.bincount(cells, weights, columns * _LEVELS).reshape(columns, _LEVELS)
    return sums.cumsum(axis=1, dtype=np.float64)
