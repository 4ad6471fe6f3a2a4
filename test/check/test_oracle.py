"""The array monitors against a reading of the same rules, one sample at a time.

Here a condition is a list of True, False and None (unknown).
"""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from signal_traces import judge

from cdv_bench.check.chunk import Reader
from cdv_bench.check.patterns import after, always, whenever
from cdv_bench.check.signals import latch, number
from cdv_bench.check.sources import count, event, now, signal, time_since
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Event, Trace

A, B, C = signal("a") > 0, signal("b") >= 1, signal("c") > 0
spans = st.integers(0, 6)


@st.composite
def traces(draw, unknowns=True):
    size = draw(st.integers(1, 20))
    gaps = draw(st.sampled_from([st.just(1), st.just(2), st.integers(1, 3)]))
    levels = [-1.0, 0.0, 1.0, 2.0] * 2 + [math.nan] * (unknowns and draw(st.booleans()))
    times = np.cumsum(draw(st.lists(gaps, min_size=size, max_size=size))) * SECOND
    values = st.lists(st.sampled_from(levels), min_size=size, max_size=size)
    moments = sorted(draw(st.lists(st.integers(0, int(times[-1]) // SECOND), max_size=5)))
    events = [Event(moment * SECOND, "x", "y", "ping") for moment in moments]
    return Trace(times, {name: np.array(draw(values)) for name in "abc"}, events)


def plain(trace):
    """Times in seconds, and the conditions A, B and C."""
    columns = [[None if x != x else bool(x > 0) for x in trace.signals[name]] for name in "abc"]
    return (trace.times // SECOND).tolist(), *columns


def no(value):
    return None if value is None else not value


def every(values):
    values = list(values)
    return False if False in values else None if None in values else True


def some(values):
    return no(every(map(no, values)))


def rises(values):
    def last_known(row):
        return next((earlier for earlier in reversed(values[:row]) if earlier is not None), False)

    return [value and not last_known(row) for row, value in enumerate(values)]


def steady(times, values, span):
    def at(row):
        old = [first for first in range(row + 1) if times[first] <= times[row] - span]
        return every(values[old[-1] : row + 1]) if old else False

    return [at(row) for row in range(len(times))]


def latched(on, off):
    states = [False]
    for set_now, reset_now in zip(on, off, strict=True):
        states.append(every([some([states[-1], set_now]), no(reset_now)]))
    return states[1:]


def beats(times, values, period):
    due, ticks = math.inf, []
    for time, value, edge in zip(times, values, rises(values), strict=True):
        due = time if edge else due
        ticks.append(value and time >= due)
        while due <= time:
            due += period
    return ticks


def streamed(expression, trace, size):
    reader = Reader()
    return np.concatenate([reader.read(chunk)[number(expression)] for chunk in trace.chunks(size)])


def assert_gives(expression, trace, size, expected):
    expected = [math.nan if value is None else value for value in expected]
    np.testing.assert_array_equal(expression.evaluate(trace), expected)
    np.testing.assert_array_equal(streamed(expression, trace, size), expected)


@settings(max_examples=200)
@given(traces(), spans, st.integers(1, 7))
def test_conditions_follow_three_valued_logic_in_chunks_of_any_size(trace, span, size):
    times, a, b, c = plain(trace)
    rows = range(len(times))
    recent = [some(a[j] for j in range(i + 1) if times[j] >= times[i] - span) for i in rows]
    for expression, expected in [
        ((A & B) | ~C, [some([every([a[i], b[i]]), no(c[i])]) for i in rows]),
        (A.rises, rises(a)),
        (A.previous, [False, *a[:-1]]),
        (A.steady_for(span), steady(times, a, span)),
        (A.within_last(span), recent),
        (latch(A, B), latched(a, b)),
        (A.every(span + 1), beats(times, a, span + 1)),
    ]:
        assert_gives(expression, trace, size, expected)


@given(traces(unknowns=False), st.integers(1, 7))
def test_running_values_match_their_definitions(trace, size):
    times, a, b, _ = plain(trace)
    rows, c = range(len(times)), trace.signals["c"]
    fresh = [max((j for j in range(i + 1) if b[j]), default=0) for i in rows]
    last = [max((j for j in range(i + 1) if a[j]), default=None) for i in rows]
    rose = [max((j for j in range(i + 1) if rises(a)[j]), default=None) for i in rows]
    for expression, expected in [
        (count(event("ping")), [sum(e.time <= t * SECOND for e in trace.events) for t in times]),
        (count(A, since=B), [sum(rises(a)[fresh[i] : i + 1]) for i in rows]),
        (signal("c").highest(since=B), [max(c[fresh[i] : i + 1]) for i in rows]),
        (signal("c").lowest(), [min(c[: i + 1]) for i in rows]),
        (signal("c").at(A), [None if j is None else c[j] for j in rose]),
        (signal("c").rate, [i and (c[i] - c[i - 1]) / (times[i] - times[i - 1]) for i in rows]),
        (time_since(A), [math.inf if last[i] is None else times[i] - times[last[i]] for i in rows]),
        (A.falls, [i > 0 and a[i - 1] and not a[i] for i in rows]),
        (A.since(B), [any(b[j] and all(a[j + 1 : i + 1]) for j in range(i + 1)) for i in rows]),
    ]:
        assert_gives(expression, trace, size, expected)


def verdict(failures, doubted, activations):
    if failures:
        return "failed"
    return "inconclusive" if doubted else "passed" if activations else "not_checked"


def assert_invariant(rule, trace, size, active, required, starts, grace, owing=False):
    times = plain(trace)[0]
    lapse = [every([on, no(ok)]) for on, ok in zip(active, required, strict=True)]
    breach = steady(times, lapse, grace)
    failures = [time for time, broken in zip(times, breach, strict=True) if broken]
    unfinished = (grace and lapse[-1] is not False) or (owing and active[-1] is not False)
    activations = sum(bool(start and on) for start, on in zip(starts, active, strict=True))
    found = judge(rule, trace, [size])
    assert found.verdict == verdict(failures, None in breach or unfinished, activations)
    assert found.activations == activations
    assert (found.failure and found.failure.time) == min(failures, default=None)


@settings(max_examples=200)
@given(traces(), st.integers(0, 3), st.integers(1, 7))
def test_invariants_match_the_oracle(trace, grace, size):
    times, a, b, c = plain(trace)
    true = [True] * len(times)
    assert_invariant(always(B, grace), trace, size, true, b, rises(true), grace)
    assert_invariant(whenever(A).hold(B, grace), trace, size, a, b, rises(a), grace)
    until = after(A).hold(B, until=C, grace=grace)
    assert_invariant(until, trace, size, latched(rises(a), c), b, rises(a), grace, owing=True)
    before = [some(b[: row + 1]) for row in range(len(b))]
    assert_invariant(whenever(A).only_after(B), trace, size, rises(a), before, rises(a), 0)


def obligation(times, start, expected, unless, within):
    """What becomes of one obligation, and its seconds to spare."""
    deadline, clear = times[start] + within, True
    closes = [some(pair) for pair in zip(expected, unless, strict=True)]
    for row in range(start, len(times)):
        if times[row] <= deadline and closes[row]:
            return ("met", deadline - times[row]) if expected[row] else ("withdrawn", None)
        clear &= times[row] > deadline or closes[row] is not None
    if times[-1] < deadline or not clear:
        return "doubted", None
    answered = next((times[row] for row in range(start, len(times)) if closes[row]), times[-1])
    return "failed", deadline - answered


@settings(max_examples=400)
@given(traces(), spans, st.none() | st.integers(1, 3), st.integers(1, 7))
def test_responses_match_the_oracle(trace, within, period, size):
    times, a, b, c = plain(trace)
    starts = beats(times, a, period) if period else rises(a)
    fates = {row: obligation(times, row, b, c, within) for row in range(len(times))}
    real = {row: fate for row, fate in fates.items() if starts[row]}
    maybe = {fate for row, (fate, _) in fates.items() if starts[row] is None}
    failures = [times[row] + within for row, (fate, _) in real.items() if fate == "failed"]
    doubted = maybe & {"doubted", "failed"} or any(fate == "doubted" for fate, _ in real.values())
    activations = sum(fate != "withdrawn" for fate, _ in real.values())
    spare = min((spare for _, spare in real.values() if spare is not None), default=None)
    found = judge(after(A, every=period).expect(B, within, unless=C), trace, [size])
    assert found.verdict == verdict(failures, doubted, activations)
    assert found.activations == activations
    assert (found.failure and found.failure.time) == min(failures, default=None)
    assert found.margin == pytest.approx(spare, abs=1e-6)


@given(traces(unknowns=False), spans, st.integers(1, 7))
def test_an_automaton_agrees_with_the_pattern_that_it_spells_out(trace, within, size):
    spelt = judge(after(A).follow({"waiting": [(B, "passed"), (within, "failed")]}), trace, [size])
    pattern = judge(after(A).expect(B, within), trace, [size])
    assert (spelt.verdict, spelt.activations) == (pattern.verdict, pattern.activations)
    assert spelt.verdict == "failed" or spelt.margin == pattern.margin


@settings(max_examples=60)
@given(traces(), spans)
def test_a_pass_holds_whatever_the_unknown_values_were(trace, span):
    rules = [always(B), whenever(A).hold(B, span), after(event("ping")).expect(B & C, span)]
    for rule, filler in product(rules, (-1.0, 2.0)):
        filled = {name: np.nan_to_num(column, nan=filler) for name, column in trace.signals.items()}
        known = judge(rule, Trace(trace.times, filled, trace.events), ()).verdict
        assert judge(rule, trace, ()).verdict in (known, "inconclusive", "not_checked")


@given(traces(), st.integers(1, 4), st.integers(1, 7))
def test_an_automaton_that_counts_events_agrees_with_count(trace, many, size):
    ping = event("ping")
    table = {str(n): [(ping, str(n + 1) if n + 1 < many else "failed")] for n in range(many)}
    spelt = judge(after(now >= 0).follow(table), trace, [size])
    assert (spelt.failure and spelt.failure.time) == (
        (found := judge(always(count(ping) < many), trace, [size]).failure) and found.time
    )
