"""The default strategy and its parts against made-up margins, with no simulation."""

from math import inf
from random import Random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from kitchen import SETUP, SPACE, scenario

from cdv_bench import Guided, Sampling
from cdv_bench.benches.table.bench import bench
from cdv_bench.explore.search.loop import Limits, Search
from cdv_bench.explore.search.objective import Margins, Trial
from cdv_bench.explore.search.prior import Prior
from cdv_bench.explore.search.profile import Columns, Draft
from cdv_bench.explore.search.surrogate import Surrogate
from cdv_bench.generate.variation import Variation, variation_of

VARIATION = Variation(SPACE, SETUP)
COLUMNS = Columns(VARIATION)


def drawn(test, name):
    return [step.draws[name] for step in test.steps if name in step.draws]


def searched(margin, strategy, seed, budget=40):
    """The simulations until the margin is negative, and the scenarios."""
    search = Search(VARIATION, Margins(["R"]), strategy, Limits(budget, first_miss=True))
    made = []

    def outcome(test):
        made.append(test)
        left = margin(test)
        failed = left is not None and left < 0
        return Trial(test.name, {} if left is None else {"R": left}, ["R"] * failed, [])

    search.run(lambda batch: list(map(outcome, batch)), seed)
    return search.report().first_missed.get("R", inf), made


def slow_throughout(test):
    delays = drawn(test, "delay")
    return 1.9 - fmean(delays) if len(delays) > 3 else None


def gentle_throughout(test):
    """Its margin gives no hint."""
    speeds = drawn(test, "speed")
    return -1 if len(speeds) > 3 and max(speeds) < 0.2 else 1


@pytest.mark.parametrize("margin", [slow_throughout, gentle_throughout])
def test_it_finds_in_60_tests_what_sampling_misses_in_200(margin):
    assert sum(searched(margin, Guided(), seed, 60)[0] < inf for seed in range(10)) >= 5
    assert searched(margin, Sampling(), 0, budget=200)[0] == inf


def test_with_nothing_to_learn_it_goes_on_making_new_legal_tests():
    _, made = searched(lambda test: None, Guided(), 0)
    assert len({test.content for test in made}) == 40
    assert all(SPACE.check(test) == test for test in made)


def test_it_keeps_its_population_under_way_and_finishes_what_it_began():
    search = Search(VARIATION, Margins(["R"]), Guided(), Limits(200, first_miss=True))
    begun, under_way = [], []

    def finish(test):
        under_way.append(len(begun) - len(under_way))
        return Trial(test.name, {}, ["R"] * (test.name == "search_20"), [])

    search.run(lambda tests: begun.extend(tests) or map(finish, tests), 0)
    assert under_way == [16] * 20 + list(range(15, 0, -1))
    assert [own.simulations for own in search.report().generations] == [16, 32, 35]


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["tell Ready", "reach", "leave"]), max_size=9), st.integers(0, 99))
def test_a_profile_has_each_groups_mean_least_and_greatest_value(actions, seed):
    test = scenario(*actions, seed=seed)
    delays = [delay - 1 for delay in drawn(test, "delay")] or [0]
    profile = Draft(COLUMNS, test).profile
    pooled = profile[COLUMNS.groups["", "delay"] :: len(COLUMNS.groups)][:3]
    assert pooled == pytest.approx([fmean(delays), min(delays), max(delays)], abs=0.04)


def from_prior(variation, count):
    random = Random(0)
    return [test for _, test in Prior(variation, random).opening(count, random)]


def test_a_pattern_can_take_a_draw_to_either_bound_in_every_step_or_scatter_it():
    delays = [drawn(test, "delay") for test in from_prior(VARIATION, 100)]
    delays = [values for values in delays if len(values) > 3]
    assert any(max(values) < 0.3 for values in delays)
    assert any(min(values) > 1.7 for values in delays)
    assert any(max(values) - min(values) > 1.5 for values in delays)


def test_long_tests_hold_a_rare_belief_in_every_round_but_never_against_a_pinned_one():
    def boredoms(*beliefs):
        tests = from_prior(variation_of(bench(), SETUP, beliefs), 48)
        return {test.actions.count("bored") for test in tests}

    assert {0, 4} <= boredoms()
    assert boredoms("not bored(*)") == {0}


def test_the_opening_begins_with_the_whole_task_undisturbed():
    calm = from_prior(variation_of(bench(), SETUP), 16)[0]
    assert calm.actions == calm.actions[:6] * 4
    assert calm.actions[0::5][:2] == ("tell leg", "tell humanReady")
    assert calm.draws["pressure.wobble"] == 0


def test_the_surrogate_follows_a_trend_and_doubts_less_where_a_test_is_pending():
    known, scores = np.array([[-1.0, 0], [0, 0], [0.5, 0]]), np.array([-inf, 1e9, 2e9])
    asked = np.array([[-1.0, 0], [1, 0], [0, 1]])
    guess, doubt = Surrogate(known, scores, np.ones(2)).predict(asked)
    same, less = Surrogate(np.vstack([known, asked[2]]), scores, np.ones(2)).predict(asked)
    assert guess[0] < guess[2] < guess[1]
    assert doubt[0] < doubt[1] < doubt[2]
    assert same == pytest.approx(guess)
    assert less[2] < doubt[2] / 2
