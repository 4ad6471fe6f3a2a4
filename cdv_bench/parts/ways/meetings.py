"""Telling from the world's own state which kinds of encounter really happen."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise
from math import dist, hypot

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.people import Actor
from cdv_bench.parts.ways.floor import Spot
from cdv_bench.parts.ways.landmarks import THROUGH, left_of
from cdv_bench.parts.ways.site import site_of
from cdv_bench.parts.ways.walker import Other
from cdv_bench.sim.stage import Stage

KINDS = ("head-on", "crossing", "overtaking", "blind corner", "doorway")
MOVING = 0.05  # m/s: a robot that is slower has no direction
_WALKING = 0.25  # m/s
_PERIOD = 0.2  # s between looks
_MEMORY = 10  # looks: whoever has just stopped for the other still counts as on their way
_NEAR, _APART = 1.0, 1.5  # m from the robot's outline to a person's middle: met, and parted again
_LATELY = 0.1  # m of its track that tell a robot's direction: it may have turned on the spot
_SILL = 0.3  # m to each side of a doorway that are still in it
_ALONG = 0.71  # cosine: ways within 45° of each other are the same, or opposite


class Witness:
    """Records the event `encounter` when a walking person and a robot on its way come near.

    One meeting can be of several kinds, such as head-on and in a doorway. Each is recorded once.
    """

    def __init__(
        self, stage: Stage, robot: Other, actors: Mapping[str, Actor], kinds: Collection[str]
    ) -> None:
        self._stage, self._robot, self._actors, self._kinds = stage, robot, actors, kinds
        self._site = site_of(stage.world)
        self._people = {name: Other(stage, self._site.people[name], True) for name in actors}
        self._past: deque[tuple[Spot, dict[str, Spot]]] = deque(maxlen=_MEMORY)
        self.counts: Counter[str] = Counter()
        # Someone who came against the robot may turn and overtake it, without ever parting from it.
        self._met: dict[str, str] = {}  # with the first kind of the last meeting
        self._in_doorway: set[str] = set()  # those whose last meeting has been in one
        self._untold: deque[tuple[str, str]] = deque()
        stage.set("encounter_attentive", 0)
        stage.every(_PERIOD, self._look)

    def _look(self) -> None:
        here, radius = self._robot.place, self._robot.radius
        places = {name: person.place for name, person in self._people.items()}
        self._past.append((here, places))
        for name, place in places.items():
            if (gap := dist(here, place) - radius) > _APART:
                self._met.pop(name, None)
            elif gap < _NEAR and (kinds := self._new_kinds(name)):
                self._untold += ((name, kind) for kind in kinds if kind in self._kinds)
        if self._untold:  # one at a time, so that each is sampled with its own person's attention
            name, kind = self._untold.popleft()
            self._stage.set("encounter_attentive", self._actors[name].attentive)
            self._stage.record("encounter", kind, name)
            self.counts[kind] += 1

    def _new_kinds(self, name: str) -> list[str]:
        if not (kinds := list(self._kinds_of(name))):
            return []
        if not (last := self._met.get(name)) or kinds[0] == "overtaking" != last:
            self._met[name] = kinds[0]
            self._in_doorway.discard(name)
        else:  # two who have met may only then come to a doorway
            kinds = [kind for kind in kinds if kind == "doorway" and name not in self._in_doorway]
        if "doorway" in kinds:
            self._in_doorway.add(name)
        return kinds

    def _stride_of(self, name: str) -> Floats:
        """Their velocity, or what it was if they have just stopped in the middle of a walk."""
        velocity = np.array(self._people[name].velocity)
        if hypot(*velocity) < _WALKING and self._actors[name].is_walking:
            for (_, later), (_, earlier) in pairwise(reversed(self._past)):
                if dist(later[name], earlier[name]) >= _WALKING * _PERIOD:
                    return np.subtract(later[name], earlier[name]) / _PERIOD
        return velocity

    def _kinds_of(self, name: str) -> Iterator[str]:
        person, here = self._people[name], np.array(self._robot.place)
        travel, velocity = here - self._past[0][0], self._stride_of(name)
        speed, pace = hypot(*travel) / (_PERIOD * max(len(self._past) - 1, 1)), hypot(*velocity)
        if speed < MOVING or pace < _WALKING:
            return
        if not self._site.screens.is_open(self._robot.place, person.place):
            return
        tracks = (here - robot for robot, _ in reversed(self._past))
        travel = next((track for track in tracks if hypot(*track) > _LATELY), travel)
        ahead, way = travel / hypot(*travel), person.place - here
        cosine, is_ahead = ahead @ velocity / pace, way @ ahead > 0
        if cosine > _ALONG:
            robot_was, person_was = self._past[0][0], np.array(self._past[0][1][name])
            walked = person.place - person_was
            has_passed = is_ahead and (person_was - robot_was) @ ahead < 0
            if not (has_passed and walked @ ahead > _ALONG * hypot(*walked)):
                return
            yield "overtaking"
        elif not is_ahead or way @ (velocity - speed * ahead) >= 0:
            return
        elif cosine < -_ALONG:
            yield "head-on"
        elif (way @ left_of(ahead)) * (velocity @ left_of(ahead)) <= 0 or (
            abs(way @ left_of(ahead)) < self._robot.radius
        ):
            yield "crossing"
        else:
            return
        screens = self._site.screens
        if any(not screens.is_open(robot, places[name]) for robot, places in self._past):
            yield "blind corner"
        if self._has_doorway(here, ahead, way):
            yield "doorway"

    def _has_doorway(self, here: Floats, ahead: Floats, way: Floats) -> bool:
        """Whether the robot heads through a doorway that is between it and someone at `way`."""
        for middle, through in self._site.doorways:
            robot, person = (here - middle) @ through, (here + way - middle) @ through
            if (
                abs(ahead @ through) > THROUGH
                and min(robot, person) < _SILL
                and max(robot, person) > -_SILL
                and dist(here + way / 2, middle) < hypot(*way) / 2 + 2 * _SILL
            ):
                return True
        return False
