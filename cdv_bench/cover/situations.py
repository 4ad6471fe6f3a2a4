"""What the controller was doing at each time of a test, and what went on around it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import ACTION, CONTROLLER, STATE, Event, Trace
from cdv_bench.cover.conditions import Condition

_MOST_SPELLS = 32  # of one label, so that a result stays small whatever is published
_MOST_WORDS = 24  # of one event; with more, its text is a log and not a set of words
_LONGEST_WORD = 40  # characters


class Spell(NamedTuple):
    """Something that held from `start` to `end`, in simulated seconds. An event has no length."""

    label: str
    start: float
    end: float


class Feedback(BaseModel):
    """What a loop can steer by, besides verdicts and coverage. It is kept only where one asks.

    `modes` are the controller's smach states, or else the last word on each of its outputs.
    `stimuli` are the bench's events and the signals that its parts turn on and off, such as a
    sensor's faults. `conditions` are empty for a controller in another process.
    """

    modes: list[Spell] = []
    stimuli: list[Spell] = []
    conditions: dict[int, Condition] = {}


def modes_in(trace: Trace) -> list[Spell]:
    own = [event for event in trace.events if event.sender == CONTROLLER]
    told = [event for event in own if event.name == STATE]
    told = told or [event for event in own if isinstance(event.value, str | bool)]
    spells: list[Spell] = []
    current: dict[str, int] = {}  # the place of each output's latest spell
    for event, label in _labelled(told):
        at, time = current.get(event.name), _seconds(event.time)
        if at is not None:
            if spells[at].label == label:  # a mode that is published again and again is one spell
                continue
            spells[at] = spells[at]._replace(end=time)
        current[event.name] = len(spells)
        spells.append(Spell(label, time, _seconds(trace.times[-1])))
    return _thinned(spells)


def stimuli_in(trace: Trace, signals: Iterable[str]) -> list[Spell]:
    """Of the `signals`, only those that are true or false count."""
    events = [e for e in trace.events if e.sender != CONTROLLER and e.name != ACTION]
    spells = [Spell(label, _seconds(e.time), _seconds(e.time)) for e, label in _labelled(events)]
    spells += [spell for name in signals for spell in _while_true(trace, name)]
    return _thinned(sorted(spells, key=lambda spell: spell.start))


def _labelled(events: list[Event]) -> list[tuple[Event, str]]:
    words = [
        str(e.value)[:_LONGEST_WORD] if isinstance(e.value, str | bool) else "" for e in events
    ]
    pairs = list(zip(events, words, strict=True))
    sizes = Counter(name for name, _ in {(event.name, word) for event, word in pairs})
    return [
        (event, f"{event.name}={word}" if word and sizes[event.name] <= _MOST_WORDS else event.name)
        for event, word in pairs
    ]


def _while_true(trace: Trace, name: str) -> Iterator[Spell]:
    values = trace.signals[name]
    is_on = values == 1
    if is_on.any() and not is_on.all() and not (values[~is_on] > 0).any():
        edges = np.flatnonzero(np.diff(is_on, prepend=False, append=False))
        times = trace.times[np.minimum(edges[: 2 * _MOST_SPELLS], len(values) - 1)]
        yield from (Spell(name, *map(_seconds, pair)) for pair in times.reshape(-1, 2))


def _thinned(spells: Iterable[Spell]) -> list[Spell]:
    seen: Counter[str] = Counter()
    kept = []
    for spell in spells:
        seen[spell.label] += 1
        if seen[spell.label] <= _MOST_SPELLS:
            kept.append(spell)
    return kept


def _seconds(nanoseconds: int) -> float:
    return int(nanoseconds) / SECOND
