from collections import Counter

import pytest

from cdv_bench.core.errors import InputError
from cdv_bench.generate import draws
from cdv_bench.generate.domains import Integers, Range
from cdv_bench.generate.draws import Constraint, Draws

PAIR = {"a": Integers(1, 4), "b": Integers(1, 4)}
ORDERED = Constraint("a is below b", lambda a, b: a < b)


@pytest.fixture(autouse=True)
def few_tries(monkeypatch):
    monkeypatch.setattr(draws, "MAX_TRIES", 500)


def test_every_solution_of_a_constraint_is_equally_likely():
    drawer = Draws(PAIR, [ORDERED])
    counts = Counter(tuple(drawer.draw(str(seed), {}).values()) for seed in range(3000))
    assert len(counts) == 6
    assert sum((count - 500) ** 2 / 500 for count in counts.values()) < 20.5  # chi-squared, 0.1%


def test_a_constraint_leaves_the_values_it_does_not_read():
    domains = {**PAIR, "c": Range(0, 1)}
    for key in "abcdefgh":
        assert Draws(domains, [ORDERED]).draw(key, {})["c"] == Draws(domains).draw(key, {})["c"]


def test_constraints_that_share_a_value_are_solved_together():
    chain = [
        ORDERED,
        Constraint("c, d", lambda c, d: c < d),
        Constraint("b, c", lambda b, c: b < c),
    ]
    drawer = Draws({**PAIR, "c": Integers(2, 4), "d": Integers(3, 4)}, chain)
    assert drawer.draw("key", {}) == {"a": 1, "b": 2, "c": 3, "d": 4}


def test_an_unsatisfiable_constraint_is_named_with_its_line():
    impossible = Constraint("a is huge", lambda a: a > 9)
    with pytest.raises(InputError, match=r"test_draws.py:\d+: the constraint 'a is huge' cannot"):
        Draws(PAIR, [ORDERED, impossible]).draw("key", {})


def test_constraints_that_clash_are_all_named():
    with pytest.raises(
        InputError, match=r"'a is below b' and 'b is 1 or a' cannot be met together"
    ):
        Draws(PAIR, [ORDERED, Constraint("b is 1 or a", lambda a, b: b in (1, a))]).draw("key", {})


def test_a_repair_changes_one_value_where_that_is_enough():
    repaired = Draws(PAIR, [ORDERED]).draw("key", {}, {"a": 3, "b": 2})
    assert repaired in ({"a": 1, "b": 2}, {"a": 3, "b": 4})


def test_a_constraint_on_a_misspelt_draw_is_refused():
    with pytest.raises(InputError, match="unknown draw 'aa'"):
        Draws(PAIR, [Constraint("typo", lambda aa: aa)])


def test_a_predicate_that_raises_is_an_input_error():
    with pytest.raises(InputError, match="'divides' raised ZeroDivisionError"):
        Draws(PAIR, [Constraint("divides", lambda a: a / 0)]).draw("key", {})
