"""The less usual message types, from and to Gazebo's real plugins and sensors."""

import pytest
import yaml
from sensor_yard import GRAVITY, listen, solid

import cdv_bench as cdv
from cdv_bench.engines.gazebo.conversions import PAIRINGS

pytestmark = pytest.mark.gazebo

ARM = "/world/shop/model/arm"
ENTRIES = {  # each ROS topic's Gazebo topic and types
    "spin": ("/model/arm/joint/pan/cmd_vel", "std_msgs/Float64", "Double"),
    "path": ("/model/arm/joint_trajectory", "trajectory_msgs/JointTrajectory", "JointTrajectory"),
    "joints": (f"{ARM}/joint_state", "sensor_msgs/JointState", "Model"),
    "load": (f"{ARM}/joint/wrist/sensor/load/forcetorque", "geometry_msgs/WrenchStamped", "Wrench"),
    "field": (
        f"{ARM}/link/tool/sensor/compass/magnetometer",
        "sensor_msgs/MagneticField",
        "Magnetometer",
    ),
    "air": ("air", "sensor_msgs/FluidPressure", "FluidPressure"),
    "poses": ("/model/crate/pose", "geometry_msgs/PoseArray", "Pose_V"),
    "tf": ("/model/crate/pose", "tf2_msgs/TFMessage", "Pose_V"),
    "odom": (
        "/model/crate/odometry_with_covariance",
        "nav_msgs/Odometry",
        "OdometryWithCovariance",
    ),
    "touch": (
        "/world/shop/model/crate/link/box/sensor/skin/contact",
        "ros_gz_interfaces/Contacts",
        "Contacts",
    ),
}


def plugin(name, settings=""):
    file = "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in name)
    names = f'filename="gz-sim{file}-system" name="gz::sim::systems::{name}"'
    return f"<plugin {names}>{settings}</plugin>"


def joint(name, kind, parent, child, more="<axis><xyz>0 0 1</xyz></axis>"):
    ends = f"<parent>{parent}</parent><child>{child}</child>"
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


GAINS = "<position_p_gain>800</position_p_gain><velocity_p_gain>80</velocity_p_gain>"
WORLD = f"""<sdf version="1.9"><world name="shop"><gravity>0 0 -{GRAVITY}</gravity>
<include><uri>model://floor</uri></include>
<model name="arm"><link name="post"/><link name="head"/><link name="hand"/>
<link name="tool"><sensor name="compass" type="magnetometer"/>
<sensor name="air" type="air_pressure"><topic>air</topic></sensor></link>
{joint("bolt", "fixed", "world", "post", "")}{joint("pan", "revolute", "post", "head")}
{joint("turn", "revolute", "post", "hand")}
{joint("wrist", "fixed", "hand", "tool", '<sensor name="load" type="force_torque"/>')}
{plugin("JointController", "<joint_name>pan</joint_name>")}{plugin("JointStatePublisher")}
{plugin("JointTrajectoryController", f"<joint_name>turn</joint_name>{GAINS}")}
</model>
<model name="crate"><pose>2 0 0.1 0 0 0</pose><link name="box">{solid("0.2 0.2 0.2")}
<sensor name="skin" type="contact"><contact><collision>c</collision></contact></sensor></link>
{plugin("OdometryPublisher")}
</model></world></sdf>"""


@pytest.fixture(scope="module")
def last(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    keys = ("ros_topic_name", "gz_topic_name", "ros_type_name", "gz_type_name")
    entries = [dict(zip(keys, (name, *rest), strict=True)) for name, rest in ENTRIES.items()]
    (folder / "bridge.yaml").write_text(yaml.safe_dump(entries))
    (folder / "shop.sdf").write_text(WORLD)
    ways = {True: "output", False: "input"}
    channels = [
        cdv.Channel(name, name, kind, ways[name in ("spin", "path")], field=field)
        for name, (_, kind, _) in ENTRIES.items()
        for field in ["data" if name == "spin" else None]
    ]
    topics = cdv.GazeboTopics(folder / "bridge.yaml")
    topics.connect(channels)

    def command(stage):
        stage.publish("spin", 0.7)
        points = [{"positions": [0.5], "velocities": [0.0], "time_from_start": 0.1}]
        stage.publish("path", {"joint_names": ["turn"], "points": points})

    options = {"engine": "gazebo", "draws": {"gazebo.seed": 1}, "script": command}
    heard = listen(folder / "shop.sdf", topics, channels=channels, seconds=1.0, **options)
    return {name: messages[-1] for name, messages in heard.items() if messages}


def test_a_number_and_a_trajectory_reach_their_plugins(last):
    joints = last["joints"]
    assert joints["velocity"][joints["name"].index("pan")] == pytest.approx(0.7)
    assert joints["position"][joints["name"].index("turn")] == pytest.approx(0.5, abs=0.02)


def test_sensors_keep_the_topics_that_gazebo_gives_them(last):
    assert abs(last["load"]["wrench"]["force"]["z"]) == pytest.approx(GRAVITY)
    assert last["air"]["fluid_pressure"] == pytest.approx(101_325, rel=1e-3)
    assert last["field"]["magnetic_field"]["z"] < 0
    assert last["touch"]["contacts"][0]["positions"][0]["z"] == pytest.approx(0, abs=1e-3)


def test_poses_come_as_poses_transforms_and_odometry(last):
    (transform,) = last["tf"]["transforms"]
    assert transform["child_frame_id"] == "crate/base_footprint"
    assert transform["header"]["stamp"] == pytest.approx(0.97, abs=0.015)
    places = transform["transform"]["translation"], last["poses"]["poses"][0]["position"]
    for place in (*places, last["odom"]["pose"]["pose"]["position"]):
        assert place["x"] == pytest.approx(2, abs=1e-3)


@pytest.mark.ros
def test_every_conversion_fits_gazebos_type_and_the_ros_one():
    from importlib import import_module
    from importlib.util import find_spec

    from cdv_bench.ros.interfaces import interface
    from cdv_bench.ros.messages import encoder, to_plain

    filled = {
        "Image": {"height": 1, "width": 1, "pixel_format_type": 1, "data": b"x"},
        "CameraInfo": {
            **{"intrinsics": {"k": [0] * 9}, "projection": {"p": [0] * 12}},
            "rectification_matrix": [0] * 9,
        },
    }
    for (ros, gazebo), pairing in PAIRINGS.items():
        kind = getattr(import_module(f"gz.msgs.{pairing.module}_pb2"), gazebo)
        if pairing.to_ros:
            plain = pairing.to_ros(kind(**filled.get(gazebo, {})))
            if find_spec(ros.partition("/")[0]):
                encoder(interface(ros))(plain, 0)
        if pairing.to_gazebo:
            kind(**pairing.to_gazebo(to_plain(interface(ros)())))
