"""All that a plain controller sees of the world."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from math import inf

from cdv_bench.core.channel import Plain


class Port(ABC):
    """Channels by name, and time in seconds. Messages are the plain values that `Channel` defines.

    The bench supplies one in simulated time; a thin ROS node can supply one on a real robot.
    """

    @abstractmethod
    def now(self) -> float:
        """The time in seconds."""

    @abstractmethod
    def publish(self, channel: str, value: Plain) -> bool:
        """Send a plain message on an output channel. False if a protocol gate held it back."""

    @abstractmethod
    def listen(self, channel: str, callback: Callable[[Plain], object]) -> None:
        """Have a function, which must not block, called with each message."""

    @abstractmethod
    def wait(self, channel: str | None, timeout: float) -> bool:
        """Block until a message next arrives on a channel that is listened to.

        False if `timeout` seconds pass first.
        """

    def sleep(self, seconds: float) -> None:
        """Block for that many seconds."""
        self.wait(None, seconds)

    def subscribe(self, channel: str, depth: int = 10) -> "Inbox":
        """Start to keep the newest `depth` messages of a channel."""
        return Inbox(self, channel, depth)


class Inbox:
    """A channel's newest `depth` messages that have not been taken. They are not to be changed."""

    def __init__(self, port: Port, channel: str, depth: int) -> None:
        self._port = port
        self._channel = channel
        self._queue: deque[Plain] = deque(maxlen=depth)
        self._last: Plain = None
        port.listen(channel, self._queue.append)

    def read(self) -> Plain:
        """The latest message, taken or not, or None before the first."""
        return self._queue[-1] if self._queue else self._last

    def take(self, timeout: float = inf) -> Plain:
        """The oldest message not yet taken, or None if none comes in `timeout` seconds."""
        if not self._queue and not self._port.wait(self._channel, timeout):
            return None
        self._last = self._queue.popleft()
        return self._last

    def clear(self) -> None:
        """Discard what has not been taken, so that the next message taken is a fresh one."""
        self._last = self.read()
        self._queue.clear()
