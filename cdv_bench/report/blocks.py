"""The pieces that the terminal, the page and Markdown can each show. They hold plain text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Tone = Literal["", "good", "warn", "bad"]


class Cell(NamedTuple):
    text: str
    tone: Tone = ""


@dataclass(frozen=True)
class Table:
    """`numbers` names the columns aligned to the right, and `clipped` one kept to a line."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    numbers: Sequence[str] = ()
    clipped: str | None = None

    @property
    def cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]


@dataclass(frozen=True)
class Listing:
    """Lines shown as they are, such as a story or a diff, and a command that goes with them.

    In Markdown, a `note` is a paragraph that takes their place.
    """

    title: str
    lines: Sequence[str]
    command: str = ""
    diff: bool = False
    note: str = ""


@dataclass(frozen=True)
class Curves:
    """A plot, which only the page shows. Each curve is (name, x values, y values)."""

    title: str
    across: str
    up: str
    curves: Sequence[tuple[str, Sequence[float], Sequence[float]]]
    span: tuple[float, float] | None = None


class Scatter(NamedTuple):
    """Margins against what `across` names. Each point is (value, margin)."""

    across: str
    points: Sequence[tuple[float | str, float]]


@dataclass(frozen=True)
class Scatters:
    """Small plots side by side, which only the page shows. A negative margin is a cross."""

    title: str
    up: str
    plots: Sequence[Scatter]


Block = Table | Listing | Curves | Scatters


class JunitCase(NamedTuple):
    """One JUnit test case."""

    name: str
    outcome: Literal["passed", "failure", "error", "skipped"] = "passed"
    message: str = ""
    detail: str = ""
    seconds: float = 0.0


@dataclass(frozen=True)
class Section:
    """What a command such as `search` or `mutate` adds to the reports.

    Unless it is `page_only`, every view shows the `headline` and the `blocks`. The page adds the
    `details`. Any `problems` fail the campaign. `suites` go to junit.xml. A `claim` is what the
    campaign set out to show: it is the verdict if there are no problems, whatever tests failed.
    """

    title: str
    headline: str
    blocks: Sequence[Block] = ()
    details: Sequence[Block] = ()
    problems: Sequence[str] = ()
    suites: Sequence[tuple[str, Sequence[JunitCase]]] = ()
    claim: str = ""
    page_only: bool = False
