"""`controller.py` as people write a node: with callbacks that are given ROS's own messages."""

import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image, LaserScan, PointCloud2
from visualization_msgs.msg import MarkerArray

OTHERS = {"odom": Odometry, "depth": Image, "points": PointCloud2, "bodies": MarkerArray}


def main():
    rclpy.init()
    node = rclpy.create_node("roam")
    commands = node.create_publisher(Twist, "cmd_vel", 10)

    def steer(scan):
        twist = Twist()
        twist.linear.x, twist.angular.z = (
            (0.5, 0.02) if min(scan.ranges[140:220]) > 0.7 else (0.0, 1.0)
        )
        commands.publish(twist)

    node.create_subscription(LaserScan, "scan", steer, 1)
    for topic, kind in OTHERS.items():
        node.create_subscription(kind, topic, lambda message: None, 1)
    rclpy.spin(node)
