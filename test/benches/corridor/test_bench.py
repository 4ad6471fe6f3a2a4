import json

import pytest
from table_operator import ENGINES

from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.run.runner import Runner

ATTACHMENTS = ["plain", pytest.param("rclpy", marks=pytest.mark.ros)]
BUSY = [
    Step(action="walk", draws={"delay": 0.0, "pace": 1.6}),
    Step(action="step out", draws={"lead": 1.5, "pace": 1.6, "linger": 1.0}),
    Step(action="call", draws={"lead": 3.0, "pace": 1.2, "linger": 1.0}),
    Step(action="cross", draws={"lead": 2.0, "pace": 1.5}),
]


def play(times=1, yaw=-0.5, **setup):
    runner = Runner(Setup(bench="corridor", **setup))
    draws = {f"scan.{fault}": 0.02 for fault in ("dropout", "inf", "nan", "zero")}
    draws |= {"scan.seed": 5, "start.y": -0.4, "start.yaw": yaw}
    scenario = Scenario(name="busy", seed=0, setup=runner.setup, draws=draws, steps=BUSY)
    results = [runner.run(runner.bench.space.check(scenario)) for _ in range(times)]
    runner.close()
    return results


def failed(result):
    return {name for name, judgement in result.judgements.items() if judgement.verdict == "failed"}


def test_the_suite_passes_and_exercises_every_requirement_and_line(cli, tmp_path):
    done = cli("run", "corridor", "--jobs", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    summary = json.loads((tmp_path / "summary.json").read_text())
    for counts in summary["requirements"].values():
        assert counts["passed"] > 0
        assert counts["failed"] == counts["inconclusive"] == 0
    assert summary["code"]["statement_percent"] >= 95


@pytest.mark.parametrize("attach", ATTACHMENTS)
@pytest.mark.parametrize("world", ENGINES)
def test_the_reference_passes_a_busy_corridor_and_repeats(world, attach):
    first, *again = play(1 if attach == "rclpy" else 2, world=world, attach=attach)
    assert {judgement.verdict for judgement in first.judgements.values()} == {"passed"}
    assert first.bins["encounters"] == ["3"]
    assert all(result.digest == first.digest for result in again)


@pytest.mark.parametrize("attach", ATTACHMENTS)
@pytest.mark.parametrize("world", ENGINES)
def test_the_careless_controller_fails_on_separation(world, attach):
    (result,) = play(world=world, attach=attach, controller="careless")
    assert failed(result) >= {"C2", "C3", "C4"}


WRONG = """
def speeding(port):
    port.subscribe("scan"), port.subscribe("odom"), port.subscribe("voice")
    for _ in range(120):
        port.publish("cmd_vel", {"linear": {"x": 1.2}})
        port.sleep(0.1)
    port.publish("robot_voice", "delivered")

def idle(port):
    port.subscribe("scan"), port.subscribe("odom"), port.subscribe("voice")
"""


@pytest.mark.parametrize(
    ("function", "yaw", "broken"),
    [
        ("speeding", 0.0, {"C1", "C5", "C6", "C7", "C8"}),
        ("speeding", -0.1, {"C10"}),
        ("idle", 0.0, {"C6", "C9"}),
    ],
)
def test_the_other_requirements_can_fail(tmp_path, function, yaw, broken):
    (tmp_path / "wrong.py").write_text(WRONG)
    (result,) = play(yaw=yaw, controller=f"{tmp_path}/wrong.py:{function}", attach="plain")
    assert failed(result) >= broken
