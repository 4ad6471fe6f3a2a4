from contextlib import closing

import pytest

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

READY = [f"set_param {name} = 1" for name in ("location", "pressure", "gaze")]
THREE_LEGS = ["tell leg", "receivesignal", *READY, "tell humanReady"] * 3
GATED = """
from dataclasses import replace
from pathlib import Path

from cdv_bench import GatedProtocol, Requirement
from cdv_bench.benches.table import bench as table

def bench():
    protocol = GatedProtocol(Path(table.__file__).with_name("handover.gt"))
    requirements = [Requirement("R11", "The robot speaks in turn", protocol)]
    return replace(table.bench(sensor_errors=False), requirements=requirements)
"""


def judgement(setup):
    with closing(Runner(setup)) as runner:
        test = AbstractTest("three_legs", THREE_LEGS)
        return runner.run(runner.bench.space.concretise(test, 0, runner.setup)).judgements["R11"]


@pytest.mark.parametrize(
    ("controller", "verdict"), [("reference", "passed"), ("miscount", "failed")]
)
def test_only_a_miscounting_robot_breaks_the_protocol(controller, verdict):
    found = judgement(Setup(bench="table", controller=controller, settings={"sensor_errors": "0"}))
    assert (found.verdict, "Decide: robot(released)" in found.covered) == (verdict, True)


@pytest.mark.parametrize("attach", ["plain", pytest.param("rclpy", marks=pytest.mark.ros)])
def test_a_gate_keeps_the_false_report_from_being_heard(tmp_path, attach):
    (tmp_path / "gated.py").write_text(GATED)
    found = judgement(Setup(bench=str(tmp_path / "gated.py"), controller="miscount", attach=attach))
    assert found.verdict == "inconclusive"
    assert "robot_voice,table_done) was held back" in found.warnings[0]
