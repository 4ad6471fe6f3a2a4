import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.core.errors import InputError
from cdv_bench.cover.gcov.counters import FLAGS, Counters
from cdv_bench.cover.gcov.own_code import Exclusions, own_name, packages_of
from cdv_bench.explore.directed.goals import Goals
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.report.cobertura import cobertura
from cdv_bench.report.diff import _covered_only_in
from cdv_bench.report.listing import annotated
from cdv_bench.report.summary import Summary
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description
from cdv_bench.store.header import Header
from cdv_bench.store.merge import merge, merged_header
from cdv_bench.store.regression import smallest_suite
from cdv_bench.store.store import Store, StoredTest

CXX, GCOV = os.environ.get("CXX", "g++"), os.environ.get("GCOV", "gcov")
pytestmark = pytest.mark.skipif(not shutil.which(CXX), reason="not installed: g++")
SETUP = Setup(bench="gate")


def build(folder):
    (folder / "build").mkdir(exist_ok=True)
    units = ["../src/main.cpp", "../src/steer.cpp"]
    command = [CXX, *FLAGS.split(), "-I../include", *units, "-o", "gate"]
    subprocess.run(command, cwd=folder / "build", check=True)
    return folder


def copy(folder):
    return Path(shutil.copytree(Path(__file__).with_name("gate"), folder / "gate")).resolve()


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    return build(copy(tmp_path_factory.mktemp("first")))


@pytest.fixture(scope="module")
def counters():
    return Counters()


def run(counters, gate, *words):
    env = os.environ | counters.environment()
    subprocess.run([gate / "build/gate", *map(str, words)], env=env, check=True)
    counted = counters.collect()
    assert not Path(env["GCOV_PREFIX"]).exists()
    return counted


def by_gcov(gate, words):
    """For each file and line: whether it ran, and its branches that are no exception's."""
    subprocess.run([gate / "build/gate", *map(str, words)], check=True)
    data = sorted((gate / "build").glob("*.gcda"))
    output = subprocess.check_output([GCOV, "-jtb", *data], cwd=gate / "build")
    for file in data:
        file.unlink()
    ran, taken = defaultdict(bool), defaultdict(set)
    for file in (file for unit in output.splitlines() for file in json.loads(unit)["files"]):
        path = (gate / "build" / file["file"]).resolve()
        for line in file["lines"] if path.is_relative_to(gate) else ():
            place, ways = (str(path), line["line_number"]), line["branches"]
            ran[place] |= line["count"] > 0
            # A call that may throw is listed as two branches, of which the second throws.
            calls = {i + step for i, way in enumerate(ways) if way["throw"] for step in (-1, 0)}
            ways = [way for i, way in enumerate(ways) if i not in calls]
            taken[place] |= {number for number, way in enumerate(ways, 1) if way["count"] > 0}
    return ran, taken


@settings(max_examples=12)
@given(st.lists(st.integers(0, 11), max_size=5))
def test_lines_and_branches_are_those_that_gcov_gives(gate, counters, words):
    counted, (ran, taken) = run(counters, gate, *words), by_gcov(gate, words)
    ours = {(path, line) for path, file in counted.files.items() for line in file.ways}
    assert ours <= ran.keys()
    for path, line in ran:
        text = Path(path).read_text().splitlines()[line - 1].strip()
        if (path, line) not in ours:
            assert text in ("}", "};") or "LCOV_EXCL_LINE" in text
            continue
        ways = {way for number, way in counted.arcs[path] if number == line}
        assert (0 in ways) == ran[path, line], text
        assert ways - {0} == taken[path, line] or "EXCL" in text or text == "}", text


def test_only_own_files_count_and_a_call_that_may_throw_is_no_branch(gate, counters):
    files = {file.name: file for file in run(counters, gate).files.values()}
    assert set(files) == {"src/main.cpp", "src/steer.cpp", "include/limits.hpp"}
    main = files["src/main.cpp"]
    ways = {main.text.splitlines()[line - 1].strip(): count for line, count in main.ways.items()}
    assert ways["check(word);"] == ways["if (faults > 9) { // LCOV_EXCL_BR_LINE"] == 0
    assert ways['if (word == "7") {'] == ways["if (++faults > 1) {"] == 2


def test_generated_and_installed_code_is_not_the_users(tmp_path):
    names = ["src/arm/src/arm.cpp", "src/arm/include/arm.hpp", "build/arm/node_main.cpp"]
    names += ["install/arm/include/pose.hpp", "src/arm/build/made.hpp", "elsewhere/eigen.hpp"]
    marks = ["src/arm/package.xml", "build/arm/CMakeCache.txt", "src/arm/build/CMakeCache.txt"]
    for name in (*names, *marks, "install/arm/share/ament_index"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    files = [tmp_path / name for name in names]
    own = [own_name(file, packages_of(files)) for file in files]
    assert own == ["arm/src/arm.cpp", "arm/include/arm.hpp", None, None, None, None]


def test_marked_ranges_and_logging_macros_are_left_out():
    lines = [
        "a();",
        "// LCOV_EXCL_START",
        "b();",
        "// LCOV_EXCL_STOP",
        "  RCLCPP_INFO(",
        '"x");',
        "c();",
    ]
    exclusions = Exclusions("\n".join(lines))
    assert (exclusions.lines, exclusions.branches) == ({2, 3, 4}, {5, 6})


def test_coverage_that_would_not_fit_the_source_is_refused(tmp_path):
    gate = build(copy(tmp_path))
    os.utime(gate / "src/steer.cpp", (2**32, 2**32))
    with pytest.raises(InputError, match=r"steer\.cpp: is newer than the program"):
        run(Counters(), gate)
    notes = next(gate.glob("build/*steer.gcno"))
    notes.write_bytes(notes.read_bytes()[:8] + b"else" + notes.read_bytes()[12:])
    with pytest.raises(InputError, match="another build"):
        run(Counters(), gate)
    notes.unlink()
    with pytest.raises(InputError, match="is missing"):
        run(Counters(), gate)


def campaign(folder, gate, *tests):
    header = Header(command="run", setup=SETUP, generator="random", seed=tests[0][0])
    store = Store.create(folder, header, Description(name="gate", requirements=[], simulated=True))
    counters = Counters()
    for position, words in enumerate(tests):
        name, (arcs, files) = "-".join(map(str, words)), run(counters, gate, *words)
        result = TestResult(name=name, status="passed", code=arcs, compiled=files)
        store.add(
            StoredTest(position, name, Scenario(name=name, setup=SETUP, seed=0, steps=[]), result)
        )
    store.mark(finished=True)
    store.close()
    return Store(folder)


def test_a_stored_campaign_gives_reports_goals_and_a_regression_suite(gate, tmp_path):
    store = campaign(tmp_path, gate, [2], [2, 2], [6])
    summary = Summary(store)
    steer = summary.code.files[str(gate / "src/steer.cpp")]
    lines = annotated(steer, [])
    assert [lines[number - 1].kind for number in (4, 8, 10)] == ["run", "partial", "missed"]
    assert "never takes branch 1" in lines[7].note
    assert '<span class="kt">int</span>' in lines[3].html
    xml = ElementTree.fromstring(cobertura(summary))
    switch = xml.find(".//class[@filename='src/steer.cpp']//line[@number='8']")
    assert switch.get("condition-coverage") == "25% (1/4)"
    assert [scenario.name for scenario in smallest_suite(store)] == ["2", "6"]
    goals = Goals(store.description)
    assert not len(goals)  # as when the campaign began, so that it can be resumed
    for test in store.tests():
        goals.add(test.scenario, test.result)
    assert (len(goals) - len(goals.open), len(goals)) == summary.code.branches
    assert "8 -> branch 1" in [goal.name for goal in goals.open]


def test_campaigns_of_two_checkouts_merge_unless_their_sources_differ(gate, tmp_path):
    other = build(copy(tmp_path))
    parts = [campaign(tmp_path / "a", gate, [1]), campaign(tmp_path / "b", other, [7])]
    with Store.create(tmp_path / "whole", merged_header(parts), parts[0].description) as whole:
        merge(parts, whole)
        merged = Summary(whole).code
    together = Summary(campaign(tmp_path / "both", gate, [1], [7])).code
    assert (merged.statements, merged.branches) == (together.statements, together.branches)
    source = other / "src/steer.cpp"
    source.write_text(source.read_text().replace("+= 3", "+= 4"))
    with pytest.raises(InputError, match=r"steer\.cpp is not the same"):
        merged_header([parts[0], campaign(tmp_path / "c", build(other), [5])])


def test_a_diff_names_the_lines_and_branches_that_were_lost(gate, tmp_path):
    before, after = campaign(tmp_path / "a", gate, [1], [2]), campaign(tmp_path / "b", gate, [2])
    assert list(_covered_only_in(Summary(before), Summary(after))) == [
        ("Branches", "include/limits.hpp:4 → branch 1"),
        ("Statements", "include/limits.hpp:5"),
        ("Branches", "src/steer.cpp:8 → branch 1"),
        ("Statements", "src/steer.cpp:9"),
        ("Statements", "src/steer.cpp:10"),
    ]
