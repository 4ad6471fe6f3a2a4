"""The rules of the OTML format, against the facilitator alone."""

import re
from itertools import permutations

import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.core.clock import Clock
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Event
from cdv_bench.otml.script import TO, Expect, Pattern, read_script
from cdv_bench.otml.traffic import Passage, Traffic, Unmet
from cdv_bench.terms.syntax import parse_term


def add(fact, params=""):
    return f"<send>oaa_AddData({fact},[{params}])</send>\n"


def solves(goal, solutions, constraints=""):
    sent = f"<send>oaa_Solve({goal},[blocking(false)])</send>\n"
    return f"{sent}<toFac>ev_solved(_,_,_,{goal},_,{solutions}){constraints}</toFac>\n"


def later(seconds, fact):
    return f"<send>oaa_AddTrigger(time,after({seconds}),oaa_AddData({fact},[]),[])</send>\n"


def added(fact, attributes=""):
    return f"<toFac {attributes}>ev_updated(_,add,{fact},_,_,_)</toFac>\n"


def test_a_request_is_answered_and_the_answer_held_to_a_regular_expression(run):
    body = add("forecast([at(dock)],'The dock is windy today, at 12 knots.')") + solves(
        "forecast([at(dock)],_)",
        "[forecast([at(dock)],Words)]",
        """<regex var="Words" value="'The dock is .* knots.'"/>""",
    )
    assert run(body).outcome == "passed"
    assert run(body.replace(".* knots", ".* metres")).outcome == "failure"


CONSTRAINTS = [
    ("gt", "3", ["4", "3.5"], ["3", "2", "four", "'4'"]),
    ("lt", "3", ["2", "-3.5"], ["3", "[]"]),
    ("le", "3.0", ["3", "2.9"], ["3.1"]),
    ("ge", "3", ["3.0", "4"], ["2.9"]),
    ("regex", "(('Ann')|('Bo'))", ["'Ann'", "'Bo'"], ["'Anna'", "'xBo'"]),
    ("regex", r"arm\(\d+\)", ["arm(12)"], ["arm(x)", "left(arm(1))"]),
    ("regex", r"\p{Lower}+[\p{Digit}_]\Q.\E?(?&lt;end>!)?\z", ["ab1", "'ab_.!'"], ["ab", "ab1x"]),
    ("contains", "leg(N)", ["[top,leg(1)]"], ["[top]", "[]", "leg(1)"]),
    ("member", "[red,leg(_)]", ["red", "leg(2)"], ["blue", "[red]"]),
    ("subset", "[a,b,b]", ["[]", "[b,a,a]"], ["[a,c]", "a"]),
    ("subset", "[bolt(m4),nut(m6),pin(Y)]", ["[pin(long),nut(X)]"], ["[pin(long),nut(m4)]"]),
    ("superset", "[a,a,b(_)]", ["[b(1),c,a]"], ["[a,c]", "a"]),
    ("equalset", "[a,b,a]", ["[b,a]", "[a,b,b]"], ["[a]", "[a,b,c]", "a"]),
]


@pytest.mark.parametrize(("name", "value", "good", "bad"), CONSTRAINTS)
def test_a_constraint_admits_only_what_it_should(run, name, value, good, bad):
    def outcome(term):
        constraint = f'<{name} var="X" value="{value}"/>'
        return run(add(f"it({term})") + solves("it(_)", "[it(X)]", constraint)).outcome

    assert [outcome(term) for term in good + bad] == ["passed"] * len(good) + ["failure"] * len(bad)


@pytest.mark.parametrize(
    ("pattern", "constraints", "outcome"),
    [
        ("pair(_,_)", "", "passed"),
        ("pair(X,X)", "", "failure"),
        ("pair(_Low,High)", '<lt var="_Low" value="2"/><gt var="High" value="1"/>', "passed"),
        ("pair(X,_)", '<gt var="X" value="0"/><gt var="X" value="1"/>', "failure"),
    ],
)
def test_an_event_must_unify_and_meet_every_constraint(run, pattern, constraints, outcome):
    assert (
        run(add("pair(1,2)") + solves("pair(_,_)", f"[{pattern}]", constraints)).outcome == outcome
    )


def test_a_variable_belongs_to_its_own_element(run):
    assert run(add("n(1)") + add("n(2)") + added("n(X)") + added("n(X)")).outcome == "passed"


@pytest.mark.parametrize(
    ("written", "regex"),
    [
        ("'Don''t put 1 &lt; 2, or 2 &gt; 1'", "Don't put 1 &lt; 2, or 2 > 1"),
        ("'nuts &amp; bolts'", "nuts &amp; bolts"),
        ("<![CDATA['a < b & c']]>", "a . b . c"),
        ("f(a,b\n   c,\n 'one line\nand the next')", r"f\(a,b,c,'one line\nand the next'\)"),
    ],
)
def test_terms_may_be_quoted_escaped_and_split_over_lines(run, written, regex):
    body = add(f"it({written})") + solves("it(_)", "[it(X)]", f'<regex var="X" value="{regex}"/>')
    assert run(body).outcome == "passed"


@pytest.mark.parametrize(
    ("default", "own", "arrives", "outcome", "seconds"),
    [
        ("", "", 5, "passed", 5),
        ("", "", 5.1, "failure", 5),
        ('timeout="60"', "", 59, "passed", 59),
        ('timeout="60"', 'timeout="2"', 3, "failure", 2),
        ('timeout="1"', 'timeout="3600"', 3000, "passed", 3000),
    ],
)
def test_timeouts_are_in_simulated_seconds(run, default, own, arrives, outcome, seconds):
    case = run(later(arrives, "a") + added("a", own), default)
    assert (case.outcome, case.seconds) == (outcome, seconds)


def test_events_must_come_in_order_with_anything_between(run):
    events = later(1, "a") + later(2, "noise") + later(3, "b")
    assert run(events + added("a") + added("b")).outcome == "passed"
    assert run(events + added("b") + added("a")).outcome == "failure"


def test_to_and_from_the_facilitator_are_different_events(run):
    request = "<send>oaa_Solve(anything,[])</send><{0}>ev_solve(_,anything,_)</{0}>"
    assert (
        run(request.format("fromFac") + "<fromFac>ev_solved(_,_,[],_,_,[])</fromFac>").outcome
        == "passed"
    )
    assert run(request.format("toFac")).outcome == "failure"


def test_a_script_halts_at_its_first_failure_and_names_the_line_and_the_nearest_events(
    run, tmp_path
):
    case = run(
        add("speed(9)") + solves("speed(_)", "[speed(V)]", '<lt var="V" value="5"/>') + added("x")
    )
    assert (case.where, case.seconds) == (f"{tmp_path / 't.otml'}:4", 5)
    assert (
        case.message
        == "expected toFac ev_solved(_,_,_,speed(_),_,[speed(V)]) where V lt 5 within 5 s"
    )
    assert case.details[0].endswith("[speed(9)]), where it is not true that V lt 5")


@pytest.mark.parametrize(
    ("patterns", "outcome"),
    [
        (["b", "a"], "passed"),
        (["_", "a"], "passed"),
        (["a", "a"], "failure"),
        (["a", "c"], "failure"),
    ],
)
def test_parallel_needs_an_event_for_each_child_in_any_order(run, patterns, outcome):
    children = "".join(map(added, patterns))
    assert run(f"{later(1, 'a')}{later(2, 'b')}<parallel>{children}</parallel>").outcome == outcome


@pytest.mark.parametrize(("own", "childs", "waited"), [(20, 1, 20), (1, 30, 30), (1, 2, 5)])
def test_parallel_waits_for_the_longest_of_its_own_and_its_childrens_timeouts(
    run, own, childs, waited
):
    children = added("a", f'timeout="{childs}"') + added("b")
    assert run(f'<parallel timeout="{own}">{children}</parallel>').seconds == waited


LETTERS = st.lists(st.text("ab", min_size=2, max_size=2), max_size=5)


@settings(max_examples=150)
@given(st.lists(st.text("ab_", min_size=2, max_size=2), min_size=1, max_size=4), LETTERS)
def test_parallel_succeeds_exactly_when_some_assignment_of_events_exists(patterns, events):
    def term(letters):
        return parse_term(f"e({','.join(letters)})")

    def fits(pattern, event):
        return all(want in (got, "_") for want, got in zip(pattern, event, strict=True))

    clock = Clock()
    traffic = Traffic(clock)
    for text in events:
        traffic.add(Passage(TO, Event(0, "", "", "e"), term(text)))
    step = Expect([Pattern(TO, term(text), [], Where("t")) for text in patterns], 0, Where("t"))
    task = clock.spawn(lambda: traffic.expect(step, lambda: None), "t")
    clock.run_before(1)
    possible = any(all(map(fits, patterns, order)) for order in permutations(events, len(patterns)))
    assert task.error is None if possible else isinstance(task.error, Unmet)


@pytest.mark.parametrize(
    "prompt", ['<prompt message="Open the gate"/>', "<prompt>Open the gate</prompt>"]
)
def test_an_unattended_prompt_is_noted_and_passed_over(run, prompt):
    case = run(prompt)
    assert case.outcome == "passed"
    assert case.details[0].endswith("t.otml:2: nobody was there to prompt: Open the gate")


@pytest.mark.parametrize(
    ("sends", "left"),
    [
        ("RemoveData(n(_),[])", "[n(2)]"),
        ("RemoveData(n(_),[do_all(true)])", "[]"),
        ("ReplaceData(n(3),[])", "[n(3)]"),
        ("ReplaceData(n(1),n(3),[])", "[n(2),n(3)]"),
        (
            "AddData(n(0),[at_beginning(true)]); AddData(n(1),[unique_values(true)])",
            "[n(0),n(1),n(2)]",
        ),
        (
            "SaveData(n(_),[file(kept)]); ReplaceData(n(3),[]); LoadData(n(_),[file(kept)])",
            "[n(1),n(2)]",
        ),
        ("LoadData(n(_),[file('facts.pl')])", "[n(7),n(8)]"),
        (
            "AddTrigger(data,m(X),AddData(n(X),[]),[]); AddData(m(5),[]); AddData(m(6),[])",
            "[n(1),n(2),n(5)]",
        ),
        (
            "AddTrigger(data,n(X),AddData(n(9),[]),[on(remove)]); "
            "AddData(n(3),[]); "
            "RemoveData(n(1),[])",
            "[n(2),n(3),n(9)]",
        ),
        (
            "AddTrigger(comm,ring(X),AddData(n(X),[]),[recurrence(whenever)]); "
            "ring(5); "
            "event(ring(6),[])",
            "[n(1),n(2),n(5),n(6)]",
        ),
        ("AddTrigger(time,after(0.3),AddData(n(0),[]),[recurrence(2)])", "[n(1),n(2),n(0),n(0)]"),
        (
            "AddTrigger(data,m(_),AddData(n(0),[]),[]); "
            "RemoveTrigger(data,m(_),_,[]); "
            "AddData(m(1),[])",
            "[n(1),n(2)]",
        ),
    ],
)
def test_the_oaa_forms_change_the_facilitators_data(run, tmp_path, sends, left):
    (tmp_path / "facts.pl").write_text("n(7).\nother(1).\nn(8).\n")
    sends = re.sub(r"\b(\w+(Data|Trigger)\()", r"oaa_\1", sends)
    body = "".join(f"<send>{event}</send>" for event in [*sends.split("; "), "wait(1)"])
    case = run(add("n(1)") + add("n(2)") + body + solves("n(_)", left))
    assert case.outcome == "passed", case


def test_a_fully_specified_request_keeps_its_id(run):
    body = "<send>ev_solve(77,n(_),[solution_limit(1)])</send>"
    body += "<toFac>ev_solved(77,_,_,_,_,[n(1)])</toFac>"
    assert run(add("n(1)") + add("n(2)") + body).outcome == "passed"


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ("oaa_solve(a,[])", "Did you mean 'oaa_Solve'"),
        ("oaa_AddTrigger(task,a,b,[])", "unknown trigger type"),
        ("oaa_AddTrigger(time,soon,b,[])", "after(Seconds)"),
        ("oaa_LoadData(_,[file(absent)])", "cannot be read"),
        (
            "oaa_AddTrigger(comm,a,a,[recurrence(whenever)])</send><send>a</send><send>wait(1)",
            "fire each other",
        ),
    ],
)
def test_a_send_that_cannot_be_carried_out_fails(run, sent, expected):
    case = run(f"<send>{sent}</send>")
    assert (case.outcome, expected in case.message) == ("failure", True), case


BOMB = '<!DOCTYPE t [\n<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><testcase>&b;</testcase>'


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("<testcase>\n<send>a</testcase>", 2, "not well-formed"),
        ("<testcase>\n<send>a(1 < 2)</send></testcase>", 2, "not well-formed"),
        ("<testcase/>\n<testcase/>", 2, "not well-formed"),
        ("", 1, "not well-formed"),
        (BOMB, 2, "entities are not expanded"),
        ("<testcase>\n" + "<parallel>" * 200, 2, "deeper than the limit"),
        ("<testcase><send>\n" + "f(" * 200 + "</send></testcase>", 2, "deeper than the limit"),
        ("<testcase><send>f(a,\nb c)</send></testcase>", 2, "expected ','"),
        ("<index/>", 1, "is not <testcase>"),
        ("<testcase>\n<tofac>a</tofac></testcase>", 2, "Did you mean 'toFac'"),
        ('<testcase>\n<toFac timout="1">a</toFac></testcase>', 2, "Did you mean 'timeout'"),
        ('<testcase>\n<send timeout="1">a</send></testcase>', 2, "unknown attribute"),
        ('<testcase timeout="soon"/>', 1, "must be a number"),
        ('<testcase timeout="-1"/>', 1, "must not be negative"),
        ("<testcase>\n<toFac> </toFac></testcase>", 2, "is empty"),
        ("<testcase>stray(text)</testcase>", 1, "text where none belongs"),
        ("<testcase>\n<send>oaa_Solve(a)</send></testcase>", 2, "takes 2 arguments"),
        ("<testcase>\n<send>X</send></testcase>", 2, "needs an event"),
        (
            '<testcase><toFac>f(Speed)\n<gt var="Sped" value="1"/></toFac></testcase>',
            2,
            "mean 'Speed'",
        ),
        (
            '<testcase><toFac>f(_)\n<gt var="_" value="1"/></toFac></testcase>',
            2,
            "unknown variable",
        ),
        (
            '<testcase><toFac>f(X)\n<gt var="X" value="a"/></toFac></testcase>',
            2,
            "must be a number",
        ),
        (
            '<testcase><toFac>f(X)\n<member var="X" value="a"/></toFac></testcase>',
            2,
            "needs a list",
        ),
        ('<testcase><toFac>f(X)\n<regex var="X" value="("/></toFac></testcase>', 2, "regular expr"),
        (
            '<testcase><toFac>f(X)\n<regex var="X" value="[a[b]]"/></toFac></testcase>',
            2,
            "class with",
        ),
        (
            "<testcase><parallel>\n<prompt>a</prompt></parallel></testcase>",
            2,
            "element in <parallel>",
        ),
        ('<testcase>\n<prompt message="a">b</prompt></testcase>', 2, "not both"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_mistake_gets_its_file_and_line(tmp_path, text, line, expected):
    (path := tmp_path / "t.otml").write_text(text)
    with pytest.raises(InputError, match=expected) as raised:
        read_script(path)
    assert raised.value.where == (path, line)


SAMPLE = """<?xml version="1.0" encoding="UTF-8"?>
<testcase timeout="2">
<send>oaa_AddData(say('two
lines'),[])</send><prompt>Look</prompt>
<parallel><toFac>ev_updated(_,_,say(X),_,_,_)<regex var="X" value="two\\nlines"/></toFac></parallel>
</testcase>
"""


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        "\ufeff" + SAMPLE,
        "\n<!-- a -- title -->\n" + SAMPLE.rstrip().replace('"2"', "' 2 '").replace("><", ">\n\t<"),
    ],
    ids=["crlf", "cr", "bom", "spacing"],
)
def test_a_script_runs_the_same_however_it_was_saved(tmp_path, run_path, saved):
    (path := tmp_path / "T.OTML").write_bytes(saved.encode())
    assert [case.outcome for case in run_path(path)] == ["passed"]


@settings(max_examples=300)
@given(
    st.integers(0, len(SAMPLE)),
    st.integers(0, 9),
    st.text("<>/&;'\"()[],_X1 \\{}\x00é", max_size=4),
)
def test_a_damaged_script_is_read_or_refused_but_never_crashes(tmp_path, at, cut, put):
    (path := tmp_path / "t.otml").write_text(SAMPLE[:at] + put + SAMPLE[at + cut :])
    try:
        where = read_script(path).path
    except InputError as error:
        where = error.where.file
    assert where == path


def test_a_misspelt_recurrence_is_refused(run):
    case = run("<send>oaa_AddTrigger(comm, a, b, [recurrence(whenver)])</send>")
    assert (case.outcome, "not whenver" in case.message) == ("failure", True)
