"""Regression suites: the fewest tests that keep a campaign's coverage and its failures."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from operator import or_
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import TestResult
from cdv_bench.store.causes import causes
from cdv_bench.store.folder import write_whole
from cdv_bench.store.store import Store

_STEPS = 20_000  # an exact cover can take exponential time, and the first found is nearly least
_BRANCHES = 16  # at each step, so that the steps are not all spent on the last choice


def save_suite(store: Store, folder: Path, distinct: bool = False) -> list[Scenario]:
    """With `distinct`, one failing test for each cause is enough."""
    if folder.exists() and (not folder.is_dir() or any(folder.glob("*.json"))):
        raise InputError("holds scenarios already; choose an empty folder", Where(folder))
    suite = smallest_suite(store, distinct)
    if not suite:
        raise InputError("holds no scenario that covered anything", Where(store.folder))
    try:
        for scenario in suite:
            write_whole(folder / f"{scenario.name}.json", scenario.to_text())
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", Where(folder)) from None
    return suite


def smallest_suite(store: Store, distinct: bool = False) -> list[Scenario]:
    at_least = {point.name: point.at_least for point in store.description.points}
    hits: Counter[tuple[str, str]] = Counter()
    places: dict[Hashable, int] = {}
    candidates: list[tuple[float, str, int]] = []
    for _, _, scenario, result in store.tests():
        if scenario:
            features = {*_merits(result, distinct), *_counted_bins(result, at_least, hits)}
            bits = sum(1 << places.setdefault(f, len(places)) for f in sorted(features, key=repr))
            candidates.append((result.simulated_s, result.name, bits))
    candidates.sort()  # so that the quicker of two equal tests is kept
    chosen = smallest_cover([bits for _, _, bits in candidates])
    tests = sorted(store.test(candidates[index][1]) for index in chosen)
    return [test.scenario for test in tests if test.scenario]


def _merits(result: TestResult, distinct: bool) -> Iterator[Hashable]:
    """Everything but bins that a test may be kept for."""
    for name, judgement in result.judgements.items():
        if judgement.verdict in ("passed", "failed"):
            yield "verdict", name, judgement.verdict
        yield from (("covered", name, branch) for branch in judgement.covered)
    for file, arcs in (result.code or {}).items():
        yield from ((file, *arc) for arc in arcs)
    for name, machine in result.states.items():
        yield from (("transition", name, *edge) for edge in machine.taken)
    yield from (cause if distinct else result.name for cause in causes(result))


def _counted_bins(
    result: TestResult, at_least: dict[str, int], hits: Counter[tuple[str, str]]
) -> Iterator[Hashable]:
    """A bin that needs N tests is N features, dealt out in turn to the tests that hit it."""
    for point, names in result.bins.items():
        for name in names:
            hits[point, name] += 1
            yield "bin", point, name, hits[point, name] % at_least.get(point, 1)


def smallest_cover(sets: Sequence[int]) -> list[int]:
    """Indices, earlier ones preferred. The search is cut off, so a large cover may not be least."""
    holders: dict[int, list[int]] = {}
    for index in _distinct(sets):
        for bit in _bits(sets[index]):
            holders.setdefault(bit, []).append(index)
    rarest_first = sorted(holders, key=lambda bit: len(holders[bit]))
    best: list[int] | None = None
    pending: list[tuple[int, list[int]]] = [(reduce(or_, sets, 0), [])]
    steps = 0
    while pending and (best is None or (steps := steps + 1) < _STEPS):
        missing, chosen = pending.pop()
        if not missing:
            best = chosen if best is None or len(chosen) < len(best) else best
        elif best is None or len(chosen) + 1 < len(best):
            options = holders[next(bit for bit in rarest_first if bit & missing)]
            by_gain = sorted(options, key=lambda i: ((sets[i] & missing).bit_count(), -i))
            pending += [(missing & ~sets[i], [*chosen, i]) for i in by_gain[-_BRANCHES:]]
    return sorted(_without_spares(best or [], sets))


def _distinct(sets: Sequence[int]) -> list[int]:
    """The first of each distinct set."""
    return sorted({bits: index for index, bits in reversed(list(enumerate(sets)))}.values())


def _without_spares(chosen: list[int], sets: Sequence[int]) -> list[int]:
    kept = list(chosen)
    for index in reversed(chosen):
        if not sets[index] & ~reduce(or_, (sets[other] for other in kept if other != index), 0):
            kept.remove(index)
    return kept


def _bits(number: int) -> list[int]:
    return [1 << place for place in range(number.bit_length()) if number >> place & 1]
