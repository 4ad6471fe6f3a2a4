"""`cdv-bench run`."""

from dataclasses import asdict
from typing import Annotated

import typer

from cdv_bench.cli.options import (
    BenchName,
    GeneratorOptions,
    OutputOptions,
    SetupOptions,
    Shrink,
    WorkerOptions,
    grouped,
)

Shard = Annotated[str | None, typer.Option(metavar="I/N", help="Run one slice, I from 1 to N.")]


@grouped
def run(
    bench: BenchName,
    setup: SetupOptions,
    tests: GeneratorOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    shard: Shard = None,
    shrink: Shrink = None,
) -> None:
    """Run a campaign."""
    from cdv_bench.cli.session import conduct
    from cdv_bench.explore.selection import select
    from cdv_bench.explore.shrink.loop import shrink_in_passing

    selection = select(setup.of(bench), shard=shard, **asdict(tests))
    with conduct(selection.header("run"), output, workers) as campaign:
        selection.run(campaign)
        shrink_in_passing(campaign, shrink)


COMMANDS = [run]
