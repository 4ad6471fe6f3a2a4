"""Messages that come at any time, turned into chunks of a trace in constant memory."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from operator import itemgetter

import numpy as np

from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Event, Floats, Times, Trace
from cdv_bench.ros.bags.tracks import Inlet, Track

CHUNK_SAMPLES = 4096
MAX_GAP_S = 24 * 3600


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

    def tracks(self) -> list[Track]:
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
        samples = np.unique(
            np.concatenate([grid, *(track.unsampled(grid) for track in self.tracks())])
        )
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
