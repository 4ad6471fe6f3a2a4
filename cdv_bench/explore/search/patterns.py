"""Beliefs and values that move together, a whole group at a time.

Independent draws average out, so they almost never give a test that is slow throughout.
"""

from collections.abc import Iterator
from random import Random

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.search.profile import Draft, rounds
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.variation import Variation

_POOL, _LONGEST = 48, 12
_FAMILY_ALIKE, _FAMILY_UNWEIGHTED = 0.4, 0.2
_BY_NAME = 0.7
_SCATTERED, _LEVEL = 0.6, 0.05  # of the groups; the others go to a bound
_BLUR, _NUDGE, _NUDGED = 0.05, 0.12, 0.25


def long_tests(variation: Variation, random: Random) -> Iterator[AbstractTest]:
    """Endlessly, those with the most rounds: each round is one more chance to fail."""
    while True:
        pool = [_patterned_test(variation, random) for _ in range(_POOL)]
        longest = sorted(pool, key=lambda test: rounds(test.actions))[-_LONGEST:]
        yield from random.sample(longest, _LONGEST)


def _patterned_test(variation: Variation, random: Random) -> AbstractTest:
    """A family is the beliefs of one name, such as `bored(1)` and `bored(2)`."""
    if not variation.agents:
        return variation.abstract(random)
    families: dict[str, tuple[float, float]] = {}
    beliefs = {}
    for name, domain in variation.agents.beliefs.domains.items():
        kind, level = families.setdefault(name.split("(")[0], (random.random(), random.random()))
        if kind < _FAMILY_ALIKE + _FAMILY_UNWEIGHTED:
            beliefs[name] = domain.at(level if kind < _FAMILY_ALIKE else random.random())
    return variation.believing(variation.agents.choose(random, beliefs), random)


def patterned(draft: Draft, count: int, random: np.random.Generator) -> Floats:
    """Rows of positions in which each group is scattered, at one level, or at a bound."""
    return _patterns(_chances(draft, count, random), random)


def varied(draft: Draft, row: Floats, count: int, random: np.random.Generator) -> Floats:
    """Copies of a row, each with up to half of its groups nudged or given a new pattern."""
    chances = _chances(draft, count, random)
    nudged = random.normal(row, _NUDGE, chances[0].shape).clip(0, 1)
    new = np.where(random.random((count, 1)) < _NUDGED, nudged, _patterns(chances, random))
    return np.where(chances[2] < random.random((count, 1)) / 2, new, row)


def _chances(draft: Draft, count: int, random: np.random.Generator) -> Floats:
    """[3, rows, draws]: uniform numbers, equal within a group."""
    by_name, by_action = draft.groups
    groups = np.where(random.random((count, 1)) < _BY_NAME, by_name, by_action)
    numbers = random.random((3, count, groups.max(initial=0) + 1))
    return numbers[:, np.arange(count)[:, None], groups]


def _patterns(chances: Floats, random: np.random.Generator) -> Floats:
    kind, level, _ = chances
    together = random.normal(np.where(kind < _SCATTERED + _LEVEL, level, level.round()), _BLUR)
    return np.where(kind < _SCATTERED, random.random(kind.shape), together.clip(0, 1))
