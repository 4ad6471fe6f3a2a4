"""Ways to make a scenario smaller or plainer. They know a bench only through its Space."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from math import ceil
from random import Random
from typing import NamedTuple

from cdv_bench.generate.domains import Domain, Range, Seed, Value
from cdv_bench.generate.scenario import Scenario, Step
from cdv_bench.generate.space import Space

_ROUNDS_COMBINED = 5  # from this many, every subset would take too much of the budget
_OPENERS = 3  # each costs a simulation


class Draw(NamedTuple):
    """One value of a scenario. `step` is None for a draw of the whole test."""

    step: int | None
    name: str
    domain: Domain
    value: Value

    @property
    def plain(self) -> bool:
        return self.value == self.domain.simplest

    @property
    def is_seed(self) -> bool:
        return isinstance(self.domain, Seed)


def draws_of(scenario: Scenario, space: Space) -> list[Draw]:
    whole = [Draw(None, name, space.draws[name], value) for name, value in scenario.draws.items()]
    return whole + [
        Draw(index, name, space.domains(step)[name], value)
        for index, step in enumerate(scenario.steps)
        for name, value in step.draws.items()
    ]


def with_values(scenario: Scenario, values: Mapping[Draw, Value]) -> Scenario:
    draws, steps = dict(scenario.draws), [dict(step.draws) for step in scenario.steps]
    for draw, value in values.items():
        (draws if draw.step is None else steps[draw.step])[draw.name] = value
    edited = [Step(action=a, draws=own) for a, own in zip(scenario.actions, steps, strict=True)]
    return scenario.but(draws=draws, steps=edited)


def plainly(scenario: Scenario, draws: Sequence[Draw]) -> Scenario:
    return with_values(scenario, {draw: draw.domain.simplest for draw in draws})


def without(scenario: Scenario, start: int, stop: int) -> Scenario:
    return scenario.but(steps=scenario.steps[:start] + scenario.steps[stop:])


def latest_only(scenario: Scenario) -> Scenario:
    """Each action at its last occurrence, which is what counts if actions set some state."""
    last = {action: index for index, action in enumerate(scenario.actions)}
    return scenario.but(steps=[scenario.steps[index] for index in sorted(last.values())])


def openers(scenario: Scenario) -> list[str]:
    """The earliest actions that come again. A stray word may come before what opens a round."""
    return [action for action, count in Counter(scenario.actions).items() if count > 1][:_OPENERS]


def rounds(scenario: Scenario, opener: str) -> list[list[Step]]:
    """The steps, split wherever `opener` comes again."""
    starts = [index for index, action in enumerate(scenario.actions) if action == opener]
    return [scenario.steps[a:b] for a, b in pairwise([0, *starts[1:], len(scenario.steps)])]


def last_round(scenario: Scenario, opener: str) -> Scenario:
    return scenario.but(steps=rounds(scenario, opener)[-1])


def fewer_rounds(scenario: Scenario, opener: str) -> Iterator[Scenario]:
    """The last round, where the failure is, with ever more of the others before it."""
    *earlier, last = rounds(scenario, opener)
    if len(earlier) < _ROUNDS_COMBINED:
        kept = (c for n in range(len(earlier)) for c in reversed(list(combinations(earlier, n))))
    else:
        sizes = (2**power - 1 for power in range(len(earlier).bit_length()))
        kept = (tuple(earlier[len(earlier) - size :]) for size in sizes)
    for chosen in kept:
        yield scenario.but(steps=[step for steps in (*chosen, last) for step in steps])


def is_noisy(scenario: Scenario, space: Space) -> bool:
    return any(draw.step is None and not draw.plain for draw in draws_of(scenario, space))


def exaggerated(scenario: Scenario, space: Space) -> Scenario:
    """Each amount of the whole test that is not plain, taken on to the bound on its side."""
    amounts = (d for d in draws_of(scenario, space) if d.step is None and not d.plain)
    ranged = (draw for draw in amounts if isinstance(draw.domain, Range))
    return with_values(scenario, {d: d.domain.at(d.value > d.domain.simplest) for d in ranged})


def reseeded(scenario: Scenario, space: Space, random: Random, share: float = 1) -> Scenario:
    """The same amounts of noise, at other moments in a share of its streams."""
    seeds = [draw for draw in draws_of(scenario, space) if draw.is_seed]
    chosen = random.sample(seeds, ceil(share * len(seeds)))
    return with_values(scenario, {draw: draw.domain.pick(random.random()) for draw in chosen})


def nudged(scenario: Scenario, space: Space, random: Random) -> Scenario:
    """A few of the actions' values, moved a little."""
    draws = [draw for draw in draws_of(scenario, space) if draw.step is not None]
    chosen = random.sample(draws, k=(len(draws) + 2) // 3)
    return with_values(scenario, {d: d.domain.near(d.value, random, 0.15) for d in chosen})
