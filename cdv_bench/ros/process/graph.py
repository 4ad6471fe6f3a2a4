"""The bench's own node on the DDS graph, for one test."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from rclpy.duration import Duration
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.time import Time

from cdv_bench.core.bus import Bus, Line
from cdv_bench.core.channel import Channel, Plain, Qos
from cdv_bench.core.clock import SECOND
from cdv_bench.ros.dds import close_node, drain, open_node, subscribe
from cdv_bench.ros.interfaces import BENCH_NODE, RosMessage, channel_type, type_name
from cdv_bench.ros.messages import Encoder, channel_decoder, channel_encoder
from cdv_bench.ros.peer import Peer
from cdv_bench.ros.qos import mismatch, profile

CLOCK = Channel("/clock", "/clock", "rosgraph_msgs/Clock", "input", field="clock", qos=Qos(depth=1))
_SPINS = 4  # a spin runs one callback, and a goal or a service call needs several
_FOR_EVER = (2**31 - 1) * SECOND


class Graph:
    """Carries the bus's inputs to their topics, and the controller's outputs back."""

    def __init__(
        self, bus: Bus, channels: Sequence[Channel], before_input: Callable[[], None]
    ) -> None:
        self.node = open_node(BENCH_NODE)
        self.peer: Peer | None = None
        self._ros_clock: Any = self.node.get_clock()  # a ROSClock, which rclpy's types do not say
        self._executor = SingleThreadedExecutor(context=self.node.context)
        self._bus = bus
        self._epoch = 0  # what the controller's clock shows at time zero, in nanoseconds
        self._ends = {channel: self._open(channel) for channel in (CLOCK, *channels)}
        self._send_clock = partial(self._send, self._ends[CLOCK], channel_encoder(CLOCK))
        self._outputs = []
        for channel in channels:
            end, line = self._ends[channel], bus[channel.name]
            if channel.direction == "input":
                line.subscribers.append(lambda _: before_input())
                line.subscribers.append(
                    partial(self._send, end, channel_encoder(channel), line=line)
                )
            else:
                self._outputs.append((end, channel_decoder(channel), channel.name))

    def publish_clock(self) -> None:
        self._send_clock(self._bus.clock.now / SECOND)

    def stamp_by_wall(self) -> None:
        """For a controller that ignores `/clock`, to which simulated stamps would look ancient."""
        self._epoch = time.time_ns() - self._bus.clock.now

    def spin(self) -> None:
        """Run the callbacks of whatever else has been put on the node, at the bench's time."""
        self._ros_clock.set_ros_time_override(Time(nanoseconds=self._bus.clock.now))
        for _ in range(_SPINS):
            self._executor.spin_once(timeout_sec=0)

    def open_peer(self) -> Peer:
        if self.peer is None:
            self._executor.add_node(self.node)
            self._ros_clock._set_ros_time_is_active(True)
            self.peer = Peer(self.node, self._bus.clock)
        return self.peer

    def take(self) -> list[tuple[int, str, Plain]]:
        """What the controller has published: the wall time it was sent, its channel and value."""
        return [
            (info["source_timestamp"], name, decode(self._restamped(message)))
            for subscription, decode, name in self._outputs
            for message, info in drain(subscription)
        ]

    def matched(self) -> set[str]:
        """The inputs, `/clock` among them, that have a subscription to receive them."""
        inputs = (item for item in self._ends.items() if item[0].direction == "input")
        return {channel.name for channel, end in inputs if end.get_subscription_count()}

    def has_publishers(self) -> bool:
        """Whether the controller has opened any of its outputs."""
        return any(self.node.count_publishers(end.topic_name) for end, _, _ in self._outputs)

    def faults(self) -> Iterator[str]:
        """What keeps messages from flowing, which ROS itself would at most warn of."""
        for other in self._others(self.node.get_publishers_info_by_topic(CLOCK.topic)):
            yield f"/clock has a second publisher, {other.node_name}; the bench owns the clock"
        for channel, end in self._ends.items():
            yield from self._faults_of(channel, end)

    def listened_topics(self) -> list[str]:
        topics = (topic for topic, _ in self.node.get_topic_names_and_types())
        return [t for t in topics if self._others(self.node.get_subscriptions_info_by_topic(t))]

    def published(self) -> dict[str, str]:
        """The type of each topic on which another node has a publisher."""
        find = self.node.get_publishers_info_by_topic
        topics = (topic for topic, _ in self.node.get_topic_names_and_types())
        return {
            topic: endpoint.topic_type for topic in topics for endpoint in self._others(find(topic))
        }

    def close(self) -> None:
        self._executor.shutdown()
        close_node(self.node)

    def _open(self, channel: Channel) -> Any:
        cls, qos = channel_type(channel), profile(channel.qos)
        if channel.direction == "output":
            return subscribe(self.node, cls, channel.topic, qos)
        quiet = PublisherEventCallbacks(use_default_callbacks=False)
        return self.node.create_publisher(cls, channel.topic, qos, event_callbacks=quiet)

    def _send(
        self, publisher: Any, encode: Encoder, value: Plain, line: Line | None = None
    ) -> None:
        message = encode(value, self._bus.clock.now - (line.age if line else 0))
        if self._epoch:
            for stamp in _stamps(message):
                _shift(stamp, self._epoch)
        publisher.publish(message)

    def _restamped(self, message: RosMessage) -> RosMessage:
        for stamp in _stamps(message) if self._epoch else ():
            if stamp.sec >= self._epoch // SECOND:  # zero means "now" to a trajectory
                _shift(stamp, -self._epoch)
        return message

    def _faults_of(self, channel: Channel, end: Any) -> Iterator[str]:
        ours, kind = profile(channel.qos), type_name(end.msg_type)
        is_input = channel.direction == "input"
        role = "subscription" if is_input else "publisher"
        find = getattr(self.node, f"get_{role}s_info_by_topic")
        for other in self._others(find(end.topic_name)):
            theirs = _as_declared(other.qos_profile)
            pair = (ours, theirs) if is_input else (theirs, ours)
            whose = f"{other.node_name}'s {role}"
            if other.topic_type != kind:
                yield f"{channel.topic} carries {kind}, but {whose} is of {other.topic_type}"
            elif reason := mismatch(*pair):
                yield f"QoS mismatch on {channel.topic} with {whose}: {reason}"

    @staticmethod
    def _others(endpoints: Sequence[Any]) -> list[Any]:
        return [endpoint for endpoint in endpoints if endpoint.node_name != BENCH_NODE]


def _stamps(message: RosMessage) -> list[RosMessage]:
    """Those of its header or, for /tf, of its transforms' headers."""
    parts = (message, *getattr(message, "transforms", ()))
    return [part.header.stamp for part in parts if hasattr(part, "header")]


def _shift(stamp: RosMessage, nanoseconds: int) -> None:
    stamp.sec, stamp.nanosec = divmod(stamp.sec * SECOND + stamp.nanosec + nanoseconds, SECOND)


def _as_declared(qos: QoSProfile) -> QoSProfile:
    """Discovery gives "infinite" for a limit that was not set, which rmw takes to be a limit."""
    for limit in ("deadline", "liveliness_lease_duration"):
        if getattr(qos, limit).nanoseconds >= _FOR_EVER:
            setattr(qos, limit, Duration())
    return qos
