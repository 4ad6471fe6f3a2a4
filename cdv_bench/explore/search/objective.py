"""What makes a case bad. Utility is the tester's: the higher it is, the worse the agent did."""

from collections.abc import Mapping, Sequence
from math import inf, isfinite
from statistics import fmean
from typing import NamedTuple, Protocol

from cdv_bench.core.errors import InputError
from cdv_bench.explore.search.timeline import Timeline
from cdv_bench.generate.scenario import Scenario

MEASURES = ""  # the one target of a weighted sum, which unlike a margin has no limit to reach


class Trial(NamedTuple):
    """One simulation: its margins or measures, the goals it missed, and what happened when."""

    name: str
    values: Mapping[str, float]
    missed: Sequence[str]
    history: Sequence[str]
    timeline: Timeline = Timeline()


class Objective(Protocol):
    @property
    def text(self) -> str: ...

    def scores(self, values: Mapping[str, float]) -> dict[str, float]:
        """What to maximise, by target. One that was not exercised is left out."""

    def utility(self, scores: Mapping[str, float]) -> float:
        """One number for all targets, or minus infinity."""


class Margins:
    """Minimises the margin of each of some requirements."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.ids = ids
        self.text = f"minimise the margin of {', '.join(ids)}"

    def scores(self, values: Mapping[str, float]) -> dict[str, float]:
        return {id: -values[id] for id in self.ids if id in values}

    def utility(self, scores: Mapping[str, float]) -> float:
        """Minus the margin. Several have different units, so each adds 0 to 2: over 1 if failed."""
        if len(self.ids) == 1 or not scores:
            return max(scores.values(), default=-inf)
        return sum(1 + score / (1 + abs(score)) for score in scores.values())


class Weighted:
    """Maximises a weighted sum of inadequacy measures."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        if not all(map(isfinite, weights.values())) or not any(weights.values()):
            raise InputError("weights must be finite numbers, and not all 0")
        self.weights = weights
        self.text = "maximise " + " + ".join(f"{w:g} × {name}" for name, w in weights.items())

    def scores(self, values: Mapping[str, float]) -> dict[str, float]:
        if not all(name in values for name in self.weights):
            return {}
        return {MEASURES: sum(weight * values[name] for name, weight in self.weights.items())}

    def utility(self, scores: Mapping[str, float]) -> float:
        return scores.get(MEASURES, -inf)


class Case(NamedTuple):
    """A scenario and how it went, averaged over its runs."""

    scenario: Scenario
    outcomes: Sequence[Trial]
    values: Mapping[str, float]
    scores: Mapping[str, float]
    utility: float

    @classmethod
    def of(cls, scenario: Scenario, outcomes: Sequence[Trial], objective: Objective) -> "Case":
        measured: dict[str, list[float]] = {}
        for name, value in (item for trial in outcomes for item in trial.values.items()):
            if isfinite(value):
                measured.setdefault(name, []).append(value)
        values = {name: fmean(series) for name, series in measured.items()}
        scores = objective.scores(values)
        return cls(scenario, outcomes, values, scores, objective.utility(scores))

    @property
    def missed(self) -> list[str]:
        return list(dict.fromkeys(goal for trial in self.outcomes for goal in trial.missed))


def ranked(cases: Sequence[Case], target: str) -> list[Case]:
    """The worst first."""
    return sorted(cases, key=lambda case: -case.scores[target])
