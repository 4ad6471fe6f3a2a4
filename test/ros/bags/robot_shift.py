"""A good shift of the robot in robot_bench.py, for tests that each change one thing."""

import math
from pathlib import Path

from ros.bags.robot_bag import periodic, write_bag

from cdv_bench.campaign.recordings import Terms, check_bag
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import load_bench

HERE = Path(__file__).parent
BENCH, MAP = HERE / "robot_bench.py", HERE / "robot_map.yaml"
NORTH = {"z": math.sqrt(0.5), "w": math.sqrt(0.5)}


def joints(speed):
    return {"name": ["wrist", "elbow"], "position": [0, 0], "velocity": [9.0, speed]}


def odometry(forward, orientation):
    return {
        "pose": {"pose": {"orientation": orientation}},
        "twist": {"twist": {"linear": {"x": forward}}},
    }


def words(*timed):
    return "std_msgs/String", [(time, {"data": word}) for time, word in timed]


GOOD = {
    "/joint_states": ("sensor_msgs/JointState", periodic(lambda t: joints(0.5), start=0.013)),
    "/lidar/nearest_mm": ("std_msgs/Int32", periodic(lambda t: {"data": 900}, start=0.2, rate=5)),
    "/odom": ("nav_msgs/Odometry", periodic(lambda t: odometry(2.0, {}))),
    "/cmd_vel": ("geometry_msgs/Twist", periodic(lambda t: {"linear": {"x": 0.5}}, start=0.1)),
    "/ask": words((1.0, "well?")),
    "/machine": words((0.0, "Idle"), (1.2, "Busy")),
    "/reply": words((1.3, "yes")),
}


def check(tmp_path, changes=None, map_file=MAP, left_out=(), use_sim_time=False, storage="MCAP"):
    topics = {topic: draw for topic, draw in (GOOD | (changes or {})).items() if draw}
    bag = write_bag(tmp_path / "bag", topics, storage)
    terms = Terms.of(map_file, left_out, use_sim_time)
    return check_bag(load_bench(Setup(bench=str(BENCH))), terms, bag, "bag")


def unpassed(result):
    return {
        id: judgement.verdict
        for id, judgement in result.judgements.items()
        if judgement.verdict != "passed"
    }
