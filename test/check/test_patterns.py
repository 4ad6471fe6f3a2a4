import gc
import math
import tracemalloc

import numpy as np
import pytest
import smach
from greenlet import greenlet
from signal_traces import judge, trace

from cdv_bench.check.patterns import after, always, never, whenever
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.sources import count, entered, event, signal
from cdv_bench.check.verdict import Judgement
from cdv_bench.check.watch import MAX_OPEN_RUNS
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Trace, held

gap, closing, ready, released = (
    signal("gap", unit="m"),
    *map(signal, ["closing", "ready", "released"]),
)


def test_a_failure_has_its_time_its_values_and_a_margin_of_the_worst_moment():
    rule = whenever(closing).hold(gap.named("hand distance") >= 0.05)
    found = judge(rule, trace(gap=[0, 0.2, 0.04, 0.01], closing=[0, 1, 1, 1]))
    assert (found.verdict, found.activations, found.margin) == ("failed", 1, -0.04)
    assert found.failure.time == 2
    assert found.failure.cause == "hand distance >= 0.05 was false while closing"
    assert found.failure.values == {"hand distance": 0.04, "closing": True}
    assert Judgement.model_validate_json(found.model_dump_json()) == found


def test_a_nearly_true_trigger_does_not_mask_the_margin():
    rule = whenever(closing > 0.001).hold(gap >= 0.05)
    assert judge(rule, trace(gap=[0, 0.3], closing=[0, 1])).margin == 0.25


@pytest.mark.parametrize(("rule", "verdict"), [(gap < 1, "failed"), (gap <= 1, "passed")])
def test_the_margin_at_the_threshold_has_the_verdicts_sign(rule, verdict):
    assert judge(always(rule), trace(gap=[1])).verdict == verdict


def test_the_cause_names_the_part_of_a_conjunction_that_broke():
    found = judge(always((gap < 1) & (closing < 1)), trace(gap=[0], closing=[2]))
    assert found.failure.cause == "closing < 1 was false"


def test_an_infinite_reading_survives_json():
    found = judge(always(gap < 1), trace(gap=[math.inf]))
    assert found.verdict == "failed"
    assert Judgement.model_validate_json(found.model_dump_json()) == found


def test_nan_is_never_a_pass_and_the_warning_says_when():
    found = judge(never(gap < 1), trace(gap=[2, math.nan, 2]))
    assert found.verdict == "inconclusive"
    assert found.warnings == ["at 1 s, it was unknown whether not (gap < 1)"]


def test_an_empty_trace_checks_nothing():
    assert judge(always(gap < 1), trace(gap=[])).verdict == "not_checked"


def test_each_event_triggers_even_in_neighbouring_samples():
    happened = trace([(1, "ask"), (1.5, "ask")], released=[0, 1, 0, 0, 0])
    found = judge(after(event("ask")).expect(released, within=1), happened)
    assert (found.verdict, found.activations, found.failure.time) == ("failed", 2, 3)


@pytest.mark.parametrize(
    ("gaps", "verdict"),
    [([1, 1, 1, 0], "passed"), ([1, 1, 0, 1], "failed"), ([1, 1], "inconclusive")],
)
def test_holding_for_a_time(gaps, verdict):
    rule = after(event("go")).hold(gap > 0, during=2)
    assert judge(rule, trace([(0, "go")], gap=gaps)).verdict == verdict


@pytest.mark.parametrize(
    ("options", "verdict"),
    [({}, "passed"), ({"within": 2}, "failed"), ({"since": entered("Release")}, "failed")],
)
def test_precedence_may_demand_a_recent_or_a_fresh_cause(options, verdict):
    events = [(0, "ready"), (1, "state", "Release"), (3, "state", "Release")]
    rule = whenever(entered("Release")).only_after(event("ready"), **options)
    assert judge(rule, trace(events, gap=[0] * 4)).verdict == verdict


def test_several_properties_give_the_worst_verdict_and_the_first_failure():
    requirement = Requirement(
        "R", "", always(gap < 3), always(gap < 2), whenever(gap > 9).hold(gap > 0)
    )
    found = judge(requirement, trace(gap=[1, 2, 5]))
    assert (found.verdict, found.activations, found.margin) == ("failed", 2, -3)
    assert found.failure.time == 1


def test_a_margin_has_a_unit_only_if_everything_that_can_give_it_agrees():
    prompt, speed = after(ready).expect(released, within=1), signal("speed", unit="m/s")
    assert Requirement("R", "", prompt, always(ready)).unit == "s"
    assert Requirement("R", "", never((gap < 1) & ready)).unit == "m"
    assert Requirement("R", "", prompt, always((gap < 1) & (speed < 1))).unit == ""
    assert Requirement("R", "", prompt, always(closing < 1)).unit == ""


def test_curves_carry_names_thresholds_and_moving_bounds():
    rule = whenever(closing).hold(gap.between(0.05, (ready * 2).named("reach")))
    curves = Requirement("R", "", rule).curves(trace(gap=[1, 2], closing=[0, 1], ready=[3, 4]))
    assert [(c.name, c.unit, c.logical) for c in curves] == [
        ("gap", "m", False),
        ("closing", "", True),
    ]
    assert (curves[0].thresholds, curves[0].bounds["reach"].tolist()) == ([0.05], [6, 8])


HANDOVER = {
    "waiting": [(event("offer"), "offered"), (2, "failed")],
    "offered": [(released & ~ready, "failed"), (released, "passed"), (event("offer"), "failed")],
}


def handover_machine(watch):
    def waiting(_):
        return "failed" if watch.wait(event("offer"), within=2) is None else "offered"

    def offered(_):
        again = watch.wait(released, event("offer"))
        return "passed" if not again and watch.read(ready) == 1 else "failed"

    machine = smach.StateMachine(["passed", "failed"])
    with machine:
        machine.add(
            "waiting",
            smach.CBState(waiting, outcomes=["offered", "failed"]),
            {"offered": "offered"},
        )
        machine.add("offered", smach.CBState(offered, outcomes=["passed", "failed"]))
    return machine


AUTOMATA = [
    after(event("ask")).follow(HANDOVER),
    after(event("ask")).run(handover_machine, reads=[event("offer"), ready, released]),
]


@pytest.mark.parametrize("rule", AUTOMATA)
@pytest.mark.parametrize(
    ("offer", "readiness", "release", "verdict"),
    [
        (1, 1, 1, "passed"),
        (1, 0, 1, "failed"),
        (3, 1, 1, "failed"),
        (1, 1, 0, "inconclusive"),
        (1, math.nan, 1, "inconclusive"),
    ],
)
def test_tables_and_smach_machines_reach_each_verdict(
    rule, offer, readiness, release, verdict, capfd
):
    happened = trace(
        [(0, "ask"), (offer, "offer")], ready=[readiness] * 4, released=[0, 0, 0, release]
    )
    assert judge(rule, happened).verdict == verdict
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("rule", AUTOMATA)
def test_an_unfinished_automaton_leaves_no_greenlet(rule):
    def suspended():
        return sum(isinstance(live, greenlet) and bool(live) for live in gc.get_objects())

    gc.collect()
    before = suspended()
    judge(rule, trace([(0, "ask")], ready=[0], released=[0]))
    assert suspended() <= before


@pytest.mark.parametrize(
    ("words", "verdict"),
    [(["ask", "ack", "done"], "passed"), (["ask", "ack"], "failed"), (["ask"], "failed")],
)
def test_an_automaton_takes_each_event_of_one_instant_once(words, verdict):
    table = {
        "asked": [(event("say"), "heard"), (1, "failed")],
        "heard": [(event("say", {"ack", "done"}), "passed"), (1, "failed")],
    }
    happened = trace([(1, "say", word) for word in words], gap=[0] * 5)
    assert judge(after(event("say", "ask")).follow(table), happened).verdict == verdict


def test_an_event_just_past_a_time_limit_is_left_for_the_next_state():
    table = {"quiet": [(event("b"), "failed"), (0.5, "open")], "open": [(event("b"), "passed")]}
    happened = trace([(0, "a"), (1, "b")], gap=[0] * 3)
    assert judge(after(event("a")).follow(table), happened).verdict == "passed"


def test_an_automaton_cannot_go_round_for_ever_at_one_sample():
    table = {"a": [(ready, "b")], "b": [(0, "c")], "c": [(gap, "failed"), (0, "a")]}
    assert (
        judge(
            after(event("go")).follow(table), trace([(0, "go")], ready=[1] * 3, gap=[0] * 3)
        ).verdict
        == "inconclusive"
    )


def test_an_initial_value_does_not_hide_a_nan_that_was_published():
    times, slow = np.arange(4), always(signal("speed", initial=0) < 1)
    for first, verdict in (0.5, "passed"), (math.nan, "inconclusive"):
        assert judge(slow, Trace(times, {"speed": held(times, [2], [first])})).verdict == verdict


def test_runs_that_never_end_are_limited():
    rule = after(ready, every=1).follow({"waiting": [(released, "failed")]})
    size = MAX_OPEN_RUNS + 5
    found = judge(rule, trace(ready=[1] * size, released=[0] * size), [400])
    assert (found.verdict, found.activations) == ("inconclusive", MAX_OPEN_RUNS)


def test_a_smach_state_may_read_only_what_is_declared():
    rule = after(event("ask")).run(handover_machine, reads=[ready])
    with pytest.raises(InputError, match=r"list 'offer' in this automaton's reads"):
        judge(rule, trace([(0, "ask")], ready=[0]))


def test_memory_is_flat_while_streaming():
    properties = [
        after(ready.steady_for(0.5), every=0.1).expect(released, within=2),
        whenever(ready).hold(count(ready) < gap, grace=1),
        after(ready).follow({"waiting": [(1, "failed")]}),
    ]
    monitor, rows, used = Requirement("R", "", *properties).monitor(), np.arange(500), []
    columns = {"ready": rows // 100 % 2 * 1.0, "released": rows * 0.0, "gap": rows * 1.0}
    tracemalloc.start()
    for index in range(150):
        monitor.feed(Trace((rows + 500 * index) * 10**7, columns))
        if index in (49, 149):
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 20_000


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: always(0 < gap < 1), "has no value until a test runs"),
        (lambda: always(gap > 1 & ready), "has no value|in brackets"),
        (lambda: always(True), "expected a condition on signals"),
        (lambda: gap == "near", r"latest\(name\)"),
        (lambda: after(ready).expect(released, within=-1), "within must be from 0"),
        (lambda: after(ready).expect(released, within=math.inf), "within must be from 0"),
        (lambda: after(ready, every=0), "every must be"),
        (lambda: whenever(event("a")).hold(ready, grace=1), "lasts one sample"),
        (lambda: never(event("a"), grace=1), "lasts one sample"),
        (lambda: whenever(ready).hold(~event("a"), grace=1), "lasts one sample"),
        (lambda: after(ready).hold(gap > 0, during=1, grace=2), "nothing fails"),
        (lambda: after(event("a")).expect(event("a"), within=1), "answer itself"),
        (lambda: after(ready).expect(~event("a"), within=1), "is soon absent"),
        (lambda: always(signal("gap", unit="m")), "is in m, not true or false"),
        (lambda: after(ready).hold(gap.rate), "is in m/s, not true or false"),
        (lambda: always(signal("room") - 0.5), "is a number, not true or false"),
        (lambda: always(signal("room").lowest()), "is a number, not true or false"),
        (lambda: always(ready | signal("gap", unit="m")), "is in m, not true or false"),
        (lambda: never(ready & ~signal("gap", unit="m")), "is in m, not true or false"),
        (lambda: after(ready).expect(released, 1, unless=gap.rate), "not true or false"),
        (lambda: after(ready).hold(released, until=gap.rate), "not true or false"),
        (lambda: whenever(ready).only_after(gap.rate), "not true or false"),
        (lambda: after(ready).expect(~event("a") & ~event("b"), within=1), "is soon absent"),
        (lambda: after(ready).expect(~event("a") | released, within=1), "is soon absent"),
        (lambda: after(ready).expect(released, 1, unless=~event("a")), "is soon absent"),
        (lambda: after(ready).hold(released, until=~event("a")), "is soon absent"),
        (lambda: after(ready).expect(released, 1, unless=True), "withdraw every demand"),
        (lambda: after(event("a")).expect(event("a") | event("b"), 1), "answer itself"),
        (lambda: whenever(ready).hold(ready | released), "is true whenever"),
        (lambda: whenever(ready).only_after(ready), "its own cause"),
        (lambda: never(ready & (gap in {1, 2})), "cannot be looked up"),
        (lambda: after(ready).follow({"a": [(True, "failed")]}), "not True"),
        (lambda: signal("gap", initial="far"), "must be a number"),
        (lambda: Requirement("R", "text", after(ready)), "needs a whole property"),
        (lambda: Requirement("R", "text", gap < 1), "needs a whole property"),
        (lambda: Requirement("R", always(ready)), "needs an id and a text"),
        (lambda: Requirement("R", "text", always(ready), waived=True), "only with a reason"),
        (lambda: after(ready).follow({"a": [(1, "faild")]}), "Did you mean 'failed'"),
        (lambda: after(ready).follow({"a": [(1, "passed")]}), "cannot fail"),
        (lambda: judge(always(signal("gapp")), trace(gap=[1])), "Did you mean 'gap'"),
    ],
)
def test_a_mistake_is_refused_at_its_line(mistake, message):
    with pytest.raises(InputError, match=message) as raised:
        mistake()
    assert raised.value.where.file == __file__


@pytest.mark.parametrize(
    "claim",
    [
        never(signal("gap", unit="m")),
        always(~signal("gap", unit="m") | signal("off")),
        after(signal("gap")).expect(~event("a") & signal("off"), within=0.1),
    ],
)
def test_what_only_looks_like_such_a_mistake_is_accepted_and_can_fail(claim):
    assert judge(claim, trace(gap=[1] * 50, off=[0] * 50)).verdict == "failed"
