"""New scenarios from old ones, for the generators that learn. Every result is legal."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Domain, Seed, Value
from cdv_bench.generate.draws import Values
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.generate.seeds import SEED_LIMIT
from cdv_bench.generate.sequences import Grammar, RandomSequences
from cdv_bench.generate.space import Space
from cdv_bench.generate.streams import Generators, agents_of

if TYPE_CHECKING:
    from cdv_bench.generate.bdi import AgentModel

_SPREADS = (0.03, 0.1, 0.3, 1.0)  # shares of a domain's width, from fine tuning to a fresh draw
_EDIT_TRIES = 8  # an edit may break the declaration, and another try is cheap
_WHOLE_TEST = -1


class Variation:
    """Samples, mutates and crosses scenarios.

    With agents, actions come from beliefs, so they keep to the protocol. With `sequences` they
    are also edited directly, as far as that declaration allows.
    """

    def __init__(
        self,
        space: Space,
        setup: Setup,
        agents: "AgentModel | None" = None,
        sequences: RandomSequences | None = None,
    ) -> None:
        self.space, self.setup, self.agents = space, setup, agents
        self._grammar: Grammar | None = None
        if sequences or agents is None:
            self._grammar = Grammar(sequences or RandomSequences(), space.alphabet)

    @property
    def is_free(self) -> bool:
        """Whether a test may have other actions than the agents would choose."""
        return self._grammar is not None

    @cached_property
    def free_actions(self) -> list[str]:
        """Those that a random sequence may have anywhere."""
        weights = self._grammar.weights if self._grammar else {}
        return [text for text, weight in weights.items() if weight]

    def allows(self, actions: Sequence[str], was: int | None = None) -> bool:
        """Whether a test may be edited to these actions. It may keep the length that it `was`."""
        return self._grammar is not None and self._grammar.allows(actions, was)

    def with_steps(self, scenario: Scenario, steps: list[Step]) -> Scenario | None:
        """The scenario with other steps, less as many of the last as it has no room for."""
        if tuple(step.action for step in steps) == scenario.actions:
            return self.space.repair(scenario.but(steps=steps))
        was, actions = len(scenario.steps), [step.action for step in steps]
        for length in range(len(steps), min(was, len(steps)) - 1, -1):
            if self.allows(actions[:length], was):
                return self.space.repair(scenario.but(steps=steps[:length], beliefs={}))
        return None

    def abstract(self, random: Random, off_protocol: float = 0.0) -> AbstractTest:
        """A new abstract test: from the agents, but for a share `off_protocol` of random ones."""
        if self.agents and (self._grammar is None or random.random() >= off_protocol):
            return self.believing(self.agents.choose(random), random)
        assert self._grammar
        return AbstractTest("new", self._grammar.sample(random))

    def believing(self, beliefs: Values, random: Random) -> AbstractTest:
        assert self.agents
        return self.agents.run(beliefs, self.space.alphabet, _seed(random))

    def concretise(self, test: AbstractTest, random: Random) -> Scenario:
        return self.space.concretise(test, _seed(random), self.setup)

    def fresh(self, random: Random, off_protocol: float = 0.0) -> Scenario:
        return self.concretise(self.abstract(random, off_protocol), random)

    def test_of(self, scenario: Scenario) -> AbstractTest:
        """A scenario's actions, with the agents' prediction if its beliefs lead to them."""
        if self.agents and scenario.beliefs:
            test = self.agents.run(scenario.beliefs, self.space.alphabet, scenario.seed)
            if test.actions == scenario.actions:
                return test
        return AbstractTest(scenario.name, scenario.actions)

    def mutate(self, scenario: Scenario, random: Random) -> Scenario:
        """One small change: to a belief, an action or a few values."""
        kind = random.random()
        if kind < 0.25 and self.agents and scenario.beliefs:
            test = self.believing(self.agents.vary(scenario.beliefs, random), random)
            return self._reusing(scenario, test, scenario.steps, random)
        if kind < 0.35 and (steps := self._edited(scenario.steps, random)) is not None:
            return self.space.repair(scenario.but(steps=steps, beliefs={}, seed=_seed(random)))
        return self._nudged(scenario, random, count=random.choice((1, 1, 2, 4)))

    def vary(self, test: AbstractTest, random: Random) -> AbstractTest:
        """An abstract test one belief or one action away."""
        if self.agents and test.beliefs:
            return self.believing(self.agents.vary(test.beliefs, random), random)
        steps = self._edited([Step(action=text) for text in test.actions], random)
        return test if steps is None else AbstractTest("new", [step.action for step in steps])

    def cross(self, one: Scenario, other: Scenario, random: Random) -> Scenario:
        """One-point crossover of the whole-test draws, and of the beliefs or the actions."""
        child = one.but(draws=_spliced(one.draws, other.draws, random))
        cut = random.random()
        head, tail = round(cut * len(one.steps)), round(cut * len(other.steps))
        steps = one.steps[:head] + other.steps[tail:]
        if self.agents and one.beliefs and other.beliefs:
            beliefs = self.agents.choose(random, _spliced(one.beliefs, other.beliefs, random))
            return self._reusing(child, self.believing(beliefs, random), steps, random)
        allowed = self.allows([step.action for step in steps])
        return self.space.repair(child.but(steps=steps, beliefs={}) if allowed else child)

    def reseed(self, scenario: Scenario, random: Random) -> Scenario:
        """The same case with other noise."""
        noise = (slot for slot in self.slots(scenario.actions) if isinstance(slot[2], Seed))
        changes = {(at, name): domain.pick(random.random()) for at, name, domain in noise}
        return self.assign(scenario.but(seed=_seed(random)), changes)

    def slots(self, actions: Sequence[str]) -> Iterator[tuple[int, str, Domain]]:
        """Every draw of a test as (step, name, domain). Step -1 is the whole test."""
        yield from ((_WHOLE_TEST, name, domain) for name, domain in self.space.draws.items())
        for at, text in enumerate(actions):
            domains = self.space.alphabet.calls[text].action.draws
            yield from ((at, name, domain) for name, domain in domains.items())

    def assign(self, scenario: Scenario, changes: Mapping[tuple[int, str], Value]) -> Scenario:
        """Set values by (step, name), as far as the constraints allow."""
        draws = [dict(step.draws) for step in scenario.steps] + [dict(scenario.draws)]
        for (at, name), value in changes.items():
            draws[at][name] = value
        pairs = zip(scenario.actions, draws, strict=False)
        steps = [Step(action=text, draws=values) for text, values in pairs]
        return self.space.repair(scenario.but(draws=draws[_WHOLE_TEST], steps=steps))

    def _nudged(self, scenario: Scenario, random: Random, count: int) -> Scenario:
        """Move `count` values. Sometimes a step's value moves in all steps of that action."""
        slots = list(self.slots(scenario.actions))
        changes: dict[tuple[int, str], Value] = {}
        for at, name, domain in random.sample(slots, min(count, len(slots))):
            old = scenario.drawn(at, name)
            new = domain.near(old, random, random.choice(_SPREADS))
            changes[at, name] = new
            if random.random() < 0.3:
                twins = (slot for slot in slots if slot[1] == name and slot[2] is domain)
                changes.update({(step, name): new for step, _, _ in twins})
        return self.assign(scenario, changes)

    def _reusing(
        self, parent: Scenario, test: AbstractTest, known: Sequence[Step], random: Random
    ) -> Scenario:
        """A test's scenario, with the draws of the known steps wherever the actions line up."""
        steps = [Step(action=text) for text in test.actions]
        matcher = SequenceMatcher(None, [step.action for step in known], test.actions, False)
        for old, new, size in matcher.get_matching_blocks():
            steps[new : new + size] = known[old : old + size]
        child = parent.but(steps=steps, beliefs=dict(test.beliefs), seed=_seed(random))
        return self.space.repair(child)

    def _edited(self, steps: Sequence[Step], random: Random) -> list[Step] | None:
        """The steps with one inserted, deleted, replaced or swapped, if any such edit is legal."""
        for _ in range(_EDIT_TRIES if self._grammar else 0):
            assert self._grammar
            at = random.randint(0, len(steps))
            new = [Step(action=text) for text in self._grammar.any_action(random)]
            here = list(steps[at : at + 2])
            middle = random.choice([new + here, here[1:], new + here[1:], here[::-1]])
            edited = [*steps[:at], *middle, *steps[at + 2 :]]
            actions = [step.action for step in edited]
            if edited != steps and self._grammar.allows(actions, len(steps)):
                return edited
        return None


def variation_of(bench: Generators, setup: Setup, beliefs: Sequence[str] = ()) -> Variation:
    """With pinned beliefs every test comes from the agents, so that they all hold them."""
    if beliefs:
        return Variation(bench.space, setup, agents_of(bench, beliefs))
    return Variation(bench.space, setup, bench.agents, bench.random or RandomSequences())


def _seed(random: Random) -> int:
    return random.randrange(SEED_LIMIT)


def _spliced(one: Values, other: Values, random: Random) -> dict[str, Value]:
    cut = random.randint(0, len(one))
    return {
        name: value if at < cut else other.get(name, value)
        for at, (name, value) in enumerate(one.items())
    }
