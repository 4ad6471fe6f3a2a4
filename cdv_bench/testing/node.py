"""An rclpy node under test, on the simulated ROS graph."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND, Wakeup
from cdv_bench.core.errors import caller, unknown
from cdv_bench.ros.arguments import command_line
from cdv_bench.ros.interfaces import BENCH_NODE, is_built_in, type_name
from cdv_bench.ros.lockstep.graph import Endpoint, Role
from cdv_bench.ros.lockstep.simulation import Simulation
from cdv_bench.ros.messages import encoder, to_plain
from cdv_bench.testing.conversation import RESPONSE
from cdv_bench.testing.sandbox import Sandbox
from cdv_bench.testing.subject import Description, Subject


def _is_own(cls: type) -> bool:
    return not is_built_in(type_name(cls))


class Network:
    """The graph, with everything that nodes publish copied into the conversation."""

    def __init__(self, lab: Sandbox) -> None:
        self.lab = lab
        self.simulation = lab.closing.enter_context(Simulation(lab.clock))
        graph = self.simulation.graph
        add = graph.add  # wrapped, so that a publisher is tapped before its first message
        lab.stub(graph, "add", new=lambda endpoint: self._tap(add(endpoint)))

    def _tap(self, endpoint: Endpoint) -> Endpoint:
        if _is_own(endpoint.type):
            is_topic = endpoint.role in ("publisher", "subscription")
            (self.lab.names if is_topic else self.lab.services).add(endpoint.name)
        if endpoint.role == "publisher" and _is_own(endpoint.type):
            sender, topic, type = endpoint.node.get_node_name(), endpoint.name, endpoint.type

            def receive(message: object) -> None:
                self.lab.record(sender, None, topic, to_plain(message), type_name(type))

            tap = Endpoint("subscription", topic, type, endpoint.qos, None, receive)
            tap.peers.append(endpoint)
            endpoint.peers += [tap] * (sender != BENCH_NODE)
        return endpoint

    def publish(self, sender: str, topic: str, value: Plain, type: str | None) -> None:
        peer = self.simulation.peer
        type = type or peer.type_of(topic, "msg")
        self.lab.record(sender, None, topic, value, type)
        peer.publish(topic, value, type)

    def offer(self, server: str, service: str, type: str) -> None:
        def serve(request: Plain) -> Plain:
            answers, answered = [], Wakeup()

            def answer(response: Plain) -> None:
                answers.append(response)
                self.lab.record(server, "client", RESPONSE, response, type)
                answered.notify()

            self.lab.record("client", server, service, request, type, answer)
            self.lab.clock.wait(answered)
            return answers[0]

        self.lab.names.add(service)
        self.simulation.peer.offer(service, type, serve)


class NodeUnderTest(Subject):
    """Its behaviours are the callbacks of its timers, subscriptions and services, by name."""

    def __init__(
        self,
        network: Network,
        target: Callable[..., object],
        parameters: Mapping[str, object],
        remap: Mapping[str, str],
        isolated: bool,
    ) -> None:
        self.lab = lab = network.lab
        self._simulation = simulation = network.simulation
        earlier = simulation.nodes
        self._process = simulation.start(target, command_line(parameters, remap=remap))
        started = partial(self._created_since, earlier)
        lab.wait_until(lambda: started() or self._process.exited, lab.patience)
        if not started():
            raise AssertionError(f"{target.__name__} has no node running")
        self.inner = started()[0]
        self.name = self.inner.get_name()
        if isolated:
            self.block()

    def _created_since(self, earlier: Sequence[object]) -> list[Any]:
        return [node for node in self._simulation.nodes if node not in earlier]

    @property
    def logs(self) -> list[str]:
        """What it has logged, each line as `SEVERITY: text`."""
        logger = self.inner.get_logger().name
        return [
            f"{log.severity}: {log.text}" for log in self._simulation.logs if log.logger == logger
        ]

    def _entities(self) -> list[tuple[str, Any]]:
        node = self.inner
        subscriptions = [entity for entity in node.subscriptions if _is_own(entity.msg_type)]
        services = [entity for entity in node.services if _is_own(entity.srv_type)]
        entities = *node.timers, *subscriptions, *services
        return [(_name_of(entity.callback), entity) for entity in entities]

    def _named(self, behaviour: str) -> list[Any]:
        found = [
            entity
            for name, entity in self._entities()
            if behaviour in (name, getattr(entity, "topic_name", None))
        ]
        if not found:
            raise unknown("behaviour", behaviour, dict(self._entities()), caller())
        return found

    def block(self, *behaviours: str) -> None:
        """Keep timers and subscriptions from firing: these, or else all, now and later."""
        named = [entity for behaviour in behaviours for entity in self._named(behaviour)]
        for entity in named or [entity for _, entity in self._entities()]:
            if not hasattr(entity, "srv_type"):
                _blocked(entity)
        for name in () if behaviours else ("create_timer", "create_subscription"):
            create = getattr(self.inner, name)
            self.lab.stub(self.inner, name, new=partial(_create_blocked, create))

    def run(self, behaviour: str, value: Plain = None) -> Plain:
        """Run one callback, named or given by its topic, to its end, on a plain message."""
        __tracebackhide__ = True
        entity = self._named(behaviour)[0]
        callback, now = getattr(entity.callback, "blocked", entity.callback), self.lab.clock.now
        if hasattr(entity, "srv_type"):
            request = encoder(entity.srv_type.Request, where=caller())(value or {}, now)
            return to_plain(self.call(callback, request, entity.srv_type.Response()))
        if hasattr(entity, "msg_type"):
            return self.call(callback, encoder(entity.msg_type, where=caller())(value or {}, now))
        return self.call(callback)

    def call(self, function: Callable[..., Any], *args: object) -> Any:
        """Call any function within the node's process, where it may publish, sleep and await."""
        __tracebackhide__ = True

        def run() -> object:
            result = function(*args)
            if inspect.iscoroutine(result):
                task = self.inner.executor.create_task(result)
                while not task.done():
                    self._process.wait(timeout=SECOND // 1000)
                return task.result()
            return result

        return self.lab.complete(run, _name_of(function), self._process.spawn)

    def describe(self) -> Description:
        node = self.inner
        parameters = node.get_parameters_by_prefix("")
        timers = [timer for timer in node.timers if not timer.is_canceled()]
        return Description(
            running=not self._process.exited and node in self._simulation.nodes,
            behaviours=[name for name, _ in self._entities()],
            parameters={name: parameter.value for name, parameter in parameters.items()},
            timers={_name_of(timer.callback): timer.timer_period_ns / SECOND for timer in timers},
            publishes=self._offered("publisher"),
            subscribes=self._offered("subscription"),
            serves=self._offered("service"),
            calls=self._offered("client"),
        )

    def _offered(self, role: Role) -> dict[str, str]:
        ends = self._simulation.graph.all(role)
        own = (end for end in ends if end.node and end.node.python is self.inner)
        return {end.name: type_name(end.type) for end in own if _is_own(end.type)}


def _name_of(callback: object) -> str:
    return getattr(getattr(callback, "func", callback), "__name__", repr(callback))


def _blocked(entity: Any) -> object:
    """rclpy cannot pause a subscription, so the callback is swapped for one that does nothing."""
    real = getattr(entity.callback, "blocked", entity.callback)
    if real is not None:
        idle: Any = (lambda: None) if hasattr(entity, "timer_period_ns") else (lambda _: None)
        idle.blocked, idle.__name__ = real, _name_of(real)
        entity.callback = idle
    return entity


def _create_blocked(create: Callable[..., object], *args: object, **kwargs: object) -> object:
    return _blocked(create(*args, **kwargs))
