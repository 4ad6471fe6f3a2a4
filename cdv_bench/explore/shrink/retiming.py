"""Dropping a round shifts all that follows in time, so a coincidence must be found again."""

from collections.abc import Callable, Generator
from math import inf
from random import Random

from cdv_bench.explore.shrink import edits
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.space import Space

_NEAR_MISS = 0.6  # of the widest margin seen
_PATIENCE = 8  # tries in a row that come no nearer

Tries = Generator[Scenario, float | None, None]
Edit = Callable[[Scenario, Space, Random], Scenario]


def revivals(short: Scenario, space: Space, random: Random) -> Tries:
    """Endless variants of a test that no longer fails. It is sent the margin of each."""

    def climb(nearest: Scenario, least: float, edit: Edit, patience: float) -> Tries:
        fruitless = 0
        while fruitless < patience:
            margin = yield (candidate := edit(nearest, space, random))
            fruitless = 0 if margin is not None and margin < least else fruitless + 1
            if margin is not None and margin <= least:
                nearest, least = candidate, margin

    if not edits.is_noisy(short, space):
        yield from climb(short, inf, edits.nudged, patience=inf)
    widest = 0.0
    while True:
        margin = yield (candidate := _new_noise(short, space, random))
        widest = max(widest, margin or 0.0)
        if margin is not None and margin < _NEAR_MISS * widest:
            yield from climb(candidate, margin, _nearby, _PATIENCE)


def _new_noise(short: Scenario, space: Space, random: Random) -> Scenario:
    """Mostly more of it, too: what the failure does not need is taken out again later."""
    if random.random() < 0.8:
        short = edits.exaggerated(short, space)
    if random.random() < 0.25:
        short = edits.nudged(short, space, random)
    return edits.reseeded(short, space, random)


def _nearby(near_miss: Scenario, space: Space, random: Random) -> Scenario:
    """Wholly new noise would throw the near miss away."""
    if random.random() < 0.3:
        return edits.nudged(near_miss, space, random)
    return edits.reseeded(near_miss, space, random, share=0.5)
