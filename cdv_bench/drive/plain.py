"""The attachment that needs no ROS: a Python function, given a port in simulated time."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from copy import deepcopy
from types import BuiltinMethodType
from typing import Any

from greenlet import getcurrent

from cdv_bench.core.blame import blaming
from cdv_bench.core.bus import Bus, Line
from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.core.errors import ControllerError, caller, unknown
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.drive.attachment import Attachment
from cdv_bench.drive.controller import Controller
from cdv_bench.drive.port import Port
from cdv_bench.drive.residue import Residue
from cdv_bench.drive.source import Source
from cdv_bench.drive.stage import Stage

MAX_CALLS_PER_INSTANT = 20_000


class BusPort(Port):
    """A port on the bench's own bus and clock."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._clock = bus.clock
        self._instant = self._calls = 0
        self.listened: set[str] = set()

    def now(self) -> float:
        return self._clock.now / SECOND

    def publish(self, channel: str, value: Any) -> bool:
        self._count_call()
        return self._line(channel, "output").publish(_copied(value), CONTROLLER)

    def listen(self, channel: str, callback: Callable[[Any], object]) -> None:
        line = self._line(channel, "input")
        is_inbox = isinstance(callback, BuiltinMethodType)
        line.subscribers.append(callback if is_inbox else self._as_the_controller(callback))
        self.listened.add(channel)
        if line.channel.qos.latched and line.latest is not None:
            callback(line.latest)

    def wait(self, channel: str | None, timeout: float) -> bool:
        self._count_call()
        if channel is None:
            return self._clock.wait(timeout=nanos(timeout))
        return self._clock.wait(self._line(channel, "input").arrived, timeout=nanos(timeout))

    def _as_the_controller(self, callback: Callable[[Any], object]) -> Callable[[Any], None]:
        """Runs a callback in a task of the controller's, to be covered and blamed as its code."""
        pending: list[Any] = []

        def serve() -> None:
            while True:
                while pending:
                    callback(pending.pop())
                self._clock.wait()

        def deliver(message: Any) -> None:
            if getattr(getcurrent(), "traced", False):
                callback(message)
            else:
                pending.append(message)
                task.resume()

        task = self._clock.spawn(serve, CONTROLLER, traced=True)
        return deliver

    def _line(self, channel: str, direction: str) -> Line:
        if not (line := self._bus.lines.get(channel)):
            raise ControllerError(unknown("channel", channel, self._bus.lines).cause, caller())
        if line.channel.direction != direction:
            cause = f"the channel {channel!r} is not an {direction} of the controller"
            raise ControllerError(cause, caller())
        return line

    def _count_call(self) -> None:
        if self._instant != self._clock.now:
            self._instant, self._calls = self._clock.now, 0
        self._calls += 1
        if self._calls > MAX_CALLS_PER_INSTANT:
            raise ControllerError("the controller loops without letting time pass", caller())


class PlainAttachment(Attachment):
    """Calls the controller with its port and parameters. A smach machine it returns is run."""

    source: Source
    assumptions = ("The controller's own computing takes no simulated time.",)

    def __init__(self, controller: Controller, channels: Sequence[Channel]) -> None:
        super().__init__(controller, channels)
        self.source = Source(str(controller.plain), controller.where, controller.cover)
        self._residue = Residue(self.source.modules)
        self._closing = ExitStack()
        with blaming(controller.where):
            self.source.load()
        self.source.unload()

    def start(self, stage: Stage) -> None:
        self._closing.enter_context(self._residue.removed())
        self._port = BusPort(stage.bus)
        stage.clock.spawn(self._run, CONTROLLER, traced=True)

    def subscribed(self) -> Collection[str]:
        return self._port.listened

    def stop(self, stage: Stage) -> None:
        with self._closing:
            super().stop(stage)

    def _run(self) -> None:
        machine = self.source.load()(self._port, **deepcopy(self.controller.parameters))
        if hasattr(machine, "execute"):
            machine.execute()


def _copied(value: Any) -> Any:
    """A message that the controller can no longer change, in the types that a trace holds."""
    if type(value) is float or type(value) is str:
        return value
    if isinstance(value, dict):
        return {key: _copied(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_copied(each) for each in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, int | float | str):
        raise ControllerError(f"a message cannot hold {value!r}", caller())
    return value
