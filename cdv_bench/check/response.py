"""A condition that must come true within a time of each trigger."""

import numpy as np

from cdv_bench.check.chunk import Chunk
from cdv_bench.check.logic import Flags, Rows
from cdv_bench.check.monitor import SignalMonitor, SignalProperty
from cdv_bench.check.node import duration
from cdv_bench.check.signals import Condition
from cdv_bench.core.clock import NEVER, SECOND
from cdv_bench.core.trace import Times


class Response(SignalProperty):
    """Each `start` opens an obligation, which `expected` meets and `unless` withdraws.

    The margin is the seconds that were left, or minus the seconds that the response was late.
    """

    units = frozenset("s")

    def __init__(
        self, trigger: str, start: Condition, expected: Condition, within: float, unless: Condition
    ) -> None:
        self.start, self.expected, self.closing = start, expected, expected | unless
        self.signals = (start, expected, unless)
        self.within = duration(within, "within")
        self.demand = f"{expected} within {within:g} s of {trigger}"

    def __str__(self) -> str:
        unless = self.signals[-1]
        return f"{self.demand}, unless {unless}".removesuffix(", unless false")

    def monitor(self) -> "ResponseMonitor":
        return ResponseMonitor(self)


class ResponseMonitor(SignalMonitor):
    """Judges all of a chunk's obligations at once, as arrays.

    An obligation is `real` unless its trigger was unknown, and `clear` while nothing that could
    close it has been unknown. Only a real, clear one can fail; any other that runs out is a doubt.
    """

    def __init__(self, response: Response) -> None:
        super().__init__(response.signals[1:])  # by a deadline, the trigger's values are old
        self._response = response
        self._deadlines: Times = np.empty(0, np.int64)
        self._real: Flags = np.empty(0, bool)
        self._clear: Flags = np.empty(0, bool)
        self._missed: int | None = None  # the earliest failed deadline that is still unanswered

    def step(self, chunk: Chunk) -> None:
        response = self._response
        start, closing = chunk[response.start], chunk[response.closing]
        fresh = (start >= 0).nonzero()[0]
        if not len(fresh) and not len(self._deadlines) and self._missed is None:
            return
        rows = np.concatenate((np.zeros(len(self._deadlines), np.intp), fresh))
        deadlines = np.concatenate((self._deadlines, chunk.times[fresh] + response.within))
        real = np.concatenate((self._real, start[fresh] > 0))
        clear = np.concatenate((self._clear, np.ones(len(fresh), bool)))
        clear &= _first_from(chunk, closing == 0, rows)[1] > deadlines
        self.activations += int(np.count_nonzero(start[fresh] > 0))
        self._follow_missed(chunk, closing > 0)
        waiting = self._judge(chunk, rows, deadlines, real, clear)
        self._deadlines, self._real, self._clear = deadlines[waiting], real[waiting], clear[waiting]

    def _judge(
        self, chunk: Chunk, rows: Rows, deadlines: Times, real: Flags, clear: Flags
    ) -> Flags:
        """Settle the obligations that this chunk decides, and say which are still waiting."""
        closed_rows, closed = _first_from(chunk, chunk[self._response.closing] > 0, rows)
        in_time = closed <= deadlines
        met = in_time & real & (chunk[self._response.expected].take(closed_rows, mode="clip") > 0)
        self.activations -= int(np.count_nonzero(in_time & real & ~met))
        if met.any():
            self.margin = min(self.margin, int((deadlines - closed)[met].min()) / SECOND)
        overdue = ~in_time & (deadlines <= chunk.times[-1])
        if (failed := overdue & real & clear).any():
            self._miss(chunk, deadlines[failed], closed[failed])
        if (doubted := overdue & ~failed).any():
            reason = f"it was unknown whether {self._response.demand}"
            self.doubt(int(deadlines[doubted][0]), reason)
        return ~in_time & ~overdue

    def _miss(self, chunk: Chunk, deadlines: Times, closed: Times) -> None:
        row = int(chunk.times.searchsorted(deadlines[0]))
        self.fail(chunk, row, int(deadlines[0]), f"expected {self._response.demand}")
        spare = deadlines - np.minimum(closed, chunk.times[-1])
        self.margin = min(self.margin, int(spare.min()) / SECOND)
        if self._missed is None and closed[-1] == NEVER:
            self._missed = int(deadlines[closed == NEVER][0])

    def _follow_missed(self, chunk: Chunk, closing: Flags) -> None:
        if self._missed is not None:
            row = int(closing.argmax()) if closing.any() else -1
            self.margin = min(self.margin, (self._missed - int(chunk.times[row])) / SECOND)
            self._missed = self._missed if row < 0 else None

    def deadline(self) -> int | None:
        return int(self._deadlines.max()) if len(self._deadlines) and not self.failure else None

    def unfinished(self) -> str | None:
        return f"while expecting {self._response.demand}" if len(self._deadlines) else None


def _first_from(chunk: Chunk, flags: Flags, rows: Rows) -> tuple[Rows, Times]:
    """The first flagged row at or after each of `rows`, and its time, which is NEVER if none."""
    flagged = np.append(flags.nonzero()[0], len(flags))
    found = flagged[flagged.searchsorted(rows)]
    return found, np.where(found < len(flags), chunk.times.take(found, mode="clip"), NEVER)
