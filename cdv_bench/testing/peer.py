"""A mock peer, which sends, expects and replies in plain sequential code."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cdv_bench.check.matching import ANY
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Phase, nanos
from cdv_bench.core.errors import caller, unknown
from cdv_bench.testing.conversation import RESPONSE, Message, wanted_text
from cdv_bench.testing.sandbox import Sandbox
from cdv_bench.testing.subject import Subject

if TYPE_CHECKING:
    from cdv_bench.testing.node import Network

__tracebackhide__ = True


class MockPeer:
    """Hears what is addressed to it and everything that is published. Times are in seconds."""

    def __init__(
        self, lab: Sandbox, name: str, subjects: list[Subject], network: Callable[[], "Network"]
    ) -> None:
        self.lab = lab
        self.name = name
        self._subjects = subjects
        self._network = network  # called only when needed, because it imports rclpy
        self._read = 0
        self._inbox: list[Message] = []

    def send(
        self, name: str, value: Plain, *, to: str | None = None, type: str | None = None
    ) -> None:
        """Publish on a topic or a channel, or send a performative to an AgentSpeak agent."""
        subjects = self._subjects
        if name.startswith("/"):
            self._network().publish(self.name, name, value, type)
            return
        if to is not None and to not in (names := [subject.name for subject in subjects]):
            raise unknown("agent", to, names, caller())
        listeners = [agent for agent in subjects if to in (None, agent.name) and agent.hears(name)]
        if not listeners:
            known = {one for subject in subjects for one in subject.describe().subscribes}
            raise unknown("input", name, known, caller())
        for listener in listeners:
            listener.deliver(self.name, name, value)

    def stream(self, name: str, value: Plain | Callable[[], Plain], every: float = 0.1) -> None:
        """Keep publishing a value, or what a function returns, on a machine's channel."""

        def publish() -> None:
            self.send(name, value() if callable(value) else value)

        self.lab.clock.call_every(nanos(every), publish, Phase.SENSE)

    def listen(self, topic: str, type: str) -> None:
        """Appear on the ROS graph as a subscriber. Hearing a topic does not need this."""
        self._network().simulation.peer.subscribe(topic, lambda _: None, type)

    def offer(self, service: str, type: str) -> None:
        """Serve a ROS service: `expect(service)` gives each request, and `reply` answers it."""
        self._network().offer(self.name, service, type)

    def call(self, service: str, request: Plain = None, within: float = 5.0) -> Plain:
        """Call a ROS service, and give its response, which must come `within` seconds."""
        self.lab.record(self.name, None, service, request or {})
        response = self._network().simulation.peer.call(service, request, timeout=within)
        self.lab.record(service, self.name, RESPONSE, response)
        return response

    def sleep(self, seconds: float) -> None:
        """Let this many simulated seconds pass."""
        self.lab.advance(seconds)

    def expect(self, name: str | None = None, value: Plain = ANY, within: float = 5.0) -> Message:
        """Take the next message of this name, or of any. Fails if it is late or does not fit."""
        wanted = f"{self.name} expected {wanted_text(name, value)}"
        self.lab.wait_until(lambda: self._next(name), within)
        if (message := self._next(name)) is None:
            raise AssertionError(f"{wanted} within {within:g} s, and nothing came")
        self._inbox.remove(message)
        if not message.fits(value):
            raise AssertionError(f"{wanted}, and got {message}")
        return message

    def expect_nothing(self, name: str | None = None, during: float = 5.0) -> None:
        """Fail on any message of this name, or of any, that has not been taken."""
        if self.lab.wait_until(lambda: self._next(name), during):
            raise AssertionError(f"{self.name} expected nothing, and got {self._next(name)}")
        self.lab.require_name(name)

    def reply(self, request: Message, value: Plain) -> None:
        """Answer a service request or an agent's question."""
        if request.answer is None:
            raise AssertionError(f"{request} is not a request or a question; use send")
        request.answer(value)

    def _next(self, name: str | None) -> Message | None:
        conversation = self.lab.conversation
        self._inbox += filter(self._is_for_me, conversation[self._read :])
        self._read = len(conversation)
        return next((message for message in self._inbox if name in (None, message.name)), None)

    def _is_for_me(self, message: Message) -> bool:
        """The answer to its own `call` is in the conversation too, but it has had that."""
        is_addressed = message.receiver == self.name and message.name != RESPONSE
        is_from_agent = message.sender not in self.lab.peer_names
        return is_from_agent and (is_addressed or message.receiver is None)
