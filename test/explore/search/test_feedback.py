"""The guided search on a real simulation, where only the controller's feedback can lead it."""

from math import inf
from types import SimpleNamespace

import doorbells
import pytest

from cdv_bench.campaign.campaign import run_with_feedback
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import CONTROLLER, Event
from cdv_bench.cover.situations import modes_in
from cdv_bench.explore.search.command import BenchSearch
from cdv_bench.run.runner import Runner

LOCKS = doorbells.BENCH.with_name("locks.py")


def first_failure(controller, job, seed):
    runner = Runner(doorbells.setup(controller, LOCKS))
    planned = BenchSearch.of(runner.setup, seed, tests=120, stop_at_first=True)
    planned.search.run(lambda tests: (planned.outcome(t, job(runner, t)) for t in tests), seed)
    return planned.search.report().first_missed.get("R1", inf)


@pytest.mark.parametrize("controller", ["interrupted", "resonant"])
def test_feedback_leads_to_a_fault_that_no_margin_does(controller):
    def finds(job):
        return sum(first_failure(controller, job, seed) < inf for seed in range(3))

    assert finds(run_with_feedback) >= 2 > finds(Runner.run)  # luck finds it now and then


def test_feedback_tells_of_modes_stimuli_and_conditions_and_changes_nothing_else():
    runner = Runner(doorbells.setup("resonant", LOCKS))
    test = doorbells.scenario(runner.setup, "ring")
    failure = {"latch.failure": "silent", "latch.failure.at": 0.2, "latch.failure.lasts": 0.5}
    steps = [test.steps[0].model_copy(update={"draws": {"force": 0.5, "pause": 0.4}})]
    test = test.but(draws=test.draws | failure, steps=steps)
    result = run_with_feedback(runner, test)
    assert result.model_copy(update={"feedback": None}) == runner.run(test)
    feedback = result.feedback
    assert ("phase=checking", 0.4, 0.52) in feedback.modes
    assert {("bell", 0.4, 0.4), ("latch.silent", 0.2, 0.7)} <= set(feedback.stimuli)
    [near] = [own.false for own in feedback.conditions.values() if own.false and own.false.gap]
    assert (near.gap, near.gap_at) == pytest.approx((0.113 - 0.0005, 0.52))


def test_a_repeated_word_is_one_mode_unless_another_came_between_for_however_short_a_time():
    said = [(0, "wait"), (1, "wait"), (2, "retry"), (2, "wait")]
    events = [
        Event(time=time * SECOND, name="phase", value=word, sender=CONTROLLER, receiver="")
        for time, word in said
    ]
    modes = modes_in(SimpleNamespace(events=events, times=[0, 3 * SECOND]))
    assert modes == [("phase=wait", 0, 2), ("phase=retry", 2, 2), ("phase=wait", 2, 3)]
