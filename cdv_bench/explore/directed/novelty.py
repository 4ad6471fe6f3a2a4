"""What the tests so far have done, so that a new one can do something else."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from random import Random

from cdv_bench.explore.slots import rounds
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Sometimes
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

_SURVEY = 240  # abstract tests; running the agents for them costs about one simulation
_DISTINCT = 48  # of those, which differ most in how the agents say that they end
_CALM, _UNRULY = 0.55, 0.15  # of new tests have no misbehaviour, and half of all there can be
_NEW = 3  # tests that compete with the surveyed ones; few, since each runs the agents
_RIVALS, _DRAWINGS = 6, 3  # abstract tests that are drawn, and how often, to find untried values


class Novelty:
    """A trait is choosing some plan some number of times, an action, or one after another."""

    def __init__(self, variation: Variation, random: Random) -> None:
        self._variation, self._random = variation, random
        beliefs = variation.agents.beliefs.domains if variation.agents else {}
        self._mishaps = {name: d for name, d in beliefs.items() if isinstance(d, Sometimes)}
        self._seen: Counter[object] = Counter()

    @cached_property
    def _survey(self) -> list[AbstractTest]:
        return [self.fresh() for _ in range(_SURVEY)]

    @cached_property
    def distinct(self) -> list[AbstractTest]:
        """A stock of tests that should end in as many ways as they can, the most unlike first."""
        left = [(test, _outcomes(test), 1 + self.mishaps(test)) for test in self._survey]
        seen, kept = Counter[object](), []
        for _ in range(_DISTINCT):
            scores = [_rarity(traits, seen) / risk for _, traits, risk in left]
            test, traits, _ = left.pop(scores.index(max(scores)))
            seen.update(traits)
            kept.append(test)
        return kept

    def some(self, count: int) -> list[AbstractTest]:
        return self._random.sample(self._survey, count)

    def fresh(self, off_protocol: bool = False) -> AbstractTest:
        variation, random = self._variation, self._random
        manner = random.random()
        if off_protocol or not variation.agents or manner > _CALM + _UNRULY:
            return variation.abstract(random, float(off_protocol))
        beliefs = {
            name: domain.near(domain.simplest, random, 1.0)
            if manner > _CALM and random.random() < 0.5
            else domain.simplest
            for name, domain in self._mishaps.items()
        }
        return variation.believing(variation.agents.choose(random, beliefs), random)

    def novel(self, off_protocol: bool) -> tuple[AbstractTest, Scenario]:
        """The test that does the most that has not been done."""
        tests = [self.fresh(off_protocol) for _ in range(_NEW)]
        tests += [] if off_protocol else self.some(_DISTINCT)
        best = max(tests, key=lambda test: _rarity(_traits(test), self._seen))
        return self._drawn([best], self._variation.space.alphabet.calls)

    def unforeseen(self) -> tuple[AbstractTest, Scenario]:
        """The test whose end, as the agents predict it, is the least like any so far."""

        def promise(test: AbstractTest) -> float:
            is_new = not self.repeats(test)
            return is_new * _rarity(_outcomes(test), self._seen) / (1 + self.mishaps(test))

        best = max(self.distinct, key=promise)
        return self._drawn([best], self._variation.space.alphabet.calls)

    def trying(self, causes: Collection[str]) -> tuple[AbstractTest, Scenario]:
        """The test that does the most that is rare with some actions, or with their like.

        Actions are alike if their draws have the same names.
        """
        calls = self._variation.space.alphabet.calls
        kinds = {tuple(calls[text].action.draws) for text in causes}
        alike = {text for text, call in calls.items() if tuple(call.action.draws) in kinds}

        def promise(test: AbstractTest) -> float:
            return self._scarcity(text for text in test.actions if text in alike)

        tests = [*(self.fresh() for _ in range(_NEW)), *self.some(_SURVEY // 2)]
        return self._drawn(sorted(tests, key=promise)[-_RIVALS:], alike)

    def note(self, test: AbstractTest, scenario: Scenario) -> None:
        choices = _choices(scenario, scenario.actions)
        outcomes = [] if self.mishaps(test) else _outcomes(test)  # a mishap may well spoil them
        self._seen.update({*_traits(test), *outcomes, *choices, _course(test)})

    def repeats(self, test: AbstractTest) -> int:
        """How many tests the agents predicted to go just like this one."""
        return self._seen[_course(test)] if test.plans else 0

    def surprise(self, test: AbstractTest) -> float:
        """About how many of its actions and counts of plans are new."""
        return self._scarcity((*test.plans.items(), *dict.fromkeys(test.actions)))

    def mishaps(self, test: AbstractTest) -> int:
        """How many of the beliefs that are declared `Sometimes` it holds."""
        usual = ((name, domain.simplest) for name, domain in self._mishaps.items())
        return sum(test.beliefs.get(name, value) != value for name, value in usual)

    def _drawn(
        self, tests: list[AbstractTest], actions: Collection[str]
    ) -> tuple[AbstractTest, Scenario]:
        drawn = [(t, self._variation.concretise(t, self._random)) for t in tests * _DRAWINGS]
        return max(drawn, key=lambda pair: self._scarcity(_choices(pair[1], actions)))

    def _scarcity(self, traits: Iterable[object]) -> float:
        return sum(1 / (1 + self._seen[trait]) ** 2 for trait in traits)


def _rarity(traits: list[object], seen: Counter[object]) -> float:
    return sum(0.25 ** seen[trait] for trait in traits)


def _course(test: AbstractTest) -> object:
    return frozenset(test.plans.items())


def _traits(test: AbstractTest) -> list[object]:
    pairs = dict.fromkeys(zip(("", *test.actions), (*test.actions, ""), strict=True))
    return [*test.plans.items(), *dict.fromkeys(test.actions), *pairs]


def _outcomes(test: AbstractTest) -> list[object]:
    """Each plan that is chosen in every round of a test of so many, and each count of a plan."""
    most = rounds(test.actions)
    always = [("always", plan, most) for plan, count in test.plans.items() if count == most]
    return [*always, *always, *test.plans.items()] if test.plans else list(test.actions)


def _choices(scenario: Scenario, actions: Collection[str]) -> list[object]:
    """Those of the actions that it has, and the words and flags that they and the test drew."""
    steps = [(step.action, step.draws) for step in scenario.steps if step.action in actions]
    choices: list[object] = [text for text, _ in steps]
    for text, draws in [("", scenario.draws), *steps]:
        for name, value in draws.items():
            if isinstance(value, str | bool):
                choices += [("drew", name, value), ("drew", name, value, text)]
    return choices
