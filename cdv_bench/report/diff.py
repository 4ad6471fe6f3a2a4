"""Two campaigns compared: what newly fails, and what coverage was lost."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import chain
from pathlib import Path

from cdv_bench.core.errors import BenchError, InputError, Where
from cdv_bench.report.blocks import Cell, Table, Tone
from cdv_bench.report.code import FileTally
from cdv_bench.report.summary import FAILED, HELD, Summary
from cdv_bench.report.wording import quantity, share, some
from cdv_bench.store.header import differences
from cdv_bench.store.store import Store

Changes = dict[str, list[str]]  # by subject, such as a requirement, its tests or its bins


class Comparison:
    """Tests are matched by name, and source lines through the edits made between the two."""

    def __init__(self, before: Summary, after: Summary) -> None:
        if before.description.name != after.description.name:
            names = f"{after.description.name!r}, not {before.description.name!r}"
            raise InputError(f"holds results of the bench {names}", Where(after.folder))
        self.before, self.after = before, after
        self.new_failures = _changes(_failures_only_in(after, before))
        self.fixed = _changes(_fixed(before, after))
        self.lost = _changes(chain(_covered_only_in(before, after), _undecided(before, after)))
        self.gained = _changes(_covered_only_in(after, before))

    @property
    def exit_code(self) -> int:
        if self.new_failures or self.lost:
            return FAILED
        return HELD if self.after.finished and not self.after.gates.gaps else BenchError.exit_code

    @property
    def verdict(self) -> Cell:
        found = {"new failures": self.new_failures, "lost coverage": self.lost}
        worse = " and ".join(name for name, changes in found.items() if changes)
        if worse:
            return Cell(worse.capitalize(), "bad")
        if not self.after.finished:
            return Cell("No new failure so far, but the campaign is not finished", "warn")
        if self.after.gates.gaps:
            return Cell("No new failure, but the campaign is incomplete", "warn")
        return Cell("No new failure and no lost coverage", "good")

    @property
    def cautions(self) -> list[str]:
        both = self.before, self.after
        partial = [f"{run.folder}: {run.interruption}" for run in both if run.interruption]
        return [*partial, *self.after.gates.gaps.values(), *differences(*map(_given, both))]

    def tables(self) -> Iterator[Table]:
        yield Table("Totals", ["Of", "Before", "After"], list(self._totals()), ["Before", "After"])
        changes: list[tuple[str, Tone, Changes]] = [
            ("No longer fails", "good", self.fixed),
            ("Coverage gained", "good", self.gained),
            ("Newly fails", "bad", self.new_failures),
            ("Coverage lost", "bad", self.lost),
        ]
        for title, tone, listed in (change for change in changes if change[2]):
            rows: list[list[str | Cell]] = [
                [Cell(name, tone), str(len(items)), some(items, 8)]
                for name, items in listed.items()
            ]
            yield Table(title, ["What", "Count", "Which"], rows, ["Count"])

    def _totals(self) -> Iterator[list[str]]:
        before, after = map(_figures, (self.before, self.after))
        for name in before | after:
            if before.get(name) != after.get(name) or not name.endswith("worst margin"):
                yield [name, before.get(name, "–"), after.get(name, "–")]


def compare(before: Path, after: Path) -> Comparison:
    with Store(before) as old, Store(after) as new:
        return Comparison(Summary(old), Summary(new))


def _given(summary: Summary) -> dict[str, object]:
    """Commands differ in their options. An empty list or a flag that is off was not given."""
    options = summary.header.identity().items()
    return {name: value for name, value in options if value is not False and value != []}


def _figures(summary: Summary) -> dict[str, str]:
    tally = summary.tally
    figures = {"Tests passed": (tally.statuses["passed"], len(tally.rows))} | summary.coverage
    return {name: share(*counts) for name, counts in figures.items()} | {
        f"{name} worst margin": quantity(counts.worst_margin, counts.info.unit)
        for name, counts in tally.requirements.items()
    }


def _changes(found: Iterator[tuple[str, str]]) -> Changes:
    grouped: Changes = {}
    for subject, item in found:
        grouped.setdefault(subject, []).append(item)
    return grouped


def _failures(summary: Summary) -> dict[tuple[str, str], None]:
    """What failed (a requirement, an error or a script), with the test's name."""
    rows = summary.tally.rows
    tests = [(name, row.name) for row in rows for name in row.failures]
    tests += [("Error", row.name) for row in rows if row.error]
    cases = ((name, case) for s in summary.sections for name, suite in s.suites for case in suite)
    others = [(name, case.name) for name, case in cases if case.outcome in ("failure", "error")]
    return dict.fromkeys(tests + others)


def _failures_only_in(one: Summary, other: Summary) -> Iterator[tuple[str, str]]:
    known = _failures(other)
    return (failure for failure in _failures(one) if failure not in known)


def _fixed(before: Summary, after: Summary) -> Iterator[tuple[str, str]]:
    """A test that was not run again, broke off or is now inconclusive has not been fixed."""
    ran = {row.name: row.verdicts for row in after.tally.rows if not row.error}
    for name, test in _failures_only_in(before, after):
        if test in ran and ran[test].get(name) != "inconclusive":
            yield name, test


def _undecided(before: Summary, after: Summary) -> Iterator[tuple[str, str]]:
    """Tests that passed a requirement and no longer decide it. An error is a failure already."""
    earlier = {row.name: row.verdicts for row in before.tally.rows}
    for row in (row for row in after.tally.rows if row.name in earlier and not row.error):
        for name, verdict in row.verdicts.items():
            if verdict == "inconclusive" and earlier[row.name].get(name) == "passed":
                yield f"{name} passed, and is now inconclusive", row.name


def _covered_only_in(one: Summary, other: Summary) -> Iterator[tuple[str, str]]:
    """Requirements and bins count even if they were deleted. Code that is gone does not."""
    for name, requirement in one.tally.requirements.items():
        theirs = other.tally.requirements.get(name)
        if requirement.decided and not (theirs and theirs.decided):
            yield "Requirements exercised", name
        elif theirs:
            tried = set(requirement.info.sentences) - set(requirement.idle_properties)
            idle = (text for text in theirs.idle_properties if text in tried)
            yield from ((f"Properties of {name}", text) for text in idle)
        untaken = theirs.untaken if theirs else []
        yield from ((f"Branches of {name}", hole) for hole in untaken if requirement.covered[hole])
    for name, point in one.tally.points.items():
        closed = other.tally.points[name].closed_at if name in other.tally.points else {}
        yield from ((f"Bins of {name}", label) for label in point.closed_at if label not in closed)
    untaken = other.machines.untaken
    yield from (("Transitions", hole) for hole in untaken if hole in one.machines.taken_at)
    files = {file.name: file for file in other.code.files.values()}
    for file in one.code.files.values():
        if file.name in files:
            yield from _code_only_in(file, files[file.name])
        elif not files:
            yield "Files measured", file.name


def _code_only_in(one: FileTally, other: FileTally) -> Iterator[tuple[str, str]]:
    moved, ours, theirs = _line_map(one.text, other.text), one.coverage, other.coverage
    missing = set(theirs.missing)
    for line in (line for line in sorted(ours.executed) if line in moved):
        if moved[line] in missing:
            yield "Statements", f"{one.name}:{moved[line]}"
            continue
        taken = set(ours.branches.get(line, ())) - set(ours.missing_branches.get(line, ()))
        for end in theirs.missing_branches.get(moved[line], ()):
            if end in (one.parsed.moved(ours_end, moved) for ours_end in taken):
                yield "Branches", f"{one.name}:{moved[line]} → {other.parsed.branch_name(end)}"


def _line_map(old: str, new: str) -> dict[int, int]:
    """Where each unchanged line went, and likewise the negative numbers that stand for exits."""
    before, after = ([line.strip() for line in text.split("\n")] for text in (old, new))
    blocks = SequenceMatcher(None, before, after).get_matching_blocks()
    pairs = [(a + i, b + i) for a, b, size in blocks for i in range(1, size + 1)]
    return dict(pairs) | {-a: -b for a, b in pairs}
