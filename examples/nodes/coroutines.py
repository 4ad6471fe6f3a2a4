"""Coroutine callbacks, which await a service and a future while other callbacks go on."""

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger


class Press(Node):
    def __init__(self):
        super().__init__("press")
        self.outcome = Future()
        self.permit = self.create_client(Trigger, "permit")
        self.permit.wait_for_service()
        self.status = self.create_publisher(String, "status", 10)
        self.stroke = self.create_timer(0.5, lambda: self.end("done"), autostart=False)
        group = ReentrantCallbackGroup()
        self.create_subscription(String, "operator", self.on_operator, 10, callback_group=group)
        self.create_subscription(Float64, "hand_distance", self.on_distance, 1)

    async def on_operator(self, message):
        if message.data == "quit":
            self.status.publish(String(data="bye"))
        elif (await self.permit.call_async(Trigger.Request())).success:
            self.status.publish(String(data="working"))
            self.outcome = Future()
            self.stroke.reset()
            self.status.publish(String(data=await self.outcome))

    def on_distance(self, message):
        if message.data < 0.3 and not self.stroke.is_canceled():
            self.end("stopped")

    def end(self, outcome):
        self.stroke.cancel()
        self.outcome.set_result(outcome)
