import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from kitchen import ALPHABET, SPACE, idle, scenario

from cdv_bench.core.errors import InputError
from cdv_bench.generate.actions import Action, Alphabet
from cdv_bench.generate.domains import Range
from cdv_bench.generate.scenario import Step

sequences = st.lists(st.sampled_from(list(ALPHABET.calls)), max_size=8)


@given(sequences, st.integers(0, 2**31))
def test_a_generated_scenario_is_legal_and_a_repair_leaves_it(actions, seed):
    made = scenario(*actions, seed=seed)
    assert SPACE.check(made) == made == SPACE.repair(made)


@given(sequences, st.floats(-200, 200))
def test_a_repair_makes_any_edit_legal(actions, number):
    made = scenario(*actions)
    steps = [Step(action=s.action, draws=dict.fromkeys(s.draws, number)) for s in made.steps]
    repaired = SPACE.repair(made.but(steps=steps, draws={"top": number}))
    assert SPACE.check(repaired) == repaired


def test_editing_one_action_leaves_the_draws_of_the_others():
    before = scenario("tell Ready", "set gaze = 1", "reach", "set gaze = 1", "reach")
    after = scenario("set gaze = 0", "leave", "reach", "set gaze = 1", "reach")
    assert after.steps[2:] == before.steps[2:]
    assert after.draws == before.draws
    assert before.steps[2] != before.steps[4]


def test_draws_do_not_depend_on_the_hash_seed():
    code = "from kitchen import *; print(scenario(*ALPHABET.calls).to_text(), end='')"
    for hash_seed in "12":
        printed = subprocess.check_output(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parents[1],
            env={**os.environ, "PYTHONHASHSEED": hash_seed},
            text=True,
        )
        assert printed == scenario(*ALPHABET.calls).to_text()


@pytest.mark.parametrize(
    ("declare", "cause"),
    [
        (lambda: Action("go {where}", idle), "placeholders"),
        (lambda: Action("go {", idle), "not a template"),
        (lambda: Action("go {to}", idle, values={"to": Range(0, 1)}), "belongs in draws="),
        (lambda: Action("go", lambda stage: None, draws={"v": Range(0, 1)}), r"\(stage, v\)"),
        (lambda: Alphabet([Action("go", idle), Action("GO", idle)]), "declared twice"),
    ],
)
def test_a_badly_declared_action_is_blamed_on_its_line(declare, cause):
    with pytest.raises(InputError, match=rf"test_space.py:\d+: .*{cause}"):
        declare()


def test_a_space_between_numbers_keeps_actions_apart():
    alphabet = Alphabet([Action("go {x} {y}", idle, values={"x": (1, 11), "y": (1, 11)})])
    assert alphabet.resolve("GO1  11").arguments == {"x": 1, "y": 11}
