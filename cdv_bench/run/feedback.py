"""Simulating a test for a loop that steers by the controller's conditions and states."""

from contextlib import ExitStack
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from cdv_bench.core.clock import SECOND
from cdv_bench.cover.conditions import Condition, Instrumented
from cdv_bench.cover.situations import Feedback, modes_in, stimuli_in
from cdv_bench.generate.scenario import Scenario

if TYPE_CHECKING:
    from cdv_bench.run.runner import Run, Runner


def simulate_with_feedback(runner: "Runner", scenario: Scenario) -> tuple["Run", Feedback]:
    """The same run as `runner.simulate` gives, and what a loop can learn from it."""

    def now() -> float:
        return runner.clock.now / SECOND if runner.clock else 0.0

    conditions: dict[int, Condition] = {}
    with ExitStack() as stack:
        if runner.kind.in_process and (source := runner.attachment.source):
            instrumented = _instrumented(*source.files)
            stack.enter_context(source.swapped(instrumented.code))
            conditions = stack.enter_context(instrumented.recording(now))
        run = runner.simulate(scenario)
    bench = runner.bench
    signals = dict.fromkeys(chain(bench.signals, *(part.signals for part in bench.parts)))
    stimuli = stimuli_in(run.trace, signals)
    return run, Feedback(modes=modes_in(run.trace), stimuli=stimuli, conditions=conditions)


@cache
def _instrumented(*files: Path) -> Instrumented:
    return Instrumented(files)
