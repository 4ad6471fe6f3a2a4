"""A Node class whose timer steps a small state machine."""

from rclpy.duration import Duration
from rclpy.node import Node
from std_msgs.msg import Float64, String


class Press(Node):
    def __init__(self):
        super().__init__("press")
        self.declare_parameter("safe_distance", 0.3)
        self.state = "idle"
        self.distance = 0.0
        self.deadline = None
        self.status = self.create_publisher(String, "status", 10)
        self.create_subscription(String, "operator", self.on_operator, 10)
        self.create_subscription(Float64, "hand_distance", self.on_distance, 1)
        self.create_timer(0.02, self.step)

    def on_operator(self, message):
        if message.data == "start" and self.state != "working":
            self.deadline = self.get_clock().now() + Duration(seconds=0.5)
            self.enter("working")
        elif message.data == "quit":
            self.enter("bye")

    def on_distance(self, message):
        self.distance = message.data

    def step(self):
        if self.state != "working":
            return
        if self.distance < self.get_parameter("safe_distance").value:
            self.get_logger().warning(f"a hand is {self.distance:.2f} m away")
            self.enter("stopped")
        elif self.get_clock().now() >= self.deadline:
            self.enter("done")

    def enter(self, state):
        self.state = state
        self.status.publish(String(data=state))
