"""The topics between the delivery controller and the rest of the robot."""

from cdv_bench import Channel

CHANNELS = [
    Channel("odom", "/odom", "nav_msgs/msg/Odometry", "input", sampled=True),
    Channel("scan", "/scan", "sensor_msgs/msg/LaserScan", "input", sampled=True),
    Channel("voice", "/human/voice", "std_msgs/msg/String", "input", field="data"),
    Channel("cmd_vel", "/cmd_vel", "geometry_msgs/msg/Twist", "output", sampled=True),
    Channel("robot_voice", "/robot/voice", "std_msgs/msg/String", "output", field="data"),
]
