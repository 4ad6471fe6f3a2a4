"""Statement and branch coverage of one file, from its text and the arcs that were run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from coverage import config
from coverage.misc import join_regex
from coverage.parser import PythonParser


@dataclass(frozen=True)
class FileCoverage:
    """Statements by their first line, and each branching line's destinations (negative: exit)."""

    statements: frozenset[int]
    executed: frozenset[int]
    branches: dict[int, list[int]]
    missing_branches: dict[int, list[int]]

    @property
    def missing(self) -> list[int]:
        return sorted(self.statements - self.executed)

    @property
    def branch_count(self) -> int:
        return sum(map(len, self.branches.values()))

    @property
    def branches_taken(self) -> int:
        return self.branch_count - sum(map(len, self.missing_branches.values()))


class Measured(Protocol):
    """A file of any language. Each has its own meaning for the second number of an arc."""

    text: str

    def lines(self, arcs: Iterable[Sequence[int]]) -> frozenset[int]:
        """The statements that these arcs run."""

    def coverage(self, arcs: Iterable[Sequence[int]]) -> FileCoverage:
        """What these arcs cover, and what they leave."""

    def branch_name(self, end: int) -> str:
        """A word or two for one of a line's branches."""

    def untaken(self, end: int) -> str:
        """The note beside a line, for a branch that no test took."""

    def moved(self, end: int, lines: Mapping[int, int]) -> int | None:
        """What a branch has become in an edited file, given where its lines went."""


class ParsedSource:
    """A file as coverage.py reads it, `pragma: no cover` and `pragma: no branch` included."""

    def __init__(self, text: str) -> None:
        self.text = text
        parser = self._parser = PythonParser(
            text=text or "\n", exclude=join_regex(config.DEFAULT_EXCLUDE)
        )
        parser.parse_source()
        self.statements = frozenset(parser.statements)
        self._one_way = parser.lines_matching(
            join_regex(config.DEFAULT_PARTIAL + config.DEFAULT_PARTIAL_ALWAYS)
        )
        exits = parser.exit_counts()
        self.branches: dict[int, list[int]] = {}
        for start, end in sorted(parser.arcs()):
            if exits.get(start, 0) > 1 and end not in parser.excluded:
                self.branches.setdefault(start, []).append(end)

    def lines(self, arcs: Iterable[Sequence[int]]) -> frozenset[int]:
        """The statements that these arcs run."""
        touched = {line for arc in arcs for line in arc if line > 0}
        return self.statements & self._parser.translate_lines(touched)

    def coverage(self, arcs: Iterable[Sequence[int]]) -> FileCoverage:
        pairs = {(start, end) for start, end in arcs}
        taken = self._parser.translate_arcs(pairs)
        missing = {
            start: [end for end in ends if (start, end) not in taken]
            for start, ends in self.branches.items()
            if start not in self._one_way
        }
        missing = {start: ends for start, ends in missing.items() if ends}
        return FileCoverage(self.statements, self.lines(pairs), self.branches, missing)

    def branch_name(self, end: int) -> str:
        return "exit" if end < 0 else str(end)

    def untaken(self, end: int) -> str:
        return "never returns from here" if end < 0 else f"never goes to {end}"

    def moved(self, end: int, lines: Mapping[int, int]) -> int | None:
        return lines.get(end)
