"""`cdv-bench protocol`: check traces against a protocol, or project it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

File = Annotated[Path, typer.Argument(metavar="FILE.gt", help="The protocol.")]


def check(
    file: File,
    traces: Annotated[list[str], typer.Argument(metavar="TRACE...", help="One term a line.")],
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Warn of longer silences.")
    ] = None,
) -> None:
    """Say of each trace whether it is complete, incomplete or violated."""
    from cdv_bench.check.protocol.machine import Machine
    from cdv_bench.check.protocol.parser import load_protocol
    from cdv_bench.check.protocol.traces import check_trace

    machine, violated = Machine(load_protocol(file)), False
    for trace in traces:
        result = check_trace(machine, Path(trace), timeout)
        print(f"{trace}: {result.text}")
        sys.stderr.writelines(f"warning: {warning}\n" for warning in result.warnings)
        violated |= result.status == "violated"
    raise typer.Exit(int(violated))


def project(
    file: File,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT...", help="Who is watched.")],
) -> None:
    """Print the protocol as these participants see it, and what a split could miss."""
    from cdv_bench.check.protocol import projection
    from cdv_bench.check.protocol.parser import load_protocol
    from cdv_bench.check.protocol.split import describe_split

    definition = load_protocol(file)
    print(projection.project(definition, agents))
    print("%", describe_split(definition, agents))


GROUP = "Work with interaction protocols."
COMMANDS = [check, project]
