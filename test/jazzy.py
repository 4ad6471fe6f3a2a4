"""Runs programs of the stock-Jazzy environment, which has rclpy 7.1 and no Gazebo of its own."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BIN = ROOT / ".conda-jazzy" / "bin"
HARMONIC = ROOT / ".conda-harmonic" / "bin" / "python"
# The ROS wheels of this environment set these, and Jazzy's would load the wrong libraries.
OURS = ("_ROS_WHEELS_BOOTSTRAP_COMPLETE", "LD_LIBRARY_PATH")


def run_jazzy(program, *args, cwd=None, env=None):
    if not (BIN / "cdv-bench").is_file():
        required = "ros" in os.environ.get("CDV_REQUIRE", "").split()
        (pytest.fail if required else pytest.skip)("not installed: .conda-jazzy")
    inherited = {name: value for name, value in os.environ.items() if name not in OURS}
    own = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "CDV_GAZEBO_PYTHON": str(HARMONIC)}
    return subprocess.run(
        [str(BIN / program), *map(str, args)],
        cwd=cwd,
        env={**inherited, **own, "COLUMNS": "200", **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
