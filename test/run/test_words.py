"""A misspelt value or state: refused where that is certain, and otherwise never silent."""

import re

import doorbells
import pytest

from cdv_bench.core.errors import InputError
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

WORLD = doorbells.BENCH.with_name("world.sdf")
BENCH = """

from cdv_bench import Bench, Channel, Controller, Point, Publish, Requirement
from cdv_bench import entered, event, in_state, latest, never
bench = Bench(
    "mine",
    world="{WORLD}",
    channels=[
        Channel("voice", "/voice", "std_msgs/String", "input", field="data"),
        Channel("status", "/status", "std_msgs/String", "output", field="data"),
        Channel("goal", "/goal", "geometry_msgs/PoseStamped", "output"),
    ],
    actions=[Publish("say ready", "voice", "ready")],
    controllers={{"mine": Controller(plain="{name}.py:main"), {others}}},
    requirements=[Requirement("R", "", never({condition}))],
    duration=0.1, {more}
)
"""
CONTROLLER = """
import smach
def main(port):
    voice, machine = port.subscribe("voice"), smach.StateMachine(["end"])
    def serve(_):
        port.publish("status", "fault" if voice.take() == "help" else "bus" + "y".strip())
        return "end"
    with machine:
        machine.add({label}, smach.CBState(serve, outcomes=["end"]))
    return machine
"""


@pytest.fixture
def unheard(tmp_path):
    def run(condition, more="", label='"SERVE"', others=""):
        name = re.sub(r"\W", "_", tmp_path.name)
        (tmp_path / f"{name}.py").write_text(CONTROLLER.format(label=label))
        (tmp_path / f"{name}_2.py").write_text(CONTROLLER.format(label='"PANIC"'))
        others = others and f'"other": Controller(plain="{name}_2.py:main")'
        (tmp_path / "bench.py").write_text(BENCH.format(**locals(), WORLD=WORLD))
        runner = Runner(Setup(bench=str(tmp_path / "bench.py")))
        test = AbstractTest("t", ["say ready"])
        return runner.run(runner.bench.space.concretise(test, 0, runner.setup)).unheard

    return run


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ('event("voice", "raedy")', "unknown value of voice 'raedy'. Did you mean 'ready'"),
        ('latest("voice") == {"help", "raedy"}', "words=...\\) must list them all"),
        ('event("action", "say raedy")', "Did you mean 'say ready'"),
        ('entered("SERVES")', "Did you mean 'SERVE'"),
        ('in_state("serve")', "unknown state of the controller"),
        ('event("goal", {"pose": {"postion": {"x": 1}}})', "Did you mean 'position'"),
        ('latest("goal", "pose.x") > 1', "unknown field"),
        ('event("goal", "kitchen")', "goal is a whole message, so it is never 'kitchen'"),
        ('event("status", ["busy", "fault"])', "status is text.*a set of texts"),
        ('event("status", True)', "status is text"),
        ('latest("goal", "pose.position.x") == "1"', "is a number"),
    ],
)
def test_a_value_that_can_never_come_is_refused_before_any_test(
    unheard, monkeypatch, condition, message
):
    monkeypatch.delattr(Runner, "simulate")
    with pytest.raises(InputError, match=f"bench.py:15: .*{message}"):
        unheard(condition, 'words={"voice": ["ready", "help"]}')


@pytest.mark.parametrize(
    ("condition", "options", "expected"),
    [
        ('event("voice", "raedy")', {}, {"voice 'raedy' (bench.py:15)": "ready"}),
        ('latest("status") == "bussy"', {}, {"status 'bussy' (bench.py:15)": "busy"}),
        ('event("voice", "unready")', {}, {"voice 'unready' (bench.py:15)": ""}),
        ('event("voice", sender="bnch")', {}, {"voice from 'bnch' (bench.py:15)": "bench"}),
        ('entered("S2")', {"label": 'f"S{1}"'}, {"state 'S2' (bench.py:15)": ""}),
        ('entered("PANIC")', {"others": True}, {}),
        ('latest("e", "x") > 1', {"more": 'events=["e"]'}, {"e.x (bench.py:15)": ""}),
        ('event("voice", "ready") | event("status", {"busy", "fault"})', {}, {}),
        ('event("voice", "help")', {"more": 'words={"voice": ["help"]}'}, {}),
        ('entered("S1")', {"label": 'f"S{1}"'}, {}),
        ('entered("serve")', {"label": "serve.__name__"}, {}),
        ('event("goal", {"header.stamp": 0, "pose": {"position": {"x": abs}}})', {}, {}),
    ],
)
def test_any_other_is_told_unless_it_came_or_is_vouched_for(unheard, condition, options, expected):
    assert unheard(condition, **options) == expected


def test_of_a_points_bins_only_the_illegal_ones_must_be_spelt_right(unheard):
    point = 'Point("p", latest("voice"), ["rare", "hlep"], illegal={"hlep": "why"})'
    assert [*unheard('event("goal")', f"coverage=[{point}]")] == ["voice 'hlep' (bench.py:16)"]


def test_words_are_listed_under_a_channel_or_an_event(unheard):
    with pytest.raises(InputError, match="Did you mean 'voice'"):
        unheard('event("goal")', 'words={"vioce": ["ready"]}')
