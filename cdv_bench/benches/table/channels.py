"""The topics between the handover controller and the rest of the robot."""

from cdv_bench import Channel

READINGS = ("gaze", "pressure", "location")

CHANNELS = [
    Channel("voice", "/human/voice", "std_msgs/msg/String", "input", field="data"),
    *(
        Channel(name, f"/sensors/{name}", "std_msgs/msg/Bool", "input", field="data", sampled=True)
        for name in READINGS
    ),
    Channel(
        "hand_distance",
        "/sensors/hand_distance",
        "std_msgs/msg/Float64",
        "input",
        field="data",
        sampled=True,
        required=False,
    ),
    Channel("joint_states", "/joint_states", "sensor_msgs/msg/JointState", "input", sampled=True),
    Channel(
        "arm", "/arm_controller/joint_trajectory", "trajectory_msgs/msg/JointTrajectory", "output"
    ),
    Channel(
        "gripper",
        "/gripper_controller/commands",
        "std_msgs/msg/Float64MultiArray",
        "output",
        field="data",
    ),
    Channel("robot_voice", "/robot/voice", "std_msgs/msg/String", "output", field="data"),
]

# Some are near misses, for a controller that looks for its commands inside what it hears.
OTHER_WORDS = ("thanks", "not ready", "already", "no leg", "legs", "wait", "")

_OUTCOMES = ("released", "withheld", "timed_out")
WORDS = {
    "voice": ("leg", "ready", "noise", *OTHER_WORDS),
    "robot_voice": ("offer", *_OUTCOMES, "table_done", "goodbye"),
    "outcome": _OUTCOMES,
}
