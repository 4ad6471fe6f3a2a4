"""A trace's signals and events, thinned to what a page can hold."""

import json
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from math import isfinite
from operator import methodcaller

import numpy as np
from numpy.typing import NDArray

from cdv_bench.check.explain import Curve
from cdv_bench.check.requirement import Requirement
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import BENCH, Event, Floats, Trace
from cdv_bench.store.sections.evidence import in_turn

Window = tuple[float, float]
Rows = NDArray[np.intp]
Plot = dict[str, object]

# So that a dozen failures fit in one page that still opens quickly.
_MOST_PLOTS, _MOST_EVENTS, _LONGEST_EVENT, _SLICES = 14, 300, 120, 200
_BEFORE, _AFTER = 8.0, 3.0  # the seconds around a failure that are kept in most detail


def window_round(focus: float, duration: float) -> Window:
    return max(0.0, focus - _BEFORE), min(duration, focus + _AFTER)


def plots(requirements: Sequence[Requirement], trace: Trace, window: Window) -> list[Plot]:
    """Each requirement's own, since two may hold one signal to different limits."""
    return shared_out([plots_of(requirement, trace, window) for requirement in requirements])


def plots_of(requirement: Requirement, trace: Trace, window: Window) -> list[Plot]:
    """A plot has its own line, and then those of its limits."""
    times, curves = trace.times / SECOND, requirement.curves(trace)[:_MOST_PLOTS]
    return [_plot(requirement.id, curve, times, window) for curve in curves]


def shared_out(groups: Sequence[Sequence[Plot]]) -> list[Plot]:
    """As many of each requirement's as there is room for, with quantities before conditions."""
    placed = ([(place, plot) for plot in group] for place, group in enumerate(groups))
    kept = islice(in_turn(placed), _MOST_PLOTS)
    return [plot for _, plot in sorted(kept, key=lambda pair: (pair[0], pair[1]["logical"]))]


def _plot(requirement: str, curve: Curve, times: Floats, window: Window) -> Plot:
    limits = {f"{limit:g}": np.full(len(times), limit) for limit in curve.thresholds} | curve.bounds
    lines = {curve.name: curve.values} | limits
    unit = f" ({curve.unit})" if curve.unit else ""
    against = f", against {', '.join(limits)}" if limits else ""
    return {
        "title": f"{requirement}: {curve.name}{unit}{against}",
        "requirement": requirement,
        "logical": curve.logical,
        "lines": [_line(name, times, values, window) for name, values in lines.items()],
    }


def _line(name: str, times: Floats, values: Floats, window: Window) -> dict[str, object]:
    rows = thinned(times, values, window)
    shown = [float(f"{value:.5g}") if isfinite(value) else None for value in values[rows].tolist()]
    return {"name": name, "times": times[rows].round(6).tolist(), "values": shown}


def sampled(times: Floats, window: Window, slices: int) -> Rows:
    """Evenly spaced rows over the whole trace, and as many again within the window."""
    wanted = [np.linspace(start, end, slices + 1) for start, end in ((times[0], times[-1]), window)]
    return np.unique(np.searchsorted(times, np.concatenate(wanted)).clip(max=len(times) - 1))


def thinned(times: Floats, values: Floats, window: Window) -> Rows:
    """Rows that keep each slice's extremes, so that a spike of one sample is never lost."""
    low, high = (np.where(np.isfinite(values), values, worst) for worst in (np.inf, -np.inf))
    changes = np.flatnonzero(low[1:] != low[:-1])
    if len(changes) <= _SLICES:
        return np.array(sorted({0, len(times) - 1, *changes, *(changes + 1)}))
    edges = sampled(times, window, _SLICES)
    extremes = _first_extremes(low, edges, np.minimum), _first_extremes(high, edges, np.maximum)
    return np.unique(np.concatenate([[0, len(times) - 1], *extremes]))


def _first_extremes(values: Floats, edges: Rows, extreme: np.ufunc) -> Rows:
    """For each slice between two edges, the first row that has its least or its greatest value."""
    within, starts = values[edges[0] : edges[-1]], edges[:-1] - edges[0]
    rows = np.flatnonzero(within == np.repeat(extreme.reduceat(within, starts), np.diff(edges)))
    return edges[0] + rows[np.searchsorted(rows, starts)]


def events(trace: Trace, focus: float) -> list[dict[str, object]]:
    """Those nearest the failure, with an equal share for each name so that none drowns the rest."""
    ranks, ranked = Counter[str](), []
    nearest = sorted(enumerate(trace.events), key=lambda pair: abs(pair[1].time / SECOND - focus))
    for index, event in nearest:
        ranks[event.name] += 1
        ranked.append((ranks[event.name], index))
    return [_event(trace.events[i]) for i in sorted(i for _, i in sorted(ranked)[:_MOST_EVENTS])]


def _event(event: Event) -> dict[str, object]:
    value = event.value if isinstance(event.value, str) else _brief(event.value)
    sender = "" if event.sender in (BENCH, event.name) else f" ({event.sender})"
    text = event.name + sender + ("" if event.value is None else f": {value}")
    shown = text if len(text) <= _LONGEST_EVENT else f"{text[: _LONGEST_EVENT - 1]}…"
    return {"time": event.time / SECOND, "name": event.name, "text": shown}


def _brief(value: object) -> str:
    """A message without its header and empty fields, and with short numbers."""
    plain = json.loads(
        json.dumps(value, default=methodcaller("tolist")),
        parse_float=lambda text: float(f"{float(text):.4g}"),
        object_hook=lambda fields: {k: v for k, v in fields.items() if k != "header" and v != []},
    )
    return json.dumps(plain, ensure_ascii=False)
