"""Roams by its laser, and takes every other message that the robot's sensors send."""

from cdv_bench import Channel

COMMAND = Channel("cmd_vel", "/cmd_vel", "geometry_msgs/Twist", "output", sampled=True)
BASIC = {"scan": "sensor_msgs/LaserScan", "odom": "nav_msgs/Odometry"}
SIGHT = {
    "depth": "sensor_msgs/Image",
    "points": "sensor_msgs/PointCloud2",
    "bodies": "visualization_msgs/MarkerArray",
}


def inputs(sees):
    kinds = BASIC | SIGHT if sees else BASIC
    return [Channel(name, f"/{name}", kind, "input", sampled=True) for name, kind in kinds.items()]


def roam(port, sees):
    inboxes = {channel.name: port.subscribe(channel.name, depth=1) for channel in inputs(sees)}
    while True:
        is_clear = min(inboxes["scan"].take()["ranges"][140:220]) > 0.7
        speed, turn = (0.5, 0.02) if is_clear else (0.0, 1.0)
        port.publish("cmd_vel", {"linear": {"x": speed}, "angular": {"z": turn}})
