"""What the abstract tests so far have done, so that a new one can do something else."""

from collections import Counter
from collections.abc import Hashable, Sequence

import numpy as np

from cdv_bench.generate.abstract import AbstractTest


class Novelty:
    """A trait is choosing some plan some number of times, or doing one action after another."""

    def __init__(self, plans: Sequence[Hashable]) -> None:
        self._plans = plans
        self._seen: Counter[object] = Counter()
        self._together = np.zeros((2 * len(plans), 2 * len(plans)), bool)

    def note(self, test: AbstractTest) -> None:
        self._seen.update([*_traits(test), frozenset(test.plans.items())])
        self._together[self._pairs(test)] = True

    def score(self, test: AbstractTest) -> float:
        return sum(0.25 ** self._seen[trait] for trait in _traits(test))

    def repeats(self, test: AbstractTest) -> int:
        """How many tests the agents predicted to go just like this one."""
        return self._seen[frozenset(test.plans.items())] if test.plans else 0

    def surprise(self, test: AbstractTest) -> int:
        """Its new counts of plans, plus 1 for any new way for two plans to be chosen or not."""
        new_counts = sum(count not in self._seen for count in test.plans.items())
        return new_counts + (bool(test.plans) and not self._together[self._pairs(test)].all())

    def _pairs(self, test: AbstractTest) -> tuple[np.ndarray, ...]:
        chosen = [2 * at + (plan in test.plans) for at, plan in enumerate(self._plans)]
        return np.ix_(np.array(chosen, int), np.array(chosen, int))


def _traits(test: AbstractTest) -> list[object]:
    pairs = dict.fromkeys(zip(("", *test.actions), (*test.actions, ""), strict=True))
    return [*test.plans.items(), *pairs]
