import csv
from pathlib import Path

import pytest

from cdv_bench.check.protocol.machine import Machine
from cdv_bench.check.protocol.monitor import Conversation
from cdv_bench.check.protocol.parser import load_protocol, parse_protocol
from cdv_bench.check.protocol.projection import project
from cdv_bench.check.protocol.split import blind_spot
from cdv_bench.core.errors import InputError
from cdv_bench.terms.syntax import parse_term

EXAMPLES = Path(__file__).parents[3] / "examples" / "protocols"


def follow(protocol, trace):
    """The conversation after the trace, and its verdict."""
    machine = protocol if isinstance(protocol, Machine) else Machine(parse_protocol(protocol))
    conversation = Conversation(machine)
    allowed = all(conversation.step(parse_term(event)) for event in trace.split())
    return conversation, conversation.status if allowed else "violated"


@pytest.mark.parametrize("name", ["abp2", "socks"])
def test_every_published_trace_gets_its_verdict(shared_data, name):
    machine = Machine(load_protocol(shared_data / "protocols" / f"{name}.gt"))
    with (shared_data / "protocols" / f"{name}.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows
    assert [follow(machine, row["trace"])[1] for row in rows] == [row["verdict"] for row in rows]


ECHO = "P = (ask(X), 0) : lambda * (reply(X), 0) : P + lambda."
FALLING = "P = (bid(X), 0) : Under(X). Under(L) = (bid(X) if X < L, 0) : Under(X) + lambda."
COUNTED = "P = N(2). N(K) = (tick if K > 0, 0) : N(K - 1) + (stop if K == 0, 0) : lambda."
TWICE = "P = Job | Job. Job = (start(J), 0) : (end(J), 0) : lambda."
FIELDS = "P = (go(F) if member(speed(S), F) & S < 1, 0) : (at(S), 0) : lambda."
TYPED = "P = (low(N), 0) : (low(N), 0) : lambda. type low(N) = a(N) if N < 5. type low(0) = b."
NESTED = "P = (open, 0) : P * (close, 0) : lambda + lambda."


@pytest.mark.parametrize(
    ("protocol", "trace", "expected"),
    [
        (ECHO, "ask(1) reply(1) ask(2) reply(2)", "complete"),
        (ECHO, "ask(1) reply(2)", "violated"),
        (FALLING, "bid(9) bid(7) bid(6.5)", "complete"),
        (FALLING, "bid(9) bid(7) bid(8)", "violated"),
        ("P = (bid(X) if X > 0, 0) : lambda.", "bid(free)", "violated"),
        ("P = (bid(X) if X < misspelt, 0) : lambda.", "bid(1)", "violated"),
        ("P = (name(X) if X < m, 0) : lambda.", "name(ann)", "complete"),
        ("P = (span(A - B) if A < B, 0) : lambda.", "span(1-2)", "complete"),
        (COUNTED, "tick tick stop", "complete"),
        (COUNTED, "tick stop", "violated"),
        (TWICE, "start(a) start(b) end(b) end(a)", "complete"),
        (TWICE, "start(a) start(b) end(b) end(b)", "violated"),
        (FIELDS, "go([speed(0.5),turn(2)]) at(0.5)", "complete"),
        (FIELDS, "go([speed(1.5)])", "violated"),
        (TYPED, "a(0) b", "complete"),
        (TYPED, "a(7)", "violated"),
        ("P = (a, 0) : lambda. ignore noise(_).", "noise(1) a noise(2)", "complete"),
        ("P = (a, 0) : lambda.", "a a", "violated"),
        ("P = a : lambda.", "a", "violated"),
        ("P=(a,0):Q.Q=(b,0):lambda.R=lambda.", "a b", "complete"),
        ("P = (a, 0) : (b, 0) : lambda + (a, 0) : (c, 0) : lambda.", "a c", "complete"),
        pytest.param(NESTED, "open " * 3000 + "close " * 3000, "complete", id="deep"),
        pytest.param("P = " + "(a, 0) : " * 3000 + "lambda.", "a " * 2999, "incomplete", id="long"),
    ],
)
def test_a_trace_gets_its_verdict(protocol, trace, expected):
    assert follow(protocol, trace)[1] == expected


def test_a_broadcast_to_twenty_consumers_has_one_reading():
    listeners = " | ".join(f"call : (reply({n}), 0) : lambda" for n in range(20))
    replies = " ".join(f"reply({n})" for n in range(19))
    conversation, status = follow(f"P = (call, 20) : lambda | {listeners}.", f"call {replies}")
    assert (len(conversation.readings), status) == (1, "incomplete")
    assert conversation.allowed() == ["reply(19)"]


def test_what_is_allowed_leaves_out_a_producer_without_its_consumer():
    protocol = "P = a : b : lambda | (a, 1) : lambda | (b, 1) : lambda."
    assert follow(protocol, "")[0].allowed() == ["a"]


def test_a_branch_counts_as_covered_only_on_a_reading_that_survives():
    protocol = "P = A + B. A = (x, 0) : (y, 0) : lambda. B = (x, 0) : (z, 0) : lambda."
    assert follow(protocol, "x z")[0].covered() == ["P", "P: B", "B"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("P = (a, 0) : Q.\nQ = R | (b, 0) : Q.\nR = Q.", 3, "recurses without an event"),
        ("P = (lambda + (a, 0) : lambda)\n * P.", 2, "recurses without an event"),
        ("P = (a, 0) :\n Nxt.\nNext = lambda.", 2, "Did you mean 'Next'"),
        ("P = lambda.\nP = lambda.", 2, "already defined on line 1"),
        ("P = (a, 0) : Q(1).\nQ = lambda.", 1, "takes 0 arguments"),
        ("P = (a(X) if X < Limit, 0) : P.", 1, "Limit may have no value"),
        ("P = (a(X), 0) : lambda | Q(X).\nQ(Y) = lambda.", 1, "X may have no value"),
        ("P = (a(X) if big(X), 0) : P.", 1, "not a condition"),
        ("P = (a(N), 0) :\n (b(N + 1), 0) : P.", 2, "cannot hold arithmetic"),
        ("P = (a, 0).", 1, "lambda if nothing does"),
        ("P = (a, -1) : P.", 1, "number of consumers"),
        ("P = (a, 0) : P\nQ = lambda.", 2, "full stop"),
        ("% nothing\n", 1, "expected an equation"),
        pytest.param("P = " + "(" * 500 + "lambda" + ")" * 500 + ".", 1, "limit of 100", id="deep"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        parse_protocol(text, "p.gt")
    assert raised.value.where == ("p.gt", line)


def test_a_run_that_nests_without_bound_is_refused():
    with pytest.raises(InputError, match="nests deeper"):
        follow("P = (a, 0) : (P | (b, 0) : lambda) * (c, 0) : lambda.", "a " * 200)


@pytest.mark.parametrize("argument", ["1 / 0", "1 / N"])
def test_undefined_arithmetic_in_a_call_is_an_error_with_its_line(argument):
    with pytest.raises(InputError, match="<text>:2: cannot evaluate"):
        follow(f"P = (a, 0) : Q(0).\nQ(N) = R({argument}). R(M) = lambda.", "a")[0].allowed()


def test_readings_that_keep_growing_are_refused_early():
    with pytest.raises(InputError, match=r"after 1\d\d events .* keep exceeding the limit"):
        follow("P = (a, 0) : P * P + lambda.", "a " * 1000)


def test_a_passing_ambiguity_is_not_refused():
    voters = " | ".join(f"vote : (thanks({n}), 0) : V{n}" for n in range(20))
    again = "".join(f"V{n} = vote : (thanks({n}), 0) : V{n}." for n in range(20))
    protocol = f"P = Chair | {voters}. Chair = (vote, 2) : Chair. {again}"
    assert follow(protocol, "vote thanks(3) thanks(7) " * 200)[1] == "incomplete"


def test_an_event_written_as_its_types_name_is_explained():
    objection = follow(TYPED, "")[0].objection(parse_term("low(1)"))
    assert objection == "low(1) is the name of an event type, not an event of that type"


def test_a_misspelt_participant_is_refused_though_it_would_be_an_argument():
    with pytest.raises(InputError, match="Did you mean 'ann'"):
        project(load_protocol(EXAMPLES / "contract_net.gt"), ["anne"])


def test_a_projection_keeps_the_attributes_that_its_participant_can_follow():
    machine = Machine(project(load_protocol(EXAMPLES / "contract_net.gt"), ["ann"]))
    call = "msg(manager,bob,tell,anything) msg(manager,ann,tell,cfp(t,50)) "
    assert follow(machine, call + "msg(ann,manager,tell,propose(t,40))")[1] == "incomplete"
    assert follow(machine, call + "msg(ann,manager,tell,propose(t,60))")[1] == "violated"


def test_a_loop_of_hidden_events_is_projected_without_losing_the_order_of_the_rest():
    text = "P = (x(b), 0) : P + (on(a), 0) : (off(a), 0) : P + lambda."
    machine = Machine(project(parse_protocol(text), ["a"]))
    assert follow(machine, "on(a) off(a) on(a) off(a)")[1] == "complete"
    assert follow(machine, "on(a) on(a)")[1] == "violated"


def test_a_split_is_shown_a_violation_that_it_misses():
    definition = load_protocol(EXAMPLES / "alternating_bit.gt")
    missed = blind_spot(definition, [["even"], ["odd"]])
    assert missed == "misses this violation: msg(sender,odd,tell,frame(1))"
    assert blind_spot(definition, [["sender"]]) is None
