"""`cdv-bench init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where the bench goes.")]
Urdf = Annotated[
    Path | None, typer.Option("--urdf", metavar="FILE", help="Your robot, as URDF or xacro.")
]
Arguments = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="An argument of the xacro. Repeatable."),
]
Node = Annotated[
    str | None,
    typer.Option(
        "--node",
        metavar="module:main|file.py:main",
        help="Your rclpy node. It is run for a moment, in simulation, to find its topics.",
    ),
]


def init(folder: Folder, urdf: Urdf = None, arguments: Arguments = None, node: Node = None) -> None:
    """Start a bench of your own in DIR/bench.py."""
    from cdv_bench.scaffold.start import start

    files, loose = start(folder, urdf, node, arguments or [])
    print(f"Wrote {', '.join(file.name for file in files)} in {folder}")
    for line in loose:
        print(f"To do: {line}")
    print(f"Next: {shlex.join(['cdv-bench', 'run', str(files[0])])}")


COMMANDS = [init]
