"""Three-valued logic on margins.

A condition's margin is above zero where it is true, below zero where it is false, and exactly
zero where it is unknown. Then `and` is the minimum, `or` the maximum and `not` the negative, and
the size of a comparison's margin says how far it is from flipping. Conditions that have no such
distance, events for example, are infinite, so that they never mask one that has.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

Flags = NDArray[np.bool_]
Rows = NDArray[np.intp]

TRUE, FALSE, UNKNOWN = math.inf, -math.inf, 0.0
# The margin of a comparison between equal values, which must not be zero.
HAIR = 1e-300
_MARGINS = np.array([FALSE, TRUE])


def crisp(flags: Flags) -> Floats:
    return _MARGINS.take(flags.view(np.uint8))


def exceeds(tie: float, high: Floats, low: Floats) -> Floats:
    """The margins of `high > low` if `tie` is negative, and of `high >= low` if positive."""
    margins = high - low
    margins[np.isnan(margins)] = UNKNOWN
    margins[high == low] = tie
    return margins


def exceeds_once(tie: float, high: float, low: float) -> float:
    if high == low:
        return tie
    margin = high - low
    return margin if margin == margin else UNKNOWN


def equals(left: Floats, right: Floats) -> Floats:
    margins = crisp(left == right)
    margins[np.isnan(left) | np.isnan(right)] = UNKNOWN
    return margins


def equals_once(left: float, right: float) -> float:
    if left == right:
        return TRUE
    return FALSE if left == left and right == right else UNKNOWN


def truth(margins: Floats) -> Floats:
    """1 where true, 0 where false and NaN where unknown."""
    values = (margins > 0).astype(np.float64)
    values[margins == 0] = np.nan
    return values


def truth_once(margin: float) -> float:
    return float(margin > 0) if margin else math.nan
