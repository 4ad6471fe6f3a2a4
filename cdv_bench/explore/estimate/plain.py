"""The `plain` method: count the violations among independent tests."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import inf
from typing import Literal

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.core.errors import InputError
from cdv_bench.explore.estimate import binomial
from cdv_bench.explore.estimate.population import Population
from cdv_bench.explore.estimate.question import Question
from cdv_bench.generate.scenario import Scenario
from cdv_bench.report.tally import RequirementTally, Tally
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description
from cdv_bench.store.sections.estimate import Ending, Estimate, Rate
from cdv_bench.store.store import Store, StoredTest

DEFAULT_TESTS = 1000  # with no failure, enough for a bound of about 4 in 1,000
MOST_TESTS = 10**9  # as for --tests
# Tests between two looks at whether to stop. It does not depend on the workers, so that the results
# do not; it grows with the tests done, so that a cluster is kept busy.
_FIRST_ROUND, _LONGEST_ROUND = 50, 5000


class Plain:
    def __init__(self, question: Question, population: Population) -> None:
        self._question, self._population = question, population
        self._risk = 1 - question.confidence
        below = question.below
        if (
            below
            and not question.tests
            and binomial.upper_bound(0, MOST_TESTS, self._risk) >= below
        ):
            raise InputError(f"--below {below:g} would need more than {MOST_TESTS:,} tests")
        self._needed = binomial.tests_needed(below, self._risk) if below else None
        self.planned = question.tests or self._needed or DEFAULT_TESTS
        self._ending: Ending = "interrupted"

    def run(self, campaign: Campaign) -> None:
        # With several requirements, one's failures would choose the others' number of tests, and
        # their bounds would no longer be exact.
        if self._needed and not self._question.tests and len(self._question.requirements) == 1:
            self._ending = self._run_until_lost(campaign)
        else:
            campaign.run(self._tests(0, self.planned))
            self._ending = "complete"

    def _run_until_lost(self, campaign: Campaign) -> Ending:
        """The tests planned allow no failure, so the first settles the matter.

        The exact upper bound survives this rule. Order the outcomes by when they stop and then by
        their count: all that are as good as k failures in n tests have at most k in the first n,
        so the binomial tail is no smaller than the true one.
        """
        [requirement], done = self._question.requirements, 0
        while done < self.planned:
            end = min(done + min(max(done, _FIRST_ROUND), _LONGEST_ROUND), self.planned)
            results, done = campaign.evaluate(self._tests(done, end)), end
            if done < self.planned and any(against(result, requirement) for result in results):
                return "claim_lost"
        return "complete"

    def _tests(self, done: int, end: int) -> Iterator[Scenario]:
        seed = self._question.seed
        return (self._population.test(seed, number + 1) for number in range(done, end))

    def estimates(self, store: Store) -> dict[str, Estimate]:
        tests = finished_tests(store)
        return count_failures(self._question, store.description, tests, self._ending)


def finished_tests(store: Store) -> Iterator[StoredTest]:
    """Up to the first gap. Those that overtook an unfinished test are the quick ones."""
    for position, test in enumerate(store.tests()):
        if test.position != position:
            return
        yield test


def count_failures(
    question: Question, description: Description, tests: Iterable[StoredTest], ending: Ending
) -> dict[str, Estimate]:
    """Each requirement's estimate from independent tests. There is none without a test."""
    tally = Tally(description)
    reasons = {name: Counter[str | None]() for name in question.requirements}
    for test in tests:
        tally.add(test.result, test.scenario)
        for name, counts in reasons.items():
            counts[against(test.result, name)] += 1
    return {
        name: _estimate(question, tally, name, counts, ending)
        for name, counts in reasons.items()
        if tally.rows
    }


def with_rates(found: Estimate) -> Estimate:
    """With its figures for each test divided by the mean activations and hours of a plain test."""

    def rate(exposure: float, most: float) -> Rate | None:
        if found.unsupported or not exposure:
            return None
        figures = {"rate": found.probability, "lower": found.lower, "upper": found.upper}
        mean = exposure / found.plain_tests
        return Rate(**{name: min(figure / mean, most) for name, figure in figures.items()})

    per_activation, per_hour = rate(found.activations, 1.0), rate(found.simulated_hours, inf)
    return found.model_copy(update={"per_activation": per_activation, "per_hour": per_hour})


def _estimate(
    question: Question, tally: Tally, name: str, counts: Counter[str | None], ending: Ending
) -> Estimate:
    tests, below = counts.total(), question.below
    failures = tests - counts[None]
    lower, upper = _interval(question, counts["failed"], failures, tests, ending)
    unsupported = _unsupported(tally.requirements[name], tally.always_cut)
    found = Estimate(
        method="plain",
        probability=failures / tests,
        lower=lower,
        upper=1.0 if unsupported else upper,
        confidence=question.confidence,
        simulations=tests,
        failures=failures,
        errors=counts["error"],
        inconclusive=counts["inconclusive"],
        activations=tally.requirements[name].activations,
        simulated_hours=sum(row.simulated_s for row in tally.rows) / 3600,
        per_activation=None,
        per_hour=None,
        below=below,
        tests_needed=binomial.tests_needed(below, 1 - question.confidence) if below else None,
        ending=ending,
        unsupported=unsupported,
    )
    return with_rates(found)


def _interval(
    question: Question, seen: int, possible: int, tests: int, ending: Ending
) -> tuple[float, float]:
    """The lower bound rests on the violations `seen`, and the upper on all `possible` ones."""
    risk = 1 - question.confidence
    if ending == "interrupted":
        lower, _ = binomial.anytime_interval(seen, tests, risk)
        return lower, binomial.anytime_interval(possible, tests, risk)[1]
    if question.below:  # a claim is one-sided, so all of the risk goes to that side
        return 0.0, binomial.upper_bound(possible, tests, risk)
    lower = binomial.lower_bound(seen, tests, risk / 2)
    return lower, binomial.upper_bound(possible, tests, risk / 2)


def against(result: TestResult, name: str) -> Literal["failed", "error", "inconclusive"] | None:
    """Why a test counts against a requirement, if it does."""
    verdict = judgement.verdict if (judgement := result.judgements.get(name)) else None
    if verdict == "failed":
        return "failed"
    if result.error:
        return "error"
    return "inconclusive" if verdict == "inconclusive" else None


def _unsupported(tally: RequirementTally, always_cut: Iterable[str]) -> str | None:
    if not tally.exercised:
        return f"no test passed or failed {tally.unexercised}"
    if actions := ", ".join(map(repr, always_cut)):
        return f"the bench's duration ran out before {actions} could end, in every test that had it"
    return None
