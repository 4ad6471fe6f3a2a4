"""How a body is set: its named postures, and the stance from which a hand can reach a point."""

from collections.abc import Iterator, Mapping
from math import atan2, hypot, pi, radians, remainder, sqrt

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.body.skeleton import (
    ANKLE,
    BACK,
    BEND,
    HEADING,
    HIP,
    MOST_BEND,
    SHIN,
    THIGH,
    TILT,
    UP,
    Trunk,
    X,
    Y,
    in_reach,
)

# The hips' way back and their height in metres, and the tilt and the bend in radians.
UPRIGHT = (0.0, HIP, 0.0, 0.0)
CROUCHED = (0.2, 0.42, radians(15), radians(20))
ON_THE_FLOOR = (0.55, 0.15, radians(-15), radians(25))
ON_THE_BACK = (0.79, 0.15, -pi / 2, 0.0)
ON_ALL_FOURS = (-0.55, 0.5, radians(55), radians(10))
ON_THE_FRONT = (-0.8, 0.15, pi / 2, 0.0)
_SEAT_TO_HIP = 0.09  # m

_SPARE = 0.02  # of the arm's length: people lean before their elbow is straight
_EASY_LEANS = np.radians(np.arange(0, 36, 2.5))  # for more than these, people would rather step
_LEANS = np.radians(np.arange(0, 71, 10))
_TURNS = np.linspace(0, 1, 5)  # shares of the way to facing the target
_DEPTHS = np.linspace(0, 1, 5)  # shares of a full crouch
_STAND_OFFS = np.arange(0.1, 0.91, 0.1)  # m from the target, after stepping
# What a radian of turn, a full crouch and a metre of stepping cost, beside a radian of lean
# squared. With these a person leans about 30° before they step, and crouches last.
_TURN_COST, _CROUCH_COST, _STEP_COST = 0.15, 1.0, 1.5


def posed(stance: Floats, posture: tuple[float, ...], scale: float) -> Floats:
    """The stance in the same place, in one of the postures above."""
    return np.concatenate([stance[:BACK], np.multiply(posture, (scale, scale, 1, 1))])


def crouched(depth: float) -> tuple[float, ...]:
    """The posture at a share of a full crouch."""
    return tuple(np.add(UPRIGHT, depth * np.subtract(CROUCHED, UPRIGHT)))


def seated(seat: float) -> tuple[float, ...]:
    """The posture on a seat of this height, with the shins upright if it is no lower than them."""
    up = seat + _SEAT_TO_HIP
    return sqrt(THIGH**2 - max(up - SHIN - ANKLE, 0.0) ** 2), up, radians(-10), radians(10)


def reaching(
    home: Floats, targets: Mapping[int, Floats], scale: float, on_feet: bool
) -> Floats | None:
    """The stance nearest to `home` from which each side's hand reaches its target, if any does."""
    for stances, costs in _candidates(home, np.mean([*targets.values()], axis=0), scale, on_feet):
        trunk = Trunk(stances, scale)
        hands = {side: trunk.from_shoulder(side, at[:, None]) for side, at in targets.items()}
        # A target that is only just in reach is better than none.
        for spare in (_SPARE, 0.0) if len(costs) > len(_EASY_LEANS) or not on_feet else (_SPARE,):
            fits = np.all([in_reach(*hand, scale, spare) for hand in hands.items()], axis=0)
            if fits.any():
                return stances[:, np.where(fits, costs, np.inf).argmin()]
    return None


def _candidates(
    home: Floats, target: Floats, scale: float, on_feet: bool
) -> Iterator[tuple[Floats, Floats]]:
    """Stances with their efforts: first those that only lean, since most reaches need no more."""
    stances = np.repeat(home[:, None], len(_EASY_LEANS), axis=1)
    if abs(home[TILT]) < radians(45):
        _lean(stances, _EASY_LEANS)
    yield stances, _EASY_LEANS
    if not on_feet:
        return
    way = target[:2] - home[:2]
    bearing, distance = atan2(way[1], way[0]), hypot(*way)
    turn = remainder(bearing - home[HEADING], 2 * pi)
    steps = np.append(distance - _STAND_OFFS * scale, 0.0)
    grids = np.meshgrid(_TURNS * turn, _LEANS, _DEPTHS, steps)
    turns, leans, depths, steps = (grid.ravel() for grid in grids)
    upright, low = posed(home, UPRIGHT, scale), posed(home, CROUCHED, scale)
    stances = upright[:, None] + depths * (low - upright)[:, None]
    stances[X] += steps * np.cos(bearing)
    stances[Y] += steps * np.sin(bearing)
    stances[HEADING] += turns
    _lean(stances, leans * (1 - depths / 2))  # a crouch has used up some of the hips' range
    costs = leans**2 + _TURN_COST * abs(turns) + _STEP_COST * abs(steps) / scale
    costs += _CROUCH_COST * abs(stances[UP] - home[UP]) / (upright[UP] - low[UP])
    # Whoever goes further than a step faces the way that they go.
    yield stances, costs + np.maximum(steps - 0.3, 0.0) * abs(turn - turns)


def _lean(stances: Floats, leans: Floats) -> None:
    """The hips and the spine share a lean."""
    stances[TILT] += leans / 2
    stances[BEND] = np.minimum(stances[BEND] + leans / 2, MOST_BEND)
