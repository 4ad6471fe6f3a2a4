"""Learns how long after a step has begun something happens, from its action and draws."""

from collections.abc import Iterable

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.directed.features import Indices, Layout, Passage

_RIDGE = 0.05  # enough to settle a fit with fewer steps than draws
_REWEIGHTINGS = 4  # towards the median, since now and then a step waits for something else
_CLOSE = 0.1  # seconds of error, below which all steps weigh the same


class Pace:
    """Each draw adds a time that is linear on either half of its domain.

    `seen` has passages, each with the number of one of its steps and the seconds to be learnt.
    `width` is the number of features.
    """

    def __init__(self, width: int, seen: Iterable[tuple[Passage, int, float]] = ()) -> None:
        self._base, self._slope, self._bend = np.zeros((3, width))
        by_action: dict[int, tuple[Indices, list[Floats], list[float]]] = {}
        for (layout, positions), step, seconds in seen:
            own = slice(*layout.slot_steps.searchsorted((step, step + 1)))
            action = int(layout.step_columns[step])
            _, draws, times = by_action.setdefault(action, (layout.slot_columns[own], [], []))
            draws.append(positions[own])
            times.append(seconds)
        for action, (columns, draws, times) in by_action.items():
            weights = _robust_fit(np.array(draws) - 0.5, np.array(times))
            self._base[action] = weights[0]
            self._slope[columns], self._bend[columns] = weights[1:].reshape(2, -1)

    def seconds(self, layout: Layout, draws: Floats) -> Floats:
        """[trials, steps], for `draws` of [trials, slots]."""
        columns, centred = layout.slot_columns, draws - 0.5
        added = centred * self._slope[columns] + abs(centred) * self._bend[columns]
        owners = layout.slot_steps[:, None] == np.arange(len(layout.actions))
        return np.maximum(self._base[layout.step_columns] + added @ owners, 0).round(6)


def _robust_fit(centred: Floats, seconds: Floats) -> Floats:
    terms = np.column_stack([np.ones(len(seconds)), centred, abs(centred)])
    ridge = np.diag([1e-9] + [_RIDGE] * (terms.shape[1] - 1))
    trust = np.ones(len(seconds))
    for _ in range(_REWEIGHTINGS):
        weighted = terms.T * trust
        weights = np.linalg.solve(weighted @ terms + ridge, weighted @ seconds)
        trust = 1 / np.maximum(abs(terms @ weights - seconds), _CLOSE)
        trust /= trust.mean()
    return weights
