"""Line and branch coverage of one C or C++ file, from what its compiler noted and what was run."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from pydantic import BaseModel

from cdv_bench.cover.source import FileCoverage

RAN = 0  # the arc (line, RAN) says that the line ran, and (line, n) that its nth branch was taken


class CompiledFile(BaseModel):
    """`name` starts at its package. `ways` has each line of code, with its number of branches."""

    name: str
    text: str
    ways: dict[int, int]

    def joined(self, other: "CompiledFile") -> Self:
        """A header has more code in two objects than in one, as each holds only what it uses."""
        lines = sorted(self.ways.keys() | other.ways.keys())
        ways = {line: max(self.ways.get(line, 0), other.ways.get(line, 0)) for line in lines}
        return self.model_copy(update={"ways": ways})

    def lines(self, arcs: Iterable[Sequence[int]]) -> frozenset[int]:
        return frozenset(line for line, _ in arcs if line in self.ways)

    def coverage(self, arcs: Iterable[Sequence[int]]) -> FileCoverage:
        taken = {(line, way) for line, way in arcs}
        branches = {line: list(range(1, count + 1)) for line, count in self.ways.items() if count}
        missing = {
            line: untaken
            for line, ways in branches.items()
            if (untaken := [way for way in ways if (line, way) not in taken])
        }
        return FileCoverage(frozenset(self.ways), self.lines(taken), branches, missing)

    def branch_name(self, end: int) -> str:
        return f"branch {end}"

    def untaken(self, end: int) -> str:
        return f"never takes branch {end}"

    def moved(self, end: int, lines: Mapping[int, int]) -> int | None:
        return end
