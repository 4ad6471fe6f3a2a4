"""`cdv-bench init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="Where the bench goes.")]
Urdf = Annotated[
    Path | None, typer.Option("--urdf", metavar="FILE", help="Your robot, as URDF, xacro or SDF.")
]
Arguments = Annotated[
    list[str] | None,
    typer.Option("--arg", metavar="NAME=VALUE", help="For the xacro or --controllers. Repeatable."),
]
Node = Annotated[
    str | None,
    typer.Option(
        "--node",
        metavar="module:main|file.py:main",
        help="Your rclpy node. It is run for a moment, in simulation, to find its topics.",
    ),
]
Command = Annotated[
    str | None,
    typer.Option(
        "--command",
        metavar='"COMMAND"',
        help="In place of --node: any executable or launch file, with its arguments.",
    ),
]
ParameterFiles = Annotated[
    list[Path] | None,
    typer.Option("--params-file", metavar="FILE", help="The node's parameters. Repeatable."),
]
World = Annotated[
    Path | None,
    typer.Option("--world", metavar="FILE", help="Your SDF world or Nav2 map, or house for ours."),
]
Controllers = Annotated[
    Path | None,
    typer.Option(
        "--controllers",
        metavar="FILE",
        help="ros2_control's YAML, for the servos and their limits.",
    ),
]


def init(
    folder: Folder,
    urdf: Urdf = None,
    arguments: Arguments = None,
    node: Node = None,
    command: Command = None,
    parameter_files: ParameterFiles = None,
    world: World = None,
    controllers: Controllers = None,
) -> None:
    """Start a bench of your own in DIR/bench.py."""
    from cdv_bench.scaffold.start import start

    files, loose = start(
        folder,
        urdf,
        node,
        arguments or [],
        world=world,
        controllers=controllers,
        parameter_files=parameter_files or [],
        command=command,
    )
    print(f"Wrote {', '.join(file.name for file in files)} in {folder}")
    for line in loose:
        print(f"To do: {line}")
    print(f"Next: {shlex.join(['cdv-bench', 'run', str(files[0])])}")


COMMANDS = [init]
