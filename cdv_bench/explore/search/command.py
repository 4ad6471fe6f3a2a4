"""`cdv-bench search`: the search on a bench, with each simulation a test of the campaign."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from cdv_bench.bench import Bench
from cdv_bench.campaign.campaign import (
    Campaign,
    Simulate,
    run_test,
    run_with_feedback,
    scenario_key,
)
from cdv_bench.core.blame import blaming
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.explore.search.guided import Guided
from cdv_bench.explore.search.loop import Limits, Search
from cdv_bench.explore.search.objective import Margins, Objective, Trial, Weighted
from cdv_bench.explore.search.strategies import Genetic, Sampling, Strategy
from cdv_bench.explore.search.timeline import Trait, timeline_of
from cdv_bench.explore.selection import saved_scenarios
from cdv_bench.generate.draws import describe
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.generate.variation import variation_of
from cdv_bench.run.loading import declared, load_bench
from cdv_bench.run.result import TestResult
from cdv_bench.store.folder import write_whole
from cdv_bench.store.header import Header
from cdv_bench.store.sections.search import SearchReport
from cdv_bench.store.store import Store

_STRATEGIES = {"guided": Guided, "genetic": Genetic, "sampling": Sampling}
_DEFAULTS: dict[str, Any] = {
    **{name: [] for name in ("requirement", "measure", "goal", "start", "belief")},
    **{"strategy": "guided", "population": None, "tests": 200, "runs": 1, "stop_at_first": False},
}


@dataclass(frozen=True)
class BenchSearch:
    """The options of `search`, checked against the bench before anything is simulated."""

    header: Header
    search: Search
    start: Sequence[Scenario]
    requirements: Sequence[str]
    ceilings: Mapping[str, float]
    job: Simulate

    @classmethod
    def of(
        cls, setup: Setup, seed: int = 0, shard: str | None = None, **given: Any
    ) -> "BenchSearch":
        """`given` are fields of the command's `SearchOptions`."""
        if shard is not None:
            raise InputError("search learns from every test, so it cannot take --shard")
        options = _DEFAULTS | {key: value for key, value in given.items() if value is not None}
        bench = load_bench(setup)
        start = [saved for path in options.pop("start") for saved in saved_scenarios(path, setup)]
        strategy = _strategy(options["strategy"], options["population"])
        search = Search(
            variation_of(bench, setup, options["belief"]),
            _objective(bench, options["requirement"], options["measure"]),
            strategy,
            Limits(options["tests"], options["runs"], first_miss=options["stop_at_first"]),
        )
        named = {f"--{key.replace('_', '-')}": value for key, value in options.items()}
        named["--from"] = [scenario_key(saved) for saved in start]
        header = Header(command="search", setup=setup, generator="search", seed=seed, options=named)
        ceilings = _numbers(bench, options["goal"], "")
        job = run_with_feedback if isinstance(strategy, Guided) else run_test
        return cls(header, search, start, options["requirement"], ceilings, job)

    def run(self, campaign: Campaign) -> None:
        def simulate(scenarios: list[Scenario]) -> Iterator[Trial]:
            results = campaign.start(scenarios, self.job)
            return (self.outcome(*pair) for pair in zip(scenarios, results, strict=True))

        try:
            self.search.run(simulate, self.header.seed, self.start)
        finally:
            _keep(self.search.report(), campaign.store)

    def outcome(self, scenario: Scenario, result: TestResult) -> Trial:
        judged = result.judgements
        margins = {
            id: verdict.margin for id, verdict in judged.items() if verdict.margin is not None
        }
        failed = [id for id, verdict in judged.items() if verdict.verdict == "failed"]
        missed = [id for id in failed if id in self.requirements or not self.requirements]
        limits = self.ceilings.items()  # a measure that is NaN meets no goal
        missed += [name for name, most in limits if not result.measures.get(name, most) <= most]
        missed += [f"error: {result.error.kind}"] if result.error else []
        moments = sorted(_moments(scenario, result), key=itemgetter(0))
        history = [f"{time:6.2f} s  {text}" for time, text in moments]
        values = margins | result.measures
        covered = _covered(result)
        return Trial(result.name, values, missed, history, timeline_of(result, covered))


def _keep(report: SearchReport, store: Store) -> None:
    """The worst cases are saved whether or not they failed, so that each can be replayed."""
    store.put_section("search", report.model_dump(mode="json"))
    for case in report.worst:
        if scenario := store.test(case.test).scenario:
            write_whole(store.folder / "worst" / f"{case.test}.json", scenario.to_text())


def _covered(result: TestResult) -> Iterator[Trait]:
    """Arcs show what conditions do not, such as a handler that ran, and are all that C++ gives."""
    for file, arcs in (result.code or {}).items():
        yield from (Trait("arc", (file, arc)) for arc in arcs)
    for id, judgement in result.judgements.items():
        if judgement.verdict in ("passed", "failed"):
            yield from (Trait("goal", (id, part)) for part in ("", *judgement.covered))


def _moments(scenario: Scenario, result: TestResult) -> Iterator[tuple[float, str]]:
    for time, step in zip(result.step_starts, scenario.steps, strict=False):
        yield time, f"{step.action} ({describe(step.draws)})" if step.draws else step.action
    for id, judgement in result.judgements.items():
        if failure := judgement.failure:
            yield failure.time, f"{id} fails: {failure.cause}"
    yield result.simulated_s, result.error.message if result.error else "the test ends"


def _objective(bench: Bench, requirements: Sequence[str], measures: Sequence[str]) -> Objective:
    if requirements and measures:
        raise InputError("search for --requirement margins or for --measure values, not both")
    if measures:
        return Weighted(_numbers(bench, measures, "1"))
    known = [requirement.id for requirement in bench.requirements]
    for id in requirements:
        if id not in known:
            raise unknown("requirement", id, known)
    return Margins(list(dict.fromkeys(requirements or known)))


def _numbers(bench: Bench, texts: Sequence[str], default: str) -> dict[str, float]:
    numbers = {}
    for text in texts:
        name, equals, number = map(str.strip, text.partition("="))
        if name not in bench.measures:
            raise unknown("measure", name, bench.measures)
        try:
            numbers[name] = TypeAdapter(FiniteFloat).validate_python(number if equals else default)
        except ValidationError:
            raise InputError(f"{text!r} should be {name}=NUMBER") from None
    return numbers


def _strategy(name: str, population: int | None) -> Strategy:
    if built_in := _STRATEGIES.get(name.lower()):
        return built_in(population) if population else built_in()
    if ":" not in name:
        raise unknown("strategy", name, [*_STRATEGIES, "module:callable"])
    if population:
        raise InputError("--population is for the built-in strategies; yours sets its own")
    with blaming(Where(name)):
        strategy = declared(name)
    if not callable(strategy):
        raise InputError(
            "is not a strategy: a generator of (variation, random, start)", Where(name)
        )
    return strategy
