"""Walking: the body's way along a route, and the footsteps that carry it."""

from math import ceil, hypot, pi

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.parts.body.skeleton import ANKLE, FOOT, HEADING, HIP, UP, X, Y, footprint
from cdv_bench.parts.motion import padded

RAMP = 0.4  # seconds to get up to a walking pace, to round a corner, and to stop
_LIFT = 0.08  # of a swing's length: 9 cm at a full stride, and next to nothing in a shuffle
_SLOWEST = 0.6  # of the pace: feet keep this tempo while the body starts, stops or only turns
_PLACED = 1e-6  # m and rad: a foot this near its place need not step


def step_length(speed: float, scale: float) -> float:
    """In metres. People lengthen their steps about as the root of their speed."""
    return scale * min(0.52 * speed**0.5, 0.66)


def travel(
    start: Floats, velocity: Floats, route: Floats | None, speed: float, step: float, at_most: int
) -> tuple[Floats, Floats]:
    """The places (2 × steps) along a `route` of points, and the route's bearing at each.

    It is a steady pace averaged over `RAMP`, as if the present `velocity` had always held. A
    walk that replaces another carries on from it, and corners are rounded. No route is a halt.
    """
    lag = max(1, round(RAMP / step / 2))
    halt = start + velocity * lag * step
    points = np.vstack([halt, halt if route is None else route])
    legs = np.diff(points, axis=0)
    lengths = np.hypot(*legs.T)
    marks = np.concatenate([[0.0], lengths.cumsum()])
    steps = ceil(min(marks[-1] / speed / step - 1e-9, at_most))
    covered = np.arange(1, steps + 1) * step * speed
    steady = np.array([np.interp(covered, marks, axis) for axis in points.T])
    before = points[0, :, None] + velocity[:, None] * step * np.arange(1 - 2 * lag, 1)
    places = averaged(np.hstack([before, steady]), 2 * lag)
    bearings = np.arctan2(legs[:, 1], legs[:, 0])[lengths > 0]
    return places, bearings[marks[1:][lengths > 0][:-1].searchsorted(covered)]


def facing(heading: float, bearings: Floats, rate: float, step: float, at_most: int) -> Floats:
    """The headings of someone who turns to each of `bearings` in turn, at up to `rate` rad/s."""
    lag, most = max(1, round(RAMP / step / 2)), rate * step
    headings = [np.full(2 * lag, heading)]
    firsts = np.flatnonzero(np.diff(bearings, prepend=np.inf))
    for first, last in zip(firsts, [*firsts[1:], None], strict=False):
        wanted = (bearings[first] - heading + pi) % (2 * pi) - pi
        steps = last - first if last else ceil(min(abs(wanted) / most, at_most)) + 1
        turned = np.minimum(most * np.arange(1, steps + 1), abs(wanted))
        headings.append(heading + np.sign(wanted) * turned)
        heading = headings[-1][-1]
    return averaged(np.concatenate(headings)[None], 2 * lag)[0]


def averaged(values: Floats, span: int) -> Floats:
    """Each step's mean with the `span` before it, from the first with so many until it rests."""
    last = values[:, -1:]
    sums = np.hstack([0 * last, padded(values, values.shape[1] + span) - last]).cumsum(axis=1)
    return last + (sums[:, span + 1 :] - sums[:, : -span - 1]) / (span + 1)


def with_footsteps(plan: Floats, speed: float, scale: float, step: float, at_most: int) -> Floats:
    """The plan with feet that step from where they are, one at a time, to end under the hips.

    It is longer if the last step needs it. Steps are timed by the distance that the body covers,
    and a foot covers twice as much in its swing, so at its quickest it has three times the pace.
    """
    full = step_length(speed, scale)
    moves = np.hypot(*np.diff(plan[[X, Y]]))
    slowest = _SLOWEST * speed * step
    settling = ceil(min(2 * full / slowest, at_most))
    rates = np.concatenate([[0.0], np.maximum(moves, slowest), np.full(settling, slowest)])
    clock, length = rates.cumsum(), plan.shape[1]
    plan = padded(plan, len(clock))
    homes = [footprint(plan, side, scale) for side in range(2)]
    feet = [plan[FOOT[side], 0].copy() for side in range(2)]

    def row_at(time: float) -> int:
        return min(int(clock.searchsorted(time)), len(clock) - 1)

    def behind(side: int, row: int) -> float:
        ahead = homes[side][:2, row_at(clock[row] + full)] - homes[side][:2, row]
        return float((homes[side][:2, row] - feet[side][:2]) @ ahead) / (hypot(*ahead) + 1e-9)

    # A foot that is in the air goes first, or else the one that trails.
    side = max(range(2), key=lambda side: behind(side, 0) + 2 * feet[side][2])
    landed, row = [0, 0], 0
    while (
        row < len(clock) - 1
        and any(
            abs(home[0, -1] - foot[0]) > _PLACED  # this nearly always tells, and a walk is long
            or abs(home[:, row:] - foot[:, None]).max() > _PLACED
            for home, foot in zip(homes, feet, strict=True)
        )
    ):
        turn = abs(plan[HEADING, row_at(clock[row] + full)] - plan[HEADING, row])
        stride = full / (1 + turn)  # short steps in a turn keep the legs from crossing
        lead = min(max(behind(side, row), 0.0), stride / 2)
        way = homes[side][:, row_at(clock[row] + lead + stride)] - feet[side]
        distance = hypot(*way[:3])
        span = max(distance / 2, stride / 4)
        end = max(row_at(clock[row] + span), row + 1)
        # It lands no further ahead than half a step, which matters while the body is still slow.
        dx, dy = homes[side][:2, end:] - (feet[side] + way)[:2, None]
        end += int((dx * dx + dy * dy <= full * full / 4).argmax())
        t = (clock[row : end + 1] - clock[row]) / max(clock[end] - clock[row], span)
        track = plan[FOOT[side]]
        track[:, landed[side] : row] = feet[side][:, None]
        track[:, row : end + 1] = feet[side][:, None] + way[:, None] * t * t * (3 - 2 * t)
        track[2, row : end + 1] += _LIFT * distance * 16 * (t * (1 - t)) ** 2
        feet[side], landed[side], row, side = track[:, end].copy(), end, end, 1 - side
    for side in range(2):
        track = plan[FOOT[side]]
        track[:, landed[side] :] = feet[side][:, None]
        # The heel of a foot that the leg no longer spans comes up, so that the foot does not slide.
        level = ((track[:2] - homes[side][:2]) ** 2).sum(axis=0)
        drop = np.sqrt(np.maximum(((HIP - ANKLE) * scale) ** 2 - level, 0.0))
        track[2, 1:] = np.maximum(track[2], plan[UP] - drop)[1:]
    return plan[:, : max(length, row + 1)]
