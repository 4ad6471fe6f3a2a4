"""Ready encounters: someone of a crowd is sent to meet the robot, wherever it is going."""

from collections.abc import Callable, Iterator, Sequence
from math import dist, hypot
from typing import NamedTuple

import numpy as np

from cdv_bench.check.sources import event, signal
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.cover.functional import Cross, Point
from cdv_bench.generate.actions import Action
from cdv_bench.generate.domains import Range
from cdv_bench.parts.crowd import PACE, Crowd
from cdv_bench.parts.people import Actor
from cdv_bench.parts.ways.floor import ARMS, Spot
from cdv_bench.parts.ways.landmarks import left_of
from cdv_bench.parts.ways.lookouts import AT_ENTRY, HURRY, Lookouts
from cdv_bench.parts.ways.meetings import KINDS, MOVING, Witness
from cdv_bench.parts.ways.site import site_of
from cdv_bench.parts.ways.walker import Other
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

_GETTING_READY = 1.0  # s that they lose in starting, stopping and turning round
_LOOK = 0.25  # s between looks at the robot
_FURTHEST = 12.0  # m ahead of the robot that a meeting can be
_SPACING = 0.1  # m between the meeting places that are tried
_ASTRAY = 0.8  # m by which the robot may be set to miss the place before another is chosen
_BEND = 0.3  # m that scenery may add to the way through a meeting, which is timed as straight
_QUICKER = 0.5  # m/s by which someone who overtakes is at least quicker than the robot
_PASSING = 0.45  # m from the robot's outline to the middle of someone who overtakes it
_RUN_UP = 1.5  # m to the meeting, and on from it, where the floor allows
_SHORTEST_RUN_UP = 0.7  # m: any nearer, and someone who waits beside the robot's path is on it
_POSTING = 4  # looks between two choices of the doorways or corners at which people wait


class Encounters(Part["Director"]):
    """Actions that bring someone of a `crowd` up to the robot, and coverage of what came of it.

    Args:
        crowd: Who takes part. It must come earlier in the bench's parts.
        kinds: Any of `head-on`, `crossing`, `overtaking`, `blind corner` and `doorway`.
        patience: The seconds for which an action looks for its chance.

    Attributes:
        actions: `meet KIND`, with the draws `pace` (m/s), `early` (s) and `offset` (m).
        coverage: The encounters that happened, staged or not, and those by attentiveness.
    """

    events = ("encounter",)
    signals = ("encounter_attentive",)

    def __init__(
        self, crowd: Crowd, *, kinds: Sequence[str] = KINDS, patience: float = 20.0
    ) -> None:
        if not isinstance(crowd, Crowd) or isinstance(kinds, str) or not kinds:
            raise InputError("Encounters takes a Crowd, and a list of kinds", self.where)
        for kind in (kind for kind in kinds if kind not in KINDS):
            raise unknown("kind of encounter", str(kind), KINDS, self.where)
        if not patience > 0:
            raise InputError(f"patience is above zero, in seconds, not {patience}", self.where)
        self.crowd, self.kinds, self.patience = crowd, tuple(kinds), patience

        def meet(stage: Stage, kind: str, pace: float, early: float, offset: float) -> None:
            stage[self].meet(kind, pace, early, offset)

        draws = {"pace": PACE, "early": Range(-0.3, 1.0), "offset": Range(-0.3, 0.3)}
        self.actions = [Action("meet {kind}", meet, values={"kind": self.kinds}, draws=draws)]
        met = event("encounter")
        kind_met = Point("encounter", bins={k: event("encounter", k) for k in self.kinds}, at=met)
        labels = {"attentive" if value else "blind": int(value) for value in crowd.attentions}
        attention = Point("attention", signal("encounter_attentive"), labels)
        self.coverage = [kind_met, Cross("encounter_by_attention", kind_met, attention, at=met)]

    def start(self, stage: Stage) -> "Director":
        return Director(self, stage)


class _Plan(NamedTuple):
    """Someone waits at `entry`, and goes through the `route`, whose first place is the meeting."""

    model: str
    meeting: Floats
    entry: Spot
    route: list[Spot]
    pace: float
    seconds: float  # from the entry to the meeting


class Director:
    """The encounters of one test. People always walk to their places: to appear there would give
    them speeds and distances that no robot could answer for."""

    def __init__(self, encounters: Encounters, stage: Stage) -> None:
        self._stage, self._patience = stage, encounters.patience
        self._crowd, self._site = stage[encounters.crowd], site_of(stage.world)
        self._robot = Other(stage, self._site.robots[encounters.crowd.robot], False)
        self._floor = self._site.floor()
        self._witness = Witness(stage, self._robot, self._crowd.actors, encounters.kinds)

    def meet(self, kind: str, pace: float, early: float, offset: float) -> None:
        """Block until the robot has had an encounter of this kind, or patience has run out.

        Someone aims to be at the meeting `early` seconds before it, and `offset` m to its left.
        """
        stage, deadline = self._stage, self._stage.now + self._patience
        before = self._witness.counts[kind]

        def is_wanted() -> bool:
            return stage.now < deadline and self._witness.counts[kind] == before

        if kind in ("doorway", "blind corner"):
            crowd = self._crowd
            lookouts = Lookouts(self._site, self._robot, crowd.actors, crowd.engaged, kind, offset)
            self._lie_in_wait(lookouts, pace, early, is_wanted)
        while is_wanted():
            if plan := self._plan(kind, pace, early, offset):
                actor = self._crowd.actors[plan.model]
                self._crowd.engaged.add(plan.model)
                if self._get_ready(actor, plan, early, deadline):
                    actor.walk(plan.route, plan.pace)
                self._crowd.engaged.remove(plan.model)
            stage.sleep(2 * _LOOK)

    def _lie_in_wait(
        self, lookouts: Lookouts, pace: float, early: float, is_wanted: Callable[[], bool]
    ) -> None:
        looks = 0
        while is_wanted():
            lookouts.cue(pace, early + _LOOK)
            if (looks := looks + 1) % _POSTING == 1:
                lookouts.post()
            self._stage.sleep(_LOOK)
        lookouts.dismiss()
        while not lookouts.release():
            self._stage.sleep(_LOOK)

    def _get_ready(self, actor: Actor, plan: _Plan, early: float, deadline: float) -> bool:
        """Wait at the entry for the cue. False if they are late, or the robot goes another way."""
        actor.walk(plan.entry, HURRY, wait=False)
        while self._stage.now < deadline:
            velocity, way = np.array(self._robot.velocity), plan.meeting - self._robot.place
            is_ready = dist(actor.position()[:2], plan.entry) < AT_ENTRY
            if (speed := hypot(*velocity)) > MOVING:
                ahead, aside = way @ velocity / speed, way @ left_of(velocity) / speed
                if ahead < 0 or abs(aside) > _ASTRAY + ahead / 4:
                    return False
                if is_ready and ahead / speed <= plan.seconds + early + _LOOK:
                    return True
            elif is_ready and hypot(*way) < _RUN_UP:  # it may have stopped for this very person
                return True
            self._stage.sleep(_LOOK)
        return False

    def _plan(self, kind: str, pace: float, early: float, offset: float) -> _Plan | None:
        """The first meeting on the robot's present line for which someone can be in time."""
        velocity, start = np.array(self._robot.velocity), np.array(self._robot.place)
        if (speed := hypot(*velocity)) <= MOVING:
            return None
        ahead = velocity / speed
        pace = max(pace, speed + _QUICKER) if kind == "overtaking" else pace
        free = self._floor.run(start, ahead, 0.0, min(_FURTHEST, speed * self._patience + _RUN_UP))
        places = {
            model: actor.position()[:2].tolist()
            for model, actor in self._crowd.actors.items()
            if model not in self._crowd.engaged
        }
        for length in np.arange(_SPACING, free - self._robot.radius, _SPACING) if places else ():
            meeting = start + length * ahead
            for entry, *route in self._ways(kind, meeting, ahead, offset):
                seconds = dist(entry, route[0]) / pace
                model = min(places, key=lambda model: dist(places[model], entry))
                spare = HURRY * (length / speed - seconds - early - _GETTING_READY)
                if (
                    dist(places[model], entry) <= spare
                    and self._floor.room_at(np.array([entry, *route])).min() >= ARMS
                    and self._floor.length(places[model], entry) <= spare
                    and self._floor.length(entry, *route)
                    < sum(map(dist, [entry, *route], route)) + _BEND
                ):
                    return _Plan(model, meeting, entry, route, pace, seconds)
        return None

    def _ways(
        self, kind: str, meeting: Floats, ahead: Floats, offset: float
    ) -> Iterator[list[Spot]]:
        """For a meeting of this kind here: each entry that there could be, with its route."""
        floor, left = self._floor, left_of(ahead)

        def towards(way: Floats, start: Floats = meeting) -> Floats:
            return start + way * max(floor.run(start, way, ARMS, _RUN_UP) - floor.grid.cell, 0.0)

        ways: list[tuple[Floats, ...]] = []
        if kind == "head-on":
            middle = meeting + offset * left
            ways.append((towards(ahead, middle), middle, towards(-ahead, middle)))
        for side in (left, -left) if offset >= 0 else (-left, left):
            if kind == "crossing":
                ways.append((towards(side), meeting, towards(-side)))
            elif kind == "overtaking":
                beside = meeting + side * (self._robot.radius + _PASSING + abs(offset) / 2)
                ways.append((towards(-ahead, beside), beside, towards(ahead, beside)))
        for way in ways:
            if dist(way[0], way[1]) >= _SHORTEST_RUN_UP:
                yield [spot.tolist() for spot in way]
