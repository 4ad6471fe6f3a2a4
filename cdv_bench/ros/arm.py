"""The action servers that arm stacks such as MoveIt expect of ros2_control.

A goal becomes a message on its servo's channel, so the trace holds it like any other command.
"""

from collections.abc import Callable
from importlib.util import find_spec
from itertools import pairwise
from math import inf, isfinite
from typing import Any

import numpy as np

from cdv_bench.check.geometry import joint
from cdv_bench.core.trace import CONTROLLER, Floats
from cdv_bench.drive.part import Part
from cdv_bench.drive.servos import JointServo
from cdv_bench.drive.stage import Stage

FEEDBACK_PERIOD = 0.05  # ros2_control's action_monitor_rate is 20 Hz

# FollowJointTrajectory's error codes.
_INVALID_GOAL, _PATH_TOLERANCE_VIOLATED, _GOAL_TOLERANCE_VIOLATED = -1, -4, -5


class Execution:
    """One goal on one servo. A later command on the servo's channel takes over, and aborts it."""

    def __init__(self, stage: Stage, servo: JointServo, goal: Any) -> None:
        self.stage, self.goal = stage, goal
        self.joints = stage[servo]
        self.line = stage.bus[servo.channels[0]]
        self._readers = [stage.reader(joint(name).position) for name in servo.joints]
        self._command: Any = None
        self._in_charge = False

    @property
    def measured(self) -> Floats:
        return np.array([read(self.stage.values) for read in self._readers])

    def run(self, command: Any, follow: Callable[[], Any]) -> Any:
        """Send a command, and give what `follow` does. A goal that ends badly stops the joints."""
        self._command = command
        self.line.subscribers.append(self._watch)
        if not self.line.publish(command, CONTROLLER):
            self.goal.abort()
        result = follow()
        self.line.subscribers.remove(self._watch)
        if self._in_charge and self.goal.stopped:
            self.joints.stop()
        return result

    def _watch(self, message: Any) -> None:
        if self._in_charge:
            self.goal.abort()
        self._in_charge = message is self._command


class _ActionServer(Part[None]):
    """Served when the controller is attached over ROS and `control_msgs` is installed."""

    type: str

    def __init__(self, servo: JointServo, name: str, tolerance: float) -> None:
        self.servo, self.name, self.tolerance = servo, name, tolerance
        self.reads = [joint(each).position for each in servo.joints]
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
                lambda goal: self.execute(Execution(stage, self.servo, goal)),
                self.accepts,
            )

    def accepts(self, request: Any) -> bool:
        raise NotImplementedError

    def execute(self, execution: Execution) -> Any:
        raise NotImplementedError


class TrajectoryAction(_ActionServer):
    """`FollowJointTrajectory` for a `TrajectoryServo`, with the goal's own position tolerances.

    Where a goal gives none, it succeeds once every joint is within `tolerance` of its last point.
    """

    type = "FollowJointTrajectory"

    def __init__(
        self,
        servo: JointServo,
        name: str = "/arm_controller/follow_joint_trajectory",
        tolerance: float = 0.01,
    ) -> None:
        super().__init__(servo, name, tolerance)

    def accepts(self, request: Any) -> bool:
        names, points = request["trajectory"]["joint_names"], request["trajectory"]["points"]
        times = [point["time_from_start"] for point in points]
        return (
            bool(names and points)
            and set(names) <= set(self.servo.names)
            and all(len(point["positions"]) == len(names) for point in points)
            and all(earlier < later for earlier, later in pairwise(times))
        )

    def execute(self, execution: Execution) -> Any:
        trajectory = execution.goal.request["trajectory"]
        return execution.run(trajectory, lambda: self._follow(execution, trajectory))

    def _follow(self, execution: Execution, trajectory: Any) -> Any:
        goal, stage, names = execution.goal, execution.stage, trajectory["joint_names"]
        columns = [self.servo.names.index(name) for name in names]
        last = trajectory["points"][-1]
        end = (trajectory["header"]["stamp"] or stage.now) + last["time_from_start"]
        on_the_way = _tolerances(goal.request["path_tolerance"], names, inf)
        at_the_end = _tolerances(goal.request["goal_tolerance"], names, self.tolerance)
        while goal.sleep(FEEDBACK_PERIOD):
            desired, actual = execution.joints.positions[columns], execution.measured[columns]
            goal.feedback(_progress(names, desired, actual))
            if (abs(desired - actual) > on_the_way).any():
                return _failed(goal, _PATH_TOLERANCE_VIOLATED, "a joint left its path tolerance")
            if stage.now >= end and (abs(actual - last["positions"]) <= at_the_end).all():
                return {"error_string": "Goal successfully reached!"}
            if stage.now > end + (goal.request["goal_time_tolerance"] or inf):
                return _failed(goal, _GOAL_TOLERANCE_VIOLATED, "goal_time_tolerance has passed")
        return _failed(goal, _INVALID_GOAL, "replaced or held back") if goal.aborted else {}


def _tolerances(given: list[Any], names: list[str], default: float) -> Floats:
    """As control_msgs defines them: 0 leaves the default, and -1 lifts the limit."""
    by_name = {each["name"]: each["position"] for each in given}
    limits = np.array([by_name.get(name) or default for name in names])
    return np.where(limits < 0, inf, limits)


def _progress(names: list[str], desired: Floats, actual: Floats) -> Any:
    points = {"desired": desired, "actual": actual, "error": desired - actual}
    return {"joint_names": names} | {key: {"positions": each} for key, each in points.items()}


def _failed(goal: Any, code: int, cause: str) -> Any:
    goal.abort()
    return {"error_code": code, "error_string": cause}


class GripperAction(_ActionServer):
    """`GripperCommand` for a `GripperServo`. Every joint of it goes to the position asked for.

    Fingers that stand still short of it for `stall_timeout` seconds have stalled, and keep their
    grip. As in ros2_control, that aborts the goal unless `allow_stalling` is set.
    """

    type = "GripperCommand"

    def __init__(
        self,
        servo: JointServo,
        name: str = "/gripper_controller/gripper_cmd",
        tolerance: float = 0.001,
        *,
        allow_stalling: bool = False,
        stall_timeout: float = 1.0,
    ) -> None:
        super().__init__(servo, name, tolerance)
        self.allow_stalling, self.stall_timeout = allow_stalling, stall_timeout

    def accepts(self, request: Any) -> bool:
        return isfinite(request["command"]["position"])

    def execute(self, execution: Execution) -> Any:
        target = execution.goal.request["command"]["position"]
        positions = [target] * len(self.servo.joints)
        command = positions if execution.line.channel.field else {"data": positions}
        state = execution.run(command, lambda: self._follow(execution, target))
        if state["stalled"] and not self.allow_stalling:
            execution.goal.abort()
        return state

    def _follow(self, execution: Execution, target: float) -> Any:
        stage, goal = execution.stage, execution.goal
        moved_at, moved_to = stage.now, float(execution.measured[0])
        state = {"position": moved_to, "reached_goal": False, "stalled": False}
        while not (state["reached_goal"] or state["stalled"]) and goal.sleep(FEEDBACK_PERIOD):
            position = state["position"] = float(execution.measured[0])
            if abs(position - moved_to) > self.tolerance:
                moved_at, moved_to = stage.now, position
            state["reached_goal"] = abs(position - target) <= self.tolerance
            state["stalled"] = (
                not state["reached_goal"] and stage.now > moved_at + self.stall_timeout
            )
            goal.feedback(state)
        return state
