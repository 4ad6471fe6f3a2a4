"""One unit test's world: a simulated clock, the agents under test, and their mock peers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, wraps
from inspect import getattr_static
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from unittest import mock

from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import SECOND, Clock, Task, Wakeup, nanos
from cdv_bench.core.errors import caller, unknown
from cdv_bench.testing.conversation import Conversation, Message
from cdv_bench.testing.peer import MockPeer
from cdv_bench.testing.subject import Subject

if TYPE_CHECKING:
    from cdv_bench.testing.agent import AgentUnderTest, Society
    from cdv_bench.testing.machine import MachineUnderTest
    from cdv_bench.testing.node import Network, NodeUnderTest

T = TypeVar("T")
S = TypeVar("S", bound=Subject)


class Lab:
    """Times are simulated seconds. Whatever is still awaited after `patience` of them fails.

    An `isolated` agent does nothing by itself: `run` runs one of its behaviours at a time.
    """

    patience = 600.0

    def __init__(self, folder: Path = Path()) -> None:
        self.folder = folder
        self.clock = Clock()
        self.conversation = Conversation()
        self.subjects: list[Subject] = []
        self.peers: dict[str, MockPeer] = {}
        self.names: set[str] = set()  # every topic, service, channel and performative so far
        self.closing = ExitStack()
        self.stirred = Wakeup()
        self._scripts: list[Task] = []

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.close()
        self.clock.halt()

    @property
    def now(self) -> float:
        return self.clock.now / SECOND

    def node(
        self,
        target: Any,
        *,
        parameters: Mapping[str, Any] = {},
        remap: Mapping[str, str] = {},
        isolated: bool = False,
    ) -> "NodeUnderTest":
        """Start an rclpy Node class or `main` function, and run it until it first waits."""
        from cdv_bench.testing.node import NodeUnderTest

        return self._add(NodeUnderTest(self, target, parameters, remap, isolated))

    def machine(
        self, target: Any, channels: Sequence[Channel] = (), *, isolated: bool = False
    ) -> "MachineUnderTest":
        """Start a smach machine, or a function that makes one from a port with these channels."""
        from cdv_bench.testing.machine import MachineUnderTest

        return self._add(MachineUnderTest(self, target, channels, isolated))

    def agent(
        self, file: str | Path, *, name: str | None = None, isolated: bool = False
    ) -> "AgentUnderTest":
        """Start an AgentSpeak agent from a file, relative to the test's."""
        from cdv_bench.testing.agent import AgentUnderTest

        return self._add(AgentUnderTest(self, self.folder / file, name, isolated))

    def _add(self, subject: S) -> S:
        self.subjects.append(subject)
        return subject

    @cached_property
    def network(self) -> "Network":
        from cdv_bench.testing.node import Network

        return Network(self)

    @cached_property
    def society(self) -> "Society":
        from cdv_bench.testing.agent import Society

        return Society(self)

    @property
    def ros(self) -> Any:
        """A ROS node of the test's own, for parameters, services and actions."""
        return self.network.simulation.peer

    def peer(self, name: str = "peer") -> MockPeer:
        """A mock that the test itself speaks for."""
        if name not in self.peers:
            self.peers[name] = MockPeer(self, name)
        return self.peers[name]

    def script(self, function: Callable[[MockPeer], object]) -> MockPeer:
        """Run a function alongside the test, as the mock peer that has the function's name."""
        peer = self.peer(function.__name__)
        self._scripts.append(self.clock.spawn(lambda: function(peer), peer.name))
        return peer

    def spy(self, owner: Any, name: str) -> Any:
        """A Mock that sees each call of a method and lets it run. `.returned` lists the results.

        On a class it sees `self` too. Spy there before the agent starts, to catch a callback.
        """
        real, spy = getattr(owner, name), mock.Mock(name=name, returned=[])

        @wraps(real)
        def spying(*args: Any, **kwargs: Any) -> Any:
            spy(*args, **kwargs)
            spy.returned.append(result := real(*args, **kwargs))
            return result

        unbound = isinstance(owner, type) and isinstance(
            getattr_static(owner, name), staticmethod | classmethod
        )
        self.stub(owner, name, new=staticmethod(spying) if unbound else spying)
        return spy

    def stub(self, owner: Any, name: str, **options: Any) -> Any:
        """`mock.patch.object` until the test ends. The Mock checks its calls' signatures."""
        options = options if "new" in options else {"autospec": True, **options}
        return self.closing.enter_context(mock.patch.object(owner, name, **options))

    def record(self, sender: str, receiver: str | None, name: str, value: Any, *more: Any) -> None:
        self.conversation.append(Message(self.now, sender, receiver, name, value, *more))
        self.stirred.notify()

    def require_name(self, name: str | None) -> None:
        """Silence on a misspelt name would prove nothing."""
        __tracebackhide__ = True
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

    def complete(self, function: Callable[[], T], name: str, spawn: Any = None) -> T:
        """The result of a function that may block in simulated time. It raises what that does."""
        __tracebackhide__ = True
        results: list[Any] = []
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

    def finish(self) -> None:
        """Run the scripts to their ends. The plugin does so when a test returns."""
        __tracebackhide__ = True
        if self.clock.failed is not None and not self._scripts:
            return  # the test has seen that exception, and caught it
        if not self.wait_until(lambda: all(task.dead for task in self._scripts), self.patience):
            names = ", ".join(task.name for task in self._scripts if not task.dead)
            raise AssertionError(f"the script of {names} had not ended after {self.patience:g} s")
