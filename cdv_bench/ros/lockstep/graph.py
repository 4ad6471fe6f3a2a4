"""The simulated ROS graph: who offers what, and how a message reaches those who match."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, Literal, NamedTuple

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSPolicyKind, QoSProfile

from cdv_bench.core.clock import Clock, Phase, Wakeup
from cdv_bench.ros.cdr import from_cdr
from cdv_bench.ros.interfaces import BENCH_NODE, RosMessage, RosType, type_name
from cdv_bench.ros.qos import mismatch

Role = Literal["publisher", "subscription", "service", "client"]
# Each call makes a new message, so that no two receivers share one.
Sample = Callable[[], RosMessage]
NamesAndTypes = list[tuple[str, list[str]]]

TYPES_DIFFER = "the types differ"
_OFFERS = ("publisher", "service")
_CATCHING_UP = (DurabilityPolicy.TRANSIENT_LOCAL, DurabilityPolicy.BEST_AVAILABLE)
# Fast DDS's own default for a writer is transient local.
_KEEPING = (*_CATCHING_UP, DurabilityPolicy.SYSTEM_DEFAULT)
_POLICIES = {"volatile": "DURABILITY", "deadline": "DEADLINE", "liveliness": "LIVELINESS"}
_OPPOSITE: dict[Role, Role] = {
    "publisher": "subscription",
    "subscription": "publisher",
    "service": "client",
    "client": "service",
}


def history(qos: QoSProfile) -> deque[RosMessage]:
    """A queue as deep as a profile says. Fast DDS reads a depth of 0 as 1."""
    return deque(maxlen=None if qos.history == HistoryPolicy.KEEP_ALL else max(qos.depth, 1))


def clashing_policy(reason: str) -> QoSPolicyKind:
    """The policy that a QoS mismatch is about."""
    found = (policy for word, policy in _POLICIES.items() if word in reason.lower())
    return QoSPolicyKind[next(found, "RELIABILITY")]


class Serialized(NamedTuple):
    """A message from another process, as CDR. It is decoded only for a receiver in this one."""

    data: bytes
    type: RosType
    sender: "Endpoint | None" = None


class RequestId(NamedTuple):
    """Stands for both rmw_request_id_t and rmw_service_info_t."""

    client: Any  # what holds the client's endpoint
    sequence_number: int

    @property
    def request_id(self) -> "RequestId":
        return self


def _ignore(*_: object) -> None:
    pass


@dataclass(eq=False, slots=True)
class Endpoint:
    """One end of a topic or a service. `node` is None for the bench's channels."""

    role: Role
    name: str
    type: RosType
    qos: QoSProfile
    node: Any = None
    receive: Callable[[RosMessage], None] = _ignore
    withdraw: Callable[[list[RosMessage]], None] = _ignore  # drops them, if they are still unread
    on_match: Callable[[int], None] = _ignore
    on_clash: Callable[["Endpoint", str], None] = _ignore
    peers: list["Endpoint"] = field(default_factory=list)
    kept: deque[Sample] | None = None
    borrows: bool = False  # it only reads a message, at once, and so needs no copy
    takes_serialized: bool = False
    serial: int = 0  # by which other processes know it

    @property
    def owner(self) -> tuple[str, str]:
        """Its node's name and namespace."""
        node = self.node
        return (node.get_node_name(), node.get_namespace()) if node else (BENCH_NODE, "/")

    def accept(self, sample: Sample) -> None:
        message = sample()
        if type(message) is Serialized and not self.takes_serialized:
            message = from_cdr(message.data, message.type)
        self.receive(message)

    def write(self, sample: Sample) -> None:
        if self.kept is not None:
            self.kept.append(sample)
        for peer in self.peers:
            peer.accept(sample)


def names_and_types(endpoints: Iterable[Endpoint]) -> NamesAndTypes:
    types: dict[str, set[str]] = {}
    for endpoint in endpoints:
        types.setdefault(endpoint.name, set()).add(type_name(endpoint.type))
    return [(name, sorted(types[name])) for name in sorted(types)]


class Graph:
    """`discovery` is how long a node's new publisher takes to be matched, in nanoseconds."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.discovery = 0
        self.nodes: list[Any] = []
        self.endpoints: dict[str, list[Endpoint]] = defaultdict(list)
        self.serials = count(1)
        # Rises when a node gains or loses something that an executor waits on.
        self.version = 0
        self.stirred = Wakeup()
        # By name, what is called when a first endpoint comes there.
        self.on_demand: dict[str, Callable[[], None]] = {}
        self.on_change: Callable[[], None] = _ignore  # as a node, endpoint or match comes or goes

    def add(self, endpoint: Endpoint) -> Endpoint:
        if endpoint.role == "publisher" and endpoint.qos.durability in _KEEPING:
            endpoint.kept = history(endpoint.qos)
        self.on_demand.pop(endpoint.name, _ignore)()
        others = self.find(endpoint.name, _OPPOSITE[endpoint.role])
        self.endpoints[endpoint.name].append(endpoint)
        for other in others:
            self._meet(*((other, endpoint) if other.role in _OFFERS else (endpoint, other)))
        self.on_change()
        return endpoint

    def remove(self, endpoint: Endpoint) -> None:
        self.endpoints[endpoint.name].remove(endpoint)
        while endpoint.peers:
            peer = endpoint.peers.pop()
            peer.peers.remove(endpoint)
            peer.on_match(-1)
        self.on_change()

    def node_names(self) -> list[tuple[str, str]]:
        """Each node's name and namespace."""
        return [(node.get_node_name(), node.get_namespace()) for node in self.nodes]

    def find(self, name: str, role: Role) -> list[Endpoint]:
        return [endpoint for endpoint in self.endpoints.get(name, ()) if endpoint.role == role]

    def all(self, *roles: Role) -> list[Endpoint]:
        return [
            endpoint
            for ends in self.endpoints.values()
            for endpoint in ends
            if endpoint.role in roles
        ]

    def write_perishable(self, publisher: Endpoint, sample: Sample, lifespan: int) -> None:
        """Send a message that nobody can read once `lifespan` nanoseconds have passed."""
        sent: list[RosMessage] = []

        def noted() -> RosMessage:
            sent.append(message := sample())
            return message

        def expire() -> None:
            if publisher.kept and noted in publisher.kept:
                publisher.kept.remove(noted)
            for subscription in self.find(publisher.name, "subscription"):
                subscription.withdraw(sent)

        self.clock.call_at(self.clock.now + lifespan, expire, Phase.DELIVER)
        publisher.write(noted)

    def _meet(self, offer: Endpoint, request: Endpoint) -> None:
        same_type = offer.type is request.type
        if reason := mismatch(offer.qos, request.qos) if same_type else TYPES_DIFFER:
            offer.on_clash(request, reason)
            request.on_clash(offer, reason)
        elif self.discovery and offer.role == "publisher" and offer.node:
            match = partial(self._match, offer, request)
            self.clock.call_at(self.clock.now + self.discovery, match, Phase.DELIVER)
        else:
            self._match(offer, request)

    def _match(self, offer: Endpoint, request: Endpoint) -> None:
        present = self.endpoints[offer.name]
        if offer not in present or request not in present:
            return
        for one, other in ((offer, request), (request, offer)):
            one.peers.append(other)
            one.on_match(+1)
        self.on_change()
        if offer.kept and request.qos.durability in _CATCHING_UP:
            for sample in offer.kept:
                request.accept(sample)
