"""Plots made from a test's own trace as it ends, which cost no replay and show no scene.

They are all that a recording, a script or an interrupted campaign can have.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import inf
from typing import NamedTuple

from cdv_bench.campaign.evidence.plots import events, plots_of, shared_out, window_round
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.verdict import Judgement
from cdv_bench.core.trace import Trace
from cdv_bench.run.result import Sketch, TestResult
from cdv_bench.store.sections.evidence import MOST_REPLAYS, closeness


class Wanted(NamedTuple):
    """Passes with less margin than `to_beat`, and failures of all but the `shown` requirements."""

    to_beat: Mapping[str, float] = {}
    shown: Collection[str] = ()

    def holds(self, name: str, found: Judgement) -> bool:
        if found.verdict == "passed":
            return name not in self.to_beat or closeness(found) < self.to_beat[name]
        return found.failure is not None and name not in self.shown


def sketched(
    result: TestResult,
    requirements: Sequence[Requirement],
    trace: Trace,
    wanted: Wanted,
    others: Mapping[str, float] | None = None,
) -> TestResult:
    """The result with its `sketch`, if anything of it is wanted.

    `others` gives the time at which anything else failed, such as a script, by a name for it.
    """
    judged = result.judgements
    names = {name for name, found in judged.items() if wanted.holds(name, found)}
    failed_at = {name: found.failure.time for name, found in judged.items() if found.failure}
    failed_at |= others or {}
    if others or names & failed_at.keys():
        names |= failed_at.keys()
    if not names or not len(trace.times):
        return result
    focus = min([*failed_at.values(), result.simulated_s])
    window = window_round(focus, result.simulated_s) if failed_at else (0.0, result.simulated_s)
    plots = {own.id: plots_of(own, trace, window) for own in requirements if own.id in names}
    sketch = Sketch(
        duration=result.simulated_s,
        window=window,
        failed_at=failed_at,
        events=events(trace, focus),
        plots={name: plots.get(name, []) for name in sorted(names)},
    )
    return result.model_copy(update={"sketch": sketch})


class _Pass(NamedTuple):
    margin: float
    position: int
    test: str
    sketch: Sketch | None


class Sketchbook:
    """Of a campaign's tests so far, each requirement's closest pass and its first failures."""

    def __init__(self) -> None:
        self._closest: dict[str, _Pass] = {}
        self._failing: dict[str, Sketch] = {}
        self._shown = Counter[str]()

    @property
    def wanted(self) -> Wanted:
        """What a test that begins now could add."""
        to_beat = {name: closest.margin for name, closest in self._closest.items()}
        return Wanted(to_beat, [name for name, n in self._shown.items() if n >= MOST_REPLAYS])

    def take(self, position: int, result: TestResult) -> TestResult:
        """Note a test, in any order, and give it back without its sketch."""
        sketch = result.sketch
        for name, found in result.judgements.items():
            closest = self._closest.get(name, (inf, inf))
            if found.verdict == "passed" and (closeness(found), position) < closest[:2]:
                self._closest[name] = _Pass(closeness(found), position, result.name, sketch)
        if sketch is None:
            return result
        if failed := sketch.failed_at.keys() & sketch.plots.keys():
            self._failing[result.name] = sketch
            self._shown.update(failed)
        return result.model_copy(update={"sketch": None})

    def failure(self, test: str) -> dict[str, object] | None:
        """What the page shows of a failing test, if it was sketched."""
        sketch = self._failing.get(test)
        return _shown(sketch, list(sketch.failed_at)) if sketch else None

    def closest_pass(self, test: str, requirements: Sequence[str]) -> dict[str, object] | None:
        """The same of a test that is the closest pass of all these requirements."""
        passes = [self._closest.get(name) for name in requirements]
        sketches = [found.sketch for found in passes if found and found.test == test]
        if len(sketches) < len(requirements) or not (sketch := sketches[0]):
            return None
        return _shown(sketch, requirements) if sketch.plots.keys() >= {*requirements} else None


def _shown(sketch: Sketch, requirements: Sequence[str]) -> dict[str, object]:
    failed_at = {name: time for name, time in sketch.failed_at.items() if name in requirements}
    return {
        "duration": sketch.duration,
        "failures": sorted(failed_at.values()),
        "failed_at": failed_at,
        "requirements": list(requirements),
        "window": sketch.window if failed_at else (0.0, sketch.duration),
        "plots": shared_out([sketch.plots.get(name, []) for name in requirements]),
        "events": sketch.events,
        "animation": None,
        "sketched": True,
    }
