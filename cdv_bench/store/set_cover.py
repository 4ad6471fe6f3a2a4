"""The fewest sets whose union is that of all. Sets are the bits of integers."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

_STEPS = 20_000
_BRANCHES = 16


def smallest_cover(sets: Sequence[int]) -> list[int]:
    """Indices, earlier ones preferred. The search is cut off, so a large cover may not be least."""
    holders: dict[int, list[int]] = {}
    for index in _distinct(sets):
        for bit in _bits(sets[index]):
            holders.setdefault(bit, []).append(index)
    rarest_first = sorted(holders, key=lambda bit: len(holders[bit]))
    best: list[int] | None = None
    pending: list[tuple[int, list[int]]] = [(reduce(or_, sets, 0), [])]
    steps = 0
    while pending and (best is None or (steps := steps + 1) < _STEPS):
        missing, chosen = pending.pop()
        if not missing:
            best = chosen if best is None or len(chosen) < len(best) else best
        elif best is None or len(chosen) + 1 < len(best):
            options = holders[next(bit for bit in rarest_first if bit & missing)]
            by_gain = sorted(options, key=lambda i: ((sets[i] & missing).bit_count(), -i))
            pending += [(missing & ~sets[i], [*chosen, i]) for i in by_gain[-_BRANCHES:]]
    return sorted(_without_spares(best or [], sets))


def _distinct(sets: Sequence[int]) -> list[int]:
    """The first of each distinct set."""
    return sorted({each: index for index, each in reversed(list(enumerate(sets)))}.values())


def _without_spares(chosen: list[int], sets: Sequence[int]) -> list[int]:
    kept = list(chosen)
    for index in reversed(chosen):
        if not sets[index] & ~reduce(or_, (sets[other] for other in kept if other != index), 0):
            kept.remove(index)
    return kept


def _bits(number: int) -> list[int]:
    return [1 << place for place in range(number.bit_length()) if number >> place & 1]
