"""Where expressions start: the trace's columns, its events and its clock."""

import math
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, cast

import numpy as np

from cdv_bench.check import temporal
from cdv_bench.check.chunk import Chunk, Memory
from cdv_bench.check.logic import FALSE, TRUE
from cdv_bench.check.needs import Needs
from cdv_bench.check.node import pointwise
from cdv_bench.check.signals import Condition, Signal, Value, condition, number, running
from cdv_bench.core.channel import pick
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.core.trace import CALL, STATE, Floats

ANY: Any = ...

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

    It holds between changes. Before the first it is `initial`, or else unknown.
    """
    values = column(_name(name), Needs(columns={name: caller()}), unit)
    if initial is None:
        return values
    fill, once = (
        partial(_fill_start, initial),
        lambda value: initial if math.isnan(value) else value,
    )
    return Signal("{}", (values,), fill, once, unit=unit, identity=initial)


def _fill_start(initial: float, chunk: Chunk, memory: Memory, values: Floats) -> Floats:
    if memory:
        return values
    waiting = np.logical_and.accumulate(np.isnan(values))
    if not waiting[-1]:
        memory["known"] = True
    return np.where(waiting, initial, values)


def _name(name: str) -> str:
    if not isinstance(name, str) or not name:
        raise InputError(f"expected a name, not {name!r}", caller())
    return name


def matches(wanted: Any, value: Any) -> bool:
    """Whether a value fits: ANY, a predicate, a set of choices, some of its fields, or itself."""
    if wanted is ANY:
        return True
    if callable(wanted):
        return bool(wanted(value))
    if isinstance(wanted, Set):
        return any(matches(one, value) for one in wanted)
    if isinstance(wanted, Mapping) and isinstance(value, Mapping):
        return all(key in value and matches(part, value[key]) for key, part in wanted.items())
    if isinstance(wanted, list | tuple) or isinstance(value, np.ndarray):
        return np.array_equal(wanted, value)
    return bool(wanted == value)


def _spelt(wanted: Any) -> str:
    if isinstance(wanted, Set):
        return " or ".join(sorted(map(_spelt, wanted)))
    return getattr(wanted, "__name__", "a match") if callable(wanted) else repr(wanted)


@dataclass(frozen=True, eq=False, repr=False)
class Happening(Condition):
    """True at the samples that have a matching event. Its input counts them."""


def _happening(label: str, name: str, value: Any, sender: Any, needs: Needs) -> Happening:
    def tally(chunk: Chunk, memory: Memory) -> Floats:
        counts = np.zeros(len(chunk.times))
        for row, seen in chunk.events_by_name.get(name, ()):
            counts[row] += matches(value, seen.value) and matches(sender, seen.sender)
        return counts

    counts = Signal(label, (), tally, own_needs=needs, identity=(name, value, sender))
    any_here = pointwise(lambda counts: np.where(counts > 0, TRUE, FALSE))
    return Happening("{}", (counts,), any_here, name=label, identity="event", instant=True)


def event(name: str, value: Any = ANY, sender: Any = ANY) -> Condition:
    """A message on a channel, or an event that a part records.

    `value` and `sender` are each a value, a set of values, a dict of some fields, or a predicate.
    """
    label = _name(name) if value is ANY else f"{name} {_spelt(value)}"
    label += "" if sender is ANY else f" from {_spelt(sender)}"
    return _happening(label, name, value, sender, Needs(events={name: caller()}))


def _state_needs(states: tuple[str, ...]) -> Needs:
    return Needs(events={STATE: caller()}, states=dict.fromkeys(map(_name, states), caller()))


def entered(state: str, *others: str) -> Condition:
    """The controller's smach machine enters one of these states."""
    states = (state, *others)
    needs = _state_needs(states)
    return _happening(f"entered {' or '.join(states)}", STATE, {*states}, ANY, needs)


def in_state(state: str, *others: str) -> Condition:
    """The state that the controller entered last is one of these."""
    states = (state, *others)
    return _latest_is(f"in {' or '.join(states)}", STATE, "", {*states}, _state_needs(states))


def called(function: str) -> Condition:
    """The controller calls its function or method of this name, such as `Gripper.close`."""
    needs = Needs(events={CALL: caller()}, calls={_name(function): caller()})
    return _happening(f"{function}() called", CALL, function, ANY, needs)


def _hold_latest(
    name: str, path: str, convert: Callable[[Any], float], first: float
) -> Callable[[Chunk, Memory], Floats]:
    def part(value: Any) -> float:
        try:
            value = pick(value, path)
        except (LookupError, TypeError):
            return math.nan if math.isnan(first) else 0.0
        return convert(value)

    def over_chunk(chunk: Chunk, memory: Memory) -> Floats:
        found = chunk.events_by_name.get(name, ())
        rows, values = [row for row, _ in found], [part(seen.value) for _, seen in found]
        return temporal.hold(chunk, memory, rows, values, first)

    return over_chunk


def _latest_is(label: str, name: str, path: str, wanted: Any, needs: Needs) -> Condition:
    held = _hold_latest(name, path, lambda value: TRUE if matches(wanted, value) else FALSE, FALSE)
    return Condition(label, (), held, own_needs=needs, identity=("latest", name, path, wanted))


class Latest(Signal):
    """The last event's value: a number in arithmetic, and any value for `==` and `!=`."""

    __hash__ = Signal.__hash__

    def __eq__(self, other: Any) -> Condition:  # type: ignore[override]
        if isinstance(other, Signal):
            return super().__eq__(other)
        name, path = self.identity  # type: ignore[misc]
        return _latest_is(f"({self.label} is {_spelt(other)})", name, path, other, self.needs)  # type: ignore[has-type]


def latest(name: str, field: str = "") -> Signal:
    """The value of the last event of this name, or a dotted field of it."""
    held = _hold_latest(
        name, field, lambda value: float(value) if isinstance(value, Real) else math.nan, math.nan
    )
    label = f"latest {_name(name)}" + (field and f".{field}")
    return Latest(label, (), held, own_needs=Needs(events={name: caller()}), identity=(name, field))


def count(what: Signal, since: Value = False) -> Signal:
    """How often an event has happened or a condition has become true, so far or from `since`."""
    edges = condition(what).rises
    each = cast(Signal, edges.inputs[0]) if isinstance(edges, Happening) else number(edges)
    return running("count of {}", np.add, each, since)


def time_since(what: Signal) -> Signal:
    """Seconds since a condition was last true: 0 while it is, and infinite before it ever is."""
    return Signal("time since {}", (condition(what),), temporal.time_since, unit="s")
