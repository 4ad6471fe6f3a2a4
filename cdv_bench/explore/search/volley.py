"""Timing disturbances to meet the moments of a test that has been run.

A test is a function of its scenario, so up to the first thing that is moved it runs exactly as it
did, and the moment comes again at the same time.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice
from math import prod
from random import Random
from statistics import fmean
from string import digits
from typing import NamedTuple

from cdv_bench.explore.search.aiming import TICK, Aim
from cdv_bench.explore.search.prior import stretched, switched_on
from cdv_bench.explore.search.script import Script
from cdv_bench.explore.search.timeline import Timeline, word_of
from cdv_bench.explore.search.timers import Timer, timers_in
from cdv_bench.generate.domains import Domain, Range, Sometimes, Value
from cdv_bench.generate.scenario import Scenario, Step

_WHOLE_TEST = -1
_SHORTEST, _LONGEST = 0.02, 1.5  # s between a disturbance and its moment: a tick to a reaction
_AT_START = 2  # tries of each kind of failure from the very start
_OVERLAP = 0.3  # of the later shots, aimed at an earlier one: some faults need two things at once
_TWICE = 0.25  # of the shots, fired again soon after: a retry may hide a fault the first time
_SALVO = 3  # shots together at a mode that times out, as any of them might hold it up
_ELSEWHERE = 0.3  # what a try at another moment counts for, so that each kind of failure comes soon
_RETIMED = 0.1  # of the shots, which move what the test already does
# The weights of the kinds of shot. One that lasts can cover a moment, and so reaches most code.
_LASTING, _BRIEF = 1.0, 0.4
_QUEUED = 0.12  # a brief one that takes the only place there is for its like
_BLOCKING = 0.7  # of all the actions together that take time, since those upset what follows
_BLOCKED = 0.6  # of the tests, that may have one of those
_MOST_ACTIONS = 128  # considered for one shot: an alphabet may have thousands


class Moment(NamedTuple):
    """`label` is the same for moments of one kind, in any test. What began then `lasts` so long."""

    label: Hashable
    time: float
    lasts: float = 0.0


_START = Moment("start", -_LONGEST)  # so that whatever is aimed at it begins at 0


class _Shot(NamedTuple):
    """A kind of disturbance. `fire` says whether it could reach the moment."""

    label: Hashable
    weight: float
    fire: Callable[[Moment], bool]


class Volley:
    """Disturbances for one new test. Those of the old that began by the time `kept` stay."""

    def __init__(
        self, aim: Aim, scenario: Scenario, timeline: Timeline, kept: float, random: Random
    ) -> None:
        self._aim, self._scenario, self._timeline = aim, scenario, timeline
        self._kept, self._random = kept, random
        self._space = aim.variation.space
        self._changes: dict[tuple[int, str], Value] = {}
        self._script = Script(aim, scenario, timeline, kept, random)
        self._last = kept  # the time up to which the old steps must stay as they were
        self._met: set[int] = set()  # the old steps in which its actions meet their moments
        self._may_block = random.random() < _BLOCKED
        self._placed: list[Moment] = []  # its own disturbances that last

    def fire(self, moment: Moment) -> bool:
        """Aim something at a moment. False if nothing can reach it."""
        random, tried = self._random, self._aim.tried
        patience = self._aim.patience(moment.label)
        if not patience and self._placed and random.random() < _OVERLAP:
            moment = random.choice(self._placed)
        tried[moment.label] += 1
        has_timed_out = patience and moment.lasts > patience - TICK
        if has_timed_out and self.release(moment._replace(time=moment.time + moment.lasts)):
            return True
        if random.random() < _RETIMED and self._retime(moment):
            return True
        shots = [*self._switches(moment), *self._actions(moment)]
        shots.sort(key=lambda shot: self._turn(moment, shot.label) / shot.weight)
        fired = (shot for shot in shots if shot.fire(moment))
        hits = list(islice(fired, _SALVO if patience else 1))
        tried.update((moment.label, shot.label) for shot in hits)
        if len(hits) == 1 and random.random() < _TWICE:
            hits[0].fire(moment._replace(time=moment.time + _LONGEST * random.random()))
        return bool(hits) or self._retime(moment)

    def release(self, moment: Moment) -> bool:
        """Have something that lasted through the moment end just before it."""
        ends = self._ends(moment.time - TICK, moment.time)
        return self._move(ends, moment, moment.time - self._interval())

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
            weights = [_weight(aim.switches[name], kind, True) ** 2 for name, kind in options]
            name, kind = options[self._least(_START, options, weights)]
            self._turn_on(name, kind, _START)
            # It must outlast the start-up, to be met at all.
            lengths = [stretched(domains[f"{name}.lasts"], self._random.random()) for _ in range(5)]
            if finite := [length for length in lengths if isinstance(length, float)]:
                self._changes[_WHOLE_TEST, f"{name}.lasts"] = max(finite)

    def strain(self) -> None:
        """Take the steps that no shot rests on to extremes, rather than play them again."""
        aim, random, starts = self._aim, self._random, self._timeline.step_starts
        calls = self._space.alphabet.calls
        for at, (text, start) in enumerate(zip(self._scenario.actions, starts, strict=False)):
            if start > self._last and at not in self._met and not aim.is_instant(text):
                action = calls[text].action
                alike = [call.text for call in islice(action.calls(), _MOST_ACTIONS)]
                draws = {name: _extreme(domain, random) for name, domain in action.draws.items()}
                self._script.replace(at, Step(action=random.choice(alike), draws=draws))

    def scenario(self) -> Scenario:
        return self._script.applied_to(self._aim.variation.assign(self._scenario, self._changes))

    def _switches(self, moment: Moment) -> Iterator[_Shot]:
        """One for each sensor, with the kind whose turn it is. `remark1` and `remark2` are one."""
        families: dict[str, list[str]] = {}
        for name in self._aim.switches:
            families.setdefault(name.rstrip(digits), []).append(name)
        for family, names in families.items():
            chosen: list[Value | Range] = []  # so that a second shot is of the same kind
            yield _Shot(family, _LASTING * len(names), partial(self._switch, names, chosen))

    def _switch(self, names: list[str], chosen: list[Value | Range], moment: Moment) -> bool:
        name = next((name for name in names if self._is_free(name, moment.time)), None)
        if name is None:
            return False
        if not chosen:
            switch = self._aim.switches[name]
            kinds = switch.classes[1:]
            is_failure = f"{name}.lasts" in self._space.draws
            weights = [
                _weight(switch, kind, is_failure) * self._aim.weight_of(kind) for kind in kinds
            ]
            chosen.append(kinds[self._least(moment, [(names[0], own) for own in kinds], weights)])
        self._turn_on(name, chosen[0], moment)
        return True

    def _is_free(self, name: str, time: float) -> bool:
        draws = self._scenario.draws
        is_off = draws[name] == self._aim.switches[name].simplest
        return (
            (_WHOLE_TEST, name) not in self._changes
            and (is_off or float(draws[f"{name}.at"]) > self._kept)
            and time in self._space.draws[f"{name}.at"]
        )

    def _turn_on(self, name: str, kind: Value | Range, moment: Moment) -> None:
        value = stretched(kind, self._random.random()) if isinstance(kind, Range) else kind
        time, lasts = self._timing(moment, self._space.draws.get(f"{name}.lasts"))
        self._changes |= {(_WHOLE_TEST, name): value, (_WHOLE_TEST, f"{name}.at"): round(time, 3)}
        if lasts is not None:
            self._changes[_WHOLE_TEST, f"{name}.lasts"] = lasts
        self._place(name, time, lasts)
        self._last = max(self._last, time)

    def _place(self, label: str, time: float, lasts: Value | None) -> None:
        if isinstance(lasts, float):
            self._placed.append(Moment(label, time, lasts))

    def _actions(self, moment: Moment) -> Iterator[_Shot]:
        aim, calls = self._aim, self._space.alphabet.calls
        texts = aim.variation.free_actions if self._timeline.step_starts else []
        kinds: dict[Hashable, list[str]] = {}
        for text in self._random.sample(texts, min(len(texts), _MOST_ACTIONS)):
            kinds.setdefault(aim.kind_of(text), []).append(text)
        blocking = []
        for kind, alike in kinds.items():
            if not calls[alike[0]].action.draws:
                continue  # most likely a way of skipping something
            if aim.is_instant(alike[0]):
                brief = _QUEUED if aim.queues(alike[0]) else _BRIEF
                weight = _LASTING if aim.length_of(alike[0]) else brief
                weight *= prod(map(aim.weight_of, calls[alike[0]].arguments.values()))
                yield _Shot(kind, weight, partial(self._interject, alike))
            else:
                blocking.append(alike)

        def block(at: Moment) -> bool:
            if self._may_block and any(self._interject(alike, at) for alike in blocking):
                self._may_block = False
                return True
            return False

        yield _Shot("blocking", _BLOCKING, block)

    def _interject(self, texts: list[str], moment: Moment) -> bool:
        """Put in an action, timed from its cue or else from the step that is then under way."""
        aim, timeline, text = self._aim, self._timeline, texts[0]
        domains, delay = self._space.alphabet.calls[text].action.draws, aim.delay_of(text)
        length = aim.length_of(text)
        time, lasts = self._timing(moment, domains[length] if length else None)
        onset = timeline.step_starts[timeline.step_at(time)]
        if aim.cue_of(text):
            cues = {aim.cue_of(own): own for own in texts}
            modes = [mode for mode in timeline.modes if word_of(mode.label) in cues]
            # Mostly the moment's own mode: a delay may not reach from one that began long before.
            latest = max(time, moment.time) if self._random.random() < 0.7 else time
            if not (modes := [mode for mode in modes if mode.start <= latest]):
                return False
            text, onset = cues[word_of(modes[-1].label)], modes[-1].start
        elif delay and round(time - onset, 3) not in domains[delay]:
            return False
        draws = {name: stretched(domain, self._random.random()) for name, domain in domains.items()}
        draws |= {delay: domains[delay].nearest(round(time - onset, 3))} if delay else {}
        draws |= {length: lasts} if length and lasts is not None else {}
        if has_room := self._script.insert(timeline.step_at(onset), Step(action=text, draws=draws)):
            self._place(text, time, lasts)
            self._last = self._last if aim.cue_of(text) else max(self._last, time)
            self._met.add(timeline.step_at(moment.time))
        return has_room

    def _retime(self, moment: Moment) -> bool:
        """Move something that the test already does."""
        time = moment.time + self._random.choice((-1, 1)) * self._interval() / 2
        return self._move([own for own in self._timers if own.time > self._kept], moment, time)

    def _move(self, timers: Sequence[Timer], moment: Moment, time: float) -> bool:
        options = [
            (timer, value)
            for timer in timers
            if timer.slot not in self._changes
            if (value := round(timer.value + time - timer.time, 3)) in timer.domain
        ]
        if not options:
            return False
        timer, value = options[self._least(moment, [timer.label for timer, _ in options])]
        self._changes[timer.slot], self._last = value, max(self._last, time, timer.time)
        return True

    def _ends(self, after: float, begun_by: float) -> list[Timer]:
        """The timers that ended a stimulus after one time, which had begun by another."""
        spells = self._timeline.stimuli
        ends = {spell.end for spell in spells if spell.start < begun_by and spell.end >= after}
        return [timer for timer in self._timers if timer.is_end and timer.time in ends]

    @cached_property
    def _timers(self) -> list[Timer]:
        return list(timers_in(self._aim.variation, self._scenario, self._timeline))

    def _least(
        self, moment: Moment, options: Sequence[Hashable], weights: Sequence[float] = ()
    ) -> int:
        """The place of an option that has been tried least at such a moment, for its weight."""
        scores = [
            (self._turn(moment, option) + _ELSEWHERE * self._aim.tried[None, option]) / weight
            for option, weight in zip(options, weights or [1.0] * len(options), strict=True)
        ]
        place = scores.index(min(scores))
        self._aim.tried.update([(moment.label, options[place]), (None, options[place])])
        return place

    def _turn(self, moment: Moment, option: Hashable) -> float:
        return self._aim.tried[moment.label, option] + self._random.random()

    def _timing(self, moment: Moment, domain: Domain | None) -> tuple[float, Value | None]:
        """A start, and a length from `domain`. Often until about when the mode times out."""
        random, lasts = self._random, None
        if domain:
            if (patience := self._aim.patience(moment.label)) and random.random() < 0.7:
                early, late = self._interval() / 3, random.uniform(-1.0, 0.4)
                if (span := round(max(early + patience + late, _SHORTEST), 3)) in domain:
                    return max(moment.time - early, 0.0), span
            # A failure for "forever" wastes the rest of the test, so it must be drawn twice.
            drawn = [stretched(domain, random.random()) for _ in range(2)]
            lasts = min(drawn, key=lambda value: isinstance(value, str))
        return max(self._time(moment, lasts), 0.0), lasts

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


def _extreme(domain: Domain, random: Random) -> Value:
    if isinstance(domain, Sometimes):
        return (
            switched_on(domain, random.choice((0, 1, 1)))
            if random.random() < 0.6
            else domain.simplest
        )
    return stretched(domain, random.random(), by=4.0)


def _weight(switch: Sometimes, kind: Value | Range, is_failure: bool) -> float:
    """By the bench's weights. A failure's first kind is its plainest, which tries the time-outs."""
    weight = switch.shares[switch.classes.index(kind)] / fmean(switch.shares[1:])
    return weight * (2 if is_failure and kind == switch.classes[1] else 1)
