"""Timing a disturbance to meet a moment of a test that has been run.

A test is a function of its scenario, so up to the first thing that is moved it runs exactly as it
did, and the moment comes again at the same time.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from math import inf
from random import Random
from string import digits
from typing import NamedTuple

from cdv_bench.explore.search.prior import shares, stretched
from cdv_bench.explore.search.timeline import Timeline
from cdv_bench.generate.domains import Domain, Range, Sometimes, Value
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.generate.variation import Variation

_WHOLE_TEST = -1
_SHORTEST, _LONGEST = 0.02, 1.5  # s between a disturbance and its moment: a tick to a reaction
_TICK = 0.051  # s by which a wait may overrun, since people look about 20 times a second
_EARLY = 0.002  # s by which it may seem to end too soon, since draws are rounded
_AT_START = 2  # tries of each kind of failure from the very start
_TAIL = 0.15  # of a test's steps, that may be cut off to keep to the declared length
_OVERLAP = 0.3  # of the later shots, aimed at an earlier one: some faults need two things at once
_MET = 0.2  # of an action's delays that a stimulus must meet: far above chance, and some show none
_BLOCKING = 0.15  # of the actions put in; the others take no time, so all else stays as it was

_Edge = tuple[float, str, bool]  # a stimulus's time and label, and whether it ends then


class Moment(NamedTuple):
    """`label` is the same for moments of one kind, in any test. What began then `lasts` so long."""

    label: Hashable
    time: float
    lasts: float = 0.0


_START = Moment("start", -_LONGEST)  # so that whatever is aimed at it begins at 0


class Aim:
    """What is known of how to time disturbances, and how often each has been `tried` at a moment.

    A whole-test draw `NAME.at` is taken for the time of the disturbance `NAME`, which lasts for
    `NAME.lasts`, as with `Failure` and `Chatter`: those are the `switches`. An action's draw is
    taken for a delay if stimuli often come just that long after the action begins.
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
        self._performed: Counter[str] = Counter()  # these three are by an action's template
        self._instant: Counter[str] = Counter()
        self._delayed: Counter[tuple[str, str]] = Counter()

    def learn(self, scenario: Scenario, timeline: Timeline) -> None:
        calls, starts = self.variation.space.alphabet.calls, timeline.step_starts
        for label, start, end in timeline.modes[:-1]:
            lasted = end - start
            least, *greatest = self._durations.get(label, (lasted, 0.0, 0.0))
            _, second, most = sorted([*greatest, lasted])
            self._durations[label] = min(least, lasted), second, most
        edges = [spell.start for spell in timeline.stimuli]
        for step, start, end in zip(scenario.steps, starts, starts[1:], strict=False):
            template = calls[step.action].action.template
            self._performed[template] += 1
            self._instant[template] += end - start < _TICK
            for name, value in step.draws.items():
                if isinstance(value, float) and value > 0:
                    at = bisect_left(edges, start + value - _EARLY)
                    is_met = at < len(edges) and edges[at] < start + value + _TICK
                    self._delayed[template, name] += is_met

    def switched_on_near(self, scenario: Scenario, time: float) -> list[str]:
        """The switches whose disturbances were under way at a time, or had just ended."""
        near = []
        for name, switch in self.switches.items():
            start, lasts = scenario.draws[f"{name}.at"], scenario.draws.get(f"{name}.lasts", 0.0)
            end = inf if isinstance(lasts, str) else float(start) + lasts + _LONGEST
            if scenario.draws[name] != switch.simplest and float(start) <= time <= end:
                near.append(name)
        return near

    def patience(self, mode: Hashable) -> float | None:
        """The seconds at which a mode seems to time out: it ended there twice, and never later."""
        least, second, most = self._durations.get(mode, (0.0, 0.0, 0.0))
        return second if most - second < 3 * _TICK and second > 2 * least + _TICK else None

    def is_instant(self, text: str) -> bool:
        """Whether an action only sets something going. One that was never seen may."""
        template = self.variation.space.alphabet.calls[text].action.template
        return 2 * self._instant[template] >= self._performed[template]

    def delay_of(self, text: str) -> tuple[str, Domain] | None:
        action = self.variation.space.alphabet.calls[text].action
        met = {name: self._delayed[action.template, name] for name in action.draws}
        name = max(met, key=met.__getitem__, default="")
        is_sure = met.get(name, 0) > _MET * self._performed[action.template]
        return (name, action.draws[name]) if is_sure else None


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
        self._placed: list[Moment] = []  # its own disturbances that last

    def fire(self, moment: Moment) -> bool:
        """Aim something at a moment. False if nothing can reach it."""
        if self._placed and self._random.random() < _OVERLAP:
            moment = self._random.choice(self._placed)
        ways = [self._switch, self._interject, self._retime]
        if self._random.random() < 0.3 and not self._aim.patience(moment.label):
            self._random.shuffle(ways)
        has_fired = any(way(moment) for way in ways)
        self._aim.tried[moment.label] += 1
        return has_fired

    def release(self, moment: Moment) -> None:
        """Have something that lasted through the moment end just before it."""
        ends = self._ends(moment.time - _TICK, moment.time)
        self._move(ends, moment, moment.time - self._interval())

    def prolong(self, moment: Moment) -> None:
        """Have something that ended at or just before the moment go on for longer."""
        if ends := self._ends(moment.time - _LONGEST, moment.time):
            timer = self._random.choice(ends)
            room = 1 - (place := timer.domain.position(timer.value))
            longer = place + room * self._random.uniform(0.0, 1.2) ** 2
            self._changes[timer.slot] = timer.domain.at(min(longer, 1.0))

    def fail_at_start(self) -> None:
        """Have one sensor fail from time 0, of those that have been tried so least."""
        aim, domains = self._aim, self._space.draws
        options = [
            (name, kind)
            for name, switch in aim.switches.items()
            if f"{name}.lasts" in domains and 0.0 in domains[f"{name}.at"]
            for kind in switch.classes[1:]
            if aim.tried[_START.label, (name, kind)] < _AT_START
        ]
        if options:
            self._turn_on(*options[self._least(_START, options)], _START)

    def scenario(self) -> Scenario:
        variation = self._aim.variation
        scenario = variation.assign(self._scenario, self._changes)
        steps = list(scenario.steps)
        for at, step in sorted(self._added, key=lambda added: -added[0]):
            steps.insert(at, step)
        child = variation.with_steps(scenario, steps) or scenario
        if (lost := len(steps) - len(child.steps)) > _TAIL * len(steps) and self._added:
            # The last steps of a short test are much of it, so other disturbances make the room.
            spare = [at for at, step in enumerate(steps) if self._aim.is_instant(step.action)]
            spare = [at for at in spare if steps[at] is not self._added[0][1]]
            dropped = self._random.sample(spare, min(lost, len(spare)))
            kept = [step for at, step in enumerate(steps) if at not in dropped]
            return variation.with_steps(scenario, kept) or child
        return child

    def _switch(self, moment: Moment) -> bool:
        draws, domains = self._scenario.draws, self._space.draws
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
        # Each sensor has its turn, and then each of its kinds. `remark1` and `remark2` are one.
        families = list(dict.fromkeys(name.rstrip(digits) for name, _ in options))
        family = families[self._least(moment, families)]
        name = next(name for name, _ in options if name.rstrip(digits) == family)
        kinds = [kind for own, kind in options if own == name]
        weights = [_weight(self._aim.switches[name], kind) for kind in kinds]
        kind = kinds[self._least(moment, [(family, kind) for kind in kinds], weights)]
        self._turn_on(name, kind, moment)
        return True

    def _turn_on(self, name: str, kind: Value | Range, moment: Moment) -> None:
        random, changes = self._random, self._changes
        lasts: Value = 0.0
        if domain := self._space.draws.get(f"{name}.lasts"):
            lasts = changes[_WHOLE_TEST, f"{name}.lasts"] = stretched(domain, random.random())
        changes[_WHOLE_TEST, name] = (
            stretched(kind, random.random()) if isinstance(kind, Range) else kind
        )
        time = self._time(moment, lasts)
        if domain and (span := self._span(moment)) and span[1] in domain:
            time, changes[_WHOLE_TEST, f"{name}.lasts"] = span
        changes[_WHOLE_TEST, f"{name}.at"] = round(time, 3)
        self._place(name, time, changes.get((_WHOLE_TEST, f"{name}.lasts")))

    def _place(self, label: str, time: float, lasts: Value | None) -> None:
        if isinstance(lasts, float):
            self._placed.append(Moment(label, max(time, 0.0), lasts))

    def _interject(self, moment: Moment) -> bool:
        """Put in an action, at the last step from which its delay reaches the moment."""
        aim, random, starts = self._aim, self._random, self._timeline.step_starts
        if not starts:
            return False
        texts, may_block = aim.variation.free_actions, random.random() < _BLOCKING
        texts = random.sample(texts, min(len(texts), 32))  # an alphabet may have thousands
        calls = self._space.alphabet.calls
        # One that takes no time and draws nothing is more likely a way of skipping something.
        texts = [t for t in texts if may_block or (aim.is_instant(t) and calls[t].action.draws)]
        span = self._span(moment)
        time = max(span[0] if span else self._time(moment, None), 0.0)
        at = self._timeline.step_at(time)
        wait = round(max(time - starts[at], 0.0), 3)
        delays = {text: aim.delay_of(text) for text in texts}
        texts = [text for text, delay in delays.items() if not delay or wait in delay[1]]
        if not texts:
            return False
        text = texts[self._least(moment._replace(label=(moment.label, bool(span))), texts)]
        domains = calls[text].action.draws
        draws = {name: stretched(domain, random.random()) for name, domain in domains.items()}
        draws |= {delay[0]: wait} if (delay := delays[text]) else {}
        draws |= {"lasts": span[1]} if span and "lasts" in draws else {}
        self._added.append((at, Step(action=text, draws=draws)))
        self._place(text, time, draws.get("lasts"))
        return True

    def _retime(self, moment: Moment) -> bool:
        """Move something that the test already does."""
        time = moment.time + self._random.choice((-1, 1)) * self._interval() / 2
        return self._move([own for own in self._timers if own.time > self._kept], moment, time)

    def _move(self, timers: Sequence["_Timer"], moment: Moment, time: float) -> bool:
        options = [
            (timer, value)
            for timer in timers
            if timer.slot not in self._changes
            if (value := round(timer.value + time - timer.time, 3)) in timer.domain
        ]
        if not options:
            return False
        timer, value = options[self._least(moment, [timer.label for timer, _ in options])]
        self._changes[timer.slot] = value
        return True

    def _ends(self, after: float, begun_by: float) -> list["_Timer"]:
        """The timers that ended a stimulus after one time, which had begun by another."""
        spells = self._timeline.stimuli
        ends = {spell.end for spell in spells if spell.start < begun_by and spell.end >= after}
        return [timer for timer in self._timers if timer.is_end and timer.time in ends]

    @cached_property
    def _timers(self) -> list["_Timer"]:
        return list(_timers(self._aim.variation, self._scenario, self._timeline))

    def _least(
        self, moment: Moment, options: Sequence[Hashable], weights: Sequence[float] = ()
    ) -> int:
        """The place of an option that has been tried least at such a moment, for its weight."""
        tried = self._aim.tried
        scores = [
            (tried[moment.label, option] + self._random.random()) / weight
            for option, weight in zip(options, weights or [1.0] * len(options), strict=True)
        ]
        place = scores.index(min(scores))
        tried[moment.label, options[place]] += 1
        return place

    def _span(self, moment: Moment) -> tuple[float, float] | None:
        """Often, for a mode that times out: a start and a length that last about until it does."""
        if (patience := self._aim.patience(moment.label)) is None or self._random.random() < 0.3:
            return None
        early, late = self._interval() / 3, self._random.uniform(-1.0, 0.4)
        return moment.time - early, round(max(early + patience + late, _SHORTEST), 3)

    def _time(self, moment: Moment, lasts: Value | None) -> float:
        """Just after the moment, during what it began, or in time to cover it or end at it."""
        chance, interval = self._random.random(), self._interval()
        if chance < 0.25 and moment.lasts:
            return moment.time + moment.lasts * self._random.random()
        if chance < 0.5:
            return moment.time + min(interval, moment.lasts / 2 or interval)
        if isinstance(lasts, float) and chance > 0.85:
            return moment.time - lasts - interval / 3
        return moment.time - min(interval, lasts / 2 if isinstance(lasts, float) else interval)

    def _interval(self) -> float:
        return float(_SHORTEST * (_LONGEST / _SHORTEST) ** self._random.random())


class _Timer(NamedTuple):
    """A draw that is the seconds until a stimulus, which came at `time`."""

    slot: tuple[int, str]
    domain: Domain
    value: float
    time: float
    label: str
    is_end: bool


def _timers(variation: Variation, scenario: Scenario, timeline: Timeline) -> Iterator[_Timer]:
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
                yield _Timer((at, name), domain, value, *edge)
        if at >= 0 and isinstance(value, float) and value > 0:
            # An action may set something going that outlasts it by a few steps.
            end = starts[at + 4] if at + 4 < len(starts) else timeline.end
            within = anchors[bisect_right(anchors, starts[at]) : bisect_right(anchors, end)]
            if edge := _edge_after(value, [starts[at], *within], edges):
                yield _Timer((at, name), domain, value, *edge)


def _edge_after(seconds: float, anchors: list[float], edges: list[_Edge]) -> _Edge | None:
    best, found = _TICK, None
    for anchor in anchors:
        at = bisect_left(edges, (anchor + seconds - _EARLY,))
        if at < len(edges) and (overrun := abs(edges[at][0] - anchor - seconds)) < best:
            best, found = overrun, edges[at]
    return found


def _weight(switch: Sometimes, kind: Value | Range) -> float:
    """Against the others of its switch, by the bench's weights."""
    usual = 1 - shares(switch).get(switch.simplest, 0.0)
    share = None if isinstance(kind, Range) else shares(switch).get(kind)
    return share / usual * (len(switch.classes) - 1) if share else 1.0
