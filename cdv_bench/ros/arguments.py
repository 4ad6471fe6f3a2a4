"""A controller's parameters and remappings as a ROS command line."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cdv_bench.core.errors import InputError
from cdv_bench.drive.controller import Controller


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
    parameters: Mapping[str, Any] = {},
    files: Sequence[str | Path] = (),
    remap: Mapping[str, str] = {},
    extra: Sequence[str] = (),
) -> list[str]:
    """Later values win, so a file made for the real robot cannot turn simulated time off."""
    return [
        "--ros-args",
        *(word for file in files for word in ("--params-file", str(file))),
        *(
            word
            for each in _settings({**parameters, "use_sim_time": True})
            for word in ("-p", each)
        ),
        *(word for old, new in remap.items() for word in ("-r", f"{old}:={new}")),
        *extra,
    ]


def _settings(parameters: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in parameters.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{name}.")
        else:
            value = str(value) if isinstance(value, Path) else value
            yield f"{prefix}{name}:={json.dumps(value, ensure_ascii=False)}"
