"""A servo that a bench is to have, and the ones that a robot's model alone suggests."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import inf

from cdv_bench.core.channel import Plain
from cdv_bench.scaffold.robot import GRIPPER_WORDS, Robot, short_name
from cdv_bench.scaffold.survey import Connection

TRAJECTORY, ARRAY = "trajectory_msgs/JointTrajectory", "std_msgs/Float64MultiArray"
TWIST, STAMPED = "geometry_msgs/Twist", "geometry_msgs/TwistStamped"
ACKERMANN = "ackermann_msgs/AckermannDriveStamped"
FOLLOW = "control_msgs/FollowJointTrajectory"
GRIP, PARALLEL_GRIP = "control_msgs/GripperCommand", "control_msgs/ParallelGripperCommand"

# The part that serves each type of action.
SERVERS = {
    FOLLOW: "TrajectoryAction",
    GRIP: "GripperAction",
    PARALLEL_GRIP: "ParallelGripperAction",
}
# The types that each servo takes. The first is what its channel carries by default.
TAKES = {
    "TrajectoryServo": (TRAJECTORY, FOLLOW),
    "ForwardPositionServo": (ARRAY,),
    "ForwardVelocityServo": (ARRAY,),
    "GripperServo": (ARRAY, GRIP, PARALLEL_GRIP),
    **dict.fromkeys(("DiffDrive", "OmniDrive"), (TWIST, STAMPED)),
    "SteeredDrive": (TWIST, STAMPED, ACKERMANN),
}
# Where ros2_control and Nav2 usually command each group of joints.
USUAL = {
    "base": Connection("output", "/cmd_vel", TWIST),
    "arm": Connection("output", "/arm_controller/joint_trajectory", TRAJECTORY),
    "gripper": Connection("output", "/gripper_controller/commands", ARRAY),
}


@dataclass(frozen=True)
class Servo:
    """`kind` is a part's class. `joints` are its arguments after the channel, each a list of names.

    `options`, `server` and `odometry` are the keywords of it, its action server and its odometry.
    One that stands in for a ros2_control controller has that one's `name` and `topic`.
    """

    kind: str
    joints: tuple[list[str], ...]
    options: Mapping[str, object] = field(default_factory=dict)
    server: Mapping[str, object] = field(default_factory=dict)
    odometry: dict[str, object] = field(default_factory=dict)
    name: str = ""
    topic: str = ""

    @property
    def moved(self) -> set[str]:
        return {name for names in self.joints for name in names}

    def group(self, robot: Robot) -> str:
        if TWIST in TAKES[self.kind]:
            return "base"
        is_gripper = self.kind == "GripperServo" or self.moved <= set(robot.gripper)
        return "gripper" if is_gripper else "arm"


def group_of(command: Connection, robot: Robot) -> str:
    """What a command is most likely for."""
    if command.type in TAKES["SteeredDrive"]:
        return "base"
    return (
        "gripper" if GRIPPER_WORDS.search(command.name + command.type) and robot.gripper else "arm"
    )


def suggested(command: Connection, robot: Robot, sent: Plain = None) -> Servo | None:
    """The servo for a node's topic or action, if it is a command. `sent` is one of its messages."""
    group = group_of(command, robot)
    if group == "base":
        base = _base(robot)
        return base if base and command.type in TAKES[base.kind] else None
    joints, every = getattr(robot, group), robot.arm + robot.gripper
    if not joints:
        return None
    if command.type in (TRAJECTORY, FOLLOW):
        named = sent["joint_names"] if sent else []
        is_sound = len(set(named) & set(every)) == len(named) > 0
        return Servo("TrajectoryServo", (named if is_sound else joints,))
    is_array = command.type == ARRAY and re.search("commands?$|cmd$", command.name)
    if is_array and sent and len(sent["data"]) == len(every):
        joints = every
    if is_array and "velocity" in command.name:
        return Servo("ForwardVelocityServo", (joints,))
    if is_array and group == "arm":
        return Servo("ForwardPositionServo", (joints,))
    return gripper(joints, robot) if is_array or command.type in (GRIP, PARALLEL_GRIP) else None


def gripper(joints: list[str], robot: Robot) -> Servo:
    """As fast as its joints are rated for, as ros2_control passes a position straight on."""
    speed = min(robot.joint(name).velocity for name in joints)
    return Servo("GripperServo", (joints,), {"max_speed": speed} if 0 < speed < inf else {})


def _base(robot: Robot) -> Servo | None:
    if not (base := robot.base):
        return None
    wheels, left, right, steering = (
        list(map(short_name, names))
        for names in (base.wheels, base.left, base.right, base.steering)
    )
    radius, separation = (float(f"{size:.4g}") for size in (base.radius, base.separation))
    if base.kind == "differential":
        sizes = {"radius": radius, "separation": separation}
        return Servo("DiffDrive", (left, right), sizes)
    if base.kind == "steered":
        traction = [short_name(name) for name in base.wheels if name not in base.steered]
        return Servo("SteeredDrive", (traction, steering), {"radius": radius})
    return Servo("OmniDrive", (wheels,), {"radius": radius})
