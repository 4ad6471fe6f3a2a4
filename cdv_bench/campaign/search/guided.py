"""The default strategy."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from cdv_bench.campaign.search.strategies import Generations, first_generation
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation


@dataclass(frozen=True)
class Guided:
    population: int = 4

    def __call__(
        self, variation: Variation, random: Random, start: Sequence[Scenario]
    ) -> Generations:
        cases = yield first_generation(variation, random, start, self.population)
        while True:
            cases = sorted(cases, key=lambda case: -case.utility)[:4]
            cases += yield [
                variation.mutate(random.choice(cases).scenario, random)
                for _ in range(self.population)
            ]
