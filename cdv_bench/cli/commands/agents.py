"""`cdv-bench agents`: run AgentSpeak files, or only parse them."""

from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.options import Seed

Files = Annotated[list[Path], typer.Argument(metavar="FILE.asl...", help="One agent for each.")]


def register(app: typer.Typer) -> None:
    group = typer.Typer(help="Run or check AgentSpeak agents.", rich_markup_mode=None)
    group.command()(run)
    group.command()(check)
    app.add_typer(group, name="agents")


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
) -> None:
    """Run agents, named after their files, until none can act."""
    from cdv_bench.agentspeak.console import run_files

    run_files(files, seed, steps, accept_actions, coverage)


def check(files: Files) -> None:
    """Parse agents without running them."""
    from cdv_bench.agentspeak.loading import load_program

    for file in files:
        print(f"{file}: {len(load_program(file).plans)} plans")
