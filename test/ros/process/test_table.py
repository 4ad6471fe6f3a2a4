"""The reference controller as a process, on each engine and ROS release."""

from functools import partial

import published
import pytest
from jazzy import run_jazzy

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
    rows = published.first_with(shared_data, "", "released")
    run = cli if release == "kilted" else partial(run_jazzy, "cdv-bench")
    options = ("--attach", "process", "--world", world, "--speed", 50)
    summary = published.check_by_command(run, shared_data, rows, tmp_path, *options)
    assert summary["code"]["statement_percent"] > 60
