"""Telling from the world's own state which kinds of encounter really happen."""

from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping
from math import dist, hypot

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.people import Actor
from cdv_bench.parts.ways.floor import Floor, Spot
from cdv_bench.parts.ways.site import site_of
from cdv_bench.parts.ways.walker import Other
from cdv_bench.sim.stage import Stage

KINDS = ("head-on", "crossing", "overtaking", "blind corner", "doorway")
MOVING = 0.05  # m/s: a robot that is slower has no direction
_WALKING = 0.25  # m/s
_PERIOD = 0.2  # s between looks
_MEMORY = 10  # looks: a robot that has just stopped for someone still counts as on its way
_NEAR, _APART = 1.0, 1.5  # m from the robot's outline to a person's middle: met, and parted again
_ALONG = 0.71  # cosine: ways within 45° of each other are the same, or opposite
_DOOR = 1.3  # m: the widest gap that is a doorway
_THRESHOLD = 0.7  # m to each side of a doorway, at one of which the floor has widened
_WIDENS = 0.5  # m


def left_of(way: Floats) -> Floats:
    return np.array([-way[1], way[0]])


def is_doorway(floor: Floor, place: Floats, ahead: Floats) -> bool:
    """Whether someone who goes this way has a gap here that is narrow, and soon widens."""
    left = left_of(ahead)

    def width(at: Floats) -> float:
        return floor.run(at, left, 0.0, 2 * _DOOR) + floor.run(at, -left, 0.0, 2 * _DOOR)

    if not 0 < (gap := width(place)) <= _DOOR:
        return False
    return any(width(place + side * ahead) > gap + _WIDENS for side in (_THRESHOLD, -_THRESHOLD))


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
                self._met[name] = kinds[0]
                self._untold += ((name, kind) for kind in kinds if kind in self._kinds)
        if self._untold:  # one at a time, so that each is sampled with its own person's attention
            name, kind = self._untold.popleft()
            self._stage.set("encounter_attentive", self._actors[name].attentive)
            self._stage.record("encounter", kind, name)
            self.counts[kind] += 1

    def _new_kinds(self, name: str) -> list[str]:
        kinds = self._kinds_of(name)
        first, last = next(kinds, None), self._met.get(name)
        is_new = not last or first == "overtaking" != last
        return [first, *kinds] if first and is_new else []

    def _kinds_of(self, name: str) -> Iterator[str]:
        person, here = self._people[name], np.array(self._robot.place)
        travel, velocity = here - self._past[0][0], np.array(person.velocity)
        speed, pace = hypot(*travel) / (_PERIOD * max(len(self._past) - 1, 1)), hypot(*velocity)
        if speed < MOVING or pace < _WALKING:
            return
        if not self._site.screens.is_open(self._robot.place, person.place):
            return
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
        # Walls can be thin, so the line between the two is tried every few centimetres.
        between = here + np.arange(-0.3, hypot(*way) + 0.3, 0.08)[:, None] * way / hypot(*way)
        if any(is_doorway(screens, place, ahead) for place in between):
            yield "doorway"
