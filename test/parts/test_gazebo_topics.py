import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cdv_bench as cdv
from cdv_bench.core.bulk import image_message, pixels
from cdv_bench.core.errors import InputError
from cdv_bench.core.xml_file import parse_xml
from cdv_bench.parts.bridge_file import read_bridge
from cdv_bench.parts.stated_noise import stated_noise
from cdv_bench.ros.launching import bridge_arguments

BRIDGE = Path(__file__).parents[1] / "engines/gazebo/rover/bridge.yaml"


def changed(folder, old, new):
    text = BRIDGE.read_text()
    assert old in text
    (path := folder / "bridge.yaml").write_bytes(text.replace(old, new).encode())
    return path


def test_topics_without_a_channel_get_one_and_the_clock_does_not():
    mine = cdv.Channel("laser", "scan", "sensor_msgs/LaserScan", "input", sampled=True)
    topics = cdv.GazeboTopics(BRIDGE, faults={"laser": [cdv.Dropout()]})
    added = {channel.name: channel.direction for channel in topics.connect([mine])}
    assert added == {"cmd_vel": "output", "odom": "input", "joint_states": "input"}
    assert "laser.dropout" in topics.signals


def test_a_channel_of_another_type_than_the_files_is_reported():
    topics = cdv.GazeboTopics(BRIDGE)
    topics.connect([cdv.Channel("go", "/cmd_vel", "geometry_msgs/TwistStamped", "output")])
    assert any("the real bridge would not connect" in text for text in topics.assumptions)


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", "  \n\n"), (": ", ":\t")])
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, old, new):
    read, clean = read_bridge(changed(tmp_path, old, new)), read_bridge(BRIDGE)
    assert [entry[:-1] for entry in read] == [entry[:-1] for entry in clean]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("ROS_TO_GZ", "ROS_2_GZ", ":2: .*direction"),
        ("- topic_name: scan", "- topic: scan", ":17: .*key 'topic'"),
        ("  gz_type_name: gz.msgs.Model\n", "", ":12: .*needs ros_type_name and gz_type_name"),
        ("gz.msgs.Model", "gz.msgs.IMU", ":12: .*goes with sensor_msgs/Imu.*ignore="),
        ("LaserScan\n  direction: GZ_TO_ROS", "LaserScan\n  direction: ROS_TO_GZ", ":17: .*to Gaz"),
    ],
)
def test_a_faulty_entry_is_refused_with_its_line(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        cdv.GazeboTopics(changed(tmp_path, old, new)).connect([])


def test_a_fault_on_no_channel_is_refused():
    with pytest.raises(InputError, match="scann"):
        cdv.GazeboTopics(BRIDGE, faults={"scann": [cdv.Dropout()]}).connect([])


def test_the_real_bridge_gets_the_file_and_keeps_off_the_topics_that_the_bench_serves():
    arguments = bridge_arguments(cdv.GazeboTopics(BRIDGE, ignore=["odom"]))
    assert arguments[:3] == ["--ros-args", "-p", f'config_file:="{BRIDGE}"']
    moved = ("clock", "cmd_vel", "joint_states", "scan")
    assert arguments[4::2] == [f"/{topic}:=/gazebo/{topic}" for topic in moved]


@pytest.mark.ros
def test_ros_reads_the_bridges_arguments_as_meant():
    script = """import rclpy; rclpy.init()
node = rclpy.create_node("bridge")
print(node.declare_parameter("config_file", "").value, node.resolve_topic_name("scan"))"""
    command = [sys.executable, "-c", script, *bridge_arguments(cdv.GazeboTopics(BRIDGE))]
    env = {**os.environ, "ROS_AUTOMATIC_DISCOVERY_RANGE": "OFF"}
    assert subprocess.check_output(command, text=True, env=env) == f"{BRIDGE} /gazebo/scan\n"


def noise_of(settings, kind):
    sensor = parse_xml(f"<sensor>{settings}</sensor>", "robot.sdf")
    return stated_noise(sensor, kind, np.random.RandomState(1))


def test_an_imu_gets_the_noise_and_the_variance_of_each_axis():
    axis = '<z><noise type="gaussian"><mean>1</mean><stddev>0.1</stddev></noise></z>'
    noise = noise_of(f"<imu><angular_velocity>{axis}</angular_velocity></imu>", "Imu")
    readings = [{"orientation": {}, "angular_velocity": {"x": 0, "z": 0}} for _ in range(400)]
    for reading in readings:
        noise(reading)
    x, z = np.array([[*reading["angular_velocity"].values()] for reading in readings]).T
    assert (x.any(), z.mean(), z.std()) == pytest.approx((False, 1, 0.1), abs=0.015)
    assert readings[0]["angular_velocity_covariance"][8] == pytest.approx(0.01)


def test_a_cameras_noise_is_a_share_of_full_scale():
    stated = "<camera><noise><type>gaussian</type><stddev>0.02</stddev></noise></camera>"
    image = image_message({}, np.full((40, 40, 3), 100, np.uint8), "rgb8")
    noise_of(stated, "Image")(image)
    assert pixels(image).std() == pytest.approx(5.1, abs=0.2)
