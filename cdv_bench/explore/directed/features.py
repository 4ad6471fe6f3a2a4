"""A test as numbers that a forest can learn from, knowing nothing of what its actions mean."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.explore.slots import Slot, ordered, slots_of, snapped
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Domain
from cdv_bench.generate.variation import Variation

Indices = NDArray[np.intp]

_CELLS = 120  # into which a domain is cut; up to six classes then share none
_LAGS = 3  # draws of one name that are remembered: a step's outcome rests on the last few
_OLDEST = 24  # steps: an action that came longer ago is as good as one that never came
_LAYOUTS = 256  # that are kept for reuse; a long test's takes some 100 kB


@cache
def _cells_of(domain: Domain) -> Floats:
    return snapped(domain, (np.arange(_CELLS) + 0.5) / _CELLS)


class Layout(NamedTuple):
    """What some actions do to the features, with gaps for the draws in `slots`.

    Row 0 is the moment before them, and row i is during step i. A feature is `offset` plus what
    `source` points at, among the features beforehand followed by the draws. So the features of a
    whole test can be had from those of its parts, and a part can be judged in any place.
    """

    actions: tuple[str, ...]
    slots: list[Slot]
    source: Indices  # [rows, columns]
    offset: Floats  # [rows, columns]
    latest: Indices  # [rows, actions]: the row of each action's latest step, or 0
    step_columns: Indices  # for each step, a column that only its action has
    slot_columns: Indices
    slot_steps: Indices
    cells: Floats  # [slots, cells]

    def snap(self, positions: Floats) -> Floats:
        """[trials, slots]: the same place for all positions that give one value."""
        cells = np.minimum((positions * _CELLS).astype(np.intp), _CELLS - 1)
        return self.cells[np.arange(len(self.slots)), cells]


class _Effect(NamedTuple):
    """One step: each column takes another's value and adds to it, and some take its draws."""

    source: Indices
    offset: Floats
    columns: Indices  # [2, draws]: by action and name, and by name alone
    action: int


class Features:
    """What is known at each step: the draws of the whole test; for every action how often it has
    come, how many steps and seconds ago, and with which values; the number and the last few
    of the draws of each name, whichever action drew them; and the action that comes `next`, which
    may overtake a sample. Column 0 is always 0, which stands for a draw not yet made.
    """

    def __init__(self, variation: Variation) -> None:
        self._variation = variation
        self._calls = variation.space.alphabet.calls
        self._plans = variation.agents.plans if variation.agents else []
        self._actions = actions = list(variation.space.alphabet.actions)
        keys: list[object] = [None, *((None, name) for name in ordered(variation.space.draws))]
        for action in actions:
            own = ("#count", "#age", *action.values, *ordered(action.draws))
            keys += [(action, name) for name in own]
        keys += [text for text, call in self._calls.items() if call.arguments]
        names = dict.fromkeys(name for action in actions for name in ordered(action.draws))
        keys += [(name, lag) for name in names for lag in range(_LAGS)]
        keys += [(name, "#count") for name in names]
        self.next = slice(len(keys), len(keys) + len(actions))
        keys += [(action, "#next") for action in actions]
        self._elapsed = slice(len(keys), None)
        keys += [(action, "#elapsed") for action in actions]
        self._column = {key: column for column, key in enumerate(keys)}
        self._ages = [self._column[action, "#age"] for action in actions]
        self.start = np.zeros(len(keys))
        self.start[self._ages] = _OLDEST
        self.ceiling = np.where(self.start, self.start, np.inf)
        self._effects = {text: self._effect(text) for text in self._calls}
        self.layout = lru_cache(_LAYOUTS)(self._layout)

    def plans(self, test: AbstractTest) -> Floats:
        """How often the agents chose each plan, which is their prediction; or -1 if it is not."""
        return np.array([test.plans.get(plan, 0) if test.plans else -1 for plan in self._plans])

    def rows(
        self,
        layout: Layout,
        before: Floats,
        draws: Floats,
        at: Indices,
        times: tuple[Floats, Floats],
    ) -> Floats:
        """[trials, len(at), columns], for snapped `draws` of [trials, slots].

        `times` are [trials, steps]: how long each step takes, and how far into it to look.
        """
        known = np.empty((len(draws), len(before) + draws.shape[1]))
        known[:, : len(before)], known[:, len(before) :] = before, 1 + draws
        rows = known[:, layout.source[at]] + layout.offset[at]
        ends, moments = np.zeros((2, len(draws), len(layout.actions) + 1))
        np.cumsum(times[0], axis=1, out=ends[:, 1:])
        moments[:, 1:] = ends[:, :-1] + times[1]
        elapsed = moments[:, at, None] - ends[:, layout.latest[at]]
        rows[:, :, self._elapsed] += np.maximum(elapsed, 0)
        return np.minimum(rows, self.ceiling, out=rows)

    def _layout(self, actions: tuple[str, ...], whole: bool) -> Layout:
        """A `whole` test has draws of its own, which a part of one lacks."""
        slots = [slot for slot in slots_of(self._variation, actions) if whole or slot[0] >= 0]
        width, effects = len(self.start), [self._effects[text] for text in actions]
        source = np.tile(np.arange(width), (len(actions) + 1, 1))
        offset = np.zeros(source.shape)
        latest = np.zeros((len(source), len(self._actions)), np.intp)
        columns = [self._column[None, name] for at, name, _ in slots if at < 0]
        source[0, columns] = width + np.arange(len(columns))
        for row, effect in enumerate(effects, 1):
            source[row] = source[row - 1, effect.source]
            offset[row] = offset[row - 1, effect.source] + effect.offset
            source[row, effect.columns] = width + len(columns) + np.arange(effect.columns.shape[1])
            columns += effect.columns[0].tolist()
            latest[row:, effect.action] = row
        source[:, self.next] = 0
        offset[range(len(effects)), [self.next.start + effect.action for effect in effects]] = 1
        return Layout(
            *(actions, slots, source, offset, latest),
            step_columns=np.array([self._ages[effect.action] for effect in effects], np.intp),
            slot_columns=np.array(columns, np.intp),
            slot_steps=np.array([at for at, _, _ in slots], np.intp),
            cells=np.array([_cells_of(domain) for _, _, domain in slots]).reshape(-1, _CELLS),
        )

    def _effect(self, text: str) -> _Effect:
        _, action, arguments = self._calls[text]
        column, names = self._column, list(ordered(action.draws))
        source, offset = np.arange(len(self.start)), np.zeros(len(self.start))
        offset[[*self._ages, column[action, "#count"], *([column[text]] if arguments else [])]] = 1
        for name in ("#age", "#elapsed"):
            source[column[action, name]] = offset[column[action, name]] = 0
        for name, value in arguments.items():
            source[column[action, name]] = 0
            offset[column[action, name]] = action.values[name].index(value) + 1
        for name in names:
            offset[column[name, "#count"]] = 1
            source[column[name, 0] + 1 : column[name, 0] + _LAGS] -= 1
        columns = [[column[action, name] for name in names], [column[name, 0] for name in names]]
        return _Effect(source, offset, np.array(columns, np.intp), self._actions.index(action))


class Passage(NamedTuple):
    """Some steps, or a whole test, with the position from 0 to 1 of each draw."""

    layout: Layout
    positions: Floats

    def part(self, features: Features, start: int, end: int) -> "Passage":
        steps = self.layout.slot_steps
        layout = features.layout(self.layout.actions[start:end], False)
        return Passage(layout, self.positions[(steps >= start) & (steps < end)])

    def spliced(self, features: Features, start: int, end: int, part: "Passage") -> "Passage":
        """This whole test, with a `part` in place of some of its steps."""
        actions, steps = self.layout.actions, self.layout.slot_steps
        layout = features.layout(actions[:start] + part.layout.actions + actions[end:], True)
        kept = self.positions[steps < start], part.positions, self.positions[steps >= end]
        return Passage(layout, np.concatenate(kept))
