"""Running one saved scenario again, and recording it."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cdv_bench.campaign.campaign import Campaign, scenario_key
from cdv_bench.campaign.loading import load_bench
from cdv_bench.campaign.result import TestResult
from cdv_bench.campaign.storage.header import Header
from cdv_bench.core.errors import InputError, Where
from cdv_bench.generate.scenario import Scenario, Setup

if TYPE_CHECKING:
    from cdv_bench.campaign.runner import Runner


def checked(saved: Scenario, setup: Setup, file: Path) -> Scenario:
    """A scenario for `setup`. If that is not its own, the draws that are no longer known go."""
    space = load_bench(setup).space
    if setup.settings != saved.setup.settings:
        saved = saved.but(draws={k: v for k, v in saved.draws.items() if k in space.draws})
    return space.check(saved.but(setup=setup), file)


def left_out(saved: Scenario, whole: Scenario) -> Iterator[str]:
    """Each value that a file did not give, and what was drawn for it."""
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
        campaign.simulate = partial(_recorded, bag.absolute())
    campaign.run([scenario])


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
