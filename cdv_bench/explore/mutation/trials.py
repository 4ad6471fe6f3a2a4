"""The jobs that workers do: run a test with probes, run it plainly, and try a mutant on several."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any

from cdv_bench.campaign.campaign import run_test
from cdv_bench.core.errors import CdvError
from cdv_bench.cover.judge import Judge
from cdv_bench.explore.mutation.instrument import Meter, metered, probed
from cdv_bench.explore.mutation.score import Kill
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import Probed, TestResult
from cdv_bench.workers.jobs import Lost

if TYPE_CHECKING:
    from cdv_bench.run.runner import Runner


def run_probed(runner: "Runner", scenario: Scenario) -> TestResult:
    """A test of the original, which also notes the mutants that could differ in it."""
    source: Any = runner.attachment.source
    code = {str(file): _probed(file) for file in source.files}
    with _swapped(runner, code), Meter().installed() as meter:
        result = run_test(runner, scenario)
    differing = {file: sorted(at for name, at in meter.differing if name == file) for file in code}
    return result.model_copy(update={"probed": Probed(turns=meter.turns, differing=differing)})


def digest_of(runner: "Runner", test: str) -> str:
    return runner.simulate(Scenario.model_validate_json(test)).trace.digest()


def attempt(runner: "Runner", job: Mapping[str, Any]) -> Kill | Lost | None:
    """The first of the tests that kills the mutant."""
    code = {file: metered(file, text) for file, text in job["sources"].items()}
    with _swapped(runner, code):
        try:
            for scenario in map(Scenario.model_validate_json, job["tests"]):
                if causes := _objections(runner, scenario, job["turns"]):
                    return Kill(scenario.name, causes)
        except CdvError as error:
            # The original ran here, so the mutant broke the bench. The next gets a new worker.
            return Lost("crash", str(error))
    return None


def _objections(runner: "Runner", scenario: Scenario, turns: int) -> list[str]:
    """Only what can fail is judged: a mutant needs no digest, measures or other bins."""
    with Meter(turns, lambda: runner.clock and runner.clock.now).installed() as meter:
        run = runner.simulate(scenario, measure_code=False)
    if meter.ran_away:
        return ["hang"]
    if (findings := run.findings) is None:
        illegal = (cover for cover in runner.bench.coverage if cover.illegal)
        judge = Judge(runner.bench.requirements, illegal)
        judge.feed(run.trace)
        findings = judge.finish()
    failed = [name for name, judged in findings.judgements.items() if judged.verdict == "failed"]
    kind = run.error and {"exception": "crash"}.get(run.error.kind, run.error.kind)
    return [*failed, kind] if kind else failed


@cache
def _probed(file: Path) -> CodeType:
    return probed(str(file), decode_source(file.read_bytes()))


@contextmanager
def _swapped(runner: "Runner", code: Mapping[str, CodeType]) -> Iterator[None]:
    source: Any = runner.attachment.source
    original = dict(source.code)
    source.code.update({Path(file): module for file, module in code.items()})
    try:
        yield
    finally:
        source.code.update(original)
