"""Nodes that use an arm as MoveIt would, and report what they found."""

from contextlib import contextmanager

import rclpy
from builtin_interfaces.msg import Duration
from rclpy.action import ActionClient
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Empty, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
STATUSES = {4: "succeeded", 5: "canceled", 6: "aborted"}


class Planner(rclpy.node.Node):
    def __init__(self):
        super().__init__("planner")
        kinds = {
            "report": String,
            "done": Empty,
            "arm": JointTrajectory,
            "gripper": Float64MultiArray,
        }
        self.out = {name: self.create_publisher(cls, name, 10) for name, cls in kinds.items()}
        while not all(endpoint.get_subscription_count() for endpoint in self.out.values()):
            self.pause(0.1)

    def report(self, text):
        self.out["report"].publish(String(data=text))

    def outcome(self, future):
        rclpy.spin_until_future_complete(self, future)
        return future.result()

    def pause(self, seconds):
        over = rclpy.task.Future()
        timer = self.create_timer(seconds, lambda: over.set_result(None))
        self.outcome(over)
        self.destroy_timer(timer)

    def first(self, cls, topic, qos):
        heard = rclpy.task.Future()
        self.create_subscription(cls, topic, heard.set_result, qos)
        return self.outcome(heard)

    def client(self, cls, name):
        client = ActionClient(self, cls, name)
        while not client.server_is_ready():
            self.pause(0.1)
        self.pause(0.5)
        return client


@contextmanager
def planner():
    rclpy.init()
    node = Planner()
    node.pause(1.0)
    yield node
    node.pause(0.5)
    node.out["done"].publish(Empty())
    rclpy.spin(node)


def move(position, seconds, joint="shoulder"):
    point = JointTrajectoryPoint(positions=[position, 0.3], time_from_start=Duration(sec=seconds))
    return JointTrajectory(joint_names=[joint, "elbow"], points=[point])


def description():
    with planner() as node:
        node.report(node.first(String, "/robot_description", LATCHED).data.split()[0])


def topics():
    with planner() as node:
        node.out["arm"].publish(move(0.5, 1))
        node.out["gripper"].publish(Float64MultiArray(data=[0.03]))
        node.pause(2.0)


def transforms():
    from tf2_msgs.msg import TFMessage

    with planner() as node:
        for topic, qos in (("/tf_static", LATCHED), ("/tf", 10)):
            frames = (
                transform.child_frame_id
                for transform in node.first(TFMessage, topic, qos).transforms
            )
            node.report(" ".join(sorted(frames)))


def trajectories():
    from control_msgs.action import FollowJointTrajectory as Follow

    def send(trajectory, **options):
        feedback = []
        goal = Follow.Goal(trajectory=trajectory, **options)
        return node.outcome(client.send_goal_async(goal, feedback.append)), feedback

    def conclude(handle, feedback):
        done = node.outcome(handle.get_result_async())
        told = " with feedback" * any(len(report.feedback.actual.positions) for report in feedback)
        node.report(f"{STATUSES[done.status]} {done.result.error_code}{told}")

    with planner() as node:
        client = node.client(Follow, "/arm_controller/follow_joint_trajectory")
        conclude(*send(move(0.5, 1)))
        sent = send(move(-0.5, 4))
        node.pause(1.0)
        sent[0].cancel_goal_async()
        conclude(*sent)
        node.pause(0.6)
        first = send(move(1.0, 4))
        node.pause(0.5)
        second = send(move(0.0, 1))
        conclude(*first)
        conclude(*second)
        conclude(*send(move(1.9, 1), goal_time_tolerance=Duration(nanosec=200_000_000)))


def gripping():
    from control_msgs.action import GripperCommand

    with planner() as node:
        client = node.client(GripperCommand, "/gripper_controller/gripper_cmd")
        for position in (0.02, 0.1):
            goal = GripperCommand.Goal()
            goal.command.position = position
            done = node.outcome(node.outcome(client.send_goal_async(goal)).get_result_async())
            state = "reached" * done.result.reached_goal + "stalled" * done.result.stalled
            node.report(f"{STATUSES[done.status]} {done.result.position:.2f} {state}")
