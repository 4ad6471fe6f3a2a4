"""The default strategy: try extremes, learn from them, and simulate only promising mutants."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from random import Random
from statistics import median

import numpy as np

from cdv_bench.campaign.directed.habits import Habits
from cdv_bench.campaign.search.objective import Case, ranked
from cdv_bench.campaign.search.strategies import Generations
from cdv_bench.campaign.search.surrogate import Surrogate
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_OPENING = 8  # cases that are only explored
_ELITE = 6
_CANDIDATES = 16
_SHORTLIST = 4
_FINDS = 32
_STALE = 24  # cases without a better score, after which a target is mostly explored for


@dataclass(frozen=True)
class Guided:
    """Keeps an elite for each target, and screens their mutants with a model of the score.

    Where the score is flat, it explores instead: long tests whose values are pushed to their
    bounds together, and mutants of the cases that covered something new.
    """

    population: int = 4

    def __call__(
        self, variation: Variation, random: Random, start: Sequence[Scenario]
    ) -> Generations:
        guide = _Guide(variation, random, opening=0 if start else _OPENING)
        proposed = list(start)
        while True:
            proposed += [guide.propose() for _ in range(self.population - len(proposed))]
            for case in (yield proposed):
                guide.learn(case)
            proposed = []


class _Guide:
    def __init__(self, variation: Variation, random: Random, opening: int) -> None:
        self._variation, self._random, self._opening = variation, random, opening
        self._surrogate = Surrogate(variation, np.random.default_rng(random.getrandbits(64)))
        self._habits = Habits(variation.agents.plans if variation.agents else [])
        self._cases = 0
        self._elites: dict[str, list[Case]] = {}
        self._improved: dict[str, int] = {}
        self._traits: set[Hashable] = set()
        self._tried: set[int] = set()
        self._finds: deque[Scenario] = deque(maxlen=_FINDS)

    def learn(self, case: Case) -> None:
        self._cases += 1
        self._surrogate.learn(case)
        for target, score in case.scores.items():
            elite = self._elites.get(target, [])
            if not elite or score > elite[0].scores[target] + 0.01 * abs(score):
                self._improved[target] = self._cases
            others = (each for each in elite if each.scores[target] != score)
            self._elites[target] = ranked([case, *others], target)[:_ELITE]
        traits = [trait for outcome in case.outcomes for trait in outcome.traits]
        if any(trait not in self._traits for trait in traits):
            self._finds.append(case.scenario)
        self._traits.update(traits)

    def propose(self) -> Scenario:
        scenario = self._choose()
        self._tried.add(hash(scenario.content))
        return scenario

    def _choose(self) -> Scenario:
        if self._cases < self._opening or not self._elites:
            return self._explore()
        [target] = self._random.choices(list(self._elites), list(map(self._promise, self._elites)))
        staleness = min(1.0, (self._cases - self._improved[target]) / _STALE)
        if self._random.random() < 0.1 + 0.5 * staleness:
            return self._explore()
        candidates = [self._offspring(self._elites[target]) for _ in range(_CANDIDATES)]
        untried = [each for each in candidates if hash(each.content) not in self._tried]
        return self._surrogate.best(untried, target) if untried else self._explore()

    def _promise(self, target: str) -> float:
        """How far its margin has already moved, against how far it has left to go."""
        best = self._elites[target][0].scores[target]
        if best >= 0:
            return 0.2
        return 0.1 + min(3.0, (best - median(self._surrogate.scores(target) or [best])) / -best)

    def _offspring(self, elite: Sequence[Case]) -> Scenario:
        variation, random = self._variation, self._random
        parent = elite[int(len(elite) * random.random() ** 2)].scenario
        if random.random() < 0.2:
            parent = variation.cross(parent, random.choice(elite).scenario, random)
        for _ in range(random.randint(1, 2)):
            parent = variation.mutate(parent, random)
        return variation.push(parent, random, share=random.choice((0, 0.1, 0.2, 0.4)))

    def _explore(self) -> Scenario:
        variation, random = self._variation, self._random
        seasoned = self._cases > 2 * _OPENING
        if seasoned and self._finds and random.random() < 0.25:
            parent = variation.reseed(random.choice(self._finds), random)
            return variation.push(variation.mutate(parent, random), random, share=0.3)
        off_protocol = float(seasoned and random.random() < 0.15)
        tests = [variation.abstract(random, off_protocol) for _ in range(_SHORTLIST)]
        chosen = max(tests, key=lambda test: len(test.actions) + self._habits.novelty(test))
        self._habits.note(chosen)
        scattered = variation.scatter(variation.concretise(chosen, random), random)
        return variation.push(scattered, random, share=random.choice((0, 0.2, 0.4, 0.7)))
