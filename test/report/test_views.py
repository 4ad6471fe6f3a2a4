import json
import sysconfig
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from stored import MARKUP, broken, description, reported, reported_with_markup, result

from cdv_bench.report.terminal import show
from cdv_bench.report.write import write_reports
from cdv_bench.store.description import RequirementInfo
from cdv_bench.store.store import Store

SHRUNK = {
    "test": "b",
    "requirement": "R1",
    "cause": "too close",
    "file": "failures/b.shrunk.json",
    "digest": "",
    "story": ["0.00 s  run at the door"],
    "actions_before": 9,
    "actions_after": 1,
    "simulations": 12,
}
HOLE = {"kind": "bin", "group": "side", "name": "out", "nearest_test": "a", "why": "stayed inside"}
WORST = {
    "test": "a",
    "utility": 2,
    "measures": {},
    "missed": [],
    "draws": {},
    "history": ["dawdle"],
}
SECTIONS = {
    "run at the door": {"shrunk": [SHRUNK]},
    "stayed inside": {
        "holes": {"ending": "budget", "goals": 3, "open": 1, "progress": [1, 2], "holes": [HOLE]}
    },
    "dawdle": {
        "search": {
            "objective": "maximise delay",
            "strategy": "guided",
            "simulations": 2,
            "generations": [{"simulations": 2, "best": 2, "mean": None}],
            "worst": [WORST],
            "first_missed": {},
        }
    },
    "3 of 4": {
        "plans": {"total": 4, "covered": 3, "missed": [{"file": "a", "line": 1, "plan": "p"}]}
    },
}


@pytest.fixture
def printed(capsys, monkeypatch):
    def run(summary, columns=120, verbose=False):
        monkeypatch.setenv("COLUMNS", str(columns))
        show(summary, verbose)
        return capsys.readouterr().out

    return run


def views(summary, printed):
    files = ("summary.md", "report.html")
    return [printed(summary), *((summary.folder / name).read_text() for name in files)]


def test_the_verbose_terminal_counts_verdicts_and_bins_by_generator(tmp_path, printed):
    summary = reported(
        tmp_path, [result("a"), result("b", "failed"), result("c", bins=["in/fast"])]
    )
    lines = [" ".join(line.split()) for line in printed(summary, verbose=True).splitlines()]
    first = lines.index("R1 Keeps clear random 2 0 0 0 -0.04 m")
    assert lines[first + 1] == "bdi 0 1 0 0"
    assert {"in/slow 1/2 1/1 2/3", "out/slow 0/2 0/1 0/3", "door: FAILED"} <= set(lines)


@pytest.mark.parametrize("columns", [60, 80, 200])
def test_the_terminal_gives_a_requirement_one_line_however_long_its_text(
    tmp_path, printed, columns
):
    wordy = [RequirementInfo(id=name, text="Keeps\nclear " * 40, unit="m") for name in ("R1", "R2")]
    results = [result("a"), result("b", "failed", "inconclusive")]
    text = printed(reported(tmp_path, results, bench=description(requirements=wordy)), columns)
    first, second = (" ".join(line.split()) for line in text.splitlines()[3:5])
    assert first.startswith("R1 1 1 0 -0.04 m Keeps clear")
    assert second.startswith("R2 1 0 1 – Keeps clear")
    order = ["R2", "Coverage", "R1: too close", "cdv-bench replay", "door: FAILED"]
    assert sorted(order, key=text.index) == order
    assert "bdi" not in text
    assert "Tests in each bin" in (tmp_path / "summary.md").read_text()


def test_report_prints_the_tables_by_generator_when_verbose(tmp_path, cli):
    reported(tmp_path, [result("a"), result("b")])
    assert "Tests in each bin" not in cli("report", tmp_path).stdout
    assert "Tests in each bin" in cli("report", tmp_path, "--verbose").stdout


@pytest.mark.parametrize("own", ["/robot/node.py", "/ws/install/site-packages/rover/node.py"])
def test_a_crash_deep_in_a_library_shows_the_users_frames_first(tmp_path, printed, own):
    library = f"{sysconfig.get_path('purelib')}/numpy/linalg.py"
    files = [f"{sysconfig.get_path('stdlib')}/runpy.py", own, *[library] * 20]
    crash = broken("a")
    crash.error.traceback = (
        "".join(
            f'  File "{file}", line {line}, in f\n    call_{line}()\n'
            for line, file in enumerate(files)
        )
        + "ValueError: 7\n"
    )
    text = printed(reported(tmp_path, [crash]))
    assert [line.strip() for line in text.partition("1 test: a\n")[2].splitlines()[:7]] == [
        "In your code (most recent call last):",
        f'File "{own}", line 1, in f',
        "call_1()",
        "Which led to:",
        f'File "{library}", line 21, in f',
        "call_21()",
        "ValueError: 7",
    ]
    assert "call_10()" in (tmp_path / "report.html").read_text()


def test_a_narrow_terminal_never_breaks_the_replay_command(tmp_path, printed):
    summary = reported(tmp_path / "my results", [result("b", "failed")])
    assert f"cdv-bench replay '{tmp_path}/my results/failures/b.json'\n" in printed(summary, 40)


def test_an_interrupted_campaign_is_marked_in_every_view(tmp_path, printed):
    summary = reported(tmp_path, [result("a")], finished=False, planned=9)
    for text in (*views(summary, printed), (tmp_path / "junit.xml").read_text()):
        assert "partial: the campaign stopped after 1 of 9 tests" in text
    assert json.loads((tmp_path / "summary.json").read_text())["partial"] is True


def test_a_report_cut_short_for_speed_says_how_much_it_counts(tmp_path):
    reported(tmp_path, [result(name) for name in "abc"], finished=False)
    with Store(tmp_path) as store:
        store.abridge(2)
        summary = write_reports(store)
    assert "after 3 tests. --resume finishes it. This report counts 2 of" in summary.interruption
    assert json.loads((tmp_path / "summary.json").read_text())["tests_stored"] == 3


@pytest.mark.parametrize("shown", SECTIONS)
def test_what_a_command_adds_reaches_every_view(tmp_path, printed, shown):
    summary = reported(tmp_path, [result("a"), result("b", "failed")], sections=SECTIONS[shown])
    assert all(shown in text for text in views(summary, printed))
    assert SECTIONS[shown].items() <= json.loads((tmp_path / "summary.json").read_text()).items()


def test_errors_that_differ_only_in_numbers_are_told_once(tmp_path, printed):
    results = [broken("a", message="bad 1"), broken("b", message="bad 2")]
    assert "Error (exception): bad 1\n  2 tests: a, b\n" in printed(reported(tmp_path, results))


def test_junit_has_a_suite_for_each_requirement(tmp_path):
    reported(tmp_path, [result("a", r2="inconclusive"), result("b", "failed", "not_checked")])
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    outcomes = {
        suite.get("name"): {case.get("name"): [child.tag for child in case] for case in suite}
        for suite in root
    }
    assert outcomes == {
        "R1": {"a": [], "b": ["failure"]},
        "R2": {"a": ["skipped"], "b": ["skipped"], "(exercised)": ["skipped"]},
    }
    assert [root.get(key) for key in ("tests", "failures", "skipped")] == ["5", "1", "3"]
    assert "at 1.5 s, with gap = 0.01\ncdv-bench replay" in root.find(".//failure").text


def test_cobertura_gives_each_line_and_branch(tmp_path):
    reported(tmp_path, [result("a")])
    root = ElementTree.parse(tmp_path / "coverage.xml").getroot()
    assert (root.get("line-rate"), root.get("branch-rate")) == ("0.75", "0.5")
    assert root.findtext(".//source") == "/robot"
    assert root.find(".//class").get("filename") == "opener.py"
    assert [line.get("hits") for line in root.iter("line")] == ["1", "1", "1", "0"]
    assert root.find(".//line[@number='2']").get("condition-coverage") == "50% (1/2)"


def test_markup_stays_text_in_the_terminal_xml_and_markdown(tmp_path, printed):
    summary = reported_with_markup(tmp_path)
    visible = MARKUP.replace("\x1b", r"\x1b").replace("\x00", r"\x00")
    assert f"{visible}: FAILED" in printed(summary)
    assert ElementTree.parse(tmp_path / "junit.xml").find("testsuite").get("name") == visible
    tokens = MarkdownIt().enable("table").parse((tmp_path / "summary.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert {token.content for token in inline if token.type == "html_inline"} <= {"<br>"}
    assert visible in [token.content for token in inline]


def test_report_rebuilds_the_files_from_the_store_alone(tmp_path, cli):
    reported(tmp_path, [result("a", "failed")])
    before = (tmp_path / "report.html").read_bytes()
    (tmp_path / "report.html").unlink()
    done = cli("report", tmp_path, "--markdown")
    assert (done.returncode, done.stdout) == (1, (tmp_path / "summary.md").read_text())
    assert (tmp_path / "report.html").read_bytes() == before


def test_report_refuses_a_folder_without_results(tmp_path, cli):
    done = cli("report", tmp_path)
    assert (done.returncode, len(done.stderr.splitlines()), list(tmp_path.iterdir())) == (2, 1, [])
