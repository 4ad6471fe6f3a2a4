import json
import re

import pytest
from hypothesis import given, strategies as st
from kitchen import SPACE, scenario

from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Scenario

FORMAT_1 = """{
  "format": 1,
  "name": "sample",
  "seed": 7,
  "setup": {"bench": "kitchen", "world": "mujoco", "settings": {"noise": "0"}},
  "draws": {"top": 0.75, "noise": 12},
  "steps": [
    {"action": "set gaze = 1", "draws": {"angle": 12.5}},
    {"action": "reach", "draws": {"speed": 0.5, "hand": "left"}}
  ]
}
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("scenarios") / "edited.json"

    def read(text):
        file.write_bytes(text.encode(errors="replace"))
        return SPACE.check(Scenario.load(file), file)

    return read


def test_a_file_of_format_1_still_reads(read):
    assert read(FORMAT_1).steps[1].draws == {"speed": 0.5, "hand": "left"}


def test_a_scenario_survives_both_of_its_json_forms(read):
    made = scenario("reach", "leave", "tell Ready").but(beliefs={"a": True, "b": 1, "c": 1.0})
    for copy in (read(made.to_text()), Scenario.model_validate_json(made.model_dump_json())):
        assert copy.to_text() == made.to_text()


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FORMAT_1.replace("\n", "\r\n"),
        json.dumps(json.loads(FORMAT_1), indent="\t", sort_keys=True),
        FORMAT_1.replace("set gaze = 1", "SET  gaze=1").replace('"0"', "0"),
        FORMAT_1.replace(": 1,", ": 1.0,").replace(": 12}", ": 12.0}"),
    ],
)
def test_it_reads_the_same_however_an_editor_saved_it(read, saved):
    assert read(saved).to_text() == read(FORMAT_1).to_text()


def test_draws_that_are_left_out_are_filled_in(read):
    step = read(FORMAT_1.replace(', "draws": {"angle": 12.5}', "")).steps[0]
    assert 0 <= step.draws["angle"] < 40


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5", "7", ":9: step 2 (reach): speed = 7 is outside Range(0.1, 1)"),
        ("0.5", '"0.5"', ":9: step 2 (reach): speed = '0.5' is outside"),
        ("0.5", "NaN", ":9: steps.1.draws.speed: should be a finite number"),
        ("0.5", "[1]", ":9: steps.1.draws.speed: should be a finite number"),
        ("0.5", "0.9", "top = 0.75 breaks the constraint 'under the top speed'"),
        ("0.5", "0,5", ":9: is not valid JSON"),
        ("0.75", "-1", ":6: top = -1 is outside"),
        ('"speed"', '"sped"', ":9: step 2 (reach): unknown draw 'sped'. Did you mean 'speed'?"),
        ('"reach"', '"teach"', ":9: step 2: unknown action 'teach'"),
        ('"hand"', '"speed"', "gives 'speed' twice"),
        ('"format": 1', '"format": 2', ":2: has format 2, newer than"),
        ('"format": 1,', "", "is not a scenario"),
        ('"format": 1', '"format": "1"', ":2: format: should be the number 1"),
        ('"seed"', '"sead"', ":4: sead: Extra inputs"),
        ('"sample"', '"../up"', ":3: name: a test's name"),
        pytest.param("12.5", "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_edit_is_explained_with_its_line(read, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(FORMAT_1.replace(old, new))


junk = st.text('{}[]",:0.e-\\ \nnul', max_size=4) | st.sampled_from(["null", "true", "1e999", "{}"])


@given(st.integers(0, len(FORMAT_1)), st.integers(0, 9), junk)
def test_any_damage_gives_a_legal_scenario_or_an_input_error(read, start, length, text):
    try:
        damaged = read(FORMAT_1[:start] + text + FORMAT_1[start + length :])
    except InputError:
        return
    assert SPACE.repair(damaged) == damaged
