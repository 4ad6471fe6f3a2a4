"""The corners and doorways of a floor, found from its shape alone."""

from math import dist
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.ways.floor import ARMS, Floor

# Unit vectors 7.5° apart: on the ring, that is too close for a wall to slip between two.
COMPASS = np.exp(2j * np.pi * np.arange(48) / 48).view(float).reshape(-1, 2)
THROUGH = 0.5  # cosine: a robot that heads over 60° off a doorway's axis is only passing by
_RING = 0.35  # m from a corner at which the floor is tried; a thinner thing hides nobody
_JUTS = 30  # points of the compass that are free round a corner: 225°, where a wall has 180°
_APART = 0.5  # m: corners that are nearer are the same one
_DOOR = 1.3  # m: the widest gap that is a doorway
_THRESHOLD = 0.7  # m to each side of a doorway, at one of which the floor has widened
_WIDENS = 0.5  # m
_LEADS = 0.8  # m of floor on both sides of a gap that leads somewhere, as a nook does not
_JAMB = 0.7  # m that a wall goes on beside a doorway, as a chair does not


class Landmark(NamedTuple):
    """A corner's tip and the way that it points, or a doorway's middle and a way through it."""

    place: Floats
    way: Floats


def left_of(way: Floats) -> Floats:
    return np.array([-way[1], way[0]])


def _is_doorway(floor: Floor, place: Floats, ahead: Floats) -> bool:
    """Whether someone who goes this way has a gap here that is narrow, and soon widens."""
    left = left_of(ahead)

    def width(at: Floats) -> float:
        return floor.run(at, left, 0.0, 2 * _DOOR) + floor.run(at, -left, 0.0, 2 * _DOOR)

    if not 0 < (gap := width(place)) <= _DOOR:
        return False
    return any(width(place + side * ahead) > gap + _WIDENS for side in (_THRESHOLD, -_THRESHOLD))


def corners_of(floor: Floor) -> list[Landmark]:
    """Where a solid juts out: the ends of walls, and the outer sides of bends."""
    grid, count = floor.grid, len(COMPASS)
    solid = np.pad(grid.blocked, 1, "edge")
    is_within = solid[:-2, 1:-1] & solid[2:, 1:-1] & solid[1:-1, :-2] & solid[1:-1, 2:]
    rims = np.argwhere(grid.blocked & ~is_within)
    places = np.add(grid.corner, (rims[:, ::-1] + 0.5) * grid.cell)
    is_free = [floor.room_at(places + _RING * way) >= grid.cell for way in COMPASS]
    run, widest, last = np.zeros((3, len(places)), dtype=int)
    for point in range(2 * count):  # twice round, since an arc may span the compass's start
        run = (run + 1) * is_free[point % count]
        last[run > widest] = point
        widest = np.maximum(widest, run)
    jutting = np.flatnonzero((widest >= _JUTS) & (widest < count))
    corners: list[Landmark] = []
    is_left = np.ones(len(jutting), dtype=bool)
    jutting = jutting[np.argsort(-widest[jutting], kind="stable")]
    tips = places[jutting]
    for number, rim in enumerate(jutting.tolist()):
        if is_left[number]:
            corners.append(Landmark(places[rim], COMPASS[(last[rim] - widest[rim] // 2) % count]))
            is_left &= np.hypot(*(tips - places[rim]).T) > _APART
    return corners


def doorways_of(floor: Floor, corners: list[Landmark]) -> list[Landmark]:
    """The gaps between the end of a wall and the nearest solid that it faces."""
    doorways: list[Landmark] = []
    lengths = np.arange(ARMS, _DOOR, floor.grid.cell / 2)
    for tip, outwards in corners:
        ways = COMPASS[COMPASS @ outwards > 0.5]
        is_solid = floor.room_at(tip + lengths[:, None, None] * ways) == 0
        if not is_solid.any():
            continue
        nearest = int(is_solid.any(axis=1).argmax())
        across = ways[is_solid[nearest]].sum(axis=0)
        across /= np.hypot(*across)
        middle = tip + across * lengths[nearest] / 2
        through = middle + np.outer((-_LEADS, 0.0, _LEADS), left_of(across))
        if (
            floor.room_at(through).min() >= ARMS
            and floor.room_at(tip - across * _JAMB) < ARMS / 2
            and _is_doorway(floor, middle, left_of(across))
            and all(dist(middle, other.place) > _APART for other in doorways)
        ):
            doorways.append(Landmark(middle, left_of(across)))
    return doorways
