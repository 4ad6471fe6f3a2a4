"""Benches that `init` writes for real nodes and worlds run with no edit."""

import sys
from pathlib import Path

import pytest
from movers import arm, written

from cdv_bench import shipped
from cdv_bench.core.errors import InputError
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner
from cdv_bench.scaffold.controllers import Controllers
from cdv_bench.scaffold.orders import Vocabulary
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scaffold.servos import USUAL
from cdv_bench.scaffold.start import start
from cdv_bench.scaffold.survey import Connection, Survey
from cdv_bench.scaffold.wiring import ODOMETRY, STATES, Wiring
from cdv_bench.scene.scene import load_scene
from cdv_bench.scene.sdf import read_model

COURIER = shipped("models/courier/courier.urdf")
HEAD = """
import sys, tty
import rclpy
from geometry_msgs.msg import Twist, Vector3
from rclpy.lifecycle import LifecycleNode
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

GO = Twist(linear=Vector3(x=0.2))
"""
MANAGED = """
class Mover(LifecycleNode):
    def on_configure(self, state):
        pace = self.declare_parameter("pace", rclpy.Parameter.Type.DOUBLE).value
        wheels = self.create_lifecycle_publisher(Twist, "cmd_vel", 1)
        arm = self.create_lifecycle_publisher(JointTrajectory, "lifter/joint_trajectory", 1)
        point = JointTrajectoryPoint(positions=[0.5])
        point.time_from_start.sec = 1
        lift = JointTrajectory(joint_names=["lift"], points=[point])
        self.create_subscription(
            LaserScan, "rear_scan", lambda _: wheels.publish(Twist(linear=Vector3(x=pace))), 1
        )
        self.create_timer(1.0, lambda: arm.publish(lift))
        return super().on_configure(state)

def main():
    rclpy.init()
    rclpy.spin(Mover("mover"))
"""
TELEOP = """
def main():
    tty.setraw(sys.stdin.fileno())
    rclpy.init()
    wheels = rclpy.create_node("teleop").create_publisher(Twist, "cmd_vel", 1)
    while (key := sys.stdin.read(1)) != "\\x03":
        if key == "w":
            wheels.publish(GO)
"""
OBEDIENT = """
def main():
    rclpy.init()
    node = rclpy.create_node("obedient")
    wheels = node.create_publisher(Twist, "cmd_vel", 1)
    node.create_subscription(String, "order", lambda m: m.data == "go" and wheels.publish(GO), 1)
    rclpy.spin(node)

if __name__ == "__main__":
    main()
"""
STAMPER = """
from geometry_msgs.msg import TwistStamped
from rclpy.clock import Clock
from rclpy.duration import Duration

def main():
    rclpy.init()
    node = rclpy.create_node("stamper")
    wheels = node.create_publisher(TwistStamped, "cmd_vel", 1)

    def send():
        command = TwistStamped(twist=GO)
        command.header.stamp = (Clock().now() - Duration(seconds=0.1)).to_msg()
        wheels.publish(command)

    node.create_timer(0.1, send)
    rclpy.spin(node)
"""
LIDAR = """<gazebo reference="laser"><sensor name="{0}" type="gpu_lidar">
  <topic>{0}_scan</topic><update_rate>5</update_rate><pose>0.1 0 0 0 0 0</pose>
  <lidar><scan><horizontal><samples>{1}</samples><min_angle>0</min_angle><max_angle>3</max_angle>
  </horizontal></scan><range><min>0.1</min><max>4</max></range></lidar></sensor></gazebo>"""
BOOM = """<link name="boom"><inertial><mass value="1"/>
  <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="lift" type="revolute"><parent link="base_link"/><child link="boom"/>
  <origin xyz="0 0 0.6"/><axis xyz="0 1 0"/><limit lower="-1" upper="1" effort="20" velocity="2"/>
</joint>
<ros2_control name="r" type="system"><joint name="lift"><state_interface name="position">
  <param name="initial_value">-0.25</param></state_interface></joint></ros2_control>"""
PILLAR = """<sdf version="1.9"><world name="w">{}<model name="pillar"><static>true</static>
  <link name="l"><pose>0 0 1 0 0 0</pose><collision name="c"><geometry><box><size>1 1 2</size></box>
  </geometry></collision></link></model></world></sdf>"""


def run(folder, *actions):
    """One test with the simplest of everything but the actions' draws, and its runner's bench."""
    runner = Runner(Setup(bench=str(folder / "bench.py")))
    scenario = runner.bench.space.concretise(AbstractTest("t", actions), 1, runner.setup)
    simplest = {name: domain.simplest for name, domain in runner.bench.space.draws.items()}
    result = runner.run(scenario.but(draws=simplest))
    runner.close()
    assert result.error is None, result.error.message
    return {name: judgement.verdict for name, judgement in result.judgements.items()}, runner


def node(folder, text):
    (folder / "node.py").write_text(HEAD + text)
    return str(folder / "node.py")


@pytest.mark.ros
def test_a_managed_mobile_manipulator_runs_with_its_parameters_and_its_own_laser(tmp_path):
    extras = LIDAR.format("front", 10) + LIDAR.format("rear", 20) + BOOM
    (tmp_path / "r.urdf").write_text(COURIER.read_text().replace("</robot>", f"{extras}</robot>"))
    (tmp_path / "p.yaml").write_text("mover:\n  ros__parameters:\n    pace: 1.5\n")
    files = {"parameter_files": [tmp_path / "p.yaml"]}
    started = start(tmp_path / "cell", tmp_path / "r.urdf", node(tmp_path, MANAGED), [], **files)
    assert started.loose == []
    verdicts, runner = run(tmp_path / "cell")
    assert verdicts["R1"] == "failed"  # as it drives at the file's pace
    parts = {type(part).__name__: part for part in runner.bench.parts}
    assert (parts["TrajectoryServo"].joints, parts["TrajectoryServo"].home) == (["lift"], [-0.25])
    scanner = parts["LaserScan"]
    assert (len(scanner.angles), scanner.angles[-1], scanner.pose.x) == (20, 3, 0.1)
    assert "DiscoveryDelay" in parts


@pytest.mark.ros
def test_a_node_that_lacks_a_parameter_is_pointed_to_the_option(tmp_path):
    text = "def main():\n    rclpy.init()\n    rclpy.create_node('n').get_parameter('pace')\n"
    with pytest.raises(InputError, match=r"node\.py:\d+: .*pace.*--params-file"):
        start(tmp_path / "cell", COURIER, node(tmp_path, text), [])


@pytest.mark.ros
def test_a_node_that_reads_the_keyboard_is_driven_by_its_own_keys(tmp_path):
    assert start(tmp_path / "cell", COURIER, node(tmp_path, TELEOP), []).loose == []
    verdicts, _ = run(tmp_path / "cell", "type")
    assert verdicts["R1"] == "passed"  # which takes motion
    assert "R3" not in verdicts


@pytest.mark.ros
def test_a_command_is_surveyed_and_given_the_order_that_it_waits_for(tmp_path, monkeypatch):
    node(tmp_path, OBEDIENT)
    monkeypatch.chdir(tmp_path)
    start(tmp_path / "cell", COURIER, None, [], command=f"{sys.executable} node.py")
    verdicts, runner = run(tmp_path / "cell", "wait", "send order")
    assert (runner.setup.attach, verdicts["R1"]) == ("stepped", "passed")


@pytest.mark.ros
def test_a_twist_may_be_stamped_by_the_system_clock_but_not_long_ago(tmp_path):
    assert start(tmp_path / "cell", COURIER, node(tmp_path, STAMPER), []).loose == []
    assert run(tmp_path / "cell")[0]["R1"] == "passed"  # which takes motion
    node(tmp_path, STAMPER.replace("seconds=0.1", "seconds=0.6"))
    with pytest.raises(AssertionError, match=r"stamp is 0\.600 s old"):
        run(tmp_path / "cell")


def test_the_vocabulary_is_what_the_code_compares_with(tmp_path):
    (tmp_path / "n.py").write_text(
        "m.word == 'go'\n"
        "KEYS = {'i': 1, 'up': 2}\nif k in ('q', '\\x1b') or m.goal.x == 2: input()\n"
    )
    words = Vocabulary([tmp_path / "n.py"])
    assert (words.keys, words.prompts) == (["i", "q"], 1)
    assert words.domain("goal.x", "double") == "cdv.Choice([2.0])"
    assert words.domain("word", "string") == 'cdv.Choice({"go": 4, "something else": 1})'
    assert words.domain("name", "string") is None


def test_a_robot_starts_clear_of_a_worlds_scenery_and_driving_into_it_fails(tmp_path):
    (tmp_path / "w.sdf").write_text(PILLAR.format(""))
    start(tmp_path / "cell", None, None, [], world=tmp_path / "w.sdf")
    verdicts, runner = run(tmp_path / "cell")
    x, y = runner.scene.models["robot"].pose[:2]
    assert 1.0 < max(abs(x), abs(y)) < 1.3
    assert (verdicts["R3"], verdicts["R4"]) == ("passed", "passed")
    assert tmp_path / "w.sdf" in [file.resolve() for file in runner.scene.files]
    (tmp_path / "w.sdf").write_text(PILLAR.format("").replace("0 0 1 0", f"{x} {y} 1 0").replace(
        "1 1 2", "0.62 0.62 2"))  # fmt: skip
    assert run(tmp_path / "cell")[0]["R4"] == "failed"


def test_a_worlds_own_robot_is_the_one_under_test(tmp_path):
    rover = f"<include><uri>{COURIER}</uri><name>rover</name><pose>3 0 0.1 0 0 0</pose></include>"
    (tmp_path / "w.sdf").write_text(PILLAR.format(rover))
    start(tmp_path / "cell", None, None, [], world=tmp_path / "w.sdf")
    verdicts, runner = run(tmp_path / "cell")
    assert "robot" not in runner.scene.models
    assert verdicts["R1"] == "passed"


def test_someone_walks_up_to_an_arm_on_a_map_by_its_free_cells(tmp_path):
    rows = [[0 if 20 < x < 40 and 20 < y < 40 else 254 for x in range(99)] for y in range(99)]
    (tmp_path / "m.pgm").write_bytes(b"P5 99 99 255\n" + b"".join(map(bytes, rows)))
    (tmp_path / "m.yaml").write_text(
        "image: m.pgm\nresolution: 0.1\norigin: [-3, -7, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
    start(
        tmp_path / "cell", shipped("models/bert2/bert2.urdf"), None, [], world=tmp_path / "m.yaml"
    )
    verdicts, runner = run(tmp_path / "cell", "approach", "leave")
    assert max(map(abs, runner.scene.models["robot"].pose[:2])) > 1.2
    assert verdicts["R1"] == "passed"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"world": COURIER}, "has no <world>"),
        ({"world": COURIER.relative_to(COURIER.parent).with_name("hose")}, "Did you mean 'house'"),
        ({"parameter_files": [COURIER]}, "needs the --node or --command"),
        ({"command": "a 'b"}, "--command: cannot be split"),
    ],
)
def test_options_that_cannot_be_used_are_refused(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        start(tmp_path / "cell", None, None, [], **options)


def test_a_bench_in_a_shipped_world_can_be_moved(tmp_path):
    start(tmp_path / "rover", None, None, [], world=Path("house"))
    (tmp_path / "deeper").mkdir()
    moved = (tmp_path / "rover").rename(tmp_path / "deeper" / "rover")
    assert {"house", "robot"} <= set(load_scene(moved / "world.sdf").models)


@pytest.mark.parametrize("topics", [[], [ODOMETRY]])
def test_the_odometry_behind_tf_can_fail_whether_or_not_its_topic_is_read(topics):
    inputs = [Connection("input", "/tf", "tf2_msgs/TFMessage"), *topics]
    robot = Robot(read_model(COURIER, "robot", {}))
    wiring = Wiring(robot, Survey([USUAL["base"], *inputs]), Controllers())
    (odometry,) = (part for part in wiring.parts if part.startswith("cdv.Odometry"))
    assert (wiring.sensors, "faults=FAILURES" in odometry) == (["odom"], True)


@pytest.mark.parametrize("topics", [[], [STATES]])
def test_the_joint_states_behind_tf_can_fail_whether_or_not_their_topic_is_read(tmp_path, topics):
    inputs = [Connection("input", "/tf", "tf2_msgs/TFMessage"), *topics]
    robot = Robot(read_model(written(tmp_path, arm()), "robot", {}))
    wiring = Wiring(robot, Survey([USUAL["arm"], *inputs]), Controllers())
    (states,) = (part for part in wiring.parts if part.startswith("cdv.JointStates"))
    assert (wiring.sensors, "faults=FAILURES" in states) == (["joint_states"], True)
