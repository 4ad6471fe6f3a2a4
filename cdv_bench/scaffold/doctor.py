"""`cdv-bench doctor`: what is installed, what is missing, and how to get it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from cdv_bench.cover.gcov.counters import FLAGS
from cdv_bench.engines.gazebo.helper import HOW_TO_INSTALL
from cdv_bench.engines.renderer import TO_GET_COLOUR

_PATIENCE = 60  # seconds: a first import from a cold disk is slow
_APT = "sudo apt install ros-$ROS_DISTRO"
# pytest 9 refuses the plugin of Jazzy's launch_testing. colcon would bring the newest pytest too.
_PYTEST = "'pytest<9'"


class Need(NamedTuple):
    """`trial` is Python that raises, or crashes, unless the part works. It may print a version."""

    name: str
    purpose: str
    trial: str
    remedy: str
    essential: bool = False


class Finding(NamedTuple):
    """`detail` is a version, or the reason why the trial failed."""

    need: Need
    works: bool
    detail: str


NEEDS = (
    Need(
        "MuJoCo",
        "every campaign",
        "import mujoco; from cdv_bench.scene.scene import load_scene, shipped; "
        "load_scene(shipped('worlds/table.sdf')); print(mujoco.__version__)",
        "Install cdv_bench again with pip, which brings MuJoCo and the models.",
        essential=True,
    ),
    Need(
        "Gazebo",
        "--world gazebo",
        "from cdv_bench.engines.gazebo.helper import gazebo_in_use; found = gazebo_in_use(); "
        "assert found, 'no Python bindings'; print(found.removeprefix('Gazebo '))",
        HOW_TO_INSTALL,
    ),
    Need(
        "rclpy",
        "--attach rclpy, stepped or process, monitor",
        "import rclpy.node, std_msgs.msg, sensor_msgs.msg, trajectory_msgs.msg",
        "Install ROS 2 Jazzy or later and source its setup.bash. Install cdv_bench with ROS's own "
        "Python, in a venv made with --system-site-packages.",
    ),
    Need(
        "Fast DDS",
        "--attach process",
        "from cdv_bench.ros.isolation import isolate; isolate(); import rclpy; rclpy.init()",
        f"{_APT}-rmw-fastrtps-cpp",
    ),
    Need(
        "Network namespaces",
        "keeping a process's own drivers off the network",
        "from cdv_bench.ros.process.sandbox import is_allowed; assert is_allowed(), 'not allowed'",
        "Allow unprivileged user namespaces. ROS traffic stays on the loopback without them.",
    ),
    Need(
        "GCC",
        f"C and C++ coverage of programs built with: {FLAGS}",
        "import subprocess; subprocess.run(['gcc', '-dumpfullversion'], check=True)",
        "sudo apt install g++",
    ),
    Need(
        "OpenGL",
        "colour from a Camera; depth needs none",
        "from cdv_bench.engines.renderer import driver; print(driver())",
        TO_GET_COLOUR,
    ),
    Need("ros2 launch", "launch files", "import launch.actions", f"{_APT}-ros2launch"),
    Need(
        "control_msgs", "arm action servers", "import control_msgs.action", f"{_APT}-control-msgs"
    ),
    Need("tf2_msgs", "/tf", "import tf2_msgs.msg", f"{_APT}-tf2-msgs"),
    Need(
        "pytest",
        "colcon test, unit tests",
        # Starting it loads every installed plugin, launch_testing's among them.
        "import pytest, tempfile; empty = tempfile.TemporaryDirectory(); "
        "status = pytest.main(['--collect-only', '-p', 'no:cacheprovider', empty.name]); "
        "assert status == pytest.ExitCode.NO_TESTS_COLLECTED, 'it cannot start with its plugins'; "
        "print(pytest.__version__)",
        f"pip install {_PYTEST}",
    ),
    Need(
        "colcon",
        "colcon test",
        "import shutil; assert shutil.which('colcon'), 'not on PATH'",
        f"pip install colcon-common-extensions {_PYTEST}",
    ),
    Need(
        "Dask",
        "--cluster",
        "import distributed; print(distributed.__version__)",
        "pip install 'dask[distributed]'",
    ),
)


def examine() -> Iterator[Finding]:
    """Each part is really loaded, in a process of its own, since a broken one can crash."""
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        yield from threads.map(attempt, NEEDS)


def attempt(need: Need) -> Finding:
    command = [sys.executable, "-P", "-c", need.trial]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_PATIENCE
        )
    except subprocess.TimeoutExpired:
        return Finding(need, False, f"no answer in {_PATIENCE} s")
    if done.returncode == 0:
        return Finding(need, True, done.stdout.strip().rpartition("\n")[2])
    line, _, message = done.stderr.strip().rpartition("\n")[2].partition("Error: ")
    reason = (message or line).partition(". ")[0]
    return Finding(need, False, reason or f"exit status {done.returncode}")
