"""What happened in a test: timestamped events, and signals sampled on one time base."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import methodcaller
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cdv_bench.core.channel import Plain

Floats = NDArray[np.float64]
Times = NDArray[np.int64]

_PLAIN = methodcaller("tolist")  # of NumPy's arrays and numbers

CONTROLLER = "controller"
BENCH = "bench"

# Events that the framework records itself. Any other name is a channel's, or a bench's own.
ACTION = "action"  # value: the abstract action that begins
STATE = "state"  # value: the smach state that the controller enters
CALL = "call"  # value: the controller's function that is called
HELD = "held"  # value: the channel and value of a message that a gate held back


class Event(NamedTuple):
    """Who told whom what, and when (in nanoseconds). The value is JSON-like."""

    time: int
    sender: str
    receiver: str
    name: str
    value: Plain = None


class Labels(NamedTuple):
    """A name at each sample, such as that of the nearest limb: `names[int(numbers[row])]`."""

    numbers: Floats
    names: Sequence[str]


def label_column(signal: str, subject: str) -> str:
    """The name of the labels that say more of a signal, such as which `links` it is about."""
    return f"{signal}:{subject}"


@dataclass(frozen=True)
class Trace:
    """A whole trace, or one chunk of it.

    `times`, in nanoseconds, rise strictly, and every signal has one value for each; NaN means
    unknown. Events are in time order. An event belongs to the first sample at or after it, and to
    that sample's chunk. `labels` only explain signals, and no verdict depends on them. Images and
    clouds are not kept: `checksums` has one number for each sampled channel that carried some.
    """

    times: Times
    signals: Mapping[str, Floats]
    events: Sequence[Event] = ()
    labels: Mapping[str, Labels] = field(default_factory=dict, kw_only=True)
    checksums: Mapping[str, int] = field(default_factory=dict, kw_only=True)

    def chunks(self, samples: int) -> Iterator["Trace"]:
        """The same trace in pieces of at most `samples` samples."""
        rows = self.event_rows()
        for start in range(0, len(self.times), samples):
            part = slice(start, start + samples)
            first, last = np.searchsorted(rows, (part.start, part.stop))
            signals = {name: column[part] for name, column in self.signals.items()}
            labels = {key: Labels(at[part], names) for key, (at, names) in self.labels.items()}
            yield Trace(self.times[part], signals, self.events[first:last], labels=labels)

    def event_rows(self) -> NDArray[np.intp]:
        """The sample that each event belongs to."""
        return np.searchsorted(self.times, [event.time for event in self.events])

    def digest(self) -> str:
        """A hash of every bit of the times, signals and events, and of the checksums."""
        digest = hashlib.sha256(self.times.tobytes())
        for name in sorted(self.signals):
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(self.signals[name]).data)
        digest.update(json.dumps(self.events, sort_keys=True, default=_PLAIN).encode())
        for name in sorted(self.checksums):
            digest.update(f"{name}={self.checksums[name]}".encode())
        return digest.hexdigest()[:32]


def held(times: Times, changed_at: Sequence[int], values: Sequence[float]) -> Floats:
    """A value that holds between changes, sampled at `times`. NaN before the first change."""
    starts = np.searchsorted(times, changed_at)
    levels = np.concatenate(([np.nan], as_given(values)))
    return np.repeat(levels, np.diff(starts, prepend=0, append=len(times)))


def as_given(values: ArrayLike) -> Floats:
    """Values that were published or set. A NaN among them gets a sign, for `is_unset` to see."""
    return np.where(np.isnan(values), -np.nan, values)


def is_unset(values: Floats) -> NDArray[np.bool_]:
    """Where a signal has no value yet, as against having been given a NaN."""
    return np.isnan(values) & ~np.signbit(values)
