"""smach states that block, and spin the node themselves while they do."""

import time

import rclpy
import smach
from rclpy.node import Node
from std_msgs.msg import Float64, String


class Press(Node):
    def __init__(self):
        super().__init__("press")
        self.commands = []
        self.distance = 0.0
        self.status = self.create_publisher(String, "status", 10)
        self.create_subscription(String, "operator", lambda m: self.commands.append(m.data), 10)
        self.create_subscription(Float64, "hand_distance", self.on_distance, 1)

    def on_distance(self, message):
        self.distance = message.data

    def say(self, text):
        self.status.publish(String(data=text))


class Idle(smach.State):
    def __init__(self, node):
        super().__init__(outcomes=["start", "quit"])
        self.node = node

    def execute(self, userdata):
        self.node.commands.clear()
        while not self.node.commands:
            rclpy.spin_once(self.node, timeout_sec=0.1)
        return self.node.commands[0]


class Work(smach.State):
    def __init__(self, node):
        super().__init__(outcomes=["over"])
        self.node = node

    def execute(self, userdata):
        self.node.say("working")
        end = time.monotonic() + 0.5
        while time.monotonic() < end and self.node.distance >= 0.3:
            rclpy.spin_once(self.node, timeout_sec=0.02)
        self.node.say("done" if self.node.distance >= 0.3 else "stopped")
        return "over"


def main(args=None):
    rclpy.init(args=args)
    node = Press()
    machine = smach.StateMachine(outcomes=["ended"])
    with machine:
        machine.add("IDLE", Idle(node), {"start": "WORK", "quit": "ended"})
        machine.add("WORK", Work(node), {"over": "IDLE"})
    machine.execute()
    node.say("bye")
    time.sleep(0.2)
    node.destroy_node()
    rclpy.shutdown()
