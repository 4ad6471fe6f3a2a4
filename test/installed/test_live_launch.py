import os
import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

pytest.importorskip("launch_testing.actions", reason="not installed: ROS 2's launch_testing")

from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch_testing import post_shutdown_test
from launch_testing.actions import ReadyToTest
from launch_testing.asserts import assertExitCodes
from launch_testing.markers import keep_alive
from outcomes import eventually

from cdv_bench import shipped
from cdv_bench.core.channel import Qos
from cdv_bench.engines.gazebo.server import installed_release
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.dds import close_node, drain, open_node, subscribe
from cdv_bench.ros.interfaces import interface
from cdv_bench.ros.qos import profile
from cdv_bench.run.loading import complete, load_bench

if not (installed_release() or os.environ.get("CDV_GAZEBO_PYTHON")):
    pytest.skip("not installed: Gazebo's Python bindings", allow_module_level=True)


@pytest.mark.launch_test
@keep_alive
def generate_test_description():
    folder, setup = TemporaryDirectory(), complete(Setup(bench="table"))
    file = Path(folder.name, "idle.json")
    load_bench(setup).space.concretise(AbstractTest("idle", ()), 0, setup).save(file)
    options = f"--out {folder.name}/out"
    arguments = {"scenario": str(file), "gui": "false", "exit": "false", "options": options}
    launch_file = str(shipped("launch/live.launch.py"))
    live = IncludeLaunchDescription(launch_file, launch_arguments=arguments.items())
    return LaunchDescription([live, ReadyToTest()]), {"folder": folder}


class TestLive(unittest.TestCase):
    def test_another_process_of_the_launch_sees_the_joints(self, proc_info):
        node = open_node("viewer")
        states = subscribe(
            node, interface("sensor_msgs/JointState"), "/joint_states", profile(Qos())
        )
        (message, _), *_ = eventually(lambda: list(drain(states)))
        close_node(node)
        assert len(message.position) >= 9
        proc_info.assertWaitForShutdown("cdv-bench", timeout=400)


@post_shutdown_test()
class TestAfterwards(unittest.TestCase):
    def test_the_scenario_passed(self, proc_info, folder):
        folder.cleanup()
        assertExitCodes(proc_info)
