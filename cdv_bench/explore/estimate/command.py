"""`cdv-bench estimate`: its options, checked against the bench before anything is simulated."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.explore.estimate.plain import Plain
from cdv_bench.explore.estimate.population import Population
from cdv_bench.explore.estimate.question import Method, Question
from cdv_bench.explore.estimate.rare.method import Rare
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import load_bench
from cdv_bench.store.header import Header
from cdv_bench.store.sections.estimate import DISTRIBUTIONS, SECTION

METHODS: dict[str, Callable[[Question, Population], Method]] = {"plain": Plain, "rare": Rare}


class Estimation:
    """A question that names no requirements is about all of them."""

    def __init__(
        self,
        setup: Setup,
        question: Question,
        method: str = "plain",
        generator: str | None = None,
        abstract: Path | None = None,
        beliefs: Sequence[str] = (),
    ) -> None:
        if method.lower() not in METHODS:
            raise unknown("method", method, METHODS)
        bench = load_bench(setup)
        known = [requirement.id for requirement in bench.requirements]
        for name in question.requirements:
            if name not in known:
                raise unknown("requirement", name, known)
        if not known:
            raise InputError("this bench has no requirements to estimate")
        chosen = [name for name in known if name in (question.requirements or known)]
        self._population = Population(bench, setup, generator, abstract, beliefs)
        self._method = METHODS[method.lower()](
            question._replace(requirements=chosen), self._population
        )
        self.header = Header(
            command="estimate",
            setup=setup,
            generator=self._population.generator,
            seed=question.seed,
            planned=self._method.planned,
            # A resumed estimate may change none of these: adding tests until a bound is met
            # would void its confidence.
            options={
                "the requirements": chosen,
                "--method": method.lower(),
                "--confidence": question.confidence,
                "--below": question.below,
                "--tests": question.tests,
                "--belief": list(beliefs),
            },
        )

    def run(self, campaign: Campaign) -> None:
        store = campaign.store
        store.put_section(DISTRIBUTIONS, [row.model_dump() for row in self._population.assumed()])
        try:
            self._method.run(campaign)
        finally:
            estimates = self._method.estimates(store).items()
            store.put_section(SECTION, {name: found.model_dump() for name, found in estimates})
