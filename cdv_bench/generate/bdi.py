"""Abstract tests from BDI agents: choose beliefs, run the agents, keep what they do."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from fnmatch import fnmatchcase
from functools import cache
from itertools import cycle
from pathlib import Path
from random import Random

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.loading import load_programs
from cdv_bench.agentspeak.parser import parse_formula
from cdv_bench.agentspeak.program import Plan, Program
from cdv_bench.agentspeak.system import System
from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.domains import Choice, Domain, Value
from cdv_bench.generate.draws import Constraint, Draws, Values, describe
from cdv_bench.generate.scenario import MAX_STEPS
from cdv_bench.generate.seeds import SEED_LIMIT, derive, stream
from cdv_bench.terms.terms import Struct, show, text_of

_WORD = re.compile(r"-?\d+(?:\.\d+)?|\w+")
_NEGATED = re.compile(r"\s*not\s+(.*)", re.IGNORECASE | re.DOTALL)
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_LAST_ARGUMENT = re.compile(r"([^(]+)\((?:(.*),)?([^,]*)\)")


class AgentModel:
    """Agents, named after their files, whose environment actions are the bench's actions.

    `set_param(gaze, 1)` is the action with the same words, `set_param gaze = 1`. `beliefs` are
    what a test may give the first agent, the meta agent: True gives the name, False nothing,
    and any other value `name(value)`; a name that starts with `!` is a goal. A constraint's
    predicate reads the beliefs whose names are plain words. Relative paths start at the bench's
    file. The search for tests that cover all plans takes at most `budget` runs, of at most
    `steps` reasoning cycles each.
    """

    def __init__(
        self,
        files: Sequence[str | Path],
        beliefs: Mapping[str, Domain | Value | Iterable[Value]] | Iterable[str] = (),
        *,
        constraints: Sequence[Constraint] = (),
        budget: int = 1000,
        steps: int = 100_000,
    ) -> None:
        self.where = caller()
        if isinstance(files, str | Path) or not files:
            raise InputError("an AgentModel needs a list of .asl files, meta first", self.where)
        self.files = [Path(self.where.file).parent / file for file in files]
        self.beliefs = Draws(declared(beliefs, self.where), constraints, where=self.where)
        if not all(type(limit) is int and limit >= 1 for limit in (budget, steps)):
            raise InputError("budget and steps are whole numbers from 1", self.where)
        self.budget, self.steps = budget, steps
        self._programs: dict[str, Program] = {}
        self._sets: Sequence[Sequence[str]] = ()

    @property
    def programs(self) -> dict[str, Program]:
        """Parsed on first use, since workers never need them, and shared by narrowed copies."""
        if not self._programs:
            self._programs.update(load_programs(self.files))
        return self._programs

    @property
    def plans(self) -> list[Plan]:
        """Every agent's plans, in the order of the files."""
        return [plan for program in self.programs.values() for plan in program.plans]

    def given(self, *beliefs: str) -> "AgentModel":
        """The model with some beliefs pinned or narrowed, each written as for `--belief`."""
        return self.narrowed(beliefs, caller())

    def narrowed(self, beliefs: Iterable[str], where: Where | None = None) -> "AgentModel":
        """As `given`, with errors blamed on `where`."""
        domains = dict(self.beliefs.domains)
        for text in beliefs:
            try:
                domains |= narrowed(domains, text)
            except InputError as error:
                raise InputError(error.cause, where) from None
        model = copy(self)
        model.beliefs = Draws(domains, self.beliefs.constraints)
        return model

    def over(self, sets: Iterable[Sequence[str]]) -> "AgentModel":
        """The model whose tests take these belief sets in turn; each is as for `given`."""
        model = copy(self)
        model._sets = [[beliefs] if isinstance(beliefs, str) else beliefs for beliefs in sets]
        model.where = caller()
        return model

    def choose(self, random: Random, kept: Values | None = None) -> dict[str, Value]:
        """A legal set of beliefs, with those in `kept` as far as the constraints allow."""
        return self.beliefs.draw(str(random.random()), {}, kept)

    def vary(self, beliefs: Values, random: Random) -> dict[str, Value]:
        """The beliefs with one or two changed; one with many values is changed more often."""
        domains, changed = self.beliefs.domains, self.choose(random, beliefs)
        others = [
            len(domain.classes) - 1 if isinstance(domain, Choice) else 4
            for domain in domains.values()
        ]
        count = random.randint(1, 2) if any(others) else 0
        for name in random.choices(list(domains), others, k=count) if count else ():
            changed[name] = domains[name].near(changed[name], random, 0.5)
        return self.choose(random, changed)

    def run(self, beliefs: Values, alphabet: Alphabet, seed: int) -> AbstractTest:
        """What the agents do with these beliefs, and how often they choose each plan."""
        recorder = _Recorder(alphabet)
        system = System(self.programs, seed=seed, other_actions=recorder.record)
        meta = system[self.files[0].stem]
        for name, value in beliefs.items():
            if value is not False:
                (meta.achieve if name.startswith("!") else meta.believe)(literal(name, value))
        outcome = system.run(self.steps)
        if outcome.ending == "budget" and (looping := outcome.looping):
            raise InputError(f"{looping.cause} (given {describe(beliefs)})", looping.where)
        if system.warnings:  # a plan that broke off would silently cut the test short
            raise InputError(f"{next(iter(system.warnings))} (given {describe(beliefs)})")
        return AbstractTest("bdi", tuple(recorder.actions), beliefs, "bdi", system.covered)

    def abstract_tests(self, alphabet: Alphabet, seed: int) -> Iterator[AbstractTest]:
        """An endless stream: first the tests that cover the plans, then drawn belief sets."""
        for number, test in enumerate(self._endless(alphabet, seed), 1):
            yield test._replace(name=f"bdi_{number}")

    def covering(self, alphabet: Alphabet, seed: int) -> Iterator[AbstractTest]:
        """Each run that reaches a new plan, until all are covered or the budget ends.

        Every other run varies the beliefs of a kept one, to reach the plans that lie behind its.
        """
        random, unreached = stream(seed, "covering"), set(self.plans)
        kept: list[Values] = []
        for attempt in range(self.budget):
            beliefs = self.vary(random.choice(kept), random) if attempt % 2 else self.choose(random)
            test = self.run(beliefs, alphabet, random.randrange(SEED_LIMIT))
            if not kept or not unreached.isdisjoint(test.plans):
                unreached.difference_update(test.plans)
                kept.append(beliefs)
                yield test
            if not unreached:
                return

    def belief_sets(self) -> list[Draws]:
        """What the beliefs are drawn from: one entry for each set given to `over`, or just one."""
        sets = [self.narrowed(beliefs, self.where).beliefs for beliefs in self._sets]
        return sets or [self.beliefs]

    def _endless(self, alphabet: Alphabet, seed: int) -> Iterator[AbstractTest]:
        if not self._sets:
            yield from self.covering(alphabet, seed)
        for number, beliefs in enumerate(cycle(self.belief_sets())):
            own = derive(seed, f"beliefs/{number}")
            yield self.run(beliefs.draw(str(own), {}), alphabet, own)


class _Recorder:
    """The agents' environment: it writes their actions down."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.actions: list[str] = []
        self._alphabet = alphabet

    def record(self, agent: Agent, action: Struct) -> None:
        words = _words(" ".join([action.functor, *map(text_of, action.args)]))
        texts = _by_words(self._alphabet).get(words, [])
        if not texts:
            raise unknown("action", show(action), self._alphabet.calls, agent.where)
        if len(texts) > 1:
            raise InputError(f"{show(action)} could be any of the actions {texts}", agent.where)
        if len(self.actions) == MAX_STEPS:
            raise InputError(f"the agents made more than {MAX_STEPS:,} actions", agent.where)
        self.actions += texts


@cache
def _by_words(alphabet: Alphabet) -> dict[tuple[str, ...], list[str]]:
    texts: dict[tuple[str, ...], list[str]] = {}
    for text in alphabet.calls:
        texts.setdefault(_words(text), []).append(text)
    return texts


def _words(text: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(text.casefold().replace("_", " ")))


def declared(
    beliefs: Mapping[str, Domain | Value | Iterable[Value]] | Iterable[str], where: Where
) -> dict[str, Domain]:
    """Domains by name. A bare name is held or not; a list is a `Choice`."""
    if not isinstance(beliefs, Mapping):
        beliefs = dict.fromkeys(beliefs, (False, True))
    for name in beliefs:
        try:
            well_formed = isinstance(parse_formula(name.removeprefix("!")), Struct)
        except InputError:
            well_formed = False
        if not well_formed:
            raise InputError(f"{name!r} is not a belief such as bored(1), or a !goal", where)
    return {_squeezed(name): _domain(values) for name, values in beliefs.items()}


def _domain(values: Domain | Value | Iterable[Value]) -> Domain:
    if isinstance(values, Domain):
        return values
    return Choice([values] if isinstance(values, Value) else values)


def literal(name: str, value: Value) -> Struct:
    """What the agent is given: the name itself for True, else with the value as a last argument."""
    term = parse_formula(name.removeprefix("!"))
    if value is True:
        return term
    return Struct(term.functor, (*term.args, Struct(value) if isinstance(value, str) else value))


def narrowed(domains: Mapping[str, Domain], text: str) -> dict[str, Domain]:
    """The domains that `bored(1)`, `not bored(*)`, `legs(2)` or `legs=2,3` replace."""
    negated = _NEGATED.fullmatch(text)
    pattern, equals, listed = _squeezed(negated[1] if negated else text).partition("=")
    names = _matching(pattern, domains)
    if not names and not equals and (term := _LAST_ARGUMENT.fullmatch(pattern)):
        names = _matching(f"{term[1]}({term[2]})" if term[2] else term[1], domains)
        equals, listed = "=", term[3]
    if not names:
        raise unknown("belief", pattern, domains)
    if negated and equals:
        raise InputError(f"{text!r}: list the values that you want instead, as NAME=A,B")
    words = listed.split(",") if equals else ["false" if negated else "true"]
    return {name: Choice([_member(name, domains[name], word) for word in words]) for name in names}


def _matching(pattern: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]


def _member(name: str, domain: Domain, word: str) -> Value:
    for option in domain.classes if isinstance(domain, Choice) else ():
        spellings = (str(option), str(int(option))) if isinstance(option, bool) else (str(option),)
        if isinstance(option, Value) and word.casefold() in map(str.casefold, spellings):
            return option
    if _NUMBER.fullmatch(word) and (number := float(word) if "." in word else int(word)) in domain:
        return number
    raise InputError(f"the belief {name} cannot be {word!r}; it is one of {domain}")


def _squeezed(text: str) -> str:
    return "".join(text.split())
