import shutil
import sqlite3
from contextlib import ExitStack, closing

import doorbells
import pytest
import stored

from cdv_bench.core.errors import InputError
from cdv_bench.report.summary import Summary
from cdv_bench.report.write import write_reports
from cdv_bench.store.header import Header
from cdv_bench.store.merge import merge, merged_header
from cdv_bench.store.store import Store, StoredTest, created


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The second shard is from another checkout, as on another CI machine."""
    folder = tmp_path_factory.mktemp("runs")
    here = doorbells.setup("startled")
    there = doorbells.setup("startled", doorbells.copied(folder / "checkout"))
    doorbells.run(here, folder / "whole")
    doorbells.run(here, folder / "one", shard="1/2")
    doorbells.run(there, folder / "two", shard="2/2")
    doorbells.run(here, folder / "reseeded", seed=1, tests=5)
    with Store(folder / "whole") as whole:
        write_reports(whole)
    return folder


def merged(out, *folders):
    with ExitStack() as stack:
        parts = [stack.enter_context(Store(folder)) for folder in folders]
        whole = stack.enter_context(created(out, merged_header(parts), parts[0].description))
        merge(parts, whole)
        return whole.header, [result.name for result in whole.results()]


def test_two_shards_merged_equal_the_whole(runs, cli, tmp_path):
    assert cli("merge", runs / "one", runs / "two", "--out", tmp_path).returncode == 1
    whole, joined = doorbells.summary(runs / "whole"), doorbells.summary(tmp_path)
    assert whole["shrunk"]
    assert joined == {**whole, "command": "merge"}
    assert {file.name for file in (tmp_path / "failures").iterdir()} == {
        file.name for file in (runs / "whole" / "failures").iterdir()
    }


def test_the_plots_of_failures_and_of_shrunk_ones_are_carried_over(runs, tmp_path):
    merged(tmp_path, runs / "whole", runs / "whole")
    with Store(tmp_path) as joined, Store(runs / "whole") as whole:
        assert any(key.endswith(".shrunk.json") for key in whole.section("evidence"))
        assert joined.section("evidence") == whole.section("evidence")


def test_no_test_is_counted_twice(runs, tmp_path):
    _, names = merged(tmp_path, runs / "two", runs / "whole", runs / "one", runs / "one")
    assert names == [f"random_{number}" for number in range(1, 101)]


def test_tests_of_one_name_from_other_seeds_are_all_kept(runs, tmp_path):
    _, names = merged(tmp_path, runs / "whole", runs / "reseeded")
    assert len(set(names)) == 105


def test_a_merge_is_the_whole_suite_once_it_holds_every_shard(runs, tmp_path):
    assert not merged(tmp_path / "half", runs / "two", runs / "reseeded")[0].whole_suite
    assert merged(tmp_path / "shards", tmp_path / "half", runs / "one")[0].whole_suite
    assert merged(tmp_path / "more", runs / "whole", runs / "one")[0].whole_suite


def edited(source, folder, statement):
    shutil.copytree(source, folder)
    with closing(sqlite3.connect(folder / "campaign.db")) as connection:
        connection.executescript(statement)
    return folder


def test_a_test_that_failed_in_any_part_fails_in_the_whole(runs, tmp_path):
    lucky = "UPDATE tests SET status = 'passed', result = json_set(result, '$.status', 'passed')"
    merged(tmp_path / "out", edited(runs / "one", tmp_path / "lucky", lucky), runs / "one")
    with Store(tmp_path / "out") as whole, Store(runs / "one") as part:
        assert list(whole.results(only_failing=True)) == list(part.results(only_failing=True))


@pytest.mark.parametrize(
    ("fact", "path", "value", "message"),
    [
        ("description", "$.name", "'knocker'", "its bench is 'knocker', not 'doorbell'"),
        ("description", "$.points[0].bins[0]", "'none'", "coverage model differ"),
        ("header", "$.setup.controller", "'tired'", "controller"),
        ("header", '$.sources."porter.py"', "'0'", "porter.py is not the same"),
        ("finished", "$", "json('false')", "did not finish"),
    ],
)
def test_parts_that_cannot_be_added_are_refused(runs, tmp_path, fact, path, value, message):
    change = f"UPDATE facts SET json = json_set(json, '{path}', {value}) WHERE name = '{fact}'"
    with pytest.raises(InputError, match=message):
        merged(tmp_path / "out", runs / "one", edited(runs / "two", tmp_path / "other", change))
    assert not (tmp_path / "out").exists()


def test_a_merge_says_that_it_lacks_a_shard_until_it_has_them_all(runs, tmp_path):
    def gaps(out, *folders):
        merged(out, *folders)
        with Store(out) as store:
            return Summary(store).gates.gaps

    half = gaps(tmp_path / "half", runs / "one", runs / "one")
    assert half == {"shards": "This merge lacks shard 2/2."}
    assert not gaps(tmp_path / "all", tmp_path / "half", runs / "two")
    assert not gaps(tmp_path / "covered", tmp_path / "half", runs / "whole")


def with_section(folder, name, content, result):
    header = Header(command="script", setup=stored.SETUP, generator="scripts")
    with Store.create(folder, header, stored.description()) as store:
        store.add(StoredTest(0, folder.name, None, result))
        store.put_section(name, content)
        store.mark(finished=True)
    return folder


def test_a_failed_script_fails_the_whole(tmp_path):
    def part(outcome, status):
        case = {"name": "a", "where": "a:1", "message": "", "details": [], "seconds": 1}
        result = stored.result("a.otml", status=status)
        return with_section(
            tmp_path / status, "scripts", {"a.otml": [case | {"outcome": outcome}]}, result
        )

    merged(tmp_path / "out", part("passed", "passed"), part("failure", "failed"))
    with Store(tmp_path / "out") as whole:
        assert Summary(whole).problems == ["1 script failed."]
        assert list(whole.section("scripts")) == ["a.otml", "a.otml~1"]


def test_a_mutation_score_is_not_dropped_with_the_threshold_that_it_missed(tmp_path):
    parts = [with_section(tmp_path / n, "mutation", {"total": n}, stored.result(n)) for n in "12"]
    with pytest.raises(InputError, match="mutation score"):
        merged(tmp_path / "out", *parts)


def test_a_plan_that_any_part_chose_is_covered(tmp_path):
    def part(name, *lines):
        missed = [{"file": f"/{name}/human.asl", "line": line, "plan": "+!go"} for line in lines]
        plans = {"total": 5, "covered": 5 - len(lines), "missed": missed}
        return with_section(tmp_path / name, "plans", plans, stored.result(name))

    merged(tmp_path / "out", part("a", 1, 2), part("b", 2, 3))
    with Store(tmp_path / "out") as whole:
        plans = whole.section("plans")
    assert (plans["covered"], [plan["line"] for plan in plans["missed"]]) == (4, [2])
