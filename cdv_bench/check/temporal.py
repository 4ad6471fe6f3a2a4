"""The operators that look back in time, on one chunk after another.

Each takes the chunk, its own memory of the earlier chunks, and its inputs' arrays. What it gives
never depends on where the chunks end, and its memory never outgrows its window.
"""

import numpy as np
from numpy.typing import ArrayLike

from cdv_bench.check.chunk import Chunk, Memory
from cdv_bench.check.logic import FALSE, TRUE, UNKNOWN, Flags, Rows, crisp
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Floats, Times


def hold(chunk: Chunk, memory: Memory, rows: ArrayLike, values: ArrayLike, first: float) -> Floats:
    """Each value from its row until the next one's, and `first` before any."""
    levels = np.concatenate(([memory.get("held", first)], values))
    edges = np.concatenate(([0], np.asarray(rows, np.intp), [len(chunk.times)]))
    memory["held"] = levels[-1]
    return levels.repeat(edges[1:] - edges[:-1])


def previous(first: float, chunk: Chunk, memory: Memory, values: Floats) -> Floats:
    shifted = np.concatenate(([memory.get("last", first)], values[:-1]))
    memory["last"] = values[-1]
    return shifted


def previous_value(chunk: Chunk, memory: Memory, values: Floats) -> Floats:
    """The first sample stands for the one before it, so that no change is seen there."""
    return previous(values[0], chunk, memory, values)


def rises(chunk: Chunk, memory: Memory, margins: Floats) -> Floats:
    """True where a condition is true, and was not when last known. Unknown where it is."""
    true, unknown = margins > 0, margins == 0
    rows = _changes(true, unknown)
    rows = rows[~unknown[rows]]
    levels = np.concatenate(([memory.get("true", False)], true[rows]))
    memory["true"] = levels[-1]
    edges = np.full(len(margins), FALSE)
    edges[rows[levels[1:] > levels[:-1]]] = TRUE
    edges[unknown] = UNKNOWN
    return edges


def _changes(first: Flags, second: Flags) -> Rows:
    """Row 0, and the rows where either flag differs from the row before."""
    changed = np.ones(len(first), bool)
    changed[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    return changed.nonzero()[0]


def latch(chunk: Chunk, memory: Memory, on: Floats, off: Floats) -> Floats:
    """Unknown where it matters which way an unknown input was."""
    surely = _latched(chunk, memory.setdefault("surely", {}), on > 0, off >= 0, UNKNOWN, TRUE)
    maybe = _latched(chunk, memory.setdefault("maybe", {}), on >= 0, off > 0, FALSE, UNKNOWN)
    return surely + maybe


def _latched(
    chunk: Chunk, memory: Memory, on: Flags, off: Flags, low: float, high: float
) -> Floats:
    rows = _changes(on, off)
    rows = rows[on[rows] | off[rows]]
    return hold(chunk, memory, rows, np.where(off[rows], low, high), low)


def sample(chunk: Chunk, memory: Memory, values: Floats, trigger: Floats) -> Floats:
    rows = (trigger >= 0).nonzero()[0]
    return hold(chunk, memory, rows, np.where(trigger[rows] > 0, values[rows], np.nan), np.nan)


def _elapsed(chunk: Chunk, memory: Memory) -> Floats:
    """Nanoseconds from the trace's start, which are exact as floats; those from 1970 are not."""
    start: int = memory.setdefault("start", int(chunk.times[0]))
    return (chunk.times - start).astype(np.float64)


def time_since(chunk: Chunk, memory: Memory, margins: Floats) -> Floats:
    elapsed = _elapsed(chunk, memory)
    rows = (margins >= 0).nonzero()[0]
    moments = np.where(margins[rows] > 0, elapsed[rows], np.nan)
    return (elapsed - hold(chunk, memory, rows, moments, -np.inf)) / SECOND


def every(period: int, chunk: Chunk, memory: Memory, margins: Floats, edges: Floats) -> Floats:
    elapsed = _elapsed(chunk, memory)
    rows = (edges > 0).nonzero()[0]
    beats = (elapsed - hold(chunk, memory, rows, elapsed[rows], np.nan)) // period
    due = (beats > previous(np.nan, chunk, memory, beats)) & (margins > 0)
    return np.maximum(crisp(due), edges)


def rate(chunk: Chunk, memory: Memory, values: Floats) -> Floats:
    """The change per second since the sample before. Zero at the first sample."""
    gaps = np.diff(chunk.times, prepend=memory.get("time", chunk.times[0] - 1))
    memory["time"] = chunk.times[-1]
    return (values - previous_value(chunk, memory, values)) / (gaps / SECOND)


def accumulate(
    combine: np.ufunc, chunk: Chunk, memory: Memory, values: Floats, reset: Floats
) -> Floats:
    """A running sum or extreme, which starts afresh at each sample where `reset` is true."""
    totals = np.where(reset == 0, np.nan, values)
    if "total" in memory and reset[0] <= 0:
        totals[0] = combine(memory["total"], totals[0])
    true = reset > 0
    starts = (true[:-1] & ~true[1:]).nonzero()[0]
    stops = np.append((~true[:-1] & true[1:]).nonzero()[0] + 1, len(values))
    for start, stop in zip(starts if true[0] else [0, *starts], stops, strict=False):
        combine.accumulate(totals[start:stop], out=totals[start:stop])
    memory["total"] = totals[-1]
    return totals


def steady_for(span: int, chunk: Chunk, memory: Memory, margins: Floats) -> Floats:
    """The least margin back to the last sample that is `span` old. False if there is none."""
    times, margins = _with_history(span, chunk, memory, margins)
    if chunk.period and len(times) == len(chunk.times):
        return _least_of_last(margins, -(-span // chunk.period) + 1, FALSE)
    firsts = np.searchsorted(times, chunk.times - span, "right") - 1
    return np.where(firsts < 0, FALSE, _least_from(margins, np.maximum(firsts, 0)))


def within_last(span: int, chunk: Chunk, memory: Memory, margins: Floats) -> Floats:
    """The greatest margin among the samples that are at most `span` old."""
    times, opposite = _with_history(span, chunk, memory, -margins)
    if chunk.period and len(times) == len(chunk.times):
        return -_least_of_last(opposite, span // chunk.period + 1, TRUE)
    return -_least_from(opposite, np.searchsorted(times, chunk.times - span))


def _with_history(span: int, chunk: Chunk, memory: Memory, values: Floats) -> tuple[Times, Floats]:
    times = chunk.times
    if memory:
        times = np.concatenate((memory["times"], times))
        values = np.concatenate((memory["values"], values))
    oldest = max(int(times.searchsorted(times[-1] - span, "right")) - 1, 0)
    memory.update(times=times[oldest:].copy(), values=values[oldest:].copy())
    return times, values


def _least_of_last(values: Floats, width: int, before: float) -> Floats:
    """A sliding minimum, by doubling the width that is covered."""
    width = min(width, len(values) + 1)
    least, covered = np.concatenate((np.full(width - 1, before), values)), 1
    while covered < width:
        shift = min(covered, width - covered)
        least, covered = np.minimum(least[shift:], least[:-shift]), covered + shift
    return least


def _least_from(values: Floats, firsts: Rows) -> Floats:
    """For each of the last rows, the minimum from its row in `firsts` up to itself."""
    stops = np.arange(len(values) - len(firsts), len(values)) + 1
    levels = np.frexp(stops - firsts)[1] - 1
    least = np.empty(len(firsts))
    for level in range(levels.max() + 1):
        rows, width = (levels == level).nonzero()[0], 1 << level
        least[rows] = np.minimum(values[firsts[rows]], values[stops[rows] - width])
        values = np.minimum(values[width:], values[:-width])
    return least
