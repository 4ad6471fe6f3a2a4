"""The section `evidence`: by a test's name or a shrunk test's file, what its page shows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from math import inf
from typing import TypeVar

from cdv_bench.check.verdict import Judgement
from cdv_bench.run.result import TestResult

T = TypeVar("T")
Shown = dict[str, dict[str, object]]  # what the page shows of each test, by its key

SECTION = "evidence"
PASSES = "passes"  # the same, by name, for the tests that passed a requirement most narrowly
MOST_REPLAYS = 12  # each costs a simulation after the campaign has ended
MOST_PASSES = 8  # as do these, where they were not plotted as they ran
MOST_PACED_REPLAYS = 1  # they take real time
MOST_BYTES = 2_000_000  # so that the report stays small enough to send
MOST_PASS_BYTES = 200_000  # besides, so that failures cannot crowd out every pass
MOST_VIEW_BYTES = 100_000  # besides, for what one failure's cameras and lidars saw


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each group in turn, so that a rare kind of failure is not crowded out."""
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def closeness(passed: Judgement) -> float:
    return inf if passed.margin is None else passed.margin


def closest_passes(results: Iterable[TestResult]) -> dict[str, list[str]]:
    """By test, the requirements that it was the first to pass with the least margin."""
    closest: dict[str, tuple[float, str]] = {}
    for result in results:
        for name, found in result.judgements.items():
            is_closer = name not in closest or closeness(found) < closest[name][0]
            if found.verdict == "passed" and is_closer:
                closest[name] = closeness(found), result.name
    requirements = defaultdict(list)
    for name, (_, test) in closest.items():
        requirements[test].append(name)
    return dict(requirements)


def fitted(failed: Shown, passed: Shown) -> dict[str, Shown]:
    """By section, as much as the page has room for."""
    failures: Shown = {}
    passes: Shown = {}
    room = MOST_BYTES
    for key, answer in failed.items():
        # Views have their own limit, so that they never cost another failure its plots.
        if (size := _size(answer | {"views": []})) <= room:
            failures[key], room = answer, room - size
    room += MOST_PASS_BYTES
    # Every pass gets its plots before any gets its scene, which is many times their size.
    for key, answer in passed.items():
        if (size := _size(bare := answer | {"animation": None, "views": []})) <= room:
            passes[key], room = bare, room - size
    for key, bare in passes.items():
        if (size := _size(passed[key]) - _size(bare)) <= room:
            passes[key], room = passed[key], room - size
    return {SECTION: failures, PASSES: passes}


def _size(content: object) -> int:
    return len(json.dumps(content, separators=(",", ":")))
