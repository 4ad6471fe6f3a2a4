"""The order in which a mutant meets a campaign's tests, so that it is killed soon."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import nlargest, nsmallest

from cdv_bench.explore.mutation.mutants import Mutant
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import TestResult
from cdv_bench.store.store import StoredTest

_START_UP_S = 5.0  # starting and judging a test cost about as much as simulating this long


class Ranking:
    """Tests that killed a mutant in the same function come first, then those that killed any.

    The rest are ordered by how much they do that few others do, for the time that they take.
    Where `departures` says how a mutant leaves the original's path, each way gets its turn.
    """

    def __init__(self, tests: Iterable[StoredTest]) -> None:
        self._seconds: list[float] = []
        self._rarity = _rarities(self._feats(tests))
        self._kills = Counter[int]()
        self.departures: dict[Mutant, dict[int, str]] = defaultdict(dict)
        self._nearby: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)

    def _feats(self, tests: Iterable[StoredTest]) -> list[list[int]]:
        numbers: dict[Hashable, int] = {}
        feats, closest = [], dict[str, tuple[float, int]]()
        for test, (_, _, scenario, result) in enumerate(tests):
            assert scenario
            self._seconds.append(result.simulated_s)
            done = dict.fromkeys([*_asked_in(scenario), *_done_in(result)])
            feats.append([numbers.setdefault(feat, len(numbers)) for feat in done])
            for name, judgement in result.judgements.items():
                if (margin := judgement.margin) is not None:
                    closest[name] = min(closest.get(name, (margin, test)), (margin, test))
        for name, (_, test) in closest.items():
            feats[test].append(numbers.setdefault(name, len(numbers)))
        return feats

    def shortest(self, tests: Iterable[int]) -> int:
        """Most mutants die wherever they are reached, so the cheapest test goes first."""
        return min(tests, key=lambda test: (self._seconds[test], test))

    def most_varied(self, count: int) -> list[int]:
        return nlargest(count, range(len(self._rarity)), key=self._rarity.__getitem__)

    def likeliest(self, mutant: Mutant, tests: Iterable[int], count: int) -> list[int]:
        nearby = self._nearby[mutant.file, mutant.site.scope]
        ranked = sorted(tests, key=lambda t: (-nearby[t], -self._kills[t], -self._worth(t), t))
        ways, seen, place = self.departures[mutant], Counter[str | None](), {}
        for test in ranked:
            place[test] = seen[ways.get(test)]
            seen[ways.get(test)] += 1
        return nsmallest(count, ranked, key=place.__getitem__)

    def credit(self, mutant: Mutant, test: int) -> None:
        self._kills[test] += 1
        self._nearby[mutant.file, mutant.site.scope][test] += 1

    def _worth(self, test: int) -> float:
        return self._rarity[test] / (self._seconds[test] + _START_UP_S)


def _asked_in(scenario: Scenario) -> Iterator[Hashable]:
    """Its actions, and its draws that are choices and not amounts."""
    yield from ((action,) for action in scenario.actions)
    drawers = [("", scenario.draws), *((step.action, step.draws) for step in scenario.steps)]
    for action, draws in drawers:
        yield from ((action, *draw) for draw in draws.items() if isinstance(draw[1], str | bool))


def _done_in(result: TestResult) -> Iterator[Hashable]:
    yield from ((point, name) for point, names in result.bins.items() for name in names)
    yield from ((file, *arc) for file, arcs in (result.code or {}).items() for arc in arcs)
    yield from (
        (name, judged.verdict, judged.activations) for name, judged in result.judgements.items()
    )


def _rarities(feats: Sequence[Sequence[int]]) -> list[float]:
    """Each feat is worth one, which the tests that did it share."""
    doers = Counter(feat for done in feats for feat in done)
    return [sum(1 / doers[feat] for feat in done) for done in feats]
