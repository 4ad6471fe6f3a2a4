"""Starts the agents of one unit test, and their mock peers."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from inspect import getattr_static
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar
from unittest import mock

from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import Task
from cdv_bench.testing.peer import MockPeer
from cdv_bench.testing.sandbox import Sandbox
from cdv_bench.testing.subject import Subject

if TYPE_CHECKING:
    from cdv_bench.ros.peer import Peer
    from cdv_bench.testing.agent import AgentUnderTest, Society
    from cdv_bench.testing.machine import MachineUnderTest, Target
    from cdv_bench.testing.node import Network, NodeUnderTest

S = TypeVar("S", bound=Subject)


class Lab(Sandbox):
    """What the `lab` fixture gives: starts agents and mock peers. Times are simulated seconds.

    An `isolated` agent does nothing by itself: `run` runs one of its behaviours at a time.
    """

    def __init__(self, folder: Path = Path()) -> None:
        super().__init__()
        self.folder = folder
        self.subjects: list[Subject] = []
        self.peers: dict[str, MockPeer] = {}
        self._scripts: list[Task] = []

    def __enter__(self) -> "Lab":
        return self

    def __exit__(self, *_: object) -> None:
        self.closing.close()
        self.clock.halt()

    def node(
        self,
        target: Callable[..., object],
        *,
        parameters: Mapping[str, object] = {},
        remap: Mapping[str, str] = {},
        isolated: bool = False,
    ) -> "NodeUnderTest":
        """Start an rclpy Node class or `main` function, and run it until it first waits."""
        from cdv_bench.testing.node import NodeUnderTest

        return self._add(NodeUnderTest(self.network, target, parameters, remap, isolated))

    def machine(
        self, target: "Target", channels: Sequence[Channel] = (), *, isolated: bool = False
    ) -> "MachineUnderTest":
        """Start a smach machine, or a function that makes one from a port with these channels."""
        from cdv_bench.testing.machine import MachineUnderTest

        return self._add(MachineUnderTest(self, target, channels, isolated))

    def agent(
        self, file: str | Path, *, name: str | None = None, isolated: bool = False
    ) -> "AgentUnderTest":
        """Start an AgentSpeak agent from a file, relative to the test's."""
        from cdv_bench.testing.agent import AgentUnderTest

        return self._add(AgentUnderTest(self.society, self.folder / file, name, isolated))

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
    def ros(self) -> "Peer":
        """A ROS node of the test's own, for parameters, services and actions."""
        return self.network.simulation.peer

    def peer(self, name: str = "peer") -> MockPeer:
        """A mock that the test itself speaks for."""
        if name not in self.peers:
            self.peers[name] = MockPeer(self, name, self.subjects, lambda: self.network)
            self.peer_names.append(name)
        return self.peers[name]

    def script(self, function: Callable[[MockPeer], object]) -> MockPeer:
        """Run a function alongside the test, as the mock peer that has the function's name."""
        peer = self.peer(function.__name__)
        self._scripts.append(self.clock.spawn(lambda: function(peer), peer.name))
        return peer

    def spy(self, owner: object, name: str) -> mock.Mock:
        """A Mock that sees each call of a method and lets it run. `.returned` lists the results.

        On a class it sees `self` too. Spy there before the agent starts, to catch a callback.
        """
        real, spy = getattr(owner, name), mock.Mock(name=name, returned=[])

        @wraps(real)
        def spying(*args: object, **kwargs: object) -> object:
            spy(*args, **kwargs)
            spy.returned.append(result := real(*args, **kwargs))
            return result

        unbound = isinstance(owner, type) and isinstance(
            getattr_static(owner, name), staticmethod | classmethod
        )
        self.stub(owner, name, new=staticmethod(spying) if unbound else spying)
        return spy

    def finish(self) -> None:
        """Run the scripts to their ends. The plugin does so when a test returns."""
        __tracebackhide__ = True
        if self.clock.failed is not None and not self._scripts:
            return  # the test has seen that exception, and caught it
        if not self.wait_until(lambda: all(task.dead for task in self._scripts), self.patience):
            names = ", ".join(task.name for task in self._scripts if not task.dead)
            raise AssertionError(f"the script of {names} had not ended after {self.patience:g} s")
