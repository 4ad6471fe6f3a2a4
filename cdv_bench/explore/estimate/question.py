"""What an estimate is asked, and what a method must do to answer it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.store.sections.estimate import Estimate
from cdv_bench.store.store import Store


class Question(NamedTuple):
    """The options of `estimate` that every method takes."""

    requirements: Sequence[str]
    confidence: float = 0.95
    below: float | None = None
    tests: int | None = None
    seed: int = 0


class Method(Protocol):
    """It is made from a `Question` and a `Population`, and must be deterministic, to resume."""

    @property
    def planned(self) -> int | None:
        """The most tests that it will run. None if it chooses them by earlier results."""

    def run(self, campaign: Campaign) -> None:
        """Simulate until the question is answered."""

    def estimates(self, store: Store) -> dict[str, Estimate]:
        """By requirement. They must also hold if `run` was interrupted."""
