"""Timing a disturbance to meet a moment of a test that has been run.

A test is a function of its scenario, so up to the first thing that is moved it runs exactly as it
did, and the moment comes again at the same time.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from cdv_bench.explore.search.timeline import Timeline
from cdv_bench.generate.domains import Choice, Domain, Range, Sometimes, Value
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.generate.variation import Variation

_WHOLE_TEST = -1
_SHORTEST, _LONGEST = 0.02, 1.5  # s between a disturbance and its moment: a tick to a reaction
_TICK = 0.051  # s by which a wait may overrun, since people look about 20 times a second
_EXACT = 0.002  # s: a plain sleep ends just when it should, but for the physics step
_BLOCKING = 0.15  # of the actions put in; the others take no time, so all else stays as it was


class Moment(NamedTuple):
    """`label` is the same for moments of one kind, in any test."""

    label: Hashable
    time: float


class Aim:
    """What is known of how to time disturbances, and how often each has been `tried` at a moment.

    A whole-test draw `NAME.at` is taken for the time of the disturbance `NAME`, which lasts for
    `NAME.lasts`, as with `Failure` and `Chatter`: those are the `switches`. An action's draw is
    taken for a delay if stimuli mostly come just that long after the action begins.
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
        self._performed: Counter[str] = Counter()  # these three are by an action's template
        self._instant: Counter[str] = Counter()
        self._delayed: Counter[tuple[str, str]] = Counter()

    def learn(self, scenario: Scenario, timeline: Timeline) -> None:
        calls, starts = self.variation.space.alphabet.calls, timeline.step_starts
        edges = [spell.start for spell in timeline.stimuli]
        for step, start, end in zip(scenario.steps, starts, starts[1:], strict=False):
            template = calls[step.action].action.template
            self._performed[template] += 1
            self._instant[template] += end - start < _TICK
            for name, value in step.draws.items():
                if isinstance(value, float) and value > 0:
                    at = bisect_left(edges, start + value - _EXACT)
                    is_met = at < len(edges) and edges[at] < start + value + _EXACT
                    self._delayed[template, name] += is_met

    def is_instant(self, text: str) -> bool:
        """Whether an action only sets something going. One that was never seen may."""
        template = self.variation.space.alphabet.calls[text].action.template
        return 2 * self._instant[template] >= self._performed[template]

    def delay_of(self, text: str) -> tuple[str, Domain] | None:
        action = self.variation.space.alphabet.calls[text].action
        for name, domain in action.draws.items():
            if 2 * self._delayed[action.template, name] > self._performed[action.template]:
                return name, domain
        return None


class Volley:
    """Disturbances for one new test. Those of the old that began by the time `kept` stay."""

    def __init__(
        self, aim: Aim, scenario: Scenario, timeline: Timeline, kept: float, random: Random
    ) -> None:
        self._aim, self._scenario, self._timeline = aim, scenario, timeline
        self._kept, self._random = kept, random
        self._space = aim.variation.space
        self._changes: dict[tuple[int, str], Value] = {}
        self._added: list[tuple[int, Step]] = []
        self._timers: list[_Timer] | None = None

    def fire(self, moment: Moment) -> bool:
        """Aim something at a moment. False if nothing can reach it."""
        ways = [self._switch, self._interject, self._retime]
        if self._random.random() < 0.4:
            self._random.shuffle(ways)
        has_fired = any(way(moment) for way in ways)
        self._aim.tried[moment.label] += 1
        return has_fired

    def scenario(self) -> Scenario:
        variation = self._aim.variation
        scenario = variation.assign(self._scenario, self._changes)
        steps = list(scenario.steps)
        for at, step in sorted(self._added, key=lambda added: -added[0]):
            steps.insert(at, step)
        return variation.with_steps(scenario, steps) or scenario

    def _switch(self, moment: Moment) -> bool:
        random, draws, domains = self._random, self._scenario.draws, self._space.draws
        options = [
            (name, kind)
            for name, switch in self._aim.switches.items()
            if (_WHOLE_TEST, name) not in self._changes
            and (draws[name] == switch.simplest or float(draws[f"{name}.at"]) > self._kept)
            and moment.time in domains[f"{name}.at"]
            for kind in switch.classes[1:]
        ]
        if not options:
            return False
        # `person.remark1` and `person.remark2` do the same.
        name, kind = options[self._least(moment, [(n.rstrip("0123456789"), k) for n, k in options])]
        lasts: Value = 0.0
        if domain := domains.get(f"{name}.lasts"):
            lasts = self._changes[_WHOLE_TEST, f"{name}.lasts"] = domain.pick(random.random())
        self._changes[_WHOLE_TEST, name] = _member(kind, random)
        self._changes[_WHOLE_TEST, f"{name}.at"] = round(moment.time + self._offset(lasts), 3)
        return True

    def _interject(self, moment: Moment) -> bool:
        """Put in an action, at the last step from which its delay reaches the moment."""
        aim, random, starts = self._aim, self._random, self._timeline.step_starts
        if not starts:
            return False
        texts, may_block = aim.variation.free_actions, random.random() < _BLOCKING
        texts = random.sample(texts, min(len(texts), 32))  # an alphabet may have thousands
        texts = [text for text in texts if may_block or aim.is_instant(text)]
        time = moment.time + self._offset(None)
        at = self._timeline.step_at(time)
        wait = round(max(time - starts[at], 0.0), 3)
        delays = {text: aim.delay_of(text) for text in texts}
        texts = [text for text, delay in delays.items() if not delay or wait in delay[1]]
        if not texts:
            return False
        text = texts[self._least(moment, texts)]
        domains = self._space.alphabet.calls[text].action.draws
        draws = {name: _any(domain, random) for name, domain in domains.items()}
        draws |= {delay[0]: wait} if (delay := delays[text]) else {}
        self._added.append((at, Step(action=text, draws=draws)))
        return True

    def _retime(self, moment: Moment) -> bool:
        """Move something that the test already does."""
        if self._timers is None:
            self._timers = list(_timers(self._aim.variation, self._scenario, self._timeline))
        time = moment.time + self._random.choice((-1, 1)) * self._interval() / 3
        options = [
            (timer, value)
            for timer in self._timers
            if timer.slot not in self._changes and timer.time > self._kept
            if (value := round(timer.value + time - timer.time, 3)) in timer.domain
        ]
        if not options:
            return False
        timer, value = options[self._least(moment, [timer.label for timer, _ in options])]
        self._changes[timer.slot] = value
        return True

    def _least(self, moment: Moment, options: Sequence[Hashable]) -> int:
        """The place of one of the options that has been tried least at such a moment."""
        tried = self._aim.tried
        scores = [tried[moment.label, option] + self._random.random() for option in options]
        place = scores.index(min(scores))
        tried[moment.label, options[place]] += 1
        return place

    def _offset(self, lasts: Value | None) -> float:
        """Just after the moment, or so long before it as to cover it or to end as it comes."""
        chance, interval = self._random.random(), self._interval()
        if chance < 0.45:
            return interval
        if isinstance(lasts, str) or not lasts:
            return -interval
        return -lasts * self._random.random() if chance < 0.85 else -lasts - interval / 3

    def _interval(self) -> float:
        return float(_SHORTEST * (_LONGEST / _SHORTEST) ** self._random.random())


class _Timer(NamedTuple):
    """A draw that is the seconds until a stimulus, which came at `time`."""

    slot: tuple[int, str]
    domain: Domain
    value: float
    time: float
    label: str


def _timers(variation: Variation, scenario: Scenario, timeline: Timeline) -> Iterator[_Timer]:
    """Those with a stimulus just so long after anything else. A wrong guess is a blind edit."""
    edges = [(spell.start, spell.label) for spell in timeline.stimuli]
    edges += [(s.end, f"end of {s.label}") for s in timeline.stimuli if s.end > s.start]
    edges.sort()
    anchors = sorted({*(time for time, _ in edges), *(mode.start for mode in timeline.modes)})
    starts = timeline.step_starts
    for at, name, domain in variation.slots(scenario.actions[: len(starts)]):
        value = scenario.drawn(at, name)
        if at >= 0 and isinstance(value, float) and value > 0:
            # An action may set something going that outlasts it by a few steps.
            end = starts[at + 4] if at + 4 < len(starts) else timeline.end
            within = anchors[bisect_right(anchors, starts[at]) : bisect_right(anchors, end)]
            if edge := _edge_after(value, [starts[at], *within], edges):
                yield _Timer((at, name), domain, value, *edge)


def _edge_after(
    seconds: float, anchors: list[float], edges: list[tuple[float, str]]
) -> tuple[float, str] | None:
    best, found = _TICK, None
    for anchor in anchors:
        at = bisect_left(edges, (anchor + seconds - _EXACT, ""))
        if at < len(edges) and (overrun := abs(edges[at][0] - anchor - seconds)) < best:
            best, found = overrun, edges[at]
    return found


def _member(kind: Value | Range, random: Random) -> Value:
    return _any(kind, random) if isinstance(kind, Range) else kind


def _any(domain: Domain, random: Random) -> Value:
    """Each class is as likely, whatever its weight."""
    value: Value = (domain.at if isinstance(domain, Choice) else domain.pick)(random.random())
    return value
