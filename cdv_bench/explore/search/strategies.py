"""How a search chooses its next cases: the interface, the paper's algorithm, and a baseline."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from math import isfinite
from random import Random

from cdv_bench.core.errors import InputError
from cdv_bench.explore.search.objective import Case
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

# A strategy yields each generation's scenarios, and is sent their cases in the same order.
Generations = Generator[list[Scenario], list[Case], None]
Strategy = Callable[[Variation, Random, Sequence[Scenario]], Generations]


class Overlapping:
    """A strategy that does not wait for a whole generation, so that workers need not either.

    After each yield it is sent only the oldest case that is under way. What it knows when it
    proposes a case therefore depends on its `population`, and not on the number of workers.
    """

    population: int


def first_generation(
    variation: Variation, random: Random, start: Sequence[Scenario], size: int
) -> list[Scenario]:
    return [*start, *(variation.fresh(random) for _ in range(size - len(start)))]


@dataclass(frozen=True)
class Sampling:
    """The baseline that a search must beat: `population` fresh cases at a time."""

    population: int = 10

    def __call__(
        self, variation: Variation, random: Random, start: Sequence[Scenario]
    ) -> Generations:
        while True:
            yield first_generation(variation, random, start, self.population)
            start = ()


@dataclass(frozen=True)
class Genetic:
    """Roulette selection, one-point crossover, mutation and elitism.

    A generation has `population` cases. `mutation` is the chance that a child is mutated. The
    `elite` best cases pass to the next generation without being simulated again.
    """

    population: int = 10
    mutation: float = 0.6
    elite: int = 1

    def __post_init__(self) -> None:
        if not (0 <= self.elite < self.population and 0 <= self.mutation <= 1):
            raise InputError("the population must exceed the elite, and mutation be from 0 to 1")

    def __call__(
        self, variation: Variation, random: Random, start: Sequence[Scenario]
    ) -> Generations:
        cases = yield first_generation(variation, random, start, self.population)
        while True:
            elite = sorted(cases, key=lambda case: -case.utility)[: self.elite]
            births = range(self.population - self.elite)
            cases = elite + (yield [self._child(cases, variation, random) for _ in births])

    def _child(self, cases: Sequence[Case], variation: Variation, random: Random) -> Scenario:
        one, other = random.choices(cases, roulette([case.utility for case in cases]), k=2)
        child = variation.cross(one.scenario, other.scenario, random)
        return variation.mutate(child, random) if random.random() < self.mutation else child


def roulette(utilities: Sequence[float]) -> list[float]:
    """Slices in proportion to utility above the lowest, plus a sliver so that none is left out."""
    finite = [utility for utility in utilities if isfinite(utility)] or [0.0]
    lowest, sliver = min(finite), (max(finite) - min(finite) or 1) / len(utilities)
    return [
        utility - lowest + sliver if isfinite(utility) else sliver / 10 for utility in utilities
    ]
