"""The world's commands, written ahead of time so that a step only has to read a row."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

Columns = NDArray[np.intp]


class CommandBuffer:
    """Row `i` is the command for the step that ends at sample `i`. The last row written holds."""

    def __init__(self, inputs: Sequence[str], still: Floats, steps: int) -> None:
        self._index = {name: column for column, name in enumerate(inputs)}
        self.rows = np.empty((steps + 1, len(inputs)))
        self.rows[0] = still
        self._written = 0
        self.position = 0

    def columns(self, names: Sequence[str]) -> Columns:
        return np.array([self._index[name] for name in names])

    @property
    def remaining(self) -> int:
        """The steps left before the test's time is up."""
        return len(self.rows) - 1 - self.position

    @property
    def idle(self) -> bool:
        """Whether the command stays as it was in the last step."""
        return self.position >= self._written

    def current(self, columns: Columns) -> Floats:
        """What was commanded in the last step."""
        return self.rows[min(self.position, self._written)].take(columns)

    def rate(self, columns: Columns) -> Floats:
        """How much the command changed in the last step."""
        before = min(max(self.position - 1, 0), self._written)
        return self.current(columns) - self.rows[before].take(columns)

    def will_change(self, columns: Columns) -> bool:
        """Whether what is written ahead differs from what was commanded in the last step."""
        ahead, now = self.rows[self.position + 1 : self._written + 1], self.current(columns)
        # The last row usually tells, and a long walk has thousands.
        return any((rows[:, columns] != now).any() for rows in (ahead[-1:], ahead))

    def play(self, columns: Columns, values: Floats) -> None:
        """From the next step on, command one row of `values` per step, then hold the last."""
        start = self.position + 1
        end = min(start + len(values), len(self.rows))
        self._extend(end - 1)
        self.rows[start:end, columns] = values[: end - start]
        if end <= self._written:
            self.rows[end : self._written + 1, columns] = values[-1]

    def take(self, steps: int) -> Floats:
        """The next commands: a row per step, or a single row if they are all the same."""
        start = self.position + 1
        self.position += steps
        if start > self._written:
            return self.rows[self._written]
        self._extend(self.position)
        return self.rows[start : self.position + 1]

    def _extend(self, last: int) -> None:
        if last > self._written:
            self.rows[self._written + 1 : last + 1] = self.rows[self._written]
            self._written = last
