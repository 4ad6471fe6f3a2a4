"""Scores a campaign: run its tests, see where each mutant could differ, and try it only there."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cdv_bench.campaign.campaign import Campaign, Simulate
from cdv_bench.core.errors import BenchError, InputError
from cdv_bench.explore.mutation.equivalents import find_equivalents
from cdv_bench.explore.mutation.mutants import Mutant, choose
from cdv_bench.explore.mutation.ranking import Ranking
from cdv_bench.explore.mutation.score import Kill, score
from cdv_bench.explore.mutation.trials import attempt, digest_of, run_probed
from cdv_bench.store.sections.mutation import SECTION
from cdv_bench.workers.jobs import Lost

# How many more tests each living mutant meets in a round; the last figure repeats. What a round
# teaches is used only after it, so that the outcome does not depend on the number of workers.
_ROUNDS = (1, 2, 4, 8, 16, 32)
_REPEATED = 8


@dataclass(frozen=True)
class Scoring:
    """The options of `mutate`. Marked equivalents are run only with `check_equivalents`."""

    files: Sequence[str] = ()
    operators: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    minimum: float | None = None
    check_equivalents: bool = False


def score_campaign(
    campaign: Campaign, run_tests: Callable[[Campaign, Simulate], object], how: Scoring
) -> bool:
    """Store the score. False, and no score, if the controller fails as it is."""
    store = campaign.store
    if not (store.description.repeatable and (sources := store.description.sources)):
        raise InputError("mutation needs a Python controller, attached as plain or rclpy")
    mutants = choose(sources, how.files, how.operators, how.sample, how.seed)
    equivalents = find_equivalents(sources)
    run_tests(campaign, run_probed)
    if next(store.results(only_failing=True), None):
        return False
    hunt = Hunt(campaign, mutants)
    hunt.require_repeatable()
    kills = hunt.kill([m for m in mutants if how.check_equivalents or m not in equivalents.reasons])
    reach = {mutant: len(tests) for mutant, tests in hunt.reach.items()}
    requirements = (each.id for each in campaign.bench.requirements)
    store.put_section(
        SECTION, score(reach, kills, equivalents, requirements, how.minimum).model_dump()
    )
    return True


class Hunt:
    """`reach` has, for each mutant, the tests in which it could differ from the original."""

    def __init__(self, campaign: Campaign, mutants: Sequence[Mutant]) -> None:
        self._campaign = campaign
        self._ranking = Ranking(campaign.store.results())
        self._tests: list[str] = []
        self._digests: dict[str, str] = {}
        self._turns = 0
        self.reach: dict[Mutant, list[int]] = {mutant: [] for mutant in mutants}
        keyed = {(mutant.file, mutant.index): tests for mutant, tests in self.reach.items()}
        for number, (_, _, scenario, result) in enumerate(campaign.store.tests()):
            assert scenario
            assert result.probed
            self._tests.append(scenario.model_dump_json())
            self._digests[result.name] = result.digest
            self._turns = max(self._turns, result.probed.turns)
            for file, indices in result.probed.differing.items():
                for index in indices:
                    keyed.get((file, index), []).append(number)
        self._names = list(self._digests)

    def require_repeatable(self) -> None:
        """The most varied tests must go the same way again, this time without probes."""
        chosen = self._ranking.most_varied(_REPEATED)
        digests = self._campaign.compute(digest_of, [self._tests[at] for at in chosen], "repeats")
        for test, digest in zip(chosen, digests, strict=True):
            self._require_same(self._names[test], digest)

    def _require_same(self, name: str, found: Any) -> None:
        if isinstance(found, Lost):
            raise BenchError(
                f"{name} was lost while it was run again: {found.message}\n{found.traceback}"
            )
        if found != self._digests[name]:
            raise InputError(
                f"{name} went differently when run again, so no kill could be trusted; "
                "does the controller read a real clock, a file or unseeded randomness?"
            )

    def kill(self, mutants: Sequence[Mutant]) -> dict[Mutant, Kill]:
        untried = {mutant: set(self.reach[mutant]) for mutant in mutants if self.reach[mutant]}
        kills: dict[Mutant, Kill] = {}
        batches = {mutant: [self._ranking.shortest(tests)] for mutant, tests in untried.items()}
        sizes = iter(_ROUNDS)
        while batches:
            kills |= self._round(batches)
            size = next(sizes, _ROUNDS[-1])
            untried = {m: untried[m] - set(tests) for m, tests in batches.items() if m not in kills}
            batches = {
                m: self._ranking.likeliest(m, left, size) for m, left in untried.items() if left
            }
        return kills

    def _round(self, batches: dict[Mutant, list[int]]) -> dict[Mutant, Kill]:
        jobs = (
            {
                "sources": {mutant.file: mutant.text},
                "tests": [self._tests[test] for test in tests],
                "turns": self._turns,
            }
            for mutant, tests in batches.items()
        )
        answers, kills = self._campaign.compute(attempt, jobs, "mutants"), {}
        for (mutant, tests), answer in zip(batches.items(), answers, strict=True):
            if isinstance(answer, Lost):
                kills[mutant] = Kill(
                    " or ".join(self._names[test] for test in tests), [answer.kind]
                )
            elif answer:
                kills[mutant] = Kill(*answer)
                self._ranking.credit(mutant, self._names.index(kills[mutant].test))
        return kills
