"""The numbers that a topic has carried, kept until the timeline has sampled them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from cdv_bench.core.clock import NEVER, nanos
from cdv_bench.core.trace import Floats, Times, as_given
from cdv_bench.ros.bags.batches import Places, batches
from cdv_bench.ros.bags.layout import TIMEOUT
from cdv_bench.ros.bags.taps import SignalTap

_BATCH_BYTES = 2**21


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
        self, definitions: Any, kind: str, taps: Sequence[SignalTap], is_trace: bool = False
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


def _table(values: Sequence[Any], count: int) -> Floats:
    table = np.empty((len(values), count))
    for row, value in zip(table, values, strict=True):
        row[:] = value
    return table
