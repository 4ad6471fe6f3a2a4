"""Ending a test soon after a requirement fails."""

from contextlib import closing

import doorbells
import pytest

from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner

LATE = """\
def answer(port):
    bell = port.subscribe("bell")
    for rings in range(99):
        bell.take()
        port.sleep(0.9 if rings == 2 else 0.1)
        port.publish("answer", "coming")
"""


def test_a_test_ends_soon_after_the_failure_that_the_whole_test_has(tmp_path):
    (tmp_path / "mine.py").write_text(LATE)
    setup = doorbells.setup(f"{tmp_path}/mine.py:answer")
    scenario = doorbells.scenario(setup, *["ring"] * 20)
    with closing(Runner(setup)) as runner:
        short, whole = runner.run(scenario, stop_on=["R1"]), runner.run(scenario)
        assert runner.run(scenario, stop_on=["another"]) == whole
    failure = whole.judgements["R1"].failure
    assert (short.status, short.digest, short.judgements["R1"].failure) == ("failed", "", failure)
    assert failure.time < short.simulated_s < failure.time + 3.1 < whole.simulated_s


@pytest.mark.parametrize("bench", ["table", "corridor", "cobot"])
def test_looking_out_changes_nothing_in_a_test_that_passes(bench):
    with closing(Runner(Setup(bench=bench))) as runner:
        scenario = next(iter(scenarios(runner.bench, runner.setup)))
        ids = [requirement.id for requirement in runner.bench.requirements]
        assert runner.run(scenario, stop_on=ids) == runner.run(scenario)
