"""A base's odometry, as ros2_control's controllers compute it, and its transforms."""

from collections import deque
from collections.abc import Callable
from math import atan2, cos, sin
from operator import sub
from typing import Unpack

from cdv_bench.check.geometry import joint
from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.generate.domains import Range
from cdv_bench.parts.faults import Send, guarded
from cdv_bench.parts.sensors import Feed, Periodic, Sampling
from cdv_bench.parts.tf import has_tf, latest_stamp, tf_sender, transform
from cdv_bench.parts.wheeled_base import WheeledBase
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.sim.stage import Stage

_DRIFTS = ("distance", "turn", "veer")


class Odometry(Periodic):
    """`nav_msgs/Odometry` from a base's wheel encoders. It starts at zero, wherever the robot does.

    Each test draws three errors of up to `drift` either way: a share of each distance, a share of
    each turn, and a veer in rad/m. They are `CHANNEL.drift.distance`, `.turn` and `.veer`.
    As upstream's does, its twist lags: it is the mean over at least the last
    `velocity_rolling_window_size` physics steps. `options` are `Periodic`'s.

    With `enable_odom_tf`, the pose is also on `/tf`, from `frame_id` to `child_frame_id`, which is
    the model's root link unless it is given. With a `map_frame_id`, so is the transform from that
    frame to `frame_id` which puts the robot where it truly is in the world. Both are sent with
    each message that arrives, so they have its faults and its stamp.
    """

    def __init__(
        self,
        channel: str,
        base: WheeledBase,
        *,
        frame_id: str = "odom",
        child_frame_id: str | None = None,
        velocity_rolling_window_size: int = 10,
        drift: float = 0.01,
        enable_odom_tf: bool = True,
        map_frame_id: str | None = None,
        **options: Unpack[Sampling],
    ) -> None:
        super().__init__(channel, **options)
        if not isinstance(base, WheeledBase):
            cause = "Odometry needs a DiffDrive, an OmniDrive or a SteeredDrive"
            raise InputError(f"{cause}, not {base!r:.60}", self.where)
        if not velocity_rolling_window_size >= 1:
            raise InputError("velocity_rolling_window_size must be at least 1", self.where)
        if not (isinstance(drift, int | float) and 0 <= drift < 1):
            raise InputError("drift is a number from 0 to below 1, such as 0.01", self.where)
        self.base, self.frame_id, self.child_frame_id = base, frame_id, child_frame_id
        self.window = velocity_rolling_window_size
        self.has_odom_tf, self.map_frame_id = enable_odom_tf, map_frame_id
        joints = (*base.drive.wheels, *base.drive.steering)
        self.reads = [joint(name).position for name in joints]
        self._columns = [f"{name}.position" for name in joints]
        self._drifts = [f"{channel}.drift.{name}" for name in _DRIFTS]
        if drift:
            self.draws = {**self.draws, **dict.fromkeys(self._drifts, Range(-drift, drift))}
        source = f"{channel} comes from the wheels' encoders, and"
        self.assumptions = [
            f"{source} is off by up to {drift:.2%} of each distance and turn, and {drift:g} rad/m."
            if drift
            else f"{source} drifts only while the base is held back.",
            *self.assumptions,
        ]
        if map_frame_id:
            self.assumptions += [
                f"/tf puts the robot exactly where it is in {map_frame_id}, but for the faults "
                f"of {channel}."
            ]
        if (map_frame_id or enable_odom_tf) and not has_tf():
            self.assumptions += ["/tf is not published, as tf2_msgs is not installed."]

    def start(self, stage: Stage) -> Send:
        publish = tf_sender(stage) if self.has_odom_tf or self.map_frame_id else None
        if not publish:
            return super().start(stage)
        send, measure, child = Feed.start(self, stage), self.measurer(stage), self._child(stage)
        scene = stage.world.scene
        model = scene.model_of(scene.joint(self.base.drive.wheels[0]))
        link = f"{model.name}/{child}"
        link = link if link in scene.links else model.root.name
        correction = ORIGIN

        def report() -> None:
            nonlocal correction
            odometry = measure()
            if self.map_frame_id:  # from the faultless reading, or it would cancel the faults
                correction = stage.world.pose_of(link) @ _pose_in(odometry).inverse()
            send(odometry)

        def relay(odometry: Plain) -> None:
            """The controller that sends the odometry makes the transform of the same numbers."""
            stamp, found = latest_stamp(stage.bus[self.channel]), []
            if self.has_odom_tf:
                found.append(transform(self.frame_id, child, _pose_in(odometry), stamp))
            if self.map_frame_id:
                found.append(transform(self.map_frame_id, self.frame_id, correction, stamp))
            publish({"transforms": found})

        stage.subscribe(self.channel, relay)
        stage.every(1 / self.rate, guarded(stage, report))
        return send

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        read, child = stage.columns(self._columns), self._child(stage)
        wheels = self.base.make_wheels(stage, stage.world.chassis(self.base.drive.wheels[0]))
        count = len(self.base.drive.wheels)
        longer, wider, veer = (stage.draws.get(name, 0.0) for name in self._drifts)
        x = y = yaw = 0.0
        readings = deque([(stage.command_buffer.position, read())])  # back to the window's start

        def moved(since: list[float], now: list[float]) -> tuple[float, float, float]:
            ahead, left, turn = wheels.travel([*map(sub, now[:count], since)], now[count:])
            return ahead * (1 + longer), left * (1 + longer), turn * (1 + wider) + ahead * veer

        def measure() -> dict[str, Plain]:
            nonlocal x, y, yaw
            step, now = stage.command_buffer.position, read()
            ahead, left, turn = moved(readings[-1][1], now)
            c, s = cos(yaw + turn / 2), sin(yaw + turn / 2)
            x, y, yaw = x + ahead * c - left * s, y + ahead * s + left * c, yaw + turn
            readings.append((step, now))
            while step - readings[1][0] >= self.window:
                readings.popleft()
            seconds = max(step - readings[0][0], 1) * stage.step
            ahead, left, turn = moved(readings[0][1], now)
            orientation = {"x": 0.0, "y": 0.0, "z": sin(yaw / 2), "w": cos(yaw / 2)}
            linear = {"x": ahead / seconds, "y": left / seconds}
            return {
                "header": {"stamp": stage.now, "frame_id": self.frame_id},
                "child_frame_id": child,
                "pose": {"pose": {"position": {"x": x, "y": y}, "orientation": orientation}},
                "twist": {"twist": {"linear": linear, "angular": {"z": turn / seconds}}},
            }

        return measure

    def _child(self, stage: Stage) -> str:
        """The root, by default: on `/tf`, any other link has a parent already."""
        root = stage.world.chassis(self.base.drive.wheels[0]).model.root
        return self.child_frame_id or root.name.partition("/")[2]


def _pose_in(odometry: Plain) -> Pose:
    """On the floor, with a unit quaternion whatever a fault has done."""
    pose = odometry.get("pose", {}).get("pose", {})
    place, turn = pose.get("position", {}), pose.get("orientation", {})
    half = atan2(turn.get("z", 0.0), turn.get("w", 1.0))
    return Pose(place.get("x", 0.0), place.get("y", 0.0), qw=cos(half), qz=sin(half))
