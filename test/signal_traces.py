"""Small traces for the tests of signals, monitors and coverage."""

import numpy as np

from cdv_bench.check.requirement import Requirement
from cdv_bench.core.clock import nanos
from cdv_bench.core.trace import Event, Trace


def trace(events=(), step=1.0, **columns):
    """Samples every `step` seconds from 0. Events are (seconds, name) or (seconds, name, value)."""
    signals = {name: np.array(values, float) for name, values in columns.items()}
    length = len(next(iter(signals.values())))
    happened = [Event(nanos(time), "person", "controller", *rest) for time, *rest in events]
    return Trace(np.arange(length) * nanos(step), signals, happened)


def judge(rule, whole, sizes=(1, 2, 3)):
    """The judgement on a trace, which must be the same however it is cut."""
    requirement = rule if isinstance(rule, Requirement) else Requirement("R", "", rule)
    judgement = requirement.judge(whole)
    for size in sizes:
        monitor = requirement.monitor()
        for chunk in whole.chunks(size):
            monitor.feed(chunk)
            monitor.finish()
        assert monitor.finish() == judgement
    if judgement.margin is not None or judgement.verdict == "failed":
        assert (judgement.margin < 0) == (judgement.verdict == "failed")
    return judgement
