"""How a controller is connected to the bench."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cdv_bench.attach.controller import Controller
from cdv_bench.attach.source import Source
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import Where
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.cover.gcov.counters import Counters
from cdv_bench.cover.states import Machines
from cdv_bench.sim.stage import Stage

Calls = Mapping[str, Where]  # the functions that the bench's requirements name
Arcs = Mapping[str, Sequence[tuple[int, int]]]  # by file, the jumps from one line to another


class Attachment(ABC):
    """Built once per worker, where it raises InputError for what can be known before a test.

    For each test it gets `start`, `wait_ready`, `settle`, `subscribed` and `stop`, in that
    order. An exception in a task that the controller owns fails the test, and so does
    `stage.finish(ControllerError(...))`. Each subclass has an entry in `kinds.ATTACHMENTS`.

    `source` is the Python under test, if known. `signals` and `events` are what it adds to a trace.
    One that starts programs gives them `counters.environment()`, for C and C++ coverage.

    If it can, it has each Python process that it starts run the `prelude` first. That is a
    `module:function` and its argument, and gives a function for `prelude_reports` to call.
    """

    source: Source | None = None
    signals: Sequence[str] = ()
    events: Sequence[str] = ()
    assumptions: Sequence[str] = ()
    prelude: tuple[str, str] | None = None
    hang_s = 10.0  # for one that can itself end a controller that stops the clock

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        self.controller, self.channels, self.calls = controller, channels, calls
        self.counters = Counters()

    @abstractmethod
    def start(self, stage: Stage) -> None:
        """Start the controller, at time zero and before the parts, without blocking."""

    @abstractmethod
    def subscribed(self) -> Collection[str]:
        """The channels that the controller has listened to during this test."""

    def published(self) -> Mapping[str, str]:
        """The type of each ROS topic on which the controller has a publisher."""
        return {}

    def hint(self, channel: Channel) -> str:
        """Words to follow the complaint that the controller never subscribed to a channel."""
        return ""

    def wait_ready(self, stage: Stage) -> None:
        """Block, in simulated time, until the scenario's first action may begin."""
        if self.controller.ready is not None:
            stage.wait_until(self.controller.ready)

    def settle(self, stage: Stage) -> None:  # noqa: B027
        """The last chance to call `stage.finish` with an error that took a moment to show."""

    def stop(self, stage: Stage) -> None:
        """End the controller. The trace and the in-process coverage are already frozen."""
        stage.clock.halt()
        if self.source:
            self.source.unload()

    def close(self) -> None:  # noqa: B027
        """Let go of what it has kept from one test to the next."""

    def coverage(self) -> Arcs | None:
        """The arcs run in each file, where the controller ran in another process."""
        return None

    def prelude_reports(self) -> Sequence[Mapping[str, Any]]:
        """What the `prelude` had to say in each process, at the end of the last test."""
        return ()

    def states(self) -> Machines:
        """The smach machines that ran, where the controller ran in another process."""
        return {}


def record_attribute(stage: Stage, name: str, value: float | str) -> None:
    """A watched attribute's new value: text is an event, and a number is a signal."""
    if isinstance(value, str):
        stage.record(f"node.{name}", value, CONTROLLER)
    else:
        stage.set(f"node.{name}", value)
