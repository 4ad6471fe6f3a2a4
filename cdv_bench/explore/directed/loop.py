"""`--generator directed`: as each test ends, see what is still open and aim a new one at it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from cdv_bench.campaign.campaign import Campaign, Simulate
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.aim import Aim
from cdv_bench.explore.directed.goals import Goal, Goals
from cdv_bench.explore.pipeline import WIDTH, under_way
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.seeds import stream
from cdv_bench.generate.variation import Variation, variation_of
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description
from cdv_bench.store.sections.holes import Closure

DEFAULT_BUDGET = 1000
PATIENCE = 40  # tests without a new state or branch, once the bins and requirements are reached
_HOLES_LISTED = 500  # explaining one compares it with every goal that was reached
_STUCK = 4  # tests without a gain, after which new ones may leave the protocol
_MEMORY = 0.9  # a move is judged by about its last ten tests
_LEAST_WEIGHT = {"aim": 0.3, "novel": 0.02, "near": 0.04}  # so that no move dies out

Move = Literal["aim", "novel", "near"]
# Sets scenarios going. It may put off waiting for each result until that is read.
Start = Callable[[list[Scenario]], Iterable[TestResult]]


class _Started(NamedTuple):
    move: Move
    test: AbstractTest
    scenario: Scenario
    result: Iterator[TestResult]


def run_directed(
    campaign: Campaign, simulate: Simulate, tests: int | None, beliefs: Sequence[str]
) -> None:
    """Run at most `tests` tests, and store what is still open as the section `holes`."""
    bench, store = campaign.bench, campaign.store
    variation = variation_of(bench, campaign.setup, beliefs)
    director = Director(variation, bench.coverage, store.description, store.header.seed)
    try:
        director.run(partial(campaign.start, simulate=simulate), tests or DEFAULT_BUDGET)
    finally:
        store.put_section("holes", director.closure().model_dump(mode="json"))


class Director:
    """Shares the tests between three moves, by how much each has lately covered.

    aim: the test that the predictors expect most of. novel: the one that does the most that the
    agents have not done yet. near: a mutation of the nearest miss for some hole.
    """

    def __init__(
        self, variation: Variation, coverage: Sequence[Cover], description: Description, seed: int
    ) -> None:
        self.goals = Goals(description)
        self.progress: list[int] = []
        self._variation = variation
        self._random = stream(seed, "directed")
        self._aim = Aim(variation, coverage, stream(seed, "aim"))
        self._success: dict[Move, float] = {"aim": 1.0, "novel": 0.1, "near": 0.1}
        self._last_gain = 0
        self._under_way: deque[_Started] = deque()
        self._ends_matter = any(cover.at is None for cover in coverage)
        agents, alphabet = variation.agents, variation.space.alphabet
        self._opening = agents.covering(alphabet, seed) if agents else iter(())

    @property
    def ending(self) -> Literal["closed", "plateau", "budget"]:
        """What the campaign would end as now; `budget` means that more tests could help."""
        return self._ending(self.goals.open, len(self.progress))

    def run(self, start: Start, budget: int) -> None:
        for _ in self.results(start, budget):
            pass

    def results(self, start: Start, budget: int) -> Iterator[TestResult]:
        """Run at most `budget` tests, and give each result once it has been learnt from."""
        while True:
            holes, finished = self.goals.open, len(self.progress)
            most = min(budget, finished + under_way(finished))
            for started in range(finished + len(self._under_way), most):
                if self._ending(holes, started) == "budget":
                    self._start(start, holes, started + 1)
            if not self._under_way:
                return
            yield self._finish(self._under_way.popleft())

    def closure(self) -> Closure:
        holes = self.goals.open
        return Closure(
            ending=self.ending,
            goals=len(self.goals),
            open=len(holes),
            progress=self.progress,
            holes=[self.goals.explain(hole) for hole in holes[:_HOLES_LISTED]],
        )

    def _ending(self, holes: Sequence[Goal], tests: int) -> Literal["closed", "plateau", "budget"]:
        if not self.progress or any(hole.kind in ("bin", "requirement") for hole in holes):
            return "budget"
        if not holes:
            return "closed"
        return "plateau" if tests - self._last_gain >= PATIENCE else "budget"

    def _start(self, start: Start, holes: Sequence[Goal], number: int) -> None:
        can_aim = self._aim.prepare(holes)
        move: Move = "novel"
        if opening := next(self._opening, None):
            test, scenario = opening, self._variation.concretise(opening, self._random)
        elif self.progress:
            move = self._move(can_aim)
            test, scenario = self._make(move, holes)
        elif self._ends_matter and self._variation.agents:
            test, scenario = self._aim.novelty.unforeseen()
        else:
            test, scenario = self._make(move, holes)
        scenario = scenario.but(name=f"directed_{number}", origin="directed")
        self._aim.expect(test, scenario)
        self._under_way.append(_Started(move, test, scenario, iter(start([scenario]))))

    def _move(self, can_aim: bool) -> Move:
        moves = [move for move in self._success if can_aim or move != "aim"]
        weights = [self._success[move] ** 2 + _LEAST_WEIGHT[move] for move in moves]
        return self._random.choices(moves, weights)[0]

    def _make(self, move: Move, holes: Sequence[Goal]) -> tuple[AbstractTest, Scenario]:
        if move == "aim":
            return self._aim.propose()
        near = self.goals.nearest(self._random.choice(holes)) if move == "near" and holes else None
        if near is None:
            stuck = len(self.progress) - self._last_gain > _STUCK
            return self._aim.novelty.novel(off_protocol=stuck and self._random.random() < 0.5)
        scenario = self._variation.mutate(self.goals.witness[near], self._random)
        scenario = self._variation.mutate(scenario, self._random)
        return self._variation.test_of(scenario), scenario

    def _finish(self, started: _Started) -> TestResult:
        move, test, scenario, [result] = started
        gained = self.goals.add(scenario, result)
        self._aim.learn(test, scenario, result)
        self.progress.append(len(self.goals) - len(self.goals.open))
        if gained:
            self._last_gain = len(self.progress)
        if len(self.progress) > WIDTH:
            self._success[move] = _MEMORY * self._success[move] + (1 - _MEMORY) * bool(gained)
        return result
