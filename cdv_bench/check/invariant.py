"""A condition that must hold whenever another does."""

import numpy as np

from cdv_bench.check.chunk import Chunk
from cdv_bench.check.explain import culprit
from cdv_bench.check.logic import FALSE
from cdv_bench.check.monitor import SignalMonitor, SignalProperty
from cdv_bench.check.node import Node, duration, pointwise
from cdv_bench.check.signals import Condition, latch
from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Floats


class Invariant(SignalProperty):
    """`required` holds at each sample where `active` does, but for lapses shorter than `grace`.

    Each `start` while active is one activation. Where `owing` is true at the end, the
    obligation is still open. `scope` says in words when it applies. `countdown` is a condition
    that leads to a deadline, and the most seconds that it can stay true before that is settled.
    """

    def __init__(
        self,
        required: Condition,
        active: Condition,
        start: Condition,
        scope: str,
        grace: float = 0.0,
        owing: bool = False,
        countdown: tuple[Condition, float] | None = None,
    ) -> None:
        self.required, self.active, self.scope, self.owing = required, active, scope, owing
        self.signals, self.units = (required, active), _units(required)
        self.start = start
        self.tried: Condition | None = None
        self.lapse = Condition("lapse of {} in {}", self.signals, pointwise(_lapse))
        self.grace = duration(grace, "grace")
        self.breach = self.lapse.steady_for(grace) if self.grace else self.lapse
        self.excess = f" for {grace:g} s" if grace else ""
        timers = [(self.lapse, grace)] if grace else []
        timers += [(countdown[0], countdown[1] + grace)] if countdown else []
        self.timers = [(running, duration(seconds, "the time")) for running, seconds in timers]
        for brief in (active, opposite(required)) if grace else ():
            if isinstance(brief, Condition) and brief.instant:
                cause = f"'{brief}' lasts one sample, so with a grace nothing fails"
                raise InputError(cause, caller())

    def __str__(self) -> str:
        allowance = self.excess and f", with no lapse{self.excess}"
        return f"{self.required}{self.scope or ', always'}{allowance}"

    def count_only_after(self, tried: Condition) -> None:
        """Count no activation until `tried` has been true. It may read only what this does."""
        self.start = (self.active & latch(tried)).rises

    def count_only_with(self, tried: Condition) -> None:
        """Count activations only in a trace where `tried` is true at some time, before or after.

        It may read only what this does.
        """
        self.tried = tried

    def monitor(self) -> "InvariantMonitor":
        return InvariantMonitor(self)


def _units(required: Condition) -> frozenset[str]:
    """Only an inequality gives a margin a size."""
    compared = (node for node in required.walk() if isinstance(node, Condition) and node.compares)
    return frozenset(node.unit for node in compared if "==" not in node.form)


def _lapse(required: Floats, active: Floats) -> Floats:
    # Not plain `active & ~required`: a nearly active trigger would mask the margin that matters.
    lapse = np.where(active < 0, FALSE, -required)
    return np.minimum(lapse, active, out=lapse, where=active == 0)


class InvariantMonitor(SignalMonitor):
    def __init__(self, invariant: Invariant) -> None:
        super().__init__(invariant.signals)
        self._invariant = invariant
        self._lapsing = self._active = False
        self._deadline: int | None = None
        self._began: int | None = None
        self._could_fail = not invariant.grace
        self._has_lapsed = False
        self._spells, self._was_tried = 0, invariant.tried is None

    def step(self, chunk: Chunk) -> None:
        invariant = self._invariant
        active, breach = chunk[invariant.active], chunk[invariant.breach]
        self._spells += int(np.count_nonzero((chunk[invariant.start] > 0) & (active > 0)))
        if invariant.tried is not None:
            self._was_tried |= bool(chunk[invariant.tried].max() > 0)
        self.activations = self._spells if self._was_tried else 0
        self._lapsing, self._active = chunk[invariant.lapse][-1] >= 0, active[-1] >= 0
        spans = [span for running, span in invariant.timers if chunk[running][-1] > 0]
        self._deadline = int(chunk.times[-1]) + max(spans) if spans else None
        if not self._could_fail:
            self._note_shortness(chunk)
        worst = float(breach.max())
        if worst >= 0:
            worst = self._examine(chunk, breach)
        self.margin = min(self.margin, -worst)

    def _note_shortness(self, chunk: Chunk) -> None:
        """A trace that is shorter than the grace excuses every lapse, however bad."""
        if self._began is None:
            self._began = int(chunk.times[0])
        self._could_fail = int(chunk.times[-1]) - self._began >= self._invariant.grace
        self._has_lapsed |= bool(chunk[self._invariant.lapse].max() > 0)

    def _examine(self, chunk: Chunk, breach: Floats) -> float:
        """Note the first doubt and the first failure, and give the worst known breach."""
        invariant, unknown = self._invariant, breach == 0
        if unknown.any():
            reason = f"it was unknown whether {invariant.required}{invariant.scope}"
            self.doubt(int(chunk.times[unknown.argmax()]), reason)
        if breach[row := int((breach > 0).argmax())] > 0:
            part = culprit(invariant.required, chunk, row)
            cause = f"{_denied(part)}{invariant.excess}{invariant.scope}"
            self.fail(chunk, row, int(chunk.times[row]), cause)
        return float(breach.max(where=~unknown, initial=FALSE))

    def deadline(self) -> int | None:
        return None if self.failure else self._deadline

    def unfinished(self) -> str | None:
        invariant = self._invariant
        if invariant.owing and self._active:
            return f"while {invariant.required} still had to hold"
        if invariant.excess and self._lapsing:
            return f"during a lapse of {invariant.required}"
        if self._has_lapsed and not self._could_fail:
            return f"too soon for any lapse of {invariant.required} to last{invariant.excess}"
        return None


def opposite(condition: Condition) -> Node | None:
    """`c`, if the condition is `~c`."""
    return condition.inputs[0] if condition.form == "not {}" else None


def _denied(condition: Condition) -> str:
    if (negated := opposite(condition)) is not None and not condition.name:
        return f"{negated} was true"
    return f"{condition} was false"
