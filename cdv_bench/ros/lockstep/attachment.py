"""`--attach rclpy`: a user's unmodified nodes, in this process and in lockstep with the world."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from difflib import get_close_matches
from functools import partial
from typing import Any

from rosgraph_msgs.msg import Clock as ClockMessage

from cdv_bench.attach.attachment import Attachment, Calls, record_attribute
from cdv_bench.attach.controller import Controller
from cdv_bench.attach.interpreter_state import InterpreterState
from cdv_bench.attach.source import Source
from cdv_bench.core.bus import Line
from cdv_bench.core.channel import Channel, Plain, Qos
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import ControllerError, unknown
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.ros.arguments import ros_arguments
from cdv_bench.ros.interfaces import RosMessage, absolute, channel_type, type_name
from cdv_bench.ros.lockstep.graph import TYPES_DIFFER, Endpoint, Graph, Role
from cdv_bench.ros.lockstep.nodes import check_arguments
from cdv_bench.ros.lockstep.parameters import GivenParameters
from cdv_bench.ros.lockstep.process import current, running
from cdv_bench.ros.lockstep.simulation import Simulation
from cdv_bench.ros.messages import channel_decoder, channel_encoder, encoder
from cdv_bench.ros.parts import DISCOVERY
from cdv_bench.ros.programs import NodeAttributes
from cdv_bench.ros.qos import profile
from cdv_bench.sim.stage import Stage

# How long a node may take to subscribe, in simulated seconds, before the scenario starts anyway.
START_UP = 10.0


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
                peer.receive(encode(value, clock.now - line.latency))

        def latch(value: Plain) -> None:
            endpoint.write(partial(encode, value, clock.now - line.latency))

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


class RclpyAttachment(Attachment):
    source: Source
    assumptions = (
        "The controller's own computing takes no simulated time, and its threads take turns only "
        "where one of them waits.",
        "A ROS message, request or response arrives at once and is never lost, and endpoints match "
        "as they are created, unless a latency, a fault or a discovery delay is listed here.",
    )

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        super().__init__(controller, channels, calls)
        self.source = Source(controller.rclpy or (), controller.where, controller.cover)
        self.signals = self.events = controller.watched
        self._state = InterpreterState(self.source.modules, lambda file: running().files.add(file))
        self._topics = [Topic(channel) for channel in channels]
        self._arguments = ros_arguments(controller)
        check_arguments([CONTROLLER, *self._arguments], controller.where)
        self._parameters = GivenParameters(controller)

    @property
    def graph(self) -> Graph:
        """The running test's."""
        return self._simulation.graph

    def start(self, stage: Stage) -> None:
        simulation = self._simulation = Simulation(stage.clock)
        self._closing = ExitStack()
        self._closing.enter_context(simulation)
        self._closing.enter_context(self._state.restored())
        self._closing.callback(simulation.halt)
        simulation.graph.on_demand["/clock"] = partial(_serve_clock, stage, simulation.graph)
        simulation.graph.discovery = nanos(stage.draws.get(DISCOVERY, 0.0))
        stage.open_peer = lambda: simulation.peer
        self._matched: set[str] = set()
        for topic in self._topics:
            simulation.graph.add(topic.connect(stage, self._matched))
        self._attributes = NodeAttributes(self.controller.watch)
        if self.controller.watch:
            simulation.host.on_wait = partial(self._record_changes, stage)
        for index in range(len(self.source.targets)):
            simulation.launch(partial(self.source.load, index), self._arguments, self.source.files)

    def wait_ready(self, stage: Stage) -> None:
        required = {
            channel.name
            for channel in self.channels
            if channel.direction == "input" and channel.required
        }
        while not required <= self._matched and stage.now < START_UP:
            stage.sleep(stage.step)
        super().wait_ready(stage)

    def settle(self, stage: Stage) -> None:
        if stage.clock.failed:
            return
        for process, _ in self._simulation.mains:
            if death := process.escapes.death(has_exited=False):
                stage.finish(death.as_error())

    def subscribed(self) -> Collection[str]:
        for name in self.controller.watch:
            if name not in self._attributes.seen and (nodes := self._simulation.nodes):
                known = {name for node in nodes for name in vars(node) if not name.startswith("_")}
                raise unknown("node attribute", name, known, self.controller.where)
        self._parameters.check(self._simulation.nodes)
        return self._matched

    def published(self) -> Mapping[str, str]:
        theirs = (endpoint for endpoint in self.graph.all("publisher") if endpoint.node)
        return {endpoint.name: type_name(endpoint.type) for endpoint in theirs}

    def hint(self, channel: Channel) -> str:
        fed = {topic.name for topic in self._topics}
        heard = [endpoint.name for endpoint in self.graph.all("subscription") if endpoint.node]
        nearest = get_close_matches(channel.topic, sorted(set(heard) - fed), n=1, cutoff=0.5)
        if nearest:
            return f"; it listens to {nearest[0]}, which no channel feeds"
        places = (process.blame(main) for process, main in self._simulation.mains if not main.dead)
        return "".join(f"; it is waiting at {place}" for place in places if place)

    def stop(self, stage: Stage) -> None:
        self._simulation.host.on_wait = None
        self._closing.close()
        super().stop(stage)

    def _record_changes(self, stage: Stage) -> None:
        for name, value in self._attributes.changes(self._simulation.nodes):
            record_attribute(stage, name, value)
