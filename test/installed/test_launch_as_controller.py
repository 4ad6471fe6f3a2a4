"""A launch file given as the controller, under `--attach process`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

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
