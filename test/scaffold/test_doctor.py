import pytest

from cdv_bench.cover.gcov.counters import FLAGS
from cdv_bench.scaffold.doctor import NEEDS, Need, attempt

BY_NAME = {need.name: need for need in NEEDS}


@pytest.mark.parametrize(
    ("trial", "works", "detail"),
    [
        ("print('loading'); print('1.2')", True, "1.2"),
        ("import no_such_part", False, "No module named 'no_such_part'"),
        ("import os; os.kill(os.getpid(), 9)", False, "exit status -9"),
    ],
)
def test_a_part_is_tried_in_a_process_of_its_own(trial, works, detail):
    assert attempt(Need("part", "", trial, ""))[1:] == (works, detail)


def test_a_missing_extra_comes_with_its_remedy_and_is_no_failure(cli):
    done = cli("doctor", env={"CDV_GAZEBO_PYTHON": "/no/such/python"})
    assert done.returncode == 0
    assert "ok      MuJoCo" in done.stdout
    assert FLAGS in done.stdout
    assert "missing Gazebo" in done.stdout
    assert "Why: CDV_GAZEBO_PYTHON=/no/such/python" in done.stdout
    assert BY_NAME["Gazebo"].remedy in done.stdout


def test_no_remedy_brings_a_pytest_that_breaks_launch_testing():
    for name in ("pytest", "colcon"):
        assert "'pytest<9'" in BY_NAME[name].remedy


def test_a_pytest_that_refuses_an_installed_plugin_does_not_work(tmp_path, monkeypatch):
    assert attempt(BY_NAME["pytest"])[1:] == (True, pytest.__version__)
    (tmp_path / "outdated.py").write_text("def pytest_pycollect_makemodule(removed): ...")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTEST_PLUGINS", "outdated")
    assert not attempt(BY_NAME["pytest"]).works
