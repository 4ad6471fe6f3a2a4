"""The world's commands, written ahead of time so that a step only has to read a row."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

Columns = NDArray[np.intp]


class _Group(NamedTuple):
    """Some columns: as a set, and as the quickest index that picks them."""

    members: frozenset[int]
    columns: Columns
    picker: Columns | slice


class _Motion(NamedTuple):
    """Row 0 of `values` is for the step that begins at sample `began`."""

    group: _Group
    values: Floats
    began: int


class CommandBuffer:
    """The motions under way, each on columns of its own. A column holds its last command.

    They are kept apart, so that a short motion costs nothing more beside a long one.
    `position` is the number of steps taken.
    """

    def __init__(self, inputs: Sequence[str], still: Floats, steps: int) -> None:
        self._index = {name: column for column, name in enumerate(inputs)}
        self._steps = steps
        self._before = self._last = still
        self._motions: list[_Motion] = []
        self.position = 0

    def columns(self, names: Sequence[str]) -> Columns:
        return np.array([self._index[name] for name in names], np.intp)

    @property
    def remaining(self) -> int:
        """The steps left before the test's time is up."""
        return self._steps - self.position

    @property
    def idle(self) -> bool:
        """Whether the command stays as it was in the last step."""
        return not self._motions

    def current(self, columns: Columns) -> Floats:
        """What was commanded in the last step."""
        return self._last.take(columns)

    def rate(self, columns: Columns) -> Floats:
        """How much the command changed in the last step."""
        return self._last.take(columns) - self._before.take(columns)

    def will_change(self, columns: Columns) -> bool:
        """Whether what is written ahead differs from what was commanded in the last step."""
        asked = _group(columns).members
        for group, values, began in self._motions:
            if asked.isdisjoint(group.members):
                continue
            ahead, now = values[self.position - began :], self._last[group.picker]
            # The last row usually tells, and a long walk has thousands.
            for rows in (ahead[-1:], ahead):
                if not asked.isdisjoint(group.columns[(rows != now).any(axis=0)].tolist()):
                    return True
        return False

    def play(self, columns: Columns, values: Floats) -> None:
        """From the next step on, command one row of `values` per step, then hold the last."""
        new, motions = _group(columns), []
        for motion in self._motions:
            old = motion.group
            if old.members.isdisjoint(new.members):
                motions.append(motion)
            elif not old.members <= new.members:
                kept = [at for at, it in enumerate(old.columns.tolist()) if it not in new.members]
                ahead = motion.values[self.position - motion.began :].take(kept, 1)
                motions.append(_Motion(_group(old.columns[kept]), ahead, self.position))
        if len(values := np.array(values[: self.remaining], float, order="C")):
            motions.append(_Motion(new, values, self.position))
        self._motions = motions

    def take(self, steps: int) -> Floats:
        """The next commands: a row per step, or a single row if they are all the same."""
        start, last = self.position, self._last
        self.position += steps
        if not self._motions:
            self._before = last
            return last
        rows, unfinished = last[None].repeat(steps, 0), []
        for motion in self._motions:
            picker, ahead = motion.group.picker, motion.values[start - motion.began :]
            if len(ahead) > steps:
                rows[:, picker] = ahead[:steps]
                unfinished.append(motion)
            else:
                rows[: len(ahead), picker], rows[len(ahead) :, picker] = ahead, ahead[-1]
        self._motions = unfinished
        self._before, self._last = rows[-2] if steps > 1 else last, rows[-1]
        return rows


def _group(columns: Columns) -> _Group:
    return _group_of(np.asarray(columns, np.intp).tobytes())


@lru_cache(maxsize=1024)
def _group_of(packed: bytes) -> _Group:
    columns = np.frombuffer(packed, np.intp)
    is_run = len(columns) and (np.diff(columns) == 1).all()
    picker = slice(int(columns[0]), int(columns[-1]) + 1) if is_run else columns
    return _Group(frozenset(columns.tolist()), columns, picker)
