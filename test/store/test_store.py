import sqlite3
from contextlib import closing
from math import inf, nan

import pytest

from cdv_bench.core.errors import BenchError, InputError
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.description import Description
from cdv_bench.store.header import Header
from cdv_bench.store.store import Store, StoredTest

SETUP = Setup(bench="any")


def create(folder):
    header = Header(command="run", setup=SETUP, generator="random")
    return Store.create(folder, header, Description(name="any", requirements=[]))


def failure(position, name):
    scenario = Scenario(name=name, seed=position, setup=SETUP, steps=[])
    return StoredTest(position, str(position), scenario, TestResult(name=name, status="failed"))


def tamper(folder, statement):
    create(folder).close()
    with closing(sqlite3.connect(folder / "campaign.db")) as connection:
        connection.executescript(statement)


def test_tests_come_back_in_generation_order_whatever_order_they_finished_in(tmp_path):
    with create(tmp_path) as store:
        for position in (2, 0, 1):
            store.add(failure(position, f"t{position}"))
    with Store(tmp_path) as store:
        assert list(store.tests()) == [failure(position, f"t{position}") for position in range(3)]


@pytest.mark.parametrize("name", ["a b", "'; DROP TABLE tests; --", "é<i>[red]", "x.shrunk", "-rf"])
def test_a_name_stays_text_and_its_failure_can_be_loaded(tmp_path, name):
    with create(tmp_path) as store:
        store.add(failure(0, name))
        (file,) = (tmp_path / "failures").iterdir()
        assert Scenario.load(file) == store.test(name).scenario
        assert not file.name.endswith(".shrunk.json")


def test_an_abridged_store_shows_its_first_tests_and_its_first_failures(tmp_path):
    with create(tmp_path) as store:
        for position in range(9):
            result = TestResult(name=str(position), status="passed" if position < 5 else "error")
            store.add(StoredTest(position, "", None, result))
        store.abridge(2)
        assert ([result.name for result in store.results()], len(store)) == (list("0156"), 9)


def test_two_tests_of_one_name_keep_a_file_each(tmp_path):
    with create(tmp_path) as store:
        names = [store.add(failure(position, "twin")).name for position in (0, 1)]
        assert [Scenario.load(store.failure_path(name)).seed for name in names] == [0, 1]


def test_a_folder_that_holds_results_is_never_overwritten(tmp_path):
    create(tmp_path).close()
    with pytest.raises(InputError, match="already holds results"):
        create(tmp_path)


def test_two_campaigns_cannot_write_one_folder_but_a_reader_sees_what_is_finished(tmp_path):
    with create(tmp_path) as store:
        with pytest.raises(InputError, match="another campaign is writing"):
            create(tmp_path)
        store.add(failure(0, "first"))
        with Store(tmp_path) as reader:
            assert (len(reader), reader.finished) == (1, False)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "has format 2.*upgrade"),
        ("PRAGMA application_id = 0", "not written by cdv-bench"),
        ("DROP TABLE facts", "is damaged"),
        ("UPDATE facts SET json = '[1'", "is damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_database_gets_a_message(tmp_path, statement, message):
    tamper(tmp_path, statement)
    with pytest.raises(InputError, match=message):
        Store(tmp_path)


def test_a_file_that_is_no_database_gets_a_message(tmp_path):
    (tmp_path / "campaign.db").write_text("results\n" * 100)
    with pytest.raises(InputError, match=r"campaign\.db: is damaged"):
        Store(tmp_path)


def test_a_full_disk_says_how_to_go_on_and_keeps_what_was_finished(tmp_path):
    with create(tmp_path) as store:
        store.add(failure(0, "kept"))
        store._db.execute("PRAGMA max_page_count = 1")
        with pytest.raises(BenchError, match=r"full.*--resume"):
            store.put_section("large", "x" * 100_000)
    with Store(tmp_path) as store:
        assert (len(store), store.sections()) == (1, {})


@pytest.mark.parametrize("name", ["coverage.xml", "summary.md", "junit.xml"])
def test_another_tools_report_in_the_folder_is_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name}. Choose another --out"):
        create(tmp_path)


def test_a_measure_that_is_not_finite_and_an_error_that_is_not_utf8_are_kept(tmp_path):
    error = Error(kind="exception", message="no file \udcff")
    result = TestResult(name="t", status="error", error=error, measures={"a": inf, "b": nan})
    with create(tmp_path) as store:
        store.add(StoredTest(0, "", None, result))
        (kept,) = store.results()
    assert (repr(kept.measures), kept.error.message) == ("{'a': inf, 'b': nan}", r"no file \udcff")
