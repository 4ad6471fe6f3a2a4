from math import nan

import doorbells
import pytest

from cdv_bench.campaign.opening import Workers, open_campaign
from cdv_bench.core.errors import InputError
from cdv_bench.explore.search.command import BenchSearch
from cdv_bench.run.result import TestResult

LOCKS = doorbells.BENCH.with_name("locks.py")


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    bench = doorbells.copied(tmp_path_factory.mktemp("bench") / "doorbell")
    measure = 'measures={"length": lambda trace: trace.times[-1] / 1e9}, step=0.05'
    bench.write_text(bench.read_text().replace("step=0.05", measure))
    return bench


def test_it_finds_a_failure_and_is_the_same_for_any_jobs(cli, tmp_path):
    for jobs in "12":
        options = [
            "--controller",
            "startled",
            "--tests",
            40,
            "--jobs",
            jobs,
            "--out",
            tmp_path / jobs,
        ]
        done = cli("search", doorbells.BENCH, *options, env={"PYTHONHASHSEED": jobs})
        assert done.returncode == 1, done.stdout + done.stderr
    summary = doorbells.summary(tmp_path / "1")
    assert summary == doorbells.summary(tmp_path / "2")
    worst = summary["search"]["worst"][0]
    assert len(summary["tests"]) == 40
    assert worst["missed"] == ["R1"]
    assert worst["utility"] == -worst["measures"]["R1"] > 0
    assert any("R1 fails" in line for line in worst["history"])


def test_it_resumes_exactly_though_tests_ended_out_of_order(tmp_path):
    def searched(resume):
        planned = BenchSearch.of(doorbells.setup("resonant", LOCKS), tests=40)
        with open_campaign(planned.header, tmp_path, resume, Workers(1)) as campaign:
            planned.run(campaign)
            tests = list(campaign.store.tests())
            for test in tests[24], *tests[27:]:
                campaign.store.remove(test.result.name)
        return tests, planned.search.report()

    assert searched(resume=False) == searched(resume=True)


def test_it_maximises_a_measure_from_a_given_scenario(cli, measured, tmp_path):
    start = doorbells.scenario(doorbells.setup(bench=measured), *["ring"] * 6)
    start.save(tmp_path / "start.json")
    options = ["--measure", "length=2", "--goal", "length=5", "--from", tmp_path / "start.json"]
    done = cli("search", measured, *options, "--tests", 12, "--jobs", 1, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    search = doorbells.summary(tmp_path / "out")["search"]
    worst = search["worst"][0]
    assert search["first_missed"] == {"length": 1}
    assert worst["utility"] == 2 * worst["measures"]["length"]
    assert (tmp_path / "out" / "worst" / f"{worst['test']}.json").is_file()


def test_a_measure_that_is_not_a_number_misses_its_goal_and_is_not_ranked(measured):
    setup = doorbells.setup(bench=measured)
    planned = BenchSearch.of(setup, measure=["length"], goal=["length=5"], tests=8)
    result = TestResult(name="any", status="passed", measures={"length": nan})
    planned.search.run(lambda batch: [planned.outcome(test, result) for test in batch], 0)
    report = planned.search.report()
    assert (report.first_missed, report.worst) == ({"length": 1}, [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"requirement": ["R7"]}, "unknown requirement 'R7'"),
        ({"measure": ["lenght"]}, "Did you mean 'length'"),
        ({"measure": ["length=big"]}, "should be length=NUMBER"),
        ({"measure": ["length=nan"]}, "should be length=NUMBER"),
        ({"goal": ["length"]}, "should be length=NUMBER"),
        ({"measure": ["length"], "requirement": ["R1"]}, "not both"),
        ({"strategy": "genetik"}, "Did you mean 'genetic'"),
        ({"strategy": "nowhere:strategy"}, "module 'nowhere'"),
        ({"strategy": "math:pi"}, "not a strategy"),
        ({"belief": ["x"]}, "no agents"),
        ({"shard": "1/2"}, "cannot take --shard"),
    ],
)
def test_a_bad_option_is_refused_before_anything_runs(measured, options, message):
    with pytest.raises(InputError, match=message):
        BenchSearch.of(doorbells.setup(bench=measured), **options)
