"""Aimed tests against made-up timelines, with no simulation."""

from random import Random

import doorbells
import pytest
from hypothesis import given, settings, strategies as st
from kitchen import SETUP, SPACE

from cdv_bench import Guided, Range, Sometimes
from cdv_bench.cover.situations import Spell
from cdv_bench.explore.search.aiming import Aim, Moment, Volley
from cdv_bench.explore.search.loop import Limits, Search
from cdv_bench.explore.search.objective import Margins, Trial
from cdv_bench.explore.search.timeline import Timeline, Trait, Way
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.space import Space
from cdv_bench.generate.variation import Variation, variation_of
from cdv_bench.run.loading import load_bench

LOCKS = doorbells.setup("resonant", doorbells.BENCH.with_name("locks.py"))
VARIATION = variation_of(load_bench(LOCKS), LOCKS)


def failing(**draws):
    test = doorbells.scenario(LOCKS, "ring")
    given = {"latch.failure": "silent", **{f"latch.failure.{k}": v for k, v in draws.items()}}
    return test.but(draws=test.draws | given)


def outage(test):
    start = test.draws["latch.failure.at"]
    return start, start + test.draws["latch.failure.lasts"]


def fired(aim, test, moment, kept, seed):
    volley = Volley(aim, test, Timeline(), kept, Random(seed))
    volley.fire(moment)
    return volley.scenario()


def test_a_failure_is_moved_to_the_moment_unless_it_is_part_of_what_led_there():
    aim, test, moment = Aim(VARIATION), failing(at=20.0), Moment("opening", 60.0)
    starts = [outage(fired(aim, test, moment, 10.0, seed))[0] for seed in range(20)]
    assert 58 < min(starts) < 60 < max(starts) < 62
    assert fired(aim, test, moment, 30.0, 0) == test


def test_failures_last_until_about_when_a_mode_times_out():
    aim, test = Aim(VARIATION), failing(at=90.0)
    spells = [Spell("wait", 0, 0.1), Spell("wait", 1, 1.8), Spell("rest", 2, 3)]
    aim.learn(test, Timeline(modes=spells))
    assert aim.patience("wait") is None
    aim.learn(test, Timeline(modes=spells))
    assert aim.patience("wait") == pytest.approx(0.8)
    outages = [outage(fired(aim, test, Moment("wait", 50.0), 0.0, seed)) for seed in range(40)]
    assert sum(start < 50 and 50.5 < end < 50.8 for start, end in outages) >= 4


def test_an_outage_that_caused_a_time_out_is_ended_just_before_it():
    test, timeline = failing(at=5.0, lasts=1.0), Timeline(stimuli=[Spell("silent", 5.0, 6.0)])
    volley = Volley(Aim(VARIATION), test, timeline, 5.8, Random(1))
    volley.release(Moment("time-out", 5.8))
    start, end = outage(volley.scenario())
    assert start == 5.0 < end < 5.8


@settings(max_examples=4)
@given(st.integers(0, 999))
def test_whatever_the_feedback_every_test_is_legal(seed):
    random, variation = Random(seed), Variation(SPACE, SETUP)
    search = Search(variation, Margins(["R"]), Guided(4), Limits(80))

    def trial(test):
        assert variation.allows(test.actions)
        assert SPACE.check(test) == test
        times = sorted(random.uniform(0, 9) for _ in range(3))
        way, spell = Way(random.randrange(9), True), Spell(random.choice("abc"), *times[1:])
        traits = {Trait("branch", way): times[0], Trait("duration", random.random()): times[2]}
        begun = sorted(random.uniform(0, 9) for _ in test.steps[: random.randrange(12)])
        gaps = {way: (random.random(), times[0])}
        timeline = Timeline(traits, {way: times}, gaps, [spell], [spell], begun, 9.0)
        return Trial(test.name, {"R": random.random()}, [], [], timeline)

    search.run(lambda tests: map(trial, tests), seed)
    assert search.report().simulations == 80


def test_a_later_shot_sometimes_meets_an_earlier_one_in_place_of_its_own_moment():
    draws = {"latch.failure": Sometimes(["silent"]), "latch.failure.lasts": Range(2, 3)}
    draws |= {"remark": Sometimes(), "latch.failure.at": Range(0, 99), "remark.at": Range(0, 99)}
    variation = Variation(Space(Alphabet([]), draws), SETUP)
    overlaps = 0
    for random in map(Random, range(60)):
        volley = Volley(Aim(variation), variation.fresh(random), Timeline(), -1.0, random)
        volley.fire(Moment("first", 10.0))
        volley.fire(Moment("second", 80.0))
        start, end = outage(test := volley.scenario())
        overlaps += start < test.draws["remark.at"] < end
    assert 2 <= overlaps < 30
