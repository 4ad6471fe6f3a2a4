"""`cdv-bench replay` and `cdv-bench shrink`, which both start from one saved test."""

from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.options import OutputOptions, ScenarioFile, SetupOptions, WorkerOptions, grouped

OtherBench = Annotated[
    str | None, typer.Option("--bench", metavar="BENCH", help="The bench, if it has moved.")
]
Record = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the run as an MCAP bag.")]
StoredName = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Any test of the results folder given in place of a file."),
]
Budget = Annotated[
    int, typer.Option(metavar="N", min=1, help="The most simulations for each kind of failure.")
]


@grouped
def replay(
    file: ScenarioFile,
    setup: SetupOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    bench: OtherBench = None,
    record: Record = None,
    test: StoredName = None,
) -> None:
    """Run one saved test again."""
    from cdv_bench.campaign import replay as replaying
    from cdv_bench.cli.session import conduct

    scenario = setup.scenario(file, bench, test)
    if record and workers.cluster:
        raise typer.BadParameter("it cannot be used with --cluster", param_hint="--record")
    with conduct(replaying.header_for("replay", scenario), output, workers) as campaign:
        replaying.replay(campaign, scenario, record)
        if comparison := replaying.against_stored(campaign, file):
            print(comparison)


@grouped
def shrink(
    file: ScenarioFile,
    setup: SetupOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    bench: OtherBench = None,
    tests: Budget = 100,
) -> None:
    """Reduce a failing test to the least that still fails."""
    from cdv_bench.campaign.replay import header_for
    from cdv_bench.cli.session import conduct
    from cdv_bench.explore.shrink.loop import shrink_failures

    scenario = setup.scenario(file, bench)
    with conduct(header_for("shrink", scenario), output, workers) as campaign:
        (result,) = campaign.evaluate([scenario])
        if result.status == "passed":
            print(f"{file} passes, so there is nothing to shrink.")
        shrink_failures(campaign, tests)


COMMANDS = [replay, shrink]
