"""Where expressions start: the trace's columns, its events and its clock."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import cast

import numpy as np

from cdv_bench.check import temporal
from cdv_bench.check.chunk import Chunk, Memory
from cdv_bench.check.logic import FALSE, TRUE, UNKNOWN, crisp
from cdv_bench.check.matching import ABSENT, ANY, LEFT_OUT, matches, mentions, part_of, spelt
from cdv_bench.check.needs import Needs
from cdv_bench.check.signals import Condition, Signal, Value, condition, number, running
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.core.trace import CALL, CONTROLLER, STATE, Event, Floats, is_unset

now = Signal("now", (), lambda chunk, _: chunk.times / SECOND, float, "now", unit="s")


def column(name: str, needs: Needs, unit: str = "") -> Signal:
    read = partial(_read_column, name, caller())
    return Signal(name, (), read, float, name, needs, unit=unit, identity="column")


def _read_column(name: str, where: Where, chunk: Chunk, memory: Memory) -> Floats:
    if name not in chunk.signals:
        raise unknown("signal", name, chunk.signals, where)
    return np.ascontiguousarray(chunk.signals[name], np.float64)


def signal(name: str, initial: float | None = None, unit: str = "") -> Signal:
    """A channel's value, a dotted field of it, or a value that a part sets.

    It holds between changes. Before the first it is `initial`, or else unknown. Plots show `unit`.
    """
    values = column(_name(name), Needs(columns={name: caller()}), unit)
    if initial is None:
        return values
    if not isinstance(initial, Real):
        raise InputError(f"initial must be a number, not {initial!r}", caller())
    fill, once = partial(_fill_start, initial), partial(_or_initial, initial)
    return Signal("{}", (values,), fill, once, unit=unit, identity=initial)


def _or_initial(initial: float, value: float) -> float:
    return initial if math.isnan(value) else value


def _fill_start(initial: float, chunk: Chunk, memory: Memory, values: Floats) -> Floats:
    if memory:
        return values
    waiting = np.logical_and.accumulate(is_unset(values))
    if not waiting[-1]:
        memory["known"] = True
    return np.where(waiting, initial, values)


def _name(name: str) -> str:
    if not isinstance(name, str) or not name:
        raise InputError(f"expected a name, not {name!r}", caller())
    return name


def _event_needs(name: str, path: str = "", value: object = ANY, sender: object = ANY) -> Needs:
    senders = (mention._replace(of_sender=True) for mention in mentions(name, "", sender))
    named = dict.fromkeys((*mentions(_name(name), path, value), *senders), caller())
    return Needs(events={name: caller()}, mentions=named)


@dataclass(frozen=True, eq=False, repr=False)
class Happening(Condition):
    """True at the samples that have an event that it `fits`."""

    fits: Callable[[Event], bool] = bool


def _happening(label: str, name: str, value: object, sender: object, needs: Needs) -> Happening:
    def fits(seen: Event) -> bool:
        fitting = seen.name == name and matches(sender, seen.sender)
        return fitting and matches(value, seen.value, _is_message(seen))

    def margins(chunk: Chunk, memory: Memory) -> Floats:
        return crisp(_tally([name], fits, chunk) > 0)

    same = (name, value, sender)
    return Happening(
        label, (), margins, own_needs=needs, name=label, identity=same, instant=True, fits=fits
    )


def _tally(names: Iterable[str], fits: Callable[[Event], bool], chunk: Chunk, *_: object) -> Floats:
    counts = np.zeros(len(chunk.times))
    for name in names:
        for row, seen in chunk.events_by_name.get(name, ()):
            counts[row] += fits(seen)
    return counts


def event_test(what: Signal) -> Callable[[Event], bool] | None:
    """Which events a condition stands for, if it is an `event` or several joined by `|`."""
    if isinstance(what, Happening):
        return what.fits
    parts = what.disjuncts if isinstance(what, Condition) else ()
    tests = [test for part in parts if (test := event_test(part))]
    only_events = 0 < len(tests) == len(parts)
    return (lambda seen: any(test(seen) for test in tests)) if only_events else None


def _is_message(event: Event) -> bool:
    """Only a message has defaults for the fields that it leaves out."""
    return CONTROLLER in (event.sender, event.receiver)


def event(name: str, value: object = ANY, sender: object = ANY) -> Condition:
    """A message on a channel, or an event that a part records.

    `value` and `sender` are each a value, a set of values, a dict of some fields, or a predicate.
    """
    label = name if value is ANY else f"{name} {spelt(value)}"
    label = label if sender is ANY else f"{label} from {spelt(sender)}"
    return _happening(label, name, value, sender, _event_needs(name, "", value, sender))


def entered(state: str, *others: str) -> Condition:
    """The controller's smach machine enters one of these states."""
    states = [*map(_name, (state, *others))]
    return event(STATE, {*states}).named(f"entered {' or '.join(states)}")


def in_state(state: str, *others: str) -> Condition:
    """The state that the controller entered last is one of these."""
    states = [*map(_name, (state, *others))]
    return _latest_is(f"in {' or '.join(states)}", STATE, "", {*states})


def called(function: str) -> Condition:
    """The controller calls its function or method of this name, such as `Gripper.close`."""
    needs = Needs(events={CALL: caller()}, calls={_name(function): caller()})
    return _happening(f"{function}() called", CALL, function, ANY, needs)


def _hold_latest(
    name: str, path: str, convert: Callable[[Plain, bool], float], first: float
) -> Callable[[Chunk, Memory], Floats]:
    def over_chunk(chunk: Chunk, memory: Memory) -> Floats:
        found = chunk.events_by_name.get(name, ())
        values = [convert(part_of(seen.value, path), _is_message(seen)) for _, seen in found]
        return temporal.hold(chunk, memory, [row for row, _ in found], values, first)

    return over_chunk


def _latest_is(label: str, name: str, path: str, wanted: object) -> Condition:
    def margin(value: Plain, defaults: bool) -> float:
        if value is ABSENT or (value is LEFT_OUT and not defaults):
            return UNKNOWN
        return TRUE if matches(wanted, value, defaults) else FALSE

    held, needs = _hold_latest(name, path, margin, FALSE), _event_needs(name, path, wanted)
    return Condition(label, (), held, own_needs=needs, identity=("latest", name, path, wanted))


class Latest(Signal):
    """The last event's value: a number in arithmetic, and any value for `==` and `!=`."""

    __hash__ = Signal.__hash__

    def __eq__(self, other: object) -> Condition:  # type: ignore[override]
        if isinstance(other, Signal):
            return super().__eq__(other)
        name, path = cast(tuple[str, str], self.identity)
        return _latest_is(f"({self.label} is {spelt(other)})", name, path, other)


def latest(name: str, field: str = "") -> Signal:
    """The value of the last event of this name, or a dotted field of it."""
    held, needs = _hold_latest(name, field, _as_number, math.nan), _event_needs(name, field)
    label = f"latest {name}" + (field and f".{field}")
    return Latest(label, (), held, own_needs=needs, identity=(name, field))


def _as_number(value: Plain, defaults: bool) -> float:
    if value is LEFT_OUT and defaults:
        return 0.0
    return float(value) if isinstance(value, Real | np.bool_) else math.nan


def count(what: Signal, since: Value = False) -> Signal:
    """How often an event has happened or a condition has become true, so far or from `since`."""
    edges = condition(what).rises
    reset = condition(since)
    if {edges.key, condition(what).key} & {part.key for part in (reset, *reset.disjuncts)}:
        cause = f"a count that starts afresh at each '{what}' never passes 1"
        raise InputError(f"{cause}; give since= what should clear it", caller())
    increments = number(edges)
    if fits := event_test(edges):  # several may fall in one sample
        tally = partial(_tally, edges.needs.events, fits)
        increments = Signal("{}", (edges,), tally, identity="events")
    return running("count of {}", np.add, increments, since)


def time_since(what: Signal) -> Signal:
    """Seconds since a condition was last true: 0 while it is, and infinite before it ever is."""
    return Signal("time since {}", (condition(what),), temporal.time_since, unit="s")
