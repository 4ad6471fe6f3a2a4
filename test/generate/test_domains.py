from collections import Counter
from random import Random

import pytest
from hypothesis import given, strategies as st

from cdv_bench.core.errors import InputError
from cdv_bench.generate.domains import Choice, Integers, Range, Seed

GRID = [(index + 0.5) / 4000 for index in range(4000)]
reals = st.floats(-1e9, 1e9)
ranges = st.tuples(reals, reals).map(lambda bounds: Range(*sorted(bounds)))
wholes = st.tuples(st.integers(-99, 99), st.integers(-99, 99)).map(lambda b: Integers(*sorted(b)))
choices = st.dictionaries(ranges | st.text(max_size=2), st.floats(0.01, 9), min_size=1).map(Choice)


@given(ranges | wholes | choices | st.just(Seed()), st.floats(0, 1, exclude_max=True))
def test_every_way_to_a_value_stays_in_the_domain(domain, chance):
    value = domain.pick(chance)
    neighbour = domain.near(value, Random(chance), 0.3)
    for member in (value, neighbour, domain.simplest, domain.at(chance), domain.nearest("?" * 3)):
        assert member in domain
    assert 0 <= domain.position(value) <= 1


def test_a_tenth_of_the_draws_lie_exactly_on_the_bounds():
    counts = Counter(map(Range(2, 4).pick, GRID))
    assert counts[2] == pytest.approx(200, abs=5)
    assert counts[4] == pytest.approx(200, abs=5)


def test_without_edges_a_range_is_uniform():
    assert Counter(int(Range(0, 4, edges=0).pick(u)) for u in GRID)[1] == pytest.approx(1000, abs=2)


def test_integers_give_each_bound_its_full_share():
    assert Counter(map(Integers(1, 4).pick, GRID)) == dict.fromkeys([1, 2, 3, 4], 1000)


def test_classes_come_in_proportion_to_their_weights():
    domain = Choice({"still": 1, Range(1, 2): 3, "never": 0})
    assert sum(domain.pick(u) == "still" for u in GRID) == 1000
    assert "never" not in domain


def test_a_choice_that_is_listed_twice_comes_twice_as_often():
    assert Counter(map(Choice(["a", "b", "a", "a"]).pick, GRID)) == {"a": 3000, "b": 1000}


def test_a_drawn_value_keeps_its_type_where_classes_overlap():
    domain = Choice([0, Range(0, 1)])
    drawn = [domain.pick(u) for u in GRID]
    assert repr([*map(domain.nearest, drawn)]) == repr(drawn)


@pytest.mark.parametrize("value", [True, "1", float("nan"), None, 2.5, 10**400])
def test_a_range_holds_only_its_numbers(value):
    assert value not in Range(0, 2)


@pytest.mark.parametrize(
    "declare",
    [
        lambda: Range(2, 1),
        lambda: Range(0, float("inf")),
        lambda: Range(-1e308, 1e308),
        lambda: Range(0, 1, edges=2),
        lambda: Range(0, 1, simplest=5),
        lambda: Integers(0.5, 2),
        lambda: Choice([]),
        lambda: Choice({"a": -1, "b": 2}),
        lambda: Choice({"a", "b"}),
        lambda: Choice([(1, 2)]),
    ],
)
def test_a_bad_domain_is_blamed_on_its_line(declare):
    with pytest.raises(InputError, match=rf"test_domains.py:{declare.__code__.co_firstlineno}:"):
        declare()
