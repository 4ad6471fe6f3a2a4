"""The default strategy: try extremes, learn from them, and simulate only what is promising."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import inf
from random import Random
from statistics import median

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.search.objective import Case, ranked
from cdv_bench.explore.search.profile import Columns, Draft, long_tests, patterned, varied
from cdv_bench.explore.search.strategies import Generations
from cdv_bench.explore.search.surrogate import Surrogate
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_OPENING = 16  # cases, after which stress counts half, and short or unruly tests are tried too
_OPENING_DRAFTS, _NEW_DRAFTS, _BRED_DRAFTS = 6, 2, 4  # few: a draft is dear, and a row cheap
_ROWS, _CLIMBS = 32, 2  # with the drafts, some 250 candidates for one simulation
_ROWS_EXPLORED = 3  # of many, the most doubtful is always a corner, and some faults lie inside

Merit = Callable[[Floats], Floats]
Candidates = tuple[Draft, Floats]
RECENT = 128  # so that a proposal costs the same however long a search runs
_ELITE, _FINDS = 6, 32  # few elites, so that the worst cases breed often
_GAIN = 0.1  # of a score, for it to count as better
_STALE = 16  # cases without a better score, by which the search mostly explores


@dataclass(frozen=True)
class Guided:
    """Screens a few hundred candidates for each simulation with a model of the score.

    It starts with long tests that are unlike each other, and returns to those where the score is
    flat. Otherwise it varies an elite, which it keeps for each target. `population`
    is how many cases it proposes at a time.
    """

    population: int = 4

    def __call__(
        self, variation: Variation, random: Random, start: Sequence[Scenario]
    ) -> Generations:
        guide, proposed = _Guide(variation, random), list(start)
        while True:
            proposed += [guide.propose() for _ in range(self.population - len(proposed))]
            guide.learn((yield proposed))
            proposed = []


class _Guide:
    def __init__(self, variation: Variation, random: Random) -> None:
        self._variation, self._random = variation, random
        self._numbers = np.random.default_rng(random.getrandbits(64))
        self._columns, self._archive = Columns(variation), Archive()
        self._long = long_tests(variation, random)
        self._simulated: deque[Floats] = deque(maxlen=RECENT)
        self._pending: deque[Floats] = deque(maxlen=RECENT)
        self._tried: set[int] = set()

    def learn(self, cases: Sequence[Case]) -> None:
        self._pending.clear()
        for case in cases:
            self._archive.add(case)
            self._simulated.append(Draft(self._columns, case.scenario).profile)

    def propose(self) -> Scenario:
        scenario = self._choose()
        if hash(scenario.content) in self._tried:
            scenario = self._explore()
        self._tried.add(hash(scenario.content))
        self._pending.append(Draft(self._columns, scenario).profile)
        return scenario

    def _choose(self) -> Scenario:
        archive, random = self._archive, self._random
        if not archive.elites:
            return self._explore()
        [target] = random.choices(list(archive.elites), list(map(archive.promise, archive.elites)))
        exploring = random.random() < 0.1 + 0.6 * archive.staleness(target)
        return self._explore(target) if exploring else self._exploit(target)

    def _explore(self, target: str = "") -> Scenario:
        draft, row = _best(self._unknown(), self._merit(target, trust=0.2, daring=1))
        return draft.scenario(row)

    def _unknown(self) -> list[Candidates]:
        random, finds = self._random, self._archive.finds
        if self._archive.cases < _OPENING:
            return self._long_ones(_OPENING_DRAFTS, _ROWS_EXPLORED)
        if (kind := random.random()) < 0.2 and finds:
            return [self._mutants(random.choice(finds), _ROWS_EXPLORED)]
        if kind < 0.4:
            return [self._patterns(self._variation.fresh(random, off_protocol=0.3), _ROWS_EXPLORED)]
        return self._long_ones(_NEW_DRAFTS, _ROWS_EXPLORED)

    def _exploit(self, target: str) -> Scenario:
        merit = self._merit(target, trust=1, daring=2 * self._random.random())
        bred = [self._mutants(self._parent(target), _ROWS) for _ in range(_BRED_DRAFTS)]
        draft, row = _best(bred + self._long_ones(_NEW_DRAFTS, _ROWS), merit)
        for _ in range(_CLIMBS):
            rows = np.vstack([row, varied(draft, row, _ROWS, self._numbers)])
            _, row = _best([(draft, rows)], merit)
        return draft.scenario(row)

    def _merit(self, target: str, trust: float, daring: float) -> Merit:
        columns, archive = self._columns, self._archive
        known = np.reshape([*self._simulated, *self._pending], (-1, len(columns.weights)))
        surrogate = Surrogate(known, np.array(archive.scores(target)), columns.weights)
        stress = columns.stress / (1 + (archive.cases / _OPENING) ** 2)

        def merit(profiles: Floats) -> Floats:
            guess, doubt = surrogate.predict(profiles)
            return (trust * guess + daring * doubt + profiles @ stress).round(6)

        return merit

    def _parent(self, target: str) -> Scenario:
        elite, random = self._archive.elites[target], self._random
        parent = elite[int(len(elite) * random.random() ** 2)].scenario
        if random.random() < 0.15:
            return self._variation.cross(parent, random.choice(elite).scenario, random)
        return parent

    def _long_ones(self, drafts: int, rows: int) -> list[Candidates]:
        tests = (self._variation.concretise(next(self._long), self._random) for _ in range(drafts))
        return [self._patterns(test, rows) for test in tests]

    def _patterns(self, scenario: Scenario, rows: int) -> Candidates:
        draft = Draft(self._columns, scenario)
        return draft, patterned(draft, rows, self._numbers)

    def _mutants(self, parent: Scenario, rows: int) -> Candidates:
        child = self._variation.mutate(parent, self._random)
        if self._random.random() < 0.5:
            child = self._variation.reseed(child, self._random)
        draft = Draft(self._columns, child)
        return draft, varied(draft, draft.positions, rows, self._numbers)


def _best(candidates: Sequence[Candidates], merit: Merit) -> tuple[Draft, Floats]:
    merits = merit(np.vstack([draft.profiles(rows) for draft, rows in candidates]))
    return [(draft, row) for draft, rows in candidates for row in rows][int(np.argmax(merits))]


class Archive:
    """`elites` are each target's worst cases, and `finds` the latest that covered something new."""

    def __init__(self) -> None:
        self.cases = 0
        self.elites: dict[str, list[Case]] = {}
        self.finds: deque[Scenario] = deque(maxlen=_FINDS)
        self._recent: deque[Case] = deque(maxlen=RECENT)
        self._improved: dict[str, int] = {}
        self._traits: set[Hashable] = set()

    def add(self, case: Case) -> None:
        self.cases += 1
        self._recent.append(case)
        for target in case.scores:
            self._rank(case, target)
        traits = {trait for outcome in case.outcomes for trait in outcome.traits}
        if not traits <= self._traits:
            self.finds.append(case.scenario)
        self._traits |= traits

    def scores(self, target: str) -> list[float]:
        """Of the recent cases, oldest first; minus infinity where it was not exercised."""
        return [case.scores.get(target, -inf) for case in self._recent]

    def staleness(self, target: str) -> float:
        """From 0, just after its score rose, to 1."""
        return min(1.0, (self.cases - self._improved[target]) / _STALE)

    def promise(self, target: str) -> float:
        """How far its margin has already moved, against how far it has left to go."""
        best = self.elites[target][0].scores[target]
        if best >= 0:
            return 0.2
        usual = median([score for score in self.scores(target) if score > -inf] or [best])
        return 0.1 + min(3.0, (best - usual) / -best)

    def _rank(self, case: Case, target: str) -> None:
        elite, score = self.elites.get(target, []), case.scores[target]
        if not elite or score > elite[0].scores[target] + _GAIN * abs(score):
            self._improved[target] = self.cases
        others = (other for other in elite if other.scores[target] != score)
        self.elites[target] = ranked([case, *others], target)[:_ELITE]
