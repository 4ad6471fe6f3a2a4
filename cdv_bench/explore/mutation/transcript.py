"""All that passes between a plain controller and the bench in one test, written down and read back.

The bench is a function of what the controller asks of it, and the controller of what it is told.
So a mutant that is told what the original was told, and asks all the same things, would give the
very same trace. Finding that out takes no physics, no people and no monitors.
"""

import pickle
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import chain, count
from typing import NamedTuple, NoReturn

from cdv_bench.attach.bus_port import BusPort, copied
from cdv_bench.core.bus import Bus, Line
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import NEVER, Halt, Task, Wakeup, nanos, refuse
from cdv_bench.core.trace import Event

_MOST_BYTES = 64 * 2**20  # of messages: a camera's images would fill a worker's memory

Listener = Callable[[Plain], object]


@dataclass(slots=True)
class Request:
    """A call of the port, or the end of a callback or of the controller.

    `events` are the states entered and the functions called since the controller last got its
    turn. `deadline` is that of a wait. If the wait ended first, any deadline after `moot` would
    have done as well.
    """

    call: tuple[Hashable, ...]
    events: list[Event]
    deadline: int = NEVER
    moot: int = NEVER

    def is_met_by(self, other: "Request") -> bool:
        in_time = other.deadline == self.deadline or other.deadline > self.moot
        return in_time and other.call == self.call and other.events == self.events


class Turn(NamedTuple):
    """The controller goes on: with the answer to a request, or in a listener with a message.

    `mail` is what has come to its inboxes meanwhile, by listener. Messages are pickled, so that no
    reader can change them for the next.
    """

    time: int
    mail: list[tuple[int, bytes]]
    to: Request | int
    value: bool | bytes | None


Transcript = list[Request | Turn]


class _Witness(BusPort):
    """Words the controller's calls as requests, in the same way for writing and for reading."""

    def __init__(self, bus: Bus) -> None:
        super().__init__(bus)
        self._listeners: list[Listener] = []
        self._events_seen = 0

    def _request(self, *call: Hashable, deadline: int = NEVER) -> Request:
        return Request(call, self._bus.events[self._events_seen :], deadline)

    def _publishing(self, channel: str, value: Plain) -> Request:
        is_bulky = self._line(channel, "output").is_bulky
        try:
            return self._request("publish", channel, self._frozen(copied(value, is_bulky)))
        except Exception as error:  # as on the real port, the controller cannot catch it
            refuse(error)

    def _frozen(self, message: Plain) -> bytes:
        """Pickles tell 1 from 1.0 and True, and take one NaN for another."""
        return pickle.dumps(message)

    def _waiting(self, channel: str | None, timeout: float) -> Request:
        deadline = min(self._clock.now + max(nanos(timeout), 0), NEVER)
        return self._request("wait", channel, deadline=deadline)

    def _listening(self, channel: str, listener: Listener) -> Request:
        self._listeners.append(listener)
        return self._request("listen", channel, self._is_inbox(listener), _depth(listener))


class Scribe(_Witness):
    """The controller's real port, which also keeps a transcript."""

    def __init__(self, bus: Bus) -> None:
        super().__init__(bus)
        self._entries: Transcript = []
        self._mail: list[deque[tuple[int, int, Plain]]] = []  # order, listener and message
        self._arrivals = count()
        self._open: dict[int, Request] = {}
        self._bytes = 0
        self._is_whole = True
        self._has_begun = False

    def transcript(self) -> Transcript | None:
        """After the test. None if it is too long, or the controller did what none can hold."""
        for request in self._open.values():
            if request.deadline > self._clock.now:
                request.moot = self._clock.now
        return self._entries if self._is_whole else None

    def spawn(self, function: Callable[[], object]) -> Task:
        is_main, self._has_begun = not self._has_begun, True
        return super().spawn((lambda: self._to_the_end(function)) if is_main else function)

    def publish(self, channel: str, value: Plain) -> bool:
        request = self._write(self._publishing(channel, value))
        return self._answer(request, super().publish(channel, value))

    def wait(self, channel: str | None, timeout: float) -> bool:
        request = self._write(self._waiting(channel, timeout))
        if has_arrived := super().wait(channel, timeout):
            request.moot = self._clock.now
        return self._answer(request, has_arrived)

    def wait_for(self, wakeup: Wakeup, timeout: float) -> bool:
        self._is_whole = False
        return super().wait_for(wakeup, timeout)

    def listen(self, channel: str, callback: Listener) -> None:
        number, request = len(self._listeners), self._write(self._listening(channel, callback))
        if self._is_inbox(callback):
            super().listen(channel, callback)
            self._follow(self._bus[channel], number, _depth(callback))
        else:
            super().listen(channel, lambda message: self._call(number, message))
        self._answer(request, True)

    def _follow(self, line: Line, listener: int, depth: int | None) -> None:
        """What falls out of an inbox before the controller's next turn need not be written down."""
        self._mail.append(twin := deque[tuple[int, int, Plain]](maxlen=depth))

        def arrive(message: Plain) -> None:
            twin.append((next(self._arrivals), listener, message))

        line.subscribers.append(arrive)
        if line.channel.qos.latched and line.latest is not None:
            arrive(line.latest)

    def _to_the_end(self, function: Callable[[], object]) -> None:
        function()
        self._write(self._request("end"))

    def _call(self, listener: int, message: Plain) -> None:
        self._give_turn(listener, self._frozen(message))
        self._listeners[listener](message)
        self._write(self._request("return"))

    def _write(self, request: Request) -> Request:
        if self._is_whole and not self._clock.halted:
            self._entries.append(request)
            if request.call[0] == "wait":
                self._open[id(request)] = request
        return request

    def _answer(self, request: Request, value: bool) -> bool:
        self._open.pop(id(request), None)
        self._give_turn(request, value)
        return value

    def _give_turn(self, to: Request | int, value: bool | bytes) -> None:
        arrived = sorted(chain.from_iterable(self._mail))
        mail = [(listener, self._frozen(message)) for _, listener, message in arrived]
        for twin in self._mail:
            twin.clear()
        if self._is_whole and not self._clock.halted:
            self._entries.append(Turn(self._clock.now, mail, to, value))
        self._events_seen = len(self._bus.events)

    def _frozen(self, message: Plain) -> bytes:
        try:
            frozen = super()._frozen(message) if self._is_whole else b""
        except Exception:  # the test must go as it would on the real port
            frozen, self._is_whole = b"", False
        self._bytes += len(frozen)
        self._is_whole &= self._bytes <= _MOST_BYTES
        return frozen


class Prompter(_Witness):
    """A port with no bench behind it, which answers from a transcript for as long as it is kept to.

    Callbacks run within whichever call is waiting. If they block, and so overtake one another,
    even the original cannot keep to its transcript.

    Afterwards, `departure` says how the controller left the transcript, or is None if it never did.
    """

    def __init__(self, transcript: Transcript, bus: Bus) -> None:
        super().__init__(bus)
        self._entries: Iterator[Request | Turn] = iter(transcript)
        self.departure: str | None = "error"
        self._has_stopped = False

    def spawn(self, function: Callable[[], object]) -> Task:
        return super().spawn(lambda: self._to_the_end(function))

    def publish(self, channel: str, value: Plain) -> bool:
        self._count_call()
        return self._ask(self._publishing(channel, value))

    def wait(self, channel: str | None, timeout: float) -> bool:
        self._count_call()
        return self._ask(self._waiting(channel, timeout))

    def wait_for(self, wakeup: Wakeup, timeout: float) -> bool:
        self._stop("waits for a thread")

    def listen(self, channel: str, callback: Listener) -> None:
        self._ask(self._listening(channel, callback))

    def _to_the_end(self, function: Callable[[], object]) -> None:
        function()
        self._ask(self._request("end"))

    def _ask(self, request: Request) -> bool:
        original = self._check(request)
        for turn in self._entries:
            assert isinstance(turn, Turn)
            self._clock.now = turn.time
            self._events_seen = len(self._bus.events)
            for listener, message in turn.mail:
                self._deliver(listener, message)
            if turn.to is original:
                return bool(turn.value)
            if not (isinstance(turn.to, int) and isinstance(turn.value, bytes)):
                self._stop("overtaken")
            self._deliver(turn.to, turn.value)
            self._check(self._request("return"))
        return self._stop(None)

    def _deliver(self, listener: int, message: bytes) -> None:
        try:
            self._listeners[listener](pickle.loads(message))
        except Halt:
            raise
        except BaseException:  # it must not reach the code that is waiting, which may catch it
            self._stop("error")

    def _check(self, request: Request) -> Request:
        """The original's request, if this one is as good."""
        if self._has_stopped:  # a `finally` clause, as the controller is unwound
            self._stop(self.departure)
        original = next(self._entries, None)
        if not isinstance(original, Request):
            self._stop("overtaken")
        if not original.is_met_by(request):
            self._stop(f"{_gist(request)} for {_gist(original)}")
        return original

    def _stop(self, departure: str | None) -> NoReturn:
        self.departure, self._has_stopped = departure, True
        while True:
            self._clock.wait()


def _depth(listener: Listener) -> int | None:
    """How many messages it keeps, if it is the `append` of a bounded queue."""
    queue = getattr(listener, "__self__", None)
    return queue.maxlen if type(queue) is deque and listener == queue.append else None


def _gist(request: Request) -> str:
    """What a request is about, without its numbers."""
    return " ".join(map(str, [*(event.value for event in request.events), *request.call[:2]]))
