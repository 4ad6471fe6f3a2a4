"""The tests that a probability is about: independent draws from what the bench declares."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple

from cdv_bench.bench import Bench
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.generate.abstract import AbstractTest, read_abstract_tests
from cdv_bench.generate.domains import Domain, Value
from cdv_bench.generate.draws import Constraint, Draws, Values
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.generate.seeds import SEED_LIMIT, derive, stream
from cdv_bench.generate.sequences import Grammar, RandomSequences
from cdv_bench.generate.streams import agents_of
from cdv_bench.report.wording import counted, some
from cdv_bench.store.sections.estimate import Assumed

PLAIN_PREFIX = "sample_"  # of the names of tests that are drawn as declared
_GENERATORS = ("bdi", "random", "suite")
_ACTIONS_NAMED = 40


class Site(NamedTuple):
    """Where draws are made: a set of beliefs, the whole test, or an action's nth time."""

    kind: Literal["beliefs", "test", "step"]
    number: int = 0
    template: str = ""


class Chances:
    """Makes each random choice of one test, as declared. Subclasses note them or steer them."""

    def __init__(self, random: Random) -> None:
        self.random = random

    def listed(self, tests: Sequence[AbstractTest]) -> AbstractTest:
        return self.random.choice(tests)

    def belief_set(self, count: int) -> int:
        return self.random.randrange(count)

    def sequence(self, grammar: Grammar) -> Sequence[str]:
        return grammar.sample(self.random)

    def values(
        self, site: Site, draws: Draws, key: str, context: Values, fixed: Values
    ) -> dict[str, Value]:
        return draws.draw(key, context, fixed)


class _Actions(NamedTuple):
    """Where a test's actions come from, and that in words."""

    draw: Callable[[Chances], AbstractTest]
    assumed: list[Assumed]


class Population:
    """`generator`, `abstract` and `beliefs` are the options of `run`."""

    def __init__(
        self,
        bench: Bench,
        setup: Setup,
        generator: str | None = None,
        abstract: Path | None = None,
        beliefs: Sequence[str] = (),
    ) -> None:
        if generator and abstract:
            raise InputError("--generator and --abstract each choose the tests; give only one")
        self.generator = "abstract" if abstract else (generator or _default(bench, beliefs)).lower()
        if beliefs and self.generator != "bdi":
            raise InputError("--belief constrains the agents: use --generator bdi")
        self._bench, self._setup, self._space = bench, setup, bench.space.unbiased()
        self.alphabet = bench.space.alphabet
        if abstract:
            self._actions = _one_of(read_abstract_tests(abstract, bench.space.alphabet))
        else:
            self._actions = _generated(bench, self.generator, beliefs)

    def test(self, seed: int, number: int) -> Scenario:
        """It depends on the campaign's seed and on its own number alone."""
        name = plain_name(number)
        return self.compose(name, derive(seed, name), Chances(stream(seed, f"{name}/actions")))

    def compose(self, name: str, seed: int, chances: Chances) -> Scenario:
        """The test with this name and seed, whose choices `chances` makes."""

        def draw(draws: Draws, key: str, context: Values, fixed: Values) -> dict[str, Value]:
            template, _slash, count = key.partition("/")[2].rpartition("/")
            site = Site("step", int(count), template) if template else Site("test")
            return chances.values(site, draws, key, context, fixed)

        abstract = self._actions.draw(chances)._replace(name=name)
        return self._space.concretise(abstract, seed, self._setup, draw)

    def assumed(self) -> list[Assumed]:
        """Every distribution and constraint that the tests follow."""
        assumed = [*self._actions.assumed, *_drawn("", self._space.draws, self._bench.constraints)]
        for action in self._space.alphabet.actions:
            assumed += _drawn(f"{action.template}: ", action.draws, action.constraints)
        return assumed


def plain_name(number: int) -> str:
    """Numbers start at 1."""
    return f"{PLAIN_PREFIX}{number}"


def _default(bench: Bench, beliefs: Sequence[str]) -> str:
    """A suite is chosen to cover and not to be typical, so it comes last."""
    if bench.agents or beliefs:
        return "bdi"
    return "suite" if bench.suite and not bench.random else "random"


def _generated(bench: Bench, generator: str, beliefs: Sequence[str]) -> _Actions:
    if generator == "bdi":
        return _by_agents(bench, beliefs)
    if generator == "random":
        return _by_weights(bench)
    if generator == "suite":
        if bench.suite is None:
            return _generated(bench, _default(bench, ()), ())
        return _one_of(list(bench.suite.abstract_tests(bench.space.alphabet)))
    if generator == "directed":
        raise InputError("an estimate needs independent tests, and --generator directed learns")
    raise unknown("generator", generator, _GENERATORS)


def _one_of(tests: Sequence[AbstractTest]) -> _Actions:
    text = f"one of {counted(len(tests), 'listed test')}, each equally likely"
    return _Actions(lambda chances: chances.listed(tests), [Assumed(of="actions", follows=text)])


def _by_agents(bench: Bench, beliefs: Sequence[str]) -> _Actions:
    agents = agents_of(bench, beliefs)
    sets = [draws.unbiased() for draws in agents.belief_sets()]

    def draw(chances: Chances) -> AbstractTest:
        number, random = chances.belief_set(len(sets)), chances.random
        held = chances.values(Site("beliefs", number), sets[number], str(random.random()), {}, {})
        return agents.run(held, bench.space.alphabet, random.randrange(SEED_LIMIT))

    text = "what the agents do with their beliefs"
    several = f", from one of {len(sets)} equally likely sets" if len(sets) > 1 else ""
    assumed = [Assumed(of="actions", follows=text + several)]
    for number, draws in enumerate(sets, 1):
        prefix = f"set {number}, belief " if several else "belief "
        assumed += _drawn(prefix, draws.domains, draws.constraints)
    return _Actions(draw, assumed)


def _by_weights(bench: Bench) -> _Actions:
    declared = copy(bench.random or RandomSequences())
    declared.length = declared.length.unbiased()
    grammar = Grammar(declared, bench.space.alphabet)
    weights = [f"{text} ({weight:g})" for text, weight in grammar.weights.items() if weight]
    text = "; ".join([f"by weight: {some(weights, _ACTIONS_NAMED) or 'none'}", *grammar.rules])
    length = _drawn("", {"number of actions": declared.length}, declared.constraints)
    return _Actions(
        lambda chances: AbstractTest("", chances.sequence(grammar), origin="random"),
        [Assumed(of="actions", follows=text), *length],
    )


def _drawn(
    prefix: str, domains: Mapping[str, Domain], constraints: Iterable[Constraint]
) -> Iterator[Assumed]:
    for name, domain in domains.items():
        yield Assumed(of=prefix + name, follows=domain.distribution())
    for constraint in constraints:
        names = prefix + ", ".join(constraint.names)
        yield Assumed(of=names, follows=f"drawn again until this holds: {constraint.text}")
