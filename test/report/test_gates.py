"""Finding no failure is a pass only if everything was tried."""

from xml.etree.ElementTree import parse

import doorbells
import pytest
from stored import SETUP, broken, description, judged, reported, result

from cdv_bench.check.verdict import combined
from cdv_bench.cover.judge import Findings
from cdv_bench.explore.selection import select
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.report.diff import Comparison
from cdv_bench.report.write import write_reports
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.description import RequirementInfo
from cdv_bench.store.header import Header
from cdv_bench.store.merge import merged_header
from cdv_bench.store.store import Store, StoredTest

PAIR = description(requirements=[RequirementInfo(id="R1", text="", sentences=["slow", "still"])])
BAGS = description(simulated=False)
NOTHING = result("a", "not_checked", "not_checked")
HALF = result("a", r2="not_checked")
DOUBT = result("a", r2="inconclusive")


def paired(name, *verdicts):
    return result(name, judgements={"R1": combined([judged(verdict) for verdict in verdicts])})


DEAD = paired("a", "passed", "not_checked")
WHOLE_PAIR = {"bench": PAIR, "whole_suite": True}


def is_red(folder):
    root = parse(folder / "junit.xml").getroot()
    return (root.get("failures"), root.get("errors")) != ("0", "0")


@pytest.mark.parametrize(
    ("results", "options", "code"),
    [
        ([DEAD], WHOLE_PAIR, 1),
        ([DEAD, paired("b", "passed", "inconclusive")], WHOLE_PAIR, 1),
        ([DEAD, paired("b", "not_checked", "passed")], WHOLE_PAIR, 0),
        ([DEAD], {"bench": PAIR}, 0),
        ([NOTHING], {}, 1),
        ([NOTHING], {"shard": (1, 2)}, 1),
        ([NOTHING], {"command": "search"}, 1),
        ([NOTHING], {"command": "check", "bench": BAGS}, 1),
        ([NOTHING], {"command": "replay"}, 0),
        ([broken("a", "killed")], {}, 3),
        ([HALF], {"command": "search", "options": {"--requirement": ["R2"]}}, 1),
        ([HALF], {"command": "search", "options": {"--requirement": ["R1"]}}, 0),
        ([DOUBT], {"command": "check", "bench": BAGS}, 1),
        ([DOUBT, result("b")], {"command": "check", "bench": BAGS}, 0),
        ([HALF], {"command": "check", "bench": BAGS}, 0),
        ([result("a")], {"command": "merge", "merged_shards": {"run": [(1, 2)]}}, 3),
        ([result("a", "failed")], {"command": "merge", "merged_shards": {"run": [(1, 2)]}}, 1),
        ([result("a")], {"command": "merge", "merged_shards": {"run": [(1, 2), (2, 2)]}}, 0),
        ([result("a")], {"command": "merge", "merged_shards": {"run": [(1, 2), (2, 3)]}}, 3),
    ],
)
def test_what_was_left_untried_decides_the_exit_code_and_junit(tmp_path, results, options, code):
    assert reported(tmp_path, results, **options).exit_code == code
    assert is_red(tmp_path) == bool(code)


def test_a_property_that_never_triggered_is_named(tmp_path):
    (problem,) = reported(tmp_path, [DEAD], **WHOLE_PAIR).problems
    assert problem == "No test of the whole suite passed or failed this part of R1: still."
    assert "failed <code>still</code>" in (tmp_path / "report.html").read_text()


def test_a_test_that_ended_in_an_error_has_passed_no_property():
    error = Error(kind="exception", message="")
    ended = TestResult.of("a", Findings(DEAD.judgements, {}, {}), error)
    assert ended.judgements["R1"].properties == ["inconclusive", "not_checked"]


def test_a_sample_that_left_a_requirement_unexercised_is_not_called_passed(tmp_path):
    verdict = reported(tmp_path / "half", [HALF]).verdict
    assert verdict == "No failure found, but 1 requirement not exercised"
    assert reported(tmp_path / "all", [result("a")]).verdict == "Passed"


HELD_BACK = judged("passed").model_copy(update={"warnings": ["at 1 s, go was held back"]})


@pytest.mark.parametrize(
    ("other", "options", "reservation"),
    [
        (result("b", r2="inconclusive"), {"whole_suite": True}, "R2 inconclusive in 1 test"),
        (result("b", judgements={"R2": HELD_BACK}), {}, "R2 with warnings in 1 test"),
        (result("b"), {"sections": {"unrepeated": ["b"]}}, "1 test differed on replay"),
        (result("b", cut_off=True), {}, "1 test cut short"),
        (result("b", partly_read=True), {"bench": BAGS}, "1 recording cut off"),
    ],
)
def test_a_doubt_about_one_test_reaches_the_verdict(tmp_path, other, options, reservation):
    summary = reported(tmp_path, [result("a"), other], **options)
    assert (summary.exit_code, summary.tone) == (0, "warn")
    assert summary.verdict == f"No failure found, but {reservation}"


def test_the_row_of_a_requirement_counts_its_inconclusive_tests(tmp_path):
    summary = reported(tmp_path, [DOUBT, result("b")])
    assert [tally.tone for tally in summary.tally.requirements.values()] == ["good", "warn"]
    assert "inconclusive in 1 test" in next(
        line for line in (tmp_path / "summary.md").read_text().splitlines() if "Opens in" in line
    )


@pytest.mark.parametrize(
    ("tests", "whole_suite", "code", "cut"),
    [
        ([("walk reach", 2)], True, 3, ["reach"]),
        ([("walk reach", 1)], True, 3, ["reach", "walk"]),
        ([("walk reach", 2), ("reach walk", 2)], True, 0, []),
        ([("walk reach", 2)], False, 0, ["reach"]),
    ],
)
def test_a_suite_is_incomplete_if_an_action_never_ended(tmp_path, tests, whole_suite, code, cut):
    header = Header(command="run", setup=SETUP, generator="suite", whole_suite=whole_suite)
    with Store.create(tmp_path, header, description()) as store:
        for position, (actions, begun) in enumerate(tests):
            steps = [Step(action=action) for action in actions.split()]
            scenario = Scenario(name=f"t{position}", setup=SETUP, steps=steps)
            ran = result(scenario.name, cut_off=True, step_starts=[0.0] * begun)
            store.add(StoredTest(position, str(position), scenario, ran))
        store.mark(True)
        summary = write_reports(store)
    assert (summary.exit_code, summary.tally.always_cut) == (code, cut)
    assert is_red(tmp_path) == bool(code)
    assert ("always cut short" in summary.verdict) == (bool(cut) and not code)
    assert summary.verdict != "Passed"


@pytest.mark.parametrize(("tests", "whole"), [(None, True), (100, True), (101, True), (99, False)])
def test_as_many_tests_as_the_suite_has_are_the_whole_suite(tests, whole):
    setup = doorbells.setup()
    assert select(setup, tests=tests).planned.whole_suite == whole
    assert select(setup, tests=tests, shard="1/1").planned.whole_suite == whole
    shard = select(setup, tests=tests, shard="1/2").planned
    assert (shard.whole_suite, bool(shard.sharded_suites)) == (False, whole)


def test_a_merge_remembers_what_a_search_was_for(tmp_path):
    reported(tmp_path, [HALF], command="search", options={"--requirement": ["R2"]})
    with Store(tmp_path) as part:
        assert merged_header([part]).options == {"--requirement": ["R2"]}


def test_diff_counts_a_pass_that_became_inconclusive_as_a_loss(tmp_path):
    before = reported(tmp_path / "old", [result("a"), result("b"), result("c", "failed")])
    after = reported(tmp_path / "new", [DOUBT, result("b"), result("c", "inconclusive")])
    comparison = Comparison(before, after)
    assert comparison.lost == {"R2 passed, and is now inconclusive": ["a"]}
    assert (comparison.exit_code, comparison.fixed) == (1, {})


def test_diff_counts_a_property_that_is_no_longer_exercised_as_a_loss(tmp_path):
    before = reported(tmp_path / "old", [paired("a", "passed", "passed")], bench=PAIR)
    comparison = Comparison(before, reported(tmp_path / "new", [DEAD], bench=PAIR))
    assert comparison.lost == {"Properties of R1": ["still"]}
