"""What the agents and peers of one unit test share: the clock, the messages and the stubs."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar
from unittest import mock

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND, Clock, Wakeup, nanos
from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.testing.conversation import Conversation, Message

T = TypeVar("T")
Spawn = Callable[[Callable[[], None], str], object]


class Sandbox:
    """Times are simulated seconds. Whatever is still awaited after `patience` of them fails."""

    patience = 600.0  # longer than any one behaviour, yet quick to simulate

    def __init__(self) -> None:
        self.clock = Clock()
        self.conversation = Conversation()
        self.peer_names: list[str] = []
        # Each topic, channel, performative and mocked service so far: all that can be heard.
        self.names: set[str] = set()
        self.services: set[str] = set()  # those that a node calls or serves
        self.closing = ExitStack()
        self.stirred = Wakeup()

    @property
    def now(self) -> float:
        return self.clock.now / SECOND

    def stub(self, owner: object, name: str, **options: Any) -> Any:
        """`mock.patch.object` until the test ends. The Mock checks its calls' signatures."""
        options = options if "new" in options else {"autospec": True, **options}
        return self.closing.enter_context(mock.patch.object(owner, name, **options))

    def record(
        self, sender: str, receiver: str | None, name: str, value: Plain, *more: Any
    ) -> None:
        """Add a message, as of now. `more` are its `type` and `answer`."""
        self.conversation.append(Message(self.now, sender, receiver, name, value, *more))
        self.stirred.notify()

    def require_name(self, name: str | None) -> None:
        """Silence on a misspelt name, or on one that cannot be heard, would prove nothing."""
        __tracebackhide__ = True
        if name in self.services - self.names:
            raise InputError(f"requests to {name} are heard only once a peer offers it", caller())
        if name is not None and name not in self.names:
            raise unknown("topic, service, channel or performative", name, self.names, caller())

    def advance(self, seconds: float = 0.0) -> None:
        """Let time pass, up to and including all that happens at its end."""
        __tracebackhide__ = True
        self.wait_until(lambda: False, seconds)

    def wait_until(self, condition: Callable[[], object], within: float) -> bool:
        """Let time pass until a condition holds. False if it still does not after `within`.

        A script looks again after each message, and the test itself after everything.
        """
        __tracebackhide__ = True
        deadline = self.clock.now + nanos(within)
        self.clock.pass_time(self.stirred, 0)
        while not condition() and self.clock.now < deadline:
            self.clock.pass_time(self.stirred, deadline - self.clock.now)
        return bool(condition())

    def complete(self, function: Callable[[], T], name: str, spawn: Spawn | None = None) -> T:
        """The result of a function that may block in simulated time. It raises what that does."""
        __tracebackhide__ = True
        results: list[T] = []
        errors: list[Exception] = []

        def run() -> None:
            try:
                results.append(function())
            except Exception as error:
                errors.append(error)
            self.stirred.notify()

        (spawn or self.clock.spawn)(run, name)
        if not self.wait_until(lambda: results or errors, self.patience):
            raise AssertionError(f"{name} had not finished after {self.patience:g} s")
        if errors:
            raise errors[0]
        return results[0]
