"""What a misbehaving person or a failed sensor does to the reference, and to a trusting robot."""

from math import inf

import pytest

from cdv_bench.benches.table.mishaps import (
    ASK,
    CALM,
    MISHAPS,
    READY,
    TAKE_HOLD,
    fail,
    let_go,
    snatch,
)

# The reference with some of its code replaced, in a copy that no other test sees.
EDITED = """
from pathlib import Path
from cdv_bench.benches.table import reference, robot

code = {{}}
for module in (robot, reference):
    text = Path(module.__file__).read_text().replace({old!r}, {new!r})
    exec(text.replace("from cdv_bench.benches.table.robot", "#"), code)

def controller(port):
    return code["reference"](port)
"""


@pytest.fixture
def calmly(play):
    def run(actions, start=False, **options):
        draws = {**CALM, "start": start, "start.hip": 1.5}
        return play(*actions, errors=True, draws=draws, **options)

    return run


def failed(result):
    return {name for name, judgement in result.judgements.items() if judgement.verdict == "failed"}


@pytest.mark.parametrize(
    ("mishap", "old", "new", "requirement"),
    [
        ("hand_comes_while_unseen", "take(DISTANCE_DUE)", "take(1.0)", "R3"),
        ("hand_came_while_unseen", "self.hand_distance.clear()", "pass", "R3"),
        ("hand_out_of_range", " and distance < DISTANCE_RANGE", "", "R3"),
        ("hand_never_seen", 'say("timed_out")', "attempts", "R14"),
        ("joints_stale", '["stamp"] >= asked', '["stamp"] >= 0', "R4"),
        ("gaze_silent", '"timed_out" if None in readings else', "", "R14"),
        (
            "gaze_silent",
            "inbox.take(deadline - self.port.now())",
            "inbox.take(0.1) or inbox.read()",
            "R2",
        ),
        ("lets_go_early", 'if None in readings else "withheld"', "", "R14"),
        ("lets_go_while_location_is_silent", "+ READINGS_DUE", "+ 1.0", "R9"),
        ("asks_while_the_robot_is_at_work", "voice.clear()  # who", "voice  # who", "R6"),
        ("lets_go_early", "] + SETTLE", "] - 2 * SETTLE", "R15"),
    ],
)
def test_a_mishap_fails_a_trusting_robot_and_not_the_reference(
    calmly, tmp_path, mishap, old, new, requirement
):
    (file := tmp_path / "edited.py").write_text(EDITED.format(old=old, new=new))
    assert requirement in failed(calmly(MISHAPS[mishap], controller=f"{file}:controller"))
    assert calmly(MISHAPS[mishap]).status == "passed"


def test_a_robot_that_swings_straight_home_from_a_leg_knocks_one_over(calmly, tmp_path):
    straight = EDITED.format(old="(hip, *poses.HOME[1:]), ", new="")
    (file := tmp_path / "edited.py").write_text(straight)
    assert "R9" in failed(calmly([], "at_leg", controller=f"{file}:controller"))


@pytest.mark.parametrize("start", ["raised", "shut", "at_leg"])
def test_the_reference_hands_a_leg_over_wherever_it_starts(calmly, start):
    result = calmly([*TAKE_HOLD, READY], start, coverage="wide")
    assert (result.status, result.bins["start"]) == ("passed", [start])
    assert result.bins["human_robot"] == ["1/all_released"]


@pytest.mark.parametrize(
    "actions",
    [[let_go(0.8)], [fail("pressure", "stale", 0.5, 5.0), let_go(0.1)]],
    ids=["as the fingers open", "while pressure is stale"],
)
def test_a_person_who_lets_go_unnoticeably_is_not_the_robots_fault(calmly, actions):
    result = calmly([*TAKE_HOLD, *actions])
    assert (result.status, result.bins["legs_released"]) == ("passed", ["1"])


def test_a_robot_that_opens_a_while_after_its_last_reading_drops_the_leg(calmly):
    assert "R9" in failed(calmly([*TAKE_HOLD, let_go(1.5)], controller="late_release"))


def test_only_a_sensor_that_misleads_excuses_closing_by_a_hand(calmly):
    def margin(kind):
        actions = [ASK, fail("hand_distance", kind, 0.1, 3.0), *snatch(0.3)]
        return calmly(actions, controller="unguarded").judgements["R3"].margin

    assert margin("silent") < 0
    assert margin("stale") in (None, inf)


def test_each_misbehaviour_shows_in_the_wide_model(calmly):
    looks_away = "waver gaze", {"delay": 1.0, "after": 0.0, "speed": 1.0}
    away = "step_away", {"seconds": 1.0}
    actions = [ASK, *snatch(0.3), "receivesignal", away, "tell other", *TAKE_HOLD[2:], looks_away]
    result = calmly([fail("voice", "late", 3.0, 0.5), *actions], coverage="wide")
    hit = {
        "intrusion": ["hurried"],
        "return": ["in_time"],
        "other_words": ["during_offer"],
        "change_of_mind": ["gaze"],
        "failed_sensor": ["voice"],
        "failure_kind": ["late"],
        "human_robot": ["1/withheld"],
    }
    assert {name: result.bins[name] for name in hit} == hit
    assert result.status == "passed"
