"""Monitors written as blocking code: one run for each trigger, woken only where it can move."""

import heapq
import math
import weakref
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from greenlet import GreenletExit, getcurrent, greenlet

from cdv_bench.check.chunk import Chunk
from cdv_bench.check.monitor import SignalMonitor, SignalProperty
from cdv_bench.check.node import Node, duration
from cdv_bench.check.signals import Condition, Signal, condition, number
from cdv_bench.check.sources import Happening
from cdv_bench.core.clock import NEVER, SECOND
from cdv_bench.core.errors import InputError, caller

MAX_OPEN_RUNS = 1000  # each holds a greenlet's stack
_TIME_LIMIT = object()

Setting = Callable[[], AbstractContextManager[None]]


class AutomatonEnd(NamedTuple):
    """How a run ended: its verdict, where in the automaton, and the least seconds to spare."""

    verdict: str
    place: str
    spare: float = math.inf


class Scan:
    """A chunk, with the rows where each awaited condition is true and where it is unknown."""

    def __init__(self, chunk: Chunk) -> None:
        self.chunk, self.end = chunk, len(chunk.times)
        self._rows: dict[tuple[str, bool], list[int]] = {}
        self._causes: dict[str, dict[int, list[object]]] = {}

    def first(self, awaited: Condition, row: int, unknown: bool = False) -> int:
        """The first such row from `row` on, or the end."""
        if (key := (awaited.key, unknown)) not in self._rows:
            margins = self.chunk[awaited]
            found = (margins == 0 if unknown else margins > 0).nonzero()[0]
            self._rows[key] = [*found.tolist(), self.end]
        return self._rows[key][bisect_left(self._rows[key], row)]

    def causes(self, awaited: Condition, row: int) -> list[object]:
        """What makes a condition true at a row: its events there, by number, or else itself."""
        if awaited.key not in self._causes:
            tests = [node.fits for node in awaited.walk() if isinstance(node, Happening)]
            by_row = self._causes[awaited.key] = defaultdict(list)
            for at, event in enumerate(self.chunk.events if tests else ()):
                if any(fits(event) for fits in tests):
                    by_row[int(self.chunk.sample_of_event[at])].append(at)
        return self._causes[awaited.key].get(row) or [awaited.key]


class AutomatonRun(greenlet):
    """Runs a requirement's own machine, which is no part of the controller's coverage."""


class TraceCursor:
    """One run's view of the trace. It starts at the trigger's sample and moves on as it waits."""

    def __init__(self, watched: "Watched", scan: Scan, row: int) -> None:
        self.scan, self.row, self.unsure = scan, row, False
        self.deadline = NEVER  # of its latest wait
        self._reads = watched.reads
        # What has ended a wait at this sample, the trigger included.
        self._spent = {scan.causes(watched.start, row)[0]}
        self._run = AutomatonRun(lambda: watched.body(self))

    @property
    def time(self) -> int:
        return int(self.scan.chunk.times[self.row])

    @property
    def now(self) -> float:
        """The time of this sample, in seconds."""
        return self.time / SECOND

    def read(self, signal: Signal) -> float:
        """The value at this sample: 1 or 0 for a condition."""
        self._require_declared(signal)
        value = float(self.scan.chunk[number(signal)][self.row])
        self.unsure |= value != value
        return value

    def wait(self, *conditions: Signal, within: float | None = None) -> int | None:
        """The index of the first condition to be true, or None once `within` seconds have passed.

        One sample can end several waits, but each of its events and conditions ends only one.
        """
        awaited = [condition(guard) for guard in conditions]
        for guard in awaited:
            self._require_declared(guard)
        deadline = NEVER if within is None else self.time + duration(within, "within")
        self.deadline = deadline
        found = self._here(awaited)
        if found is None and (self.time < deadline or _TIME_LIMIT in self._spent):
            self._move_on(awaited, deadline)
            found = self._here(awaited) if self.time <= deadline else None
        self._spent.add(_TIME_LIMIT if found is None else next(self._unspent(awaited[found])))
        return found

    def _here(self, awaited: Sequence[Condition]) -> int | None:
        """The first that is true at this sample, for a cause that has not ended a wait yet."""
        margins = [self.scan.chunk[guard][self.row] for guard in awaited]
        self.unsure |= 0 in margins
        true = (at for at, margin in enumerate(margins) if margin > 0)
        return next((at for at in true if next(self._unspent(awaited[at]), None) is not None), None)

    def _unspent(self, awaited: Condition) -> Iterator[object]:
        return (cause for cause in self.scan.causes(awaited, self.row) if cause not in self._spent)

    def _move_on(self, awaited: Sequence[Condition], deadline: int) -> None:
        start, self._spent = self.row + 1, set()
        while (row := self._next_row(awaited, start, deadline)) == self.scan.end:
            self._run.parent.switch()  # type: ignore[union-attr]
            start = 0
        self.row = row

    def _next_row(self, awaited: Sequence[Condition], start: int, deadline: int) -> int:
        scan = self.scan
        late = max(int(scan.chunk.times.searchsorted(deadline)), start)
        row = min([late, *(scan.first(guard, start) for guard in awaited)])
        last = min(row, scan.end - 1)
        self.unsure |= any(scan.first(guard, start, unknown=True) <= last for guard in awaited)
        return row

    def _require_declared(self, node: Node) -> None:
        if node.key not in self._reads:
            if node.over_row is None or node.column:
                raise InputError(f"list '{node}' in this automaton's reads", caller())
            for operand in node.inputs:
                self._require_declared(operand)

    def advance(self, scan: Scan) -> AutomatonEnd | None:
        """Run to the end of a chunk. None if it is still waiting."""
        self.scan, self._run.parent = scan, getcurrent()
        return self._run.switch() or None

    def abandon(self) -> None:
        self._run.parent = getcurrent()
        self._run.throw(GreenletExit)


class Watched(SignalProperty):
    """Runs `body` from each sample where `start` is true, always inside `setting()`."""

    def __init__(
        self,
        start: Condition,
        reads: Sequence[Signal],
        body: Callable[[TraceCursor], AutomatonEnd],
        setting: Setting = nullcontext,
    ):
        self.setting = setting
        self.start, self.body, self.signals = start, body, (start, *reads)
        self.reads = {node.key for signal in self.signals for node in signal.walk()}

    def __str__(self) -> str:
        return f"an automaton, from when {self.start}"

    def monitor(self) -> "WatchMonitor":
        return WatchMonitor(self)


class WatchMonitor(SignalMonitor):
    def __init__(self, watched: Watched) -> None:
        super().__init__(watched.signals)
        self._watched = watched
        self._open: list[TraceCursor] = []
        # The collector never frees a suspended greenlet that is in a cycle.
        weakref.finalize(self, _abandon, self._open, watched.setting)

    def step(self, chunk: Chunk) -> None:
        scan, watched = Scan(chunk), self._watched
        for signal in watched.signals:
            chunk[signal]  # read or not, a signal with a memory must see every chunk
        if (row := scan.first(watched.start, 0, unknown=True)) < scan.end:
            self.doubt(int(chunk.times[row]), f"it was unknown whether {watched.start}")
        with watched.setting():
            self._advance_all(scan)

    def _advance_all(self, scan: Scan) -> None:
        chunk, watched = scan.chunk, self._watched
        waiting, self._open[:] = list(self._open), []
        endings = sorted(self._advance(watch, scan) for watch in waiting)
        for row in (chunk[watched.start] > 0).nonzero()[0].tolist():
            while endings and endings[0] <= row:
                heapq.heappop(endings)
            if len(endings) >= MAX_OPEN_RUNS:
                reason = f"{MAX_OPEN_RUNS} runs were open, so no more began"
                self.doubt(int(chunk.times[row]), reason)
                continue
            self.activations += 1
            watch = TraceCursor(watched, scan, row)
            heapq.heappush(endings, self._advance(watch, scan))

    def _advance(self, watch: TraceCursor, scan: Scan) -> int:
        """Run one watch through the chunk, and give the row where it ended."""
        if (outcome := watch.advance(scan)) is None:
            self._open.append(watch)
            return scan.end
        if watch.unsure or outcome.verdict == "inconclusive":
            why = "after an unknown value" if watch.unsure else "as inconclusive"
            self.doubt(watch.time, f"the automaton ended {outcome.place} {why}")
        elif outcome.verdict == "failed":
            self.fail(scan.chunk, watch.row, watch.time, f"the automaton failed {outcome.place}")
            self.margin = -math.inf
        else:
            self.margin = min(self.margin, outcome.spare)
        return watch.row

    def deadline(self) -> int | None:
        limits = [watch.deadline for watch in self._open if watch.deadline != NEVER]
        return None if self.failure else max(limits, default=None)

    def unfinished(self) -> str | None:
        return "with the automaton still running" if self._open else None


def _abandon(watches: list[TraceCursor], setting: Setting) -> None:
    with setting():
        for watch in watches:
            watch.abandon()
