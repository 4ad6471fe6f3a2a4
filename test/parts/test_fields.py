from array import array
from copy import deepcopy

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from rehearsal import messages, rehearse

from cdv_bench import Bias, Channel, Dropout, Noise, Range, Sensor, Stuck, now
from cdv_bench.core.errors import InputError
from cdv_bench.parts.fields import changed

CHANNELS = [Channel("s", "/s", "geometry_msgs/PointStamped", "input")]


def plus(numbers):
    return numbers + 1.6


def sent(*faults):
    sensor = Sensor("s", now, message=lambda t: {"point": {"x": t, "y": t}}, faults=faults)
    trace = rehearse(sensor, channels=CHANNELS, draws={"s.seed": 1, "s.bias": -0.5}, seconds=5)[1]
    return np.array([(time, *value["point"].values()) for time, value in messages(trace, "s")])


def test_unnamed_fields_leave_out_headers_covariances_whole_numbers_and_words():
    kept = {"header": {"stamp": 1.0}, "covariance": [0.0], "id": 3, "on": True, "name": ["a"]}
    assert changed({**kept, "x": [0.0]}, (), plus) == {**kept, "x": [1.6]}


def test_a_path_picks_one_item_by_number_and_all_of_them_by_name():
    message = {"poses": [{"x": 0.0, "id": 1}, {"x": 0.0, "id": 1}]}
    assert changed(message, ["poses.x", "poses.1.id"], plus)["poses"] == [
        *({"x": 1.6, "id": 1}, {"x": 1.6, "id": 3})
    ]


def test_arrays_keep_their_type_and_an_image_saturates():
    cloud = np.zeros(2, [("x", "f4"), ("ring", "u2")])
    message = {"image": np.array([[0, 255]], np.uint8), "cloud": cloud, "row": array("f", [0, 0])}
    found = changed(message, ["image", "cloud", "row.1"], plus)
    assert (found["image"].tolist(), found["image"].dtype) == ([[2, 255]], np.uint8)
    assert found["cloud"].tolist() == [(np.float32(1.6), 0)] * 2
    assert found["row"] == array("f", [0, 1.6])
    assert not cloud["x"].any()


def _nest(parts):
    return st.lists(parts, min_size=1) | st.dictionaries(st.sampled_from("abc"), parts, min_size=1)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.recursive(st.integers(-9, 9).map(float), _nest, max_leaves=6))
def test_a_change_can_be_undone_and_never_touches_the_original(message):
    before, moved = deepcopy(message), changed(message, (), lambda number: number + 1)
    assert moved != message == before == changed(moved, (), lambda number: number - 1)


def test_a_drawn_bias_may_be_negative():
    time, x, y = sent(Bias(Range(-1, 1))).T
    assert x == pytest.approx(y) == time - 0.5


@pytest.mark.parametrize("at", [None, -1])
def test_one_field_sticks_while_the_others_go_on(at):
    time, x, y = sent(Stuck(0.3, at=at, fields="point.x")).T
    assert y == pytest.approx(time)
    assert 0.1 < np.mean(x < y) < 0.6
    assert set(x[x < y]) == {-1} if at else set(x[x < y]) <= set(y)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda: Noise(1, fields="point.w"), "needs the field point.w"),
        (lambda: Noise(1, fields=3), "takes names"),
        (lambda: Dropout(0.1, fields="point"), "whole messages"),
        (lambda: Stuck(0.1, at="on", fields="point"), "one number"),
    ],
)
def test_wrong_fields_are_refused_at_their_line(fault, words):
    with pytest.raises(InputError, match=rf"test_fields.py:\d+: .*{words}"):
        sent(fault())
