"""Which tests a campaign runs: a generator's, abstract files' or saved ones, whole or a shard."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cdv_bench.campaign.campaign import Campaign, Simulate, run_test
from cdv_bench.campaign.replay import checked
from cdv_bench.core.errors import InputError, Where
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.generate.space import Space
from cdv_bench.generate.streams import Stream, scenarios
from cdv_bench.generate.suite import Suite
from cdv_bench.run.loading import load_bench
from cdv_bench.store.header import Header


class Selection(NamedTuple):
    """What to open the campaign with, and what then runs the tests with a given job."""

    planned: Header
    loop: Callable[[Campaign, Simulate], None]

    def header(self, command: str) -> Header:
        return self.planned.model_copy(update={"command": command})

    def run(self, campaign: Campaign, simulate: Simulate = run_test) -> None:
        self.loop(campaign, simulate)


def select(
    setup: Setup,
    *,
    generator: str | None = None,
    abstract: Path | None = None,
    regression: Path | None = None,
    belief: Sequence[str] | None = None,
    tests: int | None = None,
    seed: int = 0,
    shard: str | None = None,
) -> Selection:
    """The keywords are the options of `run`."""
    beliefs = list(belief or [])
    name = _source(generator, abstract, regression, beliefs)
    header = Header(
        command="run",
        setup=setup,
        generator=name,
        seed=seed,
        shard=_shard(shard) if shard is not None else None,
        options={"--tests": tests, "--belief": beliefs},
    )
    if name == "directed":
        return _directed(header, tests, beliefs)
    index, shards = header.shard or (1, 1)
    bench = load_bench(setup)
    if regression:
        saved = saved_scenarios(regression, setup)[:tests]
        return _fixed(header, saved[index - 1 :: shards], range(index - 1, len(saved), shards))
    stream = scenarios(
        bench, setup, generator=name, abstract=abstract, tests=tests, seed=seed, beliefs=beliefs
    )
    if name == "suite" and (tests is None or tests >= len(scenarios(bench, setup, seed=seed))):
        whole = {"whole_suite": True} if shards == 1 else {"sharded_suites": [header.run]}
        header = header.model_copy(update=whole)
    stream = stream.shard(index, shards)
    return _fixed(header, stream, stream.positions, stream.sections)


def extended(selection: Selection, suite: Suite, space: Space) -> Selection:
    """A fixed selection, and after it the tests of another suite."""
    header = selection.planned
    assert header.planned
    total = header.planned + (count := suite.count(space.alphabet))
    tests = partial(suite.abstract_tests, space.alphabet)
    further = Stream(space, header.setup, header.seed, tests, range(count))

    def run(campaign: Campaign, simulate: Simulate) -> None:
        selection.run(campaign, simulate)
        campaign.run(further, range(total - count, total), simulate)

    options = header.options | {"the number of further tests": count}
    return Selection(header.model_copy(update={"planned": total, "options": options}), run)


def _source(
    generator: str | None, abstract: Path | None, regression: Path | None, beliefs: list[str]
) -> str:
    given = {"--generator": generator, "--abstract": abstract, "--regression": regression}
    named = [option for option, value in given.items() if value is not None]
    if len(named) > 1:
        raise InputError(f"{' and '.join(named)} each choose the tests; give only one")
    if regression and beliefs:
        raise InputError("--belief constrains the agents, which --regression does not run")
    if abstract or regression:
        return named[0].removeprefix("--")
    return ("bdi" if beliefs else "suite") if generator is None else generator.lower()


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard takes I/N with I from 1 to N, such as 1/4; not {text!r}")
    return int(match[1]), int(match[2])


def _fixed(
    header: Header,
    tests: Iterable[Scenario],
    positions: range,
    sections: Callable[[], Mapping[str, object]] = dict,
) -> Selection:
    if not positions:
        fewer = "there are fewer tests than shards" if header.shard else "there are none"
        raise InputError(f"no test would run: {fewer}")

    def run(campaign: Campaign, simulate: Simulate) -> None:
        campaign.run(tests, positions, simulate)
        for name, content in sections().items():
            campaign.store.put_section(name, content)

    return Selection(header.model_copy(update={"planned": len(positions)}), run)


def saved_scenarios(path: Path, setup: Setup) -> list[Scenario]:
    """Scenarios to be run on `setup`, whatever they were saved from."""
    files = sorted(path.glob("*.json")) if path.is_dir() else [path]
    if not files:
        raise InputError("holds no .json scenarios", Where(path))
    return [checked(Scenario.load(file), setup, file) for file in files]


def _directed(header: Header, tests: int | None, beliefs: list[str]) -> Selection:
    if header.shard:
        raise InputError("--generator directed learns from every test, so it cannot take --shard")
    from cdv_bench.explore.directed.loop import run_directed

    return Selection(header, partial(run_directed, tests=tests, beliefs=beliefs))
