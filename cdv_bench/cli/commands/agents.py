"""`cdv-bench agents`: run AgentSpeak files, parse them, or derive one."""

from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.options import Seed, SetupOptions, grouped

Files = Annotated[list[Path], typer.Argument(metavar="FILE.asl...", help="One agent for each.")]


def run(
    files: Files,
    seed: Seed = 0,
    steps: Annotated[
        int, typer.Option(metavar="N", min=1, help="The budget of reasoning cycles.")
    ] = 2_000_000,
    accept_actions: Annotated[
        bool, typer.Option("--accept-actions", help="Print environment actions; all succeed.")
    ] = False,
    coverage: Annotated[
        bool, typer.Option("--coverage", help="List how often each plan was chosen.")
    ] = False,
    protocol: Annotated[
        Path | None, typer.Option(metavar="FILE.gt", help="Check every message against it.")
    ] = None,
    gate: Annotated[
        bool, typer.Option("--gate", help="Hold back messages that would violate the protocol.")
    ] = False,
) -> None:
    """Run agents, named after their files, until none can act."""
    from cdv_bench.agentspeak.console import run_files

    if protocol is None:
        if gate:
            raise typer.BadParameter("--gate needs --protocol")
        run_files(files, seed, steps, accept_actions, coverage)
        return
    from cdv_bench.check.protocol.requirement import Referee

    referee = Referee.of(protocol, holds_back=gate)
    run_files(files, seed, steps, accept_actions, coverage, referee)
    print(referee.report())
    raise typer.Exit(int(bool(referee.violations) and not gate))


def check(files: Files) -> None:
    """Parse agents without running them."""
    from cdv_bench.agentspeak.loading import load_program

    for file in files:
        print(f"{file}: {len(load_program(file).plans)} plans")


@grouped
def derive(
    setup: SetupOptions,
    bench: Annotated[
        str | None, typer.Argument(metavar="[BENCH]", help="Take this bench's controller.")
    ] = None,
    machine: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help="Or a machine, or its maker.")
    ] = None,
) -> None:
    """Print a starting robot-code agent for a smach machine."""
    from cdv_bench.generate.robot_agent import robot_agent
    from cdv_bench.run.machines import machines_in, machines_of_bench

    if bool(bench) == bool(machine):
        raise typer.BadParameter("give either a BENCH or --machine")
    machines = machines_in(machine) if machine else machines_of_bench(setup.of(str(bench)))
    print(robot_agent(machines), end="")


GROUP = "Run, check or derive AgentSpeak agents."
COMMANDS = [run, check, derive]
