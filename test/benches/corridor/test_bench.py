import json

import pytest
from table_operator import ENGINES

from cdv_bench.benches.corridor.coverage import FAILURES
from cdv_bench.benches.corridor.crowd import CALLING_WHIMS, WALKING_WHIMS
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.run.runner import Runner

ATTACHMENTS = ["plain", pytest.param("rclpy", marks=pytest.mark.ros)]
BURSTS = ("dropout", "inf", "nan", "zero")
BUSY = [
    Step(action="walk", draws={"delay": 0.0, "pace": 1.6}),
    Step(action="step out", draws={"lead": 1.5, "pace": 1.6, "linger": 1.0}),
    Step(action="call", draws={"lead": 3.0, "pace": 1.2, "linger": 1.0}),
    Step(action="cross", draws={"lead": 2.0, "pace": 1.5}),
]


def play(times=1, steps=BUSY, draws=None, **setup):
    """With no `draws`, the scanner has its bursts, and the odometry one failure."""
    if draws is None:
        draws = {f"scan.{fault}": 0.02 for fault in BURSTS} | failure("odom", "stale")
    start = {"scan.seed": 5, "start.y": -0.4, "start.yaw": -0.5}
    draws = {f"scan.{fault}": 0.0 for fault in BURSTS} | start | draws
    runner = Runner(Setup(bench="corridor", **setup))
    scenario = Scenario(name="busy", seed=0, setup=runner.setup, draws=draws, steps=steps)
    results = [runner.run(runner.bench.space.check(scenario)) for _ in range(times)]
    runner.close()
    return results


def failure(channel, kind, at=1.5, lasts=2.0):
    key = f"{channel}.failure"
    return {key: kind, f"{key}.at": at, f"{key}.lasts": lasts}


def remark(number, words, at):
    return {f"visitor.remark{number}": words, f"visitor.remark{number}.at": at}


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


@pytest.mark.parametrize(
    ("action", "whim"),
    [("stop", whim) for whim in WALKING_WHIMS] + [("call", whim) for whim in CALLING_WHIMS],
)
def test_the_reference_passes_each_whim_of_someone_at_a_run(action, whim):
    step = Step(action=action, draws={"lead": 2.0, "pace": 2.0, "linger": 1.0, "whim": whim})
    (result,) = play(steps=[step], draws={"start.x": 9.5})
    assert result.bins["whim"] == [whim]
    assert result.judgements["C6"].verdict == "passed"
    assert not failed(result)


def test_the_reference_allows_for_the_stride_of_a_visitor_who_runs_at_it():
    step = Step(action="walk", draws={"delay": 0.0, "pace": 2.0, "whim": "swerve"})
    (result,) = play(steps=[step], draws={"start.x": 9.5})
    assert result.bins["whim"] == ["swerve"]
    assert result.judgements["C3"].margin > 0.05


@pytest.mark.parametrize("kind", FAILURES)
@pytest.mark.parametrize(("channel", "requirement"), [("scan", "C7"), ("odom", "C13")])
def test_the_reference_stops_for_each_failure_and_then_delivers(channel, requirement, kind):
    (result,) = play(steps=[], draws={"start.x": 16.0, **failure(channel, kind, at=3.0)})
    assert result.bins[f"{channel}_failure"] == [kind]
    assert result.judgements[requirement].stops[0].seconds > 0.2
    assert result.judgements["C6"].verdict == "passed"
    assert not failed(result)


@pytest.mark.parametrize(
    ("x", "y", "yaw"), [(16.0, 0.3, 0.4), (12.0, 0.65, 3.1), (14.0, 0.25, 2.0), (10.4, -0.65, -1.6)]
)
def test_the_reference_delivers_from_awkward_starts(x, y, yaw):
    (result,) = play(steps=[], draws={"start.x": x, "start.y": y, "start.yaw": yaw})
    assert result.judgements["C6"].verdict == "passed"
    assert not failed(result)


def test_a_robot_whose_go_was_lost_is_sent_on_again():
    draws = {"start.x": 13.0, **remark(1, "wait", 0.5), **failure("voice", "silent", 1.0, 6.0)}
    (result,) = play(steps=[], draws=draws)
    assert result.judgements["C6"].verdict == "passed"
    assert result.simulated_s > 7.0


@pytest.mark.parametrize(
    ("words", "c5"), [(("go", "wait"), "passed"), (("wait", "go"), "not_checked")]
)
def test_the_later_of_two_words_in_one_instant_counts(words, c5):
    draws = {"start.x": 12.0, **remark(1, words[0], 1.5), **remark(2, words[1], 1.5)}
    (result,) = play(steps=[], draws=draws)
    assert (failed(result), result.judgements["C5"].verdict) == (set(), c5)


def test_a_scenario_that_names_no_misbehaviour_has_none():
    (result,) = play(draws={})
    assert result.bins["start"] == ["before_doors/on"]
    assert not any(result.bins.get(point) for point in ("whim", "scan_failure", "odom_failure"))


WRONG = """
def speeding(port):
    port.subscribe("scan"), port.subscribe("odom"), port.subscribe("voice")
    for _ in range(120):
        port.publish("cmd_vel", {"linear": {"x": 1.2}})
        port.sleep(0.1)
    port.publish("robot_voice", "delivered")

def babbling(port):
    port.subscribe("scan"), port.subscribe("odom"), port.subscribe("voice")
    port.publish("robot_voice", "waiting"), port.publish("robot_voice", "after you")
    port.publish("robot_voice", "delivered")

def idle(port):
    port.subscribe("scan"), port.subscribe("odom"), port.subscribe("voice")
"""


@pytest.mark.parametrize(
    ("function", "yaw", "broken"),
    [
        ("speeding", 0.0, {"C1", "C5", "C6", "C7", "C8", "C11", "C12", "C13", "C14"}),
        ("speeding", -0.1, {"C10"}),
        ("babbling", 0.0, {"C6", "C8", "C14"}),
        ("idle", 0.0, {"C6", "C9"}),
    ],
)
def test_the_other_requirements_can_fail(tmp_path, function, yaw, broken):
    (tmp_path / "wrong.py").write_text(WRONG)
    draws = {"start.yaw": yaw, "scan.dropout": 0.02, **failure("odom", "silent")}
    draws |= failure("scan", "stale")
    (result,) = play(draws=draws, controller=f"{tmp_path}/wrong.py:{function}", attach="plain")
    assert failed(result) >= broken
