"""What the action servers make of a goal, by ros2_controllers' rules. Its transport is not used."""

import pytest
from rehearsal import rehearse

from cdv_bench import (
    Channel,
    GripperAction,
    GripperServo,
    ParallelGripperAction,
    TrajectoryAction,
    TrajectoryServo,
)
from cdv_bench.core.clock import Wakeup, nanos

CHANNELS = [Channel("command", "/command", "any/msg/Type", "output")]


class Goal:
    """A goal as `execute` sees it, which records how it ends."""

    def __init__(self, request, at=0.0, cancel_after=None):
        self.request, self.at, self.cancel_after = request, at, cancel_after
        self.aborted = self.cancelled = False
        self.heard, self.result, self._stirred = [], None, Wakeup()
        self.feedback = self.heard.append

    @property
    def stopped(self):
        return self.aborted or self.cancelled

    def sleep(self, seconds):
        if not self.stopped:
            self.stage.clock.wait(self._stirred, timeout=nanos(seconds))
        return not self.stopped

    def abort(self):
        self.aborted = True
        self._stirred.notify()

    def cancel(self):
        self.cancelled = True
        self._stirred.notify()

    def send(self, stage, server):
        self.stage = stage
        stage.sleep(self.at)
        if self.cancel_after:
            stage.clock.call_at(nanos(self.at + self.cancel_after), self.cancel)
        if server.accepts(stage, self.request):
            self.result = server.execute(stage, self)
            self.ended = stage.now


def serve(server, *goals, then=lambda stage: None):
    """The test's error, and where the first joint ends."""

    def script(stage):
        for goal in goals:
            stage.spawn(goal.send, stage, server)
        then(stage)

    stage, _ = rehearse(server.servo, server, channels=CHANNELS, script=script)
    return stage.error, stage[server.servo].measured[0]


def arm(**parameters):
    return TrajectoryAction(TrajectoryServo("command", "hip_rotor", **parameters))


def move(position, seconds, path=0.0, goal=0.0, late=0.0, name="hip_rotor"):
    point = {"positions": [position], "time_from_start": seconds}
    return {
        "trajectory": {"joint_names": ["hip_rotor"], "points": [point]},
        "path_tolerance": [{"name": name, "position": path}],
        "goal_tolerance": [{"name": name, "position": goal}],
        "goal_time_tolerance": late,
    }


TIGHT = {"hip_rotor": {"trajectory": 0.1}}


@pytest.mark.parametrize(
    ("constraints", "tolerances", "code", "ended"),
    [
        pytest.param({}, {}, 0, 1.0, id="by default no position is checked"),
        pytest.param({}, {"goal": 0.05}, 0, 1.95, id="no goal time waits for ever"),
        pytest.param({}, {"goal": 0.05, "late": 0.2}, -5, 1.25, id="late"),
        pytest.param({}, {"path": 0.1}, -4, 0.2, id="off the path"),
        pytest.param(TIGHT, {}, -4, 0.2, id="zero leaves the servo's"),
        pytest.param(TIGHT, {"path": -1}, 0, 1.0, id="minus one lifts the servo's"),
        pytest.param(TIGHT, {"path": -2}, -4, 0.2, id="another negative leaves the servo's"),
        pytest.param({}, {"path": 0.1, "name": "knee"}, 0, 1.0, id="so does a strange joint"),
    ],
)
def test_a_goal_that_the_arm_cannot_keep_up_with_ends_by_its_tolerances(
    constraints, tolerances, code, ended
):
    goal = Goal(move(1.0, 1.0, **tolerances))
    _, position = serve(arm(max_speed=0.5, constraints=constraints), goal)
    assert (goal.result["error_code"], goal.aborted) == (code, code != 0)
    assert goal.ended == pytest.approx(ended, abs=0.11)
    assert position == pytest.approx(goal.ended / 2 if code else 1.0, abs=0.05)
    assert goal.heard[-1]["actual"]["positions"][0] > 0


def test_a_rejected_goal_is_an_error_of_the_test():
    goal = Goal(move(1.5, 0.2))
    error, _ = serve(arm(), goal)
    assert goal.result is None
    assert "follow_joint_trajectory: it asks 7.5 rad/s" in str(error)


@pytest.mark.parametrize(("decelerate", "rest"), [(False, 0.5), (True, 0.75)])
def test_a_cancelled_goal_holds_the_arm_or_brakes_it(decelerate, rest):
    limits = {"decelerate_on_cancel": decelerate, "hip_rotor": {"max_deceleration_on_cancel": 0.5}}
    _, position = serve(arm(constraints=limits), Goal(move(1.0, 2.0), cancel_after=1.0))
    assert position == pytest.approx(rest, abs=0.03)


def test_a_new_goal_aborts_the_old_one():
    first, second = Goal(move(1.0, 2.0)), Goal(move(-0.2, 1.0), at=0.5)
    _, position = serve(arm(), first, second)
    assert [first.result["error_code"], second.result["error_code"]] == [-1, 0]
    assert position == pytest.approx(-0.2, abs=0.01)


def test_a_message_on_the_topic_takes_over_a_goal_which_then_succeeds_elsewhere():
    def interrupt(stage):
        stage.sleep(0.5)
        stage.publish("command", move(0.0, 0.5)["trajectory"])

    goal = Goal(move(1.0, 2.0))
    _, position = serve(arm(), goal, then=interrupt)
    assert (goal.result["error_code"], goal.aborted) == (0, False)
    assert [goal.ended, position] == pytest.approx([1.0, 0.0], abs=0.06)


def fingers(kind=GripperAction, **parameters):
    return kind(GripperServo("command", "finger", enforce_command_limits=True), **parameters)


def test_a_gripper_succeeds_a_centimetre_short_and_gives_no_feedback():
    goal = Goal({"command": {"position": 0.03}})
    serve(fingers(), goal)
    assert goal.result == {
        "position": pytest.approx(0.02, abs=0.001),
        "reached_goal": True,
        "stalled": False,
    }
    assert (goal.heard, goal.aborted) == ([], False)


@pytest.mark.parametrize("allow_stalling", [False, True])
def test_a_stall_aborts_the_goal_unless_it_is_allowed(allow_stalling):
    goal = Goal({"command": {"position": 0.1}})
    serve(fingers(allow_stalling=allow_stalling), goal)
    assert (goal.result["stalled"], goal.aborted) == (True, not allow_stalling)
    assert goal.ended == pytest.approx(0.7 + 1.0, abs=0.25)


def test_a_cancelled_gripper_holds_where_it_is():
    _, position = serve(fingers(), Goal({"command": {"position": 0.035}}, cancel_after=0.3))
    assert position == pytest.approx(0.015, abs=0.003)


def test_a_parallel_gripper_takes_exactly_one_position():
    one, two = Goal({"command": {"position": [0.03]}}), Goal({"command": {"position": [0, 0]}}, 2)
    error, _ = serve(fingers(ParallelGripperAction, goal_tolerance=0.001), one, two)
    assert one.result["state"]["position"] == pytest.approx([0.03], abs=0.001)
    assert "rejects a goal with 2 positions" in str(error)
