"""Everything that a campaign can cover, how often it has, and the nearest miss for the rest."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cdv_bench.cover.source import Measured
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description
from cdv_bench.store.sections.holes import Hole, Kind


class Goal(NamedTuple):
    """`parts` are a bin's labels, a transition's (state, outcome, target) or a branch's lines."""

    kind: Kind
    group: str
    parts: tuple[str, ...]

    @property
    def name(self) -> str:
        return ("/" if self.kind == "bin" else " -> ").join(self.parts)


class Goals:
    """States, and branches of C and C++, become goals when their machine or program first runs.

    A resumed campaign's description has the latter already, but it must choose as it did before.
    """

    def __init__(self, description: Description) -> None:
        self._points = {point.name: point for point in description.points}
        self._related = {info.id: info.bins for info in description.requirements}
        self._sources = {file: description.measured(file) for file in description.sources}
        self._compiled = description.compiled
        self.hits: Counter[Goal] = Counter()
        self.witness: dict[Goal, Scenario] = {}
        self._wanted = {
            Goal("bin", point.name, tuple(name.split("/"))): point.at_least
            for point in description.points
            for name in point.bins
        }
        required = (info.id for info in description.requirements if not info.waived)
        self._wanted |= {Goal("requirement", "", (id,)): 1 for id in required}
        for file, source in self._sources.items():
            self._want_branches(file, source)

    def _want_branches(self, file: str, source: Measured) -> None:
        self._sources[file] = source
        every = _branches(file, source, source.coverage([]).missing_branches)
        self._wanted |= dict.fromkeys(every, 1)

    def __len__(self) -> int:
        return len(self._wanted)

    @property
    def open(self) -> list[Goal]:
        return [goal for goal, wanted in self._wanted.items() if self.hits[goal] < wanted]

    def add(self, scenario: Scenario, result: TestResult) -> list[Goal]:
        """Count a test, and give the goals that it brought closer."""
        for name, machine in result.states.items():
            self._wanted |= dict.fromkeys(_in_machine(name, machine.states, machine.transitions), 1)
        for file in result.code or ():
            if file not in self._sources and file in self._compiled:
                self._want_branches(file, self._compiled[file])
        reached = self.reached(result)
        self.hits.update(reached)
        self.witness.update(dict.fromkeys(reached, scenario))
        return [goal for goal in reached if self.hits[goal] <= self._wanted.get(goal, 0)]

    def reached(self, result: TestResult) -> list[Goal]:
        return list(dict.fromkeys(self._reached(result)))

    def _reached(self, result: TestResult) -> Iterator[Goal]:
        for point, names in result.bins.items():
            yield from (Goal("bin", point, tuple(name.split("/"))) for name in names)
        for id, judgement in result.judgements.items():
            if judgement.verdict in ("passed", "failed"):
                yield Goal("requirement", "", (id,))
        for name, machine in result.states.items():
            yield from _in_machine(name, machine.entered, machine.taken)
        for file, arcs in (result.code or {}).items():
            if source := self._sources.get(file):
                coverage = source.coverage(arcs)
                missing = set(_branches(file, source, coverage.missing_branches))
                every = _branches(file, source, coverage.branches)
                yield from (branch for branch in every if branch not in missing)

    def nearest(self, hole: Goal) -> Goal | None:
        """The goal that was reached and is most like one that was not."""
        gaps = ((self._gap(hole, goal), goal) for goal in self.witness)
        return min(((gap, goal) for gap, goal in gaps if gap is not None), default=(0, None))[1]

    def _gap(self, hole: Goal, goal: Goal) -> float | None:
        if hole.kind == "requirement":
            names = {goal.group, f"{goal.group}/{goal.name}"}
            related = goal.kind == "bin" and names.intersection(self._related[hole.name])
            return self.hits[goal] if related else None
        if goal.group != hole.group:
            return None
        if hole.kind == goal.kind == "bin":
            axes = zip(self._points[hole.group].axes.values(), hole.parts, goal.parts, strict=True)
            return sum(
                1 + abs(axis.index(a) - axis.index(b)) / len(axis) for axis, a, b in axes if a != b
            )
        if hole.kind == goal.kind == "branch":
            lines = int(hole.parts[0]) - int(goal.parts[0])
            return lines if lines >= 0 else None
        return self._gap_in_machine(hole, goal) if goal.kind == "state" else None

    def _gap_in_machine(self, hole: Goal, state: Goal) -> float | None:
        """0 for a transition's own state, 1 for a state that leads there, and 2 for any other."""
        if hole.kind not in ("state", "transition"):
            return None
        edges = (goal.parts for goal in self._wanted if goal[:2] == ("transition", hole.group))
        leads = any((edge[0], edge[2]) == (state.name, hole.parts[0]) for edge in edges)
        return 0 if state.name == hole.parts[0] else 1 if leads else 2

    def explain(self, hole: Goal) -> Hole:
        near = self.nearest(hole)
        return Hole(
            kind=hole.kind,
            group=hole.group,
            name=hole.name,
            nearest_test=self.witness[near].name if near else None,
            why=self._why(hole, near) if near else "no test came near it",
        )

    def _why(self, hole: Goal, near: Goal) -> str:
        if near == hole:
            return f"hit by {self.hits[hole]} of the {self._wanted[hole]} tests that it needs"
        if hole.kind == "bin":
            axes = zip(self._points[hole.group].axes, near.parts, hole.parts, strict=True)
            wrong = (
                f"{axis} was {got}, not {wanted}" for axis, got, wanted in axes if got != wanted
            )
            return f"hit {near.name}: {'; '.join(wrong)}"
        if hole.kind == "requirement":
            return f"hit its related bin {near.group}/{near.name} without triggering it"
        return f"took the branch {near.name}" if hole.kind == "branch" else f"entered {near.name}"


def _in_machine(name: str, states: Iterable[str], edges: Iterable[Iterable[str]]) -> Iterator[Goal]:
    yield from (Goal("state", name, (state,)) for state in states)
    yield from (Goal("transition", name, tuple(edge)) for edge in edges)


def _branches(file: str, source: Measured, ends_by_line: dict[int, list[int]]) -> Iterator[Goal]:
    for line, ends in ends_by_line.items():
        for end in ends:
            yield Goal("branch", file, (str(line), source.branch_name(end)))
