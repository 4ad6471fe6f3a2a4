"""What every property and every monitor offers, and the bookkeeping of those over signals."""

import math
from abc import ABC, abstractmethod
from typing import Protocol, runtime_checkable

from cdv_bench.check.chunk import Chunk, Reader
from cdv_bench.check.explain import values_at
from cdv_bench.check.needs import Needs
from cdv_bench.check.signals import Signal
from cdv_bench.check.verdict import Failure, Judgement, Verdict
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Trace

# A failure's margin is at least this far below zero, and this when it has no size.
_LEAST_FAILURE, _SIZELESS_FAILURE = -1e-9, -1.0


class Monitor(Protocol):
    """Judges one trace, fed in chunks of any size."""

    def feed(self, chunk: Trace) -> None: ...

    def finish(self) -> Judgement: ...


@runtime_checkable
class Timed(Monitor, Protocol):
    """A monitor whose obligations may have deadlines, which a test runs on to settle."""

    def deadline(self) -> int | None:
        """When all that are open now will have run out, in nanoseconds of the trace.

        None if none is open, or if it has failed already and nothing could change that.
        """


class Property(Protocol):
    @property
    def needs(self) -> Needs: ...

    def monitor(self) -> Monitor: ...


class SignalProperty(ABC):
    """A property of `signals`, whose margin may be in any of `units`."""

    signals: tuple[Signal, ...]
    units: frozenset[str] = frozenset()

    @property
    def needs(self) -> Needs:
        return Needs.union(signal.needs for signal in self.signals)

    @abstractmethod
    def monitor(self) -> Monitor: ...


class SignalMonitor(ABC):
    """Keeps the activations, the least margin, the first failure and the first doubt."""

    def __init__(self, signals: tuple[Signal, ...]) -> None:
        self.activations = 0
        self.margin = math.inf
        self.failure: Failure | None = None
        self._doubt: tuple[int, str] | None = None
        self._signals = signals
        self._reader = Reader()

    def feed(self, chunk: Trace) -> None:
        for block in self._reader.blocks(chunk):
            self.step(block)

    @abstractmethod
    def step(self, chunk: Chunk) -> None: ...

    @abstractmethod
    def unfinished(self) -> str | None:
        """What is still owed if the trace ends here."""

    def fail(self, chunk: Chunk, row: int, time: int, cause: str) -> None:
        if self.failure is None or time / SECOND < self.failure.time:
            values = values_at(self._signals, chunk, row)
            self.failure = Failure(time=time / SECOND, cause=cause, values=values)

    def doubt(self, time: int, reason: str) -> None:
        """Note that an unknown value kept an obligation from being judged."""
        self._doubt = min(self._doubt or (time, reason), (time, reason))

    def finish(self) -> Judgement:
        """The judgement on the trace so far. More may be fed afterwards."""
        warnings = [f"at {self._doubt[0] / SECOND:g} s, {self._doubt[1]}"] if self._doubt else []
        if owed := self.unfinished():
            warnings.append(f"the trace ended {owed}")
        return Judgement(
            verdict=self._verdict(bool(warnings)),
            activations=self.activations,
            margin=self._final_margin(),
            failure=self.failure,
            warnings=warnings,
            met_unknown=self._doubt is not None,
        )

    def _verdict(self, doubted: bool) -> Verdict:
        if self.failure:
            return "failed"
        if doubted:
            return "inconclusive"
        return "passed" if self.activations else "not_checked"

    def _final_margin(self) -> float | None:
        if math.isinf(self.margin):
            return _SIZELESS_FAILURE if self.failure else None
        margin = round(self.margin, 12)
        return min(margin, _LEAST_FAILURE) if self.failure else margin
