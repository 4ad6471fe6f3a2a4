"""What became of each mutant: the "mutation" section of a results folder."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from pydantic import BaseModel

from cdv_bench.explore.mutation.equivalents import Equivalents
from cdv_bench.explore.mutation.mutants import Mutant

SECTION = "mutation"


class Kill(NamedTuple):
    """The test that noticed, and by what: the requirements that failed, or a kind of error."""

    test: str
    by: list[str]


class Fate(BaseModel):
    """`tests` counts those in which the mutant could differ from the original.

    `reason` is why it was marked as equivalent. A killed mutant has no `diff`.
    """

    id: str
    file: str
    line: int
    operator: str
    status: Literal["killed", "survived", "equivalent"]
    tests: int
    killed_in: str | None = None
    killed_by: list[str] = []
    reason: str | None = None
    diff: list[str] = []


class Tally(BaseModel):
    """`percent` leaves the equivalents out, and is None if that leaves nothing."""

    total: int
    killed: int
    survived: int
    equivalent: int
    percent: float | None
    raw_percent: float


class Score(Tally):
    """`by_requirement` counts the kills in which each requirement failed, or each error came.

    `stale` lists marks that fit no mutant. A score under `minimum` fails the command.
    """

    minimum: float | None
    by_operator: dict[str, Tally]
    by_requirement: dict[str, int]
    stale: list[str]
    mutants: list[Fate]


def score(
    reach: Mapping[Mutant, int],
    kills: Mapping[Mutant, Kill],
    equivalents: Equivalents,
    requirements: Iterable[str] = (),
    minimum: float | None = None,
) -> Score:
    """`reach` has every mutant that counts, with the number of tests in which it could differ."""
    fates = [
        _fate(each, tests, kills.get(each), equivalents.reasons.get(each))
        for each, tests in reach.items()
    ]
    operators = sorted({fate.operator for fate in fates})
    credit = Counter(name for fate in fates for name in fate.killed_by)
    return Score(
        **dict(_tally(fates)),
        minimum=minimum,
        by_operator={name: _tally([f for f in fates if f.operator == name]) for name in operators},
        by_requirement=dict.fromkeys(requirements, 0) | credit,
        stale=equivalents.stale,
        mutants=fates,
    )


def _fate(mutant: Mutant, tests: int, kill: Kill | None, reason: str | None) -> Fate:
    return Fate(
        id=mutant.id,
        file=mutant.file,
        line=mutant.line,
        operator=mutant.operator,
        status="killed" if kill else "equivalent" if reason else "survived",
        tests=tests,
        killed_in=kill.test if kill else None,
        killed_by=kill.by if kill else [],
        reason=reason,
        diff=[] if kill else mutant.diff,
    )


def _tally(fates: list[Fate]) -> Tally:
    counts = Counter(fate.status for fate in fates)
    killed, survived = counts["killed"], counts["survived"]
    return Tally(
        total=len(fates),
        killed=killed,
        survived=survived,
        equivalent=counts["equivalent"],
        percent=100 * killed / (killed + survived) if killed + survived else None,
        raw_percent=100 * killed / len(fates),
    )
