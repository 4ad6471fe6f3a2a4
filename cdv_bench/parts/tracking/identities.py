"""Which id a tracker gives to whom: a new one after a loss, and at times another's."""

from collections.abc import Mapping
from itertools import combinations, count
from math import dist
from random import Random

from cdv_bench.core.trace import Floats

# Within this many metres, an arm's length and a bit, two skeletons can be taken for each other.
SWAP_RANGE = 1.0


class Identities:
    """Ids are `b1`, `b2`... in the order that tracks begin, and none is used again.

    A track outlives `memory` seconds unseen. Each time that two people meet, their ids are
    exchanged with the chance `swaps`.
    """

    def __init__(self, memory: float, swaps: float, random: Random) -> None:
        self._memory, self._chance, self._random = memory, swaps, random
        self._ids: dict[int, str] = {}
        self._unseen_since: dict[int, float] = {}
        self._together: set[tuple[int, int]] = set()
        self._numbers = count(1)
        self.swapped = 0

    def assign(self, found: Mapping[int, Floats], now: float) -> Mapping[int, str]:
        """The ids by person, given where each one is that was `found` in this picture."""
        for person in [person for person in self._ids if person not in found]:
            if now - self._unseen_since.setdefault(person, now) >= self._memory:
                del self._ids[person]
        for person in found:
            self._unseen_since.pop(person, None)
            if person not in self._ids:
                self._ids[person] = f"b{next(self._numbers)}"
        for first, second in combinations(found, 2) if self._chance else ():
            if dist(found[first], found[second]) > SWAP_RANGE:
                self._together.discard((first, second))
            elif (first, second) not in self._together:
                self._together.add((first, second))
                if self._random.random() < self._chance:
                    self._ids[first], self._ids[second] = self._ids[second], self._ids[first]
                    self.swapped += 1
        return self._ids
