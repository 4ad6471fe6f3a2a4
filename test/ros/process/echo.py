"""Answers each word. Its `quirk` parameter gives it one of the faults that real nodes have."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import rclpy
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool, Int32, String


class Echo(Node):
    def __init__(self):
        super().__init__("echo")
        self.quirk = quirk = self.declare_parameter("quirk", "").value
        self.declare_parameter("max_speed", 1)
        self.heard = 0
        qos = qos_profile_sensor_data if quirk == "best_effort" else 10
        self.echo = self.create_publisher(String, "echo", qos)
        self.create_subscription(String, "other", print, 10)
        self.ticks = []
        if quirk == "late":
            self.timer = self.create_timer(1.0, self.listen)
        elif quirk == "wrong_type":
            self.create_subscription(Int32, "word", self.answer, 10)
        else:
            self.create_subscription(String, "wrod" if quirk == "typo" else "word", self.answer, 10)
        if quirk == "clock":
            self.create_publisher(Clock, "/clock", 1)
        if quirk == "ticks":
            self.create_subscription(Clock, "/clock", lambda m: self.ticks.append(m.clock), 1000)
        if quirk == "stubborn":
            deaf = "trap '' INT TERM HUP; while :; do sleep 1; done"
            subprocess.run(["setsid", "--fork", "sh", "-c", deaf], check=True)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def listen(self):
        self.timer.cancel()
        self.create_subscription(String, "word", self.answer, 10)
        warm = self.create_publisher(Bool, "warm", 10)
        self.timer = self.create_timer(1.0, lambda: warm.publish(Bool(data=True)))

    def answer(self, message):
        self.heard += 1
        if self.quirk == "late_gain" and self.heard == 1:
            self.declare_parameter("max_gain", 1)
        if self.quirk == "crash":
            crash()
        if self.quirk == "thread":
            threading.Thread(target=crash).start()
        if self.quirk == "late_qos":
            self.create_publisher(Bool, "warm", qos_profile_sensor_data)
        if self.quirk == "slow":
            compute(5.0)
        if self.quirk == "helped":
            threading.Thread(target=lambda: (compute(0.03), self.echo.publish(message))).start()
            return
        if notes := os.environ.get("ECHO_NOTES"):
            ticks = [tick.sec * 10**9 + tick.nanosec for tick in self.ticks]
            Path(notes).write_text(repr({"ticks": ticks, "net": Path("/proc/net/dev").read_text()}))
        self.echo.publish(message)
        if self.quirk == "exit":
            sys.exit(7)
        if self.quirk == "quit":
            signal.raise_signal(signal.SIGTERM)
        if self.quirk == "last_word":
            rclpy.shutdown()
            self.echo.publish(message)


def compute(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        pass


def crash():
    raise ZeroDivisionError("the planted crash")


def main():
    rclpy.init()
    rclpy.spin(Echo())


if __name__ == "__main__":
    main()
