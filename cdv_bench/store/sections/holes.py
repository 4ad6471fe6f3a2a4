"""What a directed campaign adds to its results, as the section `holes`."""

from typing import Literal

from pydantic import BaseModel

Kind = Literal["bin", "requirement", "state", "transition", "branch"]


class Hole(BaseModel):
    """`group` is the point, machine or file. `why` says how the nearest test fell short."""

    kind: Kind
    group: str
    name: str
    nearest_test: str | None = None
    why: str


class Closure(BaseModel):
    """How it ended, and the goals reached after each test. `holes` lists the first of `open`.

    closed: nothing is open. plateau: every bin and requirement is reached, and the controller's
    coverage has stopped growing. budget: the tests ran out.
    """

    ending: Literal["closed", "plateau", "budget"]
    goals: int
    open: int
    progress: list[int]
    holes: list[Hole]
