"""The monitor and the projection against a literal, brute-force reading of the rules."""

from copy import copy

from hypothesis import assume, given, settings, strategies as st

from cdv_bench.check.protocol.machine import Machine
from cdv_bench.check.protocol.monitor import Conversation
from cdv_bench.check.protocol.parser import Unguarded, parse_protocol
from cdv_bench.check.protocol.projection import everyone, project, spelled_out
from cdv_bench.check.protocol.split import blind_spot
from cdv_bench.core.errors import InputError
from cdv_bench.terms.syntax import parse_term

EVENTS = ("e(a)", "e(b)", "f(a)")
NAMES = ("P", "Q", "R")


def protocols(patterns, tails=NAMES):
    counts = st.sampled_from([0, 0, 0, 0, 1, 1, 2, None, None])

    def prefixed(rest):
        return st.tuples(st.just(":"), st.sampled_from(patterns), counts, rest)

    def grow(smaller):
        return prefixed(smaller) | st.tuples(st.sampled_from("+|*"), smaller, smaller)

    ends = st.sampled_from(["lambda", "lambda", *tails])
    bodies = st.recursive(prefixed(ends) | st.just("lambda"), grow, max_leaves=4)
    first = st.tuples(st.sampled_from("+|*"), bodies | st.just("Q"), bodies | st.just("R"))
    return st.fixed_dictionaries({"P": first, "Q": bodies, "R": bodies})


def written(tree):
    match tree:
        case ":", event, None, rest:
            return f"{event} : ({written(rest)})"
        case ":", event, count, rest:
            return f"({event}, {count}) : ({written(rest)})"
        case operator, left, right:
            return f"({written(left)}) {operator} ({written(right)})"
    return tree


def parsed(equations, more=""):
    try:
        return parse_protocol("".join(f"{n} = {written(equations[n])}.\n" for n in NAMES) + more)
    except Unguarded:
        assume(False)


def may_end(tree, equations):
    if isinstance(tree, str):
        return tree == "lambda" or may_end(equations[tree], equations)
    sides = (may_end(side, equations) for side in tree[1:])
    return tree[0] != ":" and (any if tree[0] == "+" else all)(sides)


def moves(tree, event, equations):
    """Every (what is left, the producers' counts, how many consumers) for one event."""
    if isinstance(tree, str):
        return set() if tree == "lambda" else moves(equations[tree], event, equations)
    if tree[0] == ":":
        _, pattern, count, rest = tree
        move = (rest, (), 1) if count is None else (rest, (count,), 0)
        return {move} if pattern in (event, event[:2] + "_)") else set()
    operator, left, right = tree
    lefts = moves(left, event, equations)
    reaches_right = operator != "*" or may_end(left, equations)
    rights = moves(right, event, equations) if reaches_right else set()
    if operator == "+":
        return lefts | rights
    if operator == "*":
        return {(("*", a, right), p, c) for a, p, c in lefts} | rights
    pairs = ((x, y) for x in lefts | {(left, (), 0)} for y in rights | {(right, (), 0)})
    both = {(("|", a, b), p + q, c + d) for (a, p, c), (b, q, d) in pairs}
    return {move for move in both if move[1:] != ((), 0)}


def runs(equations, length, trace=(), readings=frozenset("P")):
    """Every trace up to a length that has no violation before its last event, with its verdict."""
    if not readings:
        yield trace, "violated"
        return
    yield trace, "complete" if any(may_end(t, equations) for t in readings) else "incomplete"
    for event in EVENTS if length else ():
        found = (move for tree in readings for move in moves(tree, event, equations))
        after = frozenset(rest for rest, produced, consumed in found if produced == (consumed,))
        yield from runs(equations, length - 1, (*trace, event), after)


def verdict(machine, trace):
    conversation = Conversation(machine)
    allowed = all(conversation.step(parse_term(event)) for event in trace)
    return conversation.status if allowed else "violated"


def projected(definition, agent):
    """Through its text, so that what is printed is what is tested."""
    named, has_variables = everyone(spelled_out(definition))
    assume(agent in named or has_variables)
    return Machine(parse_protocol(str(project(definition, [agent]))))


@settings(max_examples=200)
@given(protocols((*EVENTS, "e(a)", "e(_)")))
def test_the_monitor_gives_the_verdict_of_the_rules(equations):
    machine = Machine(parsed(equations))
    for trace, expected in runs(equations, 4):
        assert verdict(machine, trace) == expected, trace


@settings(max_examples=200)
@given(protocols((*EVENTS, "e(b)", "e(_)")), st.sampled_from("ab"))
def test_a_projection_never_rejects_a_valid_run(equations, agent):
    machine = projected(parsed(equations), agent)
    for trace, expected in runs(equations, 4):
        if expected != "violated":
            assert verdict(machine, trace) in (expected, "complete"), trace


@settings(max_examples=25)
@given(protocols(EVENTS, tails=()))
def test_a_split_said_to_miss_nothing_rejects_every_violation(equations):
    definition = parsed(equations)
    parts = [projected(definition, agent) for agent in "ab"]
    violations = [trace for trace, expected in runs(equations, 4) if expected == "violated"]
    missed = [t for t in violations if all(verdict(part, t) != "violated" for part in parts)]
    spot = blind_spot(definition, ["a", "b"])
    assert spot is not None or not missed
    assert not missed or spot.startswith("misses this violation")


WITH_ATTRIBUTES = ("g(a, X)", "g(b, X)", "g(W, X)", "g(a, Y) if Y > 1", "g(b, Y) if X = Y")


@settings(max_examples=60)
@given(protocols(WITH_ATTRIBUTES, tails=("P", "Q", "S(X)", "S(1)")), st.sampled_from("ab"))
def test_a_projection_with_attributes_never_rejects_a_valid_run(equations, agent):
    more = "S(V) = (g(a, Z) if Z >= V, 0) : S(Z) + (g(b, V), 0) : S(V + 1) + lambda."
    bound = {name: (":", "g(_, X)", 0, tree) for name, tree in equations.items()}
    definition = parsed(bound, more)
    events = [parse_term(f"g({who}, {n})") for who in "ab" for n in (1, 2)]
    pairs = [(Conversation(Machine(definition)), Conversation(projected(definition, agent)))]
    for _ in range(4):
        tried = [(copy(whole), copy(part), event) for whole, part in pairs for event in events]
        pairs = []
        for whole, part, event in tried:
            if whole.step(event):
                assert part.step(event)
                assert part.may_end or not whole.may_end
                pairs += [(whole, part)] * (len(part.readings) + len(whole.readings) < 30)


@given(st.lists(st.sampled_from([*"PQab()|+*:,.=_X0 1[]'", "lambda", " if ", "type ", "only "])))
def test_any_text_is_a_protocol_or_an_error_with_a_line(pieces):
    try:
        outcome = Machine(parse_protocol("P = " + "".join(pieces))).start
    except InputError as error:
        outcome = error.where.line
    assert outcome
