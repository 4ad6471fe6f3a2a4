"""What the tests so far have shown of when a bench's disturbances act, and of its time-outs."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable
from math import inf

from cdv_bench.explore.search.timeline import Timeline, word_of
from cdv_bench.generate.actions import Call
from cdv_bench.generate.domains import Range, Sometimes
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

TICK = 0.051  # s by which a wait may overrun, since people look about 20 times a second
EARLY = 0.002  # s by which it may seem to end too soon, since draws are rounded
_AFTERMATH = 1.5  # s for which a disturbance may still matter once it has ended
_REACTION = 0.15  # s from a word to the change of mode that it brings
_HEEDED = 2.0  # the weight of such a word
_MOSTLY = 0.8  # of an action's steps: any action may take no time where it has nothing to do
_MET = 0.2  # of an action's delays that a stimulus must meet: far above chance, and some show none


class Aim:
    """What is known of how to time disturbances, and how often each has been `tried` at a moment.

    A whole-test draw `NAME.at` is taken for the time of the disturbance `NAME`, which lasts for
    `NAME.lasts`, as with `Failure` and `Chatter`: those are the `switches`. An action's placeholder
    is taken for a cue if its values are mostly the names of modes: the action then acts when that
    mode comes. Its draw is taken for a delay if stimuli often come just that long after that,
    and for a length if they then last just that long.
    """

    def __init__(self, variation: Variation) -> None:
        self.variation = variation
        draws = variation.space.draws
        self.switches = {
            name: domain
            for name, domain in draws.items()
            if isinstance(domain, Sometimes) and isinstance(draws.get(f"{name}.at"), Range)
        }
        self.tried: Counter[Hashable] = Counter()
        # By mode: the shortest that it has lasted, the second longest and the longest.
        self._durations: dict[Hashable, tuple[float, float, float]] = {}
        self._said: Counter[str] = Counter()
        self._heeded: Counter[str] = Counter()
        self._modes: set[str] = set()  # the names of the modes
        self._cues: dict[str, str] = {}  # these are by an action's template or kind
        self._performed: Counter[Hashable] = Counter()
        self._instant: Counter[Hashable] = Counter()
        self._delayed: Counter[tuple[Hashable, str]] = Counter()
        self._lasted: Counter[tuple[Hashable, str]] = Counter()

    def learn(self, scenario: Scenario, timeline: Timeline) -> None:
        self._learn_cues(timeline)
        self._learn_words(timeline)
        for label, start, end in timeline.modes[:-1]:
            lasted = end - start
            least, *greatest = self._durations.get(label, (lasted, 0.0, 0.0))
            _, second, most = sorted([*greatest, lasted])
            self._durations[label] = min(least, lasted), second, most
        stimuli, starts = timeline.stimuli, timeline.step_starts
        edges = [spell.start for spell in stimuli]
        for step, start, end in zip(scenario.steps, starts, starts[1:], strict=False):
            template, kind = self.template(step.action), self.kind_of(step.action)
            self._performed.update([template, kind])
            pause = step.draws[delay] if (delay := self.delay_of(step.action)) else 0.0
            self._instant[template] += end - start < TICK + float(pause) * (
                template not in self._cues
            )
            onset = self.onset(step.action, start, timeline)
            seconds = {
                n: own for n, own in step.draws.items() if isinstance(own, float) and own > 0
            }
            for name, wait in seconds.items():
                first, last = (bisect_left(edges, onset + wait + by) for by in (-EARLY, TICK))
                self._delayed[template, name] += first < last
                lengths = [spell.end - spell.start for spell in stimuli[first:last]]
                for other, lasts in seconds.items():
                    self._lasted[kind, other] += any(
                        abs(own - lasts) < TICK < own for own in lengths
                    )

    def _learn_cues(self, timeline: Timeline) -> None:
        self._modes.update(word_of(mode.label) for mode in timeline.modes)
        for action in self.variation.space.alphabet.actions:
            for name, values in action.values.items():
                named = sum(isinstance(own, str) and word_of(own) in self._modes for own in values)
                if named > max(len(values) / 2, 1):
                    self._cues[action.template] = name

    def _learn_words(self, timeline: Timeline) -> None:
        changes = [*(mode.start for mode in timeline.modes[1:]), inf]
        for label, time, _ in (spell for spell in timeline.stimuli if "=" in spell.label):
            self._said[word_of(label)] += 1
            self._heeded[word_of(label)] += changes[bisect_left(changes, time)] < time + _REACTION

    def weight_of(self, value: object) -> float:
        """Higher for a word on which the controller often changes its mode, lower for others."""
        if not (said := self._said[word := str(value).casefold()]):
            return 1.0
        return _HEEDED if self._heeded[word] > _MET * said else 1 / _HEEDED

    def switched_on_near(self, scenario: Scenario, time: float) -> list[str]:
        """The switches whose disturbances were under way at a time, or had just ended."""
        near = []
        for name, switch in self.switches.items():
            start, lasts = scenario.draws[f"{name}.at"], scenario.draws.get(f"{name}.lasts", 0.0)
            end = inf if isinstance(lasts, str) else float(start) + lasts + _AFTERMATH
            if scenario.draws[name] != switch.simplest and float(start) <= time <= end:
                near.append(name)
        return near

    def patience(self, mode: Hashable) -> float | None:
        """The seconds at which a mode seems to time out: it ended there twice, and never later."""
        least, second, most = self._durations.get(mode, (0.0, 0.0, 0.0))
        return second if most - second < 3 * TICK and second > 2 * least + TICK else None

    def template(self, text: str) -> str:
        return self._call(text).action.template

    def cue_of(self, text: str) -> str | None:
        """The name of the mode that an action waits for."""
        name = self._cues.get(self.template(text))
        return word_of(str(self._call(text).arguments[name])) if name else None

    def kind_of(self, text: str) -> Hashable:
        """The same for actions that differ only in their cues."""
        template, arguments = self.template(text), self._call(text).arguments
        return template, *(
            own for name, own in arguments.items() if name != self._cues.get(template)
        )

    def onset(self, text: str, start: float, timeline: Timeline) -> float:
        """When an action that began at `start` acted. That is never, if its cue did not come."""
        if (cue := self.cue_of(text)) is None:
            return start
        cued = (mode for mode in timeline.modes if mode.end > start and word_of(mode.label) == cue)
        return next((max(mode.start, start) for mode in cued), inf)

    def is_instant(self, text: str) -> bool:
        """Whether an action takes no time beyond its delay. One that was never seen may."""
        template = self.template(text)
        return (
            template in self._cues or self._instant[template] >= _MOSTLY * self._performed[template]
        )

    def queues(self, text: str) -> bool:
        """Whether a cued action has ever held the test up, as when one person has two errands."""
        template = self.template(text)
        return template in self._cues and self._instant[template] < self._performed[template]

    def delay_of(self, text: str) -> str | None:
        """The draw that is the seconds until an action acts."""
        return self._best_met(text, self.template(text), self._delayed)

    def length_of(self, text: str) -> str | None:
        """The draw that is the seconds for which what it began goes on."""
        if "lasts" in self._call(text).action.draws:
            return "lasts"
        return self._best_met(text, self.kind_of(text), self._lasted)

    def _best_met(self, text: str, key: Hashable, met: Counter[tuple[Hashable, str]]) -> str | None:
        name = max(self._call(text).action.draws, key=lambda name: met[key, name], default="")
        return name if met[key, name] > _MET * self._performed[key] else None

    def _call(self, text: str) -> Call:
        return self.variation.space.alphabet.calls[text]
