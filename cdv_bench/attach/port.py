"""All that a plain controller sees of the world."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any


class Port(ABC):
    """Channels by name, and time in seconds. Messages are the plain values that `Channel` defines.

    The bench supplies one in simulated time; a thin ROS node can supply one on a real robot.
    """

    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def publish(self, channel: str, value: Any) -> bool:
        """Send a message. False if a protocol gate held it back."""

    @abstractmethod
    def listen(self, channel: str, callback: Callable[[Any], object]) -> None:
        """Have a function, which must not block, called with each message."""

    @abstractmethod
    def wait(self, channel: str | None, timeout: float) -> bool:
        """Block until a message next arrives on a channel that is listened to. False on timeout."""

    def sleep(self, seconds: float) -> None:
        self.wait(None, seconds)

    def subscribe(self, channel: str, depth: int = 10) -> "Inbox":
        return Inbox(self, channel, depth)


class Inbox:
    """A channel's newest `depth` messages that have not been taken. They are not to be changed."""

    def __init__(self, port: Port, channel: str, depth: int) -> None:
        self._port = port
        self._channel = channel
        self._queue: deque[Any] = deque(maxlen=depth)
        self._last: Any = None
        port.listen(channel, self._queue.append)

    def read(self) -> Any:
        """The latest message, taken or not, or None before the first."""
        return self._queue[-1] if self._queue else self._last

    def take(self, timeout: float = inf) -> Any:
        """The oldest message not yet taken, waiting for one if need be. None on timeout."""
        if not self._queue and not self._port.wait(self._channel, timeout):
            return None
        self._last = self._queue.popleft()
        return self._last

    def clear(self) -> None:
        """Discard what has not been taken, so that the next message taken is a fresh one."""
        self._last = self.read()
        self._queue.clear()
