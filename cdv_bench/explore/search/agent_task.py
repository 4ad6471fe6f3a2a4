"""The same search for any agent and environment written in Python, with no physics."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import inf, isfinite
from random import Random
from typing import Any, Protocol

from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.explore.search.guided import Guided
from cdv_bench.explore.search.loop import Limits, Search
from cdv_bench.explore.search.objective import Trial, Weighted
from cdv_bench.explore.search.strategies import Strategy
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.domains import Domain
from cdv_bench.generate.draws import Constraint, Values
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.generate.seeds import derive, stream
from cdv_bench.generate.space import Space
from cdv_bench.generate.variation import Variation
from cdv_bench.store.sections.search import SearchReport

Rewards = Mapping[str, float]
_GUIDED = Guided(population=4)  # with no workers to keep busy, it may as well learn sooner


class Environment(Protocol):
    def percept(self) -> object:
        """What the agent sees now. None ends the run."""

    def act(self, action: Any) -> object: ...


def _no_rewards(environment: Environment) -> Rewards:
    """Add nothing to the rewards, however the `environment` ends."""
    return {}


@dataclass(frozen=True)
class AgentTask:
    """An agent program, its environment, and how its designer scores what it does.

    `agent(random)` makes a function from percept to action, and `environment(case, random)` an
    `Environment`, where a case is a value for each of `cases`. `reward(percept, action)` scores
    an episode for each objective, and `final(environment)` adds to that at the end. An
    objective's inadequacy is minus its total, and it is missed if the total is under its `goals`
    entry, by default 0. `weights` give each objective's share in the utility. A run ends after
    `episodes` percepts at most, and every case meets the `constraints`.
    """

    agent: Callable[[Random], Callable[[Any], Any]]
    environment: Callable[[Values, Random], Environment]
    cases: Mapping[str, Domain]
    reward: Callable[[Any, Any], Rewards]
    weights: Mapping[str, float]
    episodes: int = 100
    final: Callable[[Any], Rewards] = _no_rewards
    goals: Mapping[str, float] = field(default_factory=dict)
    constraints: Sequence[Constraint] = ()
    where: Where = field(default_factory=caller, repr=False)

    def play(self, case: Values, seed: int = 0, name: str = "case") -> Trial:
        """Run `case` once with the noise of `seed`. The trial's `values` are the inadequacies."""
        environment = self.environment(case, stream(seed, "environment"))
        agent = self.agent(stream(seed, "agent"))
        totals: Counter[str] = Counter()
        history: list[str] = []
        while len(history) < self.episodes and (percept := environment.percept()) is not None:
            action = agent(percept)
            totals.update(rewards := self.reward(percept, action))
            history.append(f"{len(history) + 1}: {percept} -> {action}: {_inadequacies(rewards)}")
            environment.act(action)
        totals.update(self.final(environment))
        self._check(totals, bool(history))
        values = dict.fromkeys(self.weights, 0.0) | {
            key: 0.0 - total for key, total in totals.items()
        }
        missed = [key for key, value in values.items() if -value < self.goals.get(key, 0)]
        return Trial(name, values, missed, history)

    def search(
        self,
        simulations: int = 1000,
        *,
        runs: int = 1,
        strategy: Strategy | None = None,
        start: Sequence[Values] = (),
        generations: int | None = None,
        utility: float = inf,
        seed: int = 0,
    ) -> SearchReport:
        """The cases with the highest weighted inadequacy, each averaged over `runs`.

        The `strategy`, by default `Guided(4)`, begins with the cases in `start`. It ends after
        `simulations` runs or `generations`, or once a case reaches `utility`. `seed` fixes it all.
        """
        limits = Limits(simulations, runs, generations, utility)
        search = Search(self._variation, Weighted(self.weights), strategy or _GUIDED, limits)
        given = [self._scenario(case, number) for number, case in enumerate(start)]
        search.run(partial(self._simulate, seed), seed, given)
        return search.report()

    @cached_property
    def _variation(self) -> Variation:
        return Variation(Space(Alphabet([]), self.cases, self.constraints), Setup(bench="task"))

    def _scenario(self, case: Values, seed: int) -> Scenario:
        given = Scenario(
            name="given", seed=seed, setup=self._variation.setup, draws=dict(case), steps=[]
        )
        return self._variation.space.check(given)

    def _simulate(self, seed: int, scenarios: list[Scenario]) -> list[Trial]:
        # Seeded by name: with its parent's luck, a child would breed luck, not a hard case.
        return [self.play(case.draws, derive(seed, case.name), case.name) for case in scenarios]

    def _check(self, totals: Mapping[str, float], played: bool) -> None:
        for name in (*self.weights, *self.goals) if played else ():
            if name not in totals:
                raise unknown("objective", name, totals, self.where)
        if not all(map(isfinite, totals.values())):
            raise InputError(f"rewards must be finite numbers; got {dict(totals)}", self.where)


def _inadequacies(rewards: Rewards) -> str:
    return ", ".join(f"{name} {0 - value:g}" for name, value in rewards.items())
