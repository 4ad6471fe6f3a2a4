"""A template: your own launch description as the system under test, for one scenario.

Copy it into your package's test folder, and change `system` and the bench's arguments.
"""

import sys
import unittest
from pathlib import Path
from tempfile import mkdtemp

import pytest

pytest.importorskip("launch_testing.actions", reason="not installed: ROS 2's launch_testing")

from launch import LaunchDescription
from launch_ros.actions import Node, SetParameter
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from launch_testing.markers import keep_alive

from cdv_bench import bench_against_launch


def system():
    """Yours is probably `IncludeLaunchDescription(path_to_your_launch_file)`."""
    script = "from cdv_bench.benches.table import node; node.main()"
    return Node(executable=sys.executable, arguments=["-c", script], output="screen")


@pytest.mark.launch_test
@keep_alive
def generate_test_description():
    folder = Path(mkdtemp(prefix="launch-test-"))
    test = folder / "one_leg.txt"
    test.write_text("tell leg\nreceivesignal\nset_param gaze = 0\ntell humanReady\n")
    bench = bench_against_launch(
        "run", "table", "--abstract", test, "--speed", 5, "--out", folder / "results"
    )
    actions = [SetParameter("use_sim_time", True), system(), bench, ReadyToTest()]
    return LaunchDescription(actions), {"bench": bench}


class TestScenario(unittest.TestCase):
    def test_it_runs_to_its_end(self, proc_info, bench):
        proc_info.assertWaitForShutdown(bench, timeout=400)


@post_shutdown_test()
class TestVerdict(unittest.TestCase):
    def test_no_requirement_failed(self, proc_info, bench):
        assertExitCodes(proc_info, process=bench)
