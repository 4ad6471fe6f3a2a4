"""Draws to ask a predictor about, as positions from 0 to 1 in their domains."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.explore.slots import Slot
from cdv_bench.generate.domains import Choice, Domain, Range, Sometimes

_QUANTILES = 200
_OVERHANG = 0.2  # of a range, at each end: what is drawn there is drawn at the bound
_CALM = 0.9  # of the guesses at a misbehaviour leave it off, as it mostly spoils what was aimed at
_NUDGE = 0.15  # of a range
_NUDGED = 0.3  # of the trials
_APART, _BY_NAME = 0.4, 0.45  # of the trials; in the others all draws move together
_CHANCES = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
_ALL_OVER = (_CHANCES * (1 + 2 * _OVERHANG) - _OVERHANG).clip(0, 1)


def _is_smooth(domain: Domain) -> bool:
    if isinstance(domain, Choice):
        return all(isinstance(kind, Range) for kind in domain.classes)
    return True


@cache
def _quantiles(domain: Domain) -> Floats:
    """Ranges favour their bounds, and other choices keep their weights."""
    if _is_smooth(domain):
        return _ALL_OVER
    if isinstance(domain, Sometimes):
        off = 1 / len(domain.classes)
        on = off + (1 - off) * (_CHANCES - _CALM) / (1 - _CALM)
        return np.where(_CHANCES < _CALM, off / 2, on)
    return np.array([domain.position(domain.pick(chance)) for chance in _CHANCES.tolist()])


class Guesses:
    """For the draws in some `slots`. Each method gives [trials, slots].

    Those that are known to `matter` are guessed all over their domains, whatever the weights.
    """

    def __init__(
        self, slots: Sequence[Slot], random: np.random.Generator, matter: NDArray[np.bool_]
    ) -> None:
        self._slots, self._random = slots, random
        self._table = np.reshape([_quantiles(domain) for _, _, domain in slots], (-1, _QUANTILES))
        self._table[matter] = _ALL_OVER

    def fresh(self, trials: int) -> Floats:
        return self._at(self._random.random((trials, len(self._slots))))

    def about(self, positions: Floats, trials: int) -> Floats:
        """Some draws are nudged or drawn anew. Often those of one name, or all, move together."""
        random, shape = self._random, (trials, len(positions))
        names = [name for _, name, _ in self._slots]
        is_smooth = np.array([_is_smooth(domain) for _, _, domain in self._slots])
        way, apart = random.random((trials, 1)), np.arange(len(names))
        together = np.where(way < _APART + _BY_NAME, list(map(names.index, names)), 0)
        units = np.arange(trials)[:, None], np.where((way < _APART) | ~is_smooth, apart, together)
        nudged = (positions + is_smooth * random.normal(0, _NUDGE, shape)[units]).clip(0, 1)
        drawn = self._at(random.random(shape)[units])
        moved = np.where(random.random((trials, 1)) < _NUDGED, nudged, drawn)
        changes = random.random(shape)[units] < random.uniform(0.15, 1, (trials, 1))
        return np.where(changes, moved, positions)

    def _at(self, chances: Floats) -> Floats:
        cells, within = np.divmod(chances * _QUANTILES, 1)
        positions = self._table[np.arange(len(self._table)), cells.astype(np.intp)]
        # Without this, a bin narrower than a quantile could never be guessed.
        blur = (within - 0.5) * (1 + 2 * _OVERHANG) / _QUANTILES
        return np.where((positions > 0) & (positions < 1), positions + blur, positions).clip(0, 1)
