"""Who is connected to the facilitator: the bench's channels and actions, and the ROS graph."""

from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING

from cdv_bench.bench import Bench
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Wakeup
from cdv_bench.core.trace import ACTION, BENCH, CONTROLLER, Event
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.otml.script import FROM, TO
from cdv_bench.otml.traffic import Passage, Traffic, Unmet
from cdv_bench.ros.interfaces import fields, interface
from cdv_bench.sim.stage import Stage
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import Struct, Term, show, text_of, to_term, to_value

if TYPE_CHECKING:
    from cdv_bench.ros.peer import Offers, Peer

SCRIPT = "script"


def plain(term: Term) -> Plain:
    """The value that a term stands for, which must be whole."""
    if variables(term):
        raise Unmet(f"{show(term)} has a variable where a value is needed")
    return _checked(to_value(term))


def _checked(value: Plain) -> Plain:
    if isinstance(value, Struct):
        raise Unmet(f"{show(value)} is not a value; write a message as [field(Value), ...]")
    for item in value.values() if isinstance(value, dict) else value if type(value) is list else ():
        _checked(item)
    return value


def unwrapped(message: dict[str, Plain]) -> Plain:
    """A message of one field, such as std_msgs/String, appears as that field's value."""
    return next(iter(message.values())) if len(message) == 1 else message


def _wrapped(cls: type, value: Plain) -> Plain:
    names = list(fields(cls))
    if value == [] and not (len(names) == 1 and fields(cls)[names[0]].many):
        return {}
    is_whole = len(names) != 1 or (isinstance(value, dict) and list(value) == names)
    return value if is_whole else {names[0]: value}


class _Tap(list[Event]):
    """A bus's list of events, which tells of each as it is added."""

    def __init__(self, events: Iterable[Event], hear: Callable[[Event], None]) -> None:
        super().__init__(events)
        self._hear = hear

    def append(self, event: Event) -> None:
        super().append(event)
        self._hear(event)


class BenchAgents:
    """Channels, by name or topic, and abstract actions, which are acted out one after another."""

    def __init__(self, stage: Stage, bench: Bench, scenario: Scenario, traffic: Traffic) -> None:
        self._stage, self._bench, self._scenario, self._traffic = stage, bench, scenario, traffic
        self.aliases = {channel.topic.strip("/"): channel.name for channel in bench.channels}
        self.inputs = [channel.name for channel in bench.channels if channel.direction == "input"]
        self._steps: deque[Step] = deque(scenario.steps)
        self._queued, self._count = Wakeup(), 0
        stage.bus.events = _Tap(stage.bus.events, self._hear)
        for line in (line for line in stage.bus.lines.values() if line.channel.sampled):
            sender = BENCH if line.receiver == CONTROLLER else CONTROLLER
            line.subscribers.append(partial(self._sample, sender, line.receiver, line.channel.name))

    def _sample(self, sender: str, receiver: str, name: str, value: Plain) -> None:
        self._hear(Event(self._stage.clock.now, sender, receiver, name, value))

    def _hear(self, event: Event) -> None:
        if event.sender != SCRIPT:
            self._traffic.add(Passage(TO, event))
        if event.name in self._stage.bus.lines:
            self._traffic.add(Passage(FROM, event))

    def take(self, term: Struct) -> bool:
        """Act on an event, if it is for the bench."""
        if term.functor == ACTION and len(term.args) in (1, 2):
            self._queue(text_of(term.args[0]), plain(term.args[1]) if term.args[1:] else {})
        elif term.functor in self.inputs and len(term.args) <= 1:
            self._stage.publish(term.functor, plain(term.args[0]) if term.args else {}, SCRIPT)
        else:
            return False
        return True

    def _queue(self, action: str, draws: Plain) -> None:
        if not isinstance(draws or {}, dict):
            raise Unmet("an action's draws are a list such as [delay(0.5), speed(1)]")
        self._count += 1
        step = Step.model_construct(action=action, draws=draws or {})
        given = self._scenario.but(steps=[step], seed=self._scenario.seed + self._count)
        self._steps += self._bench.space.check(given).steps
        self._queued.notify()

    def act(self) -> None:
        while self._steps or self._stage.clock.wait(self._queued):
            step = self._steps.popleft()
            self._stage.record(ACTION, step.action)
            self._bench.space.alphabet.resolve(step.action).perform(self._stage, step.draws)


class RosAgents:
    """Services, actions, parameters and the topics that no channel covers, named without a `/`."""

    offers: "Offers"  # as of the last `look_around`

    def __init__(self, peer: "Peer", covered: Iterable[str], traffic: Traffic) -> None:
        self.peer, self._traffic = peer, traffic
        self._known = {f"/{topic}" for topic in covered}
        self._served: set[str] = set()
        self._looked: int | None = None

    def look_around(self, at_most_every: int = 0) -> None:
        """Listen to the topics that have appeared since the last look."""
        peer = self.peer
        if self._looked is not None and peer.clock.now < self._looked + at_most_every:
            return
        self._looked, self.offers = peer.clock.now, peer.offers()
        for topic, kind in self.offers.publishers.items():
            if topic not in self._known:
                self._known.add(topic)
                listener = peer.subscribe(topic, partial(self._hear, topic[1:]), kind)
                peer.wait_until(listener.get_publisher_count, 1.0, poll=True)

    def _hear(self, name: str, message: Plain) -> None:
        event = Event(self.peer.clock.now, CONTROLLER, BENCH, name, unwrapped(message))
        for direction in (TO, FROM):
            self._traffic.add(Passage(direction, event))

    @property
    def names(self) -> list[str]:
        offers = self.offers
        return [name[1:] for name in (*offers.subscriptions, *offers.services, *offers.actions)]

    def take(self, term: Struct) -> bool:
        """Publish an event, if a node listens to a topic of its name."""
        if len(term.args) > 1 or not (kind := self.offers.subscriptions.get(f"/{term.functor}")):
            return False
        value = plain(term.args[0]) if term.args else []
        self.peer.publish(f"/{term.functor}", _wrapped(interface(kind), value), kind)
        event = Event(self.peer.clock.now, SCRIPT, CONTROLLER, term.functor, value)
        self._traffic.add(Passage(FROM, event))
        return True

    def solver(self, goal: Struct) -> Callable[[], list[Term]] | None:
        """For `name(Request, Response)` or `parameter(Node, Name, Value)`, what asks the node."""
        name, offers = f"/{goal.functor}", self.offers
        if goal.functor == "parameter" and len(goal.args) == 3:
            return partial(self._read_parameter, goal)
        if len(goal.args) != 2 or (name not in offers.services and name not in offers.actions):
            return None
        value = plain(goal.args[0])
        ask = self._call if name in offers.services else self._achieve
        return lambda: [Struct(goal.functor, (goal.args[0], to_term(a))) for a in ask(name, value)]

    def _call(self, name: str, request: Plain) -> list[Plain]:
        kind = self.offers.services[name]
        request = _wrapped(interface(kind, "srv").Request, request)
        return [unwrapped(self.peer.call(name, request, kind, timeout=float("inf")))]

    def _achieve(self, name: str, value: Plain) -> list[Plain]:
        value = _wrapped(interface(self.offers.actions[name], "action").Goal, value)
        goal = self.peer.send_goal(name, value, partial(self._hear, f"{name[1:]}/feedback"))
        result = goal.result(float("inf")) if goal.status == "accepted" else None
        return [unwrapped(result or {})] if goal.status == "succeeded" else []

    def _read_parameter(self, goal: Struct) -> list[Term]:
        value = self.peer.get_parameter(text_of(goal.args[0]), text_of(goal.args[1]))
        return [] if value is None else [Struct(goal.functor, (*goal.args[:2], to_term(value)))]

    def set_parameter(self, node: Term, name: Term, value: Term) -> bool:
        return self.peer.set_parameter(text_of(node), text_of(name), plain(value))["successful"]

    def serve(self, name: str, solve: Callable[[Term], Term]) -> None:
        """Answer a node's client of that name, if it has one, with `solve(request)`."""
        if name in self._served or not (kind := self.offers.clients.get(f"/{name}")):
            return
        response = interface(kind, "srv").Response

        def answer(request: Plain) -> Plain:
            return _wrapped(response, plain(solve(to_term(unwrapped(request)))))

        self._served.add(name)
        self.peer.offer(f"/{name}", kind, answer)
