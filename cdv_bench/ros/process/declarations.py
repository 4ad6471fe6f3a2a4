"""Which parameters the controller's nodes have declared, from their `list_parameters` services.

`/parameter_events` would not do: a node announces its parameters before DDS has found a listener.
"""

import time
from typing import Any

from rclpy.node import Node

from cdv_bench.ros.interfaces import BENCH_NODE, interface

_SERVICE = "rcl_interfaces/srv/ListParameters"
_PATIENCE = 1.0  # seconds of wall time, which only a node that is not being spun uses up
_POLL = 0.005


class Declarations:
    """The full names of the `nodes` that were seen, and the `parameters` that they listed."""

    def __init__(self, node: Node) -> None:
        self.nodes: set[str] = set()
        self.parameters: set[str] = set()
        self._node, self._type = node, interface(_SERVICE, "srv")
        self._clients: dict[str, Any] = {}

    def ask(self) -> None:
        """Block until each node that offers the service has answered, or seems not to."""
        seen = self._node.get_node_names_and_namespaces()
        self.nodes |= {f"{space.rstrip('/')}/{name}" for name, space in seen if name != BENCH_NODE}
        offered = self._node.get_service_names_and_types()
        unasked = {self._client(name) for name, types in offered if _SERVICE in types}
        # A client of ours keeps a service's name on the graph after its node has gone.
        unasked = {client for client in unasked if self._node.count_services(client.srv_name)}
        unanswered, deadline = set(unasked), time.monotonic() + _PATIENCE
        while unanswered and time.monotonic() < deadline:
            for client in [client for client in unasked if client.service_is_ready()]:
                client.handle.send_request(self._type.Request())
                unasked.remove(client)
            time.sleep(_POLL)
            for client in self._clients.values():
                while reply := client.handle.take_response(self._type.Response)[1]:
                    self.parameters.update(reply.result.names)
                    unanswered.discard(client)

    def _client(self, service: str) -> Any:
        if service not in self._clients:
            client = self._clients[service] = self._node.create_client(self._type, service)
            client._executor_event = True  # so that no executor takes from it
        return self._clients[service]
