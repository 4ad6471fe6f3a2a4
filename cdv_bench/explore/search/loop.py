"""The search itself, whatever is simulated: propose cases, run them, keep the worst."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from math import inf, isfinite
from statistics import fmean

from cdv_bench.core.errors import InputError
from cdv_bench.explore.search.objective import Case, Objective, Trial, ranked
from cdv_bench.explore.search.strategies import Overlapping, Strategy
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.seeds import stream
from cdv_bench.generate.variation import Variation
from cdv_bench.store.sections.search import Generation, SearchReport, WorstCase

WORST_CASES = 5

# Sets scenarios going. It may put off waiting for each trial until that is read.
Simulate = Callable[[list[Scenario]], Iterable[Trial]]
_UnderWay = tuple[Scenario, Iterator[Trial]]


@dataclass(frozen=True)
class Limits:
    """A search ends at the first of these. Each case is simulated `runs` times, with new noise."""

    simulations: int = 200
    runs: int = 1
    generations: int | None = None
    utility: float = inf
    first_miss: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.runs <= self.simulations:
            raise InputError(f"{self.simulations} simulations cannot run a case {self.runs} times")


class Search:
    """One search. Its report can be taken at any moment, so an interrupted one has it too."""

    def __init__(
        self, variation: Variation, objective: Objective, strategy: Strategy, limits: Limits
    ) -> None:
        self._variation, self._objective = variation, objective
        self._strategy, self._limits = strategy, limits
        self._started = self._simulations = 0  # cases, and their runs that have ended
        self._size = strategy.population if isinstance(strategy, Overlapping) else None
        self._best = -inf
        self._generations: list[Generation] = []
        self._worst: dict[str, list[Case]] = {}
        self._first_missed: dict[str, int] = {}

    def run(self, simulate: Simulate, seed: int, start: Sequence[Scenario] = ()) -> None:
        generations = self._strategy(self._variation, stream(seed, "search"), start)
        under_way = deque(self._start(next(generations, []), simulate, seed))
        generation: list[Case] = []
        while under_way:
            oldest = [under_way.popleft() for _ in range(1 if self._size else len(under_way))]
            cases = list(map(self._finish, oldest))
            generation += cases
            if len(generation) >= (self._size or 0):
                self._close(generation)
            with suppress(StopIteration):
                if not self._over:
                    under_way += self._start(generations.send(cases), simulate, seed)
        if generation:
            self._close(generation)

    def report(self) -> SearchReport:
        return SearchReport(
            objective=self._objective.text,
            strategy=getattr(self._strategy, "__name__", type(self._strategy).__name__).lower(),
            simulations=self._simulations,
            generations=self._generations,
            worst=[self._shown(*pair) for pair in self._listed()],
            first_missed=self._first_missed,
        )

    @property
    def _over(self) -> bool:
        """Whether to start no more cases. Those that are under way are finished."""
        limits = self._limits
        return (
            self._room <= 0
            or len(self._generations) == limits.generations
            or self._best >= limits.utility
            or (limits.first_miss and bool(self._first_missed))
        )

    @property
    def _room(self) -> int:
        limits = self._limits
        most = limits.simulations // limits.runs
        if self._size and limits.generations:
            most = min(most, self._size * limits.generations)
        return most - self._started

    def _start(self, proposed: list[Scenario], simulate: Simulate, seed: int) -> list[_UnderWay]:
        numbered = enumerate(proposed[: self._room], self._started + 1)
        cases = [self._runs_of(scenario, number, seed) for number, scenario in numbered]
        self._started += len(cases)
        trials = iter(simulate([run for case in cases for run in case]))
        return [(case[0], islice(trials, len(case))) for case in cases]

    def _runs_of(self, scenario: Scenario, number: int, seed: int) -> list[Scenario]:
        variation, name = self._variation, f"search_{number}"
        named = scenario.but(name=name, origin="search", setup=variation.setup)
        legal = variation.space.repair(named)
        return [legal] + [
            variation.reseed(legal, stream(seed, f"{name}/{run}")).but(name=f"{name}_{run}")
            for run in range(2, self._limits.runs + 1)
        ]

    def _finish(self, started: _UnderWay) -> Case:
        case = Case.of(started[0], list(started[1]), self._objective)
        for outcome in case.outcomes:
            self._simulations += 1
            for goal in outcome.missed:
                self._first_missed.setdefault(goal, self._simulations)
        for target in case.scores:
            rivals = [*self._worst.get(target, ()), case]
            self._worst[target] = _distinct(ranked(rivals, target))
        self._best = max(self._best, case.utility) if isfinite(case.utility) else self._best
        return case

    def _close(self, generation: list[Case]) -> None:
        """Note a generation's progress, and empty it for the next."""
        utilities = [case.utility for case in generation if isfinite(case.utility)]
        generation.clear()
        best = self._best if isfinite(self._best) else None
        mean = fmean(utilities) if utilities else None
        self._generations.append(Generation(simulations=self._simulations, best=best, mean=mean))

    def _listed(self) -> list[tuple[str, Case]]:
        """The few worst cases of a single target, or else the worst of each; missed ones first."""
        most = WORST_CASES if len(self._worst) == 1 else 1
        worst = [(target, case) for target, cases in self._worst.items() for case in cases[:most]]
        return sorted(worst, key=lambda pair: pair[0] not in pair[1].missed)

    def _shown(self, target: str, case: Case) -> WorstCase:
        scores = self._objective.scores
        run = max(case.outcomes, key=lambda trial: scores(trial.values).get(target, -inf))
        return WorstCase(
            test=run.name,
            target=target or None,
            utility=case.scores[target],
            measures=dict(case.values),
            missed=case.missed,
            draws=case.scenario.draws,
            history=list(run.history),
        )


def _distinct(cases: Sequence[Case]) -> list[Case]:
    firsts: dict[object, Case] = {}
    for case in cases:
        firsts.setdefault(case.scenario.content, case)
    return list(firsts.values())[:WORST_CASES]
