import math
import tracemalloc

import pytest
from hypothesis import given, strategies as st
from signal_traces import trace

from cdv_bench.check.sources import count, event, latest, signal
from cdv_bench.core.errors import InputError
from cdv_bench.cover.bins import Interval, intervals
from cdv_bench.cover.functional import Cross, Point
from cdv_bench.cover.judge import Judge

x, y, tick = signal("x"), signal("y"), event("tick")


def findings(cover, whole):
    """The findings on a trace, which must be the same however it is cut."""
    results = []
    for size in (len(whole.times), 1, 2):
        judge = Judge([], [cover])
        for chunk in whole.chunks(size):
            judge.feed(chunk)
        results.append(judge.finish())
    assert results[0] == results[1] == results[2]
    return results[0]


def hits(cover, **columns):
    ticks = [(time, "tick") for time in range(len(columns["x"]))]
    return findings(cover, trace(ticks, **columns)).bins[cover.name]


def test_a_value_between_bins_or_unknown_hits_none():
    assert hits(Point("p", x, range(3), at=tick), x=[2, 0.5, math.nan, 1, 2]) == ["2", "1"]


def test_intervals_take_their_lower_edge_and_infinity():
    point = Point("p", x, intervals(-math.inf, 0, 0.5, math.inf), at=tick)
    assert point.bins == ("<0", "0..0.5", ">=0.5")
    assert hits(point, x=[0, math.inf]) == ["0..0.5", ">=0.5"]


def test_labelled_bins_may_be_values_sets_and_intervals():
    point = Point("p", x, {"none": 0, "few": {1, 2}, "many": Interval(3)}, at=tick)
    assert hits(point, x=[2, 9, 0]) == ["few", "many", "none"]


def test_text_values_are_bins_of_the_latest_message():
    point = Point("p", latest("voice"), ["leg", "ready"], at=event("voice"))
    assert findings(point, trace([(0, "voice", "ready")], x=[0, 0])).bins == {"p": ["ready"]}


@pytest.mark.parametrize(
    "word",
    [
        Point("word", latest("say"), ["ack", "fault", "done"]),
        Point(
            "word", bins={"ack": event("say", "ack"), "fault": event("say", "fault"), "done": True}
        ),
    ],
)
def test_each_event_of_one_instant_is_a_sample(word):
    said = trace([(1, "say", name) for name in ("ack", "fault", "done")], x=[0, 1, 0])
    found = findings(
        Cross("c", word, Point("x", x), at=event("say"), illegal={"fault/*": "no"}), said
    )
    assert found.bins == {"c": ["ack/1", "done/1"]}
    assert found.judgements["illegal:c"].failure.time == 1


def test_the_first_true_condition_labels_a_sample_unless_an_earlier_one_is_unknown():
    point = Point("p", bins={"big": x > 5, "positive": y > 0, "rest": True}, at=tick)
    assert hits(point, x=[9, math.nan, 0], y=[1, 1, 0]) == ["big", "rest"]


def test_without_a_trigger_only_the_end_counts():
    assert hits(Point("p", count(tick), range(5)), x=[0, 0, 0]) == ["3"]


def test_a_level_trigger_samples_when_it_rises():
    found = findings(Point("p", x, range(9), at=y), trace(x=[1, 2, 3, 4], y=[1, 1, 0, 1]))
    assert found.samples == {"p": [(0, "1"), (3, "4")]}


def test_a_cross_samples_its_points_together_and_declares_what_it_leaves_out():
    first = Point("x", x, range(3), at=tick, ignore={2: "out of reach"})
    rules = {"0/0": "no request", lambda x, y: x == y: "never equal"}
    cross = Cross("c", first, Point("y", y), ignore=rules)
    assert cross.axes == {"x": ("0", "1", "2"), "y": ("0", "1")}
    assert cross.bins == ("0/1", "1/0")
    assert cross.ignored == {
        "0/0": "no request",
        "1/1": "never equal",
        "2/0": "out of reach",
        "2/1": "out of reach",
    }
    assert hits(cross, x=[0, 1, 2], y=[1, 1, 0]) == ["0/1"]


def test_bins_given_as_a_set_have_one_order():
    assert Point("p", latest("v"), {"b", "c", "a"}).bins == ("a", "b", "c")


def test_many_bins_take_no_memory_for_the_samples_between_triggers():
    point, long = Point("p", x, range(500), at=tick), trace([(7, "tick")], x=[499] * 5000)
    judge = Judge([], [point])
    tracemalloc.start()
    judge.feed(long)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert judge.finish().bins == {"p": ["499"]}
    assert peak < 1_000_000


def test_an_illegal_bin_fails_the_test():
    cross = Cross("c", Point("x", x), Point("y", y), at=tick, illegal={"1/*": "x is never set"})
    assert findings(cross, trace([(0, "tick")], x=[0, 1], y=[0, 0])).judgements == {}
    found = findings(cross, trace([(1, "tick")], x=[0, 1], y=[0, 0]))
    failure = found.judgements["illegal:c"].failure
    assert (failure.time, found.bins) == (1, {"c": []})
    assert "1/0" in failure.cause
    assert "x is never set" in failure.cause


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Point("p", x, []), "at least one bin"),
        (lambda: Point("p", x, [1, 1.0]), "different name"),
        (lambda: Point("p", x, [(0, 1)]), "ambiguous"),
        (lambda: Point("p", x, {"m/s": 1}), "has a '/'"),
        (lambda: Point("p", "x", [1]), "needs a signal"),
        (lambda: Point("p", x, ignore=["0"]), "a reason"),
        (lambda: Point("p", x, {"slow": 0}, ignore={"slw": "why"}), "Did you mean 'slow'"),
        (lambda: Point("p", x, illegal={lambda n: n == 1: "why"}), "gets text, such as '0'"),
        (lambda: Point("p", x, "ab"), "a list or a dict"),
        (lambda: Point("p", x, range(10**12)), "limit"),
        (lambda: Point(3, x), "starts with its name"),
        (lambda: Point("p", tick).require_trigger(), "would miss 'tick'"),
        (lambda: Point("p", bins={"a": tick & x}).require_trigger(), "give it at="),
        (lambda: Point("p", x, at_least=0), "at_least"),
        (lambda: Interval(2, 1), "is empty"),
        (lambda: Cross("c", Point("p", x)), "two or more"),
        (lambda: Cross("c", Point("x", x, at=x), Point("y", y, at=y)), "different times"),
        (lambda: Cross("c", *(Point(name, x, range(50)) for name in "abc")), "limit"),
    ],
)
def test_a_mistake_is_refused_at_its_line(mistake, message):
    with pytest.raises(InputError, match=message) as raised:
        mistake()
    assert raised.value.where.file == __file__


spans = st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=1, max_size=3)


@given(spans, spans, st.integers(0, 3), st.integers(0, 3), st.data())
def test_an_illegal_bin_wins_over_any_other_that_fits(first, second, a, b, data):
    cells = [(i, j) for i in range(len(first)) for j in range(len(second))]
    i, j = data.draw(st.sampled_from(cells))
    points = Point("x", x, dict(enumerate(first))), Point("y", y, dict(enumerate(second)))
    cross = Cross("c", *points, ignore={"0/0": "dull"}, illegal={f"{i}/{j}": "never"})
    point = Point("c", x, dict(enumerate(first)), ignore={"0": "dull"}, illegal={str(i): "never"})
    # Where an axis has no other bin, a sample outside its bins is no excuse.
    fits = [v in s[n] or len(s) == 1 for v, s, n in ((a, first, i), (b, second, j))]
    inside = a in first[i], b in second[j]
    for cover, fails in ((point, inside[0]), (cross, all(fits) and any(inside))):
        assert ("illegal:c" in findings(cover, trace(x=[a], y=[b])).judgements) == fails


@pytest.mark.parametrize(("value", "fails"), [(1, False), (2, True)])
def test_an_illegal_bin_for_what_is_left_takes_only_that(value, fails):
    point = Point("p", bins={"one": x == 1, "rest": True}, illegal={"rest": "never"})
    assert ("illegal:p" in findings(point, trace(x=[value])).judgements) == fails
