"""The part that reports where people are, as a detector on a camera or a lidar would."""

from collections.abc import Callable, Sequence
from math import cos, degrees, inf, sin, tau
from random import Random
from typing import NamedTuple

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.trace import Floats
from cdv_bench.parts.amounts import amount_text, most_of
from cdv_bench.parts.faults import Fault
from cdv_bench.parts.people import Person
from cdv_bench.parts.tracking.messages import Form
from cdv_bench.parts.tracking.tracker import FIELD_OF_VIEW, WORLD, BodyTracker, Tracking
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage

_FLESH = 0.1  # m: how far a body reaches beyond its joints
_ALARM_SECONDS = (0.1, 1.0)  # from a flicker, to long enough for a tracker to confirm it
_STANDING = np.array([0.3, 0.5, 1.7])  # m: the box around someone who is not there
_MOST_ALARMS = 100.0  # a second: more is a slip of units
_CUBE = 1  # a Marker's type


class Detection(NamedTuple):
    """A box around someone, in metres, along the axes of the frame that it is reported in."""

    id: str
    middle: Floats
    size: Floats

    @property
    def pose(self) -> Plain:
        return {"position": _vector(self.middle), "orientation": {"w": 1.0}}


def _vector(numbers: Floats) -> Plain:
    return dict(zip("xyz", numbers.tolist(), strict=True))


def _poses(header: Plain, detections: Sequence[Detection]) -> Plain:
    return {"header": header, "poses": [found.pose for found in detections]}


def _markers(header: Plain, detections: Sequence[Detection]) -> Plain:
    look = {"header": header, "ns": "person", "type": _CUBE, "color": {"g": 1.0, "a": 0.5}}
    markers = [
        {**look, "id": int(found.id[1:]), "pose": found.pose, "scale": _vector(found.size)}
        for found in detections
    ]
    return {"markers": markers}


def _detections(header: Plain, detections: Sequence[Detection]) -> Plain:
    """Every score is the same, or it would give the false alarms away."""
    guess = {"class_id": "person", "score": 1.0}
    listed = [
        {
            "header": header,
            "results": [{"hypothesis": guess, "pose": {"pose": found.pose}}],
            "bbox": {"center": found.pose, "size": _vector(found.size)},
            "id": found.id,
        }
        for found in detections
    ]
    return {"header": header, "detections": listed}


class PeopleDetector(BodyTracker):
    """The middle of each person who is in view and not hidden, and at times of nobody.

    The channel's type chooses the message: `geometry_msgs/PoseArray`,
    `visualization_msgs/MarkerArray` or `vision_msgs/Detection3DArray`. The signals
    `CHANNEL.people` and `CHANNEL.false` count the true and the false detections in the last one.
    Each amount is a number, or a domain to draw one from.

    Args:
        channel: Where it sends.
        link: What it is fixed to. It looks along x, with z up.
        people: Whom it can detect.
        field_of_view: Across and up, in radians. Across may be a whole turn.
        range_min, range_max: The distances at which it sees, in metres.
        misses: The chance that it misses each person in each reading.
        false_alarms: How many begin in a second, on average. Each stays in one place in the field
            of view, for 0.1 to 1 s.
        frame, latency, noise, lost, memory, rate, faults: As for `BodyTracker`.
    """

    counted = ("people", "false")
    widest = tau + 1e-3
    messages = {  # noqa: RUF012 (it is never changed)
        "geometry_msgs/PoseArray": Form(_poses, ("poses.position",)),
        "visualization_msgs/MarkerArray": Form(_markers, ("markers.pose.position",)),
        "vision_msgs/Detection3DArray": Form(
            _detections,
            ("detections.bbox.center.position", "detections.results.pose.pose.position"),
        ),
    }

    def __init__(
        self,
        channel: str,
        link: str,
        people: Person | Sequence[Person],
        *,
        frame: str | None = None,
        field_of_view: tuple[float, float] = FIELD_OF_VIEW,
        range_min: float = 0.3,
        range_max: float = 8.0,
        latency: Amount = 0.0,
        noise: Amount = 0.0,
        misses: Amount = 0.0,
        lost: Amount = 0.0,
        false_alarms: Amount = 0.0,
        memory: float = 0.5,
        rate: float = 15.0,
        faults: Sequence[Fault] = (),
    ) -> None:
        super().__init__(
            channel, link, people, frame=frame, field_of_view=field_of_view, range_min=range_min,
            range_max=range_max, latency=latency, noise=noise, lost=lost, memory=memory, rate=rate,
            faults=faults,
        )  # fmt: skip
        self.require(
            {
                "a chance of misses from 0 to 1": most_of(misses) <= 1,
                f"at most {_MOST_ALARMS:g} false_alarms": most_of(false_alarms) <= _MOST_ALARMS,
            }
        )
        self.draw({"misses": misses, "false_alarms": false_alarms})
        self.assumptions = [
            *self.assumptions,
            f"{channel} misses each person in a reading with a chance of {amount_text(misses)}, "
            f"and has {amount_text(false_alarms)} false alarms a second.",
        ]

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        return _Detecting(self, stage).measure

    def described(self) -> list[str]:
        across, up = map(degrees, self.field_of_view)
        noise, lost = amount_text(self.amounts["jitter"]), amount_text(self.amounts["lost"])
        return [
            f"{self.channel} sees {across:.0f}° by {up:.0f}°, from {self.depths[0]:g} to "
            f"{self.depths[1]:g} m. It finds anyone of whom three joints are in clear view, in any "
            f"posture, with noise of σ = {noise} m. It loses each for {lost} of the time."
        ]


class _Detecting(Tracking):
    """A detector during one test."""

    def __init__(self, detector: PeopleDetector, stage: Stage) -> None:
        super().__init__(detector, stage)
        self._misses, self._alarm_rate = self.drawn["misses"], self.drawn["false_alarms"]
        self._chance, self._haunting = (Random(f"{self.seed}/{it}") for it in ("misses", "alarms"))
        self._alarms: dict[int, tuple[float, Floats]] = {}  # each one's end and place
        self._numbered = len(detector.people)  # alarms are numbered after the people
        self._next_alarm = self._wait()

    def measure(self) -> Plain:
        points, rows = self.layout.points(self.sight.poses()[0]), self.layout.rows
        seen = self.found(points - self.sight.origin)
        bodies = {at: points[rows[at]] for at in seen if self._chance.random() >= self._misses}
        alarms = self._false_alarms()
        self.count(len(bodies), len(alarms))
        bodies |= alarms
        ids = self.identities.assign({at: body[0] for at, body in bodies.items()}, self.stage.now)
        if bodies and self.tracker.frame != WORLD:
            frame = self.sight.pose_of(self.tracker.frame)
            bodies = {at: (body - frame[:3]).dot(frame.rotation) for at, body in bodies.items()}
        detections = []
        for at in sorted(bodies, key=lambda at: int(ids[at][1:])):
            low, high = bodies[at].min(axis=0), bodies[at].max(axis=0)
            middle = self.jittered((low + high) / 2)
            detections.append(Detection(ids[at], middle, high - low + 2 * _FLESH))
        return self.message(self.header(), detections)

    def in_view(self, rays: Floats) -> list[bool]:
        """By bearing, elevation and distance, which also serves a lidar that sees all round."""
        (across, up), (nearest, furthest) = self.tracker.field_of_view, self.tracker.depths
        x, y, z = rays.dot(self.sight.axes).T
        level = np.hypot(x, y)
        distance = np.hypot(level, z)
        inside = (abs(np.arctan2(y, x)) <= across / 2) & (abs(np.arctan2(z, level)) <= up / 2)
        return (inside & (nearest <= distance) & (distance <= furthest)).tolist()

    def _false_alarms(self) -> dict[int, Floats]:
        """Two corners of each, in the world."""
        now, uniform = self.stage.now, self._haunting.uniform
        while self._next_alarm <= now:
            bearing = uniform(-0.5, 0.5) * self.tracker.field_of_view[0]
            way = self.sight.axes.dot([cos(bearing), sin(bearing), 0.0])
            place = self.sight.origin + way * uniform(*self.tracker.depths)
            place[2] = _STANDING[2] / 2
            corners = place + np.outer([-1, 1], _STANDING / 2 - _FLESH)
            self._alarms[self._numbered] = now + uniform(*_ALARM_SECONDS), corners
            self._numbered += 1
            self._next_alarm += self._wait()
        self._alarms = {at: alarm for at, alarm in self._alarms.items() if alarm[0] > now}
        return {at: corners for at, (_, corners) in self._alarms.items()}

    def _wait(self) -> float:
        return self._haunting.expovariate(self._alarm_rate) if self._alarm_rate else inf
