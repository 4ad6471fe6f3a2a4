"""People who wait behind the doorways or corners that a robot may come to next.

A robot turns into a doorway too late for anyone to get there, so they go to several beforehand.
"""

from collections.abc import Iterator, Mapping
from itertools import compress
from math import dist, hypot, inf
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.people import Actor
from cdv_bench.parts.ways.floor import ARMS, Spot
from cdv_bench.parts.ways.landmarks import COMPASS, THROUGH, Landmark, left_of
from cdv_bench.parts.ways.meetings import MOVING
from cdv_bench.parts.ways.site import Site
from cdv_bench.parts.ways.walker import Other

HURRY = 1.6  # m/s at which people go to where they will set off from
AT_ENTRY = 0.4  # m: near enough to set off, without coming to a stand first
_MOST = 4  # people who wait at once: the rest of a crowd goes on wandering
_CONSIDERED = 8  # places, since each costs a search for the robot's way to it
_TURN = 3.0  # m that are added to the way to a place that lies straight behind the robot
_KEPT = 1.0  # m in favour of a place that somebody has been sent to, so that they do not dither
_BERTH = 0.6  # m from a corner at which people and robots go round it
_BEHIND = (0.8, 1.2)  # m from a corner at which someone may wait
_VIEW = 1.2  # m before the meeting, from where the robot must not yet see who waits
# Metres beyond a doorway and to its side. Out of sight is best: someone who stood in view would put
# a robot off, or see it coming and never set out, unless they were well back.
_BY_THE_DOOR = [
    (beyond, side * aside)
    for beyond, aside in ((0.5, 1.1), (1.5, 0.0), (1.3, 0.7), (0.7, 0.7), (0.7, 0.0))
    for side in (1, -1)
]
_SHORT_OF = 0.5  # m from the robot's outline to the meeting, when the person should be there
_MISS = {"doorway": 0.7, "blind corner": 1.3}  # m by which the robot's line may miss the meeting
_ONWARDS = 1.5  # m that they walk on from the meeting, where the floor allows


class _Post(NamedTuple):
    landmark: int
    entry: Spot
    meeting: Floats
    through: Floats | None  # the way that the robot would go through a doorway


class Lookouts:
    """Those who wait for one encounter of a `kind`. They are in `engaged` for as long."""

    def __init__(
        self,
        site: Site,
        robot: Other,
        actors: Mapping[str, Actor],
        engaged: set[str],
        kind: str,
        offset: float,
    ) -> None:
        self._floor, self._screens, self._robot = site.floor(), site.screens, robot
        self._actors, self._engaged, self._kind, self._offset = actors, engaged, kind, offset
        marks = site.doorways if kind == "doorway" else site.corners
        meetings = [place if kind == "doorway" else place + _BERTH * way for place, way in marks]
        are_reached = self._floor.are_reached(robot.place, [spot.tolist() for spot in meetings])
        self._landmarks = list(compress(marks, are_reached))
        self._meetings = np.array(list(compress(meetings, are_reached))).reshape(-1, 2)
        self._posts: dict[str, _Post] = {}
        self._sent: set[str] = set()

    def post(self) -> None:
        """Send people to the likeliest places at which they can be before the robot."""
        self.release()
        if (speed := hypot(*self._robot.velocity)) <= MOVING and self._posts:
            return
        free = [name for name in self._actors if name in self._posts or name not in self._engaged]
        places = {name: self._actors[name].position()[:2].tolist() for name in free}
        posts: dict[str, _Post] = {}
        for length, post in self._chances():
            if not places or len(posts) == _MOST:
                break
            if any(dist(post.entry, other.entry) < 2 * AT_ENTRY for other in posts.values()):
                continue
            name = next((name for name in places if self._posts.get(name) is post), None)
            if not name:
                nearest = sorted(places, key=lambda name: dist(places[name], post.entry))[:_MOST]
                walks = {name: self._floor.length(places[name], post.entry) for name in nearest}
                name = min(walks, key=walks.__getitem__)
                if not walks[name] / HURRY < length / max(speed, MOVING):
                    continue
            actor, posts[name] = self._actors[name], post
            is_idle = not actor.is_walking and dist(places[name], post.entry) > AT_ENTRY
            if self._posts.get(name) is not post or is_idle:
                actor.walk(post.entry, HURRY, wait=False)
            del places[name]
        self.dismiss()
        self._posts = posts
        self._engaged.update(posts)

    def cue(self, pace: float, early: float) -> None:
        """Send out whoever the robot is coming to, to be there `early` seconds before it."""
        velocity, robot = np.array(self._robot.velocity), np.array(self._robot.place)
        if (speed := hypot(*velocity)) <= MOVING:
            return
        ahead = velocity / speed
        for name, (_, entry, meeting, through) in self._posts.items():
            way, place = meeting - robot, self._actors[name].position()[:2]
            seconds = dist(place, meeting) / pace + early
            if (
                dist(place, entry) < 2 * AT_ENTRY
                and 0 < way @ ahead < speed * seconds + self._robot.radius + _SHORT_OF
                and abs(way @ left_of(ahead)) < _MISS[self._kind]
                and (through is None or through @ ahead > THROUGH)
                and self._screens.is_open(self._robot.place, meeting.tolist())
            ):
                # Towards where the robot will then be, or else where it would be had it stopped.
                back = robot + ahead * min(speed * seconds, way @ ahead / 2) - meeting
                back /= hypot(*back)
                onwards = self._floor.run(meeting, back, ARMS / 2, _ONWARDS + ARMS) - ARMS
                route = [meeting.tolist(), (meeting + back * max(onwards, 0.0)).tolist()]
                if self._floor.length(place.tolist(), *route) < inf:
                    self._actors[name].walk(route, pace, wait=False)
                    self._sent.add(name)
                    del self._posts[name]
                    return

    def release(self) -> bool:
        """Let those who were sent out and have finished go. False if somebody has not."""
        done = {name for name in self._sent if not self._actors[name].is_walking}
        self._engaged.difference_update(done)
        self._sent -= done
        return not self._sent

    def dismiss(self) -> None:
        """Let those who are still waiting go."""
        self._engaged.difference_update(self._posts)
        self._posts = {}

    def _chances(self) -> Iterator[tuple[float, _Post]]:
        """The likeliest first, each with the length of the robot's way to it."""
        robot, velocity = self._robot.place, np.array(self._robot.velocity)
        ahead = velocity / max(hypot(*velocity), MOVING)
        kept = {post.landmark: post for post in self._posts.values()}
        ways, chances = self._meetings - robot, []
        for index in np.argsort(np.hypot(*ways.T) - ways @ ahead / 2)[:_CONSIDERED].tolist():
            mark, meeting = self._landmarks[index], self._meetings[index]
            if not (corners := self._floor.route(robot, meeting.tolist())):
                continue
            points = np.array([robot, *corners])
            lengths = np.hypot(*np.diff(points, axis=0).T)
            marks = np.append(0.0, lengths.cumsum())
            view = np.array([np.interp(marks[-1] - _VIEW, marks, axis) for axis in points.T])
            turn = (1 - ahead @ (points[1] - points[0]) / (lengths[0] or 1.0)) / 2
            cost = marks[-1] + _TURN * turn - _KEPT * (index in kept)
            chances.append((cost, index, marks[-1], mark, meeting, view))
        for _, index, length, mark, meeting, view in sorted(chances):
            through = None
            if self._kind == "doorway":
                through = mark.way if mark.way @ (meeting - view) > 0 else -mark.way
            if (post := kept.get(index)) and self._is_behind(post, view):
                yield length, post
                continue
            for entry in self._entries(mark, meeting, through):
                post = _Post(index, entry.tolist(), meeting, through)
                if self._floor.room_at(entry) >= ARMS and self._is_behind(post, view):
                    yield length, post
                    break

    def _entries(self, mark: Landmark, meeting: Floats, through: Floats | None) -> Floats:
        """Where someone might wait, the best first."""
        if through is None:
            entries = np.concatenate([mark.place + far * COMPASS[::3] for far in _BEHIND])
            return entries[np.argsort(np.hypot(*(entries - meeting).T), kind="stable")]
        side = left_of(through) * (1 if self._offset >= 0 else -1)
        return meeting + np.array(_BY_THE_DOOR) @ np.array([through, side])

    def _is_behind(self, post: _Post, view: Floats) -> bool:
        """Whether the entry is on the far side for a robot at `view`, and leads to the meeting."""
        if post.through is not None:
            is_beyond = bool(post.through @ (post.meeting - view) > 0)
        else:
            is_beyond = not self._screens.is_open(view.tolist(), post.entry)
        # Someone beside a doorway first steps into line with it.
        goal = post.meeting if post.through is None else post.meeting + ARMS * post.through
        return is_beyond and self._floor.is_open(post.entry, goal.tolist())
