"""Benches whose probability of failure is known, for `rare_events.py`.

    cdv-bench estimate benchmarks/rare_problems.py --set problem=two_regions --method rare

The method was tuned on `TUNING` alone. `HELD_OUT` was written down before that, and run once after.
"""

from collections.abc import Callable, Mapping, Sequence
from math import comb, exp, factorial, log, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats

import cdv_bench as cdv

SCORE, UNIT = cdv.Normal(0, 1, -12, 12), cdv.Range(0, 1)
tail = stats.norm.sf


class Problem(NamedTuple):
    """`margin` takes the draws' values in order, as numbers or as arrays.

    If there is a `length`, the test is that many actions, and `margin` also takes the forces of
    those that are pushes.
    """

    draws: Sequence[object]
    margin: Callable[..., float]
    truth: float
    constraints: Sequence[cdv.Constraint] = ()
    length: cdv.Integers | None = None


def _over_a_score(function: Callable[[float], float], low: float = -9, high: float = 9) -> float:
    return integrate.quad(lambda z: exp(-z * z / 2) * function(z), low, high)[0] / sqrt(2 * pi)


def _pushes_over(limit: float) -> float:
    """Up to 8 actions, a quarter of them pushes, each with a normal force of 1 and sd 0.3."""
    return sum(
        comb(length, pushes) * 0.25**pushes * 0.75 ** (length - pushes) / 8
        * tail((limit - pushes) / (0.3 * sqrt(pushes)))
        for length in range(1, 9)
        for pushes in range(1, length + 1)
    )  # fmt: skip


def _window(x: Sequence[float]) -> float:
    """Level but rough, as a real margin is, except where an outage meets a person who swerves."""
    outage, at, lasts, swerves, lead, pace, *others = x
    rough = 0.5 + 0.06 * np.sin(9 * lead + 7 * others[0]) + 0.8 * np.maximum(0.25 - pace, 0)
    dip = np.exp(-(((at - 0.25 - 0.3 * lead) / 0.1) ** 2)) * np.minimum(lasts / 0.4, 1)
    return rough - 0.12 * swerves * pace - outage * dip * (0.15 + 0.33 * swerves * pace)


def _window_chance() -> float:
    """It can only fail with an outage and a swerve. The rest is a quasi-random integral."""
    at, lasts, lead, pace, other = stats.qmc.Sobol(5, seed=0).random_base2(19).T
    return 0.25 * 0.2 * np.mean(_window([1, at, lasts, 1, lead, pace, other]) < 0)


_OUTAGE, _SWERVE = cdv.Choice({0: 3, 1: 1}), cdv.Choice({0: 4, 1: 1})
TUNING = {
    "window": Problem([_OUTAGE, UNIT, UNIT, _SWERVE, *[UNIT] * 8], _window, _window_chance()),
    "plane": Problem([SCORE] * 6, lambda x: 4.265 - sum(x) / sqrt(6), tail(4.265)),
    "corner": Problem([UNIT] * 6, lambda x: sum(x) - 0.44, 0.44**6 / factorial(6)),
    "two_regions": Problem(
        [SCORE] * 6,
        lambda x: np.minimum(4.4 - (x[0] + x[1]) / sqrt(2), 3 * (4.45 + x[2])),
        1 - (1 - tail(4.4)) * (1 - tail(4.45)),
    ),
    "parabola": Problem(
        [SCORE] * 4,
        lambda x: 5 - x[0] - 0.3 * x[1] ** 2,
        _over_a_score(lambda z: tail(5 - 0.3 * z**2)),
    ),
    "many_draws": Problem(
        [SCORE] * 8 + [UNIT] * 32, lambda x: exp(4.265) - np.exp(sum(x[:8]) / sqrt(8)), tail(4.265)
    ),
    "classes": Problem(
        [cdv.Choice({"dry": 0.9, "wet": 0.099, "oil": 0.001}), SCORE, cdv.Seed(), UNIT],
        lambda x: {"dry": 4.6, "wet": 4.0, "oil": 2.6}[x[0]] - x[1],
        0.9 * tail(4.6) + 0.099 * tail(4.0) + 0.001 * tail(2.6),
    ),
    "noisy": Problem(
        [SCORE, cdv.Seed(), UNIT, UNIT],
        lambda x: 4.5 - x[0] - 0.5 * special.ndtri((x[1] + 0.5) / 2**31),
        tail(4.5 / sqrt(1.25)),
    ),
    "constrained": Problem(
        [UNIT] * 3,
        lambda x: 2.96 - sum(x),
        0.04**3 / 6,
        [cdv.Constraint("x0 is under x1", lambda x0, x1: x0 < x1)],
    ),
    "pushes": Problem(
        [UNIT], lambda x, forces: 7.5 - sum(forces), _pushes_over(7.5), length=cdv.Integers(1, 8)
    ),
}


def _stopping_over(room: float) -> float:
    def given(score: float, braking: float) -> float:
        speed = 1.2 + 0.15 * score
        delay = max((room - speed**2 / (2 * braking)) / speed, 1e-9)
        return special.ndtr(-log(delay / 0.15) / 0.35)

    return integrate.quad(lambda a: _over_a_score(lambda z: given(z, a), -7), 1.5, 2.5)[0]


def _four_branches(x: Sequence[float]) -> float:
    along, across = (x[0] + x[1]) / sqrt(2), (x[0] - x[1]) / sqrt(2)
    return np.minimum(4.4 + 0.2 * across**2 - abs(along), sqrt(2) * (4.5 - abs(across)))


_SIGMAS = [0.05 * number for number in range(1, 11)]
HELD_OUT = {
    "stopping": Problem(
        [cdv.Normal(1.2, 0.15, 0.1, 3), cdv.LogNormal(0.15, 0.35, 0, 9), cdv.Range(1.5, 2.5)]
        + [UNIT] * 3,
        lambda x: 1.55 - x[0] * x[1] - x[0] ** 2 / (2 * x[2]),
        _stopping_over(1.55),
    ),
    "product": Problem(
        [UNIT] * 5, lambda x: np.prod(x, axis=0) - exp(-20.6), stats.gamma(5).sf(20.6)
    ),
    "four_branches": Problem(
        [SCORE] * 4,
        _four_branches,
        2 * tail(4.5) + _over_a_score(lambda z: 2 * tail(4.4 + 0.2 * z**2), -4.5, 4.5),
    ),
    "ten_factors": Problem(
        [cdv.LogNormal(1, sigma, 0, 1000) for sigma in _SIGMAS],
        lambda x: 65 - np.prod(x, axis=0),
        tail(log(65) / sqrt(sum(sigma**2 for sigma in _SIGMAS))),
    ),
    "sphere": Problem(
        [SCORE] * 3, lambda x: 5.1 - np.sqrt(sum(v**2 for v in x)), stats.chi(3).sf(5.1)
    ),
    "three_guards": Problem(
        [UNIT] * 6,
        lambda x: np.maximum(np.maximum(x[0] - 0.01, x[1] - 0.02), x[2] - 0.05),
        0.01 * 0.02 * 0.05,
    ),
    "both_sides": Problem(
        [SCORE] * 4 + [UNIT] * 2,
        lambda x: np.minimum(8.7 - sum(x[:4]), 9.0 + sum(x[:4])),
        tail(4.35) + tail(4.5),
    ),
}
# For the plain method, which has to count them.
COMMON = {
    "common_corner": Problem([UNIT] * 3, lambda x: sum(x) - 0.5, 0.5**3 / 6),
    "common_two_regions": Problem(
        [SCORE] * 2,
        lambda x: np.minimum(2.3 - x[0], 2.5 + x[1]),
        1 - (1 - tail(2.3)) * (1 - tail(2.5)),
    ),
}
PROBLEMS = TUNING | HELD_OUT | COMMON


def margin_of(problem: Problem, draws: Mapping[str, object], forces: Sequence[float]) -> float:
    values = [draws[f"x{number}"] for number in range(len(problem.draws))]
    return float(problem.margin(values, forces) if problem.length else problem.margin(values))


def idle(port):
    port.subscribe("margin")


def bench(problem: str = "two_regions") -> cdv.Bench:
    """Its actions publish the margin so far, so that a real test gives what the formula does."""
    chosen = PROBLEMS[problem]

    def act(stage, force=None):
        forces = vars(stage).setdefault("forces", [])
        forces += [] if force is None else [force]
        stage.publish("margin", margin_of(chosen, stage.draws, forces))
        stage.sleep(0.1)

    push = cdv.Action("push", act, draws={"force": cdv.Normal(1, 0.3, -2, 4)})
    actions = [cdv.Action("wait", act), *([push] if chosen.length else [])]
    safe = cdv.always(cdv.signal("margin", initial=1e9) >= 0)
    return cdv.Bench(
        problem,
        world="../test/doorbell/world.sdf",
        channels=[cdv.Channel("margin", "/margin", "std_msgs/Float64", "input", field="data")],
        actions=actions,
        draws={f"x{number}": domain for number, domain in enumerate(chosen.draws)},
        constraints=chosen.constraints,
        controllers={"idle": cdv.Controller(plain="rare_problems.py:idle")},
        requirements=[cdv.Requirement("R1", "The margin is not negative", safe)],
        random=cdv.RandomSequences(chosen.length or 1, weights={"wait": 3}),
        step=0.05,
        until=cdv.now >= 0,
    )
