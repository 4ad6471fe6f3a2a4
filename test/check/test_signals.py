import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from signal_traces import trace

from cdv_bench.check.chunk import Reader
from cdv_bench.check.geometry import frame, joint
from cdv_bench.check.patterns import always
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.signals import any_of, maximum, minimum
from cdv_bench.check.sources import called, count, entered, event, in_state, latest, now, signal
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Labels, Trace
from cdv_bench.engines.probes import DistanceProbe, JointProbe

x, y = signal("x"), signal("y")
numbers = st.sampled_from([-2.0, 0.0, 0.5, 2.0, math.inf, math.nan])


def both_ways(expression, **row):
    over_trace = expression.evaluate(trace(**{name: [value] for name, value in row.items()}))[0]
    over_row = expression.scalar({name: at for at, name in enumerate(row)})(list(row.values()))
    assert over_row == pytest.approx(over_trace, nan_ok=True)
    return over_row


@given(numbers, numbers)
def test_one_row_gives_what_a_trace_does(first, second):
    arithmetic = [
        x + y,
        1 - x,
        x * y,
        x / y,
        2 / x,
        x**0.5,
        -abs(x),
        minimum(x, y),
        maximum([x, 1]),
    ]
    logic = [x < y, x >= y, x == y, x != 2, x & y, ~x | (y > 0), any_of([x]), (x > 0) + (y > 0)]
    for expression in arithmetic + logic:
        both_ways(expression, x=first, y=second)


def test_a_numpy_number_may_stand_on_the_left():
    assert both_ways(np.float64(3) * x > np.float64(5), x=2.0) == 1


def test_an_initial_value_fills_only_the_start():
    values = signal("x", initial=7).evaluate(trace(x=[math.nan, 1, math.nan]))
    np.testing.assert_array_equal(values, [7, 1, math.nan])


def test_an_expression_with_a_memory_cannot_be_read_from_one_row():
    with pytest.raises(InputError, match="earlier samples"):
        (x.steady_for(1) & y).scalar({"x": 0, "y": 1})


TALK = trace(
    [
        (0.5, "voice", "leg"),
        (1, "voice", "ready"),
        (2, "goal", {"id": 4, "at": {"x": 1.5}}),
        (2, "state", "Pick"),
        (3, "state", "Wait"),
        (3, "call", "close"),
    ],
    x=[0] * 4,
)


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        (event("voice"), [0, 1, 0, 0]),
        (event("voice", "stop"), [0, 0, 0, 0]),
        (event("voice", sender="robot"), [0, 0, 0, 0]),
        (count(event("voice", {"leg", "ready"}, sender="person")), [0, 2, 2, 2]),
        (count(event("voice", lambda word: len(word) > 3)), [0, 1, 1, 1]),
        (count(event("voice", "leg") | event("voice") | event("goal")), [0, 2, 3, 3]),
        (event("goal", {"id": 4}), [0, 0, 1, 0]),
        (latest("voice") == "ready", [0, 1, 1, 1]),
        (latest("voice") != "leg", [1, 1, 1, 1]),
        (latest("goal", "at.x") * 2, [math.nan, math.nan, 3, 3]),
        (latest("goal", "id.x") == 1, [0, 0, math.nan, math.nan]),
        (event("goal", {"at.x": 1.5}), [0, 0, 1, 0]),
        (latest("goal", "at.y"), [math.nan, math.nan, 0, 0]),
        (latest("goal", "frame") == "", [0, 0, 1, 1]),
        (event("goal", {"at": {"y": 0, "z": lambda z: z < 1}, "twist": {"x": 0}}), [0, 0, 1, 0]),
        (event("goal", {"at": {"y": 1}}), [0, 0, 0, 0]),
        (~latest("goal", "id"), [math.nan, math.nan, 0, 0]),
        (entered("Pick", "Wait"), [0, 0, 1, 1]),
        (in_state("Pick"), [0, 0, 1, 0]),
        (called("close"), [0, 0, 0, 1]),
        (now, [0, 1, 2, 3]),
    ],
)
def test_events_become_signals(expression, values):
    np.testing.assert_array_equal(expression.evaluate(TALK), values)


def test_needs_list_each_probe_and_name_once_with_its_line():
    near = frame("hand", "head").distance_to("arm") < joint("j").position
    needs = (near & (joint("j").speed > x) & event("voice") & called("close")).needs
    assert set(needs.probes) == {DistanceProbe(("hand", "head"), ("arm",)), JointProbe("j")}
    assert (list(needs.columns), list(needs.events)) == (["x"], ["voice", "call"])
    assert needs.calls["close"].file == needs.probes[0].where.file == __file__


def test_frames_measure_range_angle_and_speed():
    def pose(name, *values):
        parts = ("x", "y", "z", "qw", "qx", "qy", "qz", "vx", "vy", "vz")
        return {f"{name}.{part}": value for part, value in zip(parts, values, strict=False)}

    half = math.sqrt(0.5)
    row = pose("p/head", 1, 1, 0, half, 0, 0, half, 3, 4, 0) | pose("leg", 1, 3, 2)
    head = frame("p/head")
    assert both_ways(head.yaw, **row) == pytest.approx(math.pi / 2)
    assert both_ways(head.range_to("leg"), **row) == pytest.approx(math.sqrt(8))
    assert both_ways(head.angle_to("leg"), **row) == pytest.approx(math.pi / 4)
    assert both_ways(head.speed, **row) == 5
    assert both_ways(head.speed_towards("leg"), **row) == pytest.approx(4 * half)


def test_a_group_of_frames_has_no_pose():
    with pytest.raises(InputError, match="only distance_to"):
        frame("a", "b").range_to("c")


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=8), st.integers(1, 3))
def test_the_previous_of_a_number_is_the_number_before(values, size):
    reader = Reader()
    found = [reader.read(piece)[x.previous] for piece in trace(x=values).chunks(size)]
    assert np.concatenate(found).tolist() == [values[0], *values[:-1]]


def test_the_previous_of_a_flag_is_false_at_first():
    assert (x & ~x.previous).evaluate(trace(x=[5, 5, 0, 1])).tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda: event("speed") < 2, "not a number to compare"),
        (lambda: x < y & (x > 0), "not a number to compare"),
        (lambda: event("door") == 3, "not a number to compare"),
        (lambda: frame("a").x == (y > 0), "not a number to compare"),
        (lambda: ~frame("a").distance_to("b"), "is a measure"),
        (lambda: joint("j").speed.steady_for(1), "is a measure"),
        (lambda: (frame("a").z - 1).previous.falls, "is a measure"),
        (lambda: x.between(2, 1), "nothing is between"),
    ],
)
def test_no_operator_takes_a_truth_for_a_measure_or_the_reverse(write, cause):
    with pytest.raises(InputError, match=cause):
        write()


def test_a_failure_of_a_minimum_names_only_the_links_that_were_nearest():
    gaps = {"head": np.array([0.4]), "hand": np.array([0.1])}
    labels = {f"{part}:links": Labels(np.zeros(1), [f"arm and {part}"]) for part in gaps}
    apart = Requirement("R1", "Apart", always(minimum(signal("head"), signal("hand")) > 0.5))
    values = apart.judge(Trace(np.array([0]), gaps, labels=labels)).failure.values
    assert [value for name, value in values.items() if "links" in name] == ["arm and hand"]
