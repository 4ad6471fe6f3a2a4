"""Where the table bench's tests come from: its agents, random sequences and the paper's suite."""

from collections.abc import Iterator, Sequence
from itertools import product

from cdv_bench import AgentModel, Batch, Choice, Integers, RandomSequences, Suite, shipped

ATTEMPTS = range(1, 5)
READINGS = ("gaze", "pressure", "location")

AGENTS = AgentModel(
    [shipped(f"agents/{name}.asl") for name in ("meta", "human", "sensors", "robot_code")],
    {
        "legs": Choice({1: 4, 2: 4, 3: 4, 4: 4, 0: 1}),
        **{
            f"{belief}({attempt})": Choice(weights)
            for attempt in ATTEMPTS
            for belief, weights in (
                *((reading, {True: 2, False: 1}) for reading in READINGS),
                ("bored", {False: 7, True: 1}),
            )
        },
        "attentive": Choice({False: 7, True: 1}),
        "eager": Choice({False: 15, True: 1}),
        "walks_away": Choice({False: 15, True: 1}),
    },
)

# Uniform over the actions, as in the paper, and long enough for four whole attempts.
RANDOM = RandomSequences(Integers(1, 32))

# One attempt: the person's gaze, pressure and location, or None if they get bored.
Attempt = tuple[int, ...] | None
READY: Attempt = (1, 1, 1)
NOT_READY: list[Attempt] = [pose for pose in product((1, 0), repeat=3) if pose != READY]


def _beliefs(attempts: Sequence[Attempt], manner: str = "") -> list[str]:
    manners = (f"{belief}={belief == manner}" for belief in ("attentive", "eager", "walks_away"))
    beliefs = [f"legs={len(attempts)}", *manners]
    for number, pose in enumerate(attempts, 1):
        beliefs.append(f"bored({number})={pose is None}")
        beliefs += [
            f"{name}({number})={on}" for name, on in zip(READINGS, pose or (), strict=False)
        ]
    return beliefs


def _attempts(legs: int) -> Iterator[list[Attempt]]:
    # A sensor error can spoil one handover, and only this sequence releases every leg.
    yield from [[READY] * legs] * (3 if legs > 2 else 2)
    yield from ([READY] * (legs - 1) + [pose] for pose in NOT_READY)
    if legs > 1:
        yield from ([pose] + [READY] * (legs - 1) for pose in NOT_READY)
        yield from ([pose] * legs for pose in NOT_READY)
        yield from (_bored_at(at, READY, legs) for at in range(legs))
        yield from (_bored_at(at % legs, pose, legs) for at, pose in enumerate(NOT_READY))
    if legs > 2:
        poses = [READY, *NOT_READY] * 2
        yield from (poses[first : first + legs] for first in range(8))


def _bored_at(bored: int, pose: Attempt, legs: int) -> list[Attempt]:
    return [None if at == bored else pose for at in range(legs)]


BELIEF_SETS = [_beliefs(attempts) for legs in ATTEMPTS for attempts in _attempts(legs)]
BELIEF_SETS += [_beliefs([]), _beliefs([None], "walks_away")]
GIVING_UP = [_beliefs([None]), _beliefs([None], "eager")]

SUITE = Suite(
    Batch("bdi", AGENTS.over(BELIEF_SETS), len(BELIEF_SETS)),
    Batch("gives_up", AGENTS.over(GIVING_UP), len(GIVING_UP), repeats=5, origin="bdi"),
    Batch(
        "no_request", RandomSequences(Integers(1, 8), weights={"tell leg": 0}), 30, origin="random"
    ),
)
