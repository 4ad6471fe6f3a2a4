"""Tier 2: every scenario that a bench allows, and the only way to make one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from itertools import zip_longest
from pathlib import Path

from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.actions import Action, Alphabet, Call
from cdv_bench.generate.domains import Domain, Sometimes, Value
from cdv_bench.generate.draws import Constraint, Draws, Values
from cdv_bench.generate.scenario import Scenario, Setup, Step, line_of

# Takes the place of `Draws.draw`. Its key is the seed, with `/TEMPLATE/COUNT` added for a step.
Draw = Callable[[Draws, str, Values, Values], dict[str, Value]]


class Space:
    """A bench's actions, the draws for a whole test, and the constraints on both.

    A step's draws are seeded by the test's seed, the action, how often that action has come
    before, and the draw's name. So adding, deleting or editing one action leaves the others'.
    """

    def __init__(
        self,
        alphabet: Alphabet,
        draws: Mapping[str, Domain] | None = None,
        constraints: Sequence[Constraint] = (),
    ) -> None:
        self.alphabet = alphabet
        self.draws = dict(draws or {})
        self._whole = Draws(self.draws, constraints, where=caller())
        self._by_action: dict[Action, Draws] = {}
        for action in alphabet.actions:
            known = [*action.values, *self.draws]
            self._by_action[action] = Draws(action.draws, action.constraints, known, action.where)

    def concretise(
        self, test: AbstractTest, seed: int, setup: Setup, draw: Draw = Draws.draw
    ) -> Scenario:
        if found := self._whole.objection(test.draws, {}):
            raise InputError(f"in the test {test.name}: {found[1]}")
        draws = draw(self._whole, str(seed), {}, test.draws)
        given = zip_longest(test.actions, test.step_draws)
        steps = self._steps(((text, fixed or {}) for text, fixed in given), seed, draws, draw)
        return Scenario(
            name=test.name,
            seed=seed,
            setup=setup,
            origin=test.origin,
            beliefs=dict(test.beliefs),
            draws=draws,
            steps=steps,
        )

    def unbiased(self) -> "Space":
        """The same scenarios, drawn with no favour to the edges of ranges."""
        plain = copy(self)
        plain._whole = self._whole.unbiased()
        plain._by_action = {action: draws.unbiased() for action, draws in self._by_action.items()}
        return plain

    def repair(self, scenario: Scenario) -> Scenario:
        """The nearest legal scenario: values are clamped, or drawn if missing or in conflict."""
        draws = self._whole.draw(str(scenario.seed), {}, scenario.draws)
        given = ((step.action, step.draws) for step in scenario.steps)
        return scenario.but(draws=draws, steps=self._steps(given, scenario.seed, draws))

    def check(self, scenario: Scenario, file: str | Path | None = None) -> Scenario:
        """A user's scenario, with the draws that it leaves out. One that is illegal is an error."""
        if found := next(self._objections(scenario), None):
            keys, cause = found
            raise InputError(cause, line_of(file, *keys) if file else None)
        steps = [
            Step(action=step.action, draws=_or_off(step.draws, self.domains(step)))
            for step in scenario.steps
        ]
        scenario = scenario.but(draws=_or_off(scenario.draws, self.draws), steps=steps)
        repaired = self.repair(scenario)
        if changed := next(_changes(scenario, repaired), None):
            cause = f"no draws that are left out meet the constraints with {changed[-1]} as given"
            raise InputError(cause, line_of(file, *changed) if file else None)
        return repaired

    def domains(self, step: Step) -> Mapping[str, Domain]:
        """What one step draws from."""
        return self.alphabet.resolve(step.action).action.draws

    def _steps(
        self, given: Iterable[tuple[str, Values]], seed: int, whole: Values, draw: Draw = Draws.draw
    ) -> list[Step]:
        seen: Counter[str] = Counter()
        steps = []
        for text, values in given:
            call = self.alphabet.resolve(text)
            template = call.action.template
            seen[template] += 1
            key = f"{seed}/{template}/{seen[template]}"
            draws = draw(self._by_action[call.action], key, _context(call, whole), values)
            steps.append(Step(action=call.text, draws=draws))
        return steps

    def _objections(self, scenario: Scenario) -> Iterator[tuple[tuple[str | int, ...], str]]:
        if found := self._whole.objection(scenario.draws, {}):
            yield ("draws", found[0]), found[1]
        for index, step in enumerate(scenario.steps):
            try:
                call = self.alphabet.resolve(step.action)
            except InputError as error:
                yield ("steps", index, "action"), f"step {index + 1}: {error.cause}"
                continue
            context = _context(call, scenario.draws)
            if found := self._by_action[call.action].objection(step.draws, context):
                place = ("steps", index, "draws", found[0])
                yield place, f"step {index + 1} ({call.text}): {found[1]}"


def _or_off(given: Values, domains: Mapping[str, Domain]) -> dict[str, Value]:
    """So that a scenario which was stored before some misbehaviour was added replays without it."""
    off = {name: kind.simplest for name, kind in domains.items() if isinstance(kind, Sometimes)}
    return {**off, **given}


def _context(call: Call, whole: Values) -> Values:
    if not call.action.constraints:
        return {}
    outer = {name: value for name, value in whole.items() if name not in call.action.draws}
    return {**outer, **call.arguments}


def _changes(given: Scenario, repaired: Scenario) -> Iterator[tuple[str | int, ...]]:
    for key, value in given.draws.items():
        if repaired.draws[key] != value:
            yield "draws", key
    for index, (old, new) in enumerate(zip(given.steps, repaired.steps, strict=True)):
        for key, value in old.draws.items():
            if new.draws[key] != value:
                yield "steps", index, "draws", key
