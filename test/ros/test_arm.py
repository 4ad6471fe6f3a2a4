"""What arm stacks expect. control_msgs and tf2_msgs have no wheels, so most of this skips in CI."""

from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner
from cdv_bench.scene.pose import ORIGIN, Pose

pytestmark = pytest.mark.ros
BENCH = Path(__file__).with_name("arm") / "arm_bench.py"
ATTACHMENTS = pytest.mark.parametrize("attach", ["rclpy", "process"])


def needs(package):
    return pytest.mark.skipif(not find_spec(package), reason=f"not installed: {package}")


def play(controller, attach="rclpy"):
    with closing(Runner(Setup(bench=str(BENCH), controller=controller, attach=attach))) as runner:
        test = AbstractTest("t", [])
        run = runner.simulate(runner.bench.space.concretise(test, 0, runner.setup))
    assert run.error is None, run.error
    return run.trace


def said(trace):
    return [event.value for event in trace.events if event.name == "report"]


@ATTACHMENTS
def test_the_description_is_latched_for_a_late_subscriber(attach):
    assert said(play("description", attach)) == ["<robot"]


def placed(transforms, frame):
    by_child = {transform["child_frame_id"]: transform for transform in transforms}
    if not (step := by_child.get(frame)):
        return ORIGIN
    move, turn = step["transform"]["translation"], step["transform"]["rotation"]
    local = Pose(*(move[axis] for axis in "xyz"), *(turn[axis] for axis in "wxyz"))
    return placed(transforms, step["header"]["frame_id"]) @ local


def test_transforms_chain_up_to_where_the_engine_has_the_finger():
    trace = play("topics")
    (transforms,) = [event.value for event in trace.events if event.name == "transforms"]
    truth = [trace.signals[f"robot/right_finger.{axis}"][-1] for axis in "xyz"]
    assert trace.signals["shoulder.position"][-1] == pytest.approx(0.5, abs=0.01)
    assert placed(transforms, "right_finger")[:3] == pytest.approx(truth, abs=1e-3)


@needs("tf2_msgs")
@ATTACHMENTS
def test_a_node_hears_fixed_and_moving_transforms(attach):
    assert said(play("transforms", attach)) == [
        "palm",
        "forearm left_finger right_finger upper_arm",
    ]


@needs("control_msgs")
@ATTACHMENTS
def test_trajectory_goals_succeed_or_are_cancelled_replaced_or_late(attach):
    trace = play("trajectories", attach)
    assert said(trace) == [
        "succeeded 0 with feedback",
        "canceled 0 with feedback",
        "aborted -1 with feedback",
        "succeeded 0 with feedback",
        "aborted -5 with feedback",
    ]
    cancelled = next(e.time for e in trace.events if e.value == "canceled 0 with feedback")
    row = np.searchsorted(trace.times, cancelled)
    held = trace.signals["shoulder.position"][row + 15 : row + 40]
    assert np.ptp(held) < 0.005
    assert -0.4 < held[0] < 0.45
    assert sum(event.name == "arm" for event in trace.events) == 5


@needs("control_msgs")
@ATTACHMENTS
def test_gripper_goals_reach_their_position_or_stall(attach):
    assert said(play("gripping", attach)) == ["succeeded 0.02 reached", "aborted 0.04 stalled"]
