"""Watching what reaches the controller, whoever sent it and whatever it went through."""

from array import array
from collections.abc import Iterator
from math import inf, isfinite, isnan
from operator import sub
from statistics import median

import numpy as np

from cdv_bench.bench import Bench
from cdv_bench.check.sources import signal
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.cover.deliveries import (
    FAR_OUT,
    LATE,
    LATE_AFTER,
    OUT_OF_RANGE,
    SILENT,
    STALE,
    UNKNOWN,
    Delivered,
)
from cdv_bench.parts.failure import Failure
from cdv_bench.parts.faults import Stuck
from cdv_bench.parts.people import Person
from cdv_bench.run.own_code import is_library
from cdv_bench.run.prospects import Senders
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

_MISSED = 1.5  # periods between two readings, which means that one is missing
_MISSED_UNTIMED = 2.5  # usual gaps, where no rate is declared and the sender may be uneven
_MOST_WORDS = 50  # kept of one test, since some texts never repeat
_SPOT_CHECK = 64  # one sound message in so many is read through, which costs as much as making it
_LIMITS = (("ranges", "range_min", "range_max"), ("range", "min_range", "max_range"))


class Deliveries(Part["list[Receipt]"]):
    """Follows every input channel. It adds nothing to the trace."""

    def __init__(self, bench: Bench) -> None:
        inputs = (channel for channel in bench.channels if channel.direction == "input")
        self._plans = [_Plan(bench, Senders(bench, channel)) for channel in inputs]

    def start(self, stage: Stage) -> "list[Receipt]":
        return [Receipt(plan, stage) for plan in self._plans]

    def of(self, stage: Stage) -> dict[str, Delivered]:
        """By channel, once the test is over."""
        return {receipt.channel: receipt.delivered() for receipt in stage[self]}


class _Plan:
    """How one channel is watched in every test."""

    def __init__(self, bench: Bench, senders: Senders) -> None:
        self.channel, self.period = senders.channel, senders.period
        faults = senders.faults
        # A camera sends on several channels, and its faults' signals are named after the first.
        name = next((feed.channel for feed in senders.feeds if feed.faults), "")
        self.faulty = signal(f"{name}.faulty") if faults else None
        self.has_own_fault = not all(is_library(type(fault)) for fault in faults.values())
        self.reads_all = not (self.channel.sampled and senders.spoils_only_in_bursts)
        # What a message itself cannot show: a frozen number, or a value that the user calls wrong.
        self.told = [(STALE, signal(key)) for key, f in faults.items() if isinstance(f, Stuck)]
        self.told += [
            (kind, signal(f"{name}.{kind}"))
            for fault in faults.values()
            if isinstance(fault, Failure) and senders.payload not in ("flag", "picture", "text")
            for kind in fault.kinds
            if kind in (UNKNOWN, OUT_OF_RANGE)
        ]
        people = (part for part in bench.parts if isinstance(part, Person))
        self.speakers = {person.model for person in people if person.voice in senders.feeds}


class Receipt:
    """One channel in one test. Times are in nanoseconds."""

    def __init__(self, plan: _Plan, stage: Stage) -> None:
        self.channel, self._plan, self._stage = plan.channel.name, plan, stage
        self._line = line = stage.bus[self.channel]
        self._told = [(kind, stage.reader(is_on)) for kind, is_on in plan.told]
        self._times: list[int] = []
        self._numbers: list[float] = []
        self._words: set[str] = set()
        self._kinds: dict[str, float] = {}
        self._first_age = 0
        self._newest_stamp = -inf
        clock, values, times, numbers = stage.clock, stage.values, self._times, self._numbers
        faulty = stage.reader(plan.faulty) if plan.faulty is not None else None
        reads_all, has_own_fault = plan.reads_all, plan.has_own_fault
        age, previous, suspect_until = -1, None, -1

        def arrive(message: Plain) -> None:
            """It runs at every reading, so the usual one is only counted."""
            nonlocal age, previous, suspect_until
            now = clock.now
            if line.age != age:
                self._note_age(now, line.age, age)
                age = line.age
            if faulty and faulty(values) > 0:
                suspect_until = now + age  # what the fault has sent may still be on its way
                self._ask_faults(has_own_fault and message is previous)
            if type(message) is float:
                numbers.append(message)
            elif type(message) is not bool and (
                reads_all or now <= suspect_until or not len(times) % _SPOT_CHECK
            ):
                self._read(message, now)
            times.append(now)
            previous = message

        line.subscribers.append(arrive)

    def delivered(self) -> Delivered:
        numbers = np.array(self._numbers)
        for kind in _flaws(numbers, infinity_is_sound=False):
            self._note(kind)
        if (silence := self._silence()) is not None:
            self._note(SILENT, silence / SECOND)
        finite = numbers[np.isfinite(numbers)]
        return Delivered(
            count=len(self._times),
            kinds=self._kinds,
            span=(finite.min(), finite.max()) if finite.size else None,
            words=sorted(self._words) if len(self._words) <= _MOST_WORDS else None,
        )

    def _note(self, kind: str, seconds: float = 0.0) -> None:
        self._kinds[kind] = max(self._kinds.get(kind, 0.0), round(seconds, 6))

    def _note_age(self, now: int, age: int, last_age: int) -> None:
        if not self._times:
            self._first_age = age
        if self._times and now > self._times[-1] and now - age == self._times[-1] - last_age:
            self._note(STALE, age / SECOND)
        elif age > nanos(LATE_AFTER):
            self._note(LATE, age / SECOND)

    def _ask_faults(self, is_repeated: bool) -> None:
        for kind, is_on in self._told:
            if is_on(self._stage.values) > 0:
                self._note(kind)
        if is_repeated and not isinstance(self._line.latest, bool | str):
            self._note(STALE)

    def _read(self, message: Plain, now: int) -> None:
        if isinstance(message, dict) and message.keys() == {"data"}:
            message = message["data"]
        if isinstance(message, str):
            if len(self._words) <= _MOST_WORDS:
                self._words.add(message)
        elif isinstance(message, float | int | np.number):
            self._numbers += [] if isinstance(message, bool) else [float(message)]
        else:
            self._read_stamp(message, now)
            if not (UNKNOWN in self._kinds and OUT_OF_RANGE in self._kinds):
                for kind in _flaws(message, infinity_is_sound=self._plan.channel.field == "ranges"):
                    self._note(kind)

    def _read_stamp(self, message: Plain, now: int) -> None:
        header = message.get("header") if isinstance(message, dict) else None
        stamp = header.get("stamp") if isinstance(header, dict) else None
        if not (isinstance(stamp, float | int) and stamp > 0):
            return
        age = now / SECOND - stamp
        if stamp == self._newest_stamp and now > self._times[-1]:
            self._note(STALE, age)
        elif age > LATE_AFTER + 1e-6 and not self._line.age:
            self._note(LATE, age)
        self._newest_stamp = stamp

    def _silence(self) -> float | None:
        """The longest, if a reading was missed, a word was lost, or nothing came at all."""
        times, plan, end = self._times, self._plan, self._stage.clock.now
        period = plan.period and plan.period * SECOND
        if not times:
            return None if period and end <= _MISSED * period + self._line.latency else end
        if not (period or plan.channel.sampled):
            events = self._stage.bus.events if plan.speakers else ()
            due = end - self._line.age  # later words may still be on their way
            said = (e for e in events if e.name == "said" and e.sender in plan.speakers)
            return 0 if sum(event.time < due for event in said) > len(times) else None
        gaps = [*map(sub, times[1:], times)]
        longest = max(times[0] - self._first_age, end - times[-1], *gaps)
        if period:
            return longest if longest > _MISSED * period else None
        return longest if not gaps or longest > _MISSED_UNTIMED * median(gaps) else None


def _flaws(part: Plain, infinity_is_sound: bool) -> Iterator[str]:
    """The kinds that a message's numbers show. A ranging sensor says `no return` by infinity."""
    if isinstance(part, float):
        if not (abs(part) < FAR_OUT or (infinity_is_sound and abs(part) == inf)):
            yield UNKNOWN if isnan(part) else OUT_OF_RANGE
    elif isinstance(part, dict):
        yield from _flaws_of_fields(part)
    elif isinstance(part, list | tuple):
        for item in part:
            if type(item) is not float or not -FAR_OUT < item < FAR_OUT:
                yield from _flaws(item, infinity_is_sound)
    elif isinstance(part, np.ndarray | array | np.floating):
        numbers: Plain = np.asarray(part)
        for column in numbers.dtype.names or ():
            yield from _flaws(numbers[column], True)
        if numbers.dtype.kind == "f" and not (np.abs(numbers) < FAR_OUT).all():
            yield from [UNKNOWN] if np.isnan(numbers).any() else ()
            measured = numbers[np.isfinite(numbers)] if infinity_is_sound else numbers
            yield from [OUT_OF_RANGE] if (np.abs(measured) >= FAR_OUT).any() else ()


def _flaws_of_fields(message: dict[str, Plain]) -> Iterator[str]:
    for key, least, most in _LIMITS:
        if key in message and isfinite(message.get(most, inf)):
            ranges = np.asarray(message[key], np.float32)
            limits = np.array([message.get(least, 0.0), message[most]], np.float32)
            beyond = ((ranges < limits[0]) | (ranges > limits[1])) & np.isfinite(ranges)
            yield from [OUT_OF_RANGE] if beyond.any() else ()
            yield from [UNKNOWN] if np.isnan(ranges).any() else ()
            return
    if message.get("encoding") == "32FC1" and isinstance(message.get("data"), np.ndarray):
        yield from _flaws(np.ravel(message["data"]).view(np.float32), True)
    elif message.get("is_dense") is False:
        yield UNKNOWN
    else:
        for key, value in message.items():
            is_plain = type(value) is str or (type(value) is float and -FAR_OUT < value < FAR_OUT)
            if not (is_plain or key == "header" or key.endswith("covariance")):
                yield from _flaws(value, key == "data" and "width" in message)
