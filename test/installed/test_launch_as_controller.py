"""A launch file given as the controller, under `--attach process`."""

import json
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from cdv_bench import Controller
from cdv_bench.ros.isolation import isolate
from cdv_bench.ros.process.commands import program_of

pytest.importorskip("launch_ros.actions", reason="not installed: ROS 2's launch_ros")

ECHO = Path(__file__).parents[1] / "ros" / "process"
LAUNCH_FILE = f"""<launch>
  <arg name="quirk"/>
  <node exec="{sys.executable}" args="{ECHO / "echo.py"}">
    <param name="quirk" value="$(var quirk)"/>
  </node>
</launch>"""


@pytest.mark.parametrize(("quirk", "code", "words"), [("typo", 0, "PASSED"), ("exit", 1, "code 7")])
def test_its_nodes_get_time_and_remappings_and_their_crashes_count(tmp_path, quirk, code, words):
    (file := tmp_path / "robot.launch.xml").write_text(LAUNCH_FILE)
    controller = {
        "process": f"{file} quirk:={quirk}",
        "remap": {"wrod": "word"},
        "cover": ["echo.py"],
    }
    run = ["run", ECHO / "echo_bench.py", "--set", f"controller={json.dumps(controller)}"]
    command = [sys.executable, "-m", "cdv_bench", *run]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, words in ended.stdout) == (code, True), ended.stdout + ended.stderr
    assert "Statements" in ended.stdout


def test_the_controllers_parameters_beat_the_launch_files_and_keep_their_types(tmp_path):
    given = {"pace": 0.2, "mode": "on", "gains": [1e-05, 0.5]}
    (node := tmp_path / "node.py").write_text(
        "import rclpy\nrclpy.init()\n"
        "node = rclpy.create_node('n', automatically_declare_parameters_from_overrides=True)\n"
        f"assert {{name: node.get_parameter(name).value for name in {[*given]}}} == {given}\n"
    )
    (file := tmp_path / "own.launch.xml").write_text(
        f'<launch><node exec="{sys.executable}" args="{node}" name="n" output="screen">'
        '<param name="pace" value="1.0"/></node></launch>'
    )
    (command,) = program_of(Controller(process=str(file), parameters=given)).commands
    with patch.dict(os.environ):
        isolate()
        subprocess.run(command, check=True, timeout=120)
