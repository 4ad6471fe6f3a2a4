"""The shrinker against made-up failures, with no simulation."""

from random import Random

import kitchen
import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.explore.shrink.shrinker import Shrinker, Sighting
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.causes import causes

ROUND = ("tell Ready", "set gaze = 1", "reach", "leave")


def shrunk(scenario, fails, budget=100, margin=lambda _: None):
    shrinker, tried = Shrinker(scenario, kitchen.SPACE, budget), []
    proposals, sighting = shrinker.proposals(), None
    with pytest.raises(StopIteration):  # noqa: PT012
        while True:
            tried.append(proposals.send(sighting))
            sighting = Sighting(fails(tried[-1]), margin(tried[-1]))
    assert len(tried) == shrinker.simulations <= budget
    assert all(kitchen.SPACE.check(test) == test for test in tried)
    return shrinker.best


def reaches(scenario):
    return [step.draws for step in scenario.steps if step.action == "reach"]


def test_only_the_action_and_the_value_that_matter_are_left():
    start = next(
        test
        for seed in range(100)
        if reaches(test := kitchen.scenario(*ROUND * 4, seed=seed))[1]["hand"] == "right"
    )
    small = shrunk(start, lambda test: any(reach["hand"] == "right" for reach in reaches(test)))
    assert small.actions == ("reach",)
    assert (small.steps[0].draws, small.draws["noise"]) == ({"speed": 0.1, "hand": "right"}, 0)


def test_a_failure_that_needs_repeats_keeps_just_enough_of_them():
    small = shrunk(kitchen.scenario(*ROUND * 20), lambda test: len(reaches(test)) >= 3)
    assert small.actions == ("reach",) * 3


def test_a_coincidence_with_noise_is_found_again_in_a_shorter_test():
    def unlucky(test):
        noise = test.draws["noise"]
        moments = (at for at, action in enumerate(test.actions) if action == "reach")
        return noise != 0 and any(Random(f"{noise}/{at}").random() < 0.1 for at in moments)

    starts = (kitchen.scenario(*ROUND * 4, seed=seed) for seed in range(20))
    ends = [shrunk(start, unlucky) for start in starts if unlucky(start)]
    assert len(ends) > 3
    assert all(len(reaches(end)) == 1 for end in ends)


def test_a_coincidence_too_rare_to_meet_again_is_found_with_more_noise():
    def unlucky(test):
        noise, chance = test.draws["noise"], test.draws["top"] - 0.5
        moments = (at for at, action in enumerate(test.actions) if action == "reach")
        return any(Random(f"{noise}/{at}").random() < chance / 2 for at in moments if noise)

    tests = (kitchen.scenario(*ROUND * 4, seed=seed) for seed in range(300))
    faint = (kitchen.SPACE.repair(test.but(draws=test.draws | {"top": 0.51})) for test in tests)
    ends = [shrunk(start, unlucky) for start in faint if unlucky(start)]
    assert len(ends) > 3
    assert all(len(end.steps) <= len(ROUND) for end in ends)


@settings(max_examples=30)
@given(st.lists(st.sampled_from(ROUND), max_size=30), st.integers(0, 99), st.integers(1, 60))
def test_whatever_the_failure_and_budget_the_result_fails_and_is_no_longer(actions, salt, budget):
    start = kitchen.scenario(*actions)

    def fails(test):
        return test == start or Random(f"{salt}{test.to_text()}").random() < 0.3

    small = shrunk(start, fails, budget)
    assert fails(small)
    assert len(small.steps) <= len(start.steps)


def test_errors_that_differ_only_in_numbers_have_one_cause():
    def crash(message):
        error = Error(kind="exception", message=message)
        return causes(TestResult(name="any", status="error", error=error))

    assert crash("ValueError: 0.31 at 0x7f00") == crash("ValueError: -12 at 0x7fab")
    assert crash("node.py:12: it hung") != crash("node.py:40: it hung")


def test_a_stray_action_that_comes_again_does_not_cut_the_last_round_in_two():
    def margin(test):
        """There is none until a reach follows "Ready". Then it is a matter of luck and timing."""
        noise = test.draws["noise"]
        margins = (
            Random(f"{noise}/{at}").random() - 0.1 if noise else 1
            for at, action in enumerate(test.actions)
            if action == "reach" and "tell Ready" in test.actions[:at]
        )
        return min(margins, default=None)

    def fails(test):
        return (near := margin(test)) is not None and near < 0

    whole = ("tell Ready", "set gaze = 1", "reach")
    actions = ("leave", *whole * 3, "tell Ready", "set gaze = 1", "leave", "reach")
    starts = (kitchen.scenario(*actions, seed=seed) for seed in range(200))
    # Those that fail only in their last round, since deleting any action moves that moment.
    late = [s for s in starts if margin(s) < 0 <= margin(s.but(steps=s.steps[:-1]))]
    assert len(late) > 3
    assert all(len(shrunk(start, fails, margin=margin).steps) <= 4 for start in late)
