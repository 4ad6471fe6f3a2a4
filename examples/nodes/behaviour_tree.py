"""A py_trees behaviour tree, ticked by a timer."""

import py_trees
import rclpy
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from rclpy.node import Node
from std_msgs.msg import Float64, String


class Do(py_trees.behaviour.Behaviour):
    """Succeeds when its function returns anything but False."""

    def __init__(self, name, function):
        super().__init__(name)
        self.function = function

    def update(self):
        return Status.FAILURE if self.function() is False else Status.SUCCESS


class Press(Node):
    def __init__(self):
        super().__init__("press")
        self.command = None
        self.distance = 0.0
        self.status = self.create_publisher(String, "status", 10)
        self.create_subscription(String, "operator", lambda m: setattr(self, "command", m.data), 10)
        self.create_subscription(Float64, "hand_distance", self.on_distance, 1)
        self.tree = py_trees.trees.BehaviourTree(self.grow())
        self.create_timer(0.02, self.tree.tick)

    def grow(self):
        stop = Sequence(
            "stop", True, [Do("near", lambda: self.distance < 0.3), self.say("stopped")]
        )
        stroke = Sequence("stroke", True, [py_trees.timers.Timer("press", 0.5), self.say("done")])
        guarded = Selector("guarded", False, [stop, stroke])
        cycle = Sequence("cycle", True, [self.heard("start"), self.say("working"), guarded])
        leave = Sequence("leave", True, [self.heard("quit"), self.say("bye")])
        return Selector("press", True, [cycle, leave])

    def heard(self, word):
        def take():
            if self.command != word:
                return False
            self.command = None
            return True

        return Do(f"heard {word}", take)

    def say(self, text):
        return Do(f"say {text}", lambda: self.status.publish(String(data=text)))

    def on_distance(self, message):
        self.distance = message.data


def main():
    rclpy.init()
    rclpy.spin(Press())
