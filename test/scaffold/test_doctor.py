import pytest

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
    assert "missing Gazebo" in done.stdout
    assert "Why: CDV_GAZEBO_PYTHON=/no/such/python" in done.stdout
    assert BY_NAME["Gazebo"].remedy in done.stdout
