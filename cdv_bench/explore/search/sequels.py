"""New tests that keep another's steps and draws up to some moment, and vary it from there."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from random import Random

from cdv_bench.explore.search.aiming import Aim, Moment, Volley
from cdv_bench.explore.search.archive import Entry
from cdv_bench.explore.search.prior import Prior, switched_on
from cdv_bench.explore.search.timeline import Timeline, Way
from cdv_bench.explore.slots import slots_of
from cdv_bench.generate.domains import Domain, Sometimes, Value
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.generate.variation import Variation

_NEAR = 3.0  # s after a moment in which what it began is likely still to matter
_SHOTS = 4  # disturbances aimed in one test; each upsets the timing of the next a little
_OVERSHOOT = 1.1  # of a stride, at most: at the very limit, a strict comparison does not turn
_TRIES = 4  # at an edit, which the bench's declaration may refuse


class Sequels:
    """`seen` says in how many tests each label of a moment has come: the rarer, the better."""

    def __init__(
        self, variation: Variation, prior: Prior, seen: Counter[Hashable], random: Random
    ) -> None:
        self._variation, self._prior, self._seen, self._random = variation, prior, seen, random
        self.aim = Aim(variation)

    def disturbed(self, scenario: Scenario, timeline: Timeline) -> Scenario:
        """The test with disturbances aimed at a few of its moments."""
        moments = self._moments(timeline, 0.0, timeline.end, 2 * _SHOTS)
        kept = min((moment.time for moment in moments[:_SHOTS]), default=0.0)
        return self._fired_at(scenario, timeline, moments, kept, _SHOTS)

    def following(self, scenario: Scenario, timeline: Timeline, moment: Moment) -> Scenario:
        """The test with another go at what it did at a moment, or at what came of that."""
        random, step = self._random, timeline.step_at(moment.time)
        edits: list[Callable[[], Scenario]] = [
            lambda: self._harassed(scenario, timeline, moment),
            lambda: self._shaken(scenario, step),
            lambda: self._repeated(scenario, step),
            lambda: self._continued(scenario, step),
        ]
        for edit in random.choices(edits, k=_TRIES):
            if (child := edit()).content != scenario.content:
                return child
        return self._variation.mutate(scenario, random)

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
            if at < 0 and random.random() < 0.5:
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

    def _harassed(self, scenario: Scenario, timeline: Timeline, moment: Moment) -> Scenario:
        """A disturbance or a person's next move comes right at the moment, or soon after."""
        time = moment.time
        moments = [moment, *self._moments(timeline, time, time + _NEAR, 1)]
        moments += self._moments(timeline, time, timeline.end, 3)
        return self._fired_at(scenario, timeline, moments, time, self._random.randint(1, 3))

    def _fired_at(
        self, scenario: Scenario, timeline: Timeline, moments: list[Moment], kept: float, most: int
    ) -> Scenario:
        volley = Volley(self.aim, scenario, timeline, kept, self._random)
        for moment in moments:
            most -= most > 0 and volley.fire(moment)
        return volley.scenario()

    def _shaken(self, scenario: Scenario, step: int) -> Scenario:
        """Other values in the steps about the moment, and in a few draws of the whole test."""
        random, changes = self._random, dict[tuple[int, str], Value]()
        share = random.uniform(0.15, 0.6)
        for at, name, domain in slots_of(self._variation, scenario.actions):
            chance = share / 4 if at < 0 else share if at >= step - 1 else share / (step - at)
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
        if name.endswith(".at") and isinstance(value, float):
            return domain.nearest(round(value + random.gauss(0, 0.3), 3))
        if (chance := random.random()) < 0.3:
            return domain.at(random.choice((0.0, 1.0)))
        return domain.near(value, random, 0.05 if chance < 0.6 else 0.3)

    def _round(self, steps: Sequence[Step], step: int) -> tuple[int, int]:
        """A round starts each time that the first repeated action comes; or else it is one step."""
        kinds = self._templates(steps)
        counts = Counter(kinds)
        opener = next((kind for kind in kinds if counts[kind] > 1), None)
        starts = [at for at, kind in enumerate(kinds) if kind == opener]
        if not starts or step < starts[0]:
            return min(step, len(steps)), min(step + 1, len(steps))
        end = min((at for at in starts if at > step), default=len(steps))
        return max(at for at in starts if at <= step), end

    def _templates(self, steps: Sequence[Step]) -> list[str]:
        calls = self._variation.space.alphabet.calls
        return [calls[step.action].action.template for step in steps]

    def _moments(self, timeline: Timeline, start: float, end: float, count: int) -> list[Moment]:
        """Some between two times: by kind and not by time, so brief ones have a turn."""
        times = {label: list(turns) for label, turns in timeline.turns.items()}
        for spell in timeline.stimuli:
            times.setdefault(spell.label, []).append(spell.start)
        within = {
            label: inside
            for label, turns in times.items()
            if (inside := [time for time in turns if start <= time <= end and time > 0])
        }
        if not within:
            return []
        # Many conditions turn at one instant, and they share that instant's weight.
        crowd = Counter(time for inside in within.values() for time in inside)
        weights = [
            sum(1 / crowd[time] for time in inside)
            / len(inside)
            / (1 + self.aim.tried[label] / 4)
            / self._seen[label] ** 0.5
            for label, inside in within.items()
        ]
        labels = self._random.choices(list(within), weights, k=count)
        return [Moment(label, self._random.choice(within[label])) for label in labels]
