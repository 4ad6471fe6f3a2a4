"""What one test showed: its moments, the traits that may be rare, and its near misses."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from math import log2
from typing import Literal, NamedTuple

from cdv_bench.cover.conditions import Outcome
from cdv_bench.cover.situations import Feedback, Spell
from cdv_bench.run.result import TestResult

Kind = Literal["branch", "arc", "transition", "duration", "count", "context", "situation", "goal"]
_COUNTS = (1, 2, 3, 4, 6, 9, 16, 32)  # a second or third time differs more than a tenth does
_OCTAVE = 3  # classes of a mode's duration for each doubling: steps on the way to a time-out
_HITS = (4, 16, 64, 256, 1024)  # coarser, since most conditions are tested at every reading


class Way(NamedTuple):
    """The number of a condition in the controller, and how it came out."""

    condition: int
    outcome: bool

    @property
    def other(self) -> "Way":
        return Way(self.condition, not self.outcome)


class Duration(NamedTuple):
    """A mode, and the class of how long it lasted."""

    mode: str
    size: int


class Trait(NamedTuple):
    """Something that a test did.

    A `branch` is a way that a condition went, a `count` how often it or a mode came, and a
    `context` the mode in which it turned. An `arc` is a step from one line of code to another.
    A `duration` is how long a mode lasted, a `transition` is
    one mode after another, a `situation` is a stimulus in a mode, and a `goal` is a bin or a
    requirement that was exercised.
    """

    kind: Kind
    what: Hashable


class Timeline(NamedTuple):
    """Times are in simulated seconds. A trait's is that of its first showing, if it has one.

    `turns` has the times at which each condition changed.
    `gaps` has, for each way that a comparison went, how nearly it went the other way, and when.
    """

    traits: Mapping[Trait, float | None] = {}
    turns: Mapping[Way, Sequence[float]] = {}
    gaps: Mapping[Way, tuple[float, float]] = {}
    modes: Sequence[Spell] = ()
    stimuli: Sequence[Spell] = ()
    step_starts: Sequence[float] = ()
    end: float = 0.0

    def step_at(self, time: float) -> int:
        """The step that was being acted out, or the first if none had begun."""
        return max(bisect_right(self.step_starts, time) - 1, 0)


def word_of(label: str) -> str:
    """A mode's own name, without that of its output."""
    return label.rpartition("=")[2].casefold()


def timeline_of(result: TestResult, covered: Iterable[Trait] = ()) -> Timeline:
    """`covered` are further traits, whose times are not known."""
    feedback = result.feedback or Feedback()
    outcomes = {
        Way(number, way): outcome
        for number, condition in feedback.conditions.items()
        for way, outcome in ((True, condition.true), (False, condition.false))
        if outcome
    }
    entries: dict[Hashable, list[float]] = {}
    for mode in feedback.modes:
        entries.setdefault(mode.label, []).append(mode.start)
    traits: dict[Trait, float | None] = dict.fromkeys(covered)
    found = [*_in_code(outcomes, feedback.modes), *_in_modes(entries, feedback)]
    found += [
        (Trait("goal", (point, name)), time)
        for point, samples in result.samples.items()
        for time, name in samples
    ]
    traits |= dict(sorted(found, key=lambda pair: -pair[1]))
    turns = {way: outcome.onsets for way, outcome in outcomes.items()}
    gaps = {way: (o.gap, o.gap_at) for way, o in outcomes.items() if o.gap is not None}
    spells = feedback.modes, feedback.stimuli
    return Timeline(traits, turns, gaps, *spells, result.step_starts, result.simulated_s)


def _in_code(
    outcomes: Mapping[Way, Outcome], modes: Sequence[Spell]
) -> Iterator[tuple[Trait, float]]:
    starts = [mode.start for mode in modes]
    for way, outcome in outcomes.items():
        yield Trait("branch", way), outcome.onsets[0]
        yield from _counted(way, outcome.onsets)
        for hits in (hits for hits in _HITS if outcome.spells < hits <= outcome.count):
            yield Trait("count", (way, "hits", hits)), outcome.onsets[-1]
        for time in outcome.onsets if modes else ():
            yield Trait("context", (way, modes[max(bisect_right(starts, time) - 1, 0)].label)), time


def _in_modes(
    entries: Mapping[Hashable, Sequence[float]], feedback: Feedback
) -> Iterator[tuple[Trait, float]]:
    for label, times in entries.items():
        yield from _counted(label, times)
    last = max((mode.end for mode in feedback.modes), default=0.0)
    for label, start, end in (mode for mode in feedback.modes if mode.end < last):
        yield Trait("duration", Duration(label, int(_OCTAVE * log2(1 + end - start)))), end
    for before, mode in pairwise(feedback.modes):
        yield Trait("transition", (before.label, mode.label)), mode.start
    for label, start, end in feedback.stimuli:
        for mode in feedback.modes:
            if mode.start > end:
                break
            if mode.end > start:
                yield Trait("situation", (mode.label, label)), max(start, mode.start)


def _counted(what: Hashable, times: Sequence[float]) -> Iterator[tuple[Trait, float]]:
    return ((Trait("count", (what, n)), times[n - 1]) for n in _COUNTS if n <= len(times))
