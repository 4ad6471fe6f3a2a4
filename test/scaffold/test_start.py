import json
import re
import subprocess
import sys

import pytest

from cdv_bench import Sometimes, shipped
from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.run.loading import load_bench
from cdv_bench.run.runner import Runner
from cdv_bench.scaffold.controllers import Controllers
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scaffold.start import start
from cdv_bench.scaffold.survey import Connection, Survey
from cdv_bench.scaffold.wiring import Wiring
from cdv_bench.scene.sdf import read_model

ARM, COURIER = shipped("models/bert2/bert2.urdf"), shipped("models/courier/courier.urdf")
SLIDE = """<robot name="slide" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="rail"/>
  <link name="carriage"/>
  <joint name="$(arg joint)" type="prismatic">
    <parent link="rail"/><child link="carriage"/><axis xyz="1 0 0"/>
    <limit lower="0.2" upper="0.9" effort="100" velocity="1"/>
  </joint>
</robot>"""
NODE = """
import rclpy
from geometry_msgs.msg import Twist
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool
from std_srvs.srv import Trigger


def main():
    rclpy.init()
    node = rclpy.create_node("rover")
    wheels = node.create_publisher(Twist, node.declare_parameter("out", "drive").value, 1)

    def steer(scan):
        twist = Twist()
        twist.linear.x = -0.2 if min(scan.ranges) > 1.0 else 0.0
        wheels.publish(twist)

    node.create_subscription(LaserScan, "scan", steer, qos_profile_sensor_data)
    node.create_subscription(Bool, "bumper", print, 1)
    node.create_service(Trigger, "~/start", lambda _, response: response)
    node.create_client(Trigger, "dock")
    rclpy.spin(node)
"""


def idle_verdicts(folder, world="mujoco", draws=()):
    """The verdicts with nobody coming near, where R3 passes only if the robot really moves."""
    runner = Runner(Setup(bench=str(folder / "bench.py"), world=world))
    idle = Scenario(name="idle", setup=runner.setup, draws=dict(draws), steps=[])
    result = runner.run(runner.bench.space.check(idle))
    runner.close()
    assert result.error is None
    return {name: judgement.verdict for name, judgement in result.judgements.items()}


MOVES = {"R1": "passed", "R2": "not_checked", "R3": "passed", "R5": "not_checked"}


@pytest.mark.parametrize("urdf", [None, ARM, COURIER], ids=["sample", "arm", "wheeled"])
def test_the_bench_is_short_and_its_robot_moves(tmp_path, urdf):
    start(tmp_path / "My cell", urdf, None, [])
    lines = (tmp_path / "My cell" / "bench.py").read_text().splitlines()
    assert len(lines) <= 87
    assert max(map(len, lines)) <= 99
    assert idle_verdicts(tmp_path / "My cell") == MOVES


def failing(channel, kind):
    return {
        f"{channel}.failure": kind,
        f"{channel}.failure.at": 1.0,
        f"{channel}.failure.lasts": "forever",
    }


@pytest.mark.parametrize("kind", ["silent", "stale", "late", "unknown", "out_of_range"])
def test_the_starter_stops_for_each_failure_and_one_that_does_not_is_caught(tmp_path, kind):
    start(tmp_path, None, None, [])
    assert idle_verdicts(tmp_path, draws=failing("joint_states", kind))["R5"] == "passed"
    controller = tmp_path / "controller.py"
    heedless = controller.read_text().replace("bool(known) and ", "")
    controller.write_text(heedless.replace("(end, abs(end - here) / SPEED)", "(end, 6.0)"))
    assert idle_verdicts(tmp_path, draws=failing("joint_states", kind))["R5"] == "failed"


@pytest.mark.ros
def test_a_node_that_drives_on_a_stale_scan_is_caught(tmp_path):
    (tmp_path / "rover.py").write_text(NODE)
    start(tmp_path / "cell", COURIER, str(tmp_path / "rover.py"), [])
    draws = {"walker1.wanders": False, "walker2.wanders": False}
    for kind, verdict in (("stale", "failed"), ("silent", "passed")):  # the base times out
        verdicts = idle_verdicts(tmp_path / "cell", draws=draws | failing("scan", kind))
        assert verdicts["R5"] == verdict


@pytest.mark.parametrize("urdf", [None, COURIER], ids=["arm", "wheeled"])
def test_emptying_its_lists_turns_all_misbehaviour_off(tmp_path, urdf):
    def misbehaviour(file):
        draws = load_bench(Setup(bench=str(file))).space.draws
        return {name.rpartition(".")[2] for name in draws if isinstance(draws[name], Sometimes)}

    start(tmp_path, urdf, None, [])
    bench, calm = tmp_path / "bench.py", tmp_path / "calm.py"
    assert misbehaviour(bench) == {"whim", "starts_anywhere", "failure"}
    calm.write_text(re.sub(r"(?m)^(WHIMS|STARTS|\w*FAILURES) = .*", r"\1 = []", bench.read_text()))
    assert misbehaviour(calm) == set()


@pytest.mark.parametrize("faults", ["[]", "[cdv.Delay(0.1), Broken(1)]"], ids=["message", "fault"])
def test_an_exception_in_a_sensor_costs_only_its_test(tmp_path, faults):
    start(tmp_path, None, None, [])
    bench = tmp_path / "bench.py"
    broken = "class Broken(cdv.Noise):\n    def wrap(self, *_):\n        return lambda _: 1 / 0\n"
    options = f"faults={faults}" + ", message=lambda _: 1 / 0" * (faults == "[]")
    text = bench.read_text().replace("faults=UNSTAMPED_FAILURES", options)
    bench.write_text(text.replace("\nWALK =", f"{broken}\nWALK ="))
    runner = Runner(Setup(bench=str(bench)))
    idle = runner.bench.space.check(Scenario(name="idle", setup=runner.setup, steps=[]))
    assert "ZeroDivisionError" in runner.run(idle).error.message
    runner.close()


def test_xacro_arguments_reach_the_world_as_text(tmp_path):
    (tmp_path / "a&b.xacro").write_text(SLIDE)
    start(tmp_path / "cell", tmp_path / "a&b.xacro", None, ['joint:=x", <y>'])
    assert idle_verdicts(tmp_path / "cell") == MOVES


@pytest.mark.ros
def test_a_node_is_wired_by_the_topics_that_it_really_uses(tmp_path, cli):
    (tmp_path / "rover.py").write_text(NODE)
    done = cli("init", "cell", "--urdf", COURIER, "--node", "rover.py", cwd=tmp_path)
    assert "Nothing is sent on /bumper" in done.stdout
    assert "Nothing serves /dock (std_srvs/Trigger)" in done.stdout
    assert "/rover/start" not in done.stdout  # it drives without being called
    bench = load_bench(Setup(bench=str(tmp_path / "cell" / "bench.py")))
    assert {channel.topic for channel in bench.channels} == {"/drive", "/scan", "/bumper"}
    cli("run", "cell/bench.py", "--tests", 2, "--jobs", 1, "--out", "out", cwd=tmp_path)
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    failed = [name for name, counts in summary["requirements"].items() if counts["failed"]]
    assert (summary["attach"], failed) == ("rclpy", ["R5"])  # it heeds no stamp
    assert summary["requirements"]["R1"]["passed"] == 2  # which takes motion


@pytest.mark.ros
def test_a_node_that_cannot_start_is_reported_and_nothing_is_written(tmp_path):
    (tmp_path / "rover.py").write_text("import no_such_driver\n")
    with pytest.raises(InputError, match="no_such_driver"):
        start(tmp_path / "cell", None, str(tmp_path / "rover.py"), [])
    assert not (tmp_path / "cell").exists()


@pytest.mark.ros
def test_a_node_that_does_not_exist_is_blamed_on_the_option(tmp_path):
    with pytest.raises(InputError, match=r"^--node: no module 'no_such_package'"):
        start(tmp_path / "cell", None, "no_such_package", [])


@pytest.mark.ros
def test_a_node_that_raises_as_it_starts_is_reported_at_its_line(tmp_path):
    (tmp_path / "rover.py").write_text(
        "import rclpy\ndef main():\n    rclpy.create_node('early')\n"
    )
    with pytest.raises(InputError, match=r"rover\.py:3: the node failed before"):
        start(tmp_path / "cell", None, str(tmp_path / "rover.py"), [])


def test_accents_are_dropped_from_the_package_name(tmp_path):
    start(tmp_path / "Célula ñ", None, None, [])
    assert "<name>celula_n</name>" in (tmp_path / "Célula ñ" / "package.xml").read_text()


def test_a_package_is_not_taken_for_a_urdf(tmp_path):
    with pytest.raises(InputError, match="is a folder; give"):
        start(tmp_path / "cell", tmp_path, None, [])


def wired(*connections):
    found = Survey([Connection(*fields) for fields in connections])
    return Wiring(Robot(read_model(ARM, "robot", {})), found, Controllers())


def test_action_clients_get_servos_and_servers():
    wiring = wired(
        ("action", "/hand/gripper_cmd", "control_msgs/GripperCommand"),
        ("action", "/jtc/follow_joint_trajectory", "control_msgs/FollowJointTrajectory"),
    )
    assert wiring.servos["gripper"].startswith('cdv.GripperServo("commands", GRIPPER, max_speed=')
    assert wiring.servos["arm"] == 'cdv.TrajectoryServo("joint_trajectory", ARM)'
    assert wiring.parts == [
        'cdv.GripperAction(gripper, "/hand/gripper_cmd")',
        'cdv.TrajectoryAction(arm, "/jtc/follow_joint_trajectory")',
    ]
    assert wiring.loose == []


def test_topics_that_end_alike_get_different_channel_names():
    wiring = wired(
        ("output", "/forward_velocity_controller/commands", "std_msgs/Float64MultiArray"),
        ("output", "/gripper/commands", "std_msgs/Float64MultiArray"),
    )
    assert wiring.servos["arm"] == 'cdv.ForwardVelocityServo("commands", ARM)'
    assert wiring.servos["gripper"].startswith('cdv.GripperServo("gripper_commands", GRIPPER')


def test_a_channel_is_not_named_like_the_benchs_own_events():
    topics = (Connection("output", name, "std_msgs/String") for name in ("/robot/state", "/call"))
    assert [line.split('"')[1] for line in wired(*topics).channels[:2]] == ["robot_state", "call_2"]


def test_no_file_is_ever_replaced(tmp_path):
    (tmp_path / "world.sdf").write_text("mine")
    with pytest.raises(InputError, match=r"already has world\.sdf"):
        start(tmp_path, None, None, [])
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("world.sdf", "mine")]


def test_inside_a_package_it_adds_no_package_of_its_own(tmp_path):
    (tmp_path / "package.xml").write_text("<package/>")
    names = [file.name for file in start(tmp_path / "test", COURIER, None, []).files]
    assert names == ["bench.py", "world.sdf", "controller.py", "test_campaign.py"]


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ('<robot name="r"><link name="a"/></robot>', [], "no joint that moves"),
        ("<robot", [], "robot.urdf:1"),
        (SLIDE, [], "--arg joint=VALUE"),
        (SLIDE, ["joint"], "--arg takes NAME=VALUE"),
        (SLIDE, ["joint=a", "jiont=b"], "argument 'jiont'. Did you mean 'joint'"),
    ],
    ids=["rigid", "broken", "no argument", "no value", "misspelt argument"],
)
def test_a_robot_that_cannot_be_used_is_refused(tmp_path, text, arguments, cause):
    (tmp_path / "robot.urdf").write_text(text)
    with pytest.raises(InputError, match=cause):
        start(tmp_path / "cell", tmp_path / "robot.urdf", None, arguments)


@pytest.mark.ros
def test_colcon_runs_the_campaign_with_one_result_for_each_requirement(tmp_path):
    start(tmp_path / "src" / "cell", None, None, [])
    for verb in ("build", "test", "test-result --all"):
        command = [sys.executable, "-m", "colcon", *verb.split()]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    assert "5 tests, 0 errors, 0 failures, 0 skipped" in done.stdout


@pytest.mark.gazebo
def test_the_same_bench_runs_on_gazebo(tmp_path):
    start(tmp_path, None, None, [])
    assert idle_verdicts(tmp_path, world="gazebo") == MOVES


@pytest.mark.parametrize(("duration", "warned"), [(0.3, True), (60, False)])
def test_a_duration_that_cuts_actions_off_is_pointed_out(tmp_path, cli, duration, warned):
    start(tmp_path, None, None, [])
    bench = tmp_path / "bench.py"
    bench.write_text(bench.read_text().replace("    until=", f"    duration={duration}, until="))
    (tmp_path / "two.txt").write_text("wait\nwait\n")
    done = cli("run", bench, "--abstract", "two.txt", "--jobs", 1, cwd=tmp_path)
    assert done.returncode == 0
    assert ("In 1 test, the bench's duration ran out" in done.stdout) == warned
