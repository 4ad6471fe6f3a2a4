"""A bench's channels on the simulated graph, for the attachments that run ROS in lockstep."""

from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from typing import Any

from rosgraph_msgs.msg import Clock as ClockMessage

from cdv_bench.attach.attachment import Attachment, Calls
from cdv_bench.attach.controller import Controller
from cdv_bench.core.bus import Line
from cdv_bench.core.channel import Channel, Plain, Qos
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import ControllerError
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.ros.interfaces import RosMessage, absolute, channel_type, type_name
from cdv_bench.ros.lockstep.graph import TYPES_DIFFER, Endpoint, Graph, Role
from cdv_bench.ros.lockstep.process import current
from cdv_bench.ros.messages import channel_decoder, channel_encoder, encoder
from cdv_bench.ros.parts import DISCOVERY
from cdv_bench.ros.qos import profile
from cdv_bench.sim.stage import Stage


class Topic:
    """A channel's end of its topic. What can be wrong with it is found when this is made."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.name = absolute(channel.topic)
        self._type, self._qos = channel_type(channel), profile(channel.qos)
        self._is_input = channel.direction == "input"
        self._convert: Any = (channel_encoder if self._is_input else channel_decoder)(channel)

    def connect(self, stage: Stage, matched: set[str]) -> Endpoint:
        line = stage.bus[self.channel.name]
        role: Role = "publisher" if self._is_input else "subscription"
        endpoint = Endpoint(role, self.name, self._type, self._qos)
        endpoint.on_match = lambda _: matched.add(self.channel.name)
        endpoint.on_clash = lambda other, reason: stage.finish(self._clash(other, reason))
        if self._is_input:
            line.subscribers.append(self._sender(line, endpoint))
        else:
            endpoint.receive, endpoint.borrows = partial(self._forward, line), True
        return endpoint

    def _sender(self, line: Line, endpoint: Endpoint) -> Callable[[Plain], None]:
        clock, encode, peers = line.bus.clock, self._convert, endpoint.peers

        def send(value: Plain) -> None:
            for peer in peers:
                peer.receive(encode(value, clock.now - line.age))

        def latch(value: Plain) -> None:
            endpoint.write(partial(encode, value, clock.now - line.age))

        return latch if self.channel.qos.latched else send

    def _forward(self, line: Line, message: RosMessage) -> None:
        """Over DDS a node could not catch what its message does to those who receive it."""
        try:
            if not line.bus.clock.halted:
                line.publish(self._convert(message), CONTROLLER)
        except Exception as error:
            if process := current():
                error.add_note(f"for the message on {self.name} published at {process.blame()}")
                process.fail(error)
            raise

    def _clash(self, other: Endpoint, reason: str) -> ControllerError:
        if reason == TYPES_DIFFER:
            reason = f"it carries {type_name(self._type)}, not {type_name(other.type)}"
        else:
            reason = f"QoS mismatch with the channel {self.channel.name!r}: {reason}"
        process = current()
        cause = f"the node's {other.role} on {self.name} can never be matched: {reason}"
        return ControllerError(cause, process.blame() if process else self.channel.where)


def _serve_clock(stage: Stage, graph: Graph) -> None:
    """/clock at each step, once a node has subscribed to it. Most never do, and pay nothing."""
    endpoint = Endpoint("publisher", "/clock", ClockMessage, profile(Qos()))
    encode = encoder(ClockMessage, "clock")
    graph.add(endpoint)
    stage.every(stage.step, lambda: endpoint.write(partial(encode, stage.now, 0)))


class GraphAttachment(Attachment):
    """`graph` is the running test's, and `matched` the channels that the controller has met."""

    assumptions: Sequence[str] = (
        "A ROS message, request or response arrives at once and is never lost, and endpoints match "
        "as they are created, unless a latency, a fault or a discovery delay is listed here.",
    )
    # How long a node may take to subscribe, in simulated seconds, before the scenario starts.
    start_up = 10.0

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        super().__init__(controller, channels, calls)
        self.signals = self.events = controller.watched
        self._topics = [Topic(channel) for channel in channels]

    def connect(self, stage: Stage, graph: Graph) -> None:
        """Put the channels on a new test's graph."""
        self.graph = graph
        self.matched: set[str] = set()
        graph.on_demand["/clock"] = partial(_serve_clock, stage, graph)
        graph.discovery = nanos(stage.draws.get(DISCOVERY, 0.0))
        for topic in self._topics:
            graph.add(topic.connect(stage, self.matched))

    def wait_ready(self, stage: Stage) -> None:
        required = {
            channel.name
            for channel in self.channels
            if channel.direction == "input" and channel.required
        }
        while not required <= self.matched and stage.now < self.start_up:
            stage.sleep(stage.step)
        super().wait_ready(stage)

    def published(self) -> Mapping[str, str]:
        theirs = (endpoint for endpoint in self.graph.all("publisher") if endpoint.node)
        return {endpoint.name: type_name(endpoint.type) for endpoint in theirs}

    def hint(self, channel: Channel) -> str:
        fed = {topic.name for topic in self._topics}
        heard = [endpoint.name for endpoint in self.graph.all("subscription") if endpoint.node]
        nearest = get_close_matches(channel.topic, sorted(set(heard) - fed), n=1, cutoff=0.5)
        return f"; it listens to {nearest[0]}, which no channel feeds" if nearest else ""
