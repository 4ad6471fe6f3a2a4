"""The method as the command sees it: an inquiry for each requirement, and their estimates."""

from threadpoolctl import threadpool_limits

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.explore.estimate.plain import count_failures, finished_tests, with_rates
from cdv_bench.explore.estimate.population import PLAIN_PREFIX, Population, plain_name
from cdv_bench.explore.estimate.question import Question
from cdv_bench.explore.estimate.rare.coordinates import Coordinates
from cdv_bench.explore.estimate.rare.inquiry import Inquiry
from cdv_bench.explore.estimate.rare.trials import Trials
from cdv_bench.store.sections.estimate import Estimate, Steering
from cdv_bench.store.store import Store

DEFAULT_TESTS = 2000  # for each requirement: enough near 1 in 100,000, if its margin is smooth


class Rare:
    planned = None

    def __init__(self, question: Question, population: Population) -> None:
        self._question, self._population = question, population
        self._budget = question.tests or DEFAULT_TESTS
        self._concluded: dict[str, Inquiry] = {}

    def run(self, campaign: Campaign) -> None:
        question = self._question
        coordinates = Coordinates(self._population)
        trials = Trials(campaign, coordinates, question.requirements, question.seed)
        # Threads would change the last digits of the fits, and with them the tests, so that a
        # campaign could not be resumed on another number of cores.
        with threadpool_limits(1):
            for name in question.requirements:
                inquiry = Inquiry(trials, question, name, self._budget)
                inquiry.run()
                self._concluded[name] = inquiry

    def estimates(self, store: Store) -> dict[str, Estimate]:
        """A requirement that was not concluded has only its plain tests to go by."""
        plain = (
            test for test in finished_tests(store) if test.result.name.startswith(PLAIN_PREFIX)
        )
        waiting = [name for name in self._question.requirements if name not in self._concluded]
        question = self._question._replace(requirements=waiting)
        found = count_failures(question, store.description, plain, "interrupted") if waiting else {}
        found |= {name: self._estimate(store, name) for name in self._concluded}
        return {name: found[name] for name in self._question.requirements if name in found}

    def _estimate(self, store: Store, name: str) -> Estimate:
        inquiry, question = self._concluded[name], self._question._replace(requirements=[name])

        def count(names: set[str]) -> Estimate:
            tests = (test for test in store.tests() if test.result.name in names)
            return count_failures(question, store.description, tests, "complete")[name]

        names = set(map(plain_name, range(1, inquiry.plain + 1)))
        plain, interval = count(names), inquiry.interval
        likeliest = inquiry.likeliest_failure()
        steering = Steering(
            fallback=inquiry.fallback,
            plain_tests=plain.simulations,
            plain_upper=plain.upper,
            effective_failures=interval.effective_failures if interval else None,
            likeliest_failure=likeliest,
        )
        spent = {"steering": steering, "simulations": inquiry.plain + len(inquiry.steered)}
        if not interval:
            return plain.model_copy(update=spent)
        whole = count(names | {trial.name for trial in inquiry.steered})
        figures = {
            "method": "rare",
            "probability": interval.probability,
            "lower": interval.lower,
            "upper": 1.0 if whole.unsupported else interval.upper,
            "activations": plain.activations,
            "simulated_hours": plain.simulated_hours,
        }
        return with_rates(whole.model_copy(update=spent | figures))
