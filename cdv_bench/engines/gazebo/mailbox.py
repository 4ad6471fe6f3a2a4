"""What Gazebo's plugins and sensors publish, sorted into the steps that made it.

Within a process, one thread delivers every message, in the order of publishing. A step begins by
publishing the clock, so all of the step before it has arrived once that has. Only the rendering
thread publishes later, and what it owes is known from each sensor's period.
"""

import ctypes
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from math import inf
from queue import Empty, SimpleQueue
from time import monotonic
from typing import NamedTuple

from cdv_bench.core.errors import BenchError
from cdv_bench.engines.gazebo.conversions import PAIRINGS, Fields, Message, nanoseconds, restamp
from cdv_bench.engines.gazebo.gauges import Callback

_PATIENCE = 120.0  # s: a first picture compiles its shaders, perhaps on a swamped machine
_DOUBT = 2.0  # s: before it is worth the wait for discovery, to ask whether a topic exists
# A paused world asks its renderer for one more update after the first pictures, and Gazebo
# deadlocks if time moves on before that is taken up. It needs the renderer to wake just once.
_IDLE_ROUNDS = 60
_KEYS = count(1)
_INBOXES: dict[int, tuple[SimpleQueue[tuple[int, bytes, bytes]], int]] = {}


def _post(data: int, size: int, name: bytes, key: int) -> None:
    if found := _INBOXES.get(key):
        found[0].put((found[1], name, ctypes.string_at(data, size)))


# It lives for ever, since Gazebo delivers what it has queued even to a closed subscription.
_POST = Callback(_post)


class Route(NamedTuple):
    """A Gazebo topic. `periods` are those of the rendered sensors that publish on it, in ns."""

    name: str
    types: tuple[str, str]
    to_gazebo: bool
    periods: tuple[int, ...] = ()


class Mailbox:
    """`kind` gives the class of one of Gazebo's messages, from its module's name and its own."""

    def __init__(
        self,
        transport: ctypes.CDLL,
        kind: Callable[[str, str], Message],
        world: str,
        routes: Sequence[Route],
    ) -> None:
        self._transport, self._routes = transport, routes
        self._kinds = [kind(PAIRINGS[route.types].module, route.types[1]) for route in routes]
        self._clock = kind("clock", "Clock")
        self._names = [f"gz.msgs.{route.types[1]}".encode() for route in routes]
        self._rendered = [(at, route.periods) for at, route in enumerate(routes) if route.periods]
        self._inbox: SimpleQueue[tuple[int, bytes, bytes]] = SimpleQueue()
        self._now = 0  # on Gazebo's clock, as far as has been read
        self._held: dict[int, list[tuple[int, Message]]] = {}  # by the time of their step
        self._keys: list[int] = []
        self._node = ctypes.c_void_p(transport.gzTransportNodeCreate(None))
        heard = [(at, route.name) for at, route in enumerate(routes) if not route.to_gazebo]
        for at, name in (*heard, (len(routes), f"/world/{world}/clock")):
            self._keys.append(key := next(_KEYS))
            _INBOXES[key] = self._inbox, at
            transport.gzTransportSubscribe(self._node, name.encode(), _POST, ctypes.c_void_p(key))

    def await_pictures(self, is_offered: Callable[[int], bool]) -> None:
        """Until each rendered sensor has published once, and the renderer is idle."""
        owed = Counter({at: len(periods) for at, periods in self._rendered})
        deadline = monotonic() + _PATIENCE  # the clock goes on arriving meanwhile
        doubt = inf
        while owed:
            if (at := self._next(next(iter(owed)), deadline)[0]) in owed:
                owed, doubt = owed - Counter([at]), monotonic() + _DOUBT
            elif monotonic() > doubt:  # every sensor exists once one of them has published
                doubt = inf
                for absent in (self._routes[at].name for at in owed if not is_offered(at)):
                    raise BenchError(f"Gazebo never published on {absent}; mend gz_topic_name")
        while not self._inbox.empty():
            self._inbox.get()
        for _ in range(_IDLE_ROUNDS):
            while self._next(None)[0] != len(self._routes):
                pass

    def take(self, time: int, step: int, start: int) -> list[tuple[int, Fields]]:
        """The messages of the step that ended at `time`, with their routes' numbers. The step
        after it must have begun. Older messages are dropped, and stamps count from `start`."""
        while self._now <= time:
            self._sort(*self._next(None))
        held = self._held.setdefault(time, [])
        for at, periods in self._rendered:
            if due := sum(time % period < step for period in periods):
                while sum(number == at for number, _ in held) < due:
                    self._sort(*self._next(at))
        self._held = {when: later for when, later in self._held.items() if when > time}
        mail = [(at, restamp(self._convert(at, message), start)) for at, message in held]
        if len({at for at, _ in mail}) < len(mail):  # two plugins on a topic race each other
            return sorted(mail, key=lambda letter: (letter[0], repr(letter[1])))
        return sorted(mail)

    def close(self) -> None:
        self._transport.gzTransportNodeDestroy(ctypes.byref(self._node))
        for key in self._keys:
            del _INBOXES[key]

    def _convert(self, at: int, message: Message) -> Fields:
        to_ros = PAIRINGS[self._routes[at].types].to_ros
        assert to_ros
        return to_ros(message)

    def _sort(self, at: int, data: bytes) -> None:
        if at == len(self._routes):
            self._now = nanoseconds(self._clock.FromString(data).sim)
            return
        message = self._kinds[at].FromString(data)
        when = nanoseconds(message.header.stamp) if self._routes[at].periods else self._now
        self._held.setdefault(when, []).append((at, message))

    def _next(self, awaited: int | None, deadline: float = 0.0) -> tuple[int, bytes]:
        try:
            if deadline and monotonic() > deadline:
                raise Empty
            at, name, data = self._inbox.get(timeout=_PATIENCE)
        except Empty:
            topic = "its clock" if awaited is None else self._routes[awaited].name
            raise BenchError(f"Gazebo sent nothing on {topic} for {_PATIENCE:g} s") from None
        if at < len(self._routes) and name != self._names[at]:
            topic, wanted = self._routes[at].name, self._names[at].decode()
            raise BenchError(f"Gazebo's {topic} carries {name.decode()}, not {wanted}")
        return at, data
