"""A test's digest depends on its scenario alone."""

import json
import os
import subprocess
import sys

import doorbells
import pytest

TESTS = {
    "a_released": "tell leg\nreceivesignal\nset_param gaze = 1\nset_param location = 1\n"
    "set_param pressure = 1\ntell humanReady\n",
    "b_withheld": "tell leg\nreceivesignal\ntell humanReady\n",
    "c_nothing": "set_param gaze = 1\n",
}
# Workers all have one hash seed, so this runs the tests without them.
BACKWARDS = """
import json, sys
from cdv_bench.run.runner import Runner
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
runner = Runner(Setup(bench="table", world=sys.argv[1]))
tests = list(scenarios(runner.bench, runner.setup, abstract=sys.argv[2]))
print(json.dumps({test.name: runner.run(test).digest for test in reversed(tests)}))
"""


@pytest.mark.parametrize("world", ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_digests_are_the_same_for_any_jobs_order_and_hash_seed(cli, tmp_path, world):
    for name, text in TESTS.items():
        (tmp_path / f"{name}.txt").write_text(text)

    def campaign(jobs):
        options = ("--world", world, "--abstract", tmp_path, "--jobs", jobs)
        out = tmp_path / f"out{jobs}"
        done = cli("run", "table", *options, "--out", out, env={"PYTHONHASHSEED": str(jobs)})
        assert done.returncode == 0, done.stdout + done.stderr
        return {test["name"]: test["digest"] for test in doorbells.summary(out)["tests"]}

    command = [sys.executable, "-c", BACKWARDS, world, tmp_path]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": "3"})
    backwards = json.loads(printed.splitlines()[-1])
    assert len(set(backwards.values())) == len(TESTS)
    assert campaign(1) == campaign(2) == backwards
