"""A bench of the user's own: its mistakes, its controller's, and what carries between tests."""

import re
import time
from textwrap import dedent
from types import BuiltinFunctionType

import pytest
from outcomes import summary_of

from cdv_bench.core.errors import InputError
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import sources
from cdv_bench.run.runner import Runner

BENCH = """
from cdv_bench import Bench, Channel, Controller, Publish, Requirement, TrajectoryServo, shipped
from cdv_bench import Action, ForwardVelocityServo, Sensor, after, always, called, event, signal
def bench(limit: float = 1.0):
    return Bench(
        "mine",
        world=shipped("worlds/table.sdf"),
        channels=[
            Channel("go", "/go", "std_msgs/msg/Bool", "input", field="data"),
            Channel("cmd", "/cmd", "geometry_msgs/msg/Twist", "output"),
            Channel("arm", "/arm", "trajectory_msgs/JointTrajectory", "output"),
        ], parts=[TrajectoryServo("arm", ["hip_rotor"])],
        actions=[Publish("go", "go", True)],
        controllers={"mine": Controller(plain="CONTROLLER.py:main")},
        requirements=[
            Requirement("A", "answers", after(event("go")).expect(called("answer"), within=1)),
            Requirement("B", "slow", always(signal("cmd.linear.x", initial=0) < limit)),
        ],
        duration=2,
    )
"""
CONTROLLER = """
import random, sys, threading, time
calls = []

def answer(port):
    calls.append(random.random())
    port.publish("cmd", {"linear": {"x": sum(calls) * 0.9}})

def main(port):
    go = port.subscribe("go")
    while go.take():
        answer(port)
"""


@pytest.fixture
def runner(tmp_path):
    def make(bench=("", ""), code=("", ""), **setup):
        name = re.sub(r"\W", "_", tmp_path.name)
        (tmp_path / f"{name}.py").write_text(dedent(CONTROLLER).replace(*code))
        (tmp_path / "bench.py").write_text(BENCH.replace(*bench).replace("CONTROLLER", name))
        return Runner(Setup(bench=str(tmp_path / "bench.py"), **setup))

    return make


def run(runner, seed=0):
    return runner.run(runner.bench.space.concretise(AbstractTest("t", ["go"]), seed, runner.setup))


def test_neither_module_state_nor_random_carries_over(runner):
    mine = runner()
    first, other, again = run(mine, 1), run(mine, 2), run(mine, 1)
    assert first == again
    assert not first.cut_off
    assert first.digest != other.digest
    assert {judgement.verdict for judgement in first.judgements.values()} == {"passed"}


def test_neither_the_users_other_packages_nor_the_environment_carry_over(
    runner, tmp_path, monkeypatch
):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "shared_tally.py").write_text("calls = []")
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")
    marking = "def main(port):\n    assert 'BEEN_HERE' not in env; env['BEEN_HERE'] = '1'"
    imports = "from os import environ as env; from shared_tally import calls"
    mine = runner(code=("def main(port):", f"{imports}\n{marking}"))
    first, _, again = run(mine, 1), run(mine, 2), run(mine, 1)
    assert (first.error, first) == (None, again)


def test_a_listeners_lines_are_covered_and_its_exception_is_the_controllers(runner):
    listening = 'port.listen("go", lambda _: (answer(port), 1 / 0)); return'
    result = run(runner(code=('go = port.subscribe("go")', listening)))
    assert result.error.message.startswith("ZeroDivisionError")
    assert (6, 7) in next(iter(result.code.values()))


@pytest.mark.parametrize(
    "pause", ["time.sleep(1.2)", "for clock in time.time, time.monotonic: until(clock, 0.6)"]
)
def test_the_time_module_follows_simulated_time(runner, pause):
    until = "def until(clock, s):\n    end = clock() + s\n    while clock() < end: time.sleep(0.01)"
    code = CONTROLLER.replace("  answer(port)", f"  {pause}\n        answer(port)") + until
    result = run(runner(code=(CONTROLLER, code)))
    assert (result.error, result.judgements["A"].verdict) == (None, "failed")
    assert isinstance(time.sleep, BuiltinFunctionType)


@pytest.mark.parametrize("edit", [("def main", "async def main"), ("  answer(port)", "  yield")])
def test_a_controller_that_would_never_run_is_refused(runner, edit):
    with pytest.raises(InputError, match=r"bench.py:14: .*must be an ordinary function"):
        runner(code=edit)


def test_a_controller_may_exit_with_code_zero(runner):
    assert run(runner(code=("  answer(port)", "  answer(port); sys.exit()"))).status == "passed"


def test_a_controller_that_never_becomes_ready_is_an_error(runner):
    result = run(runner(bench=("plain=", 'ready=signal("cmd.linear.x") > 0, plain=')))
    assert "never became ready" in result.error.message


def test_physics_that_diverges_is_an_error(runner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for MuJoCo's log
    unchecked = 'ForwardVelocityServo("arm", ["hip_rotor"], enforce_command_limits=True'
    mine = runner(
        ('TrajectoryServo("arm", ["hip_rotor"]', unchecked),
        ("calls.append(", 'port.publish("arm", 1e30); ('),
    )
    assert "the physics diverged" in run(mine).error.message


def test_an_event_that_no_trace_can_hold_is_the_benchs_mistake(runner):
    with pytest.raises(InputError, match=r"bench.py:5: events and messages hold .*, not \{1\}"):
        run(runner(bench=('"go", True', '"go", {1}')))


def test_a_setting_reaches_the_bench_with_its_type(runner):
    assert run(runner(settings={"limit": "1e-9"})).judgements["B"].verdict == "failed"


@pytest.mark.parametrize(
    ("edit", "kind", "message"),
    [
        (("calls.append(", "1 / 0; ("), "exception", "ZeroDivisionError"),
        (('go = port.subscribe("go")', "return"), "miswired", "never subscribed to /go"),
        (("while go.take()", "while not port.sleep(0)"), "exception", "without letting time pass"),
        (('publish("cmd"', 'publish("go"'), "exception", "not an output"),
        (('publish("cmd"', 'publish("cdm"'), "exception", "Did you mean 'cmd'"),
        (('{"x":', '{"X":'), "exception", "unknown field of cmd.linear 'X'"),
        (("sum(calls) * 0.9", '"fast"'), "exception", "cmd.linear.x takes a number, not 'fast'"),
        (("calls.append(", "threading.Thread().start(); ("), "exception", "cannot start a thread"),
        (("calls.append(", "sys.exit(1); ("), "exception", "SystemExit: 1"),
    ],
)
def test_a_controllers_fault_is_an_error_of_that_test_and_never_a_pass(runner, edit, kind, message):
    result = run(runner(code=edit))
    assert (result.status, result.error.kind) == ("error", kind)
    assert message in result.error.message
    assert "passed" not in {judgement.verdict for judgement in result.judgements.values()}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("cmd.linear.x", "cmd.linaer.x"), r"bench.py:17: .*mean 'linear'"),
        (("< limit", '< signal("cdm")'), r"bench.py:17: unknown signal 'cdm'.*mean 'cmd'"),
        (('event("go")', 'event("goo")'), r"bench.py:16: unknown event 'goo'.*mean 'go'"),
        (('called("answer")', 'called("anser")'), r"bench.py:16: .*mean 'answer'"),
        (("hip_rotor", "hip_rotr"), r"bench.py:12: .*mean '(robot/)?hip_rotor'"),
        (('Servo("arm"', 'Servo("arms"'), r"bench.py:12: unknown channel 'arms'"),
        (('"go", "go"', '"go", "g"'), r"bench.py:13: unknown channel 'g'"),
        (("py:main", "py:mian"), r"bench.py:14: .*mean 'main'"),
        (("CONTROLLER.py", "nowhere"), r"bench.py:14: no module 'nowhere'"),
        (('field="data"', 'field="dta"'), r"bench.py:9: .*mean 'data'"),
        (('"input"', '"in"'), r"bench.py:9: unknown direction 'in'"),
        (("always(", "alwys("), r"bench.py:17: NameError"),
        (("duration=2", "duration=2 2"), r"bench.py:19: SyntaxError"),
        (("duration=2", "duration=1e9"), r"bench.py:5: the duration"),
        (("duration=2", "coverage=[1]"), r"bench.py:5: coverage= holds a int"),
        (("duration=2", 'until=event("go")'), r"bench.py:5: until=: .*depends on events"),
        (('py:main"', 'py:main", ready=event("go")'), r"bench.py:14: ready=: .*use a joint"),
        (("duration=2", "until=8"), r"bench.py:5: until= takes a condition"),
        (('Servo("arm"', 'Servo("cmd"'), r"bench.py:11: no servo in parts= acts on 'arm'"),
        (("parts=[", 'parts=[Sensor("cmd", signal("go")), '), r"bench.py:12: .*never hear this"),
        (('"input"', '"output"'), r"bench.py:13: .*never hear this, as 'go' is not its"),
        (("msg/Bool", "msg/String"), r"bench.py:13: go takes text, not True"),
        ((', field="data"', ""), r"bench.py:13: go takes a dict, not True"),
        (('"go", True', '"arm", {"pionts": []}'), r"bench.py:13: .*mean 'points'"),
        (('plain="CONTROLLER.py:main"', "rclpy=bench"), r"bench.py:14: rclpy= takes text"),
        (("plain=", 'cover="x.py", plain='), r"bench.py:14: cover= takes a list"),
        (("plain=", "ready=True, plain="), r"bench.py:14: ready= takes a condition"),
        (("plain=", 'parameters={"gain": 1}, plain='), r"bench.py:14: .*of \(port, gain\)"),
        (('"B"', '"A"'), r"bench.py:5: the requirement 'A' is declared twice"),
        (("def bench", "def table"), r"bench.py: must define `bench`"),
        (("table.sdf", "tabel.sdf"), r"tabel.sdf"),
    ],
)
def test_a_mistake_in_a_bench_is_named_before_any_test_runs(runner, edit, message):
    with pytest.raises(InputError, match=message):
        runner(bench=edit)


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ({"settings": {"limt": "1"}}, "unknown setting 'limt'.*Known: limit"),
        ({"settings": {"limit": "high"}}, "--set limit=high: .*valid number"),
        ({"controller": "yours"}, "unknown controller 'yours'.*Known: mine"),
        ({"attach": "rclpy"}, "attaches as plain, not as rclpy"),
        ({"world": "bullet"}, "unknown engine 'bullet'"),
    ],
)
def test_a_bad_option_lists_the_good_ones(runner, setup, message):
    with pytest.raises(InputError, match=message):
        runner(**setup)


def test_a_reading_that_no_sensor_feeds_is_the_benchs_mistake(runner):
    unfed = '"data"), Channel("gap", "/gap", "std_msgs/Float64", "input", sampled=True),'
    with pytest.raises(InputError, match=r"bench.py:9: no sensor in parts= feeds 'gap'"):
        run(runner(bench=('"data"),', unfed)))


def test_a_test_says_when_its_time_ran_out_before_its_actions(runner):
    slow = 'Action("go", lambda stage: stage.sleep(3))'
    assert run(runner(bench=('Publish("go", "go", True)', slow))).cut_off


NODE = """
import rclpy
from geometry_msgs.msg import Twist
from std_msgs.msg import Bool

def answer(message):
    pass

def main():
    rclpy.init()
    node = rclpy.create_node("mine")
    node.create_subscription(Bool, "/go", answer, 1)
    node.create_publisher(Twist, "/command", 1)
    rclpy.spin(node)
"""


@pytest.mark.ros
@pytest.mark.parametrize("attach", ["rclpy", "process"])
def test_commands_on_the_wrong_topic_are_an_error(runner, cli, tmp_path, attach):
    runner(bench=("plain=", "rclpy="), code=(CONTROLLER, NODE))
    done = cli("run", tmp_path / "bench.py", "--attach", attach, "--tests", 1, "--jobs", 1)
    assert done.returncode == 1
    assert "publishes on /command, not on /cmd" in done.stdout


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('{}["x"]', "KeyError"),
        ('stage.publish("og", True)', "unknown channel 'og'"),
        ("stage.spawn(lambda: 1 / 0)", "ZeroDivisionError"),
        ("stage.every(0.1, lambda: 1 / 0)", "ZeroDivisionError"),
        ('[stage.subscribe("cmd", lambda m: m["x"]), stage.publish("go", True)]', "KeyError"),
        ("exit(0)", "SystemExit"),
    ],
)
def test_a_mistake_in_an_action_costs_its_test_and_names_its_line(runner, body, cause):
    result = run(runner(bench=('Publish("go", "go", True)', f'Action("go", lambda stage: {body})')))
    assert (result.status, result.error.kind) == ("error", "mistake")
    assert f"bench.py:13: {cause}" in result.error.message
    assert "passed" not in {judgement.verdict for judgement in result.judgements.values()}


def test_a_campaign_outlives_a_mistake_in_an_action_and_does_not_pass(runner, cli, tmp_path):
    go = 'Publish("go", "go", True)'
    runner(bench=(go, f'{go}, Action("slip", lambda stage: 1 / 0)'))
    (tmp_path / "tests").mkdir()
    for name, action in {"a": "slip", "b": "go"}.items():
        (tmp_path / "tests" / f"{name}.txt").write_text(action)
    options = "--abstract", tmp_path / "tests", "--jobs", 1, "--out", tmp_path / "out"
    done = cli("run", tmp_path / "bench.py", *options)
    assert done.returncode == 3
    assert "bench.py:13: ZeroDivisionError" in done.stdout
    assert [test["status"] for test in summary_of(tmp_path / "out")["tests"]] == ["error", "passed"]
    assert "ZeroDivisionError" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    "action",
    [
        'Action("go", lambda stage: stage[WALKER].walk((0.86, 0.7), 1.0, wait=False))',
        'cdv.Ramp("go", "go", 0, 1, 1.1, wait=False)',
    ],
)
def test_until_waits_for_what_an_action_left_under_way(runner, action):
    text = BENCH.replace(
        "def bench", "import cdv_bench as cdv; WALKER = cdv.Person('person')\ndef bench"
    )
    text = text.replace("parts=[", "parts=[WALKER, ").replace('Publish("go", "go", True)', action)
    mine = runner(bench=(BENCH, text.replace("duration=2", "duration=9, until=cdv.now >= 0")))
    assert 1.1 <= run(mine).simulated_s < 3


def test_a_benchs_sources_include_the_helpers_that_it_imports(runner, tmp_path):
    (tmp_path / "my_limits.py").write_text("from my_units import METRE")
    (tmp_path / "my_units.py").write_text("METRE = 1")
    (tmp_path / "unrelated.py").touch()
    mine = runner(bench=("def bench", "import my_limits\ndef bench"))
    names = {file.name for file in sources(mine.setup)}
    assert {"bench.py", "my_limits.py", "my_units.py", "table.sdf"} <= names
    assert "unrelated.py" not in names
