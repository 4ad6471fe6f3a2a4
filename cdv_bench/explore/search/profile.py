"""A scenario of any length as one row of numbers, and variations of a row."""

from collections import Counter
from functools import lru_cache

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.slots import ordered, positions_in, rounds, slots_of, snapped
from cdv_bench.generate.domains import Domain
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_CELLS = 32  # of a domain: a table of them is far quicker than asking the domain each time
_BY_ACTION = 0.25  # the weight of a name's groups by action, together, against the name's own
_EXTREMES = 0.25  # of a group's least and greatest value, against its mean
_COUNTS = 1.3  # of all the counts of actions, against all the draws
_BY_NAME = 0.7  # of rows, since draws of one name mostly mean the same in any action
_SCATTERED, _LEVEL = 0.6, 0.05  # of the groups; the others go to a bound
_BLUR, _NUDGE = 0.05, 0.12  # of a domain: near a level or a parent, but never just the same
_NUDGED = 0.25  # of rows; the rest take a new pattern, which can leave a local peak


class Columns:
    """The mean, least and greatest value of each group of draws, then the counts of actions.

    A step's draw is in two groups: those of its name, and those of its name and action. The mean
    tells of what adds up over a test, such as delays, and the other two of what one step can do.
    `weights` say how much each column is expected to matter.
    """

    def __init__(self, variation: Variation) -> None:
        self.variation = variation
        space = variation.space
        domains: dict[tuple[str | None, str], Domain]
        domains = {(None, name): domain for name, domain in ordered(space.draws).items()}
        for action in space.alphabet.actions:
            for name, domain in ordered(action.draws).items():
                domains["", name] = domains[action.template, name] = domain
        self.groups = {key: at for at, key in enumerate(domains)}
        self.weights = self._weights(len(space.alphabet.calls) + 1)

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
        self._slots = slots_of(variation, actions)
        self.positions = positions_in(scenario, self._slots)
        owners = [("", calls[text].action.template) for text in actions] + [(None, None)]
        pairs = [[groups[by, name] for by in owners[at]] for at, name, _ in self._slots]
        self.groups = np.array(pairs, np.intp).reshape(-1, 2).T
        self._levels = np.array([_levels(slot[2]) for slot in self._slots]).reshape(-1, _CELLS + 1)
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


@lru_cache(maxsize=1024)
def _levels(domain: Domain) -> Floats:
    """What each cell of positions comes to, from -1 to 1: the same for all cells of one class."""
    positions = snapped(domain, np.arange(_CELLS + 1) / _CELLS)
    return 2 * (positions - positions[0]) / (np.ptp(positions) or 1) - 1


def varied(draft: Draft, row: Floats, count: int, random: np.random.Generator) -> Floats:
    """Copies of a row, each with up to half of its groups nudged or given a new pattern."""
    chances = _chances(draft, count, random)
    nudged = random.normal(row, _NUDGE, chances[0].shape).clip(0, 1)
    new = np.where(random.random((count, 1)) < _NUDGED, nudged, _patterns(chances, random))
    return np.where(chances[2] < random.random((count, 1)) / 2, new, row)


def _chances(draft: Draft, count: int, random: np.random.Generator) -> Floats:
    """[3, rows, draws]: uniform numbers, equal within a group."""
    by_name, by_action = draft.groups
    groups = np.where(random.random((count, 1)) < _BY_NAME, by_name, by_action)
    numbers = random.random((3, count, groups.max(initial=0) + 1))
    return numbers[:, np.arange(count)[:, None], groups]


def _patterns(chances: Floats, random: np.random.Generator) -> Floats:
    kind, level, _ = chances
    together = random.normal(np.where(kind < _SCATTERED + _LEVEL, level, level.round()), _BLUR)
    return np.where(kind < _SCATTERED, random.random(kind.shape), together.clip(0, 1))
