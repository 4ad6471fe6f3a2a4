"""From a Controller to the command lines that start it, and the Python source that they run."""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from cdv_bench.attach.controller import Controller
from cdv_bench.attach.source import Source
from cdv_bench.core.errors import InputError
from cdv_bench.ros.arguments import parameter_values, ros_arguments
from cdv_bench.ros.isolation import LAUNCH_PID
from cdv_bench.ros.workspaces import sourced_prefixes

_LAUNCH_FILE = re.compile(r".*(launch\.py|\.xml|\.yaml|\.yml|\.launch)")
_LAUNCHABLE = ("-p", "--param", "-r", "--remap", "--params-file")


class Program(NamedTuple):
    commands: list[list[str]]
    source: Source | None


def program_of(controller: Controller) -> Program:
    if LAUNCH_PID in os.environ:
        return Program([], None)
    arguments = ros_arguments(controller)
    if not controller.process:
        return _nodes(controller, arguments)
    words = _words(controller, controller.process)
    if words[:2] == ["ros2", "launch"] or _LAUNCH_FILE.fullmatch(words[0]):
        command = _launch(controller, words[2:] if words[0] == "ros2" else words)
    else:
        command = [*_executable(controller, words[0]), *words[1:], *arguments]
    measured = controller.cover or _python_in(controller, words)
    return Program([command], Source([], controller.where, measured) if measured else None)


def is_python_script(command: Sequence[str]) -> bool:
    """Whether this Python runs it, and not as a launch file, whose nodes may be anything."""
    return command[0] == sys.executable and command[1].endswith(".py")


def _nodes(controller: Controller, arguments: list[str]) -> Program:
    given = controller.rclpy or ()
    targets = [given] if isinstance(given, str) else given
    start = _module("node", str(Path(controller.where.file).absolute()))
    source = Source(targets, controller.where, controller.cover)
    return Program([[*start, target, *arguments] for target in targets], source)


def _module(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.{name}", *arguments]


def _words(controller: Controller, command: str | Sequence[str]) -> list[str]:
    if not isinstance(command, str):
        return list(map(str, [command] if isinstance(command, Path) else command))
    if os.path.isfile(controller.folder / command):  # noqa: PTH113 (it may be too long for a name)
        return [command]
    try:
        return shlex.split(command) or [command]
    except ValueError as error:
        raise InputError(
            f"cannot split {command!r} into words: {error}", controller.where
        ) from None


def _executable(controller: Controller, name: str) -> list[str]:
    file = controller.folder / name
    if name.endswith(".py") and file.is_file():
        return [sys.executable, str(file)]
    if found := shutil.which(file) or shutil.which(name):
        return [str(Path(found).absolute())]
    problem = (
        "is not executable" if file.is_file() else f"is neither in {controller.folder} nor on PATH"
    )
    raise InputError(f"the controller's program {name!r} {problem}", controller.where)


def _launch(controller: Controller, words: list[str]) -> list[str]:
    if not find_spec("launch_ros"):
        cause = "a launch file needs ROS 2's launch_ros package; is ROS sourced?"
        raise InputError(cause, controller.where)
    extra = controller.ros_args
    settings = [("-r", f"{old}:={new}") for old, new in controller.remap.items()]
    settings += zip(extra[::2], extra[1::2], strict=False)
    if len(extra) % 2 or any(flag not in _LAUNCHABLE for flag, _ in settings):
        cause = f"only {', '.join(_LAUNCHABLE)} in ros_args can reach the nodes of a launch file"
        raise InputError(cause, controller.where)
    job = {
        "file": str(_launch_file(controller, [word for word in words if ":=" not in word])),
        "arguments": dict(word.split(":=", 1) for word in words if ":=" in word),
        "settings": settings,
        "parameter_files": [str(controller.folder / file) for file in controller.parameter_files],
        "parameters": parameter_values(controller.parameters),
    }
    return _module("launcher", json.dumps(job))


def _launch_file(controller: Controller, place: list[str]) -> Path:
    match place:
        case [file] if (controller.folder / file).is_file():
            return controller.folder / file
        case [file] if Path(file).is_file():
            return Path(file).absolute()
        case [package, name]:
            shares = (prefix / "share" / package for prefix in sourced_prefixes())
            for found in (file for share in shares for file in sorted(share.rglob(name))):
                return found
    cause = f"no launch file {' '.join(place)!r}; give FILE, or PACKAGE FILE of a sourced workspace"
    raise InputError(cause, controller.where)


def _python_in(controller: Controller, words: list[str]) -> list[str]:
    """The script, module or Python package that a command evidently runs."""
    match words:
        case ["ros2", "run" | "launch", name, _, *_] | [_, "-m", name, *_]:
            package = name.partition(".")[0]
            spec = find_spec(package) if package.isidentifier() else None
            is_ours = package == "cdv_bench"
            return [name if is_ours else package] if spec and spec.has_location else []
    scripts = (
        word for word in words[:2] if word.endswith(".py") and not _LAUNCH_FILE.fullmatch(word)
    )
    return [script for script in scripts if (controller.folder / script).is_file()]
