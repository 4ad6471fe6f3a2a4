"""Scores a campaign: run its tests, see where each mutant could differ, and try it only there."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial, update_wrapper

from cdv_bench.attach.kinds import attachment_kind
from cdv_bench.campaign.campaign import Campaign, Simulate
from cdv_bench.core.errors import BenchError, InputError
from cdv_bench.explore.mutation.mutants import Mutant
from cdv_bench.explore.mutation.ranking import Ranking
from cdv_bench.explore.mutation.score import Kill, Scoring, score
from cdv_bench.explore.mutation.transcript_folder import TranscriptFolder, temporary_folder
from cdv_bench.explore.mutation.trials import (
    UNKNOWN,
    Attempt,
    Screening,
    attempt,
    digest_of,
    run_probed,
    screen,
)
from cdv_bench.store.sections.mutation import SECTION
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS, Lost

# How many more tests each living mutant meets in a round; the last figure repeats. What a round
# teaches is used only after it, so that the outcome does not depend on the number of workers.
_ROUNDS = (1, 2, 4, 8, 16, 32)
# These rounds, of four tests in all, kill most mutants. In them it pays to look out for a failure
# as a test runs.
_OPENING_ROUNDS = 3
_SCREENED_PER_TRY = 8  # tests, since many are ruled out and screening one costs little
_REPEATED = 8  # tests run twice: enough to show a controller that does not repeat, at little cost


def score_campaign(
    campaign: Campaign, run_tests: Callable[[Campaign, Simulate], object], how: Scoring
) -> bool:
    """Store the score. False, and no score, if the controller fails as it is."""
    store = campaign.store
    repeats = attachment_kind(campaign.setup.attach).repeatable
    if not (repeats and (sources := store.description.sources)):
        raise InputError("mutation needs a Python controller, attached as plain, rclpy or stepped")
    mutants, tried, equivalents = how.choose(sources)
    with temporary_folder() as transcripts:
        run_tests(campaign, partial(run_probed, transcripts))
        if next(store.results(only_failing=True), None):
            return False
        hunt = Hunt(campaign, mutants, transcripts)
        hunt.require_repeatable()
        kills = hunt.kill(tried)
    reach = {mutant: len(tests) for mutant, tests in hunt.reach.items()}
    requirements = (requirement.id for requirement in campaign.bench.requirements)
    scored = score(reach, kills, equivalents, requirements, how.minimum)
    store.put_section(SECTION, scored.model_dump())
    return True


class Hunt:
    """`reach` has, for each mutant, the tests in which it could differ from the original."""

    def __init__(
        self, campaign: Campaign, mutants: Sequence[Mutant], transcripts: TranscriptFolder
    ) -> None:
        self._campaign = campaign
        # The folder is no part of the job's key, or a resumed campaign would know no answer.
        self._screen_job = update_wrapper(partial(screen, transcripts), screen)
        self._has_port = not attachment_kind(campaign.setup.attach).over_ros
        self._ranking = Ranking(campaign.store.tests())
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
        self._repeat(self._ranking.most_varied(_REPEATED))

    def _repeat(self, tests: Sequence[int], keep: bool = True) -> None:
        scenarios = [self._tests[test] for test in tests]
        digests = self._campaign.compute(digest_of, scenarios, "repeats", keep)
        for test, digest in zip(tests, digests, strict=True):
            self._require_same(self._names[test], digest)

    def _require_same(self, name: str, found: str | Lost) -> None:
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
        sizes, rounds = iter(_ROUNDS), 0
        while untried:
            kills |= self._round(batches, stop_early=rounds < _OPENING_ROUNDS)
            size, rounds = next(sizes, _ROUNDS[-1]), rounds + 1
            for mutant, tests in batches.items():
                untried[mutant].difference_update(tests)
            untried = {m: left for m, left in untried.items() if left and m not in kills}
            ready = self._screened(untried, size * _SCREENED_PER_TRY) if self._has_port else untried
            batches = {
                m: self._ranking.likeliest(m, tests, size) for m, tests in ready.items() if tests
            }
        if self._has_port:  # in its first test too, or it could not be said to differ in none
            self._screened({m: set(self.reach[m]) for m in mutants if m not in kills}, 1)
        return kills

    def _screened(self, untried: Mapping[Mutant, set[int]], count: int) -> dict[Mutant, set[int]]:
        """Screen each mutant in so many more of its untried tests. Gives those where it departs.

        A test in which it does just as the original does is taken out of those, and of its `reach`.
        """
        departures = self._ranking.departures
        met: dict[int, list[Mutant]] = defaultdict(list)
        for mutant, tests in untried.items():
            unscreened = tests.difference(departures[mutant])
            for test in self._ranking.likeliest(mutant, unscreened, count):
                met[test].append(mutant)
        sources = {mutant: (mutant.file, mutant.text) for mutant in untried}
        jobs = (
            Screening(
                test=self._tests[test], mutants=[sources[m] for m in mutants], turns=self._turns
            )
            for test, mutants in met.items()
        )
        answers = self._campaign.compute(self._screen_job, jobs, "screening")
        for (test, mutants), answer in zip(met.items(), answers, strict=True):
            # One mutant that hangs or crashes leaves all of them to be simulated.
            ways = [UNKNOWN] * len(mutants) if isinstance(answer, Lost) else answer
            for mutant, way in zip(mutants, ways, strict=True):
                if way is None:
                    self.reach[mutant].remove(test)
                    untried[mutant].remove(test)
                else:
                    departures[mutant][test] = way
        return {mutant: tests.intersection(departures[mutant]) for mutant, tests in untried.items()}

    def _round(self, batches: dict[Mutant, list[int]], stop_early: bool) -> dict[Mutant, Kill]:
        jobs = [
            Attempt(
                mutant=(mutant.file, mutant.text),
                tests=[self._tests[test] for test in tests],
                turns=self._turns,
                stop_early=stop_early,
            )
            for mutant, tests in batches.items()
        ]
        answers, kills = self._campaign.compute(attempt, jobs, "mutants"), {}
        for (mutant, tests), job, answer in zip(batches.items(), jobs, answers, strict=True):
            if _is_unexplained(answer):
                # A full disk, say, is no kill. The mutant is to blame only if the bench can still
                # run the original, and then loses the mutant again.
                self._repeat(tests, keep=False)
                [answer] = self._campaign.compute(attempt, [job], "mutants")
            if isinstance(answer, Lost):
                suspects = " or ".join(self._names[test] for test in tests)
                kind = "crash" if _is_unexplained(answer) else answer.kind
                kills[mutant] = Kill(suspects, [kind])
            elif answer:
                kills[mutant] = Kill(*answer)
                self._ranking.credit(mutant, self._names.index(kills[mutant].test))
        return kills


def _is_unexplained(answer: object) -> bool:
    return isinstance(answer, Lost) and answer.kind in NOT_THE_CONTROLLERS
