import pytest
from signal_traces import judge, trace

from cdv_bench.check.geometry import frame, joint
from cdv_bench.check.safety import (
    protective_stop,
    separation_distance,
    speed_and_separation,
    speed_limit,
)
from cdv_bench.check.signals import maximum
from cdv_bench.check.sources import count, event, signal
from cdv_bench.core.errors import InputError

gap, speed = signal("gap", unit="m"), signal("speed", unit="m/s")


@pytest.mark.parametrize(("velocity", "verdict"), [(0.25, "passed"), (-0.26, "failed")])
def test_a_speed_limit_holds_for_every_joint_in_both_directions(velocity, verdict):
    happened = trace(**{"a.velocity": [0], "b.velocity": [velocity]})
    assert judge(speed_limit("S", map(joint, "ab"), 0.25), happened).verdict == verdict


@pytest.mark.parametrize(("near", "verdict"), [(0.2, "passed"), (0.3, "failed")])
def test_a_speed_limit_may_apply_only_near_people(near, verdict):
    requirement = speed_limit("S", speed, 0.25, when=gap < 0.1)
    assert judge(requirement, trace(gap=[1, 0.05], speed=[1, near])).verdict == verdict


@pytest.mark.parametrize(
    ("moving", "late_speed", "verdict"),
    [(speed, 0, "passed"), (speed, 0.1, "failed"), (None, 0, "failed")],
)
def test_separation_may_excuse_a_robot_at_rest(moving, late_speed, verdict):
    requirement = separation_distance("S", gap, 0.5, moving=moving)
    assert judge(requirement, trace(gap=[1, 0.2], speed=[1, late_speed])).verdict == verdict


@pytest.mark.parametrize(
    ("speeds", "verdict"),
    [
        ([1, 1, 0, 0, 0, 1], "passed"),
        ([1, 1, 1, 0, 0, 1], "failed"),
        ([1, 1, 0, 0, 1, 1], "failed"),
    ],
)
def test_a_protective_stop_is_prompt_and_lasts(speeds, verdict):
    requirement = protective_stop("S", gap < 0.5, speed, within=1)
    assert judge(requirement, trace(gap=[1, 0, 0, 0, 0, 1], speed=speeds)).verdict == verdict


@pytest.mark.parametrize(
    "braking", [{"deceleration": 2}, {"stopping_time": 0.5, "stopping_distance": 0.25}]
)
@pytest.mark.parametrize(("distance", "verdict"), [(1.6, "passed"), (1.5, "failed")])
def test_speed_and_separation_has_every_term_of_the_formula(braking, distance, verdict):
    terms = {"intrusion": 0.2, "human_uncertainty": 0.04, "robot_uncertainty": 0.01, **braking}
    requirement = speed_and_separation("S", gap, speed, reaction_time=0.1, **terms)
    found = judge(requirement, trace(gap=[0.1, distance], speed=[0, 1]))
    assert found.verdict == verdict
    assert found.margin == pytest.approx(distance - (1.6 * 0.6 + 0.1 + 0.25 + 0.25))


def test_a_protective_stop_on_an_event_is_refused_since_it_could_never_apply():
    with pytest.raises(InputError, match="latch"):
        protective_stop("S", event("stop"), speed, within=1)


@pytest.mark.parametrize(
    "terms", [{"deceleration": -2.0}, {"deceleration": 2.0, "intrusion": -0.1}]
)
def test_a_negative_term_cannot_shorten_the_protective_distance(terms):
    with pytest.raises(InputError, match="not -"):
        speed_and_separation("S", signal("gap"), signal("speed"), reaction_time=0.1, **terms)


def separation(robot):
    return speed_and_separation("S", gap, robot, reaction_time=0.1, deceleration=1)


@pytest.mark.parametrize(
    "mover",
    [
        joint("a"),
        joint("a").velocity,
        maximum(joint("a").speed, speed),
        signal("fastest", unit="rad/s"),
        frame("base").yaw_rate,
        [frame("robot"), joint("a")],
    ],
)
def test_a_joint_is_refused_where_metres_a_second_are_needed(mover):
    with pytest.raises(InputError, match="not in m/s"):
        separation(mover)


def test_one_limit_cannot_be_for_a_frame_and_a_joint():
    with pytest.raises(InputError, match="not in m/s"):
        speed_limit("S", [frame("robot"), joint("a")], 1)


@pytest.mark.parametrize("mover", [joint("a").speed * 0.8, joint("a").speed.named("slide", "m/s")])
def test_a_joint_may_be_turned_into_metres_a_second(mover):
    happened = trace(gap=[0.1], **{"a.velocity": [1]})
    assert judge(separation(mover), happened).verdict == "failed"


@pytest.mark.parametrize("mover", [speed > 1, frame("robot").velocity])
def test_what_is_not_a_speed_is_no_mover(mover):
    with pytest.raises(InputError, match="speed"):
        speed_limit("S", mover, 1)


def test_every_ready_requirement_takes_a_link_at_its_fastest_point():
    link, happened = frame("r/base"), trace(gap=[0.1] * 3, **{"r/base.top_speed": [2] * 3})
    requirements = [
        speed_limit("S", link, 1),
        separation_distance("S", gap, 0.5, moving=link),
        protective_stop("S", gap < 0.5, link, within=1),
        separation(link),
    ]
    assert {judge(requirement, happened).verdict for requirement in requirements} == {"failed"}


@pytest.mark.parametrize(
    "requirement",
    [
        speed_limit("S", speed, 0.25),
        speed_limit("S", speed, 0.25, when=gap < 0.5),
        protective_stop("S", gap < 0.5, speed, within=1),
    ],
)
@pytest.mark.parametrize(("first", "verdict"), [(0, "not_checked"), (0.1, "passed")])
def test_a_robot_that_never_moves_earns_no_pass(requirement, first, verdict):
    happened = trace(gap=[1, 0, 0, 0], speed=[first, 0, 0, 0])
    assert judge(requirement, happened).verdict == verdict


def test_a_limit_that_forbids_moving_is_met_by_standing_still():
    assert judge(speed_limit("S", speed, 0.01), trace(speed=[0, 0])).verdict == "passed"


@pytest.mark.parametrize(
    ("grace", "peak", "verdict"), [(50, 9, "inconclusive"), (50, 0.1, "passed"), (3, 9, "passed")]
)
def test_a_grace_longer_than_the_test_excuses_no_lapse(grace, peak, verdict):
    happened = trace(speed=[0, peak, peak, 0, 0])
    assert judge(speed_limit("S", speed, 0.25, grace=grace), happened).verdict == verdict


@pytest.mark.parametrize(
    ("requirement", "near"),
    [
        (separation_distance("S", gap, 0.1), 0.6),
        (separation_distance("S", gap, 0.8, moving=speed), 1.6),
        (separation_distance("S", gap, 0.1, near=3.0), 3.0),
        (separation(speed), 2 * 2.36),
    ],
)
def test_separation_earns_no_pass_until_someone_has_come_near(requirement, near):
    def verdict(nearest):
        return judge(requirement, trace(gap=[9, nearest, 9], speed=[1, 1, 1])).verdict

    assert (verdict(near + 0.01), verdict(near - 0.01)) == ("not_checked", "passed")


def test_a_robot_that_stops_for_good_before_someone_is_near_has_kept_its_distance():
    requirement = separation_distance("S", gap, 0.5, moving=speed)
    assert judge(requirement, trace(gap=[9, 2, 0.2], speed=[1, 0, 0])).verdict == "passed"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: separation_distance("S", gap, -0.3), "0 m or more"),
        (lambda: separation_distance("S", gap, float("nan")), "no separation"),
        (lambda: separation_distance("S", gap, 0.3, near=-1), "above zero"),
        (lambda: frame("a").distance_to("b") == 0, "touches"),
        (lambda: frame("a").distance_to("b").named("gap") != 0.0, "touches"),
        (lambda: frame("a").range_to("b") == 0, "between"),
        (lambda: count(event("e"), since=event("e")), "never passes 1"),
        (lambda: count(gap < 1, since=event("e") | (gap < 1)), "never passes 1"),
        (lambda: event("e").steady_for(0.5), "never steady"),
        (lambda: ((gap < 1).rises & (speed > 0)).steady_for(0.5), "never steady"),
    ],
)
def test_what_could_never_fail_is_refused_at_its_line(mistake, message):
    with pytest.raises(InputError, match=rf"test_safety.py:\d+: .*{message}"):
        mistake()
