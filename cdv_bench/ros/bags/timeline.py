"""Messages that come at any time, turned into chunks of a trace in constant memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

import numpy as np

from cdv_bench.core.clock import NEVER, SECOND, nanos
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Event, Floats, Times, Trace
from cdv_bench.ros.bags.layout import TIMEOUT

CHUNK_SAMPLES = 4096
MAX_GAP_S = 24 * 3600


class Track:
    """Some signals that come in the same messages. Each row holds until the next, or `timeout`."""

    def __init__(self, columns: Sequence[str], timeout: int, is_periodic: bool) -> None:
        self.columns = columns
        self.times: list[int] = []
        self.rows: list[Sequence[float]] = []
        self._timeout = timeout
        self._is_periodic = is_periodic

    def backdate(self) -> None:
        """A recorder hears each topic a moment after it starts, which is no gap in the data."""
        if self._is_periodic and self.times and 0 < self.times[0] <= nanos(TIMEOUT):
            self.times.insert(0, 0)
            self.rows.insert(0, self.rows[0])

    def unsampled(self, grid: Times) -> Times:
        """When rows came that were replaced before the grid's next sample."""
        times = np.array(self.times[: bisect_right(self.times, grid[-1])], np.int64)
        cells = np.searchsorted(grid, times)
        return times[:-1][cells[:-1] == cells[1:]]

    def take(self, samples: Times) -> tuple[Times, Floats]:
        """For each sample, when its row came (-1 if none holds) and the row. Older rows go."""
        times = np.array([-NEVER, *self.times], np.int64)
        table = np.array([[np.nan] * len(self.columns), *self.rows], np.float64)
        places = np.searchsorted(times, samples, side="right") - 1
        spent = max(places[-1] - 1, 0)
        places[samples - times[places] > self._timeout] = 0
        del self.times[:spent], self.rows[:spent]
        return np.maximum(times[places], -1), table.T[:, places]


class Timeline:
    """Times are nanoseconds since the start. Samples are `step` apart, as in a simulation.

    Unless `is_simulated`, a faster topic adds samples, so that no message goes unjudged.
    """

    def __init__(self, columns: Iterable[str], step: int, feed: Callable[[Trace], None]) -> None:
        self.is_simulated = False
        self.tracks: list[Track] = []
        self.events: list[Event] = []
        self.reached = -step
        self.due = CHUNK_SAMPLES * step
        self._columns, self._step, self._feed = list(columns), step, feed

    def advance(self, time: int) -> None:
        """Feed every sample before `time`, up to which all messages are in."""
        if time - self.reached > MAX_GAP_S * SECOND:
            raise InputError(f"time jumps from {self.reached / SECOND:g} s to {time / SECOND:g} s")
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
        for track in self.tracks if self.reached < 0 else ():
            track.backdate()
        samples = np.unique(np.concatenate([grid, *(each.unsampled(grid) for each in self.tracks)]))
        return samples[samples > max(self.reached, -1)]

    def _signals(self, samples: Times) -> dict[str, Floats]:
        """Where two tracks carry one signal, the later message counts."""
        signals = dict.fromkeys(self._columns, np.full(len(samples), np.nan))
        heard: dict[str, Times] = {}
        for track in self.tracks:
            times, table = track.take(samples)
            for name, values in zip(track.columns, table, strict=True):
                if name in heard:
                    values = np.where(times > heard[name], values, signals[name])
                signals[name], heard[name] = values, np.maximum(times, heard.get(name, times))
        return signals
