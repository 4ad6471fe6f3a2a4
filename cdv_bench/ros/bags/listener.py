"""From the messages of a bag or of a live graph to a trace."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cdv_bench.check.needs import Needs
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import BENCH, CALL, CONTROLLER, STATE, Event, Trace
from cdv_bench.ros.bags.layout import CLOCK, EVENTS, SIGNALS
from cdv_bench.ros.bags.reader import Bag, Message
from cdv_bench.ros.bags.signal_map import Entry
from cdv_bench.ros.bags.subject import Subject
from cdv_bench.ros.bags.taps import EventTap, SignalTap, Tap, Taps, columns_of
from cdv_bench.ros.bags.timeline import Timeline, Track

Handler = Callable[[int, Any], None]
_BATCH = 10_000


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
        self._supplied: set[str] = set()
        self._parties: dict[str, tuple[str, str]] = {}

    def offer(self, topic: str, kind: str) -> bool:
        """Whether this topic is wanted."""
        taps = self.taps.by_topic.get(topic, [])
        handlers = [self._handler(topic, kind, tap) for tap in taps]
        handlers += [self._set_clock] * (topic == CLOCK and self._follows_clock)
        if handlers:
            self.handlers[topic] = handlers
        return bool(handlers)

    def hear(self, messages: Iterable[Message]) -> None:
        timeline, handlers = self.timeline, self.handlers
        for time, topic, message in messages:
            if (now := self.pass_to(time)) > timeline.due:
                timeline.advance(now)
            for handler in handlers[topic]:
                handler(now, message)

    def play(self, bag: Bag) -> Iterator[None]:
        """Hear a whole bag, pausing now and then so that the caller can use what was fed."""
        self.start, self.timeline.is_simulated = bag.start, bag.start == 0 and SIGNALS in bag.topics
        if self._follows_clock and CLOCK not in bag.topics:
            raise InputError(f"has no {CLOCK} topic to take the time from", Where(bag.path))
        with bag.blamed():
            messages = bag.messages(
                {topic for topic, kind in bag.topics.items() if self.offer(topic, kind)}
            )
            while first := next(messages, None):
                self.hear(chain([first], islice(messages, _BATCH)))
                yield
            self.timeline.finish(self.pass_to(bag.end))
        yield

    def pass_to(self, time: int) -> int:
        """The trace's time at that moment. It never goes back."""
        if self.start is not None and not self._follows_clock and time - self.start > self.now:
            self.now = time - self.start
        return self.now

    def absent(self, needs: Needs) -> dict[str, list[str]]:
        """By topic, the names that it should have supplied and has not."""
        missing: dict[str, list[str]] = {}
        for name in dict.fromkeys([*columns_of(needs), *needs.events]):
            if name not in self._supplied:
                missing.setdefault(self.taps.topic_of(name), []).append(name)
        return missing

    def _handler(self, topic: str, kind: str, tap: Tap) -> Handler:
        if tap.type not in (None, kind):
            raise InputError(f"{topic} carries {kind}, and the bench expects {tap.type}")
        if tap.is_certain or (self.timeline.is_simulated and topic != SIGNALS):
            self._supplied.update(tap.names)
        if isinstance(tap, SignalTap):
            return partial(self._add_row, tap, {})
        return partial(self._add_event, tap) if tap.value else self._add_described_event

    def _add_row(self, tap: SignalTap, tracks: dict[Any, Track], time: int, message: Any) -> None:
        columns, row = tap.read(message)
        if (track := tracks.get(columns)) is None:
            track = tracks[columns] = Track(columns, nanos(tap.timeout), tap.is_periodic)
            self.timeline.tracks.append(track)
            self._supplied.update(columns)
        track.times.append(time)
        track.rows.append(row)

    def _add_event(self, tap: EventTap, time: int, message: Any) -> None:
        name = tap.names[0]
        channel = self._subject.channels.get(name)
        usual = self._subject.parties(channel) if channel else _parties(name)
        sender, receiver = self._parties.pop(name, usual)
        self.timeline.events.append(Event(time, sender, receiver, name, tap.value(message)))  # type: ignore[misc]

    def _add_described_event(self, time: int, message: Any) -> None:
        event = _described(time, message["data"])
        if event.name in self._subject.channels:
            self._parties[event.name] = event.sender, event.receiver
        elif event.name not in self.taps.mapped:
            self.timeline.events.append(event)

    def _set_clock(self, time: int, message: Any) -> None:
        clock = nanos(message["clock"])
        self._first_clock = clock if self._first_clock is None else self._first_clock
        self.now = max(self.now, clock - self._first_clock)


def _parties(name: str) -> tuple[str, str]:
    return CONTROLLER if name in (STATE, CALL) else BENCH, BENCH


def _described(time: int, text: str) -> Event:
    try:
        fields = json.loads(text)
        sender, receiver = _parties(fields["name"])
        event = Event(time, **{"sender": sender, "receiver": receiver, **fields})
    except (ValueError, TypeError, KeyError, RecursionError):
        event = None
    if event is None or not all(isinstance(each, str) for each in event[1:4]):
        raise InputError(f"{EVENTS} must carry JSON objects with a name, not {text[:80]!r}")
    return event


def bag_events(path: Path, bench: Any) -> Iterator[Event]:
    """The events in a bag, as a trace of the same run would have them."""
    subject, chunks = Subject.of(bench), list[Trace]()
    needs = Needs(events={each.name: each.where for each in bench.channels if not each.sampled})
    listener = Listener(subject, needs, (), chunks.append)
    with Bag(path) as bag:
        for _ in listener.play(bag):
            while chunks:
                yield from chunks.pop(0).events
