"""The points of a skeleton, by their names in REP 155, and where they lie on a person's links."""

from collections.abc import Mapping, Sequence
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


class Layout:
    """The keypoints of someone with these `posed` links. Their `names` begin with the root."""

    def __init__(self, posed: Sequence[str]) -> None:
        if set(LINKS) <= set(posed):
            places = _PLACES
        else:
            own = {name: _Place(link) for name, link in _STAND_INS.items() if link in posed}
            places = {ROOT: _Place(posed[0]), **own}
        self.names = list(places)
        self._axes = np.array([posed.index(places[name].link) for name in self.names])
        self._weights = np.zeros((len(self.names), len(posed)))
        for weights, name in zip(self._weights, self.names, strict=True):
            for link, weight in (places[name].of or {places[name].link: 1.0}).items():
                weights[posed.index(link)] = weight

    def points(self, positions: Floats) -> Floats:
        """The keypoints' positions, from the links'."""
        return self._weights.dot(positions)

    def turns(self, quaternions: Floats) -> Floats:
        """The keypoints' orientations, from the links'."""
        return quaternions.take(self._axes, 0)
