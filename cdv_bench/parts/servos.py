"""Servos for arms and grippers: they stand in for ros2_control's controllers."""

from collections.abc import Sequence
from math import inf, isfinite
from typing import Any, Literal, TypedDict, TypeVar

import numpy as np

from cdv_bench.check.geometry import joint
from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.engines.drives import JointDrive
from cdv_bench.parts.commands import (
    ENFORCE,
    SPEED_MARGIN,
    check_speed,
    enforcement_text,
    fields_of,
    limit_text,
    obey,
    unit_of,
)
from cdv_bench.parts.motion import braked, limited, step_times
from cdv_bench.sim.part import Part, joint_names
from cdv_bench.sim.stage import Stage

_ROUNDING = 1e-3  # by which a start or a target may lie outside its joint's range
# A target that is due at once may lie this many seconds away at its joint's rated speed: the period
# of a stream of commands at 10 Hz, and the drive's lag behind it.
CATCH_UP = 0.15

Running = TypeVar("Running", bound="Joints")


class Hardware(TypedDict, total=False):
    """The keywords of `JointServo`."""

    start: Sequence[float]
    max_speed: float
    max_acceleration: float
    timeout: float
    enforce_command_limits: bool


class JointServo(Part[Running]):
    """Moves `joints` as a `channel` commands, within the hardware's limits.

    `start` gives positions at time zero, in rad or m. `max_speed` and `max_acceleration` are those
    per s and per s². A motion stops if no command follows within `timeout` seconds.
    A command beyond the URDF's range or speed is an error of the test, unless
    `enforce_command_limits` says that the real drive holds it to them, or `max_speed` does.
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
        enforce_command_limits: bool = False,
    ) -> None:
        self.channels = [channel]
        self.joints = joint_names(joints)
        self.names = [name.rpartition("/")[2] for name in self.joints]
        self.drives = [JointDrive(name, self.mode) for name in self.joints]
        self.reads = [joint(name).position for name in self.joints]
        self.reads += [joint(name).velocity for name in self.joints]
        self.home, self.enforces_limits = start, enforce_command_limits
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
            f"{limit_text('command timeout', timeout, ' s')}. "
            f"{enforcement_text(enforce_command_limits)}"
        ]

    def arrange(self, draws: object, joints: dict[str, float], poses: object) -> None:
        joints.update(zip(self.joints, self.home, strict=False))

    def start(self, stage: Stage) -> Running:
        for name, position in zip(self.joints, self.home, strict=False):
            rated = stage.world.scene.joint(name)
            if abs(rated.clamp(position) - position) > _ROUNDING:
                cause = f"{name} cannot start at {position:g}, outside its range of"
                raise InputError(f"{cause} {rated.lower:g} to {rated.upper:g}", self.where)
        joints = self.make_joints(stage)
        obey(stage, self.channels[0], joints.command)
        return joints

    def make_joints(self, stage: Stage) -> Running:
        """Its state in one test."""
        raise NotImplementedError


class Joints:
    """A servo's joints during one test."""

    def __init__(self, servo: JointServo[Any], stage: Stage) -> None:
        self.servo, self.stage = servo, stage
        self.rated = [stage.world.scene.joint(name) for name in servo.joints]
        self._columns = stage.command_buffer.columns([drive.columns[0] for drive in servo.drives])
        ratings = [(rated.lower, rated.upper, rated.velocity) for rated in self.rated]
        self._lower, self._upper, speeds = np.array(ratings).T
        limits_itself = servo.enforces_limits | (servo.max_speed <= speeds * SPEED_MARGIN)
        self._fastest = np.where(limits_itself, inf, speeds * SPEED_MARGIN)
        self._read_positions = stage.columns([f"{name}.position" for name in servo.joints])
        self._read_velocities = stage.columns([f"{name}.velocity" for name in servo.joints])

    def command(self, message: Plain) -> None:
        """Act on one message. Raises ValueError, with the reason, if it is refused."""
        raise NotImplementedError

    @property
    def measured(self) -> Floats:
        """Where the joints are."""
        return np.array(self._read_positions())

    @property
    def measured_velocities(self) -> Floats:
        return np.array(self._read_velocities())

    @property
    def positions(self) -> Floats:
        """As last commanded."""
        return self.stage.command_buffer.current(self._columns)

    @property
    def velocities(self) -> Floats:
        return self.stage.command_buffer.rate(self._columns) / self.stage.step

    def times(self, seconds: float) -> Floats:
        seconds = min(seconds, self.servo.timeout)
        return step_times(seconds, self.stage.step, self.stage.command_buffer.remaining)

    def check_range(self, path: Floats) -> None:
        """Refuse rows of positions that leave a joint's range."""
        outside = (path < self._lower - _ROUNDING) | (path > self._upper + _ROUNDING)
        if outside.any() and not self.servo.enforces_limits:
            row, column = np.argwhere(outside)[0]
            rated = self.rated[column]
            raise ValueError(
                f"it takes {rated.name} to {path[row, column]:.4g} {unit_of(rated)}, outside its "
                f"range of {rated.lower:g} to {rated.upper:g}. Stay within it, or {ENFORCE}"
            )

    def check_speeds(self, speeds: Floats) -> None:
        """Refuse a speed for each joint, if one is beyond its rating."""
        for column in np.flatnonzero(speeds > self._fastest):
            check_speed(self.rated[column], speeds[column])

    def check_jump(self, target: Floats) -> None:
        """Refuse positions that are due at once, if a joint is too far from its own."""
        way = abs(target - self.measured)
        for column in np.flatnonzero(way > self._fastest * CATCH_UP):
            rated = self.rated[column]
            raise ValueError(
                f"it asks {rated.name} to jump by {way[column]:.3g} {unit_of(rated)}, and its "
                f"limit is {rated.velocity:g} {unit_of(rated)}/s. Move it gradually, or {ENFORCE}"
            )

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
        self.stage.command_buffer.play(self._columns, path)

    def turn(self, path: Floats) -> None:
        """Likewise for velocities."""
        path = self._limited(path, self.servo.max_acceleration, inf)
        self.stage.command_buffer.play(self._columns, path)

    def stop(self) -> None:
        """Hold the joints where they are, as ros2_control does when a goal is cancelled."""
        self.follow(self.measured[None])

    def _limited(self, path: Floats, slope: float, curvature: float) -> Floats:
        step, buffer = self.stage.step, self.stage.command_buffer
        limits = slope * step, curvature * step**2
        return limited(path, self.positions, buffer.rate(self._columns), *limits, buffer.remaining)


class ForwardPositionServo(JointServo["_Positioned"]):
    """Moves to the positions in `std_msgs/Float64MultiArray`, or to one number, at `max_speed`.

    Positions are in rad or m. The arguments are `JointServo`'s.
    """

    paces_itself = False

    def make_joints(self, stage: Stage) -> "_Positioned":
        return _Positioned(self, stage)


class _Positioned(Joints):
    servo: ForwardPositionServo

    def command(self, message: Plain) -> None:
        target = _numbers(message, len(self.rated))
        self.check_range(target[None])
        if not self.servo.paces_itself:
            self.check_jump(target)
        way = target - self.positions
        speed = min(self.servo.max_speed, 1e9) * (1 - 1e-9)
        reach = self.times(abs(way).max() / speed)[:, None] * speed
        self.follow(self.positions + np.clip(way, -reach, reach))


class GripperServo(ForwardPositionServo):
    """A forward position servo that is given only where to go, and moves at the pace of fingers.

    That is `max_speed`, in m/s or rad/s. The `limits` are `JointServo`'s other keywords.
    """

    paces_itself = True

    def __init__(self, channel: str, joints: Sequence[str], max_speed: float = 0.05, **limits: Any):
        super().__init__(channel, joints, max_speed=max_speed, **limits)


class ForwardVelocityServo(JointServo["_Turned"]):
    """Holds the velocities in `std_msgs/Float64MultiArray`, or one number, until the next.

    Velocities are in rad/s or m/s. The arguments are `JointServo`'s.
    """

    mode = "velocity"

    def make_joints(self, stage: Stage) -> "_Turned":
        return _Turned(self, stage)


class _Turned(Joints):
    def command(self, message: Plain) -> None:
        servo = self.servo
        target = np.clip(_numbers(message, len(self.rated)), -servo.max_speed, servo.max_speed)
        self.check_speeds(abs(target))
        path = target[None]
        if servo.timeout < inf:
            path = np.vstack([np.tile(target, (len(self.times(inf)), 1)), 0 * target])
        self.turn(path)


def _numbers(message: Plain, count: int) -> Floats:
    if isinstance(message, dict):
        message = fields_of(message, "Float64MultiArray", {"data", "layout"}).get("data", ())
    numbers = np.array(message, float, ndmin=1)
    if numbers.shape != (count,) or not np.isfinite(numbers).all():
        raise ValueError(
            f"forward_command_controller does not obey {message}. "
            f"Send {count} finite number(s), one for each joint"
        )
    return numbers
