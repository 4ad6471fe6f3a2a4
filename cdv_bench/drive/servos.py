"""Servos for arms and grippers: they stand in for ros2_control's controllers."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise
from math import inf, isfinite
from typing import Any, Literal

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.drive.commands import fields_of, limit_text, obey
from cdv_bench.drive.motion import braked, limited, spline, step_times
from cdv_bench.drive.part import Part, joint_names
from cdv_bench.drive.stage import Stage
from cdv_bench.engines.drives import JointDrive

_DERIVATIVES = ("positions", "velocities", "accelerations")
_TRAJECTORY = {"header", "joint_names", "points"}
_POINT = {*_DERIVATIVES, "effort", "time_from_start"}
_ROUNDING = 1e-3  # by which a start may lie outside its joint's range


class JointServo(Part["Joints"]):
    """Moves joints as a channel commands, within the hardware's limits.

    `start` gives joint positions at time zero. `max_speed` and `max_acceleration` are per second
    and per second squared. A motion stops if no command follows within `timeout` seconds.
    """

    mode: Literal["position", "velocity"] = "position"

    def __init__(
        self,
        channel: str,
        joints: Sequence[str],
        *,
        start: Sequence[float] = (),
        max_speed: float = inf,
        max_acceleration: float = inf,
        timeout: float = inf,
    ) -> None:
        self.channels = [channel]
        self.joints = joint_names(joints)
        self.names = [name.rpartition("/")[2] for name in self.joints]
        self.drives = [JointDrive(name, self.mode) for name in self.joints]
        self.home = start
        self.max_speed, self.max_acceleration, self.timeout = max_speed, max_acceleration, timeout
        if len(start) not in (0, len(self.joints)) or not all(map(isfinite, start)):
            raise InputError(f"start= needs {len(self.joints)} finite position(s)", self.where)
        if not all(limit > 0 for limit in (max_speed, max_acceleration, timeout)):
            raise InputError("a servo's limits must be above zero", self.where)
        self.assumptions = [
            f"The bench stands in for ros2_control on {channel}: a stiff {self.mode} servo, within "
            "its joints' rated range, speed and effort, with "
            f"{limit_text('further speed limit', max_speed, '/s')}, "
            f"{limit_text('limit on acceleration', max_acceleration, '/s²')} and "
            f"{limit_text('command timeout', timeout, ' s')}."
        ]

    def arrange(self, draws: Mapping[str, Any], joints: dict[str, float], poses: Any) -> None:
        joints.update(zip(self.joints, self.home, strict=False))

    def start(self, stage: Stage) -> "Joints":
        for name, position in zip(self.joints, self.home, strict=False):
            joint = stage.world.scene.joint(name)
            if abs(joint.clamp(position) - position) > _ROUNDING:
                cause = f"{name} cannot start at {position:g}, outside its range of"
                raise InputError(f"{cause} {joint.lower:g} to {joint.upper:g}", self.where)
        joints = Joints(self, stage)
        obey(stage, self.channels[0], partial(self.command, joints))
        return joints

    def command(self, joints: "Joints", message: Any) -> None:
        """Act on one message. Raises ValueError if it is malformed."""
        raise NotImplementedError


class Joints:
    """A servo's joints during one test."""

    def __init__(self, servo: JointServo, stage: Stage) -> None:
        self.servo, self.stage = servo, stage
        self._columns = stage.tape.columns([drive.columns[0] for drive in servo.drives])
        rated = map(stage.world.scene.joint, servo.joints)
        self._lower, self._upper = np.array([(each.lower, each.upper) for each in rated]).T

    @property
    def positions(self) -> Floats:
        """As last commanded."""
        return self.stage.tape.current(self._columns)

    @property
    def velocities(self) -> Floats:
        return self.stage.tape.rate(self._columns) / self.stage.step

    def times(self, seconds: float) -> Floats:
        seconds = min(seconds, self.servo.timeout)
        return step_times(seconds, self.stage.step, self.stage.tape.remaining)

    def follow(self, path: Floats) -> None:
        """Track one row of positions per step, in place of any motion under way."""
        if not np.isfinite(path).all():
            raise ValueError("it holds NaN or infinity")
        servo, step = self.servo, self.stage.step
        # A target that ran on past its joint's range would take as long to come back.
        path = np.minimum(np.maximum(path, self._lower), self._upper)
        path = self._limited(path, servo.max_speed, servo.max_acceleration)
        if len(path) * step > servo.timeout:
            in_time = path[: len(self.times(inf))]
            path = braked(in_time, self.positions, servo.max_acceleration * step**2)
        self.stage.tape.play(self._columns, path)

    def turn(self, path: Floats) -> None:
        """Likewise for velocities."""
        self.stage.tape.play(self._columns, self._limited(path, self.servo.max_acceleration, inf))

    def stop(self) -> None:
        self.follow(self.positions[None])

    def _limited(self, path: Floats, slope: float, curvature: float) -> Floats:
        step, tape = self.stage.step, self.stage.tape
        limits = slope * step, curvature * step**2
        return limited(path, self.positions, tape.rate(self._columns), *limits, tape.remaining)


class TrajectoryServo(JointServo):
    """Follows `trajectory_msgs/JointTrajectory` as ros2_control's trajectory controller does.

    A new trajectory replaces the old one, from where the joints are. Points with positions are
    joined by lines, with velocities too by cubics, and with accelerations by quintics. Joints
    left out hold still, a trajectory with no points stops the arm, and one whose stamp puts its
    end in the past is ignored.
    """

    def command(self, joints: Joints, message: Any) -> None:
        points = fields_of(message, "JointTrajectory", _TRAJECTORY).get("points", ())
        points = [fields_of(point, "JointTrajectoryPoint", _POINT) for point in points]
        if not points:
            joints.stop()
            return
        stamp = message.get("header", {}).get("stamp")
        delay = stamp - joints.stage.now if stamp else 0.0
        times = [delay + point.get("time_from_start", 0.0) for point in points]
        if not all(a < b for a, b in pairwise([-inf, *times, inf])):
            raise ValueError("time_from_start must rise from point to point")
        if stamp and times[-1] < -1e-6:
            return
        passed = min(bisect_right(times, 0.0), len(times) - 1)
        knots = np.array([0.0, *times[passed:-1], max(times[-1], 0.0)])
        derivatives = self._derivatives(joints, message.get("joint_names", ()), points[passed:])
        joints.follow(spline(joints.times(knots[-1]), knots, derivatives))

    def _derivatives(self, joints: Joints, names: Sequence[str], points: Any) -> Floats:
        """Positions and whichever derivatives every point gives, the present state first."""
        if strange := [name for name in names if name not in self.names]:
            raise ValueError(f"no joint {strange[0]!r}; the servo has {', '.join(self.names)}")
        given: list[Any] = []
        for field in _DERIVATIVES:
            rows = [point.get(field, ()) for point in points]
            if given and not all(map(len, rows)):
                break
            if not names or any(len(row) != len(names) for row in rows):
                raise ValueError(f"each point needs {field} for each of joint_names")
            given.append(rows)
        table = np.zeros((len(given), len(points) + 1, len(self.names)))
        table[0] = joints.positions
        if len(given) > 1:
            table[1, 0] = joints.velocities
        table[:, 1:, [self.names.index(name) for name in names]] = given
        return table


class ForwardPositionServo(JointServo):
    """Moves to the positions in `std_msgs/Float64MultiArray`, or to one number, at `max_speed`."""

    def command(self, joints: Joints, message: Any) -> None:
        way = _numbers(message, len(self.joints)) - joints.positions
        speed = min(self.max_speed, 1e9) * (1 - 1e-9)
        reach = joints.times(abs(way).max() / speed)[:, None] * speed
        joints.follow(joints.positions + np.clip(way, -reach, reach))


class GripperServo(ForwardPositionServo):
    """A forward position servo that moves at the pace of fingers."""

    def __init__(self, channel: str, joints: Sequence[str], max_speed: float = 0.05, **limits: Any):
        super().__init__(channel, joints, max_speed=max_speed, **limits)


class ForwardVelocityServo(JointServo):
    """Holds the velocities in `std_msgs/Float64MultiArray`, or one number."""

    mode = "velocity"

    def command(self, joints: Joints, message: Any) -> None:
        target = np.clip(_numbers(message, len(self.joints)), -self.max_speed, self.max_speed)
        path = target[None]
        if self.timeout < inf:
            path = np.vstack([np.tile(target, (len(joints.times(inf)), 1)), 0 * target])
        joints.turn(path)


def _numbers(message: Any, count: int) -> Floats:
    numbers = np.array(message["data"] if isinstance(message, dict) else message, float, ndmin=1)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise ValueError(f"it needs {count} finite number(s), not {message}")
    return numbers
