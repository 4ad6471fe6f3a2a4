"""From the messages of a bag or of a live graph to a trace."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import inf

from cdv_bench.check.needs import Needs
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import BENCH, CALL, CONTROLLER, STATE, Event, Trace
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.layout import CLOCK, EVENTS, SIGNALS
from cdv_bench.ros.bags.reader import Bag, Message
from cdv_bench.ros.bags.signal_map import Entry
from cdv_bench.ros.bags.subject import Subject
from cdv_bench.ros.bags.taps import EventTap, SignalTap, Tap, Taps, columns_of
from cdv_bench.ros.bags.timeline import Inlet, Timeline

Handler = Callable[[int, Plain], None]


class Listener:
    """Offer it each topic, let it hear their messages in time order, and it feeds trace chunks.

    Time counts from `start`. With `use_sim_time` it is that of the /clock topic instead.
    """

    def __init__(
        self,
        subject: Subject,
        needs: Needs,
        entries: Iterable[Entry],
        feed: Callable[[Trace], None],
        use_sim_time: bool = False,
    ) -> None:
        self.taps = Taps(subject, needs, entries)
        self.timeline = Timeline(self.taps.columns, subject.step, feed)
        self.handlers: dict[str, list[Handler]] = {}
        self.now = 0
        self.start: int | None = None
        self._subject, self._follows_clock = subject, use_sim_time
        self._first_clock: int | None = None
        self._promised: set[str] = set()
        self._parties: dict[str, tuple[str, str]] = {}

    def offer(self, topic: str, kind: str, types: Types) -> bool:
        """Whether this topic is wanted."""
        taps = self.taps.by_topic.get(topic, [])
        self._admit(topic, kind, taps)
        singly = [self._event_handler(tap) for tap in taps if isinstance(tap, EventTap)]
        singly += [self._set_clock] * (topic == CLOCK and self._follows_clock)
        handlers: list[Handler] = [partial(_decoded, types.decoder(kind), take) for take in singly]
        if signals := [tap for tap in taps if isinstance(tap, SignalTap)]:
            if self.timeline.is_simulated:
                signals = [replace(t, timeout=inf) if t.holds_in_simulation else t for t in signals]
            is_trace = self.timeline.is_simulated and topic == SIGNALS
            inlet = Inlet(types.require(kind), kind, signals, is_trace)
            self.timeline.inlets.append(inlet)
            handlers.append(inlet.add)
        if handlers:
            self.handlers[topic] = handlers
        return bool(handlers)

    def hear(self, messages: Iterable[Message]) -> None:
        """Each message is its CDR bytes."""
        timeline, handlers = self.timeline, self.handlers
        for time, topic, raw in messages:
            if (now := self.pass_to(time)) > timeline.due:
                timeline.advance(now)
            for handler in handlers[topic]:
                handler(now, raw)

    def play(self, bag: Bag) -> None:
        self.start = bag.start
        self.timeline.is_simulated = bag.start == 0 and {CLOCK, SIGNALS, EVENTS} <= {*bag.topics}
        if self._follows_clock and CLOCK not in bag.topics:
            raise InputError(f"has no {CLOCK} topic to take the time from", Where(bag.path))
        with bag.blamed():
            wanted = {t for t, kind in bag.topics.items() if self.offer(t, kind, bag.types)}
            self.hear(bag.raw(wanted))
            self.timeline.finish(self.pass_to(bag.end))

    def pass_to(self, time: int) -> int:
        """The trace's time at that moment. It never goes back."""
        if self.start is not None and not self._follows_clock and time - self.start > self.now:
            self.now = time - self.start
        return self.now

    def absent(self, needs: Needs) -> dict[str, list[str]]:
        """By topic, the names that it should have supplied and has not."""
        supplied = self._promised.union(*(track.columns for track in self.timeline.tracks()))
        missing: dict[str, list[str]] = {}
        for name in dict.fromkeys([*columns_of(needs), *needs.events]):
            if name not in supplied:
                missing.setdefault(self.taps.topic_of(name), []).append(name)
        return missing

    def _admit(self, topic: str, kind: str, taps: Iterable[Tap]) -> None:
        for tap in taps:
            if tap.type not in (None, kind):
                raise InputError(f"{topic} carries {kind}, and the bench expects {tap.type}")
            if tap.is_certain or (self.timeline.is_simulated and topic != SIGNALS):
                self._promised.update(tap.names)

    def _event_handler(self, tap: EventTap) -> Handler:
        if tap.value is None:
            return self._add_described_event
        return partial(self._add_event, tap.names[0], tap.value)

    def _add_event(
        self, name: str, value: Callable[[Plain], Plain], time: int, message: Plain
    ) -> None:
        channel = self._subject.channels.get(name)
        usual = self._subject.parties(channel) if channel else _parties(name)
        sender, receiver = self._parties.pop(name, usual)
        self.timeline.events.append(Event(time, sender, receiver, name, value(message)))

    def _add_described_event(self, time: int, message: Plain) -> None:
        event = _described(time, message["data"])
        if event.name in self._subject.channels:
            self._parties[event.name] = event.sender, event.receiver
        elif event.name not in self.taps.mapped:
            self.timeline.events.append(event)

    def _set_clock(self, time: int, message: Plain) -> None:
        clock = nanos(message["clock"])
        self._first_clock = clock if self._first_clock is None else self._first_clock
        if clock - self._first_clock < self.now - SECOND:  # all that followed would be one instant
            raise InputError(f"{CLOCK} goes back to {clock / SECOND:g} s, as on a reset")
        self.now = max(self.now, clock - self._first_clock)


def _decoded(decode: Callable[[bytes], Plain], handler: Handler, time: int, raw: bytes) -> None:
    handler(time, decode(raw))


def _parties(name: str) -> tuple[str, str]:
    return CONTROLLER if name in (STATE, CALL) else BENCH, BENCH


def _described(time: int, text: str) -> Event:
    try:
        fields = json.loads(text)
        sender, receiver = _parties(fields["name"])
        event = Event(time, **{"sender": sender, "receiver": receiver, **fields})
    except (ValueError, TypeError, KeyError, RecursionError):
        event = None
    if event is None or not all(isinstance(text, str) for text in event[1:4]):
        raise InputError(f"{EVENTS} must carry JSON objects with a name, not {text[:80]!r}")
    return event
