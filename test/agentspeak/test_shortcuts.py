"""The compiled shortcuts against the general machinery."""

from dataclasses import replace

from hypothesis import example, given, settings, strategies as st

from cdv_bench.agentspeak.loading import parse_program
from cdv_bench.agentspeak.shortcuts import declines
from cdv_bench.agentspeak.system import System

ground = st.sampled_from(["0", "1", "2.5", "a", "a[x]", '"s"', "f(1)", "[1, a]"])
patterns = ground | st.sampled_from(["X", "Y", "Z", "X", "Y", "_", "f(Z)", "[Z | _]"])
values = patterns | st.sampled_from(["X + 1", "Y * X", "1 / X", "X mod 2", "-X", "math.max(X, 1)"])
literals = st.builds("{}({}, {})".format, st.sampled_from("pqr"), values, patterns)
relations = st.builds(
    "{} {} {}".format, values, st.sampled_from(["<", ">=", "==", "\\==", "="]), values
)
conditions = literals | relations | literals.map("not {}".format) | st.just("(p(X, Z) | Z = 1)")
contexts = st.lists(conditions, min_size=1, max_size=3).map(" & ".join)
facts = st.lists(
    st.builds("{}({}, {}).".format, st.sampled_from("ppq"), ground, ground), max_size=8
)


def outcome(source, shortcuts):
    program, printed = parse_program(source), []
    if not shortcuts:
        program.beliefs = [replace(clause, select=None) for clause in program.beliefs]
        for plan in program.plans:
            plan.select = declines
            for step in plan.steps:
                step.build = declines
    system = System({"a": program}, on_print=lambda _, text: printed.append(text))
    system.run(50)
    return printed, [*system.warnings], [str(clause.head) for clause in system["a"].beliefs]


@settings(max_examples=250)
@example([], "0", "0", "1", "p(X, Z)", "p(1 / X, Z)", "0")
@given(facts, ground, ground, patterns, contexts, contexts, values)
def test_a_shortcut_changes_no_result(facts, first, second, pattern, context, rule, value):
    source = f"""{" ".join(facts)} r(X, Y) :- {rule.replace("r(", "q(")}.
        !g({first}, {second}).
        +!g(X, {pattern}) : {context} <- .print(X, Y, Z); -+p({value}, X); !h({value}).
        +!g(X, Y) : r(X, Y) <- .print(rule).
        +!g(_, _) <- .print(none).
        +!h(V) <- .print(V)."""
    assert outcome(source, shortcuts=True) == outcome(source, shortcuts=False)
