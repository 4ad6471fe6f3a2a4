"""A scenario's draws as positions from 0 to 1, from which `directed` and `search` both learn."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.generate.domains import Domain, Seed
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

Slot = tuple[int, str, Domain]  # a draw's step (-1 for the whole test), name and domain


def ordered(draws: Mapping[str, Domain]) -> dict[str, Domain]:
    """Without the seeds of noise: near seeds are not alike, so nothing can be learnt of them."""
    return {name: domain for name, domain in draws.items() if not isinstance(domain, Seed)}


def slots_of(variation: Variation, actions: Sequence[str]) -> list[Slot]:
    return [slot for slot in variation.slots(actions) if not isinstance(slot[2], Seed)]


def positions_in(scenario: Scenario, slots: Iterable[Slot]) -> Floats:
    return np.array([domain.position(scenario.drawn(at, name)) for at, name, domain in slots])


def rounds(actions: Sequence[str]) -> int:
    """How often the commonest action comes."""
    return max(Counter(actions).values(), default=0)


def snapped(domain: Domain, positions: Floats) -> Floats:
    """Where the values at these positions lie: at one place, for all those of one class."""
    return np.array([domain.position(domain.at(position)) for position in positions.tolist()])
