"""All of a bench's verdicts and functional coverage, from one pass over a trace."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from cdv_bench.check.chunk import Reader
from cdv_bench.check.monitor import Timed
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.verdict import Judgement
from cdv_bench.core.trace import Trace
from cdv_bench.cover.functional import Cover
from cdv_bench.cover.sampler import Sampler


class Findings(NamedTuple):
    """Judgements by requirement, and by point or cross the bins hit and the first samples.

    Hitting an illegal bin adds a failed judgement under `illegal_id` of its point or cross.
    """

    judgements: dict[str, Judgement]
    bins: dict[str, list[str]]
    samples: dict[str, list[tuple[float, str]]]


def illegal_id(cover: Cover) -> str:
    return f"illegal:{cover.name}"


class Judge:
    """Feeds every monitor and sampler, which share the expressions that they have in common."""

    def __init__(self, requirements: Iterable[Requirement], coverage: Iterable[Cover] = ()) -> None:
        self._monitors = {requirement.id: requirement.monitor() for requirement in requirements}
        self._samplers = {cover: Sampler(cover) for cover in coverage}
        self._reader = Reader()

    def feed(self, chunk: Trace) -> None:
        for shared in self._reader.blocks(chunk):
            for monitor in self._monitors.values():
                monitor.feed(shared)
            for sampler in self._samplers.values():
                sampler.feed(shared)

    def follow_deadlines(self, now: int, more: Callable[[], Trace | None]) -> bool:
        """Take `more` of the trace until the deadlines that are open `now` are settled.

        Later ones are not waited for, or a heartbeat would never let a test end. True if any more
        was taken: only the monitors with deadlines saw it, so this judge is then of no further use.
        """
        monitors = (monitor for whole in self._monitors.values() for monitor in whole.monitors)
        waiting = {
            monitor: deadline
            for monitor in monitors
            if isinstance(monitor, Timed) and (deadline := monitor.deadline()) and deadline >= now
        }
        has_run_on = False
        while waiting and (piece := more()):
            has_run_on = True
            for shared in self._reader.blocks(piece):
                for monitor in waiting:
                    monitor.feed(shared)
            waiting = {
                monitor: deadline
                for monitor, deadline in waiting.items()
                if deadline >= piece.times[-1] and monitor.deadline() is not None
            }
        return has_run_on

    def final_failures(self) -> dict[str, Judgement]:
        """The requirements that have failed, whatever more of the trace may come.

        Only our own kinds of monitor are known never to take a failure back.
        """
        return {
            name: whole.finish()
            for name, whole in self._monitors.items()
            if any(part.finish().failure and isinstance(part, Timed) for part in whole.monitors)
        }

    def finish(self) -> Findings:
        """The findings on the trace so far. More may be fed afterwards."""
        judgements = {name: monitor.finish() for name, monitor in self._monitors.items()}
        for cover, sampler in self._samplers.items():
            if failure := sampler.failure:
                failed = Judgement(verdict="failed", activations=1, margin=-1.0, failure=failure)
                judgements[illegal_id(cover)] = failed
        bins = {cover.name: sampler.finish() for cover, sampler in self._samplers.items()}
        samples = {cover.name: list(sampler.samples) for cover, sampler in self._samplers.items()}
        return Findings(judgements, bins, samples)
