"""The two jobs that workers do: probe the original in one test, and try a mutant on several."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from cdv_bench.campaign.mutation.instrument import Meter, metered, probed
from cdv_bench.campaign.mutation.score import Kill
from cdv_bench.core.errors import CdvError
from cdv_bench.generate.scenario import Scenario

if TYPE_CHECKING:
    from cdv_bench.campaign.runner import Runner


def probe(runner: "Runner", job: Mapping[str, Any]) -> dict[str, Any]:
    """The trace's digest, the turns of loops, and by file the mutants that could differ."""
    code = {file: probed(file, text) for file, text in job["sources"].items()}
    with _swapped(runner, code), Meter().installed() as meter:
        run = runner.simulate(Scenario.model_validate_json(job["test"]))
    differing = {file: sorted(at for name, at in meter.differing if name == file) for file in code}
    return {"digest": run.trace.digest(), "turns": meter.turns, "differing": differing}


def attempt(runner: "Runner", job: Mapping[str, Any]) -> Kill | None:
    """The first of the tests that kills the mutant."""
    code = {file: metered(file, text) for file, text in job["sources"].items()}
    with _swapped(runner, code):
        for scenario in map(Scenario.model_validate_json, job["tests"]):
            if causes := _objections(runner, scenario, job["turns"]):
                return Kill(scenario.name, causes)
    return None


def _objections(runner: "Runner", scenario: Scenario, turns: int) -> list[str]:
    with Meter(turns, lambda: runner.clock and runner.clock.now).installed() as meter:
        try:
            result = runner.run(scenario)
        except CdvError:  # the original ran here, so it is the mutant that broke the bench
            return ["crash"]
    if meter.ran_away:
        return ["hang"]
    failed = [name for name, each in result.judgements.items() if each.verdict == "failed"]
    kind = result.error and {"exception": "crash"}.get(result.error.kind, result.error.kind)
    return [*failed, kind] if kind else failed


@contextmanager
def _swapped(runner: "Runner", code: Mapping[str, CodeType]) -> Iterator[None]:
    source: Any = runner.attachment.source
    original = dict(source.code)
    source.code.update({Path(file): each for file, each in code.items()})
    runner.measures_code = False
    try:
        yield
    finally:
        source.code.update(original)
        runner.measures_code = True
