"""The topics under /cdv/, on which a recording carries what a robot's own topics do not."""

# sensor_msgs/JointState, for its named numbers: `name` and `position` are signals and values.
SIGNALS = "/cdv/signals"
# std_msgs/String, each a JSON object with `name`, `value`, `sender` and `receiver`.
EVENTS = "/cdv/events"
CLOCK = "/clock"

JOINT_STATE = "sensor_msgs/msg/JointState"
STRING = "std_msgs/msg/String"

# Seconds after which a periodic signal that has not been heard again is unknown.
TIMEOUT = 1.0
