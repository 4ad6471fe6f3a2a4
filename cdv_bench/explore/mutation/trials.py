"""The jobs that workers do: probe a test, repeat it, screen mutants in it, and try a mutant."""

import pickle
import random
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache, lru_cache, partial
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, TypedDict, TypeVar

import numpy as np

from cdv_bench.attach.bus_port import BusPort
from cdv_bench.attach.plain import PlainAttachment
from cdv_bench.attach.source import Source
from cdv_bench.campaign.campaign import run_test
from cdv_bench.core.bus import Bus
from cdv_bench.core.errors import BenchError, CdvError
from cdv_bench.cover.judge import Judge
from cdv_bench.explore.mutation.instrument import Meter, guarded, metered, probed
from cdv_bench.explore.mutation.score import Kill
from cdv_bench.explore.mutation.substitution import in_processes
from cdv_bench.explore.mutation.transcript import Prompter, Scribe
from cdv_bench.explore.mutation.transcript_folder import Transcribed, TranscriptFolder
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import Probed, TestResult
from cdv_bench.run.sent_nans import blamed_for_nans
from cdv_bench.store.causes import causes
from cdv_bench.workers.jobs import Lost

if TYPE_CHECKING:
    from cdv_bench.run.runner import Run, Runner

Port = TypeVar("Port", bound=BusPort)
Build = Callable[[str, str], CodeType]  # from a file's name and text
UNKNOWN = "unknown"  # a departure from the original that could not be ruled out
_metered = lru_cache(maxsize=1024)(metered)  # screening meets the same mutants in test after test


class Screening(TypedDict):
    """A scenario's JSON, each mutant's file and text, and the most `turns` of the original."""

    test: str
    mutants: list[tuple[str, str]]
    turns: int


class Attempt(TypedDict):
    """As `Screening`, for one mutant. With `stop_early`, a test ends soon after a failure."""

    mutant: tuple[str, str]
    tests: list[str]
    turns: int
    stop_early: bool


def run_probed(folder: TranscriptFolder, runner: "Runner", scenario: Scenario) -> TestResult:
    """A test of the original, which also notes the mutants that could differ in it."""
    code = _originals(runner, probed)
    with _running(runner, code, None) as meter, _ports(runner, Scribe) as scribes:
        result = run_test(runner, scenario)
    if scribes:
        folder.save(scenario, _transcribed(scribes[0]))
    differing = {file: sorted(at for name, at in meter.differing if name == file) for file in code}
    return result.model_copy(update={"probed": Probed(turns=meter.turns, differing=differing)})


def digest_of(runner: "Runner", test: str) -> str:
    return runner.simulate(Scenario.model_validate_json(test)).trace.digest()


def screen(folder: TranscriptFolder, runner: "Runner", job: Screening) -> list[str | None]:
    """How each mutant first departs from the original in one test, or None if it never does."""
    scenario = Scenario.model_validate_json(job["test"])
    if not (original := folder.load(scenario)):
        with _ports(runner, Scribe) as scribes:
            runner.simulate(scenario, measure_code=False)
        folder.save(scenario, original := _transcribed(scribes[0]))
    departure = partial(_departure, runner, scenario, original, job["turns"])
    ways = [departure(_mutated(runner, *mutant)) for mutant in job["mutants"]]
    # Keeping to a transcript shows nothing unless the original does so too.
    return [way or UNKNOWN for way in ways] if None in ways and departure({}) else ways


def attempt(runner: "Runner", job: Attempt) -> Kill | Lost | None:
    """The first of the tests that kills the mutant."""
    stop_on = [requirement.id for requirement in runner.bench.requirements if job["stop_early"]]
    code = _mutated(runner, *job["mutant"])
    try:
        for scenario in map(Scenario.model_validate_json, job["tests"]):
            with _running(runner, code, job["turns"]) as meter:
                run = runner.simulate(scenario, measure_code=False, stop_on=stop_on)
            if objections := ["hang"] if meter.ran_away else _objections(runner, run):
                return Kill(scenario.name, objections)
    except CdvError as error:
        # It must not end the campaign, since the original ran. The next job gets a new worker.
        return Lost("bench" if isinstance(error, BenchError) else "crash", str(error))
    return None


def _objections(runner: "Runner", run: "Run") -> list[str]:
    """Only what can fail is judged: a mutant needs no digest, measures or other bins."""
    if (findings := run.findings) is None:
        illegal = (cover for cover in runner.bench.coverage if cover.illegal)
        judge = Judge(runner.bench.requirements, illegal)
        judge.feed(run.trace)
        findings = judge.finish()
    result = blamed_for_nans(TestResult.of("mutant", findings, run.error), runner.bench, run.trace)
    return ["crash" if subject == "exception" else subject for subject, _ in causes(result)]


def _departure(
    runner: "Runner",
    scenario: Scenario,
    original: Transcribed,
    turns: int,
    code: Mapping[str, CodeType],
) -> str | None:
    if original.transcript is None:
        return UNKNOWN
    ports = _ports(runner, partial(Prompter, original.transcript))
    with _running(runner, code, turns) as meter, ports as prompters:
        runner.run_controller_alone(scenario)
    is_doubtful = meter.ran_away or _generators() != original.generators
    return prompters[0].departure or (UNKNOWN if is_doubtful else None)


def _transcribed(scribe: Scribe) -> Transcribed:
    return Transcribed(scribe.transcript(), _generators())


def _generators() -> bytes:
    """The state of the global ones, by which a controller could sway a bench that uses them too."""
    return pickle.dumps((random.getstate(), np.random.get_state()))


def _running(
    runner: "Runner", code: Mapping[str, CodeType], original_turns: int | None
) -> AbstractContextManager[Meter]:
    """Around one test, with this code in place of its files'."""
    if runner.kind.in_process:
        return _in_this_process(runner, code, original_turns)
    return in_processes(runner.attachment, code, original_turns)


def _source(runner: "Runner") -> Source:
    assert runner.attachment.source
    return runner.attachment.source


def _originals(runner: "Runner", build: Build) -> dict[str, CodeType]:
    return {str(file): _built(file, build) for file in _source(runner).files}


@cache
def _built(file: Path, build: Build) -> CodeType:
    return build(str(file), decode_source(file.read_bytes()))


def _mutated(runner: "Runner", file: str, text: str) -> dict[str, CodeType]:
    return _originals(runner, guarded) | {file: _metered(file, text)}


@contextmanager
def _in_this_process(
    runner: "Runner", code: Mapping[str, CodeType], original_turns: int | None
) -> Iterator[Meter]:
    source = _source(runner)
    meter = Meter(original_turns, lambda: runner.clock and runner.clock.now)
    with source.swapped({Path(file): module for file, module in code.items()}), meter.installed():
        yield meter


@contextmanager
def _ports(runner: "Runner", build: Callable[[Bus], Port]) -> Iterator[list[Port]]:
    """Have a plain controller use ports of another kind meanwhile. Gives those that are opened."""
    attachment, opened = runner.attachment, list[Port]()
    if not isinstance(attachment, PlainAttachment):
        yield opened
        return

    def open_port(bus: Bus) -> Port:
        opened.append(build(bus))
        return opened[-1]

    usual, attachment.open_port = attachment.open_port, open_port
    try:
        yield opened
    finally:
        attachment.open_port = usual
