"""What the default strategy remembers of the cases that were simulated."""

from collections import deque
from collections.abc import Hashable
from math import inf
from statistics import median

from cdv_bench.explore.search.objective import Case, ranked
from cdv_bench.generate.scenario import Scenario

RECENT = 128  # so that a proposal costs the same however long a search runs
_ELITE, _FINDS = 6, 32
_GAIN = 0.1  # of a score, for it to count as better
_STALE = 16  # cases without a better score


class Archive:
    """`elites` are each target's worst cases, and `finds` the latest that covered something new."""

    def __init__(self) -> None:
        self.cases = 0
        self.elites: dict[str, list[Case]] = {}
        self.finds: deque[Scenario] = deque(maxlen=_FINDS)
        self._recent: deque[Case] = deque(maxlen=RECENT)
        self._improved: dict[str, int] = {}
        self._traits: set[Hashable] = set()

    def add(self, case: Case) -> None:
        self.cases += 1
        self._recent.append(case)
        for target in case.scores:
            self._rank(case, target)
        traits = {trait for outcome in case.outcomes for trait in outcome.traits}
        if not traits <= self._traits:
            self.finds.append(case.scenario)
        self._traits |= traits

    def scores(self, target: str) -> list[float]:
        """Of the recent cases, oldest first; minus infinity where it was not exercised."""
        return [case.scores.get(target, -inf) for case in self._recent]

    def staleness(self, target: str) -> float:
        """From 0, just after its score rose, to 1."""
        return min(1.0, (self.cases - self._improved[target]) / _STALE)

    def promise(self, target: str) -> float:
        """How far its margin has already moved, against how far it has left to go."""
        best = self.elites[target][0].scores[target]
        if best >= 0:
            return 0.2
        usual = median([each for each in self.scores(target) if each > -inf] or [best])
        return 0.1 + min(3.0, (best - usual) / -best)

    def _rank(self, case: Case, target: str) -> None:
        elite, score = self.elites.get(target, []), case.scores[target]
        if not elite or score > elite[0].scores[target] + _GAIN * abs(score):
            self._improved[target] = self.cases
        others = (each for each in elite if each.scores[target] != score)
        self.elites[target] = ranked([case, *others], target)[:_ELITE]
