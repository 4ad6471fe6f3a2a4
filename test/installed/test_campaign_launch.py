import json
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

pytest.importorskip("launch_testing.actions", reason="not installed: ROS 2's launch_testing")

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_testing import parametrize, post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from launch_testing.markers import keep_alive

from cdv_bench import shipped


@pytest.mark.launch_test
@parametrize("options, code", [("", 0), ("--fail-under 100", 1)])
@keep_alive
def generate_test_description(options, code):
    out = TemporaryDirectory()
    arguments = {"options": options, "tests": "2", "out": out.name, "exit": "false"}
    file = str(shipped("launch/campaign.launch.py"))
    campaign = IncludeLaunchDescription(file, launch_arguments=arguments.items())
    return LaunchDescription([campaign, ReadyToTest()]), {"out": out}


class TestCampaign(unittest.TestCase):
    def test_it_runs_the_tests_asked_for(self, proc_info, out):
        proc_info.assertWaitForShutdown("cdv-bench", timeout=300)
        assert len(json.loads(Path(out.name, "summary.json").read_text())["tests"]) == 2


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_the_exit_code_gives_the_verdict(self, proc_info, code, out):
        out.cleanup()
        assertExitCodes(proc_info, [code])
