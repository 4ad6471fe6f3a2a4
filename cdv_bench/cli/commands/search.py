"""`cdv-bench search`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from cdv_bench.cli.options import (
    BenchName,
    OutputOptions,
    Seed,
    SetupOptions,
    WorkerOptions,
    grouped,
)


@dataclass(frozen=True)
class SearchOptions:
    """What is looked for, how, and for how long."""

    requirement: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Minimise its margin. Repeatable.  [default: every one]"),
    ] = None
    measure: Annotated[
        list[str] | None,
        Option(metavar="NAME[=WEIGHT]", help="Maximise a sum of the bench's measures instead."),
    ] = None
    goal: Annotated[
        list[str] | None,
        Option(metavar="NAME=MOST", help="Report a case whose measure is higher as missing it."),
    ] = None
    strategy: Annotated[
        str, Option(metavar="NAME", help="guided, genetic, sampling or module:callable.")
    ] = "guided"
    population: Annotated[
        int | None, Option(metavar="N", min=2, max=10_000, help="Cases under way at once.")
    ] = None
    start: Annotated[
        list[Path] | None,
        Option("--from", metavar="PATH", help="A scenario, or a folder of them, to start from."),
    ] = None
    belief: Annotated[
        list[str] | None, Option(metavar="TERM", help="A belief that every new case must hold.")
    ] = None
    tests: Annotated[int, Option(metavar="N", min=1, help="The most simulations.")] = 200
    runs: Annotated[
        int, Option(metavar="N", min=1, help="Simulations of each case, with different noise.")
    ] = 1
    stop_at_first: Annotated[
        bool, Option("--stop-at-first", help="Start no case after one has missed a goal.")
    ] = False


@grouped
def search(
    bench: BenchName,
    setup: SetupOptions,
    options: SearchOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    seed: Seed = 0,
    shard: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Look for the worst cases."""
    from cdv_bench.cli.session import conduct
    from cdv_bench.explore.search.command import BenchSearch

    planned = BenchSearch.of(setup.of(bench), seed, shard, **asdict(options))
    with conduct(planned.header, output, workers) as campaign:
        planned.run(campaign)


COMMANDS = [search]
