"""Where the table bench's tests come from: its agents, random sequences and the paper's suite."""

from collections.abc import Iterator, Sequence
from itertools import product

from cdv_bench import (
    AgentModel,
    Batch,
    Choice,
    Integers,
    RandomSequences,
    Sometimes,
    Suite,
    shipped,
)
from cdv_bench.benches.table.actions import MISBEHAVIOUR
from cdv_bench.benches.table.channels import READINGS
from cdv_bench.benches.table.hardware import FAILURES

ATTEMPTS = range(1, 5)

# What may go wrong in each attempt. About half of the attempts have none of it.
MISHAPS = {
    "chats": Sometimes(chance=0.1),
    "intrudes": Sometimes(chance=0.15),
    "distracted": Sometimes(chance=0.05),
    "wavers": Sometimes(READINGS, chance=0.2),
    "fails": Sometimes(list(FAILURES), chance=0.2),
}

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
        "orderly": Choice({False: 7, True: 1}),
        "hurried": Sometimes(chance=0.2),
        **{f"{name}({attempt})": kinds for attempt in ATTEMPTS for name, kinds in MISHAPS.items()},
    },
)

# Uniform over the paper's actions, and long enough for four whole attempts. A quarter of the
# actions are others.
RANDOM = RandomSequences(Integers(1, 32), weights=dict.fromkeys(MISBEHAVIOUR, 0.25))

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

# The paper's people keep to the protocol, and its sensors never fail.
_PAPER_AGENTS = AGENTS.given("orderly", "not hurried", *(f"not {name}(*)" for name in MISHAPS))
_NO_REQUEST = RandomSequences(Integers(1, 8), weights=dict.fromkeys(("tell leg", *MISBEHAVIOUR), 0))

SUITE = Suite(
    Batch("bdi", _PAPER_AGENTS.over(BELIEF_SETS), len(BELIEF_SETS)),
    Batch("gives_up", _PAPER_AGENTS.over(GIVING_UP), len(GIVING_UP), repeats=5, origin="bdi"),
    Batch("no_request", _NO_REQUEST, 30, origin="random"),
)
