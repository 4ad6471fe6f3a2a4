import os
import subprocess
import sys
import sysconfig
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import pytest

HERE = Path(__file__).parent
LIBRARIES = (
    *("rcl", "rcutils", "rmw", "rosidl_runtime_c", f"python{sysconfig.get_python_version()}"),
    *(
        f"{package}__rosidl_{part}_c"
        for package in ("std_msgs", "std_srvs", "sensor_msgs")
        for part in ("generator", "typesupport")
    ),
)


def compiled(compiler, source, folder):
    """The wheels' libraries need libpython, and are found through this Python's library path."""
    prefix, program = Path(sys.prefix), folder / Path(source).stem
    packages = (path for path in (prefix / "include").iterdir() if (path / path.name).is_dir())
    flags = [*(f"-I{path}" for path in packages), f"-L{prefix}/lib", "-Wl,--no-as-needed"]
    flags += ["-Wl,--allow-shlib-undefined", *(f"-l{name}" for name in LIBRARIES)]
    subprocess.run([compiler, "-g", HERE / source, *flags, "-o", program], check=True)
    return str(program)


@pytest.fixture(scope="session")
def node(tmp_path_factory):
    return compiled("gcc", "node.c", tmp_path_factory.mktemp("node"))


@pytest.fixture(scope="session")
def threads(tmp_path_factory):
    return compiled("g++", "threads.cpp", tmp_path_factory.mktemp("threads"))


@pytest.fixture(autouse=True)
def _own_environment():
    """Attaching a process isolates this one, which must not reach the tests that follow."""
    with patch.dict(os.environ):
        yield


@pytest.fixture
def stepped(tmp_path):
    """Gives a runner of the echo bench for a command or, with none, for its Python node."""
    from ros.lockstep.echo import echo_runner

    def open_runner(*command, controller="", **changes):
        given = f"process={[*map(str, command)]!r}, " if command else ""
        options = {"attach": "stepped", "controller": given + controller, "duration": 2} | changes
        return runners.enter_context(closing(echo_runner(tmp_path, **options)))

    with ExitStack() as runners:
        yield open_runner
