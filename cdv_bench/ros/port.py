"""A plain controller's port on an rclpy node, so that the same code runs on a real robot."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from cdv_bench.attach.port import Port
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.clock import SECOND, nanos, refuse
from cdv_bench.core.errors import CdvError, ControllerError, caller, unknown
from cdv_bench.ros.interfaces import RosMessage, channel_type
from cdv_bench.ros.messages import channel_decoder, channel_encoder
from cdv_bench.ros.qos import profile

# Counted beside the channels: what a sleep waits for, which never comes, and the end of a timeout.
_NO_CHANNEL, _ALARM = "", None


class NodePort(Port):
    """`channels` as topics of the rclpy `node`, and time from its clock. Waiting spins the node."""

    def __init__(self, node: Node, channels: Sequence[Channel]) -> None:
        self.node: Any = node
        self._clock = node.get_clock()
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._inputs = {
            channel.name: channel for channel in channels if channel.direction == "input"
        }
        self._outputs = {
            channel.name: (self._publisher(channel), channel_encoder(channel))
            for channel in channels
            if channel.direction == "output"
        }
        self._arrivals = dict.fromkeys([*self._inputs, _NO_CHANNEL, _ALARM], 0)  # how many so far
        # A timer on the node's clock, since a spin's own timeout is in wall time.
        self._alarm = node.create_timer(1.0, self._ring, autostart=False)

    def _publisher(self, channel: Channel) -> Any:
        return self.node.create_publisher(
            channel_type(channel), channel.topic, profile(channel.qos)
        )

    def connect(self, patience: float = 5.0) -> None:
        """Wait up to `patience` seconds for a listener on each output, and for `/clock` if any."""
        deadline = self.now() + patience
        while not self._is_connected() and self.now() < deadline:
            self._executor.spin_once(timeout_sec=0.01)

    def _is_connected(self) -> bool:
        heard = all(publisher.get_subscription_count() for publisher, _ in self._outputs.values())
        return heard and (self.now() > 0 or not self.node.count_publishers("/clock"))

    def now(self) -> float:
        """The time on the node's clock, in seconds."""
        return self._clock.now().nanoseconds / SECOND

    def publish(self, channel: str, value: Plain) -> bool:
        if channel not in self._outputs:
            cause = unknown("output channel", channel, self._outputs).cause
            refuse(ControllerError(cause, caller()))
        publisher, encode = self._outputs[channel]
        now = self._clock.now().nanoseconds
        try:
            message = encode(value, now)
        except Exception as error:
            cause = error.cause if isinstance(error, CdvError) else repr(error)
            refuse(ControllerError(f"cannot publish on {channel!r}: {cause}", caller()))
        publisher.publish(message)
        return True

    def listen(self, channel: str, callback: Callable[[Plain], object]) -> None:
        if (declared := self._inputs.get(channel)) is None:
            refuse(ControllerError(unknown("input channel", channel, self._inputs).cause, caller()))
        decode, arrivals = channel_decoder(declared), self._arrivals

        def receive(message: RosMessage) -> None:
            callback(decode(message))
            arrivals[channel] += 1

        qos = profile(declared.qos)
        self.node.create_subscription(channel_type(declared), declared.topic, receive, qos)

    def wait(self, channel: str | None, timeout: float) -> bool:
        arrivals, spin_once = self._arrivals, self._executor.spin_once
        before, rung = arrivals[channel or _NO_CHANNEL], arrivals[_ALARM]
        if timeout < inf:
            self._alarm.timer_period_ns = max(nanos(timeout), 0)
            self._alarm.reset()
        while arrivals[channel or _NO_CHANNEL] == before and arrivals[_ALARM] == rung:
            spin_once()
        self._alarm.cancel()
        self._catch_up()
        return arrivals[channel or _NO_CHANNEL] != before

    def _catch_up(self) -> None:
        """Take what arrived with the message awaited, so that none of it seems new later."""
        for _ in self._inputs:
            before = sum(self._arrivals.values())
            self._executor.spin_once(timeout_sec=0)
            if sum(self._arrivals.values()) == before:
                return

    def _ring(self) -> None:
        self._arrivals[_ALARM] += 1


def run_as_node(
    name: str, controller: Callable[[NodePort], object], channels: Sequence[Channel]
) -> None:
    """Be the node `name`: call `controller` with a port, and run a machine it returns."""
    rclpy.init()
    try:
        port = NodePort(rclpy.create_node(name), channels)
        port.connect()
        machine = controller(port)
        if hasattr(machine, "execute"):
            machine.execute()
    finally:
        rclpy.try_shutdown()
