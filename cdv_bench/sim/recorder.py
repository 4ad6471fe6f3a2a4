"""The samples of a running test: the world's rows, and the values that hold between changes."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cdv_bench.core.errors import caller, unknown
from cdv_bench.core.trace import Event, Floats, Labels, Trace, held

_ROWS_PER_COPY = 256  # transposing in blocks that fit the cache is several times quicker


def row_index(columns: Sequence[str], held_names: Iterable[str]) -> dict[str, int]:
    """Where each signal stands in a recorder's `values`."""
    return {name: at for at, name in enumerate([*columns, *held_names, "now"])}


class Recorder:
    """`values` is the present: the world's columns, the held ones, and the sample's time.

    `rows` has room for every sample of the world's columns, beginning with the `first`.
    """

    def __init__(
        self,
        columns: Sequence[str],
        labels: Mapping[str, Sequence[str]],
        held_names: Iterable[str],
        first: Floats,
        rows: Floats,
    ) -> None:
        self._columns, self._labels = columns, labels
        self._changes: dict[str, tuple[list[int], list[float]]] = {
            name: ([], []) for name in held_names
        }
        self.index = row_index(columns, self._changes)
        self.rows = rows
        self.rows[0] = first
        self.values: list[float] = first.tolist() + [np.nan] * len(self._changes) + [0.0]

    def show(self, sample: int) -> None:
        self.values[: len(self._columns)] = self.rows[sample].tolist()

    def hold(self, name: str, time: int, value: float) -> None:
        if name not in self._changes:
            raise unknown("signal", name, self._changes, caller())
        at = self.index[name]
        if value != self.values[at]:
            self.values[at] = value = float(value)
            times, values = self._changes[name]
            times.append(time)
            values.append(value)

    def trace(self, samples: int, step: int, events: Sequence[Event], first: int = 0) -> Trace:
        """The samples from the `first` up to, but not at, number `samples`."""
        times, rows = np.arange(first, samples, dtype=np.int64) * step, self.rows[first:samples]
        table = np.empty((len(self._columns), len(rows)))
        for start in range(0, len(rows), _ROWS_PER_COPY):
            part = slice(start, start + _ROWS_PER_COPY)
            table[:, part] = rows[part].T
        signals = dict(zip(self._columns, table, strict=True))
        signals |= {name: held(times, *changes) for name, changes in self._changes.items()}
        labels = {key: Labels(signals.pop(key), names) for key, names in self._labels.items()}
        return Trace(times, signals, list(events), labels=labels)
