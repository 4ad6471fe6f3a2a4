"""The order in which a mutant meets a campaign's tests, so that it is killed soon."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from heapq import nsmallest

from cdv_bench.explore.mutation.mutants import Mutant
from cdv_bench.run.result import TestResult


class Ranking:
    """Tests that killed a mutant in the same function come first, then those that killed any.

    The rest are ordered so that each does something that those before it did not.
    Where `departures` says how a mutant leaves the original's path, each way gets its turn.
    """

    def __init__(self, results: Iterable[TestResult]) -> None:
        self._seconds: list[float] = []
        self._novelty = _novelty_order(self._feats(results))
        self._kills = Counter[int]()
        self.departures: dict[Mutant, dict[int, str]] = defaultdict(dict)
        self._nearby: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)

    def _feats(self, results: Iterable[TestResult]) -> list[list[int]]:
        numbers: dict[Hashable, int] = {}
        feats, closest = [], dict[str, tuple[float, int]]()
        for test, result in enumerate(results):
            self._seconds.append(result.simulated_s)
            feats.append([numbers.setdefault(feat, len(numbers)) for feat in _done_in(result)])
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
        return nsmallest(count, self._novelty, key=self._novelty.__getitem__)

    def likeliest(self, mutant: Mutant, tests: Iterable[int], count: int) -> list[int]:
        nearby = self._nearby[mutant.file, mutant.site.scope]
        ranked = sorted(tests, key=lambda t: (-nearby[t], -self._kills[t], self._novelty[t]))
        ways, seen, place = self.departures[mutant], Counter[str | None](), {}
        for test in ranked:
            place[test] = seen[ways.get(test)]
            seen[ways.get(test)] += 1
        return nsmallest(count, ranked, key=place.__getitem__)

    def credit(self, mutant: Mutant, test: int) -> None:
        self._kills[test] += 1
        self._nearby[mutant.file, mutant.site.scope][test] += 1


def _done_in(result: TestResult) -> Iterator[Hashable]:
    yield from ((point, name) for point, names in result.bins.items() for name in names)
    yield from ((file, *arc) for file, arcs in (result.code or {}).items() for arc in arcs)
    yield from (
        (name, judged.verdict, judged.activations) for name, judged in result.judgements.items()
    )


def _novelty_order(feats: Sequence[Sequence[int]]) -> dict[int, tuple[int, int]]:
    """For each test, how many richer tests did its rarest feat, and its place by riches."""
    seen, order = Counter[int](), {}
    for place, test in enumerate(sorted(range(len(feats)), key=lambda test: -len(feats[test]))):
        order[test] = min((seen[feat] for feat in feats[test]), default=place), place
        seen.update(feats[test])
    return order
