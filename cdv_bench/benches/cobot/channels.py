"""The topics between the handover controller and the rest of the cell."""

from cdv_bench import Channel

_TEXT = "std_msgs/msg/String"

CHANNELS = [
    Channel("joint_states", "/joint_states", "sensor_msgs/msg/JointState", "input", sampled=True),
    Channel("wrench", "/wrist/wrench", "geometry_msgs/msg/WrenchStamped", "input", sampled=True),
    Channel("bodies", "/bodies", "visualization_msgs/msg/MarkerArray", "input", sampled=True),
    Channel("emergency_stop", "/emergency_stop", "std_msgs/msg/Bool", "input", field="data"),
    Channel("voice", "/human/voice", _TEXT, "input", field="data"),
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
    Channel("robot_voice", "/robot/voice", _TEXT, "output", field="data"),
    Channel("phase", "/robot/phase", _TEXT, "output", field="data"),
]

PHASES = ("idle", "fetch", "carry", "offer", "lent", "receive", "stow")
HEARD = ("tool", "back", "thanks", "not that tool", "stand back")  # it obeys the first two
WORDS = {
    "voice": HEARD,
    "robot_voice": ("take it", "yours", "got it", "stowed"),
    "phase": PHASES,
}
