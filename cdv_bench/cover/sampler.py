"""The bins of a point or a cross that one trace hits."""

from itertools import product

import numpy as np

from cdv_bench.check.chunk import Chunk, Reader
from cdv_bench.check.logic import Rows
from cdv_bench.check.sources import event_test
from cdv_bench.check.verdict import Failure
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Trace
from cdv_bench.cover.functional import Cover

_SAMPLES_KEPT = 64  # they are stored with every test, so their number is bounded
# Of one sample, by axis: the first bin that fits, and those that fit and are in an illegal bin.
_Firsts = tuple[str | None, ...]
_Fitting = tuple[tuple[str, ...], ...]


class Sampler:
    """Collects the bins that one trace hits, fed in chunks of any size.

    `samples` has the first few hits in order, each with its time in seconds.
    """

    def __init__(self, cover: Cover) -> None:
        self.samples: list[tuple[float, str]] = []
        self._cover = cover
        self._first_hits: dict[str, int] = {}
        self._reader = Reader()
        illegal = [name.split("/") for name in cover.illegal]
        self._suspects = [
            dict.fromkeys(labels[axis] for labels in illegal) for axis in range(len(cover.axes))
        ]
        self._chosen: dict[tuple[_Firsts, _Fitting], str | None] = {}
        self._reasons: dict[str, str] = {}  # of the illegal bins that were chosen
        self._names = () if cover.at is None else cover.at.needs.events

    def feed(self, chunk: Trace) -> None:
        for block in self._reader.blocks(chunk):
            self._sample(block)

    def _sample(self, chunk: Chunk) -> None:
        rows, events = self._moments(chunk)
        firsts, others = [], []
        for axis, suspects in zip(self._cover.members.values(), self._suspects, strict=True):
            apart = events and axis.tells_apart(self._names)
            place = (events, np.arange(len(rows))) if events and apart else (chunk, rows)
            firsts.append(axis.sort(*place))
            others.append(axis.fitting(*place, suspects))
        by_row = zip(*firsts, strict=True), zip(*others, strict=True)
        for time, labels, fitting in zip(chunk.times[rows].tolist(), *by_row, strict=True):
            if (labels, fitting) not in self._chosen:
                self._chosen[labels, fitting] = self._choose(labels, fitting)
            if name := self._chosen[labels, fitting]:
                self._hit(name, time)

    def _choose(self, firsts: _Firsts, fitting: _Fitting) -> str | None:
        """An illegal bin that a sample fits, or else the one made of each axis's first fit."""
        choices = [
            dict.fromkeys(filter(None, (first, *others))) or [None]
            for first, others in zip(firsts, fitting, strict=True)
        ]
        for labels in filter(any, product(*choices)):
            # An axis on which the sample has no bin cannot save it, if every bin there is illegal.
            spans = zip(labels, self._cover.axes.values(), strict=True)
            names = ["/".join(one) for one in product(*([x] if x else every for x, every in spans))]
            if all(name in self._cover.illegal for name in names):
                name = "/".join(label or "*" for label in labels)
                self._reasons[name] = self._cover.illegal[names[0]]
                return name
        return None if None in firsts else "/".join(map(str, firsts))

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
        events = Chunk(np.arange(len(found)), {}, apart) if found else None
        return chunk.sample_of_event[found], events

    def _hit(self, name: str, time: int) -> None:
        self._first_hits.setdefault(name, time)
        is_whole = name in self._cover.illegal or name not in self._reasons  # no axis is "*"
        if is_whole and len(self.samples) < _SAMPLES_KEPT:
            self.samples.append((time / SECOND, name))

    def finish(self) -> list[str]:
        """The legal bins that were hit, in the order of their first hits."""
        ignored = self._cover.ignored
        return [hit for hit in self._first_hits if hit not in ignored and hit not in self._reasons]

    @property
    def failure(self) -> Failure | None:
        """The first hit of an illegal bin."""
        for hit, time in self._first_hits.items():
            if reason := self._reasons.get(hit):
                cause = f"the illegal bin {hit} of {self._cover.name} was hit: {reason}"
                return Failure(time=time / SECOND, cause=cause)
        return None
