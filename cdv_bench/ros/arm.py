"""The action servers that arm stacks such as MoveIt expect of ros2_control.

A goal becomes a message on its servo's channel, so the trace holds it like any other command.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from math import inf, isfinite
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import CONTROLLER, Floats
from cdv_bench.parts.commands import MALFORMED, refuse
from cdv_bench.parts.servos import ForwardPositionServo, JointServo
from cdv_bench.parts.trajectory_servo import (
    GOAL_TOLERANCE_VIOLATED,
    INVALID_GOAL,
    PATH_TOLERANCE_VIOLATED,
    SUCCESSFUL,
    Tolerances,
    TrajectoryServo,
)
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

if TYPE_CHECKING:
    from cdv_bench.ros.peer import ServedGoal

_ERROR_STRINGS = {
    SUCCESSFUL: "Goal successfully reached!",
    INVALID_GOAL: "The goal was preempted or held back",
    PATH_TOLERANCE_VIOLATED: "A joint left its path tolerance",
    GOAL_TOLERANCE_VIOLATED: "The goal's time tolerance has passed",
}


class _ActionServer(Part[None]):
    """Served when the controller is attached over ROS and `control_msgs` is installed."""

    type: str

    def __init__(self, servo: JointServo[Any], name: str, action_monitor_rate: float) -> None:
        if not action_monitor_rate > 0:
            raise InputError("action_monitor_rate must be above zero", self.where)
        self.servo, self.name, self.period = servo, name, 1 / action_monitor_rate
        self._active: WeakKeyDictionary[Stage, ServedGoal] = WeakKeyDictionary()
        self._installed = find_spec("control_msgs") is not None
        self.assumptions = [
            f"The bench stands in for ros2_control's {self.type} server on {name}."
            if self._installed
            else f"{name} is not served, as control_msgs is not installed."
        ]

    def start(self, stage: Stage) -> None:
        if self._installed and stage.open_peer:
            stage.open_peer().offer_action(
                self.name,
                f"control_msgs/{self.type}",
                lambda goal: self.execute(stage, goal),
                lambda request: self.accepts(stage, request),
            )

    def accepts(self, stage: Stage, request: Mapping[str, Plain]) -> bool:
        """A goal that is rejected is also an error of the test: its sender may never look."""
        try:
            self._validate(stage, request)
        except MALFORMED as error:
            refuse(stage, self.name, error)
            return False
        return True

    def execute(self, stage: Stage, goal: "ServedGoal") -> dict[str, Plain]:
        """Carry out an accepted goal, in place of the active one, and give its result."""
        if stage in self._active:
            self._active[stage].abort()
        self._active[stage] = goal
        try:
            return self._follow(stage, goal)
        finally:
            if self._active.get(stage) is goal:
                del self._active[stage]

    def _send(self, stage: Stage, goal: "ServedGoal", command: object) -> None:
        if not stage.publish(self.servo.channels[0], command, CONTROLLER):
            goal.abort()

    def _validate(self, stage: Stage, request: Mapping[str, Plain]) -> None:
        raise NotImplementedError

    def _follow(self, stage: Stage, goal: "ServedGoal") -> dict[str, Plain]:
        raise NotImplementedError


class TrajectoryAction(_ActionServer):
    """`FollowJointTrajectory` for a `TrajectoryServo`, under the action name `name`.

    A goal's own position tolerances win over the servo's `constraints`. With neither, it succeeds
    when its time is up, wherever the joints are, as in ros2_control. `tolerance` is a goal
    tolerance for each joint that has none. Feedback is sent at `action_monitor_rate`, in Hz.
    """

    type = "FollowJointTrajectory"
    servo: TrajectoryServo

    def __init__(
        self,
        servo: TrajectoryServo,
        name: str = "/arm_controller/follow_joint_trajectory",
        tolerance: float = 0.0,
        *,
        action_monitor_rate: float = 20.0,
    ) -> None:
        if not isinstance(servo, TrajectoryServo):
            raise InputError("a TrajectoryAction needs a TrajectoryServo", self.where)
        super().__init__(servo, name, action_monitor_rate)
        goal = servo.tolerances.goal
        self._defaults = replace(
            servo.tolerances, goal=np.where(goal < inf, goal, tolerance or inf)
        )

    def _validate(self, stage: Stage, request: Mapping[str, Plain]) -> None:
        stage[self.servo].plan(request["trajectory"])

    def _follow(self, stage: Stage, goal: "ServedGoal") -> dict[str, Plain]:
        tracker, codes = stage[self.servo], list[int]()

        def end(code: int) -> None:
            codes.append(code)
            tracker.on_end = None

        def begin(message: object) -> None:  # not before: the channel may have a latency
            if message is goal.request["trajectory"] and not goal.stopped:
                tracker.tolerances, tracker.on_end = self._tolerances(goal.request), end

        subscribers = stage.bus[self.servo.channels[0]].subscribers
        subscribers.insert(0, begin)
        self._send(stage, goal, goal.request["trajectory"])
        while not codes and goal.sleep(self.period):
            goal.feedback(_progress(self.servo.names, tracker.desired, tracker.measured))
        subscribers.remove(begin)
        if tracker.on_end is end:
            tracker.on_end = None
        if not codes and not goal.aborted:
            tracker.stop()
            return {}
        code = codes[0] if codes else INVALID_GOAL
        if code != SUCCESSFUL:
            goal.abort()
        return {"error_code": code, "error_string": _ERROR_STRINGS[code]}

    def _tolerances(self, request: Mapping[str, Plain]) -> Tolerances:
        """Upstream falls back on all its defaults if one of the goal's tolerances is unusable."""
        defaults = self._defaults
        try:
            return Tolerances(
                self._by_joint(request["path_tolerance"], defaults.path),
                self._by_joint(request["goal_tolerance"], defaults.goal),
                _resolved(request["goal_time_tolerance"], defaults.goal_time),
            )
        except ValueError:
            return defaults

    def _by_joint(self, given: Sequence[Mapping[str, Plain]], defaults: Floats) -> Floats:
        limits = defaults.copy()
        for tolerance in given:
            column = self.servo.names.index(tolerance["name"])
            limits[column] = _resolved(tolerance["position"], defaults[column])
        return limits


def _resolved(tolerance: float, default: float) -> float:
    """As control_msgs defines it: 0 leaves the default, and -1 lifts the limit."""
    if tolerance < 0 and tolerance != -1:
        raise ValueError("a tolerance below zero must be -1")
    return inf if tolerance == -1 else tolerance or default


def _progress(names: list[str], desired: Floats, actual: Floats) -> dict[str, Plain]:
    points = {"desired": desired, "actual": actual, "error": desired - actual}
    return {"joint_names": names} | {key: {"positions": row} for key, row in points.items()}


class GripperAction(_ActionServer):
    """`GripperCommand` for a `GripperServo`. Every joint of it goes to the position asked for.

    The keywords are the parameters of ros2_control's gripper controller, with its defaults, and
    `goal_tolerance` wins over `tolerance`. Fingers that are no faster than
    `stall_velocity_threshold` for `stall_timeout` seconds have stalled, and keep their grip. That
    aborts the goal unless `allow_stalling` is set. As in ros2_control, there is no feedback.
    """

    type = "GripperCommand"

    def __init__(
        self,
        servo: ForwardPositionServo,
        name: str = "/gripper_controller/gripper_cmd",
        tolerance: float = 0.01,
        *,
        goal_tolerance: float | None = None,
        allow_stalling: bool = False,
        stall_velocity_threshold: float = 0.001,
        stall_timeout: float = 1.0,
        action_monitor_rate: float = 20.0,
    ) -> None:
        super().__init__(servo, name, action_monitor_rate)
        self.tolerance = tolerance if goal_tolerance is None else goal_tolerance
        self.allow_stalling, self.stall_timeout = allow_stalling, stall_timeout
        self.stall_velocity_threshold = stall_velocity_threshold

    def _target(self, request: Mapping[str, Plain]) -> float:
        return float(request["command"]["position"])

    def _result(self, position: float) -> dict[str, Plain]:
        return {"position": position}

    def _validate(self, stage: Stage, request: Mapping[str, Plain]) -> None:
        if not isfinite(target := self._target(request)):
            raise ValueError("it holds NaN or infinity")
        stage[self.servo].check_range(np.full((1, len(self.servo.joints)), target))

    def _follow(self, stage: Stage, goal: "ServedGoal") -> dict[str, Plain]:
        fingers, target = stage[self.servo], self._target(goal.request)
        positions = [target] * len(self.servo.joints)
        has_field = stage.bus[self.servo.channels[0]].channel.field
        self._send(stage, goal, positions if has_field else {"data": positions})
        began = moved_at = stage.now
        reached = stalled = False
        while not (reached or stalled) and goal.sleep(stage.step):
            if abs(fingers.measured_velocities[0]) > self.stall_velocity_threshold:
                moved_at = stage.now
            reached = bool(abs(fingers.measured[0] - target) < self.tolerance)
            stalled = not reached and stage.now - moved_at > self.stall_timeout
        result = self._result(float(fingers.measured[0]))
        if reached or stalled:
            goal.sleep((began - stage.now) % self.period)  # a timer passes the result on
        elif not goal.aborted:
            fingers.stop()
        if stalled and not self.allow_stalling:
            goal.abort()
        return result | {"reached_goal": reached, "stalled": stalled}


class ParallelGripperAction(GripperAction):
    """Likewise for `ParallelGripperCommand`, the only gripper action from Kilted on."""

    type = "ParallelGripperCommand"

    def _target(self, request: Mapping[str, Plain]) -> float:
        if len(positions := request["command"]["position"]) != 1:
            raise ValueError(
                f"parallel_gripper_controller rejects a goal with {len(positions)} positions. "
                "Send one"
            )
        return float(positions[0])

    def _result(self, position: float) -> dict[str, Plain]:
        return {"state": {"position": [position]}}
