import numpy as np
import pytest
from hypothesis import given, strategies as st

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Event
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.syntax import parse_term
from cdv_bench.terms.terms import Struct, Var, event_term, show, to_term, to_value
from cdv_bench.terms.unify import match, rename, resolve, unify

SCOPE = {name: Var(name) for name in "XYZ"}
numbers = st.integers(-(10**9), 10**9) | st.floats(allow_nan=False, allow_infinity=False)


def terms(names, scalars):
    def grow(smaller):
        lists = st.lists(smaller, max_size=3).map(tuple)
        return lists | st.builds(Struct, names, lists)

    return st.recursive(
        scalars | st.builds(Struct, names) | st.sampled_from([*SCOPE.values()]), grow, max_leaves=6
    )


@given(terms(st.text(max_size=4) | st.sampled_from(["not", "mod", "&", "a.b", "It's"]), numbers))
def test_a_term_parses_back_from_its_text(term):
    assert parse_term(show(term), scope=SCOPE) == term


@given(*[terms(st.sampled_from("fg"), st.just(1))] * 2)
def test_unification_is_symmetric_and_makes_the_terms_equal(a, b):
    bindings = match(a, b)
    assert (bindings is None) == (match(b, a) is None)
    assert bindings is None or resolve(a, bindings) == resolve(b, bindings)


@pytest.mark.parametrize(
    ("pattern", "term", "x"),
    [
        ("f(X, X)", "f(1, 1.0)", "1"),
        ("f(X, X)", "f(1, 2)", None),
        ("f(X, _, _)", "f(a, 1, 2)", "a"),
        ("X", "f(X)", None),
        ("[a | X]", "[a, b, c]", "[b,c]"),
        ("[a, b | X]", "[a]", None),
        ("[a | X]", "[a, b | T]", "[b|T]"),
        ("p[a(X)]", "p[b, a(1)]", "1"),
        ("p(X)[a, b]", "p(1)[a]", None),
        ("p[a | X]", "p[b, a, c]", "[b,c]"),
        ("X[a]", "p(1)[a, b]", "p(1)"),
        ("f('joe', X)", "f(joe, 'It''s')", "'It''s'"),
    ],
)
def test_unification_binds_or_leaves_nothing_behind(pattern, term, x):
    scope, bindings = {}, {}
    unified = unify(parse_term(pattern, scope=scope), parse_term(term, scope=scope), bindings)
    assert (show(resolve(scope["X"], bindings)) if unified else bindings) == (x or {})


def test_a_renamed_term_keeps_its_shape_and_shares_no_variable():
    term = parse_term("f(X, Y, X)")
    first, second, third = variables(rename(term))
    assert first is third is not second
    assert not {first, second} & set(variables(term))


def test_an_event_is_a_message_whose_fields_are_in_order():
    value = {"name": "Left arm", "ok": True, "at": {"x": np.float64(0.5)}, "q": np.array([1.0, 2])}
    term = event_term(Event(0, "robot", "bench", "state", value))
    assert show(term) == "msg(robot,bench,state,[at([x(0.5)]),name('Left arm'),ok(true),q([1,2])])"
    assert to_value(to_term(value)) == {**value, "q": [1, 2]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("f(a,\n)", "t:6: expected a term"),
        ("f('a)", "t:5: a quoted atom is never closed"),
        pytest.param("[" * 5000, "t:5: nested deeper", id="deep"),
        pytest.param("1" + "+1" * 5000, "t:5: nested deeper", id="long"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_term(text, Where("t", 5))
