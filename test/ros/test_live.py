import os
import shutil
import signal
import subprocess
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

        def publish(value):
            if not qos.latched:
                eventually(publisher.get_subscription_count)
            publisher.publish(encoder(interface(kind))(value, 0))

        return publish

    def status(self, requirement):
        from cdv_bench.ros.dds import drain

        for message, _ in drain(self._diagnostics):
            self.statuses |= {entry["name"]: entry for entry in to_plain(message)["status"]}
        status = self.statuses.get(f"cdv_bench: {requirement}", {"values": []})
        return status | {pair["key"]: pair["value"] for pair in status["values"]}


@pytest.fixture
def robot():
    from cdv_bench.ros.dds import close_node

    with patch.dict(os.environ):
        isolate()
        yield (robot := Robot())
        close_node(robot.node)


@pytest.fixture
def monitor(robot, tmp_path):
    (tmp_path / "map.yaml").write_text(MAP)
    command = [shutil.which("cdv-bench"), "monitor", BENCH, "--map", "map.yaml", "--out", "out"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"COLUMNS": "200"}, **pipes
    ) as it:
        yield it
        it.kill()


def test_it_hears_every_qos_publishes_verdicts_and_reports_at_ctrl_c(robot, monitor, tmp_path):
    robot.publisher("/nearest", "std_msgs/Float64", Qos(latched=True))({"data": 0.9})
    volatile = robot.publisher("/nearest", "std_msgs/Float64")
    joints = robot.publisher("/joint_states", "sensor_msgs/JointState", Qos(reliable=False))
    eventually(lambda: robot.status("GAP").get("margin") == "0.4")
    eventually(lambda: volatile({"data": 0.7}) or robot.status("GAP")["margin"] == "0.2")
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
    reply({"data": "yes"})
    eventually(lambda: robot.status("ORDER")["verdict"] == "failed")

    eventually(lambda: "cdv_monitor" in robot.node.get_node_names())
    published = dict(robot.node.get_publisher_names_and_types_by_node("cdv_monitor", "/"))
    assert published.keys() <= {"/diagnostics", "/parameter_events"}
    monitor.send_signal(signal.SIGINT)
    printed = monitor.communicate()[0]
    assert monitor.returncode == 1, printed
    assert "JOINT failed at" in printed
    assert "/odom is absent" in printed
    (test,) = summary_of(tmp_path / "out")["tests"]
    assert (test["verdicts"]["ORDER"], test["bins"]) == ("failed", {"questions": ["1"]})


def test_a_publisher_of_the_wrong_type_ends_it_and_keeps_the_verdicts(robot, monitor, tmp_path):
    robot.publisher("/nearest", "std_msgs/Float64", Qos(latched=True))({"data": 0.1})
    eventually(lambda: robot.status("GAP").get("verdict") == "failed")
    robot.publisher("/joint_states", "std_msgs/Bool")
    printed = monitor.communicate()[0]
    assert (monitor.returncode, "/joint_states carries std_msgs/msg/Bool" in printed) == (1, True)
    assert summary_of(tmp_path / "out")["tests"][0]["verdicts"]["GAP"] == "failed"


def test_an_empty_graph_is_no_pass(robot, cli):
    ended = cli("monitor", BENCH, "--duration", 0.3)
    assert (ended.returncode, "/ask is absent" in ended.stdout) == (1, True), ended.stderr
