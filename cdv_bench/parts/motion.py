"""Smooth paths, sampled once per physics step."""

from math import ceil, perm

import numpy as np

from cdv_bench.core.trace import Floats

SMOOTH_PEAK = 1.875  # a minimum-jerk move's top speed over its mean speed


def step_times(seconds: float, step: float, at_most: int) -> Floats:
    """The end of each step until `seconds` have passed."""
    steps = max(1, ceil(min(seconds / step - 1e-9, at_most)))
    return np.arange(1, steps + 1, dtype=np.float64) * step


def smooth(times: Floats, seconds: float) -> Floats:
    """Minimum-jerk progress from 0 to 1, as a column."""
    t = np.minimum(times / max(seconds, 1e-9), 1.0)[:, None]
    return t**3 * (10 + t * (6 * t - 15))


def padded(tracks: Floats, length: int) -> Floats:
    """A copy of `tracks`, which have a column for each step, with the last held up to `length`."""
    held = np.repeat(tracks[:, -1:], max(length - tracks.shape[1], 0), axis=1)
    return np.concatenate([tracks, held], axis=1)


def spline(times: Floats, knots: Floats, derivatives: Floats) -> Floats:
    """Through `derivatives[0]` at `knots`: linear, cubic or quintic, by how many are given.

    `derivatives` is orders × knots × joints. Controllers stream commands, so calls count.
    """
    orders = len(derivatives)
    at = knots[1:-1].searchsorted(times, side="right")
    span = np.maximum(knots[1:] - knots[:-1], 1e-12)[at]
    progress = np.minimum((times - knots[at]) / span, 1.0)
    powers = np.arange(2 * orders)
    weights = progress[:, None] ** powers @ _HERMITE[orders] * span[:, None] ** (powers % orders)
    ends = np.concatenate((derivatives[:, :-1], derivatives[:, 1:]))
    return np.einsum("to,otj->tj", weights, ends[:, at])


def _hermite(orders: int) -> Floats:
    """Maps a segment's derivatives at 0 and at 1 to the coefficients of its polynomial."""
    powers = range(2 * orders)
    rows = [
        [perm(power, order) * end ** max(power - order, 0) for power in powers]
        for end in (0, 1)
        for order in range(orders)
    ]
    return np.linalg.inv(np.array(rows, np.float64)).round(6)


_HERMITE = {orders: _hermite(orders) for orders in (1, 2, 3)}


def limited(
    path: Floats, start: Floats, rate: Floats, top: float, change: float, steps: int
) -> Floats:
    """`path` as followed with at most `top` per step, and `change` in that per step."""
    padded = np.concatenate(([start - rate, start], path, path[-1:]))
    moves = padded[1:] - padded[:-1]
    rates = moves[1:]
    if abs(rates).max() <= top and abs(rates - moves[:-1]).max() <= change:
        return path
    followed, position = [], start
    for index in range(steps):
        here = min(index, len(path) - 1)
        if index >= len(path) and abs(rate).max() + abs(path[-1] - position).max() < 1e-9:
            break
        feed = rates[min(index, len(path))]
        behind = path[here] - feed - position
        wanted = feed + np.sign(behind) * _braking(abs(behind), change)
        rate = np.clip(np.clip(wanted, -top, top), rate - change, rate + change)
        followed.append(position := position + rate)
    return np.array(followed)


def braked(path: Floats, start: Floats, change: float) -> Floats:
    """`path`, and then the quickest stop that `change` per step allows."""
    rate = path[-1] - (path[-2] if len(path) > 1 else start)
    lost = change * np.arange(1, ceil(abs(rate).max() / change) + 1)[:, None]
    rates = np.sign(rate) * np.maximum(abs(rate) - lost, 0.0)
    return np.concatenate((path, path[-1] + rates.cumsum(axis=0)))


def _braking(distance: Floats, change: float) -> Floats:
    """The most that one step can cover, and still stop within `distance`."""
    if change == np.inf:
        return distance
    return np.minimum(distance, np.sqrt(change**2 / 4 + 2 * change * distance) - change / 2)
