"""A plain loop that asks a service for permission before each cycle."""

import rclpy
from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger


class Press(Node):
    def __init__(self):
        super().__init__("press")
        self.command = None
        self.distance = 0.0
        self.permit = self.create_client(Trigger, "permit")
        while not self.permit.wait_for_service(timeout_sec=1.0):
            self.get_logger().info("waiting for the permit service")
        self.status = self.create_publisher(String, "status", 10)
        self.create_subscription(String, "operator", lambda m: setattr(self, "command", m.data), 10)
        self.create_subscription(Float64, "hand_distance", self.on_distance, 1)

    def on_distance(self, message):
        self.distance = message.data

    def is_permitted(self):
        future = self.permit.call_async(Trigger.Request())
        rclpy.spin_until_future_complete(self, future, timeout_sec=2.0)
        return future.done() and future.result().success

    def cycle(self):
        self.status.publish(String(data="working"))
        end = self.get_clock().now() + Duration(seconds=0.5)
        while self.get_clock().now() < end and self.distance >= 0.3:
            rclpy.spin_once(self, timeout_sec=0.02)
        self.status.publish(String(data="done" if self.distance >= 0.3 else "stopped"))


def main():
    rclpy.init()
    node = Press()
    while rclpy.ok():
        rclpy.spin_once(node)
        command, node.command = node.command, None
        if command == "start" and node.is_permitted():
            node.cycle()
        elif command == "quit":
            node.status.publish(String(data="bye"))
