"""A differential-drive base and its odometry, in place of ros2_control's diff_drive_controller."""

from collections.abc import Callable, Sequence
from math import cos, inf, isfinite, sin
from typing import Any

import numpy as np

from cdv_bench.check.geometry import joint
from cdv_bench.core.errors import ControllerError, InputError
from cdv_bench.drive.part import Part
from cdv_bench.drive.sensors import Periodic
from cdv_bench.drive.stage import Stage
from cdv_bench.engines.drives import JointDrive


class DiffDrive(Part["Wheels"]):
    """Follows `geometry_msgs/Twist` or `TwistStamped`, by the wheels' grip on the floor.

    `left` and `right` are wheel joints, which turn forwards when positive. `radius` and
    `separation` are in metres, and the limits per second and per second squared. The base brakes
    once its last command is `timeout` seconds old, by its stamp if it has one.
    """

    def __init__(
        self,
        channel: str,
        left: str | Sequence[str],
        right: str | Sequence[str],
        *,
        radius: float,
        separation: float,
        max_speed: float = inf,
        max_turn_rate: float = inf,
        max_acceleration: float = 1.0,
        max_turn_acceleration: float = 3.0,
        timeout: float = 0.5,
    ) -> None:
        self.channels = [channel]
        self.left, self.right = ([s] if isinstance(s, str) else list(s) for s in (left, right))
        self.drives = [JointDrive(name, "velocity") for name in (*self.left, *self.right)]
        self.radius, self.separation, self.timeout = radius, separation, timeout
        self.top = max_speed, max_turn_rate
        self.accelerations = max_acceleration, max_turn_acceleration
        if not (self.left and self.right):
            raise InputError("a base needs a wheel on each side", self.where)
        if not min(radius, separation, timeout, *self.top, *self.accelerations) > 0:
            raise InputError("a base's sizes and limits must be above zero", self.where)
        self.assumptions = [
            f"The bench stands in for ros2_control on {channel}: a differential drive that speeds "
            f"up and brakes at {max_acceleration:g} m/s² and {max_turn_acceleration:g} rad/s², and "
            f"brakes when its last command is {timeout:g} s old."
        ]

    def start(self, stage: Stage) -> "Wheels":
        wheels = Wheels(self, stage)
        stage.bus[self.channels[0]].subscribers.append(wheels.receive)
        return wheels


class Wheels:
    """A base during one test. A twist is a forward speed and a turn rate."""

    def __init__(self, base: DiffDrive, stage: Stage) -> None:
        self._base, self._stage = base, stage
        self._columns = stage.tape.columns([drive.columns[0] for drive in base.drives])
        self._arms = [-base.separation / 2] * len(base.left)  # m to the right of the centre
        self._arms += [base.separation / 2] * len(base.right)
        self._increments = [limit * stage.step for limit in base.accelerations]
        self._ramp, self._began = [(0.0, 0.0)], 0  # a twist for each step from that one on
        self._deadline: float | None = None

    def receive(self, message: Any) -> None:
        try:
            twist, stamp = _parsed(message)
        except (AttributeError, TypeError, ValueError) as error:
            cause = f"bad command on {self._base.channels[0]}: {error}"
            self._stage.finish(ControllerError(cause))
            return
        now = self._stage.now
        deadline = min(stamp or now, now) + self._base.timeout
        if deadline > now:
            if self._deadline is None and deadline < inf:
                self._stage.spawn(self._brake_when_stale)
            self._deadline = deadline
            self.follow(*twist)

    def follow(self, speed: float, turn_rate: float) -> None:
        """Ramps from the present twist. Plain floats beat NumPy on ramps of a few steps."""
        (fastest, sharpest), tape = self._base.top, self._stage.tape
        target = min(max(speed, -fastest), fastest), min(max(turn_rate, -sharpest), sharpest)
        if target == self._ramp[-1]:
            return
        speed, turn_rate = self._ramp[min(tape.position - self._began, len(self._ramp) - 1)]
        self._began, self._ramp = tape.position, [(speed, turn_rate)]
        faster, sharper = self._increments
        while (speed, turn_rate) != target and len(self._ramp) <= tape.remaining:
            speed = min(max(target[0], speed - faster), speed + faster)
            turn_rate = min(max(target[1], turn_rate - sharper), turn_rate + sharper)
            self._ramp.append((speed, turn_rate))
        radius, twists = self._base.radius, self._ramp[1:] or self._ramp
        rates = [[(ahead + turn * arm) / radius for arm in self._arms] for ahead, turn in twists]
        tape.play(self._columns, np.array(rates))

    def _brake_when_stale(self) -> None:
        while (left := (self._deadline or 0.0) - self._stage.now) > 1e-9:
            self._stage.sleep(left)
        self._deadline = None
        self.follow(0.0, 0.0)


def _parsed(message: Any) -> tuple[tuple[float, float], float | None]:
    twist = message.get("twist", message)
    speed, turn_rate = twist.get("linear", {}).get("x", 0.0), twist.get("angular", {}).get("z", 0.0)
    if not (isfinite(speed) and isfinite(turn_rate)):
        raise ValueError("it holds NaN or infinity")
    return (speed, turn_rate), message.get("header", {}).get("stamp")


class Odometry(Periodic):
    """`nav_msgs/Odometry` from a base's wheel encoders, so a wheel that slips makes it drift.

    It starts at zero, wherever the robot does.
    """

    def __init__(
        self,
        channel: str,
        base: DiffDrive,
        *,
        frame_id: str = "odom",
        child_frame_id: str = "base_link",
        **options: Any,
    ) -> None:
        super().__init__(channel, **options)
        self.base, self.frame_id, self.child_frame_id = base, frame_id, child_frame_id
        wheels = joint(base.left[0]), joint(base.right[0])
        self.reads = [each.position for each in wheels] + [each.velocity for each in wheels]
        self._columns = [f"{w.name}.{part}" for part in ("position", "velocity") for w in wheels]

    def measurer(self, stage: Stage) -> Callable[[], Any]:
        read = stage.columns(self._columns)
        forward, turning = self.base.radius / 2, self.base.radius / self.base.separation
        x = y = yaw = 0.0
        last = read()

        def measure() -> dict[str, Any]:
            nonlocal x, y, yaw, last
            left, right, left_rate, right_rate = now = read()
            left, right, last = left - last[0], right - last[1], now
            travel, turn = (left + right) * forward, (right - left) * turning
            x, y = x + travel * cos(yaw + turn / 2), y + travel * sin(yaw + turn / 2)
            yaw += turn
            twist = (left_rate + right_rate) * forward, (right_rate - left_rate) * turning
            return self._message(stage.now, x, y, yaw, *twist)

        return measure

    def _message(
        self, stamp: float, x: float, y: float, yaw: float, speed: float, turn_rate: float
    ) -> dict[str, Any]:
        orientation = {"x": 0.0, "y": 0.0, "z": sin(yaw / 2), "w": cos(yaw / 2)}
        return {
            "header": {"stamp": stamp, "frame_id": self.frame_id},
            "child_frame_id": self.child_frame_id,
            "pose": {"pose": {"position": {"x": x, "y": y}, "orientation": orientation}},
            "twist": {"twist": {"linear": {"x": speed}, "angular": {"z": turn_rate}}},
        }
