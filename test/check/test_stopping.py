import numpy as np
import pytest
from hypothesis import given, strategies as st
from signal_traces import judge, trace

from cdv_bench import joint, protective_stop, signal

near, speed = signal("near").named("someone is near"), signal("speed", unit="m/s")


def stops(demand, speeds, within=3):
    found = judge(protective_stop("S", near, speed, within), trace(near=demand, speed=speeds))
    return [(stop.at, stop.seconds, stop.distance, stop.came_to_rest) for stop in found.stops]


def test_steady_braking_takes_the_time_and_distance_of_the_formula():
    times = np.arange(200) / 100
    happened = trace(step=0.01, near=times >= 0.5, speed=np.clip(1 - 2 * (times - 0.6), 0, 1))
    (stop,) = judge(protective_stop("S", near, speed, 1.0), happened).stops
    assert (stop.at, stop.speed, stop.seconds, stop.unit) == (0.5, 1.0, 0.6, "m")
    assert stop.distance == pytest.approx(0.1 + 1 / (2 * 2))


def test_each_stop_is_measured_but_not_a_demand_on_a_robot_at_rest():
    demand, speeds = [1, 1, 0, 1, 1, 0, 1, 1, 1], [2, 0, 0, 0, 0, 4, 4, 2, 0]
    assert stops(demand, speeds) == [(0, 1, 1, True), (6, 2, 4, True)]


def test_a_rebound_through_rest_is_part_of_the_stop():
    assert stops([1] * 5, [2, 0, -1, 0, 0]) == [(0, 3, 2, True)]


def test_a_robot_that_never_stops_gives_a_lower_bound():
    assert stops([1] * 5 + [0], [1] * 6) == [(0, 4, 4, False)]


def test_a_demand_that_is_withdrawn_in_time_is_no_stop():
    assert stops([1, 1, 0, 0], [1] * 4) == []


def test_a_joint_stops_in_an_angle():
    happened = trace(near=[1, 1], **{"a.velocity": [-1, 0]})
    (stop,) = judge(protective_stop("S", near, joint("a"), 1), happened).stops
    assert (stop.distance, stop.unit) == (0.5, "rad")


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0.5, 2])), min_size=1, max_size=20))
def test_a_stop_that_took_too_long_is_always_a_failure(samples):
    demand, speeds = zip(*samples, strict=True)
    found = judge(protective_stop("S", near, speed, 2), trace(near=demand, speed=speeds))
    if any(stop.seconds > 2 or not stop.came_to_rest for stop in found.stops):
        assert found.verdict == "failed"


def test_the_default_text_is_a_sentence():
    text = "Whenever someone is near, the robot stops within 0.3 s and stays stopped"
    assert protective_stop("S", near, speed, 0.3).text == text
