"""Messages that come at any time, turned into chunks of a trace in constant memory."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

import numpy as np
from rosbags.interfaces.typing import Typesdict

from cdv_bench.core.clock import NEVER, SECOND, nanos
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Event, Floats, Times, Trace, as_given
from cdv_bench.ros.bags.batches import Places, batches
from cdv_bench.ros.bags.layout import TIMEOUT
from cdv_bench.ros.bags.taps import SignalTap

CHUNK_SAMPLES = 4096  # enough to spread the cost of a call to each monitor
MAX_GAP_S = 24 * 3600  # a longer gap is a clock's jump, and filling it would take very long
_BATCH_BYTES = 2**21  # enough for NumPy's work to outweigh Python's, in little memory


class Timeline:
    """Times are nanoseconds since the start. Samples are `step` apart, as in a simulation.

    Unless `is_simulated`, a faster topic adds samples, so that no message goes unjudged.
    """

    def __init__(self, columns: Iterable[str], step: int, feed: Callable[[Trace], None]) -> None:
        self.is_simulated = False
        self.inlets: list[Inlet] = []
        self.events: list[Event] = []
        self.reached = -step
        self.due = CHUNK_SAMPLES * step
        self._columns, self._step, self._feed = list(columns), step, feed

    def tracks(self) -> list["Track"]:
        return [track for inlet in self.inlets for track in inlet.tracks.values()]

    def advance(self, time: int) -> None:
        """Feed every sample before `time`, up to which all messages are in."""
        if time - self.reached > MAX_GAP_S * SECOND:
            raise InputError(f"time jumps from {self.reached / SECOND:g} s to {time / SECOND:g} s")
        for inlet in self.inlets:
            inlet.decode()
        while (first := self.reached + self._step) < time:
            end = min(time, first + CHUNK_SAMPLES * self._step)
            self._feed(self._chunk(np.arange(first, end, self._step, dtype=np.int64)))
        self.due = time + CHUNK_SAMPLES * self._step

    def finish(self, end: int) -> None:
        self.advance(end + self._step)

    def _chunk(self, grid: Times) -> Trace:
        samples = self._samples(grid)
        self.reached = int(grid[-1])
        count = bisect_right(self.events, self.reached, key=itemgetter(0))
        events, self.events[:] = self.events[:count], self.events[count:]
        return Trace(samples, self._signals(samples), events)

    def _samples(self, grid: Times) -> Times:
        if self.is_simulated:
            return grid
        for track in self.tracks() if self.reached < 0 else ():
            track.backdate()
        between = (track.unsampled(grid) for track in self.tracks())
        samples = np.unique(np.concatenate([grid, *between]))
        return samples[samples > max(self.reached, -1)]

    def _signals(self, samples: Times) -> dict[str, Floats]:
        """Where two tracks carry one signal, the later message counts."""
        signals = dict.fromkeys(self._columns, np.full(len(samples), np.nan))
        heard: dict[str, Times] = {}
        for track in self.tracks():
            times, table = track.take(samples)
            for name, values in zip(track.columns, table, strict=True):
                if name in heard:
                    values = np.where(times > heard[name], values, signals[name])
                signals[name] = values
                heard[name] = np.maximum(times, heard[name]) if name in heard else times
        return signals


class Track:
    """Signals that come in the same messages. Each value holds until the next, or `timeout`."""

    def __init__(self, columns: Sequence[str], timeout: int, is_periodic: bool) -> None:
        self.columns = columns
        self._timeout = timeout
        self._is_periodic = is_periodic
        # The first entry is what stands wherever no message does.
        self._times = np.array([-NEVER])
        self._table = np.full((len(columns), 1), np.nan)

    def extend(self, times: Times, table: Floats) -> None:
        """`table` has a row for each signal. Those of one instant are put 1 ns apart."""
        order = np.arange(len(self._times) + len(times))
        latest = np.concatenate([self._times, times]) - order
        self._times = np.minimum.accumulate(latest[::-1])[::-1] + order
        self._table = np.concatenate([self._table, table], axis=1)

    def backdate(self) -> None:
        """A recorder hears each topic a moment after it starts, which is no gap in the data."""
        if self._is_periodic and 0 < self._times[1] <= nanos(TIMEOUT):
            self._times = np.insert(self._times, 1, 0)
            self._table = np.insert(self._table, 1, self._table[:, 1], axis=1)

    def unsampled(self, grid: Times) -> Times:
        """When values came that were replaced before the grid's next sample."""
        times = self._times[self._times <= grid[-1]]
        cells = np.searchsorted(grid, times)
        return times[:-1][cells[:-1] == cells[1:]]

    def take(self, samples: Times) -> tuple[Times, Floats]:
        """For each sample, when its values came and what they are. Older ones are forgotten."""
        times, table = self._times, self._table
        places = np.searchsorted(times, samples, side="right") - 1
        kept = np.r_[0, max(places[-1], 1) : len(times)]
        places[samples - times[places] > self._timeout] = 0
        self._times, self._table = times[kept], table[:, kept]
        return times[places], table.take(places, axis=1)


class Inlet:
    """Collects one topic's messages as bytes, and decodes them into tracks many at a time."""

    def __init__(
        self, definitions: Typesdict, kind: str, taps: Sequence[SignalTap], is_trace: bool = False
    ) -> None:
        """`is_trace` marks a simulation's own signals, whose NaNs already have their signs."""
        self._is_trace = is_trace
        self.tracks: dict[tuple[int, tuple[str, ...]], Track] = {}
        self._definitions, self._kind, self._taps = definitions, kind, taps
        self._times: list[int] = []
        self._raws: list[bytes] = []
        self._size = 0

    def add(self, time: int, raw: bytes) -> None:
        self._times.append(time)
        self._raws.append(raw)
        self._size += len(raw)
        if self._size > _BATCH_BYTES:
            self.decode()

    def decode(self) -> None:
        pieces = defaultdict(list)
        for places, batch in batches(self._definitions, self._kind, self._raws):
            for index, tap in enumerate(self._taps):
                with np.errstate(all="ignore"):
                    columns, values = tap.read(batch)
                if columns:
                    pieces[index, columns].append((places, _table(values, len(places))))
        for key, found in pieces.items():
            orders, tables = zip(*found, strict=True)
            self._extend(key, np.concatenate(orders), np.concatenate(tables, axis=1))
        self._times, self._raws, self._size = [], [], 0

    def _extend(self, key: tuple[int, tuple[str, ...]], places: Places, table: Floats) -> None:
        if key not in self.tracks:
            tap = self._taps[key[0]]
            self.tracks[key] = Track(key[1], nanos(tap.timeout), tap.is_periodic)
        order, table = np.argsort(places), table if self._is_trace else as_given(table)
        self.tracks[key].extend(np.array(self._times)[places[order]], table.take(order, axis=1))


def _table(values: Sequence[Floats], count: int) -> Floats:
    table = np.empty((len(values), count))
    for row, value in zip(table, values, strict=True):
        row[:] = value
    return table
