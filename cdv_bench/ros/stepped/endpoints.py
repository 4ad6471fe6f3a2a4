"""A process's nodes and endpoints, on the graph that `rclpy` lockstep uses too."""

import sys
from collections import deque
from collections.abc import Callable
from functools import cache
from importlib import import_module
from itertools import count
from typing import NamedTuple

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

from cdv_bench.core.clock import NEVER
from cdv_bench.ros.cdr import from_cdr, to_cdr
from cdv_bench.ros.interfaces import NamedType, RosMessage, RosType
from cdv_bench.ros.lockstep.graph import (
    TYPES_DIFFER,
    Endpoint,
    Graph,
    RequestId,
    Role,
    Serialized,
    clashing_policy,
    history,
)
from cdv_bench.ros.stepped.protocol import Event, Op, frame

# What every node has. Their callbacks are not the controller's own computing.
_HOUSEKEEPING = ("/parameter_events", "/clock")


class Node(NamedTuple):
    """`post` queues a frame for its process."""

    name: str
    space: str
    serial: int
    post: Callable[[bytes], None]
    python: None = None

    def get_node_name(self) -> str:
        return self.name

    def get_namespace(self) -> str:
        return self.space


@cache
def type_named(name: str) -> RosType:
    """Its class, even for a part of an action. A type with no Python form is known by its name."""
    package, kind, last = name.split("/")
    try:
        whole = getattr(import_module(f"{package}.{kind}"), last.partition("_")[0])
        return getattr(sys.modules[whole.__module__], last)
    except (ImportError, AttributeError):
        return NamedType(name)


@cache
def profile_of(numbers: tuple[int, ...]) -> QoSProfile:
    kept, depth, reliability, durability, deadline, lifespan, liveliness, lease = numbers
    return QoSProfile(
        history=kept,
        depth=depth,
        reliability=reliability,
        durability=durability,
        deadline=Duration(nanoseconds=deadline),
        lifespan=Duration(nanoseconds=lifespan),
        liveliness=liveliness,
        liveliness_lease_duration=Duration(nanoseconds=lease),
    )


def numbers_of(endpoint: Endpoint) -> tuple[int, ...]:
    """Its profile as Fast DDS reports it, with that middleware's defaults filled in."""
    qos, writes = endpoint.qos, endpoint.role == "publisher"
    reliability = ReliabilityPolicy.RELIABLE if writes else ReliabilityPolicy.BEST_EFFORT
    durability = DurabilityPolicy.TRANSIENT_LOCAL if writes else DurabilityPolicy.VOLATILE
    return (
        *(qos.history or HistoryPolicy.KEEP_LAST, max(qos.depth, 1)),
        *(qos.reliability or reliability, qos.durability or durability),
        *(qos.deadline.nanoseconds, qos.lifespan.nanoseconds),
        *(qos.liveliness, qos.liveliness_lease_duration.nanoseconds),
    )


class Remote:
    """An endpoint whose queue is in another process. `id` is that process's number for it."""

    def __init__(
        self,
        graph: Graph,
        node: Node,
        id: int,
        role: Role,
        name: str,
        cls: RosType,
        qos: QoSProfile,
    ) -> None:
        self.endpoint = Endpoint(role, name, cls, qos, node, self.receive, self._withdraw)
        self.endpoint.on_match, self.endpoint.on_clash = self._on_match, self._on_clash
        self.endpoint.serial, self.endpoint.takes_serialized = next(graph.serials), True
        self.depth = history(qos).maxlen
        self.is_housekeeping = name in _HOUSEKEEPING
        self._graph, self._id, self._post = graph, id, node.post
        self._sequence = count(1)

    def _on_match(self, change: int) -> None:
        self._post(frame(Op.EVENT, self._id, Event.MATCHED, change))

    def _on_clash(self, _: Endpoint, reason: str) -> None:
        if reason == TYPES_DIFFER:
            self._post(frame(Op.EVENT, self._id, Event.INCOMPATIBLE_TYPE, 1))
        else:
            self._post(frame(Op.EVENT, self._id, Event.INCOMPATIBLE_QOS, clashing_policy(reason)))

    def _withdraw(self, messages: list[RosMessage]) -> None:
        pass

    def receive(self, message: RosMessage) -> None:
        raise NotImplementedError

    def send(self, data: bytes, sequence: int, client: int) -> None:
        raise NotImplementedError

    def _deliver(self, message: RosMessage, sequence: int, sender: int) -> None:
        data = message.data if type(message) is Serialized else to_cdr(message)
        self._post(frame(Op.DATA, self._id, sequence, sender, data))


class Publisher(Remote):
    def send(self, data: bytes, sequence: int, client: int) -> None:
        endpoint = self.endpoint
        message = Serialized(data, endpoint.type, endpoint)
        if 0 < (lifespan := endpoint.qos.lifespan.nanoseconds) < NEVER:
            self._graph.write_perishable(endpoint, lambda: message, lifespan)
        else:
            endpoint.write(lambda: message)


class Subscription(Remote):
    ignores_own = False  # what its own process publishes
    _perishable: deque[tuple[Serialized, int]] | None = None

    def receive(self, message: RosMessage) -> None:
        sequence = next(self._sequence)
        if type(message) is not Serialized or not (sender := message.sender):
            self._deliver(message, sequence, 0)
        elif not (self.ignores_own and sender.node.post == self._post):
            if sender.qos.lifespan.nanoseconds:
                self._perishable = self._perishable or deque(maxlen=self.depth)
                self._perishable.append((message, sequence))
            self._deliver(message, sequence, sender.serial)

    def _withdraw(self, messages: list[RosMessage]) -> None:
        for message, sequence in self._perishable or ():
            if messages and message is messages[0]:
                self._post(frame(Op.WITHDRAW, self._id, sequence))


def _for(peer: Endpoint, data: bytes, cls: RosType, part: str) -> RosMessage:
    """A request or a response, in the form that its receiver takes."""
    if peer.takes_serialized:
        return Serialized(data, cls)
    return from_cdr(data, getattr(cls, part))


class Client(Remote):
    def send(self, data: bytes, sequence: int, client: int) -> None:
        for peer in self.endpoint.peers:
            request = _for(peer, data, self.endpoint.type, "Request")
            peer.receive((request, RequestId(self, sequence)))

    def receive(self, message: tuple[RequestId, RosMessage]) -> None:
        self._deliver(message[1], message[0].sequence_number, self.endpoint.serial)


class Service(Remote):
    def receive(self, message: tuple[RosMessage, RequestId]) -> None:
        request, header = message
        client = header.client.endpoint
        client.serial = client.serial or next(self._graph.serials)
        self._deliver(request, header.sequence_number, client.serial)

    def send(self, data: bytes, sequence: int, client: int) -> None:
        for peer in self.endpoint.peers:
            if peer.serial == client:
                response = _for(peer, data, self.endpoint.type, "Response")
                peer.receive((RequestId(None, sequence), response))


KINDS: dict[Role, type[Remote]] = {
    "publisher": Publisher,
    "subscription": Subscription,
    "service": Service,
    "client": Client,
}
