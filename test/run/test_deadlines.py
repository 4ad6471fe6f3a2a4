"""A test runs on until the deadlines that were open at its end are settled."""

import re

import doorbells
import pytest

from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

BENCH = """
import smach
from cdv_bench import *

go, answer = event("go"), event("answer")
pressed, answered = signal("go", initial=0) > 0, signal("answer", initial=0) > 0

def machine(watch):
    built = smach.StateMachine(["passed", "failed"])
    def wait(_):
        return "failed" if watch.wait(answer, within=2) is None else "passed"
    with built:
        built.add("Wait", smach.CBState(wait, outcomes=["passed", "failed"]))
    return built

bench = Bench(
    "late",
    world={world!r},
    channels=[
        Channel("go", "/go", "std_msgs/Bool", "input", field="data"),
        Channel("answer", "/answer", "std_msgs/Bool", "output", field="data"),
    ],
    actions=[Publish("go", "go", True), Action("end", lambda stage: stage.finish()),
             Action("linger", lambda stage: stage.sleep(100))],
    controllers={{"late": Controller({attach}="{name}.py:main")}},
    requirements=[Requirement("R", "", {rule})],
    until=now >= 0.5,
    duration={duration},
    step=0.01,
)
"""
CONTROLLER = """
def main(port):
    port.subscribe("go").take()
    port.sleep({delay})
    {then}
    port.sleep(100)
"""
NODE = """
import rclpy
from std_msgs.msg import Bool

def main():
    rclpy.init()
    node = rclpy.create_node("late")
    answers = node.create_publisher(Bool, "/answer", 10)
    node.create_subscription(Bool, "/go", lambda _: None, 10)
    node.create_timer({delay}, lambda: answers.publish(Bool(data=True)))
    rclpy.spin(node)
"""
RESPONSE = "after(go).expect(answer, within=2)"
RULES = [
    RESPONSE,
    "whenever(pressed).hold(answered, grace=2)",
    "whenever(pressed).hold(answered, delay=2)",
    "after(go).follow({'Wait': [(answer, 'passed'), (2, 'failed')]})",
    "after(go).run(machine, reads=[answer])",
]


@pytest.fixture
def run(tmp_path):
    def run(
        rule, delay, *actions, duration=30, then='port.publish("answer", True)', attach="plain"
    ):
        name, world = re.sub(r"\W", "_", tmp_path.name), doorbells.BENCH.with_name("world.sdf")
        source = CONTROLLER if attach == "plain" else NODE
        (tmp_path / f"{name}.py").write_text(source.format(delay=delay, then=then))
        bench = BENCH.format(
            world=str(world), name=name, rule=rule, duration=duration, attach=attach
        )
        (tmp_path / "bench.py").write_text(bench)
        runner = Runner(Setup(bench=str(tmp_path / "bench.py")))
        return runner.run(doorbells.scenario(runner.setup, "go", *actions))

    return run


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("delay", "verdict"), [(1.9, "passed"), (2.1, "failed")])
def test_an_answer_that_is_due_after_the_end_is_waited_for(run, rule, delay, verdict):
    result = run(rule, delay)
    assert result.judgements["R"].verdict == verdict
    assert 1.9 <= result.simulated_s < 2.6
    assert not result.states  # a requirement's own machine is not the controller's


@pytest.mark.parametrize(("delay", "verdict"), [(2.5, "passed"), (1.5, "failed")])
def test_a_hold_is_followed_for_as_long_as_it_lasts(run, delay, verdict):
    assert run("after(go).hold(~answered, during=2)", delay).judgements["R"].verdict == verdict


@pytest.mark.parametrize(("delay", "end"), [(0.1, 0.6), (1.0, 1.3)])
def test_it_runs_on_only_while_a_deadline_is_open(run, delay, end):
    assert run(RESPONSE, delay).simulated_s < end


def test_deadlines_that_open_later_are_not_waited_for(run):
    rule = "after(pressed, every=0.2).expect(answer, within=1, unless=(now >= 0).every(0.9))"
    assert run(rule, 50).simulated_s < 2


def test_it_never_runs_past_the_duration(run):
    result = run(RESPONSE, 50, duration=1.2)
    assert (result.simulated_s, result.judgements["R"].verdict) == (1.2, "inconclusive")
    assert not result.cut_off


def test_an_action_that_finishes_the_test_ends_it_and_cuts_nothing_off(run):
    result = run(RESPONSE, 50, "end", "linger")
    assert result.simulated_s < 0.5
    assert not result.cut_off


def test_a_crash_while_it_runs_on_is_an_error(run):
    result = run(RESPONSE, 1, then="1 / 0")
    assert result.error.message.startswith("ZeroDivisionError")
    assert result.simulated_s < 1.1


@pytest.mark.ros
@pytest.mark.parametrize(("delay", "verdict"), [(1.9, "passed"), (2.1, "failed")])
def test_a_smach_automaton_waits_for_a_ros_node_too(run, delay, verdict):
    result = run(RULES[-1], delay, attach="rclpy")
    assert (result.error, result.judgements["R"].verdict) == (None, verdict)
