"""Bounds on a probability, from the weights of the failures in an importance sample."""

from collections.abc import Sequence
from math import fsum

from scipy.special import gammaincinv


def effective_count(weights: Sequence[float]) -> float:
    """How many failures of equal weight would be as precise."""
    return fsum(weights) ** 2 / fsum(weight**2 for weight in weights) if any(weights) else 0.0


def lower_bound(weights: Sequence[float], risk: float) -> float:
    """Of their sum. It is Fay and Feuer's gamma interval (1997), exact where weights are equal."""
    return _quantile(weights, risk) if any(weights) else 0.0


def upper_bound(weights: Sequence[float], heaviest: float, risk: float) -> float:
    """It allows for one more failure, as heavy as the `heaviest` that is known."""
    return _quantile([*weights, heaviest], 1 - risk)


def _quantile(weights: Sequence[float], chance: float) -> float:
    shape = effective_count(weights)
    return float(gammaincinv(shape, chance)) * fsum(weights) / shape
