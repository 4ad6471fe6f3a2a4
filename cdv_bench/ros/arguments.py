"""A controller's parameters and remappings as a ROS command line."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from cdv_bench.attach.controller import Controller
from cdv_bench.core.errors import InputError

_json = partial(json.dumps, ensure_ascii=False)


def ros_arguments(controller: Controller) -> list[str]:
    files = [controller.folder / file for file in controller.parameter_files]
    for file in files:
        if not file.is_file():
            raise InputError(f"the parameter file {file} does not exist", controller.where)
    try:
        return command_line(controller.parameters, files, controller.remap, controller.ros_args)
    except TypeError as error:
        raise InputError(f"a ROS parameter cannot hold this: {error}", controller.where) from None


def command_line(
    parameters: Mapping[str, object] = {},
    files: Sequence[str | Path] = (),
    remap: Mapping[str, str] = {},
    extra: Sequence[str] = (),
) -> list[str]:
    """Later values win, so a file made for the real robot cannot turn simulated time off.

    What follows `--` in `extra` is for the program itself, and comes first, as with `ros2 run`.
    """
    values = parameter_values(parameters)
    cut = extra.index("--") if "--" in extra else len(extra)
    if any(b"/**" in Path(file).read_bytes() for file in files):
        files = [*files, overriding_file(values)]
    return [
        *extra[cut + 1 :],
        "--ros-args",
        *(word for file in files for word in ("--params-file", str(file))),
        *(word for name, value in values.items() for word in ("-p", f"{name}:={_json(value)}")),
        *(word for old, new in remap.items() for word in ("-r", f"{old}:={new}")),
        *extra[:cut],
    ]


def parameter_values(parameters: Mapping[str, object]) -> dict[str, object]:
    """By their dotted names, with simulated time turned on."""
    return dict(flattened({**parameters, "use_sim_time": True}))


def overriding_file(values: Mapping[str, object]) -> str:
    """The path of a parameter file that beats all before it, for as long as this process lives.

    rcl puts `-p` values in a file's `/**` section, which that file's later sections beat.
    """
    return f"/proc/{os.getpid()}/fd/{_overriding(_json(values)).fileno()}"


@cache
def _overriding(values: str) -> IO[str]:
    file = TemporaryFile("w", encoding="utf-8")  # noqa: SIM115 (nameless, as a worker may be killed)
    print(f"/**/**:\n  ros__parameters: {values}", file=file, flush=True)
    return file


def flattened(parameters: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", str(value) if isinstance(value, Path) else value
