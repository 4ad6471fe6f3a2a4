"""Handles for publishers, subscriptions, services and clients on the simulated graph."""

from collections import deque
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.logging import get_logger
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message, serialize_message

from cdv_bench.attach.wall_time import WALL_START
from cdv_bench.core.clock import NEVER
from cdv_bench.core.errors import ControllerError
from cdv_bench.ros.interfaces import RosMessage, RosType
from cdv_bench.ros.lockstep.graph import (
    TYPES_DIFFER,
    Endpoint,
    RequestId,
    Role,
    Sample,
    clashing_policy,
    history,
)
from cdv_bench.ros.lockstep.handles import Handle
from cdv_bench.ros.lockstep.process import running
from cdv_bench.ros.messages import misfit


def _check(message: RosMessage) -> None:
    """The middleware raises nothing that a node could catch, so neither do we."""
    if cause := misfit(message):
        running().fail(ControllerError(cause, running().blame()))


def copies(message: RosMessage) -> Sample:
    """The message as it is now, through the middleware's own serialisation."""
    _check(message)
    return partial(deserialize_message, serialize_message(message), type(message))


class EndpointHandle(Handle):
    """A node's endpoint, with the queue of what has reached it."""

    role: Role

    def __init__(self, node: Any, cls: RosType, name: str, qos: Any) -> None:
        super().__init__(node.graph)
        self.node = node
        self.name = self.service_name = node.resolve(name, self.role in ("service", "client"))
        self.qos = qos.to_dict()
        profile = QoSProfile(**self.qos)
        self.queue = history(profile)
        self.events: dict[str, deque[SimpleNamespace]] = {
            "MATCHED": deque(),
            "INCOMPATIBLE_QOS": deque(),
        }
        self.listeners: list[Handle] = []
        self.endpoint = Endpoint(self.role, self.name, cls, profile, node, self.receive)
        self.endpoint.on_match, self.endpoint.on_clash = self._on_match, self._on_clash
        self.endpoint.withdraw = self._withdraw
        self._lifespan = profile.lifespan.nanoseconds  # 0 is no limit
        self._matches = 0
        node.ports.append(self)
        self.graph.add(self.endpoint)

    def receive(self, message: RosMessage) -> None:
        self.queue.append(message)
        self.signal()

    def ready(self) -> bool:
        return bool(self.queue)

    def close(self) -> None:
        self.queue.clear()
        self.graph.remove(self.endpoint)

    def peer_count(self) -> int:
        return len(self.endpoint.peers)

    def get_topic_name(self) -> str:
        return self.name

    def get_logger_name(self) -> str:
        return self.node.logger_name()

    def configure_introspection(self, *_: object) -> None:
        pass

    def _withdraw(self, messages: list[RosMessage]) -> None:
        expired = set(map(id, messages))
        left = [message for message in self.queue if id(message) not in expired]
        self.queue.clear()
        self.queue.extend(left)

    def _on_match(self, change: int) -> None:
        self._matches += change > 0
        counts = {"current_count": self.peer_count(), "current_count_change": change}
        self._tell(
            "MATCHED", total_count=self._matches, total_count_change=int(change > 0), **counts
        )

    def _on_clash(self, _: Endpoint, reason: str) -> None:
        if reason == TYPES_DIFFER:
            get_logger(self.get_logger_name()).warning(f"Incompatible type on '{self.name}'")
            return
        kind = clashing_policy(reason)
        self._tell("INCOMPATIBLE_QOS", total_count=1, total_count_change=1, last_policy_kind=kind)

    def _tell(self, event: str, **status: object) -> None:
        self.events[event].append(SimpleNamespace(**status))
        for listener in self.listeners:
            listener.signal()


class EventHandle(Handle):
    """A QoS event. Nothing is ever lost on the way here, so `message_lost` never fires."""

    def __init__(self, port: EndpointHandle, event_type: Any) -> None:
        super().__init__(port.graph)
        if "DEADLINE" in event_type.name or "LIVELINESS" in event_type.name:
            running().refuse("a callback for a QoS deadline or for liveliness")
        if "INCOMPATIBLE_TYPE" in event_type.name:  # which rclpy allows a middleware to lack
            raise _rclpy.UnsupportedEventTypeError(event_type.name)
        queues = (queue for event, queue in port.events.items() if event_type.name.endswith(event))
        self._queue: deque[SimpleNamespace] = next(queues, deque())
        port.listeners.append(self)

    def ready(self) -> bool:
        return bool(self._queue)

    def take_event(self) -> SimpleNamespace:
        return self._queue.popleft()


class Publisher(EndpointHandle):
    role = "publisher"
    get_subscription_count = EndpointHandle.peer_count

    def publish(self, message: RosMessage) -> None:
        if not self.node.context.running:
            raise _rclpy.RCLError("Failed to publish: publisher's context is invalid")
        peers = self.endpoint.peers
        is_stored = self.endpoint.kept is not None or self._lifespan
        if is_stored or len(peers) > 1 or (peers and not peers[0].borrows):
            self._write(copies(message))
            return
        _check(message)
        for peer in peers:
            peer.receive(message)

    def publish_raw(self, data: bytes) -> None:
        self._write(partial(deserialize_message, data, self.endpoint.type))

    def _write(self, sample: Sample) -> None:
        if 0 < self._lifespan < NEVER:
            self.graph.write_perishable(self.endpoint, sample, self._lifespan)
        else:
            self.endpoint.write(sample)

    def wait_for_all_acked(self, _timeout: object) -> bool:
        return True


class Subscription(EndpointHandle):
    role = "subscription"
    get_publisher_count = EndpointHandle.peer_count

    def __init__(
        self,
        node: Any,
        cls: RosType,
        name: str,
        qos: Any,
        content_filter_options: object = None,
        acceptable_buffer_backends: str | None = None,
    ) -> None:
        """Whatever backends Lyrical's node accepts, plain memory is always one of them."""
        if content_filter_options:
            self.set_content_filter()
        self._received = 0
        super().__init__(node, cls, name, qos)

    def set_content_filter(self, *_: object) -> None:
        running().refuse("a content filter")

    def is_cft_supported(self) -> bool:
        """No content filter is, nor therefore enabled."""
        return False

    is_cft_enabled = is_cft_supported

    def take_message(
        self, _cls: RosType, raw: bool
    ) -> tuple[RosMessage, dict[str, int | None]] | None:
        if not self.queue:
            return None
        message, now = self.queue.popleft(), WALL_START + self.graph.clock.now
        self._received += 1
        info = {"source_timestamp": now, "received_timestamp": now, "publisher_gid": None}
        info |= {"publication_sequence_number": None, "reception_sequence_number": self._received}
        return serialize_message(message) if raw else message, info

    def serve(self, subscription: Any) -> None:
        if queue := self.queue:
            if len(queue) == 1:
                self.lane.signalled.discard(self)
            subscription._callback(queue.popleft())


class Client(EndpointHandle):
    role = "client"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._numbers = count(1)

    def service_server_is_available(self) -> bool:
        return bool(self.endpoint.peers)

    def send_request(self, request: RosMessage) -> int:
        """As over DDS, a request that no server is there to hear is lost."""
        header, sample = RequestId(self, next(self._numbers)), copies(request)
        self.endpoint.write(lambda: (sample(), header))
        return header.sequence_number

    def take_response(self, _cls: RosType) -> tuple[RequestId | None, RosMessage]:
        return self.queue.popleft() if self.queue else (None, None)


class Service(EndpointHandle):
    role = "service"

    def service_take_request(self, _cls: RosType) -> tuple[RosMessage, RequestId | None]:
        return self.queue.popleft() if self.queue else (None, None)

    def service_send_response(self, response: RosMessage, header: RequestId) -> None:
        header.client.receive((header, copies(response)()))
