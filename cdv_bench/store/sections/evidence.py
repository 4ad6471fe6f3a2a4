"""The section `evidence`: by a test's name or a shrunk test's file, what its page shows."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

T = TypeVar("T")

SECTION = "evidence"
PASSES = "passes"  # the same, by name, for the tests that passed a requirement most narrowly
MOST_REPLAYS = 12  # each costs a simulation after the campaign has ended
MOST_PASSES = 8  # as do these, even after a campaign that passed
MOST_PACED_REPLAYS = 1  # they take real time
MOST_BYTES = 2_000_000  # so that the report stays small enough to send
MOST_PASS_BYTES = 200_000  # besides, so that failures cannot crowd out every pass
MOST_VIEW_BYTES = 100_000  # besides, for what one failure's cameras and lidars saw


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """One from each group in turn, so that a rare kind of failure is not crowded out."""
    return filter(None, chain.from_iterable(zip_longest(*groups)))
