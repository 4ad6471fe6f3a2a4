"""A supervisor and a ram in one process, joined by an action, on a multi-threaded executor."""

import rclpy
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import MultiThreadedExecutor
from rclpy.node import Node
from std_msgs.msg import Float64, String
from test_msgs.action import Fibonacci as Stroke


class Ram(Node):
    def __init__(self):
        super().__init__("ram")
        self.rate = self.create_rate(50)
        self.server = ActionServer(
            self,
            Stroke,
            "stroke",
            self.execute,
            cancel_callback=lambda goal: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )

    def execute(self, goal):
        for step in range(goal.request.order):
            if goal.is_cancel_requested:
                goal.canceled()
                return Stroke.Result()
            goal.publish_feedback(Stroke.Feedback(sequence=[step]))
            self.rate.sleep()
        goal.succeed()
        return Stroke.Result(sequence=[goal.request.order])


class Supervisor(Node):
    def __init__(self):
        super().__init__("supervisor")
        self.goal = None
        self.stroke = ActionClient(self, Stroke, "stroke")
        self.status = self.create_publisher(String, "status", 10)
        self.create_subscription(String, "operator", self.on_operator, 10)
        self.create_subscription(Float64, "hand_distance", self.on_distance, 1)

    def on_operator(self, message):
        if message.data == "start":
            self.stroke.send_goal_async(Stroke.Goal(order=25)).add_done_callback(self.on_accepted)
        elif message.data == "quit":
            self.status.publish(String(data="bye"))

    def on_accepted(self, future):
        self.goal = goal = future.result()
        self.status.publish(String(data="working"))
        goal.get_result_async().add_done_callback(self.on_result)

    def on_distance(self, message):
        if (goal := self.goal) is not None and message.data < 0.3:
            goal.cancel_goal_async()
            self.goal = None

    def on_result(self, future):
        self.goal = None
        self.status.publish(String(data="done" if future.result().result.sequence else "stopped"))


def main():
    rclpy.init()
    executor = MultiThreadedExecutor(num_threads=3)
    executor.add_node(Ram())
    executor.add_node(Supervisor())
    try:
        executor.spin()
    finally:
        executor.shutdown()
        rclpy.try_shutdown()
