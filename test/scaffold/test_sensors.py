"""What `init` makes of a node's sensor topics."""

import pytest

from cdv_bench import shipped
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.run.runner import Runner

pytestmark = [pytest.mark.ros, pytest.mark.opengl]

SENSORS = """<link name="eye"/><link name="sonar_left"/>
<link name="bumper"><collision><geometry><box size="0.02 0.3 0.05"/></geometry></collision></link>
<joint name="a" type="fixed"><parent link="base_link"/><child link="eye"/>
  <origin xyz="0 0 1"/></joint>
<joint name="b" type="fixed"><parent link="base_link"/><child link="sonar_left"/></joint>
<joint name="c" type="fixed"><parent link="base_link"/><child link="bumper"/></joint>
<gazebo reference="eye">
  <sensor name="rgbd" type="rgbd_camera"><topic>front</topic><update_rate>2</update_rate>
    <camera><image><width>16</width><height>12</height></image></camera></sensor>
  <sensor name="top" type="gpu_lidar"><topic>velodyne</topic><update_rate>1</update_rate>
    <lidar><scan>
    <horizontal><samples>10</samples><max_angle>1</max_angle></horizontal>
    <vertical><samples>4</samples><max_angle>0.3</max_angle></vertical>
  </scan><range><max>9</max></range></lidar></sensor>
</gazebo></robot>"""
NODE = """
import rclpy
from geometry_msgs.msg import Twist
from sensor_msgs.msg import CameraInfo, Image, Imu, PointCloud2, Range
from std_msgs.msg import Bool

TOPICS = {
    "front/image": Image, "front/depth_image": Image, "front/points": PointCloud2,
    "front/camera_info": CameraInfo, "velodyne/points": PointCloud2, "imu": Imu, "sonar": Range,
    "bumper": Bool,
}

def main():
    rclpy.init()
    node = rclpy.create_node("looker")
    wheels, heard = node.create_publisher(Twist, "cmd_vel", 1), {}

    def hear(topic, message):
        heard[topic] = message
        command = Twist()
        command.linear.x = 0.2 if len(heard) == len(TOPICS) and heard["sonar"].max_range else 0.0
        wheels.publish(command)

    for topic, kind in TOPICS.items():
        node.create_subscription(kind, topic, lambda message, at=topic: hear(at, message), 1)
    rclpy.spin(node)
"""


def test_each_topic_gets_its_sensor_and_one_camera_feeds_those_that_go_together(tmp_path, cli):
    courier = shipped("models/courier/courier.urdf").read_text()
    (tmp_path / "r.urdf").write_text(courier.replace("</robot>", SENSORS))
    (tmp_path / "node.py").write_text(NODE)
    done = cli("init", "cell", "--urdf", "r.urdf", "--node", "node.py", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    runner = Runner(Setup(bench=str(tmp_path / "cell" / "bench.py")))
    space, idle = runner.bench.space, Scenario(name="idle", setup=runner.setup, steps=[])
    run = runner.simulate(space.check(idle))
    fails = [name for name in space.draws if name.endswith(".failure")]
    assert len(fails) == 6
    for kind in ("stale", "unknown", "out_of_range"):
        draws = {name: kind for name in fails if kind in space.draws[name]}
        draws |= {f"{name}.at": 1.5 for name in fails}
        assert runner.simulate(space.check(idle.but(draws=draws))).error is None
    runner.close()
    topics = {channel.name: channel.topic for channel in runner.bench.channels}
    parts = {type(part).__name__: part for part in runner.bench.parts}
    fed = {kind: {topics[name] for name in part.channels} for kind, part in parts.items()}
    assert fed["DepthCamera"] - {"/front/camera_info"} == {"/front/depth_image", "/front/points"}
    assert "/front/camera_info" in fed["DepthCamera"] ^ fed["Camera"]
    assert (parts["Camera"].pinhole.width, parts["Camera"].rate) == (16, 2)
    assert fed["Lidar3d"] == {"/velodyne/points"}
    assert parts["RangeSensor"].link == "robot/sonar_left"
    assert (fed["Imu"], fed["Bumper"]) == ({"/imu"}, {"/bumper"})
    assert run.error is None
    assert run.trace.signals["robot.speed"].max() == pytest.approx(0.2, abs=0.02)
