"""The paper's suite and its published tests, through the command line."""

import published
import pytest
from outcomes import summary_of

from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner


def test_the_suite_passes_triggers_every_requirement_and_hits_every_tuple(cli, tmp_path):
    done = cli("run", "table", "--out", tmp_path, env={"COLUMNS": "80"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(len(line) // 81 + 1 for line in done.stdout.splitlines()) <= 45, done.stdout
    found = summary_of(tmp_path)
    assert len(found["tests"]) == 168
    for counts in found["requirements"].values():
        assert counts["passed"] > 0
        assert counts["failed"] == counts["inconclusive"] == 0
    assert sum(hits > 0 for hits in found["bins"]["human_robot"].values()) == 13
    assert found["code"]["statement_percent"] >= 95


def test_the_unguarded_controller_fails_r3_and_its_failure_replays(cli, tmp_path):
    first, again = tmp_path / "first", tmp_path / "again"
    ran = cli("run", "table", "--controller", "unguarded", "--tests", 40, "--out", first)
    assert ran.returncode == 1
    found = summary_of(first)
    assert [name for name, counts in found["requirements"].items() if counts["failed"]] == ["R3"]
    test = next(test for test in found["tests"] if test["status"] == "failed")
    replayed = cli("replay", first / "failures" / f"{test['name']}.json", "--out", again)
    assert replayed.returncode == 1
    assert summary_of(again)["tests"][0]["digest"] == test["digest"]


@pytest.mark.parametrize("world", ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_the_published_tests_give_the_published_outcomes(shared_data, world):
    """All of them on MuJoCo; on Gazebo, one for each tuple."""
    rows = published.rows(shared_data)
    if world == "gazebo":
        rows = list({row["human_robot"]: row for row in rows}.values())
    assert len(rows) == (13 if world == "gazebo" else 160)
    assert published.simulated(shared_data, rows, world=world) == rows


def test_skipping_time_at_rest_changes_no_verdict_and_no_bin(monkeypatch):
    runner = Runner(Setup(bench="table", controller="unguarded", settings={"sensor_errors": "0"}))
    tests = list(scenarios(runner.bench, runner.setup))[::14]

    def findings():
        results = map(runner.run, tests)
        return [
            (result.bins, [j.verdict for j in result.judgements.values()]) for result in results
        ]

    rests, at_rest = [], runner.world.at_rest
    monkeypatch.setattr(runner.world, "at_rest", lambda: rests.append(at_rest()) or rests[-1])
    skipping = findings()
    assert any(rests)
    monkeypatch.setattr(runner.world, "at_rest", lambda: False)
    assert findings() == skipping
