"""A person of the user's own model, which has no skeleton: each link goes where it is sent."""

from math import atan2, cos, hypot, sin

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.body.gait import facing, travel
from cdv_bench.parts.motion import SMOOTH_PEAK, padded, smooth, step_times
from cdv_bench.sim.command_buffer import Columns
from cdv_bench.sim.stage import Stage

_LEAST_RADIUS = 0.3  # m: about half the width of a person, whose links may all be on the axis
_TURNING = 1.5  # times the pace: how fast the outermost link goes round in a turn


def turn_rate(places: Floats, speed: float) -> float:
    """In rad/s, for a body whose links are at `places` from its axis."""
    return _TURNING * speed / max(_LEAST_RADIUS, np.hypot(*places[:, :2].T).max())


class LooseLinks:
    """Each motion is written to the command buffer, and gives the number of steps that it takes.

    `columns` has each link's pose, with the body first.
    """

    def __init__(self, stage: Stage, columns: dict[str, Columns]) -> None:
        self._buffer, self._step, self._columns = stage.command_buffer, stage.step, columns
        self._all = np.concatenate(list(columns.values()))

    def reach(self, link: str, target: Floats, speed: float) -> int:
        start = self._buffer.current(columns := self._columns[link][:3])
        way = target - start
        return self._play(columns, start + self._progress(SMOOTH_PEAK * hypot(*way) / speed) * way)

    def look(self, target: Floats, seconds: float) -> int:
        head = self._buffer.current(self._columns["head"])
        x, y, z = target - head[:3]
        yaw, pitch = atan2(y, x) / 2, atan2(-z, hypot(x, y)) / 2
        c, s = cos(yaw), sin(yaw)
        end = np.array([c * cos(pitch), -s * sin(pitch), c * sin(pitch), s * cos(pitch)])
        end = end if end @ head[3:] >= 0 else -end
        path = head[3:] + self._progress(seconds) * (end - head[3:])
        return self._play(self._columns["head"][3:], path / np.linalg.norm(path, axis=1)[:, None])

    def walk(self, route: Floats | None, speed: float, bearing: float | None = None) -> int:
        """Along a route, or with none, on the spot to a `bearing`."""
        poses, left = self._buffer.current(self._all).reshape(-1, 7), self._buffer.remaining
        velocity = self._buffer.rate(self._all[:2]) / self._step
        places, bearings = travel(poses[0, :2], velocity, route, speed, self._step, left)
        heading = 2 * atan2(poses[0, 6], poses[0, 3])
        wanted = bearings if bearing is None else np.array([bearing])
        turns = facing(heading, wanted, turn_rate(poses - poses[0], speed), self._step, left)
        steps = max(places.shape[1], len(turns))
        path = _carried(poses, padded(places, steps).T, padded(turns[None] - heading, steps).T)
        return self._play(self._all, path.reshape(steps, -1))

    def stop(self) -> None:
        self._play(self._all, self._buffer.current(self._all)[None])

    def _progress(self, seconds: float) -> Floats:
        return smooth(step_times(seconds, self._step, self._buffer.remaining), seconds)

    def _play(self, columns: Columns, path: Floats) -> int:
        self._buffer.play(columns, path)
        return len(path)


def _carried(poses: Floats, origin: Floats, turn: Floats) -> Floats:
    """Links' poses (steps × links × 7) as the first goes to `origin` and turns about z."""
    x, y = (poses[:, :2] - poses[0, :2]).T
    z, qw, qx, qy, qz = poses[:, 2:].T
    c, s, hc, hs = np.cos(turn), np.sin(turn), np.cos(turn / 2), np.sin(turn / 2)
    place = origin[:, :1] + c * x - s * y, origin[:, 1:] + s * x + c * y, z + 0 * c
    turned = hc * qw - hs * qz, hc * qx - hs * qy, hc * qy + hs * qx, hc * qz + hs * qw
    return np.stack([*place, *turned], axis=-1)
