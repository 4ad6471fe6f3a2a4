"""Aimed tests against made-up timelines, with no simulation."""

from random import Random

import doorbells
import pytest
from hypothesis import given, settings, strategies as st
from kitchen import SETUP, SPACE

from cdv_bench import Action, Guided, RandomSequences, Range, Sometimes
from cdv_bench.cover.situations import Spell
from cdv_bench.explore.search.aiming import Aim
from cdv_bench.explore.search.loop import Limits, Search
from cdv_bench.explore.search.objective import Margins, Trial
from cdv_bench.explore.search.timeline import Timeline, Trait, Way
from cdv_bench.explore.search.volley import Moment, Volley
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.scenario import Step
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
    outages = []
    for random in map(Random, range(20)):
        volley = Volley(Aim(VARIATION), test, timeline, 5.8, random)
        if volley.release(Moment("time-out", 5.8)):
            outages.append(outage(volley.scenario()))
    assert len(outages) > 10
    assert all(start == 5.0 < end < 5.8 for start, end in outages)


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


PHASES = [Spell("phase=idle", 0, 5), Spell("phase=carry", 5, 30), Spell("phase=offer", 30, 40)]


def errands():
    """A test of three steps, which is all that is allowed, and what it has taught."""

    def perform(stage, **_):
        pass

    draws = {"delay": Range(0, 2), "linger": Range(1, 6)}
    halt = Action("halt {cue}", perform, values={"cue": ["idle", "carry", "offer"]}, draws=draws)
    work = Action("work", perform, draws={"pace": Range(1, 2)})
    space = Space(Alphabet([halt, work]), {})
    variation = Variation(space, SETUP, sequences=RandomSequences(3))
    test = variation.concretise(AbstractTest("errands", ["work"] * 3), Random(0))
    test = test.but(
        steps=[Step(action="halt carry", draws={"delay": 1.5, "linger": 3.0}), *test.steps[1:]]
    )
    timeline = Timeline(
        modes=PHASES, stimuli=[Spell("halted", 6.5, 9.5)], step_starts=[0, 0, 20], end=40
    )
    aim = Aim(variation)
    aim.learn(test, timeline)
    return aim, test, timeline


def test_an_actions_cue_delay_and_length_are_learnt_from_one_test():
    aim, _, _ = errands()
    learnt = aim.cue_of, aim.delay_of, aim.length_of
    assert [of("halt offer") for of in learnt] == ["offer", "delay", "linger"]
    assert [of("work") for of in learnt] == [None] * 3


@pytest.mark.parametrize("kept", [-1.0, 10.0])
def test_a_cued_action_meets_a_moment_in_place_of_a_spare_step_but_not_of_one_that_led_there(kept):
    aim, test, timeline = errands()
    children = []
    for random in map(Random, range(20)):
        volley = Volley(aim, test, timeline, kept, random)
        volley.fire(Moment("rare", 31.0))
        children.append(volley.scenario())
    met = [child for child in children if child.actions == ("work", "halt offer", "work")]
    assert sum(abs(child.steps[1].draws["delay"] - 1) < 0.3 for child in met) >= 5 * (kept < 0)
    assert all(child.steps[0] == test.steps[0] for child in children) == (kept > 0)


def test_only_the_steps_after_what_is_kept_are_strained():
    aim, test, timeline = errands()
    paces = []
    for random in map(Random, range(20)):
        volley = Volley(aim, test, timeline, 10.0, random)
        volley.strain()
        *head, last = volley.scenario().steps
        assert head == list(test.steps[:2])
        paces.append(last.draws["pace"])
    assert paces.count(1) > 3 < paces.count(2)


def test_a_word_that_changes_the_mode_is_worth_more_than_one_that_does_not():
    aim, test, timeline = errands()
    said = [Spell("voice=go", 4.95, 4.95), Spell("voice=thanks", 12, 12)]
    aim.learn(test, timeline._replace(stimuli=said))
    assert aim.weight_of("go") > aim.weight_of("never said") > aim.weight_of("thanks")
