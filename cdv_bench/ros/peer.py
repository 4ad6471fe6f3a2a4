"""The bench as one more node on the ROS graph, in plain values and simulated time.

It uses only rclpy's public interface, so it serves the simulated graph and real DDS alike.
"""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from rclpy.action.client import ActionClient
from rclpy.action.graph import get_action_names_and_types, get_action_server_names_and_types_by_node
from rclpy.action.server import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.task import Future
from unique_identifier_msgs.msg import UUID

from cdv_bench.core.channel import Plain, Qos
from cdv_bench.core.clock import NEVER, Clock, Wakeup, nanos
from cdv_bench.core.errors import ControllerError, caller, unknown
from cdv_bench.core.trace import BENCH
from cdv_bench.ros.interfaces import Kind, RosMessage, RosType, absolute, interface, is_built_in
from cdv_bench.ros.messages import encoder, to_plain
from cdv_bench.ros.qos import as_offered, profile

TIMEOUT = 5.0
_FOR_ANY_LISTENER = Qos(latched=True, depth=100)
_LOOK_AGAIN = nanos(0.01)  # nothing announces a change in the graph
_NOUNS = {"msg": "topic", "srv": "service", "action": "action"}
_STATUSES = ("unknown", "accepted", "executing", "canceling", "succeeded", "canceled", "aborted")


class Offers(NamedTuple):
    """What the other nodes have, each as a name and its type."""

    nodes: list[str]
    publishers: dict[str, str]
    subscriptions: dict[str, str]
    services: dict[str, str]
    clients: dict[str, str]
    actions: dict[str, str]


class SentGoal:
    """A goal that a server has answered.

    `status` is `accepted` or `rejected`, and after `result` it is `succeeded`, `canceled` or
    `aborted`. `feedback` holds all that has come so far.
    """

    def __init__(
        self,
        peer: "Peer",
        client: Any,
        goal: RosMessage,
        listener: Callable[[Plain], object] | None,
        name: str,
    ) -> None:
        self._peer, self._what, self._listener = peer, f"the action {name}", listener
        self.feedback: list[Plain] = []
        number = next(peer.serials)  # a random id would make two runs differ
        sent = client.send_goal_async(goal, self._hear, UUID(uuid=list(number.to_bytes(16))))
        self._handle = peer.result(sent, self._what)
        self.status = "accepted" if self._handle.accepted else "rejected"
        self._outcome = self._handle.get_result_async() if self._handle.accepted else None

    def _hear(self, message: RosMessage) -> None:
        self.feedback.append(to_plain(message.feedback))
        if self._listener:
            self._listener(self.feedback[-1])
        self._peer.stirred.notify()

    def wait(self, timeout: float) -> bool:
        """Whether it is over within `timeout` seconds."""
        return self._outcome is None or self._peer.finishes(self._outcome, timeout)

    def result(self, timeout: float = 60.0) -> Plain:
        """Wait up to `timeout` seconds for its result."""
        if self._outcome is None:
            raise ControllerError(f"{self._what} rejected the goal", caller())
        outcome = self._peer.result(self._outcome, self._what, timeout)
        self.status = _STATUSES[outcome.status]
        return to_plain(outcome.result)

    def cancel(self) -> bool:
        """Whether the server agrees to cancel it."""
        reply = self._peer.result(self._handle.cancel_goal_async(), self._what)
        return bool(reply.goals_canceling)


class ServedGoal:
    """One goal, as the function that executes it sees it."""

    def __init__(self, peer: "Peer", handle: Any, cls: RosType) -> None:
        self.request = to_plain(handle.request)
        self.aborted = False
        self.stirred = Wakeup()
        self._clock, self._handle = peer.clock, handle
        self._encode = encoder(cls.Feedback)

    @property
    def stopped(self) -> bool:
        """Whether it has been cancelled or aborted, so that work on it should end."""
        return self.aborted or self._handle.is_cancel_requested

    def sleep(self, seconds: float) -> bool:
        """Let time pass, or less if the goal is stopped. True if it is still wanted."""
        if not self.stopped:
            self._clock.wait(self.stirred, timeout=nanos(seconds))
        return not self.stopped

    def feedback(self, value: Plain) -> None:
        self._handle.publish_feedback(self._encode(value, self._clock.now))

    def abort(self) -> None:
        self.aborted = True
        self.stirred.notify()


def _serve(
    peer: "Peer",
    name: str,
    cls: RosType,
    execute: Callable[[ServedGoal], Plain],
    accept: Callable[[Plain], bool],
) -> None:
    encode = encoder(cls.Result, where=caller())
    active: dict[bytes, ServedGoal] = {}

    async def run(handle: Any) -> RosMessage:
        goal = active[key := bytes(handle.goal_id.uuid)] = ServedGoal(peer, handle, cls)
        result = await peer.in_task(lambda: encode(execute(goal) or {}, peer.clock.now))
        del active[key]
        ending = handle.abort if goal.aborted else handle.succeed
        (handle.canceled if handle.is_cancel_requested else ending)()
        return result

    def cancel(handle: Any) -> CancelResponse:
        if goal := active.get(bytes(handle.goal_id.uuid)):
            goal.stirred.notify()
        return CancelResponse.ACCEPT

    def decide(request: RosMessage) -> GoalResponse:
        return GoalResponse.ACCEPT if accept(to_plain(request)) else GoalResponse.REJECT

    callbacks: Any = {"goal_callback": decide, "cancel_callback": cancel}
    ActionServer(peer.node, cls, name, run, callback_group=peer.group, **callbacks)


class Peer:
    """Times are in seconds. A `type` that is left out is read from the graph.

    Methods that wait do so in simulated time: in a task they block it, and anywhere else they run
    the clock. What does not appear or answer in time is a ControllerError.
    """

    def __init__(self, node: Node, clock: Clock) -> None:
        self.node = node
        self.clock = clock
        self.stirred = Wakeup()
        self.group = ReentrantCallbackGroup()
        self.serials = count(1)
        self._kept: dict[tuple[str, str], Any] = {}

    def offers(self) -> Offers:
        node = self.node
        own = (node.get_name(), node.get_namespace())
        others = [other for other in node.get_node_names_and_namespaces() if other != own]
        kinds = ("publisher", "subscriber", "service", "client")
        asks = [getattr(node, f"get_{kind}_names_and_types_by_node") for kind in kinds]
        asks.append(partial(get_action_server_names_and_types_by_node, node))
        found = [
            {name: types[0] for other in others for name, types in ask(*other)} for ask in asks
        ]
        names = [f"{space.rstrip('/')}/{name}" for name, space in others]
        return Offers(names, *map(_without_plumbing, found))

    def advertise(
        self, topic: str, type: str, qos: Qos = _FOR_ANY_LISTENER
    ) -> Callable[[Plain], None]:
        """A function that publishes. Neither it nor this waits."""
        cls = interface(type, "msg", caller())
        publisher = self._keep(
            "msg", topic, lambda: self.node.create_publisher(cls, topic, profile(qos))
        )
        encode = encoder(cls, where=caller())
        return lambda value: publisher.publish(encode(value, self.clock.now))

    def publish(
        self, topic: str, value: Plain, type: str | None = None, qos: Qos = _FOR_ANY_LISTENER
    ) -> None:
        """Publish once everyone who listens is matched. By default any QoS can hear it."""
        first = ("msg", topic) not in self._kept
        send = self.advertise(topic, type or self.type_of(topic, "msg"), qos)
        if first:
            matched = self._kept["msg", topic].get_subscription_count
            self.wait_until(lambda: matched() >= self.node.count_subscribers(topic), 1.0, poll=True)
        send(value)

    def subscribe(
        self, topic: str, callback: Callable[[Plain], object], type: str | None = None
    ) -> Any:
        """Have a function, which must not block, called with each message, whatever its QoS."""
        cls = interface(type or self.type_of(topic, "msg"), "msg", caller())
        publishers = self.node.get_publishers_info_by_topic(topic)
        offered = [as_offered(publisher.qos_profile) for publisher in publishers]
        reliable = bool(offered) and all(offer.reliable for offer in offered)
        latched = bool(offered) and all(offer.latched for offer in offered)
        qos = Qos(reliable, latched, depth=1000)

        def receive(message: RosMessage) -> None:
            callback(to_plain(message))
            self.stirred.notify()

        create = self.node.create_subscription
        return create(cls, topic, receive, profile(qos), callback_group=self.group)

    def call(
        self, service: str, request: Plain = None, type: str | None = None, timeout: float = TIMEOUT
    ) -> Plain:
        """Call a service and give its response."""
        cls = interface(type or self.type_of(service, "srv", timeout), "srv", caller())
        message = encoder(cls.Request, where=caller())(request or {}, self.clock.now)
        return to_plain(self._exchange(service, cls, message, timeout))

    def offer(self, service: str, type: str, answer: Callable[[Plain], Plain]) -> None:
        """Serve a service. `answer(request)` gives the response, and may take simulated time."""
        cls = interface(type, "srv", caller())
        encode = encoder(cls.Response, where=caller())

        async def respond(request: RosMessage, _: object) -> RosMessage:
            return await self.in_task(
                lambda: encode(answer(to_plain(request)) or {}, self.clock.now)
            )

        self.node.create_service(cls, service, respond, callback_group=self.group)

    def send_goal(
        self,
        action: str,
        goal: Plain = None,
        on_feedback: Callable[[Plain], object] | None = None,
        type: str | None = None,
    ) -> SentGoal:
        """Send a goal, and wait until it is accepted or rejected."""
        cls = interface(type or self.type_of(action, "action"), "action", caller())
        message = encoder(cls.Goal, where=caller())(goal or {}, self.clock.now)
        create = partial(ActionClient, self.node, cls, action, callback_group=self.group)
        client = self._keep("action", action, create)
        self._await_server(client.server_is_ready, action, "action", TIMEOUT)
        return SentGoal(self, client, message, on_feedback, action)

    def offer_action(
        self,
        action: str,
        type: str,
        execute: Callable[[ServedGoal], Plain],
        accept: Callable[[Plain], bool] = lambda request: True,
    ) -> None:
        """Serve an action. `execute(goal)` may take simulated time, and gives the result.

        The goal then succeeds, unless it was cancelled or `goal.abort()` was called.
        """
        _serve(self, action, interface(type, "action", caller()), execute, accept)

    def set_parameter(self, node: str, name: str, value: Plain, timeout: float = TIMEOUT) -> Plain:
        """The node's answer: `successful`, and its `reason` if not."""
        cls = interface("rcl_interfaces/SetParameters", "srv")
        request = cls.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return to_plain(self._exchange(f"{node}/set_parameters", cls, request, timeout).results[0])

    def get_parameter(self, node: str, name: str, timeout: float = TIMEOUT) -> Plain:
        """A parameter's value, or None if the node has not declared it."""
        cls = interface("rcl_interfaces/GetParameters", "srv")
        reply = self._exchange(f"{node}/get_parameters", cls, cls.Request(names=[name]), timeout)
        return parameter_value_to_python(reply.values[0]) if reply.values else None

    def _exchange(
        self, service: str, cls: RosType, request: RosMessage, timeout: float
    ) -> RosMessage:
        create = self.node.create_client
        client = self._keep("srv", service, lambda: create(cls, service, callback_group=self.group))
        self._await_server(client.service_is_ready, service, "srv", timeout)
        return self.result(client.call_async(request), f"the service {service}", timeout)

    def type_of(self, name: str, kind: Kind, timeout: float = TIMEOUT) -> str:
        name = absolute(name)
        self._await_server(lambda: name in self._listed(kind), name, kind, timeout)
        return self._listed(kind)[name][0]

    def _listed(self, kind: Kind) -> dict[str, list[str]]:
        if kind == "action":
            return dict(get_action_names_and_types(self.node))
        node = self.node
        ask = node.get_topic_names_and_types if kind == "msg" else node.get_service_names_and_types
        return dict(ask())

    def _await_server(
        self, ready: Callable[[], object], name: str, kind: Kind, timeout: float
    ) -> None:
        if not self.wait_until(ready, timeout, poll=True):
            offers = self.offers()
            known = {"msg": offers.publishers | offers.subscriptions, "action": offers.actions}
            names = known.get(kind, offers.services)
            if name.endswith("et_parameters"):
                raise ControllerError(unknown("node", name.rpartition("/")[0], offers.nodes).cause)
            raise ControllerError(unknown(_NOUNS[kind], name, names).cause, caller())

    def _keep(self, kind: str, name: str, make: Callable[[], Any]) -> Any:
        if (kind, name) not in self._kept:
            self._kept[kind, name] = make()
        return self._kept[kind, name]

    def result(self, future: Any, what: str, timeout: float = TIMEOUT) -> Any:
        if not self.finishes(future, timeout):
            raise ControllerError(f"{what} did not answer within {timeout:g} s", caller())
        return future.result()

    def finishes(self, future: Any, timeout: float) -> bool:
        future.add_done_callback(lambda _: self.stirred.notify())
        return self.wait_until(future.done, timeout)

    def in_task(self, function: Callable[[], Any]) -> Any:
        """A future for the result of a function that may block."""
        future: Any = Future()

        def run() -> None:
            future.set_result(function())
            if executor := self.node.executor:
                executor.wake()

        self.clock.spawn(run, BENCH)
        return future

    def wait_until(
        self, condition: Callable[[], object], timeout: float, poll: bool = False
    ) -> bool:
        """Wait for what this peer's callbacks bring about or, with `poll`, for anything."""
        deadline = min(self.clock.now + nanos(timeout), NEVER)
        while not condition():
            if self.clock.now >= deadline:
                return False
            left = deadline - self.clock.now
            self.clock.pass_time(self.stirred, min(left, _LOOK_AGAIN) if poll else left)
        return True


def _without_plumbing(named: dict[str, str]) -> dict[str, str]:
    """Leave out what rclpy gives every node, and the parts that actions are made of."""
    return {n: type for n, type in named.items() if "/_action/" not in n and not is_built_in(type)}
