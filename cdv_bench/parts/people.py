"""People, who reach, look, walk and speak along smooth paths."""

from collections.abc import Sequence
from math import atan2, cos, hypot, inf, sin

import numpy as np

from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.engines.drives import Puppet
from cdv_bench.parts.motion import SMOOTH_PEAK, cruise, smooth, step_times
from cdv_bench.parts.sensors import Voice
from cdv_bench.sim.command_buffer import Columns
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

LINKS = ("torso", "head", "left_hand", "right_hand")
_STRIDE = 0.4  # seconds to get up to a walking pace, and to stop
_TURN = 0.5  # seconds to face a new way

Point = Sequence[float] | Floats


class Person(Part["Actor"]):
    """A model in the world whose `links` are posed, not simulated. The first is its body.

    The others move with the body when it walks. `look` needs one called `head`, and `speak` needs
    a `voice`. In a test, `stage[person]` is the `Actor` that moves them.
    """

    def __init__(self, model: str, *, voice: Voice | None = None, links: Sequence[str] = LINKS):
        self.model, self.voice = model, voice
        self.links = {link: Puppet(f"{model}/{link}") for link in links}
        self.drives = list(self.links.values())
        self.events = ["said"]
        self.assumptions = [
            "People follow their drawn paths whatever is in the way: contact is measured, but "
            "pushes neither them nor the robot."
        ]

    def start(self, stage: Stage) -> "Actor":
        return Actor(self, stage)


class Actor:
    """A person during one test. Places are in metres in the world frame, speeds in m/s.

    A motion blocks until it is over, unless `wait` is False, and replaces any motion that the
    same links are making.
    """

    def __init__(self, person: Person, stage: Stage) -> None:
        self._person, self._stage, self._command_buffer = person, stage, stage.command_buffer
        columns = stage.command_buffer.columns
        self._columns = {link: columns(puppet.columns) for link, puppet in person.links.items()}
        self._all = np.concatenate(list(self._columns.values()))

    def position(self, link: str | None = None) -> Floats:
        """Where a link is; by default, the body."""
        return self._command_buffer.current(self._of(link)[:3] if link else self._all[:3])

    def reach(self, hand: str, target: Point, speed: float, *, wait: bool = True) -> float:
        """Move a hand in a straight line, at a top speed of `speed`. Returns the seconds taken."""
        start = self.position(hand)
        way = _place(target, 3) - start
        seconds = SMOOTH_PEAK * hypot(*way) / _positive(speed)
        path = start + smooth(self._times(seconds), seconds) * way
        return self._play(self._of(hand)[:3], path, wait)

    def look(self, target: Point, seconds: float = 0.5, *, wait: bool = True) -> float:
        """Turn the head towards a point, over `seconds`. Returns the seconds taken."""
        x, y, z = _place(target, 3) - self.position("head")
        yaw, pitch = atan2(y, x) / 2, atan2(-z, hypot(x, y)) / 2
        c, s = cos(yaw), sin(yaw)
        end = np.array([c * cos(pitch), -s * sin(pitch), c * sin(pitch), s * cos(pitch)])
        start = self._command_buffer.current(columns := self._of("head")[3:])
        end = end if end @ start >= 0 else -end
        path = start + smooth(self._times(seconds), seconds) * (end - start)
        return self._play(columns, path / np.linalg.norm(path, axis=1, keepdims=True), wait)

    def walk(self, target: Point, speed: float, *, wait: bool = True) -> float:
        """Walk to a point (x, y) on the floor, turning to face it. Returns the seconds taken."""
        poses = self._command_buffer.current(self._all).reshape(-1, 7)
        way = _place(target, 2, 3)[:2] - poses[0, :2]
        if not way.any():
            return self._play(self._all, poses.reshape(1, -1), wait)
        seconds = max(hypot(*way) / _positive(speed) + _STRIDE, 2 * _STRIDE)
        times = self._times(seconds)
        turn = atan2(way[1], way[0]) - 2 * atan2(poses[0, 6], poses[0, 3])
        turned = smooth(times, _TURN) * atan2(sin(turn), cos(turn))
        path = _carried(poses, cruise(times, seconds, _STRIDE) * way, turned)
        return self._play(self._all, path.reshape(len(times), -1), wait)

    def stop(self) -> None:
        """Freeze where they are."""
        self._command_buffer.play(self._all, self._command_buffer.current(self._all)[None])

    def speak(self, words: str) -> None:
        """The trace gets what was said; the robot gets what its voice sensor hears."""
        if self._person.voice is None:
            raise InputError(f"{self._person.model} cannot speak without a voice=", caller())
        self._stage.record("said", words, self._person.model)
        self._stage[self._person.voice](words)

    def _of(self, link: str) -> Columns:
        if not isinstance(link, str) or link not in self._columns:
            raise unknown("link", str(link), self._columns, caller())
        return self._columns[link]

    def _times(self, seconds: float) -> Floats:
        if not seconds >= 0:
            raise InputError(f"a motion cannot take {seconds} s", caller())
        return step_times(seconds, self._stage.step, self._command_buffer.remaining)

    def _play(self, columns: Columns, path: Floats, wait: bool) -> float:
        self._command_buffer.play(columns, path)
        seconds = len(path) * self._stage.step
        if wait:
            self._stage.sleep(seconds)
        return seconds


def _carried(poses: Floats, shift: Floats, turn: Floats) -> Floats:
    """Links' poses (steps × links × 7) as the first turns about the vertical and shifts."""
    x, y = (poses[:, :2] - poses[0, :2]).T
    z, qw, qx, qy, qz = poses[:, 2:].T
    c, s, hc, hs = np.cos(turn), np.sin(turn), np.cos(turn / 2), np.sin(turn / 2)
    origin = poses[0, :2] + shift
    place = origin[:, :1] + c * x - s * y, origin[:, 1:] + s * x + c * y, z + 0 * c
    facing = hc * qw - hs * qz, hc * qx - hs * qy, hc * qy + hs * qx, hc * qz + hs * qw
    return np.stack([*place, *facing], axis=-1)


def _place(target: Point, *lengths: int) -> Floats:
    place = np.asarray(target)
    is_numbers = place.dtype.kind in "iuf" and place.ndim == 1
    if not (is_numbers and len(place) in lengths and np.isfinite(place).all()):
        raise InputError(f"a target is {lengths[0]} finite numbers, not {target!r:.60}", caller())
    return place


def _positive(speed: float) -> float:
    if not 0 < speed < inf:
        raise InputError(f"a speed must be above zero and finite, not {speed}", caller())
    return speed
