"""A scenario of any length as one row of numbers, which a model can compare with another."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.generate.domains import Choice, Domain, Seed
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_CELLS = 32
_BY_ACTION = 0.25  # the weight of a name's groups by action, together, against the name's own
_EXTREMES = 0.25  # of a group's least and greatest value, against its mean
_COUNTS = 1.3  # of all the counts of actions, against all the draws
_LONGER, _OTHER_CLASS, _OTHER_VALUE = 1.6, 1.5, 0.1  # stress


class Columns:
    """The mean, least and greatest value of each group of draws, then the counts of actions.

    A step's draw is in two groups: those of its name, and those of its name and action. The mean
    tells of what adds up over a test, such as delays, and the other two of what one step can do.
    `weights` say how much each column is expected to matter. `stress` is the direction to try
    first: more rounds, and away from the simplest values, which is the reverse of shrinking.
    """

    def __init__(self, variation: Variation) -> None:
        self.variation = variation
        space = variation.space
        drawn: list[tuple[str | None, str, Domain]]
        drawn = [(None, *each) for each in space.draws.items()]
        for action in space.alphabet.actions:
            drawn += [(by, *each) for each in action.draws.items() for by in ("", action.template)]
        domains = {(by, name): each for by, name, each in drawn if not isinstance(each, Seed)}
        self.groups = {key: at for at, key in enumerate(domains)}
        self.weights = self._weights(len(space.alphabet.calls) + 1)
        away = np.array([0 if by else _away(each) for (by, _), each in domains.items()])
        self.stress = np.zeros(len(self.weights))
        self.stress[: len(away)] = away / max(1, sum(not by for by, _ in domains)) ** 0.5
        self.stress[-1] = _LONGER

    def _weights(self, counts: int) -> Floats:
        actions = Counter(name for by, name in self.groups if by)
        means = np.array([_BY_ACTION / actions[name] if by else 1 for by, name in self.groups])
        extremes = means * [_EXTREMES * (by is not None) for by, _ in self.groups]
        draws = np.concatenate([means, extremes, extremes])
        return np.append(draws / (draws.sum() or 1), np.full(counts, _COUNTS / counts))


class Draft:
    """A scenario whose values are still open. Each is a position in its domain, from 0 to 1.

    Rows of positions cost microseconds to vary and to profile; only the chosen one is made real.
    `groups` is [2, draws]: each draw's group by name, and by name and action.
    """

    def __init__(self, columns: Columns, scenario: Scenario) -> None:
        self._columns, self._scenario = columns, scenario
        variation, actions = columns.variation, scenario.actions
        calls, groups = variation.space.alphabet.calls, columns.groups
        self._slots = [each for each in variation.slots(actions) if not isinstance(each[2], Seed)]
        self.positions = np.array([d.position(scenario.drawn(at, n)) for at, n, d in self._slots])
        owners = [("", calls[text].action.template) for text in actions] + [(None, None)]
        pairs = [[groups[by, name] for by in owners[at]] for at, name, _ in self._slots]
        self.groups = np.array(pairs, np.intp).reshape(-1, 2).T
        self._levels = np.array([_levels(each[2]) for each in self._slots]).reshape(-1, _CELLS + 1)
        self._counts = np.log1p([*map(actions.count, calls), rounds(actions)])

    def profiles(self, rows: Floats) -> Floats:
        """[rows, columns] for positions of [rows, draws]."""
        levels = self._levels[np.arange(len(self._slots)), np.rint(rows * _CELLS).astype(np.intp)]
        order = np.argsort(self.groups, axis=None, kind="stable")
        members = self.groups.flat[order]
        groups, starts, sizes = np.unique(members, return_index=True, return_counts=True)
        grouped = np.tile(levels, 2)[:, order]
        pooled = np.zeros((3, len(rows), len(self._columns.groups)))
        pooled[:, :, groups] = [
            np.add.reduceat(grouped, starts, axis=1) / sizes,
            np.minimum.reduceat(grouped, starts, axis=1),
            np.maximum.reduceat(grouped, starts, axis=1),
        ]
        return np.hstack([*pooled, np.tile(self._counts, (len(rows), 1))])

    @property
    def profile(self) -> Floats:
        return self.profiles(self.positions[None])[0]

    def scenario(self, row: Floats) -> Scenario:
        moved = zip(self._slots, row.tolist(), row != self.positions, strict=True)
        values = {(at, name): domain.at(to) for (at, name, domain), to, new in moved if new}
        return self._columns.variation.assign(self._scenario, values)


def rounds(actions: Sequence[str]) -> int:
    """How often the commonest action comes."""
    return max(Counter(actions).values(), default=0)


@lru_cache(maxsize=1024)
def _levels(domain: Domain) -> Floats:
    """What each cell of positions comes to, from -1 to 1: the same for all cells of one class."""
    positions = np.array([domain.position(domain.at(at / _CELLS)) for at in range(_CELLS + 1)])
    return 2 * (positions - positions[0]) / (np.ptp(positions) or 1) - 1


def _away(domain: Domain) -> float:
    simplest = _levels(domain)[round(domain.position(domain.simplest) * _CELLS)]
    return -float(simplest) * (_OTHER_CLASS if isinstance(domain, Choice) else _OTHER_VALUE)
