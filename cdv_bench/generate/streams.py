"""From the options of `run` to a lazy stream of scenarios."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from cdv_bench.core.errors import InputError, unknown
from cdv_bench.generate.abstract import AbstractTest, read_abstract_tests
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.generate.seeds import derive
from cdv_bench.generate.sequences import RandomSequences
from cdv_bench.generate.space import Space
from cdv_bench.generate.suite import Suite

if TYPE_CHECKING:
    from cdv_bench.generate.bdi import AgentModel

GENERATORS = ("suite", "bdi", "random", "directed")
RANDOM_TESTS = 100

_Supply = tuple[Callable[[], Iterable[AbstractTest]], int]


class Generators(Protocol):
    """What generation needs of a bench."""

    @property
    def space(self) -> Space: ...
    @property
    def agents(self) -> "AgentModel | None": ...
    @property
    def random(self) -> RandomSequences | None: ...
    @property
    def suite(self) -> Suite | None: ...


@dataclass(frozen=True)
class Stream:
    """Scenarios, made as they are asked for. `positions` are their places in the whole run."""

    space: Space
    setup: Setup
    seed: int
    abstract_tests: Callable[[], Iterable[AbstractTest]]
    positions: range
    agents: "AgentModel | None" = None
    _chosen: set[object] = field(default_factory=set)

    def __len__(self) -> int:
        return len(self.positions)

    def __iter__(self) -> Iterator[Scenario]:
        wanted = self.positions
        for test in islice(self.abstract_tests(), wanted.start, wanted.stop, wanted.step):
            self._chosen.update(test.plans)
            yield self.space.concretise(test, derive(self.seed, test.name), self.setup)

    def sections(self) -> dict[str, Any]:
        """For the store: the plan coverage of the tests made so far, if agents made any."""
        if not (self.agents and self._chosen):
            return {}
        plans = self.agents.plans
        missed = [
            {"file": str(plan.where.file), "line": plan.where.line, "plan": str(plan)}
            for plan in plans
            if plan not in self._chosen
        ]
        covered = len(plans) - len(missed)
        return {"plans": {"total": len(plans), "covered": covered, "missed": missed}}

    def shard(self, index: int, shards: int) -> "Stream":
        """Every `shards`-th scenario, from the `index`-th; `index` counts from 1."""
        return replace(self, positions=self.positions[index - 1 :: shards])


def scenarios(
    bench: Generators,
    setup: Setup,
    *,
    generator: str = "suite",
    abstract: str | Path | None = None,
    tests: int | None = None,
    seed: int = 0,
    beliefs: Sequence[str] = (),
) -> Stream:
    """The tests of a generator that does not learn, or of abstract test files."""
    if beliefs and (abstract is not None or generator != "bdi"):
        raise InputError("--belief constrains the agents: use --generator bdi or directed")
    if abstract is not None:
        supply, size = _listed(read_abstract_tests(abstract, bench.space.alphabet), tests)
    elif generator == "suite":
        supply, size = _suite(bench, tests, seed)
    elif generator == "bdi":
        supply, size = _bdi(bench, tests, seed, beliefs)
    elif generator == "random":
        supply, size = _random(bench, tests, seed)
    else:
        raise unknown("generator", generator, GENERATORS)
    return Stream(bench.space, setup, seed, supply, range(size), bench.agents)


def agents_of(bench: Generators, beliefs: Sequence[str]) -> "AgentModel":
    if bench.agents is None:
        raise InputError("this bench has no agents; declare Bench(agents=AgentModel(...))")
    return bench.agents.narrowed(beliefs)


def _listed(listed: Sequence[AbstractTest], tests: int | None) -> _Supply:
    return lambda: listed, len(listed[:tests])


def _suite(bench: Generators, tests: int | None, seed: int) -> _Supply:
    suite, alphabet = bench.suite, bench.space.alphabet
    if suite is None:
        return _bdi(bench, tests, seed, ()) if bench.agents else _random(bench, tests, seed)
    return lambda: suite.abstract_tests(alphabet), len(range(suite.count(alphabet))[:tests])


def _bdi(bench: Generators, tests: int | None, seed: int, beliefs: Sequence[str]) -> _Supply:
    agents, alphabet = agents_of(bench, beliefs), bench.space.alphabet
    if tests is None:
        covering = enumerate(agents.covering(alphabet, seed), 1)
        return _listed([test._replace(name=f"bdi_{number}") for number, test in covering], None)
    return lambda: agents.abstract_tests(alphabet, seed), tests


def _random(bench: Generators, tests: int | None, seed: int) -> _Supply:
    sequences, alphabet = bench.random or RandomSequences(), bench.space.alphabet
    size = RANDOM_TESTS if tests is None else tests
    return lambda: sequences.abstract_tests(alphabet, seed), size
