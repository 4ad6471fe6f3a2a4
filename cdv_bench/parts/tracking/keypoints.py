"""The points of a skeleton, by their names in REP 155, and where they lie on a person's links."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.body.skeleton import FOREARM, LINKS, PALM

ROOT = "body"
_WRIST = FOREARM / (FOREARM + PALM)  # of the way from the elbow to the middle of the hand


class _Place(NamedTuple):
    """It has the axes of `link`, and lies at its origin or at a weighted mean `of` some origins."""

    link: str
    of: Mapping[str, float] | None = None


def _limbs(letter: str, side: str) -> dict[str, _Place]:
    return {
        f"{letter}_shoulder": _Place(f"{side}_upper_arm"),
        f"{letter}_elbow": _Place(f"{side}_forearm"),
        f"{letter}_wrist": _Place(
            f"{side}_forearm", {f"{side}_forearm": 1 - _WRIST, f"{side}_hand": _WRIST}
        ),
        f"{letter}_hip": _Place(f"{side}_thigh"),
        f"{letter}_knee": _Place(f"{side}_shin"),
        f"{letter}_ankle": _Place(f"{side}_foot"),
    }


# REP 155's waist is the hinge between the hips, and its torso is between the shoulders.
_PLACES = {
    ROOT: _Place("pelvis"),
    "waist": _Place("torso", {"pelvis": 1.0}),
    "torso": _Place("torso", {"left_upper_arm": 0.5, "right_upper_arm": 0.5}),
    "head": _Place("head"),
    **_limbs("l", "left"),
    **_limbs("r", "right"),
}
KEYPOINTS = tuple(_PLACES)
# For a model of the user's own, which has no joints to speak of.
_STAND_INS = {"torso": "torso", "head": "head", "l_wrist": "left_hand", "r_wrist": "right_hand"}


def _places(posed: Sequence[str]) -> Mapping[str, _Place]:
    if set(LINKS) <= set(posed):
        return _PLACES
    own = {name: _Place(link) for name, link in _STAND_INS.items() if link in posed}
    return {ROOT: _Place(posed[0]), **own}


class Layout:
    """The keypoints of some `people`, each given as their posed links, in one table.

    Each person has their `names`, which begin with the root, and a slice of the `rows`.
    """

    def __init__(self, people: Sequence[Sequence[str]]) -> None:
        links = [(number, link) for number, posed in enumerate(people) for link in posed]
        places = list(map(_places, people))
        self.names = list(map(list, places))
        self.rows = list(starmap(slice, pairwise(accumulate(map(len, places), initial=0))))
        table = [(number, place) for number, own in enumerate(places) for place in own.values()]
        self._axes = np.array([links.index((number, place.link)) for number, place in table])
        self._weights = np.zeros((len(table), len(links)))
        for weights, (number, place) in zip(self._weights, table, strict=True):
            for link, weight in (place.of or {place.link: 1.0}).items():
                weights[links.index((number, link))] = weight

    def points(self, positions: Floats) -> Floats:
        """The keypoints' positions, from the links'."""
        return self._weights.dot(positions)

    def turns(self, quaternions: Floats) -> Floats:
        """The keypoints' orientations, from the links'."""
        return quaternions.take(self._axes, 0)
