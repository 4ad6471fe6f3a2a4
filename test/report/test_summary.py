import json

import pytest
from stored import FAR, JAMS, broken, description, judged, reported, result

from cdv_bench.store.description import RequirementInfo

SILENT = [result("a", r2="not_checked"), result("b", r2="inconclusive")]
TYPO = {"voice 'raedy'": "ready"}
ILLEGAL = result("a", status="failed", judgements={"illegal:side": judged("failed")})


def loaded(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize(
    ("results", "options", "code"),
    [
        ([result("a")], {"whole_suite": True}, 0),
        ([result("a"), result("b", "failed")], {}, 1),
        ([ILLEGAL], {}, 1),
        ([result("a"), broken("b")], {}, 1),
        ([result("a"), broken("b", "hang")], {}, 1),
        ([result("a"), broken("b", "killed")], {}, 3),
        ([result("a", "failed"), broken("b", "bench")], {}, 1),
        (SILENT, {"whole_suite": True}, 1),
        (SILENT, {}, 0),
        ([result("a", unheard=TYPO)], {"whole_suite": True}, 1),
        ([result("a", unheard=TYPO)], {}, 1),
        ([result("a", unheard={"voice 'help'": ""})], {}, 0),
        ([result("a", unheard={"voice 'help'": ""})], {"whole_suite": True}, 1),
        ([result("a", unheard=TYPO), result("b")], {"whole_suite": True}, 0),
        ([], {"whole_suite": True}, 1),
        ([result("a")], {"fail_under": 33.4}, 1),
        ([result("a")], {"fail_under": 33.3}, 0),
        ([result("a", bins=["in/slow", "in/fast", "out/slow"])], {"fail_under": 100}, 0),
        ([result("a")], {"fail_under": 1, "bench": description(points=[])}, 1),
        ([result("a")], {"finished": False}, 130),
    ],
)
def test_the_exit_code_follows_the_rules_and_junit_agrees(tmp_path, results, options, code):
    assert reported(tmp_path, results, **options).exit_code == code
    assert loaded(tmp_path)["exit_code"] == code
    root = (tmp_path / "junit.xml").read_text().splitlines()[1]
    assert ('failures="0" errors="0"' in root) == (code == 0)


def test_a_value_that_no_test_had_fails_a_sample_only_if_one_had_a_value_like_it(tmp_path):
    never = {"voice 'help'": "", "voice 'raedy'": ""}
    results = [result("a", unheard=never), broken("b", "killed"), result("c", unheard=never | TYPO)]
    summary = reported(tmp_path, results)
    (problem,) = summary.problems
    assert problem.startswith("No test had voice 'raedy'. Did you mean 'ready'?")
    assert any(text.startswith("No test had voice 'help'. If") for text in summary.cautions)


def test_a_warning_on_a_requirement_that_passed_stands_beside_the_verdict(tmp_path):
    gated = judged("passed").model_copy(update={"warnings": ["the gate held back 2 messages"]})
    summary = reported(tmp_path, [result("a"), result("b", judgements={"R1": gated})])
    assert summary.cautions == ["R1 had warnings in 1 test; in b: the gate held back 2 messages."]


def test_every_note_on_a_recording_stands_beside_the_verdict(tmp_path):
    summary = reported(tmp_path, [result("a", notes=["cut off"]), result("b", notes=["joined"])])
    assert summary.cautions == ["a: cut off.", "b: joined."]


def test_a_waiver_excuses_silence_but_not_failure(tmp_path):
    waived = RequirementInfo(id="R2", text="", waived="Needs a gale")
    bench = description(requirements=[RequirementInfo(id="R1", text=""), waived])
    silent = reported(tmp_path / "a", SILENT, bench=bench, whole_suite=True)
    assert silent.exit_code == 0
    assert "No test passed or failed R2. It is waived: Needs a gale" in silent.cautions
    assert reported(tmp_path / "b", [result("a", r2="failed")], bench=bench).exit_code == 1


def test_summary_json_counts_every_test_for_every_requirement(tmp_path):
    reported(tmp_path, [result("z"), result("a", "failed", "not_checked"), broken("m")], seed=4)
    summary = loaded(tmp_path)
    first = summary["requirements"]["R1"]
    assert [summary[key] for key in ("format", "bench", "world", "seed")] == [
        1,
        "door",
        "mujoco",
        4,
    ]
    assert [first[key] for key in ("passed", "failed", "inconclusive", "not_checked")] == [
        1,
        1,
        0,
        1,
    ]
    assert (first["activations"], first["worst_margin"], first["worst_test"]) == (4, -0.04, "a")
    assert first["bins"] == ["side_by_pace"]
    assert summary["simulated_s"] == 20
    assert summary["bins"] == {"side_by_pace": {"in/slow": 2, "in/fast": 0, "out/slow": 0}}
    assert [test["status"] for test in summary["tests"]] == ["passed", "failed", "error"]
    assert summary["tests"][1]["verdicts"] == {"R1": "failed", "R2": "not_checked"}


def test_code_and_transitions_add_up_over_tests(tmp_path):
    reported(tmp_path / "one", [result("a")])
    reported(tmp_path / "two", [result("a"), result("b", arcs=FAR, taken=[JAMS])])
    one, two = loaded(tmp_path / "one"), loaded(tmp_path / "two")
    assert one["code"] == {"statement_percent": 75, "branch_percent": 50}
    assert one["states"] == {"transition_percent": 50, "untaken": ["Shut (jam) → Shut"]}
    assert two["code"] == {"statement_percent": 100, "branch_percent": 100}
    assert two["states"] == {"transition_percent": 100, "untaken": []}


def test_code_that_was_not_measured_is_null(tmp_path):
    reported(tmp_path, [result("a", arcs=None)])
    assert loaded(tmp_path)["code"] == {"statement_percent": None, "branch_percent": None}
    assert not (tmp_path / "coverage.xml").exists()


def test_a_requirement_is_credited_only_with_lines_of_tests_that_triggered_it(tmp_path):
    summary = reported(tmp_path, [result("a"), result("b", r2="not_checked", arcs=FAR)])
    [file] = summary.code.files.values()
    assert (file.lines_of("R1"), file.lines_of("R2")) == ({1, 2, 3, 4}, {1, 2, 3})
    assert file.first_runs() == {1: 1, 2: 1, 3: 1, 4: 2}


def test_a_bin_is_a_hole_until_enough_tests_hit_it(tmp_path):
    bench = description()
    bench.points[0].at_least = 2
    summary = reported(
        tmp_path, [result("a", bins=["in/slow", "in/fast"]), result("b")], bench=bench
    )
    assert summary.tally.points["side_by_pace"].holes == ["in/fast", "out/slow"]


def test_a_protocol_branch_that_no_test_entered_is_a_hole(tmp_path):
    protocol = RequirementInfo(id="R1", text="", branches=["Ask: yes", "Ask: no"])
    agreed = judged("passed").model_copy(update={"covered": ["Ask: yes"]})
    results = [result("a", judgements={"R1": agreed})]
    summary = reported(tmp_path, results, bench=description(requirements=[protocol]))
    assert summary.coverage["Protocol branches"] == (1, 2)
    assert loaded(tmp_path)["requirements"]["R1"]["covered"] == {"Ask: yes": 1, "Ask: no": 0}
    assert "R1 Ask: no" in (tmp_path / "summary.md").read_text()
