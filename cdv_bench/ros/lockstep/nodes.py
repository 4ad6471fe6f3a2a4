"""Handles for contexts and nodes. Names, remapping and parameter files are left to the real rcl."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from lifecycle_msgs import srv
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.qos import qos_profile_services_default

from cdv_bench.attach.patching import Patch
from cdv_bench.core.clock import Wakeup
from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.arguments import command_line
from cdv_bench.ros.interfaces import SEND_GOAL, type_name
from cdv_bench.ros.isolation import isolate
from cdv_bench.ros.lockstep.endpoints import EndpointHandle, Service
from cdv_bench.ros.lockstep.graph import Graph, NamesAndTypes, Role, names_and_types
from cdv_bench.ros.lockstep.handles import Handle
from cdv_bench.ros.lockstep.process import current

_RclContext, _RclNode, _RclLifecycle = _rclpy.Context, _rclpy.Node, _rclpy.LifecycleStateMachine
_resolve_name, _remap_topic_name = _rclpy.rclpy_resolve_name, _rclpy.rclpy_remap_topic_name
_LIFECYCLE_SERVICES = {
    "change_state": srv.ChangeState,
    "get_state": srv.GetState,
    "get_available_states": srv.GetAvailableStates,
    "get_available_transitions": srv.GetAvailableTransitions,
    "get_transition_graph": srv.GetAvailableTransitions,
}


# An rcl node costs a DDS participant and some 20 ms, and never changes, so tests share them.
@lru_cache(maxsize=8)
def _rcl_context(args: tuple[str, ...], _files: tuple[bytes, ...]) -> Any:
    """With discovery off, so that its nodes do not linger on a real graph in this domain."""
    domain = isolate()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "OFF"
    try:
        return _RclContext(list(args), domain)
    finally:
        isolate()


@lru_cache(maxsize=64)
def _rcl_node(name: str, space: str, context: Any, args: Any, _files: object, *options: Any) -> Any:
    return _RclNode(name, space, context, list(args) or None, *options)


def _parameter_files(args: tuple[str, ...]) -> tuple[bytes, ...]:
    paths = (Path(path) for flag, path in pairwise(args) if "-file" in flag)
    return tuple(path.read_bytes() for path in paths if path.is_file())


def _context_for(given: Iterable[str]) -> Any:
    """On simulated time, even for a program that does not pass its command line on."""
    args = (*given, *command_line())
    return _rcl_context(args, _parameter_files(args))


_DEFAULT_QOS = qos_profile_services_default.get_c_qos_profile()


def check_arguments(args: Sequence[str], where: Where) -> None:
    """Have rcl read a command line and its parameter files before any test does."""
    try:
        _context_for(args)
    except (RuntimeError, ValueError) as error:
        cause = re.sub(r", at \S+:\d+", "", str(error))
        raise InputError(f"ROS refuses the controller's arguments: {cause}", where) from None


class Context(Handle):
    def __init__(self, graph: Graph, args: Iterable[str], _domain: int) -> None:
        super().__init__(graph)
        self.rcl = _context_for(args)
        self.running = True
        self.stopped = Wakeup()

    def ok(self) -> bool:
        return self.running

    def shutdown(self) -> None:
        if not self.running:
            raise _rclpy.RCLError("failed to shutdown: rcl_shutdown already called on the context")
        self.running = False
        self.stopped.notify()

    def get_domain_id(self) -> int:
        return self.rcl.get_domain_id()


class Node(Handle):
    """`python` is the rclpy Node that holds it."""

    def __init__(self, name: str, space: str, context: Context, args: Any, *options: Any) -> None:
        super().__init__(context.graph)
        use_global_arguments, _enable_rosout, *rosout_qos = options
        args = tuple(args or ())
        options = (use_global_arguments, False, *(_DEFAULT_QOS for _ in rosout_qos))
        self.rcl = _rcl_node(name, space, context.rcl, args, _parameter_files(args), *options)
        self.context = context
        self.ports: list[EndpointHandle] = []
        self.python: Any = None
        self.graph.nodes.append(self)
        self.graph.on_change()
        if process := current():
            process.on_exit.append(self.destroy_when_not_in_use)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.rcl, name)

    def close(self) -> None:
        self.graph.nodes.remove(self)
        for port in self.ports:
            port.destroy_when_not_in_use()

    def resolve(self, name: str, is_service: bool) -> str:
        try:
            return _resolve_name(self.rcl, name, False, is_service)
        except RuntimeError as error:
            raise ValueError(error) from None

    def get_node_names_and_namespaces(self) -> list[tuple[str, str]]:
        return self.graph.node_names()

    def get_node_names_and_namespaces_with_enclaves(self) -> list[tuple[str, str, str]]:
        return [(*names, "/") for names in self.get_node_names_and_namespaces()]

    def get_count_publishers(self, topic: str) -> int:
        return len(self.graph.find(topic, "publisher"))

    def get_count_subscribers(self, topic: str) -> int:
        return len(self.graph.find(topic, "subscription"))

    def get_count_clients(self, service: str) -> int:
        return len(self.graph.find(service, "client"))

    def get_count_services(self, service: str) -> int:
        return len(self.graph.find(service, "service"))

    def get_count_action_clients(self, action: str) -> int:
        return self.get_count_clients(action + SEND_GOAL)

    def get_count_action_servers(self, action: str) -> int:
        return self.get_count_services(action + SEND_GOAL)

    def get_action_names_and_types(self) -> NamesAndTypes:
        return _actions(_listed(("service", "client"), self))

    def get_action_client_names_and_types_by_node(self, *node: str) -> NamesAndTypes:
        return _actions(_listed_for("client", self, *node))

    def get_action_server_names_and_types_by_node(self, *node: str) -> NamesAndTypes:
        return _actions(_listed_for("service", self, *node))


def _listed(roles: tuple[Role, ...], asker: Node, *_: bool) -> NamesAndTypes:
    return names_and_types(asker.graph.all(*roles))


def _listed_for(role: Role, asker: Node, *args: object) -> NamesAndTypes:
    if args[-2:] not in asker.get_node_names_and_namespaces():
        raise _rclpy.NodeNameNonExistentError(f"no node is named {args[-2]!r} in {args[-1]!r}")
    return names_and_types(
        endpoint for endpoint in asker.graph.all(role) if endpoint.owner == args[-2:]
    )


def _actions(services: NamesAndTypes) -> NamesAndTypes:
    return [
        (name.removesuffix(SEND_GOAL), [kind.removesuffix("_SendGoal") for kind in types])
        for name, types in services
        if name.endswith(SEND_GOAL)
    ]


def _described(role: Role, asker: Node, topic: str, _no_mangle: bool) -> list[dict[str, object]]:
    return [
        dict(zip(("node_name", "node_namespace"), endpoint.owner, strict=True))
        | {"topic_type": type_name(endpoint.type), "qos_profile": endpoint.qos}
        | {"endpoint_type": 1 if role == "publisher" else 2}
        for endpoint in asker.graph.find(topic, role)
    ]


def _described_service(role: Role, asker: Node, name: str, _: bool) -> list[dict[str, object]]:
    """As one endpoint each, which is how a middleware with services of its own gives them."""
    return [
        dict(zip(("node_name", "node_namespace"), endpoint.owner, strict=True))
        | {"service_type": type_name(endpoint.type), "qos_profiles": [endpoint.qos]}
        | {"endpoint_type": 3 if role == "client" else 4}
        | {"endpoint_count": 1, "endpoint_gids": [[0] * 16]}
        for endpoint in asker.graph.find(name, role)
    ]


class TypeDescriptionService(Handle):
    """Every node opens one, for tools that lack its types. Here there are no such tools."""

    def __init__(self, node: Node) -> None:
        super().__init__(node.graph)
        self.impl = self


class LifecycleStateMachine:
    """rcl's own state machine, with its services on the simulated graph."""

    def __init__(self, node: Node, *options: Any) -> None:
        *clock, has_services = options
        self._rcl = _RclLifecycle(node.rcl, *clock, False)  # type: ignore[call-arg]
        for name, cls in _LIFECYCLE_SERVICES.items() if has_services else ():
            setattr(self, f"service_{name}", Service(node, cls, f"~/{name}", _DEFAULT_QOS))

    def trigger_transition_by_id(self, transition: int, _announce: bool) -> None:
        self._rcl.trigger_transition_by_id(transition, False)

    def trigger_transition_by_label(self, label: str, _announce: bool) -> None:
        self._rcl.trigger_transition_by_label(label, False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rcl, name)


def patches() -> list[Patch]:
    functions = {
        "resolve_name": lambda node, *args: _resolve_name(node.rcl, *args),
        "remap_topic_name": lambda node, *args: _remap_topic_name(node.rcl, *args),
        "get_topic_names_and_types": partial(_listed, ("publisher", "subscription")),
        "get_service_names_and_types": partial(_listed, ("service", "client")),
        "get_publisher_names_and_types_by_node": partial(_listed_for, "publisher"),
        "get_subscriber_names_and_types_by_node": partial(_listed_for, "subscription"),
        "get_service_names_and_types_by_node": partial(_listed_for, "service"),
        "get_client_names_and_types_by_node": partial(_listed_for, "client"),
        "get_publishers_info_by_topic": partial(_described, "publisher"),
        "get_subscriptions_info_by_topic": partial(_described, "subscription"),
        # Lyrical adds these.
        "get_clients_info_by_service": partial(_described_service, "client"),
        "get_servers_info_by_service": partial(_described_service, "service"),
        "get_action_names_and_types": Node.get_action_names_and_types,
        "get_action_client_names_and_types_by_node": Node.get_action_client_names_and_types_by_node,
        "get_action_server_names_and_types_by_node": Node.get_action_server_names_and_types_by_node,
    }
    return [(_rclpy, f"rclpy_{name}", function) for name, function in functions.items()]
