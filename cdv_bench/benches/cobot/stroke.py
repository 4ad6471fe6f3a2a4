"""A straight move in joint space, whose speed can be changed on the way."""

from collections.abc import Sequence
from itertools import pairwise
from math import hypot, sqrt
from typing import NamedTuple

ACCELERATION = 1.2  # m/s²: gentle, so that the tool's inertia is not taken for a contact
_SHORTEST = 1e-6  # m: even a move to where the arm is needs a direction
_INSTANT = 1e-3  # seconds: a stretch of the move that is shorter than this is not sent


class Corner(NamedTuple):
    """Where the acceleration changes: the time in s, the way gone in m and the speed in m/s."""

    time: float
    gone: float
    speed: float


def _way_to_stop(speed: float) -> float:
    """The metres in which the arm comes to rest from this speed, or gets up to it."""
    return speed**2 / (2 * ACCELERATION)


class Stroke:
    """From `start` to `goal`. A radian of way in joint space counts as `lever` metres."""

    def __init__(self, start: Sequence[float], goal: Sequence[float], lever: float) -> None:
        way = [to - at for at, to in zip(start, goal, strict=True)]
        self.length = max(lever * hypot(*way), _SHORTEST)
        self._start, self._per_metre = start, [turn / self.length for turn in way]
        self._corners = [Corner(0.0, 0.0, 0.0)]

    @property
    def ends(self) -> float:
        """The time at which the plan comes to rest."""
        return self._corners[-1].time

    @property
    def left(self) -> float:
        """The metres by which the plan stops short of the goal."""
        return self.length - self._corners[-1].gone

    def replan(self, now: float, limit: float, braking: float) -> list[dict[str, object]]:
        """The trajectory's points from `now` on, at up to `limit` m/s. Zero stops short.

        The arm slows down to a lower limit at `braking` m/s². That must be `ACCELERATION` or more,
        as every plan leaves just the room to stop at that rate.
        """
        here = self._at(now)
        self._corners = [here, *self._ahead_of(here, limit, braking)]
        *middle, last = self._corners
        kept = [b for a, b in pairwise(middle) if b.time - a.time > _INSTANT]
        return [
            {
                "positions": [
                    at + gone * rate for at, rate in zip(self._start, self._per_metre, strict=True)
                ],
                "velocities": [speed * rate for rate in self._per_metre],
                "time_from_start": time - now,
            }
            for time, gone, speed in [*kept, last._replace(time=last.time + _INSTANT)]
        ]

    def _at(self, now: float) -> Corner:
        for before, after in pairwise(self._corners):
            if now < after.time:
                elapsed = now - before.time
                gain = (after.speed - before.speed) * elapsed / (after.time - before.time)
                gone = before.gone + (before.speed + gain / 2) * elapsed
                return Corner(now, gone, before.speed + gain)
        return Corner(now, self._corners[-1].gone, 0.0)

    def _ahead_of(self, here: Corner, limit: float, braking: float) -> list[Corner]:
        time, gone, speed = here
        left = max(self.length - gone, 0.0)
        peak = min(limit, sqrt(ACCELERATION * (left + _way_to_stop(speed))))
        change = (peak - speed) / (ACCELERATION if peak > speed else -braking)
        changed = Corner(time + change, gone + (speed + peak) / 2 * change, peak)
        if peak == 0:
            return [changed]
        cruise = self.length - changed.gone - _way_to_stop(peak)
        cruised = Corner(changed.time + cruise / peak, changed.gone + cruise, peak)
        return [changed, cruised, Corner(cruised.time + peak / ACCELERATION, self.length, 0)]
