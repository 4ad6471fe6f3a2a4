"""The bins of a point or a cross that one trace hits."""

import numpy as np

from cdv_bench.check.chunk import Chunk, Reader
from cdv_bench.check.logic import Rows
from cdv_bench.check.sources import event_test
from cdv_bench.check.verdict import Failure
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Trace
from cdv_bench.cover.functional import Cover

_SAMPLES_KEPT = 64


class Sampler:
    """Collects the bins that one trace hits, fed in chunks of any size.

    `samples` has the first few hits in order, each with its time in seconds.
    """

    def __init__(self, cover: Cover) -> None:
        self.samples: list[tuple[float, str]] = []
        self._cover = cover
        self._first_hits: dict[str, int] = {}
        self._reader = Reader()
        self._names = () if cover.at is None else cover.at.needs.events

    def feed(self, chunk: Trace) -> None:
        for block in self._reader.blocks(chunk):
            self._sample(block)

    def _sample(self, chunk: Chunk) -> None:
        rows, events = self._moments(chunk)
        axes = [
            axis.sort(events, np.arange(len(rows)))
            if events and axis.tells_apart(self._names)
            else axis.sort(chunk, rows)
            for axis in self._cover.members.values()
        ]
        for time, *labels in zip(chunk.times[rows].tolist(), *axes, strict=True):
            if None not in labels:
                self._hit("/".join(labels), time)

    def _moments(self, chunk: Chunk) -> tuple[Rows, Chunk | None]:
        """The rows to sample. If events trigger it, a row for each, and they as a sample each."""
        if (at := self._cover.at) is None:
            self.samples, self._first_hits = [], {}
            return np.array([len(chunk.times) - 1]), None
        if not (fits := event_test(at)):
            return (chunk[at] > 0).nonzero()[0], None
        found = [
            n for n, event in enumerate(chunk.events) if event.name in self._names and fits(event)
        ]
        apart = [chunk.events[n]._replace(time=time) for time, n in enumerate(found)]
        return chunk.sample_of_event[found], Chunk(
            np.arange(len(found)), {}, apart
        ) if found else None

    def _hit(self, name: str, time: int) -> None:
        self._first_hits.setdefault(name, time)
        if len(self.samples) < _SAMPLES_KEPT:
            self.samples.append((time / SECOND, name))

    def finish(self) -> list[str]:
        """The legal bins that were hit, in the order of their first hits."""
        cover = self._cover
        return [
            hit for hit in self._first_hits if hit not in cover.ignored and hit not in cover.illegal
        ]

    @property
    def failure(self) -> Failure | None:
        """The first hit of an illegal bin."""
        for hit, time in self._first_hits.items():
            if reason := self._cover.illegal.get(hit):
                cause = f"the illegal bin {hit} of {self._cover.name} was hit: {reason}"
                return Failure(time=time / SECOND, cause=cause)
        return None
