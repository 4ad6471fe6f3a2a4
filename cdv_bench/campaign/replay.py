"""Running one saved scenario again, and recording it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cdv_bench.campaign.campaign import Campaign, run_test, scenario_key, was_lost
from cdv_bench.campaign.opening import changed_inputs
from cdv_bench.campaign.repeats import compare
from cdv_bench.core.errors import InputError, Where
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.run.input_states import doubt
from cdv_bench.run.loading import load_bench
from cdv_bench.run.result import TestResult
from cdv_bench.store.fingerprint import changed_files
from cdv_bench.store.folder import DATABASE
from cdv_bench.store.header import Header, differences
from cdv_bench.store.sections.shrunk import shrunk_in
from cdv_bench.store.store import Store

if TYPE_CHECKING:
    from cdv_bench.run.runner import Runner


def stored_scenario(folder: Path, name: str) -> Scenario:
    """Any test of a results folder, since only the failing ones are saved as files."""
    with Store(folder) as store:
        test = next((test for test in store.tests() if test.result.name == name), None)
    if test is None:
        raise InputError(f"has no test named {name!r}", Where(folder))
    if test.scenario is None:
        raise InputError(f"{name} was recorded, so it cannot be replayed", Where(folder))
    return test.scenario


def checked(saved: Scenario, setup: Setup, file: Path | None) -> Scenario:
    """A scenario for `setup`. If that is not its own, the draws that are no longer known go."""
    space = load_bench(setup).space
    if setup.settings != saved.setup.settings:
        saved = saved.but(draws={k: v for k, v in saved.draws.items() if k in space.draws})
    return space.check(saved.but(setup=setup), file)


def left_out(saved: Scenario, whole: Scenario) -> Iterator[str]:
    """Each value that a file did not give, and what was filled in for it."""
    steps = enumerate(zip(saved.steps, whole.steps, strict=True), 1)
    groups = [("", saved.draws, whole.draws)]
    groups += [(f"step {number} ", given.draws, drawn.draws) for number, (given, drawn) in steps]
    for place, before, after in groups:
        yield from (f"{place}{name} = {after[name]}" for name in after if name not in before)


def header_for(command: str, scenario: Scenario) -> Header:
    return Header(
        command=command,
        setup=scenario.setup,
        generator="scenario",
        seed=scenario.seed,
        planned=1,
        options={"the scenario": scenario_key(scenario)},
    )


def replay(campaign: Campaign, scenario: Scenario, bag: Path | None = None) -> None:
    if bag:
        require_new(bag)
    campaign.run([scenario], simulate=partial(_recorded, bag.absolute()) if bag else run_test)


def against_stored(campaign: Campaign, file: Path) -> str | None:
    """How a replay compares with the test of the campaign that is or saved `file`, if any."""
    folder = file if file.is_dir() else file.resolve().parent.parent
    ((_, key, _, result),) = campaign.store.tests()
    if not (folder / DATABASE).is_file() or was_lost(result):
        return None
    try:
        with Store(folder) as origin:
            digest, header, inputs = _stored_digest(origin, key), origin.header, origin.inputs
    except InputError as error:
        return f"The replay was not compared with the stored test: {error}"
    if digest is None:
        return None
    if digest == result.digest:
        return "The replay has the same trace as the stored test." if digest else None
    ours = campaign.store.header
    changes = (
        differences(header.setup.model_dump(), ours.setup.model_dump())
        or changed_files(header.sources, ours.sources)
        or changed_inputs(inputs or {}, campaign.pool)
    )
    if changes:
        return f"The replay differs from the stored test, as it may: {'; '.join(changes)}."
    compare(campaign.store, result.name, digest, result.digest)
    reason = doubt(inputs)
    cause = f"A change cannot be ruled out: {reason}" if reason else "No input of it has changed"
    return f"The replay differs from the stored test. {cause}."


def _stored_digest(store: Store, key: str) -> str | None:
    tests = (test for test in store.tests() if not was_lost(test.result))
    digests = {test.key: test.result.digest for test in tests}
    return (digests | {entry.key: entry.digest for entry in shrunk_in(store)}).get(key)


def require_new(recording: Path) -> None:
    if recording.exists():
        raise InputError("exists already; give --record a new name", Where(recording))
    if not recording.absolute().parent.is_dir():
        raise InputError("its folder does not exist", Where(recording))


def _recorded(bag: Path, runner: "Runner", scenario: Scenario) -> TestResult:
    from cdv_bench.ros.bags.recording import Recorder

    recorder = Recorder(runner.bench)
    run = runner.simulate(scenario, observers=[recorder])
    recorder.write(run.trace, bag)
    return runner.judge(scenario.name, run)
