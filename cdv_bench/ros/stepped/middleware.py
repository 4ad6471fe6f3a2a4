"""The bench's half of one process's middleware: it acts on the frames that concern the graph."""

from collections.abc import Callable, Iterable

from rclpy.qos import ReliabilityPolicy

from cdv_bench.ros.interfaces import type_name
from cdv_bench.ros.lockstep.graph import Endpoint, Graph, Role, names_and_types
from cdv_bench.ros.stepped.endpoints import (
    KINDS,
    Node,
    Remote,
    Subscription,
    numbers_of,
    profile_of,
    type_named,
)
from cdv_bench.ros.stepped.protocol import QOS, ROLES, Op, frame

_FLAG = 8  # bytes, between a new endpoint's QoS and its name


def _roles(bits: int) -> list[Role]:
    return [role for role in KINDS if ROLES[role] & bits]


def _rows(rows: Iterable[Iterable[object]]) -> bytes:
    lines = ["\n".join(map(str, row)) for row in rows]
    return frame(Op.ANSWER, a=len(lines), body="\n".join(lines).encode())


class Middleware:
    """Each handler takes a frame's `id`, `a`, `b` and body, and gives the answer if one is due.

    Args:
        post: Queues a frame for the process.
        computing: What each callback takes, in nanoseconds.
        names: Gets the full name of each node that is made.
    """

    def __init__(
        self, graph: Graph, post: Callable[[bytes], None], computing: int, names: set[str]
    ) -> None:
        self.nodes: dict[int, Node] = {}
        self.remotes: dict[int, Remote] = {}
        self._graph, self._post, self._computing = graph, post, computing
        self._names = names
        self._timed: set[int] = set()  # the nodes whose time source has subscribed
        self.handlers: dict[int, Callable[[int, int, int, bytes], bytes | None]] = {
            Op.NODE: self._add_node,
            Op.NODE_GONE: self._remove_node,
            Op.OPEN: self._open,
            Op.CLOSE: self._close,
            Op.LIST_NODES: self._list_nodes,
            Op.LIST_NAMES: self._list_names,
            Op.LIST_ENDPOINTS: self._list_endpoints,
        }

    def leave(self) -> None:
        """Take all that the process had off the graph."""
        for id in list(self.remotes):
            self._close(id)
        for id in list(self.nodes):
            self._remove_node(id)
        self._timed.clear()

    def _add_node(self, id: int, _a: int, _b: int, body: bytes) -> None:
        name, space = body.decode().split("\n")
        self.nodes[id] = Node(name, space, next(self._graph.serials), self._post)
        self._names.add(f"{space.rstrip('/')}/{name}")
        self._graph.nodes.append(self.nodes[id])
        self._graph.on_change()

    def _remove_node(self, id: int, *_: object) -> None:
        if node := self.nodes.pop(id, None):
            self._graph.nodes.remove(node)
            self._graph.on_change()

    def _open(self, id: int, bit: int, node: int, body: bytes) -> bytes:
        name, kind = body[QOS.size + _FLAG :].decode().split("\n")
        [role], qos = _roles(bit), profile_of(QOS.unpack_from(body))
        remote = KINDS[role](self._graph, self.nodes[node], id, role, name, type_named(kind), qos)
        if isinstance(remote, Subscription):
            remote.ignores_own = any(body[QOS.size : QOS.size + _FLAG])
        if not self._is_time_source(remote.endpoint, node):
            self.remotes[id] = remote
            self._graph.add(remote.endpoint)
        cost = 0 if remote.is_housekeeping else self._computing
        actual = QOS.pack(*numbers_of(remote.endpoint))
        return frame(Op.ANSWER, remote.endpoint.serial, remote.depth or 0, cost, actual)

    def _is_time_source(self, endpoint: Endpoint, node: int) -> bool:
        """The subscription that `use_sim_time` makes. To feed it would wake a node at each step."""
        qos = endpoint.qos
        if (endpoint.name, endpoint.role) != ("/clock", "subscription") or node in self._timed:
            return False
        if qos.depth == 1 and qos.reliability == ReliabilityPolicy.BEST_EFFORT:
            self._timed.add(node)
        return node in self._timed

    def _close(self, id: int, *_: object) -> None:
        if remote := self.remotes.pop(id, None):
            self._graph.remove(remote.endpoint)

    def _list_nodes(self, *_: object) -> bytes:
        return _rows((*names, "/") for names in self._graph.node_names())

    def _list_names(self, _id: int, bits: int, _b: int, body: bytes) -> bytes:
        _, node, space = body.decode().split("\n")
        if node and (node, space) not in self._graph.node_names():
            return frame(Op.ANSWER, a=-1)
        found = (e for e in self._graph.all(*_roles(bits)) if not node or e.owner == (node, space))
        return _rows((name, len(types), *types) for name, types in names_and_types(found))

    def _list_endpoints(self, _id: int, bit: int, _b: int, body: bytes) -> bytes:
        return _rows(
            (*found.owner, type_name(found.type), found.serial, *map(int, numbers_of(found)))
            for found in self._graph.find(body.decode().partition("\n")[0], *_roles(bit))
        )
