"""No wheel has Lyrical's rclpy, so its handles are called here as its own type stubs declare."""

import subprocess
import sys
from pathlib import Path

import pytest
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import QoSProfile
from ros.lockstep.echo import events, play
from std_msgs.msg import Int32
from test_msgs.action import Fibonacci

from cdv_bench.attach.releases import unknown_rclpy
from cdv_bench.core.errors import ControllerError, InputError

pytestmark = pytest.mark.ros
QOS = QoSProfile(depth=1).get_c_qos_profile()


def test_a_subscription_that_accepts_other_buffers_gets_plain_messages(run):
    def body(node):
        handle = _rclpy.Subscription(node.handle, Int32, "t", QOS, None, "cuda")
        node.create_publisher(Int32, "t", 1).publish(Int32(data=4))
        return handle.take_message(Int32, False)[0].data, handle.is_cft_enabled()

    assert run(body) == (4, False)


def test_an_action_client_that_filters_feedback_is_on_the_graph(run):
    def body(node):
        client = _rclpy.ActionClient(node.handle, Fibonacci, "count", *[QOS] * 5, True)
        assert client.configure_feedback_subscription_filter_add_goal_id(bytes(16))
        service = "/count/_action/send_goal"
        (info,) = _rclpy.rclpy_get_clients_info_by_service(node.handle, service, False)
        actions = _rclpy.rclpy_get_action_names_and_types(node.handle)
        return info["node_name"], node.handle.get_count_action_clients("/count"), actions

    assert run(body) == ("node", 1, [("/count", ["test_msgs/action/Fibonacci"])])


def test_a_node_that_the_middleware_would_call_back_is_refused(run):
    with pytest.raises(ControllerError, match="AsyncNode"):
        run(lambda node: node.create_timer(1, print).handle.set_on_reset_callback(print))


def test_a_pool_that_a_node_left_running_does_not_trouble_pythons_exit():
    program = """
from concurrent.futures import ThreadPoolExecutor
from cdv_bench.ros.lockstep.simulation import Simulation
pools = []
def main():
    pools.append(ThreadPoolExecutor())
    print(pools[0].submit(int, "7").result())
with Simulation() as simulation:
    simulation.start(main, ())
    simulation.advance(1)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("7\n", "")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Has the real rclpy give another version."""

    def install(version):
        Path(folder := tmp_path / "release/rclpy-0.egg-info").mkdir(parents=True)
        (folder / "PKG-INFO").write_text(f"Name: rclpy\nVersion: {version}\n")
        monkeypatch.syspath_prepend(folder.parent)
        unknown_rclpy.cache_clear()

    yield install
    unknown_rclpy.cache_clear()


def test_lyrical_runs_in_this_process(installed, build):
    installed("10.0.11")
    assert build().setup.attach == "rclpy"


def test_an_unknown_release_runs_stepped(installed, build, caplog):
    installed("11.0.2")
    runner = build(attach=None)
    assert runner.setup.attach == "stepped"
    assert "rclpy 11.0.2" in caplog.text
    assert [value for _, value in events(play(runner))] == ["HELLO"]


def test_an_unknown_release_does_not_swap_the_node_for_another_program(installed, build):
    installed("11.0.2")
    with pytest.raises(InputError, match=r"rclpy 11\.0\.2.*--attach stepped"):
        build(controller='process="true"')
