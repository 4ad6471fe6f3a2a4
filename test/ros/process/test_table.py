"""The reference controller as a process, on each engine and ROS release."""

import csv
import shutil

import pytest
from jazzy import run_jazzy
from outcomes import summary_of

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    ("release", "world"),
    [
        ("kilted", "mujoco"),
        pytest.param("kilted", "gazebo", marks=pytest.mark.gazebo),
        ("jazzy", "mujoco"),
        pytest.param("jazzy", "gazebo", marks=pytest.mark.gazebo),
    ],
)
def test_it_gives_the_published_outcomes(release, world, cli, shared_data, tmp_path):
    with (shared_data / "published_table_outcomes.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    short = [next(row for row in rows if row["attempts"] == kind) for kind in ("", "released")]
    for row in short:
        shutil.copy(shared_data / "published_table_tests" / f"{row['test']}.txt", tmp_path)
    run = cli if release == "kilted" else lambda *arguments: run_jazzy("cdv-bench", *arguments)
    ended = run(
        *("run", "table", "--attach", "process", "--world", world, "--speed", 50, "--jobs", 1),
        *("--set", "sensor_errors=0", "--abstract", tmp_path, "--out", tmp_path / "out"),
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    summary = summary_of(tmp_path / "out")
    bins = {test["name"]: test["bins"] for test in summary["tests"]}
    for row in short:
        assert bins[row["test"]]["human_robot"] == [row["human_robot"]]
        assert bins[row["test"]]["legs_released"] == [row["legs_released"]]
    assert summary["code"]["statement_percent"] > 60
