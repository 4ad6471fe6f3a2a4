"""Fluent assertions on agents and messages. Each returns its subject, so that they chain."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Self, overload

from cdv_bench.check.matching import ANY, matches
from cdv_bench.core.errors import InputError, caller
from cdv_bench.terms.terms import Struct
from cdv_bench.testing.conversation import TERM, Message, wanted_text
from cdv_bench.testing.subject import Subject

__tracebackhide__ = True


class _Assertions:
    title: str

    def _check(self, holds: object, wanted: str, found: object) -> Self:
        if not holds:
            raise AssertionError(f"{self.title} should {wanted}; found {found}")
        return self


def _same_type(wanted: str, found: str) -> bool:
    """`std_msgs/String` is `std_msgs/msg/String`."""
    a, b = wanted.split("/"), found.split("/")
    return (a[0], a[-1]) == (b[0], b[-1])


class AgentAssertions(_Assertions):
    def __init__(self, agent: Subject) -> None:
        self.title = agent.name
        self._agent = agent

    # The agent's definition

    def is_named(self, name: str) -> Self:
        return self._check(self._agent.name == name, f"be named {name}", self._agent.name)

    def is_running(self) -> Self:
        return self._check(self._agent.describe().running, "be running", "that it has ended")

    def has_ended(self) -> Self:
        return self._check(not self._agent.describe().running, "have ended", "it running")

    def has_parameter(self, name: str, value: object = ANY) -> Self:
        found = self._agent.describe().parameters
        holds = name in found and matches(value, found[name])
        return self._check(holds, f"have the parameter {wanted_text(name, value)}", found)

    def has_state(self, **attributes: object) -> Self:
        """Attributes of the user's object that equal these values."""
        found = {name: attrgetter(name)(self._agent.inner) for name in attributes}
        return self._check(found == attributes, f"have {attributes}", found)

    def believes(self, formula: str) -> Self:
        beliefs = [clause.head for clause in self._agent.inner.beliefs]
        return self._check(self._agent.inner.believes(formula), f"believe {formula}", beliefs)

    # The structure of its behaviours

    def has_behaviours(self, *names: str) -> Self:
        """Callbacks, states, or plans by label or trigger. It may have others too."""
        found = self._agent.describe().behaviours
        return self._check(set(names) <= set(found), f"have {', '.join(names)}", found)

    def has_timer(self, callback: str, period: float) -> Self:
        found = self._agent.describe().timers
        return self._check(found.get(callback) == period, f"run {callback} every {period} s", found)

    def starts_in(self, state: str) -> Self:
        found = self._agent.describe().initial
        return self._check(found == state, f"start in {state}", found)

    def has_transition(self, state: str, outcome: str, target: str) -> Self:
        found = {how: to for at, how, to in self._agent.describe().transitions if at == state}
        wanted = f"go from {state} to {target} on {outcome}"
        return self._check(found.get(outcome) == target, wanted, found)

    # What it offers

    def publishes(self, topic: str, type: str | None = None) -> Self:
        return self._offers("publish", self._agent.describe().publishes, topic, type)

    def subscribes_to(self, topic: str, type: str | None = None) -> Self:
        return self._offers("subscribe to", self._agent.describe().subscribes, topic, type)

    def serves(self, service: str, type: str | None = None) -> Self:
        return self._offers("serve", self._agent.describe().serves, service, type)

    def calls(self, service: str, type: str | None = None) -> Self:
        return self._offers("call", self._agent.describe().calls, service, type)

    def _offers(self, verb: str, found: Mapping[str, str], name: str, type: str | None) -> Self:
        holds = name in found and (type is None or _same_type(type, found[name]))
        return self._check(holds, f"{verb} {name}" + (f" as {type}" if type else ""), found)

    # Its messages

    def sent(self, name: str, value: object = ANY, times: int | None = None) -> Self:
        if name in self._agent.lab.services:
            cause = f"{name} is a service; have a peer offer it, and use expect or expect_nothing"
            raise InputError(cause, caller())
        if times == 0:
            self._agent.lab.require_name(name)
        found = [message for message in self._agent.sent if message.name == name]
        count = sum(message.fits(value) for message in found)
        wanted = f"have sent {wanted_text(name, value)}" + f" {times} times" * (times is not None)
        return self._check(count if times is None else count == times, wanted, found)

    def sent_nothing(self) -> Self:
        return self._check(not self._agent.sent, "have sent nothing", self._agent.sent)

    def sent_exactly(self, *expected: tuple[str, object]) -> Self:
        """These (name, value) pairs, in this order, and no other message."""
        found = self._agent.sent
        pairs = zip(found, expected, strict=False)
        fit = all(message.name == name and message.fits(value) for message, (name, value) in pairs)
        return self._check(fit and len(found) == len(expected), f"have sent {expected}", found)


class MessageAssertions(_Assertions):
    def __init__(self, message: Message) -> None:
        self.title = f"the message {message}"
        self._message = message

    def is_from(self, sender: str) -> Self:
        found = self._message.sender
        return self._check(found == sender, f"be from {sender}", found)

    def is_to(self, receiver: str) -> Self:
        found = self._message.receiver
        return self._check(found == receiver, f"be to {receiver}", found)

    def is_on(self, name: str) -> Self:
        return self._check(self._message.name == name, f"be on {name}", self._message.name)

    def holds(self, value: object) -> Self:
        return self._check(self._message.fits(value), f"hold {value!r}", self._message.value)

    def came_between(self, earliest: float, latest: float) -> Self:
        time = self._message.time
        return self._check(earliest <= time <= latest, f"come at {earliest} to {latest} s", time)

    # Its type

    def has_type(self, type: str) -> Self:
        """A ROS type or, for a term, `functor/arity`."""
        found, value = self._message.type, self._message.value
        if found == TERM and isinstance(value, Struct):
            found = f"{value.functor}/{len(value.args)}"
        return self._check(_same_type(type, found), f"be a {type}", found)

    def has_fields(self, *names: str, **types: type) -> Self:
        """Fields of these names; those given as keywords must hold values of that Python type."""
        message = self._message
        holds = {*names, *types} <= {*message.fields}
        holds = holds and all(isinstance(message[name], kind) for name, kind in types.items())
        return self._check(holds, f"have the fields {[*names, *types.items()]}", message.value)


@overload
def assert_that(subject: Subject) -> AgentAssertions: ...
@overload
def assert_that(subject: Message) -> MessageAssertions: ...
def assert_that(subject: Subject | Message) -> AgentAssertions | MessageAssertions:
    """Begin a chain of assertions on `subject`: an agent that `lab` started, or a message."""
    return MessageAssertions(subject) if isinstance(subject, Message) else AgentAssertions(subject)
