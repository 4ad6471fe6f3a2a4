"""The counts that every report shows, from one pass over a campaign's tests."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from cdv_bench.check.verdict import Failure, Judgement, Stop, Verdict
from cdv_bench.generate.scenario import Scenario
from cdv_bench.report.blocks import Tone
from cdv_bench.report.stops import StopIn
from cdv_bench.report.wording import counted
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.causes import Cause, causes
from cdv_bench.store.description import Description, PointInfo, RequirementInfo

_DECISIVE = ("passed", "failed")


class Row(NamedTuple):
    """What is kept of each test. `doubts` says why a verdict is inconclusive."""

    name: str
    status: str
    digest: str
    simulated_s: float
    verdicts: dict[str, Verdict]
    bins: dict[str, list[str]]
    failures: dict[str, Failure]
    doubts: dict[str, str]
    error: Error | None
    replayable: bool
    stops: dict[str, list[Stop]]
    command: list[str]


@dataclass
class RequirementTally:
    """`counts` is by verdict, and `by_origin` by the tests' generator and verdict."""

    info: RequirementInfo
    counts: Counter[str] = field(default_factory=Counter)
    by_origin: Counter[tuple[str, str]] = field(default_factory=Counter)
    activations: int = 0
    worst_margin: float | None = None
    worst_test: str | None = None
    covered: Counter[str] = field(default_factory=Counter)
    warnings: dict[str, str] = field(default_factory=dict)
    passed_with_warnings: int = 0
    first_decided: int | None = None
    exercised_at: int | None = None
    decided_properties: set[int] = field(default_factory=set)
    stops: list[StopIn] = field(default_factory=list)

    def add(self, judgement: Judgement, test: str, origin: str, number: int) -> None:
        self.counts[judgement.verdict] += 1
        self.by_origin[origin, judgement.verdict] += 1
        self.activations += judgement.activations
        if judgement.stops:
            self.stops += [StopIn(test, stop) for stop in judgement.stops]
        if judgement.covered:
            self.covered.update(set(judgement.covered))
        if judgement.warnings:
            self.warnings[test] = judgement.warnings[0]
            self.passed_with_warnings += judgement.verdict == "passed"
        margin = judgement.margin
        if margin is not None and (self.worst_margin is None or margin < self.worst_margin):
            self.worst_margin, self.worst_test = margin, test
        if self.first_decided is None and judgement.verdict in _DECISIVE:
            self.first_decided = number
        for place, verdict in enumerate(judgement.properties):
            if verdict in _DECISIVE:
                self.decided_properties.add(place)
        if self.exercised_at is None and self.exercised:
            self.exercised_at = number

    @property
    def decided(self) -> bool:
        """Whether any test passed or failed it."""
        return self.first_decided is not None

    @property
    def idle_properties(self) -> list[str]:
        """Of several properties, the wording of those that no test passed or failed."""
        sentences = enumerate(self.info.sentences)
        return [text for place, text in sentences if place not in self.decided_properties]

    @property
    def exercised(self) -> bool:
        """Whether each of its properties was passed or failed, in one test or another."""
        return not self.idle_properties if self.info.sentences else self.decided

    @property
    def unexercised(self) -> str:
        """Its id, with the properties that were not exercised if others were."""
        if not self.decided_properties:
            return self.info.id
        return f"this part of {self.info.id}: {'; '.join(self.idle_properties)}"

    @property
    def untaken(self) -> list[str]:
        """The branches of its protocols that no test entered."""
        return [branch for branch in self.info.branches if not self.covered[branch]]

    @property
    def reservation(self) -> str:
        """Why the tests that passed it are not the whole story, if they are not."""
        if doubted := self.counts["inconclusive"]:
            return f"inconclusive in {counted(doubted, 'test')}"
        if warned := self.passed_with_warnings:  # a protocol's silence, or a message held back
            return f"with warnings in {counted(warned, 'test')}"
        return ""

    @property
    def tone(self) -> Tone:
        if self.counts["failed"]:
            return "bad"
        return "good" if self.exercised and not self.reservation else "warn"


@dataclass
class PointTally:
    """`hits` counts tests. `closed_at` has, for each covered bin, how many tests that took."""

    info: PointInfo
    hits: Counter[str] = field(default_factory=Counter)
    by_origin: Counter[tuple[str, str]] = field(default_factory=Counter)
    closed_at: dict[str, int] = field(default_factory=dict)

    def add(self, bins: list[str], origin: str, number: int) -> None:
        for name in bins:
            self.hits[name] += 1
            self.by_origin[origin, name] += 1
            if self.hits[name] == self.info.at_least:
                self.closed_at[name] = number

    @property
    def holes(self) -> list[str]:
        return [name for name in self.info.bins if name not in self.closed_at]


class Tally:
    def __init__(self, description: Description) -> None:
        self.requirements = {info.id: RequirementTally(info) for info in description.requirements}
        self.points = {info.name: PointTally(info) for info in description.points}
        self.rows: list[Row] = []
        self.origins: Counter[str] = Counter()
        self.statuses: Counter[str] = Counter()
        self.notes: list[str] = []
        self.plans_chosen: set[int] = set()
        self.cut_off = self.partly_read = 0
        self._cut_actions: set[str] = set()
        self._ended_actions: set[str] = set()
        self.unheard: dict[str, str] | None = None  # in every test that has a trace
        self.causes: dict[Cause, list[Row]] = defaultdict(list)

    def add(self, result: TestResult, scenario: Scenario | None) -> None:
        """A test with no scenario came from a recording."""
        origin = scenario.origin if scenario else None
        row = _row(result, origin is not None)
        self.rows.append(row)
        origin, number = origin or "recorded", len(self.rows)
        self.origins[origin] += 1
        self.statuses[result.status] += 1
        self.notes += [f"{result.name}: {note}." for note in result.notes]
        self.plans_chosen.update(result.plans)
        self.cut_off += result.cut_off
        self.partly_read += result.partly_read
        if scenario and not result.error:
            begun = len(result.step_starts)
            ended = max(begun - 1, 0) if result.cut_off else begun
            self._ended_actions.update(scenario.actions[:ended])
            self._cut_actions.update(scenario.actions[ended:] if result.cut_off else ())
        if result.digest:
            before = result.unheard if self.unheard is None else self.unheard
            self.unheard = {k: before[k] or v for k, v in result.unheard.items() if k in before}
        for name, requirement in self.requirements.items():
            judgement = result.judgements.get(name, _UNJUDGED)
            requirement.add(judgement, result.name, origin, number)
        for name, point in self.points.items():
            point.add(result.bins.get(name, []), origin, number)
        for cause in causes(result):
            self.causes[cause].append(row)

    @property
    def always_cut(self) -> list[str]:
        """The actions that `duration` kept from ending, or from beginning, whenever they came."""
        return sorted(self._cut_actions - self._ended_actions)

    @property
    def untaken(self) -> list[str]:
        return [f"{name} {b}" for name, tally in self.requirements.items() for b in tally.untaken]

    @property
    def branches(self) -> tuple[int, int]:
        """How many of the protocols' branches were entered, and how many there are."""
        total = sum(len(tally.info.branches) for tally in self.requirements.values())
        return total - len(self.untaken), total

    @property
    def bins(self) -> tuple[int, int]:
        """How many are covered, and how many there are."""
        points = self.points.values()
        covered = sum(len(point.closed_at) for point in points)
        return covered, sum(len(point.info.bins) for point in points)


_UNJUDGED = Judgement(verdict="not_checked")


def _row(result: TestResult, replayable: bool) -> Row:
    judged = result.judgements.items()
    return Row(
        result.name,
        result.status,
        result.digest,
        result.simulated_s,
        {name: judgement.verdict for name, judgement in judged},
        result.bins,
        {name: judgement.failure for name, judgement in judged if judgement.failure},
        {name: "; ".join(judgement.warnings) for name, judgement in judged if judgement.warnings},
        result.error,
        replayable,
        {name: judgement.stops for name, judgement in judged if judgement.stops},
        result.command,
    )
