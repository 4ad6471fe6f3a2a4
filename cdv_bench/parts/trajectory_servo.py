"""A servo in place of ros2_control's joint_trajectory_controller, with a position interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import inf, tau
from typing import Literal, Unpack

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Alarm, nanos
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import LAG_STEPS
from cdv_bench.parts.commands import parameters_of
from cdv_bench.parts.servos import CATCH_UP, Hardware, Joints, JointServo
from cdv_bench.parts.trajectories import Rules, Trajectory, read_trajectory
from cdv_bench.sim.stage import Stage

# FollowJointTrajectory's error codes.
SUCCESSFUL, INVALID_GOAL, PATH_TOLERANCE_VIOLATED, GOAL_TOLERANCE_VIOLATED = 0, -1, -4, -5

# With a position interface the controller computes no error in velocity, so
# stopped_velocity_tolerance has no effect there either.
_CONSTRAINTS = ("goal_time", "stopped_velocity_tolerance", "decelerate_on_cancel")
_JOINT_CONSTRAINTS = ("trajectory", "goal", "max_deceleration_on_cancel")


@dataclass(frozen=True)
class Tolerances:
    """Each joint's error allowed on the `path` and at the `goal`, and the seconds to be late by."""

    path: Floats
    goal: Floats
    goal_time: float


class TrajectoryServo(JointServo["Tracker"]):
    """Follows `trajectory_msgs/JointTrajectory` as ros2_control's trajectory controller does.

    The keywords named here are that controller's parameters, with its defaults; `constraints` is
    nested as in its YAML file, and `cmd_timeout` is in seconds after a trajectory's last point.
    `hardware` is as for every `JointServo`. A trajectory that it discards is an error of the test.
    """

    def __init__(
        self,
        channel: str,
        joints: Sequence[str],
        *,
        allow_partial_joints_goal: bool = False,
        allow_nonzero_velocity_at_trajectory_end: bool = False,
        allow_integration_in_goal_trajectories: bool = False,
        interpolate_from_desired_state: bool = False,
        interpolation_method: Literal["splines", "none"] = "splines",
        cmd_timeout: float = 0.0,
        constraints: Mapping[str, object] | None = None,
        **hardware: Unpack[Hardware],
    ) -> None:
        super().__init__(channel, joints, **hardware)
        self.rules = Rules(
            self.names,
            allow_partial_joints_goal,
            allow_nonzero_velocity_at_trajectory_end,
            allow_integration_in_goal_trajectories,
        )
        if interpolation_method not in (methods := ("splines", "none")):
            raise unknown("interpolation_method", interpolation_method, methods, self.where)
        self.interpolates = interpolation_method == "splines"
        self.from_desired_state = interpolate_from_desired_state
        known = [*_CONSTRAINTS, *self.names]
        limits = parameters_of(constraints or {}, "constraints", known, self.where)
        path, goal, deceleration = np.array([self._constraints(limits, n) for n in self.names]).T
        goal_time = self._amount("goal_time", limits.get("goal_time", 0.0))
        self.tolerances = Tolerances(path, goal, goal_time)
        # Upstream brakes only if every joint has a deceleration, and drops too short a timeout.
        brakes = limits.get("decelerate_on_cancel") and (deceleration < inf).all()
        self.deceleration: Floats | None = deceleration if brakes else None
        self.cmd_timeout = self._amount("cmd_timeout", cmd_timeout)
        if self.cmd_timeout <= limits.get("goal_time", 0.0):
            self.cmd_timeout = inf

    def _constraints(self, limits: Mapping[str, object], name: str) -> list[float]:
        own = parameters_of(limits.get(name, {}), name, _JOINT_CONSTRAINTS, self.where)
        return [self._amount(f"{name}.{key}", own.get(key, 0.0)) for key in _JOINT_CONSTRAINTS]

    def _amount(self, name: str, value: object) -> float:
        """A limit, where zero stands for none."""
        if not (isinstance(value, int | float) and value >= 0):
            raise InputError(f"{name} is a number, zero or more, not {value!r}", self.where)
        return value or inf

    def make_joints(self, stage: Stage) -> "Tracker":
        return Tracker(self, stage)


class Tracker(Joints):
    """A trajectory servo during one test.

    `on_end` is set while an action's goal is active, and is given its error code when it ends.
    """

    servo: TrajectoryServo

    def __init__(self, servo: TrajectoryServo, stage: Stage) -> None:
        super().__init__(servo, stage)
        self.tolerances = servo.tolerances
        self.on_end: Callable[[int], None] | None = None
        self._wraps = np.array([joint.kind == "continuous" for joint in self.rated])
        self._end = 0.0
        self._path, self._began = self.positions[None], 0
        self._next_check: Alarm = []

    @property
    def desired(self) -> Floats:
        """Where the trajectory has the joints now, whatever limits have held them back."""
        done = min(self.stage.command_buffer.position - self._began, len(self._path))
        return self._path[max(done - 1, 0)]

    def follow(self, path: Floats) -> None:
        self._path, self._began = path, self.stage.command_buffer.position
        super().follow(path)

    def command(self, message: Plain) -> None:
        path, seconds = self.plan(message)
        self.follow(path)
        self._end = self.stage.now + seconds
        self.stage.clock.cancel(self._next_check)
        limits = *self.tolerances.path, self.tolerances.goal_time, self.servo.cmd_timeout
        if self.on_end or min(limits) < inf:
            self._check_later()

    def plan(self, message: Plain) -> tuple[Floats, float]:
        """The positions for each step, and the seconds to the last point. Raises if refused."""
        servo = self.servo
        trajectory = read_trajectory(message, servo.rules, self.stage.now, self.positions)
        first, last = trajectory.times[0], trajectory.times[-1]
        positions, velocities = self._first_state()
        if self._wraps.any() and trajectory.given[0][0]:
            trajectory.table[0] -= self._whole_turns(trajectory.table[0, 0] - positions)
        trajectory.start_from(positions, velocities)
        times = self.times(last)
        self._check_points(trajectory, len(message["points"]))
        if not servo.interpolates:
            path = trajectory.stepped(times, first)
            self.check_jump(trajectory.stepped(np.array([max(first, 0.0)]), first)[0])
            return path, last
        path = trajectory.splined(times)
        # A streamed point is due so soon that the way to it is mostly the drive's own lag.
        arrival = min(int(times.searchsorted(first)), len(path) - 1) if first < CATCH_UP else 0
        self.check_jump(path[arrival])
        if len(path) > arrival + 1:
            self.check_range(path[arrival:])
            self.check_speeds(abs(np.diff(path[arrival:], axis=0)).max(axis=0) / self.stage.step)
        return path, last

    def _first_state(self) -> tuple[Floats, Floats]:
        """The positions and velocities that a new trajectory starts from.

        Upstream takes the measured ones. A joint that is behind by only our drive's own lag counts
        as being at its command, as on a drive with none. Otherwise each trajectory of a stream
        would give that lag up again, and a robot with a quicker drive would outrun the bench's.
        """
        commanded, rates = self.positions, self.velocities
        if self.servo.from_desired_state:
            return commanded, rates
        measured, speeds = self.measured, self.measured_velocities
        keeps_up = abs(commanded - measured) <= abs(speeds) * LAG_STEPS * self.stage.step
        return np.where(keeps_up, commanded, measured), np.where(keeps_up, rates, speeds)

    def _check_points(self, trajectory: Trajectory, count: int) -> None:
        """The message's own points, even those that the test will not reach."""
        points = trajectory.table[0, -count:]
        self.check_range(points)
        if count > 1:
            seconds = np.diff(trajectory.times[-count:])[:, None]
            self.check_speeds((abs(np.diff(points, axis=0)) / seconds).max(axis=0))

    def _whole_turns(self, way: Floats) -> Floats:
        """What a continuous joint leaves out of `way`. Half a turn keeps its direction."""
        return self._wraps * np.sign(way) * np.ceil(abs(way) / tau - 0.5 - 1e-9) * tau

    def stop(self) -> None:
        self.stage.clock.cancel(self._next_check)
        if (deceleration := self.servo.deceleration) is None:
            super().stop()
            return
        velocities = self.measured_velocities
        seconds = abs(velocities) / deceleration
        times = np.minimum(self.times(seconds.max())[:, None], seconds)
        lost = np.sign(velocities) * deceleration * times / 2
        self.follow(self.measured + (velocities - lost) * times)

    def _check_later(self) -> None:
        clock = self.stage.clock
        self._next_check = clock.call_at(clock.now + nanos(self.stage.step), self._check)

    def _check(self) -> None:
        """The tolerances, at each step as in the controller's update."""
        error, late = abs(self.desired - self.measured), self.stage.now - self._end
        allowed = self.tolerances
        if late < -1e-9:
            if (error > allowed.path).any():
                self._give_up(PATH_TOLERANCE_VIOLATED)
                return
        elif self.on_end and (error <= allowed.goal).all():
            self.on_end(SUCCESSFUL)
            return
        elif late > self.servo.cmd_timeout:
            self._give_up(SUCCESSFUL)  # upstream then holds, and finds itself at that target
            return
        elif late > allowed.goal_time and (error > allowed.goal).any():
            self._give_up(GOAL_TOLERANCE_VIOLATED)
            return
        self._check_later()

    def _give_up(self, code: int) -> None:
        self.stop()
        if self.on_end:
            self.on_end(code)
