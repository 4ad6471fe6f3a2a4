"""The part that reports people's skeletons as a camera and its pose estimator would."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from math import degrees, inf, pi, radians, tan
from operator import and_
from random import Random

import numpy as np

from cdv_bench.check import geometry
from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.generate.domains import Domain, Seed
from cdv_bench.parts.amounts import amount_text, most_of
from cdv_bench.parts.faults import Delay, Dropout, Fault, Injection, Send, array_stream
from cdv_bench.parts.people import Person
from cdv_bench.parts.sensors import Periodic
from cdv_bench.parts.tracking.identities import SWAP_RANGE, Identities
from cdv_bench.parts.tracking.keypoints import KEYPOINTS, Layout
from cdv_bench.parts.tracking.messages import BY_TYPE, TRANSFORMS, Form, Skeleton, ids_list
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage

WORLD = "world"
_TRACKED = "/humans/bodies/tracked"  # REP 155's
FIELD_OF_VIEW = (radians(87), radians(58))  # that of a common depth camera
_LONGEST_LOSS = 1.0  # s: longer than the usual memory, so that some losses end in a new id
_FEWEST_KEYPOINTS = 3  # no estimator finds a person in a lone hand


class BodyTracker(Periodic):
    """People's skeletons, as seen from a camera. What is hidden or out of view is left out.

    The channel's type chooses the message: `geometry_msgs/PoseArray`,
    `visualization_msgs/MarkerArray`, or `tf2_msgs/TFMessage` for the frames of REP 155. The
    signals `CHANNEL.bodies`, `.keypoints` and `.swapped` count what the last picture had, and the
    exchanges of ids so far. Each amount is a number, or a domain to draw one from.

    Args:
        channel: Where it sends.
        camera: A link. It looks along x, with z up.
        people: Whom it can track.
        frame: The link that poses are given in, or "world". By default it is the camera.
        keypoints: Those to report, by their names in REP 155.
        field_of_view: Across and up, in radians.
        range_min, range_max: The depths that it sees, in metres.
        latency: The seconds from a picture to its message, which keeps the picture's stamp.
        noise: The standard deviation of each coordinate, in metres.
        lost: The share of the time that it misses each person, for at most 1 s at a time.
        memory: The seconds that someone can go unseen and keep their id.
        swaps: The chance that two people exchange ids, each time that they come within 1 m.
        rate, faults: As for `Periodic`.
    """

    counted: Sequence[str] = ("bodies", "keypoints", "swapped")  # its signals
    widest = pi  # its field of view is less than this
    messages: Mapping[str, Form] = BY_TYPE

    def __init__(
        self,
        channel: str,
        camera: str,
        people: Person | Sequence[Person],
        *,
        frame: str | None = None,
        keypoints: Sequence[str] = KEYPOINTS,
        field_of_view: tuple[float, float] = FIELD_OF_VIEW,
        range_min: float = 0.3,
        range_max: float = 6.0,
        latency: Amount = 0.0,
        noise: Amount = 0.0,
        lost: Amount = 0.0,
        memory: float = 0.5,
        swaps: Amount = 0.0,
        rate: float = 30.0,
        faults: Sequence[Fault] = (),
    ) -> None:
        late = [Delay(latency, name="lag")] if most_of(latency) else []
        super().__init__(channel, rate=rate, faults=[*faults, *late])
        self.people = list(people) if isinstance(people, Sequence) else [people]
        self.camera, self.frame, self.keypoints = camera, frame or camera, keypoints
        self.field_of_view, self.depths, self.memory = field_of_view, (range_min, range_max), memory
        self.amounts = {"jitter": noise, "lost": lost, "swaps": swaps}
        self.loss = Dropout(lost, longest=_LONGEST_LOSS)
        self._check()
        # So that a wrong name is found before any test runs.
        self.reads = [
            geometry.frame(link).x for link in {camera: 0, self.frame: 0} if link != WORLD
        ]
        self.counts = [f"{channel}.{name}" for name in self.counted]
        self.signals = [*self.signals, *self.counts]
        self.draw(self.amounts)
        self.assumptions = [*self.described(), *self.assumptions]

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        return Tracking(self, stage).measure

    def start(self, stage: Stage) -> Send:
        self.measured = self.messages[kind := self.message_type(stage)].measured
        if kind == TRANSFORMS and stage.open_peer and find_spec("hri_msgs"):
            announce = stage.open_peer().advertise(_TRACKED, "hri_msgs/IdsList")
            stage.subscribe(self.channel, lambda message: announce(ids_list(message)))
        return super().start(stage)

    def draw(self, amounts: Mapping[str, Amount]) -> None:
        """Add `amounts` by name. Those that are domains are drawn for each test."""
        self.amounts = {**self.amounts, **amounts}
        drawn = {f"{self.channel}.{k}": v for k, v in amounts.items() if isinstance(v, Domain)}
        seeded = {f"{self.channel}.seed": Seed()} if any(map(most_of, amounts.values())) else {}
        self.draws = {**self.draws, **drawn, **seeded}

    def message_type(self, stage: Stage) -> str:
        """That of its channel, which must be one that it can send."""
        channel = stage.bus[self.channel].channel
        name = channel.short_type
        if name not in self.messages or channel.field:
            cause = f"a {type(self).__name__} sends whole messages of {', '.join(self.messages)}"
            raise InputError(f"{cause}, which {self.channel!r} does not carry", self.where)
        return name

    def _check(self) -> None:
        for name in self.keypoints:
            if name not in KEYPOINTS:
                raise unknown("keypoint", name, KEYPOINTS, self.where)
        view, (nearest, furthest) = self.field_of_view, self.depths
        are_people = self.people and all(isinstance(person, Person) for person in self.people)
        is_view = np.shape(view) == (2,) and all(0 < angle < self.widest for angle in view)
        needs = {
            "a list of the Persons to track": are_people,
            "some keypoints": self.keypoints,
            "a link for its camera": self.camera != WORLD,
            f"a field_of_view of two angles, in radians and under {self.widest:.2f}": is_view,
            "0 < range_min < range_max": 0 < nearest < furthest < inf,
            "a memory of 0 s or more": self.memory >= 0,
            "a chance of swaps from 0 to 1": most_of(self.amounts["swaps"]) <= 1,
        }
        self.require(needs)

    def described(self) -> list[str]:
        """What the report says that it sees."""
        across, up = map(degrees, self.field_of_view)
        noise, lost, swaps = map(amount_text, self.amounts.values())
        return [
            f"{self.channel} sees {across:.0f}° by {up:.0f}°, from {self.depths[0]:g} to "
            f"{self.depths[1]:g} m. It reports each keypoint that is in clear view or hidden only "
            "by its own body, and never a person who is not there.",
            f"{self.channel} has noise of σ = {noise} m on positions and none on orientations. It "
            f"misses a person for a share of {lost} of the time, and exchanges the ids of two "
            f"within {SWAP_RANGE:g} m with a chance of {swaps}.",
        ]


def _posed_links(tracker: BodyTracker, stage: Stage, person: Person) -> list[str]:
    inputs = set(stage.world.inputs)
    posed = [link for link, puppet in person.links.items() if puppet.columns[0] in inputs]
    if not posed:
        raise InputError(f"the Person {person.model!r} is not in the parts", tracker.where)
    return posed


class Tracking:
    """A tracker during one test."""

    def __init__(self, tracker: BodyTracker, stage: Stage) -> None:
        self.tracker, self.stage = tracker, stage
        self.message = tracker.messages[tracker.message_type(stage)].make
        channel, amounts = tracker.channel, tracker.amounts.items()
        self.drawn = {name: stage.draws.get(f"{channel}.{name}", given) for name, given in amounts}
        self._noise, lost, swaps = self.drawn["jitter"], self.drawn["lost"], self.drawn["swaps"]
        self.seed = seed = stage.draws.get(f"{channel}.seed")
        posed = [(person, _posed_links(tracker, stage, person)) for person in tracker.people]
        models = [[f"{person.model}/{link}" for link in links] for person, links in posed]
        self.sight = stage.world.sight(tracker.camera, models)
        self.layout = Layout([links for _, links in posed])
        self._wanted = [[name in tracker.keypoints for name in own] for own in self.layout.names]
        self._is_missed = [False] * len(posed)
        for number in range(len(posed) if lost else 0):
            random = Random(f"{seed}/lost/{number}")
            miss = partial(self._is_missed.__setitem__, number)
            tracker.loss.wrap(_unused, Injection(stage, lost, random, miss))
        self.identities = Identities(tracker.memory, swaps, Random(f"{seed}/swaps"))
        self._normal = array_stream(Random(f"{seed}/noise")).normal
        # A point is in view if its part along each of these inward normals is at least that far.
        across, up = (tan(angle / 2) for angle in tracker.field_of_view)
        sides = [(across, 1, 0), (across, -1, 0), (up, 0, 1), (up, 0, -1), (1, 0, 0), (-1, 0, 0)]
        self._normals = np.array(sides, float).T
        self._at_least = np.array([0, 0, 0, 0, tracker.depths[0], -tracker.depths[1]])
        self._counts: tuple[int, ...] = ()

    def measure(self) -> Plain:
        tracker, stage, layout = self.tracker, self.stage, self.layout
        rows = layout.rows
        positions, quaternions = self.sight.poses()
        points, turns = layout.points(positions), layout.turns(quaternions)
        found = self.found(points - self.sight.origin)
        ids = self.identities.assign({at: points[rows[at].start] for at in found}, stage.now)
        points = self.jittered(points)
        # In the order of their ids, since the bench's own order would tell who is who.
        skeletons = [
            Skeleton(ids[at], layout.names[at], found[at], points[rows[at]], turns[rows[at]])
            for at in sorted(found, key=lambda at: int(ids[at][1:]))
        ]
        if tracker.frame != WORLD:
            frame = self.sight.pose_of(tracker.frame)
            skeletons = [skeleton.within(frame) for skeleton in skeletons]
        self.count(len(found), sum(map(sum, found.values())), self.identities.swapped)
        return self.message(self.header(), skeletons)

    def jittered(self, points: Floats) -> Floats:
        return points + self._normal(0.0, self._noise, points.shape) if self._noise else points

    def count(self, *counts: int) -> None:
        """Set the tracker's signals."""
        if counts != self._counts:
            self._counts = counts
            for name, count in zip(self.tracker.counts, counts, strict=True):
                self.stage.set(name, count)

    def header(self) -> Plain:
        return {"stamp": self.stage.now, "frame_id": self.tracker.frame.rpartition("/")[2]}

    def in_view(self, rays: Floats) -> list[bool]:
        """For each ray from the camera, whether its end is within the field of view."""
        inside = rays.dot(self.sight.axes.dot(self._normals)) >= self._at_least
        return np.logical_and.reduce(inside, 1).tolist()

    def found(self, rays: Floats) -> dict[int, list[bool]]:
        """For each person who is found, which of their keypoints are reported."""
        in_view = self.in_view(rays)
        found = {}
        for number, rows in enumerate(self.layout.rows):
            if not self._is_missed[number] and any(in_view[rows]):
                seen = list(map(and_, in_view[rows], self.sight.is_clear(number, rays[rows])))
                if sum(seen) >= min(_FEWEST_KEYPOINTS, len(seen)):
                    found[number] = list(map(and_, seen, self._wanted[number]))
        return found


def _unused(reading: Plain) -> None:
    """Only the timing of a loss is taken from `Dropout`."""
