"""The example that stops for people by a depth image, and its blind spot."""

from pathlib import Path

import pytest
from outcomes import summary_of

pytestmark = pytest.mark.ros

BENCH = Path(__file__).parents[3] / "examples" / "depth_stop" / "bench.py"


def campaign(cli, folder, controller):
    """The exit code, and each posture with the verdicts that it got."""
    options = ["--controller", controller, "--tests", "5", "--jobs", "1", "--out", folder]
    done = cli("run", BENCH, *options)
    assert "repeatable bit for bit" in done.stdout, done.stdout + done.stderr
    tests = summary_of(folder)["tests"]
    return done.returncode, {
        (*test["bins"]["worker"], *test["verdicts"].values()) for test in tests
    }


def test_upright_people_pass_and_the_campaign_finds_the_one_on_the_floor(cli, tmp_path):
    assert campaign(cli, tmp_path, "original") == (
        1,
        {
            ("stand", "passed", "passed"),
            ("crouch", "passed", "passed"),
            ("fall", "failed", "passed"),
        },
    )
    assert '"kind":"depth"' in (tmp_path / "report.html").read_text()


def test_the_node_that_looks_lower_stops_for_them_all(cli, tmp_path):
    passed = {(posture, "passed", "passed") for posture in ("stand", "crouch", "fall")}
    assert campaign(cli, tmp_path, "mended") == (0, passed)
