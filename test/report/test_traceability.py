import csv
import json
import subprocess
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from xml.etree.ElementTree import parse

import doorbells
import pytest
import stored

from cdv_bench.core.errors import InputError
from cdv_bench.report.traceability_csv import as_text
from cdv_bench.report.write import write_reports
from cdv_bench.run.loading import load_bench
from cdv_bench.specification.entries import Entry, Specification
from cdv_bench.store.description import RequirementInfo
from cdv_bench.store.merge import merge, merged_header
from cdv_bench.store.provenance import checkouts
from cdv_bench.store.store import Store, created


def rows_of(folder):
    with (folder / "traceability.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["ID"]: row for row in csv.DictReader(file)}


def specified(*more, columns=(), **changes):
    entries = [Entry(id="R1", text="Keeps clear"), Entry(id="R2", text="Opens in time"), *more]
    listed = Specification(file="list.csv", columns=list(columns), entries=entries)
    return stored.description(specification=listed, **changes)


def git(folder, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    command = ["git", "-C", folder, *author, *arguments]
    return subprocess.check_output(command, text=True).strip()


def committed(folder):
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start", "--no-gpg-sign"]):
        git(folder, *command)
    return git(folder, "rev-parse", "HEAD")


def test_a_row_is_joined_to_its_verdicts_margin_bins_and_tests(tmp_path):
    results = [stored.result("a"), stored.result("b", "failed"), stored.result("c", "inconclusive")]
    stored.reported(tmp_path, results, bench=specified())
    expected = {
        "Result": "failed",
        "Passed": "1",
        "Worst margin": "-0.04",
        "Worst test": "b",
        "Bins": "side_by_pace (1 of 3)",
        "Passed tests": "a",
        "Failed tests": "b",
        "Inconclusive tests": "c",
    }
    assert rows_of(tmp_path)["R1"].items() >= expected.items()
    assert rows_of(tmp_path)["R2"]["Result"] == "passed"


def test_only_a_specification_that_is_all_verified_has_passed(tmp_path):
    results = [stored.result("a")]
    assert stored.reported(tmp_path / "all", results, bench=specified()).verdict == "Passed"
    summary = stored.reported(tmp_path / "some", results, bench=specified(Entry(id="R3", text="")))
    assert summary.verdict == "No failure found, but 1 of 3 specified requirements unverified"
    assert "Unverified in list.csv: R3." in summary.cautions
    skipped = parse(tmp_path / "some" / "junit.xml").find("*[@name='specification']/*[skipped]")
    assert skipped.get("name") == "R3"


def test_a_waived_requirement_that_no_test_exercised_is_unverified(tmp_path):
    waived = [RequirementInfo(id="R1", text=""), RequirementInfo(id="R2", text="", waived="Rare")]
    results = [stored.result("a", r2="not_checked")]
    summary = stored.reported(tmp_path, results, bench=specified(requirements=waived))
    assert summary.unverified == ["R2"]
    assert summary.tone == "warn"


@pytest.mark.parametrize(
    ("more", "finished"),
    [([stored.broken("b")], True), ([stored.result("b", "inconclusive")], True), ([], False)],
)
def test_a_pass_beside_an_error_a_doubt_or_an_interruption_is_in_doubt(tmp_path, more, finished):
    stored.reported(tmp_path, [stored.result("a"), *more], finished=finished)
    assert rows_of(tmp_path)["R1"]["Result"] == "in doubt"


def test_users_text_stays_text_in_the_spreadsheet_and_the_page(tmp_path):
    columns = {"=A1": "@SUM(1)", "Result": "mine", stored.MARKUP: stored.MARKUP}
    entry = Entry(id="+R3", text=stored.MARKUP, columns=columns)
    stored.reported(tmp_path, [stored.result("a")], bench=specified(entry, columns=columns))
    row = rows_of(tmp_path)["'+R3"]
    assert (row["'=A1"], row["Result (2)"], row["Result"]) == ("'@SUM(1)", "mine", "unverified")
    page = (tmp_path / "report.html").read_text()
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page


def test_what_a_spreadsheet_would_convert_is_marked_and_nothing_else():
    for text in ("=1+1", " -2+3", "5.10", "007", "1E3", "SEP-1", "3/4", "12:30", "TRUE"):
        assert as_text(text) == f"'{text}"
    assert as_text("a;=1+1") == "a;'=1+1"
    for text in ("R1", "12", "SR-1", "E1", "ISO 10218-2", "May stop", "a - b", ""):
        assert as_text(text) == text


def test_a_bench_takes_its_texts_from_the_file_and_needs_its_ids_there(tmp_path):
    plain = load_bench(doorbells.setup())
    (tmp_path / "list.csv").write_text("ID,Text\nR1,Ours\n")
    assert replace(plain, specification=tmp_path / "list.csv").requirements[0].text == "Ours"
    assert plain.requirements[0].text == "A ring is answered"
    (tmp_path / "list.csv").write_text("ID,Text\nR01,Ours\n")
    with pytest.raises(InputError, match=r"bench.py:\d+: in list.csv: unknown id 'R1'.* 'R01'"):
        replace(plain, specification=tmp_path / "list.csv")


def test_a_merge_keeps_the_rows_commits_and_hashes_once_the_file_is_gone(tmp_path):
    bench = doorbells.copied(tmp_path / "cell")
    listed, text = bench.with_name("list.csv"), b"ID;Text;Hazard\nR1;Ours;Noise\nR9;Is blue\n"
    listed.write_bytes(text)
    bench.write_text(bench.read_text().replace("step=", 'specification="list.csv", step='))
    commit = committed(bench.parent)
    setup = doorbells.setup(bench=bench)
    doorbells.run(setup, tmp_path / "one", tests=4, shard="1/2")
    bench.with_name("notes.txt").write_text("new")
    git(bench.parent, "add", "notes.txt")
    doorbells.run(setup, tmp_path / "two", tests=4, shard="2/2")
    listed.unlink()
    out = tmp_path / "whole"
    with (
        Store(tmp_path / "one") as one,
        Store(tmp_path / "two") as two,
        created(out, merged_header([one, two]), one.description) as whole,
    ):
        merge([one, two], whole)
    with Store(out) as whole:
        write_reports(whole)
    rows = rows_of(out)
    assert [(row["Text"], row["Hazard"], row["Result"]) for row in rows.values()] == [
        ("Ours", "Noise", "passed"),
        ("Is blue", "", "unverified"),
    ]
    runs = json.loads((out / "summary.json").read_text())["provenance"]
    assert [run["controller"][0]["uncommitted_changes"] for run in runs] == [False, True]
    for name in ("report.html", "summary.md", "summary.json", "junit.xml", "traceability.csv"):
        report = (out / name).read_text()
        for fact in (commit, sha256(text).hexdigest(), runs[0]["date"][:10], version("cdv_bench")):
            assert fact in report, name


def test_a_file_that_only_the_tests_opened_is_among_the_inputs(tmp_path):
    bench = doorbells.copied(tmp_path / "cell")
    (gains := tmp_path / "gains.yaml").write_text("gain: 2")
    with bench.with_name("porter.py").open("a") as porter:
        porter.write(f"\nopen({str(gains)!r}).close()\n")
    out = doorbells.run(doorbells.setup(bench=bench), tmp_path / "out", tests=1)
    with Store(out) as store:
        summary = write_reports(store)
    assert summary.runs[0].inputs[str(gains)] == sha256(b"gain: 2").hexdigest()[:16]


def test_a_commit_never_stands_for_code_that_it_lacks(tmp_path):
    (tmp_path / ".gitignore").write_text("built\n")
    (tmp_path / "node.py").touch()
    commit = committed(tmp_path)
    (tmp_path / "built").touch()
    (tmp_path / "new.py").touch()

    def state(name):
        return [(found.commit, found.uncommitted_changes) for found in checkouts([tmp_path / name])]

    assert state("node.py") == [(commit, False)]
    assert state("new.py") == [(commit, True)]
    assert state("built") == []
    (tmp_path / "node.py").write_text("edited = True")
    assert state("node.py") == [(commit, True)]
