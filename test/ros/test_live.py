import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from outcomes import eventually, summary_of

from cdv_bench.core.channel import Qos
from cdv_bench.ros.interfaces import interface
from cdv_bench.ros.isolation import isolate
from cdv_bench.ros.messages import encoder, to_plain

pytestmark = pytest.mark.ros
BENCH = Path(__file__).with_name("bags") / "robot_bench.py"
# Generous timeouts, since this test's own publisher may be kept waiting for a core.
MAP = """
robot/elbow: {topic: /joint_states, timeout: 600}
distance(base, person): {topic: /nearest, timeout: 600}
base: /odom
"""


class Robot:
    """A node in a private domain on the loopback, which the monitor takes for the user's."""

    def __init__(self):
        from cdv_bench.ros.dds import open_node, subscribe
        from cdv_bench.ros.qos import profile

        self.node, self.profile, self.statuses = open_node("robot"), profile, {}
        kind = interface("diagnostic_msgs/DiagnosticArray")
        self._diagnostics = subscribe(self.node, kind, "/diagnostics", profile(Qos()))

    def publisher(self, topic, kind, qos=Qos()):  # noqa: B008
        publisher = self.node.create_publisher(interface(kind), topic, self.profile(qos))
        return lambda value: publisher.publish(encoder(interface(kind))(value, 0))

    def status(self, requirement):
        from cdv_bench.ros.dds import drain

        for message, _ in drain(self._diagnostics):
            self.statuses |= {each["name"]: each for each in to_plain(message)["status"]}
        status = self.statuses.get(f"cdv_bench: {requirement}", {"values": []})
        return status | {each["key"]: each["value"] for each in status["values"]}


@pytest.fixture
def robot():
    from cdv_bench.ros.dds import close_node

    with patch.dict(os.environ):
        isolate()
        yield (robot := Robot())
        close_node(robot.node)


def test_it_hears_every_qos_publishes_verdicts_and_reports_at_ctrl_c(robot, tmp_path):
    (tmp_path / "map.yaml").write_text(MAP)
    robot.publisher("/nearest", "std_msgs/Float64", Qos(latched=True))({"data": 0.9})
    volatile = robot.publisher("/nearest", "std_msgs/Float64")
    joints = robot.publisher("/joint_states", "sensor_msgs/JointState", Qos(reliable=False))
    command = [shutil.which("cdv-bench"), "monitor", BENCH, "--map", "map.yaml", "--out", "out"]
    with ExitStack() as stack:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        monitor = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **pipes))
        stack.callback(monitor.kill)

        eventually(lambda: robot.status("GAP").get("margin") == "0.4")
        volatile({"data": 0.7})
        eventually(lambda: robot.status("GAP")["margin"] == "0.2")
        fast = {"name": ["elbow"], "position": [0], "velocity": [3]}
        eventually(lambda: joints(fast) or robot.status("JOINT")["verdict"] == "failed")
        assert (robot.status("JOINT")["level"], robot.status("FRAME")["level"]) == (2, 3)

        # Publishers that appear late, and a protocol broken by a second reply.
        ask, reply = (robot.publisher(topic, "std_msgs/String") for topic in ("/ask", "/reply"))
        eventually(lambda: robot.status("ORDER")["level"] != 3)
        ask({"data": "well?"})
        eventually(lambda: robot.status("ORDER")["verdict"] == "inconclusive")
        reply({"data": "yes"})
        eventually(lambda: robot.status("ORDER")["verdict"] == "passed")
        time.sleep(0.1)
        reply({"data": "yes"})
        eventually(lambda: robot.status("ORDER")["verdict"] == "failed")

        published = dict(robot.node.get_publisher_names_and_types_by_node("cdv_monitor", "/"))
        assert published.keys() <= {"/diagnostics", "/parameter_events"}
        monitor.send_signal(signal.SIGINT)
        printed = monitor.communicate()[0]
    assert monitor.returncode == 1, printed
    assert "JOINT failed at" in printed
    assert "/odom is absent" in printed
    (test,) = summary_of(tmp_path / "out")["tests"]
    assert (test["verdicts"]["ORDER"], test["bins"]) == ("failed", {"questions": ["1"]})


def test_an_empty_graph_is_no_pass(robot, cli):
    ended = cli("monitor", BENCH, "--duration", 0.3)
    assert (ended.returncode, "/ask is absent" in ended.stdout) == (1, True), ended.stderr
