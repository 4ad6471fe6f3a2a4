"""Ending a test soon after it has failed, for those who need no more of it than that."""

from collections.abc import Iterable

from cdv_bench.check.requirement import Requirement
from cdv_bench.check.verdict import Judgement
from cdv_bench.core.clock import SECOND
from cdv_bench.cover.judge import Judge
from cdv_bench.sim.stage import Stage

# A look costs about as much as a simulated second, so looks grow rarer as a test goes on. They fall
# on whole seconds, where the stage stops anyway: another stop could change the trace.
_LEAST_GAP_S, _GROWTH = 3, 0.5


class Lookout:
    """Judges a test as it runs. If it has ended the test, `failures` says why, by requirement."""

    def __init__(self, stage: Stage, requirements: Iterable[Requirement]) -> None:
        self.failures: dict[str, Judgement] = {}
        self._stage = stage
        self._judge = Judge(requirements)
        self._samples = self._events = 0
        self._look_again()

    def _look_again(self) -> None:
        gap = max(_LEAST_GAP_S, int(self._stage.now * _GROWTH))
        self._stage.clock.call_at(self._stage.clock.now + gap * SECOND, self._look)

    def _look(self) -> None:
        piece = self._stage.past(self._samples, self._events)
        self._samples += len(piece.times)
        self._events += len(piece.events)
        self._judge.feed(piece)
        self.failures = self._judge.final_failures()
        if self.failures:
            self._stage.finish()
        else:
            self._look_again()
