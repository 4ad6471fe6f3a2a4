"""A small node and its bench, for tests that each change one thing."""

from itertools import count
from textwrap import dedent, indent

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

NODE = """\
import enum, random, socket, time
import rclpy
from rclpy.action import ActionServer, CancelResponse
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Int32, String
from std_srvs.srv import SetBool
from test_msgs.action import Fibonacci
{imports}
HEARD = []

class Echo(Node):
    def __init__(self):
        super().__init__("echo")
        self.out = self.create_publisher(String, "out", 10)
{body}

    def listen(self, answer=str.upper, topic="in", qos=10):
        self.create_subscription(String, topic, lambda m: self.say(answer(m.data)), qos)

    def say(self, text):
        self.out.publish(String(data=str(text)))
"""
BENCH = """\
from cdv_bench import Action, Bench, Channel, Controller, Qos, Requirement, after, event, shipped
from cdv_bench import CallService, DiscoveryDelay, Latency, Range, SendGoal, SetParameter
from cdv_bench import ComputingTime, Delay, Failure, Sensor, now, peer_of

bench = Bench(
    "echo",
    world=shipped("models/floor/model.sdf"),
    channels=[
        Channel("in", "/in", "std_msgs/String", "input", field="data", qos=Qos({qos})),
        Channel("out", "/out", "std_msgs/String", "output", field="data"),
        {channels}
    ],
    controllers={{"echo": Controller(rclpy="{module}.py:{target}", {controller})}},
    requirements=[Requirement("E", "It answers", after(event("in")).expect(event("out"), 1))],
    actions=[Action("ask", lambda s: (s.sleep(1), s.publish("in", "hello"))), {actions}],
    parts=[{parts}],
    duration={duration},
)
"""
_numbers = count()


def echo_bench(folder, body="self.listen()", duration=5, imports="", **changes):
    module = f"echo_{next(_numbers)}"
    source = NODE.format(imports=imports, body=indent(dedent(body), " " * 8))
    (folder / f"{module}.py").write_text(source)
    blanks = dict.fromkeys(["qos", "channels", "controller", "actions", "parts"], "")
    text = BENCH.format(module=module, duration=duration, **blanks | {"target": "Echo"} | changes)
    (bench := folder / f"bench_{module}.py").write_text(text)
    return bench


def echo_runner(folder, body="self.listen()", attach="rclpy", **changes):
    return Runner(Setup(bench=str(echo_bench(folder, body, **changes)), attach=attach))


def play(runner, *actions, seed=0):
    test = AbstractTest("t", actions or ["ask"])
    return runner.simulate(runner.bench.space.concretise(test, seed, runner.setup))


def events(run, name="out"):
    assert run.error is None, run.error
    return [(event.time / 1e9, event.value) for event in run.trace.events if event.name == name]
