"""Columns that are costly step by step, and are worked out in bulk while nobody reads them live.

Monitors see the trace only afterwards. So unless a sensor or an action asks for such a column, its
rows are left blank, and NumPy's overhead is paid once for many steps.
"""

from collections.abc import Callable

import numpy as np

from cdv_bench.core.trace import Floats

_MOST_STEPS = 480  # left blank at once: what they need stays in the cache, and memory stays flat


class DeferredColumns:
    """`compute(out)` fills a row of these `columns` for each step since it was last called."""

    def __init__(self, columns: slice, compute: Callable[[Floats], None]) -> None:
        self.columns, self._compute = columns, compute
        self.restart()

    def restart(self) -> None:
        """Forget what is blank, and fill rows as they come."""
        self.is_deferred = False
        self._blank: list[tuple[Floats, bool]] = []  # rows, and whether they only repeat the last
        self._steps = 0

    def fill(self, rows: Floats) -> None:
        """Fill these columns of the newest steps' rows, now or at the next `catch_up`."""
        if not self.is_deferred:
            self._compute(rows[:, self.columns])
            return
        self._blank.append((rows, False))
        self._steps += len(rows)
        if self._steps >= _MOST_STEPS:
            self.catch_up()

    def repeat(self, rows: Floats) -> None:
        """These rows were copied from the last, which may itself be blank."""
        if self._blank:
            self._blank.append((rows, True))

    def catch_up(self) -> None:
        if not self._blank:
            return
        table = np.empty((self._steps, self.columns.stop - self.columns.start))
        self._compute(table)
        done = 0
        for rows, repeats in self._blank:
            if repeats:
                rows[:, self.columns] = table[done - 1]
            else:
                rows[:, self.columns] = table[done : (done := done + len(rows))]
        self._blank, self._steps = [], 0
