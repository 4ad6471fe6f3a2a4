"""Listens to a running robot's graph. All that it ever publishes is diagnostics."""

import time
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from rclpy.node import Node

from cdv_bench.core.channel import Qos
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.layout import CLOCK
from cdv_bench.ros.bags.listener import Listener
from cdv_bench.ros.bags.reader import Message
from cdv_bench.ros.dds import Subscriber, close_node, drain, open_node, subscribe
from cdv_bench.ros.interfaces import interface
from cdv_bench.ros.messages import encoder
from cdv_bench.ros.qos import as_offered, profile

NODE = "cdv_monitor"
DIAGNOSTICS = "/diagnostics"
OK, WARN, ERROR, STALE = range(4)
_REMEMBERED = 5000  # a copy comes within one look, in which a subscription holds far fewer


class Status(NamedTuple):
    name: str
    level: int
    message: str
    values: dict[str, str]


class TopicReader:
    """One topic, with a subscription for each QoS that is offered on it."""

    def __init__(self, node: Node, topic: str, kind: str) -> None:
        self.kind = kind
        self._node, self._topic, self._type = node, topic, interface(kind)
        self._subscriptions: dict[Qos, Subscriber] = {}
        self._heard: dict[tuple[int, int], None] = {}

    def subscribe(self, qos: Qos) -> None:
        if qos not in self._subscriptions:
            self._subscriptions[qos] = subscribe(self._node, self._type, self._topic, profile(qos))

    def take(self) -> Iterator[Message]:
        """A publisher may match several of the subscriptions, and its messages count once."""
        for subscription in self._subscriptions.values():
            for raw, info in drain(subscription, raw=True):
                identity = info["source_timestamp"], info["publication_sequence_number"]
                if identity not in self._heard:
                    self._heard[identity] = None
                    yield info["received_timestamp"] or time.time_ns(), self._topic, raw
        if len(self._heard) > 2 * _REMEMBERED:
            self._heard = dict.fromkeys([*self._heard][-_REMEMBERED:])


class LiveGraph:
    """Passes the wanted topics' messages to a listener, in the order that they arrived."""

    def __init__(self, listener: Listener) -> None:
        kind = interface("diagnostic_msgs/DiagnosticArray")
        self._listener = listener
        self._node = open_node(NODE)
        self._diagnostics = self._node.create_publisher(kind, DIAGNOSTICS, profile(Qos()))
        self._encode = encoder(kind)
        self._types = Types()
        self._readers: dict[str, TopicReader] = {}
        self._early: list[Message] = []

    def scan(self) -> None:
        """Find new publishers."""
        for topic in dict.fromkeys([*self._listener.taps.by_topic, CLOCK]):
            for publisher in self._node.get_publishers_info_by_topic(topic):
                if topic in self._listener.handlers or self._offer(topic, publisher.topic_type):
                    self._reader(topic, publisher.topic_type).subscribe(
                        as_offered(publisher.qos_profile)
                    )

    def anticipate(self) -> None:
        """Subscribe to the topics that nobody publishes yet, so as not to miss their start."""
        for topic, taps in self._listener.taps.by_topic.items():
            kind = next((tap.type for tap in taps if tap.type), None)
            if kind and topic not in self._readers:
                self._reader(topic, kind).subscribe(Qos())

    def listen(self) -> None:
        """What arrives while the topics are being read waits, so that none overtakes another."""
        cut_off = time.time_ns()
        taken = [message for reader in self._readers.values() for message in reader.take()]
        for _, topic, _ in taken:
            if topic not in self._listener.handlers:
                self._offer(topic, self._readers[topic].kind)
        waiting = sorted([*self._early, *taken], key=itemgetter(0))
        count = bisect_right(waiting, cut_off, key=itemgetter(0))
        self._early = waiting[count:]
        self._listener.hear(waiting[:count])
        self._listener.pass_to(cut_off)

    def report(self, hardware: str, statuses: Iterable[Status]) -> None:
        described = [
            {
                **status._asdict(),
                "hardware_id": hardware,
                "values": [{"key": key, "value": value} for key, value in status.values.items()],
            }
            for status in statuses
        ]
        self._diagnostics.publish(self._encode({"status": described}, time.time_ns()))

    def close(self) -> None:
        close_node(self._node)

    def _offer(self, topic: str, kind: str) -> bool:
        """The trace starts with the first topic, so the monitor may be started before the robot."""
        wanted = self._listener.offer(topic, kind, self._types)
        if wanted and self._listener.start is None:
            self._listener.start = time.time_ns()
        return wanted

    def _reader(self, topic: str, kind: str) -> TopicReader:
        if topic not in self._readers:
            self._readers[topic] = TopicReader(self._node, topic, kind)
        return self._readers[topic]
