"""Bounds on a probability, from a count of events among independent tests."""

from math import floor, log, log1p

from scipy.optimize import brentq
from scipy.special import betaincinv, betaln, xlog1py, xlogy


def upper_bound(events: int, tests: int, risk: float) -> float:
    """Clopper and Pearson's exact bound, which is too low with a probability of at most `risk`."""
    return float(betaincinv(events + 1, tests - events, 1 - risk)) if events < tests else 1.0


def lower_bound(events: int, tests: int, risk: float) -> float:
    """The same from below."""
    return float(betaincinv(events, tests - events + 1, risk)) if events else 0.0


def tests_needed(below: float, risk: float) -> int:
    """The fewest tests that put the upper bound under `below`, if none has the event."""
    tests = floor(log(risk) / log1p(-below)) + 1
    return tests + (upper_bound(0, tests, risk) >= below)  # rounding decides an exact tie


def anytime_interval(events: int, tests: int, risk: float) -> tuple[float, float]:
    """An interval that holds after every test at once, so whenever somebody chooses to stop.

    It is Robbins's confidence sequence (1970): all p at which the density of
    Beta(events + 1, others + 1) is above `risk`.
    """
    others = tests - events

    def excess(p: float) -> float:
        density = xlogy(events, p) + xlog1py(others, -p) - betaln(events + 1, others + 1)
        return max(density - log(risk), -1.0)  # finite at 0 and 1, for the root finder

    likeliest = events / (tests or 1)
    lower = brentq(excess, 0, likeliest, xtol=1e-18) if events else 0.0
    return lower, brentq(excess, likeliest, 1, xtol=1e-18) if others else 1.0
