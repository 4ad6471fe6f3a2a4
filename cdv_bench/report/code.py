"""Code coverage over a campaign: in all, test by test, and for each requirement."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from cdv_bench.cover.source import FileCoverage, Measured
from cdv_bench.report.wording import some
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description

Arc = tuple[int, int]


class FileTally:
    """`name` is the file's path below the folder that all the measured files share."""

    def __init__(self, name: str, parsed: Measured) -> None:
        self.name, self.text, self.parsed = name, parsed.text, parsed
        self._arcs: set[Arc] = set()
        self._by_triggered: dict[tuple[str, ...], set[Arc]] = defaultdict(set)
        self.growth: list[tuple[int, set[Arc]]] = []  # each test's number, if it ran new arcs

    def add(self, arcs: Iterable[Arc], triggered: tuple[str, ...], number: int) -> None:
        ran = set(arcs)
        self._by_triggered[triggered] |= ran
        if new := ran - self._arcs:
            self._arcs |= new
            self.growth.append((number, new))

    @cached_property
    def coverage(self) -> FileCoverage:
        return self.parsed.coverage(self._arcs)

    def lines_of(self, requirement: str) -> frozenset[int]:
        """The statements run by the tests that triggered a requirement."""
        groups = self._by_triggered.items()
        return self.parsed.lines(set().union(*(arcs for ids, arcs in groups if requirement in ids)))

    def first_runs(self) -> dict[int, int]:
        """For each statement that was run, the number of the first test to run it."""
        earliest_last = reversed(self.growth)
        return {line: number for number, arcs in earliest_last for line in self.parsed.lines(arcs)}


class CodeTally:
    """`files` is empty where no test measured any code. Totals are (covered, all)."""

    def __init__(self, description: Description) -> None:
        self._measured = description.measured
        sources = self._sources = [*description.sources, *sorted(description.compiled)]
        self.root = Path(os.path.commonpath([Path(file).parent for file in sources] or [Path()]))
        self.files: dict[str, FileTally] = {}

    def add(self, result: TestResult, number: int) -> None:
        if not result.code:
            return
        self.files = self.files or {
            file: FileTally(Path(file).relative_to(self.root).as_posix(), self._measured(file))
            for file in self._sources
        }
        judged = result.judgements.items()
        triggered = tuple(name for name, judgement in judged if judgement.verdict != "not_checked")
        for file, tally in self.files.items():
            tally.add(result.code.get(file, ()), triggered, number)

    @property
    def statements(self) -> tuple[int, int]:
        files = [file.coverage for file in self.files.values()]
        executed = sum(len(file.executed) for file in files)
        return executed, sum(len(file.statements) for file in files)

    def statements_of(self, requirement: str) -> int:
        return sum(len(file.lines_of(requirement)) for file in self.files.values())

    @property
    def branches(self) -> tuple[int, int]:
        files = [file.coverage for file in self.files.values()]
        return sum(file.branches_taken for file in files), sum(file.branch_count for file in files)

    @property
    def by_use(self) -> list[FileTally]:
        """The files with the most statements run come first."""
        return sorted(self.files.values(), key=lambda file: -len(file.coverage.executed))

    def listed(self, most_lines: int) -> dict[str, int]:
        """The files whose source fits in so many lines, each with its place in the page."""
        places, room = {}, most_lines
        for place, file in enumerate(file for file in self.by_use if file.coverage.statements):
            if (lines := file.text.count("\n")) <= room:
                places[file.name], room = place, room - lines
        return places

    @property
    def missing(self) -> list[str]:
        """For each file, the statements that were never run."""
        lines = [(Path(file.name).name, file.coverage.missing) for file in self.by_use]
        return [f"{name} ({some([*map(str, numbers)], 3)})" for name, numbers in lines if numbers]
