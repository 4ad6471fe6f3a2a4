"""What became of each mutant: the "mutation" section of a results folder."""

from typing import Literal

from pydantic import BaseModel

SECTION = "mutation"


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
