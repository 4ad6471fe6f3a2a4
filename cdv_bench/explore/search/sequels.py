"""New tests that keep another's steps and draws up to some moment, and vary it from there."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from random import Random
from statistics import fmean

from cdv_bench.cover.situations import Spell
from cdv_bench.explore.search.aiming import Aim
from cdv_bench.explore.search.archive import Entry
from cdv_bench.explore.search.prior import Prior, switched_on
from cdv_bench.explore.search.timeline import Timeline, Way
from cdv_bench.explore.search.volley import Moment, Volley
from cdv_bench.explore.slots import slots_of
from cdv_bench.generate.domains import Domain, Sometimes, Value
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.generate.variation import Variation

_NEAR = 3.0  # s after a moment in which what it began is likely still to matter
_TIMED = 2  # the weight of a mode that has a time-out, against another mode
_MODES, _TURNS, _NEAR_MISSES, _STIMULI = 0.45, 0.3, 0.15, 0.1  # of the moments that are aimed at
_CHATTY = 12  # turns in a test, from which a condition only follows the ticks of a loop
_STRAINED = 0.6  # of the disturbed tests, whose last steps go to extremes
_EXACT = 0.4  # of the disturbed tests, in which no shot comes before the first and upsets its aim
_FIRST = 0.3  # of the moments of a kind, the first: much is still unset then
_SHOTS = 8  # disturbances aimed in one test; each upsets the timing of the next a little
_OVERSHOOT = 1.1  # of a stride, at most: at the very limit, a strict comparison does not turn
_FINEST, _COARSEST = 0.01, 0.2  # of a domain, for a nudge
_TRIES = 6  # at an edit, which the bench's declaration may refuse


class Sequels:
    """`seen` says in how many tests each label of a moment has come: the rarer, the better."""

    def __init__(
        self, variation: Variation, prior: Prior, seen: Counter[Hashable], random: Random
    ) -> None:
        self._variation, self._prior, self._seen, self._random = variation, prior, seen, random
        self.aim = Aim(variation)

    def disturbed(
        self,
        scenario: Scenario,
        timeline: Timeline,
    ) -> Scenario:
        """The test with disturbances aimed at a few of its moments."""
        moments = self._moments(timeline, 0.0, timeline.end, 2 * _SHOTS)
        if moments and self._random.random() < _EXACT:
            moments[1:] = self._moments(timeline, moments[0].time, timeline.end, 2 * _SHOTS)
        most = self._random.randint(_SHOTS // 2, _SHOTS)
        kept = min((moment.time for moment in moments[:most]), default=0.0)
        # Moving the test's own disturbances upsets its timing, but those have had their try.
        kept = kept if self._random.random() < 0.5 else -1.0
        return self._fired_at(scenario, timeline, moments, kept, most)

    def failing_at_start(self, scenario: Scenario) -> Scenario:
        """The test with a sensor that never starts, unless all have been tried so."""
        volley = Volley(self.aim, scenario, Timeline(), -1.0, self._random)
        volley.fail_at_start()
        return volley.scenario()

    def following(self, parent: Entry, moment: Moment) -> Scenario:
        """The test with another go at what it did at a moment, or at what came of that.

        Here a moment that `lasts` is given by its end.
        """
        scenario, timeline, _ = parent
        random, step = self._random, timeline.step_at(moment.time)
        # A wait is drawn out by what was done as it began, as much as by what came last.
        cause = timeline.step_at(moment.time - moment.lasts * random.choice((0, 0.5, 1)))
        began = timeline.step_at(moment.time - moment.lasts)
        # Each edit has one weight for following up an instant, and one for a wait.
        edits: dict[Callable[[], Scenario], tuple[float, float]] = {
            lambda: self._harassed(scenario, timeline, moment): (5, 1.5),
            lambda: self._shaken(scenario, cause, moment.time): (1.5, 1),
            lambda: self._repeated(scenario, step): (1.5, 0.5),
            lambda: self._isolated(scenario, step): (2, 0.5),
            lambda: self._stuttered(scenario, began, step): (0.3, 3),
            lambda: self._continued(scenario, step): (1, 0.5),
            lambda: self._released(scenario, timeline, moment): (3, 3),
            lambda: self._prolonged(scenario, timeline, moment): (1, 3),
        }
        weights = [wait if moment.lasts else instant for instant, wait in edits.values()]
        for edit in random.choices(list(edits), weights, k=_TRIES):
            if (child := edit()).content != scenario.content:
                return self.filled(child, parent, moment.time)
        return self.disturbed(scenario, timeline)

    def filled(self, child: Scenario, parent: Entry, time: float) -> Scenario:
        """A child whose end would only be its parent's again has disturbances aimed at that."""
        scenario, timeline, _ = parent
        if child.actions != scenario.actions or self._random.random() < 0.25:
            return child
        moments = self._moments(timeline, time + _NEAR, timeline.end, _SHOTS)
        return self._fired_at(child, timeline, moments, time + _NEAR, _SHOTS // 2)

    def closing(self, way: Way, nearer: Entry, farther: Entry) -> Scenario:
        """The values at which a comparison would turn, if its gap were linear in them."""
        random, scenario = self._random, nearer.scenario
        (gap, time), (wider, other_time) = nearer.timeline.gaps[way], farther.timeline.gaps[way]
        # A gap has no sign, so the turn may lie between the two as well as beyond the nearer.
        stride = gap / (wider - gap) if random.random() < 0.7 else -gap / (wider + gap)
        stride *= random.uniform(1.0, _OVERSHOOT)
        step, other_step = nearer.timeline.step_at(time), farther.timeline.step_at(other_time)
        changes: dict[tuple[int, str], Value] = {}
        for at, name, domain in slots_of(self._variation, scenario.actions):
            twin = at - step + other_step
            if at < 0 and random.random() < 0.2:
                theirs = farther.scenario.draws
            elif at >= 0 and step - 1 <= at <= step and 0 <= twin < len(farther.scenario.steps):
                theirs = farther.scenario.steps[twin].draws
            else:
                continue
            own, other = scenario.drawn(at, name), theirs.get(name)
            if isinstance(own, float) and isinstance(other, float) and other in domain:
                place = domain.position(own)
                to = place + stride * (place - domain.position(other))
                changes[at, name] = domain.at(min(max(to, 0.0), 1.0))
        return self._variation.assign(scenario, changes)

    def nudged(self, scenario: Scenario, timeline: Timeline, time: float) -> Scenario:
        """The test with a small change to a few of the numbers that may have led to a moment."""
        random, step = self._random, timeline.step_at(time)
        near = self.aim.switched_on_near(scenario, time)
        numbers = [
            (at, name, domain)
            for at, name, domain in slots_of(self._variation, scenario.actions)
            if isinstance(scenario.drawn(at, name), float)
        ]
        causes = [slot for slot in numbers if slot[0] < 0 and slot[1].rpartition(".")[0] in near]
        if not causes or random.random() < 0.3:
            causes += [slot for slot in numbers if max(step - 2, 0) <= slot[0] <= step]
        changes: dict[tuple[int, str], Value] = {}
        for at, name, domain in random.sample(causes, min(len(causes), random.randint(1, 3))):
            spread = _FINEST * (_COARSEST / _FINEST) ** random.random()
            place = random.gauss(domain.position(scenario.drawn(at, name)), spread)
            changes[at, name] = domain.at(min(max(place, 0.0), 1.0))
        return self._variation.assign(scenario, changes)

    def _harassed(self, scenario: Scenario, timeline: Timeline, moment: Moment) -> Scenario:
        """A disturbance or a person's next move comes right at the moment, or soon after."""
        time = moment.time - moment.lasts
        moments = [moment._replace(time=time)] * self._random.randint(1, 3)
        moments += self._moments(timeline, time, time + _NEAR, 1)
        moments += self._moments(timeline, time + _NEAR, timeline.end, _SHOTS)
        return self._fired_at(scenario, timeline, moments, time, _SHOTS - 2)

    def _released(self, scenario: Scenario, timeline: Timeline, moment: Moment) -> Scenario:
        """Whatever held the controller up lets go at the last instant."""
        volley = Volley(self.aim, scenario, timeline, moment.time, self._random)
        volley.release(moment)
        return volley.scenario()

    def _prolonged(self, scenario: Scenario, timeline: Timeline, moment: Moment) -> Scenario:
        volley = Volley(self.aim, scenario, timeline, moment.time, self._random)
        volley.prolong(moment)
        return volley.scenario()

    def _stuttered(self, scenario: Scenario, first: int, last: int) -> Scenario:
        """The steps in a wait, or a step or three about the moment, come again at once."""
        random, steps = self._random, scenario.steps
        start, end = first + random.randint(0, 1), last
        if start >= end or random.random() < 0.25:
            start = max(random.randint(first, max(first, last)) - random.randint(0, 1), 0)
            end = start + random.randint(1, 3)
        again = steps[:end] + steps[start:end] * random.randint(1, 3) + steps[end:]
        return self._variation.with_steps(scenario, again) or scenario

    def _fired_at(
        self, scenario: Scenario, timeline: Timeline, moments: list[Moment], kept: float, most: int
    ) -> Scenario:
        volley = Volley(self.aim, scenario, timeline, kept, self._random)
        for moment in moments:
            if most and volley.fire(moment):
                most -= 1
        if self._random.random() < _STRAINED:
            volley.strain()
        return volley.scenario()

    def _shaken(self, scenario: Scenario, step: int, time: float) -> Scenario:
        """Other values in the steps and disturbances about the moment, and a few elsewhere."""
        random, changes = self._random, dict[tuple[int, str], Value]()
        share, near = random.uniform(0.15, 0.6), self.aim.switched_on_near(scenario, time)
        for at, name, domain in slots_of(self._variation, scenario.actions):
            chance = share / 4 if at < 0 else share if at >= step - 1 else share / (step - at)
            if at < 0 and name.removesuffix(".at").removesuffix(".lasts") in self.aim.switches:
                chance = 0.6 if name.rpartition(".")[0] in near else share / 8
            if random.random() < chance:
                changes[at, name] = self._other(name, domain, scenario.drawn(at, name))
        return self._variation.assign(scenario, changes)

    def _repeated(self, scenario: Scenario, step: int) -> Scenario:
        """The round that the moment was in comes again and again, a little different each time."""
        steps, variation = scenario.steps, self._variation
        start, end = self._round(steps, step)
        if start == end:
            return scenario
        first = start if self._random.random() < 0.5 else self._round(steps, 0)[0]
        copies = max(2, -(-(len(steps) - first) // (end - start)))
        again = steps[:first] + steps[start:end] * copies
        child = variation.with_steps(scenario, again)
        if child is None:
            return scenario
        changes = {
            (at, name): domain.near(child.drawn(at, name), self._random, 0.1)
            for at, name, domain in slots_of(variation, child.actions)
            if at >= first + end - start and self._random.random() < 0.4
        }
        return variation.assign(child, changes)

    def _isolated(self, scenario: Scenario, step: int) -> Scenario:
        """The moment's round takes the place of one in a calm test, where what it leaves shows."""
        random, calm = self._random, self._prior.calm(self._random).steps
        start, end = self._round(scenario.steps, step)
        first, last = self._round(calm, random.choice((0, random.randint(0, len(calm)))))
        steps = calm[:first] + scenario.steps[start:end] + calm[last:]
        return self._variation.with_steps(scenario, steps) or scenario

    def _continued(self, scenario: Scenario, step: int) -> Scenario:
        """After the moment's step comes the rest of a new test, from where that did the same."""
        random, head = self._random, scenario.steps[: step + 1]
        other = self._prior.scenario(self._prior.sample(random), random).steps
        kinds = self._templates(other)
        joins = [at + 1 for at, kind in enumerate(kinds) if [kind] == self._templates(head[-1:])]
        join = min(joins or [len(head)], key=lambda at: abs(at - len(head)))
        steps = head + other[min(join, max(len(other) - 1, 0)) :]
        return self._variation.with_steps(scenario, steps) or scenario

    def _other(self, name: str, domain: Domain, value: Value) -> Value:
        random = self._random
        if isinstance(domain, Sometimes) and value == domain.simplest:
            return switched_on(domain, random.random()) if random.random() < 0.5 else value
        if name.endswith(".at") and isinstance(value, float) and random.random() < 0.6:
            return domain.nearest(round(value + random.gauss(0, 0.5), 3))
        if (chance := random.random()) < 0.4:
            return domain.at(random.choice((0.0, 1.0, 1.0)))
        return domain.near(value, random, 0.05 if chance < 0.65 else 0.3)

    def _round(self, steps: Sequence[Step], step: int) -> tuple[int, int]:
        """A round starts each time that the first repeated action comes; or else it is one step.

        Actions that only set something going do not count, and belong to the round after them.
        """
        kinds, is_instant = self._templates(steps), self.aim.is_instant
        counts = Counter(
            kind for kind, own in zip(kinds, steps, strict=True) if not is_instant(own.action)
        )
        opener = next((kind for kind in kinds if counts[kind] > 1), None)
        if opener is None:
            return min(step, len(steps)), min(step + 1, len(steps))
        starts = [0]
        for at in [at for at, kind in enumerate(kinds) if kind == opener][1:]:
            while is_instant(steps[at - 1].action):
                at -= 1
            starts.append(at)
        end = min((at for at in starts if at > step), default=len(steps))
        return max(at for at in starts if at <= step), end

    def _templates(self, steps: Sequence[Step]) -> list[str]:
        return [self.aim.template(step.action) for step in steps]

    def _moments(self, timeline: Timeline, start: float, end: float, count: int) -> list[Moment]:
        """Some between two times: by kind and not by time, so brief ones have a turn."""
        turns = [
            Moment(way, time)
            for way, times in timeline.turns.items()
            if len(times) < _CHATTY
            for time in times
        ]
        gaps = timeline.gaps.items()
        misses = [Moment(way, time) for way, (_, time) in gaps if not self._seen[way.other]]
        groups = (
            (_MODES, _spanned(timeline.modes)),
            (_TURNS, turns),
            (_NEAR_MISSES, misses),
            (_STIMULI, _spanned(timeline.stimuli)),
        )
        kinds: list[list[Moment]] = []
        weights: list[float] = []
        for share, moments in groups:
            within: dict[Hashable, list[Moment]] = {}
            for moment in moments:
                if start <= moment.time <= end:
                    within.setdefault(moment.label, []).append(moment)
            # Many conditions turn at one instant, and they share that instant's weight.
            crowd = Counter(moment.time for moment in moments)
            own = [
                self._appeal(label) * fmean(1 / crowd[moment.time] for moment in alike)
                for label, alike in within.items()
            ]
            kinds += within.values()
            weights += [share * weight / sum(own) for weight in own]
        random = self._random
        chosen = random.choices(kinds, weights, k=count) if kinds else []
        return [alike[0] if random.random() < _FIRST else random.choice(alike) for alike in chosen]

    def _appeal(self, label: Hashable) -> float:
        timed = _TIMED if self.aim.patience(label) else 1
        return float(timed / (1 + self.aim.tried[label] / 16) / self._seen[label] ** 0.5)


def _spanned(spells: Sequence[Spell]) -> list[Moment]:
    return [Moment(label, start, end - start) for label, start, end in spells]
