"""The table-assembly study's published tests, and their outcomes with error-free sensors."""

import csv
import shutil
from contextlib import closing

from outcomes import summary_of

from cdv_bench.generate.abstract import read_abstract_tests
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

BINS = ("human_robot", "legs_released")


def rows(data):
    with (data / "published_table_outcomes.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def first_with(data, *attempts):
    return [next(row for row in rows(data) if row["attempts"] == attempt) for attempt in attempts]


def simulated(data, rows, **setup):
    """The rows that these tests give in this process. Each must pass."""
    setup = Setup(bench="table", settings={"sensor_errors": "0"}, **setup)
    with closing(Runner(setup)) as runner:
        space, found = runner.bench.space, []
        tests = read_abstract_tests(data / "published_table_tests", space.alphabet)
        by_name = {test.name: test for test in tests}
        for seed, row in enumerate(rows):
            run = runner.simulate(space.concretise(by_name[row["test"]], seed, runner.setup))
            result = runner.judge(row["test"], run)
            assert result.status == "passed", result
            attempts = " ".join(
                event.value for event in run.trace.events if event.name == "outcome"
            )
            bins = {name: " ".join(result.bins[name]) for name in BINS}
            found.append({"test": result.name, "attempts": attempts, **bins})
    return found


def check_by_command(cli, data, rows, folder, *options):
    """Runs the tests with `cli`, holds them to their bins, and gives the summary."""
    for row in rows:
        shutil.copy(data / "published_table_tests" / f"{row['test']}.txt", folder)
    chosen = ("--set", "sensor_errors=0", "--abstract", folder, "--jobs", 1)
    ended = cli("run", "table", *chosen, *options, "--out", folder / "out")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    summary = summary_of(folder / "out")
    found = {test["name"]: [test["bins"][name] for name in BINS] for test in summary["tests"]}
    assert found == {row["test"]: [[row[name]] for name in BINS] for row in rows}
    return summary
