from collections import Counter
from itertools import islice

import pytest
from kitchen import ALPHABET

from cdv_bench.core.errors import InputError
from cdv_bench.generate import sequences
from cdv_bench.generate.domains import Integers
from cdv_bench.generate.draws import Constraint
from cdv_bench.generate.sequences import Grammar, RandomSequences


def sample(declared, count=100):
    return [test.actions for test in islice(declared.abstract_tests(ALPHABET, 0), count)]


def test_with_no_declaration_every_action_is_used():
    assert {text for test in sample(RandomSequences()) for text in test} == set(ALPHABET.calls)


def test_weights_bias_actions_and_zero_excludes_them():
    declared = RandomSequences(20, weights={"set gaze*": 0, "reach": 6})
    counts = Counter(text for test in sample(declared) for text in test)
    assert set(counts) == {"tell Ready", "reach", "leave"}
    assert counts["reach"] == pytest.approx(1500, abs=70)


def test_fixed_elements_order_and_constraints_all_hold():
    declared = RandomSequences(
        Integers(1, 8),
        fixed={0: "set gaze = {value}", -1: "leave"},
        order=[("tell ready", "reach")],
        constraints=[Constraint("reaches", lambda actions: "reach" in actions)],
    )
    grammar = Grammar(declared, ALPHABET)
    for test in sample(declared):
        assert test[0].startswith("set gaze")
        assert test[-1] == "leave"
        assert test.index("tell Ready") < test.index("reach")
        assert grammar.allows(test)
        assert not grammar.allows(test[::-1])


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        (RandomSequences(2, fixed={5: "leave"}), "'action 5 is leave' cannot be met"),
        (RandomSequences(fixed={0: "reach"}, order=[("leave", "reach")]), "leave comes before"),
        (RandomSequences(constraints=[Constraint("never", lambda actions: 0)]), "'never' cannot"),
        (RandomSequences(weights={"raech": 2}), "unknown action 'raech'"),
        (RandomSequences(2.5), "whole number"),
    ],
)
def test_an_impossible_declaration_is_named(declared, message, monkeypatch):
    monkeypatch.setattr(sequences, "MAX_TRIES", 50)
    with pytest.raises(InputError, match=rf"test_sequences.py:\d+: .*{message}"):
        sample(declared)


def test_long_sequences_that_cannot_be_had_are_given_up_after_fewer_tries(monkeypatch):
    monkeypatch.setattr(sequences, "_MAX_ACTIONS_TRIED", 10_000)
    with pytest.raises(InputError, match="in 10 tries"):
        sample(RandomSequences(1000, constraints=[Constraint("never", lambda actions: 0)]))


@pytest.mark.parametrize(
    "options",
    [{"fixed": {"0": "leave"}}, {"order": [("leave", ["reach"])]}, {"constraints": [len]}],
)
def test_a_malformed_declaration_is_blamed_on_its_line(options):
    with pytest.raises(InputError, match=r"test_sequences.py:\d+: "):
        RandomSequences(**options)
