import pytest
from movers import CART, arm, hung, written
from ros.bags.robot_bag import periodic, write_bag

from cdv_bench import Bench, Controller, frame, speed_limit
from cdv_bench.campaign.recordings import Terms, check_bag

SPIN = {"angular": {"z": 2.0}}
POSE = {"pose": {"orientation": {"z": 0.6, "w": 0.8}}}
ODOMETRY = "nav_msgs/Odometry", {"pose": POSE, "twist": {"twist": SPIN}}
SWING = "sensor_msgs/JointState", {"name": ["limb"], "position": [0.3], "velocity": [-1.0]}


def judged(folder, urdf, name, topic):
    requirement = speed_limit("S", frame("robot"), 0.25)
    bench = Bench(
        "b",
        world=written(folder, urdf),
        channels=[],
        controllers={"none": Controller(process="true")},
        requirements=[requirement],
    )
    bag = write_bag(folder / "bag", {"/t": (topic[0], periodic(lambda _: topic[1]))})
    (folder / "map.yaml").write_text(f"{name}: /t")
    return check_bag(bench, Terms.of(folder / "map.yaml", (), False), bag, "bag")


@pytest.mark.parametrize(
    ("urdf", "name", "topic"),
    [
        (CART, "robot", ODOMETRY),
        (CART, "robot", ("geometry_msgs/Twist", SPIN)),
        (arm(), "robot", SWING),
        (arm(), "robot/*", SWING),
    ],
    ids=["odometry", "twist", "model", "pattern"],
)
def test_a_recording_gives_the_speed_of_the_fastest_point(tmp_path, urdf, name, topic):
    judgement = judged(tmp_path, urdf, name, topic).judgements["S"]
    assert (judgement.verdict, judgement.margin) == ("failed", pytest.approx(0.25 - 1, abs=1e-3))


@pytest.mark.parametrize(
    ("urdf", "topic"),
    [
        (CART + hung("limb", "chassis", "revolute"), ODOMETRY),
        (CART + hung("limb", "chassis", "revolute"), SWING),
        (arm(), (SWING[0], {"name": ["limb"], "position": [0.3]})),
    ],
    ids=["no joints", "no base", "no velocities"],
)
def test_a_recording_that_leaves_the_speed_open_is_an_error(tmp_path, urdf, topic):
    assert "does not carry robot.top_speed" in judged(tmp_path, urdf, "robot", topic).error.message
