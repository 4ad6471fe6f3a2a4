"""Gazebo in a helper process, for a Python that has no bindings of its own (stock ROS 2 Jazzy)."""

import os
import subprocess
from collections.abc import Callable
from contextlib import closing
from functools import partial
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from cdv_bench.core.errors import BenchError, InputError
from cdv_bench.engines.gazebo.server import installed_release
from cdv_bench.engines.gazebo.simulator import Simulator

PYTHON_VARIABLE = "CDV_GAZEBO_PYTHON"
HOW_TO_INSTALL = (
    "Run `micromamba create -p DIR -c conda-forge python=3.11 gz-sim8 gz-math7-python` "
    f"and set {PYTHON_VARIABLE}=DIR/bin/python"
)
# A sourced ROS install points these at its own Gazebo libraries, which the helper must not load.
_FOREIGN = ("GZ_", "IGN_", "SDF_", "LD_LIBRARY_PATH")
# It gets our package without its __init__, and none of the libraries installed beside it.
_PROGRAM = """
import sys, types
sys.modules["cdv_bench"] = package = types.ModuleType("cdv_bench")
package.__path__ = [sys.argv[1]]
from cdv_bench.engines.gazebo.simulator import serve
serve(int(sys.argv[2]))
"""


def gazebo_in_use() -> str | None:
    """Which Gazebo `--world gazebo` would run, in words. Raises InputError for a broken helper."""
    if python := os.environ.get(PYTHON_VARIABLE):
        helper = Helper(python, None)
        with closing(helper):
            return f"Gazebo {helper.release()}, in a helper process on {python}"
    return (release := installed_release()) and f"Gazebo {release}, in process"


def open_simulator(
    partition: str | None, kind: type[Simulator] = Simulator
) -> "Simulator | Helper":
    if python := os.environ.get(PYTHON_VARIABLE):
        return Helper(python, partition, kind)
    if installed_release():
        return kind(partition)
    raise InputError(f"Gazebo's Python bindings are not installed. {HOW_TO_INSTALL}")


class Helper:
    """Has a Simulator's methods. The process ends when this one does, however that happens."""

    def __init__(
        self, python: str, partition: str | None, kind: type[Simulator] = Simulator
    ) -> None:
        self._connection, theirs = Pipe()
        env = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
        package = str(Path(__file__).parents[2])
        command = [python, "-I", "-c", _PROGRAM, package, str(theirs.fileno())]
        try:
            with theirs:
                self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=env)
            self._call("", kind, partition)
        except (OSError, BenchError) as error:
            raise InputError(f"{PYTHON_VARIABLE}={python} cannot run Gazebo: {error}") from None

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return partial(self._call, method)

    def close(self) -> None:
        self._connection.close()
        self._process.wait()

    def _call(self, method: str, *arguments: object) -> Any:
        try:
            self._connection.send((method, arguments))
            error, answer = self._connection.recv()
        except (EOFError, OSError):
            error = f"its helper process ended with status {self._process.wait()}"
        if error:
            raise BenchError(f"Gazebo failed: {error}")
        return answer
