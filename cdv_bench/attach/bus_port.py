"""A plain controller's port on the bench's own bus and clock."""

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from types import BuiltinMethodType

import numpy as np

from cdv_bench.attach.port import Port
from cdv_bench.attach.wall_time import Timekeeper
from cdv_bench.core.bulk import bytes_of
from cdv_bench.core.bus import Bus, Line
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND, Task, Wakeup, in_controller, nanos, refuse
from cdv_bench.core.errors import ControllerError, caller, unknown
from cdv_bench.core.trace import CONTROLLER

# Computing takes no simulated time, so a loop that never waits would hang. No real work nears it.
MAX_CALLS_PER_INSTANT = 20_000


class BusPort(Port, Timekeeper):
    """The owner of all of a plain controller's tasks."""

    def __init__(self, bus: Bus) -> None:
        super().__init__(is_controller=True)
        self._bus = bus
        self._clock = bus.clock
        self._instant = self._calls = 0
        self.listened: set[str] = set()

    def now(self) -> float:
        return self._clock.now / SECOND

    def read_clock(self) -> int:
        self._count_call()
        return self._clock.now

    def publish(self, channel: str, value: Plain) -> bool:
        self._count_call()
        line = self._line(channel, "output")
        if isinstance(value, dict) and line.channel.field == "data":
            cause = f"the channel {channel!r} carries the field `data` alone, not a dict"
            refuse(ControllerError(cause, caller()))
        try:
            return line.publish(copied(value, line.is_bulky), CONTROLLER)
        except Exception as error:  # what a message does to its receivers is not the sender's
            refuse(error)

    def listen(self, channel: str, callback: Callable[[Plain], object]) -> None:
        line = self._line(channel, "input")
        deliver = callback if self._is_inbox(callback) else self._as_the_controller(callback)
        # The trace keeps the messages that are events, so the controller gets its own of those.
        receive = deliver if line.channel.sampled else lambda message: deliver(deepcopy(message))
        line.subscribers.append(receive)
        self.listened.add(channel)
        if line.channel.qos.latched and line.latest is not None:
            callback(deepcopy(line.latest))

    def wait(self, channel: str | None, timeout: float) -> bool:
        self._count_call()
        if channel is None:
            return self._clock.wait(timeout=nanos(timeout))
        return self._clock.wait(self._line(channel, "input").arrived, timeout=nanos(timeout))

    def wait_for(self, wakeup: Wakeup, timeout: float) -> bool:
        """Block until one of the controller's own tasks notifies `wakeup`. False on timeout."""
        self._count_call()
        return self._clock.wait(wakeup, timeout=nanos(timeout))

    def spawn(self, function: Callable[[], object]) -> Task:
        """Start a task of the controller's, which is covered and blamed as its code."""
        return self._clock.spawn(function, CONTROLLER, self)

    @staticmethod
    def _is_inbox(callback: Callable[[Plain], object]) -> bool:
        """Such as a queue's `append`, which runs none of the controller's code."""
        return isinstance(callback, BuiltinMethodType)

    def _as_the_controller(self, callback: Callable[[Plain], object]) -> Callable[[Plain], None]:
        """While a callback blocks, its later messages queue up."""
        pending: deque[Plain] = deque()
        idle = Wakeup()

        def serve() -> None:
            while True:
                while pending:
                    callback(pending.popleft())
                self._clock.wait(idle)

        def deliver(message: Plain) -> None:
            pending.append(message)
            if in_controller():
                idle.notify()
            elif idle.waiting and not task.notified:
                task.resume()

        task = self.spawn(serve)
        return deliver

    def _line(self, channel: str, direction: str) -> Line:
        if not (line := self._bus.lines.get(channel)):
            refuse(ControllerError(unknown("channel", channel, self._bus.lines).cause, caller()))
        if line.channel.direction != direction:
            cause = f"the channel {channel!r} is not an {direction} of the controller"
            refuse(ControllerError(cause, caller()))
        return line

    def _count_call(self) -> None:
        if self._instant != self._clock.now:
            self._instant, self._calls = self._clock.now, 0
        self._calls += 1
        if self._calls > MAX_CALLS_PER_INSTANT:
            refuse(ControllerError("the controller loops without letting time pass", caller()))


def copied(value: Plain, is_bulky: bool = False) -> Plain:
    """A message that the controller can no longer change, in the types that a trace holds."""
    if type(value) is float or type(value) is str:
        return value
    if isinstance(value, dict):
        return {key: copied(item, is_bulky and key == "data") for key, item in value.items()}
    if is_bulky and isinstance(value, np.ndarray | bytes):
        return bytes_of(value).copy()
    if isinstance(value, list | tuple):
        return [copied(item) for item in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if not isinstance(value, int | float | str):
        raise ControllerError(f"a message cannot hold {value!r}", caller())
    return value
