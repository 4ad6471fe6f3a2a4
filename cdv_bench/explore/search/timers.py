"""Which of a test's draws set the times of the stimuli that it showed."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from cdv_bench.explore.search.aiming import EARLY, TICK
from cdv_bench.explore.search.timeline import Timeline
from cdv_bench.generate.domains import Domain
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_Edge = tuple[float, str, bool]  # a stimulus's time and label, and whether it ends then


class Timer(NamedTuple):
    """A draw that is the seconds until a stimulus, which came at `time`."""

    slot: tuple[int, str]
    domain: Domain
    value: float
    time: float
    label: str
    is_end: bool


def timers_in(variation: Variation, scenario: Scenario, timeline: Timeline) -> Iterator[Timer]:
    """Those with a stimulus just so long after anything else. A wrong guess is a blind edit."""
    edges = [(spell.start, spell.label, False) for spell in timeline.stimuli]
    edges += [(s.end, f"end of {s.label}", True) for s in timeline.stimuli if s.end > s.start]
    edges.sort()
    anchors = sorted({*(edge[0] for edge in edges), *(mode.start for mode in timeline.modes)})
    starts = timeline.step_starts
    for at, name, domain in variation.slots(scenario.actions[: len(starts)]):
        value = scenario.drawn(at, name)
        if at < 0 and name.endswith(".lasts") and isinstance(value, float):
            start = scenario.draws.get(name.removesuffix("lasts") + "at")
            if isinstance(start, float) and (edge := _edge_after(value, [start], edges)):
                yield Timer((at, name), domain, value, *edge)
        if at >= 0 and isinstance(value, float) and value > 0:
            # An action may set something going that outlasts it by a few steps.
            end = starts[at + 4] if at + 4 < len(starts) else timeline.end
            within = anchors[bisect_right(anchors, starts[at]) : bisect_right(anchors, end)]
            if edge := _edge_after(value, [starts[at], *within], edges):
                yield Timer((at, name), domain, value, *edge)


def _edge_after(seconds: float, anchors: list[float], edges: list[_Edge]) -> _Edge | None:
    best, found = TICK, None
    for anchor in anchors:
        at = bisect_left(edges, (anchor + seconds - EARLY,))
        if at < len(edges) and (overrun := abs(edges[at][0] - anchor - seconds)) < best:
            best, found = overrun, edges[at]
    return found
