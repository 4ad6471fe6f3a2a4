"""A controller cannot get out of a requirement by sending NaN: that is an error of the test."""

from collections.abc import Mapping
from math import isnan
from typing import Self

import numpy as np

from cdv_bench.bench import Bench
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import CONTROLLER, Trace, is_unset
from cdv_bench.parts.readings import reading
from cdv_bench.run.result import Error, TestResult

_WATCHED = "node."  # how the signals of `Controller(watch=...)` begin


class SentNans:
    """When the controller first sent NaN as each signal or event that a requirement reads."""

    def __init__(self, bench: Bench) -> None:
        self._needs = {requirement.id: requirement.needs for requirement in bench.requirements}
        columns = {name for needs in self._needs.values() for name in needs.columns}
        self._columns = [name for name in sorted(columns) if _is_the_controllers(name, bench)]
        self._events = {name for needs in self._needs.values() for name in needs.events}
        self._first: dict[str, int] = {}

    def feed(self, chunk: Trace) -> Self:
        for name in self._columns:
            values = chunk.signals[name]
            if (sent := np.isnan(values) & ~is_unset(values)).any():
                self._first.setdefault(name, int(chunk.times[sent.argmax()]))
        for event in chunk.events:
            if event.sender == CONTROLLER and event.name in self._events and _has_nan(event.value):
                self._first.setdefault(event.name, event.time)
        return self

    def blame(self, result: TestResult) -> TestResult:
        """The result as an error, if a requirement that read such a NaN was left undecided."""
        for id in _left_unknown(result):
            needs = self._needs.get(id)
            read = [*needs.columns, *needs.events] if needs else []
            if sent := [(self._first[name], name) for name in read if name in self._first]:
                time, name = min(sent)
                message = (
                    f"at {time / SECOND:g} s the controller sent {name} as NaN or as no number, "
                    f"so {id} could not be decided"
                )
                error = Error(kind="not_a_number", message=message)
                return result.model_copy(update={"status": "error", "error": error})
        return result


def blamed_for_nans(result: TestResult, bench: Bench, trace: Trace) -> TestResult:
    """`SentNans.blame` for a whole trace, which is searched only if something was undecided."""
    return SentNans(bench).feed(trace).blame(result) if _left_unknown(result) else result


def _left_unknown(result: TestResult) -> list[str]:
    """The requirements that an unknown value left inconclusive, in a test with no other error."""
    judged = () if result.error else result.judgements.items()
    return [id for id, found in judged if found.verdict == "inconclusive" and found.met_unknown]


def _is_the_controllers(signal: str, bench: Bench) -> bool:
    found = reading(signal, bench.channels)
    return found.channel.direction == "output" if found else signal.startswith(_WATCHED)


def _has_nan(value: object) -> bool:
    if isinstance(value, Mapping):
        return any(map(_has_nan, value.values()))
    if isinstance(value, list | tuple | np.ndarray):
        return any(map(_has_nan, value))
    return isinstance(value, float | np.floating) and isnan(value)
