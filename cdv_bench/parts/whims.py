"""Ways in which a person does what they are told, but not as a robot's designer would hope."""

from collections.abc import Sequence
from math import dist

import numpy as np

from cdv_bench.core.errors import caller, unknown
from cdv_bench.generate.domains import Choice, Domain, Range, Sometimes
from cdv_bench.parts.ways.floor import Floor, Spot

HURRIES, CHANGES_MIND, COMES_BACK, LETS_GO = "hurries", "changes mind", "comes back", "lets go"
ON_FOOT = (HURRIES, CHANGES_MIND, COMES_BACK)
KINDS = (*ON_FOOT, LETS_GO)
WHEN = Range(0.1, 0.9, simplest=0.5)  # a share of a walk, or seconds of a shared grasp
HASTE = 2.0  # m/s: what ISO 13855 assumes of a hand, and as fast as people walk before they run
_RETREAT = 1.5  # m that they go back at most: out of a usual protective field, and in again


def whims_of(given: object) -> Domain | None:
    """What a person's whim is drawn from, for the argument `whims`."""
    if given is False or given in ([], ()):
        return None
    if given is True:
        return Sometimes(KINDS)
    if not isinstance(given, Choice):
        given = Sometimes(
            list(map(str, given)) if isinstance(given, list | tuple) else [str(given)]
        )
    for kind in given.classes:
        if kind is not False and kind not in KINDS:
            raise unknown("whim", str(kind), KINDS, caller())
    return given


def wayward(floor: Floor, start: Spot, route: Sequence[Spot], whim: str, when: float) -> list[Spot]:
    """The places of a walk in which they turn back once, and which still ends at its target.

    Someone who changes their mind does so after a share `when` of the way. Someone who comes back
    does so from the end, by that share of it. They keep to the floor that the walk itself takes.
    """
    corners, targets = [start], []  # with the place of each target among the corners
    for target in route:
        if not (leg := floor.route(corners[-1], target)):
            return list(route)  # for the walker to say what is wrong with it
        corners += leg
        targets.append(len(corners) - 1)
    marks = np.cumsum([0.0, *map(dist, corners, corners[1:])])
    xs, ys = np.array(corners).T
    way = when * marks[-1]
    turn = way if whim == CHANGES_MIND else marks[-1]
    there, back = (
        (float(np.interp(mark, marks, xs)), float(np.interp(mark, marks, ys)))
        for mark in (turn, turn - min(way, _RETREAT))
    )
    if floor.is_inside(there) or floor.is_inside(back):  # they set off from a seat
        return list(route)
    passed = sum(marks[at] < turn for at in targets)
    return [*route[:passed], there, back, *route[passed:]]
