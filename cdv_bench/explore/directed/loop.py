"""`--generator directed`: run a batch, see what is still open, and aim the next batch at it."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Literal

from cdv_bench.campaign.campaign import Campaign, Simulate
from cdv_bench.cover.functional import Cover
from cdv_bench.explore.directed.aim import Aim
from cdv_bench.explore.directed.goals import Goal, Goals
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.seeds import stream
from cdv_bench.generate.variation import Variation, variation_of
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description
from cdv_bench.store.sections.holes import Closure

BATCH = 4  # fixed, so that the tests do not depend on the number of workers
DEFAULT_BUDGET = 1000
PATIENCE = 40  # tests without a new state or branch, once the bins and requirements are reached
_HOLES_LISTED = 500  # explaining one compares it with every goal that was reached
_NOVELTY_TRIALS = 8  # few, since each runs the agents
_MEMORY = 0.9  # a move is judged by about its last ten tests
_LEAST_WEIGHT = {"aim": 0.3, "novel": 0.02, "near": 0.04}  # so that no move dies out

Move = Literal["aim", "novel", "near"]
Evaluate = Callable[[list[Scenario]], list[TestResult]]


def run_directed(
    campaign: Campaign, simulate: Simulate, tests: int | None, beliefs: Sequence[str]
) -> None:
    """Run at most `tests` tests, and store what is still open as the section `holes`."""
    bench, store = campaign.bench, campaign.store
    variation = variation_of(bench, campaign.setup, beliefs)
    director = Director(variation, bench.coverage, store.description, store.header.seed)
    try:
        director.run(partial(campaign.evaluate, simulate=simulate), tests or DEFAULT_BUDGET)
    finally:
        store.put_section("holes", director.closure().model_dump(mode="json"))


class Director:
    """Shares each batch between three moves, by how much each has lately covered.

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
        agents, alphabet = variation.agents, variation.space.alphabet
        self._opening = agents.covering(alphabet, seed) if agents else iter(())

    @property
    def ending(self) -> Literal["closed", "plateau", "budget"]:
        """What the campaign would end as now; `budget` means that more tests could help."""
        holes = self.goals.open
        if not self.progress or any(hole.kind in ("bin", "requirement") for hole in holes):
            return "budget"
        if not holes:
            return "closed"
        return "plateau" if len(self.progress) - self._last_gain >= PATIENCE else "budget"

    def run(self, evaluate: Evaluate, budget: int) -> None:
        while len(self.progress) < budget and self.ending == "budget":
            self.run_batch(evaluate, budget - len(self.progress))

    def run_batch(self, evaluate: Evaluate, most: int = BATCH) -> None:
        holes = self.goals.open
        can_aim = self._aim.prepare(holes)
        size = min(BATCH, most)
        made = [self._drawn(test) for test in islice(self._opening, size)]
        moves: list[Move] = ["novel"] * len(made)
        for _ in range(size - len(made)):
            moves.append(self._move(can_aim))
            made.append(self._make(moves[-1], holes))
        scenarios = [
            scenario.but(name=f"directed_{number}", origin="directed")
            for number, (_, scenario) in enumerate(made, len(self.progress) + 1)
        ]
        results = evaluate(scenarios)
        for move, (test, _), scenario, result in zip(moves, made, scenarios, results, strict=True):
            self._learn(move, test, scenario, result)

    def closure(self) -> Closure:
        holes = self.goals.open
        return Closure(
            ending=self.ending,
            goals=len(self.goals),
            open=len(holes),
            progress=self.progress,
            holes=[self.goals.explain(hole) for hole in holes[:_HOLES_LISTED]],
        )

    def _move(self, can_aim: bool) -> Move:
        if len(self.progress) < BATCH:
            return "novel"
        moves = [move for move in self._success if can_aim or move != "aim"]
        weights = [self._success[move] ** 2 + _LEAST_WEIGHT[move] for move in moves]
        return self._random.choices(moves, weights)[0]

    def _make(self, move: Move, holes: Sequence[Goal]) -> tuple[AbstractTest, Scenario]:
        if move == "aim":
            return self._aim.propose()
        near = self.goals.nearest(self._random.choice(holes)) if move == "near" and holes else None
        if near is None:
            return self._drawn(self._novel())
        scenario = self._variation.mutate(self.goals.witness[near], self._random)
        scenario = self._variation.mutate(scenario, self._random)
        return self._variation.test_of(scenario), scenario

    def _novel(self) -> AbstractTest:
        stuck = len(self.progress) - self._last_gain > BATCH
        off_protocol = float(stuck and self._random.random() < 0.5)
        tests = [
            self._variation.abstract(self._random, off_protocol) for _ in range(_NOVELTY_TRIALS)
        ]
        return max(tests, key=self._aim.novelty.score)

    def _drawn(self, test: AbstractTest) -> tuple[AbstractTest, Scenario]:
        self._aim.novelty.note(test)
        return test, self._variation.concretise(test, self._random)

    def _learn(
        self, move: Move, test: AbstractTest, scenario: Scenario, result: TestResult
    ) -> None:
        gained = self.goals.add(scenario, result)
        self._aim.learn(test, scenario, result)
        self.progress.append(len(self.goals) - len(self.goals.open))
        if gained:
            self._last_gain = len(self.progress)
        if len(self.progress) > 2 * BATCH:
            self._success[move] = _MEMORY * self._success[move] + (1 - _MEMORY) * bool(gained)
