"""A multi-agent system: agents that take turns, their environment, and virtual time."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import count
from math import inf
from random import Random
from typing import Literal, NamedTuple

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.library import containers, control, talk  # noqa: F401 (they register)
from cdv_bench.agentspeak.messages import Message
from cdv_bench.agentspeak.program import Plan, Program
from cdv_bench.core.errors import InputError, Runaway, Where, unknown
from cdv_bench.terms.terms import Struct

DEFAULT_STEPS = 2_000_000  # after this many, the agents are taken to be looping
ROUND_MS = 0.1  # rounds take time, so that a timeout ends even while other agents are busy


class RunEnd(NamedTuple):
    """How a run ended.

    idle: no agent can act. stopped: `.stopMAS`. waiting: only busy waits are left, and no belief
    can change any more. budget: the steps ran out. After the last two, `looping` names the plan.
    """

    ending: Literal["idle", "stopped", "waiting", "budget"]
    steps: int
    looping: InputError | None = None


class System:
    """One run of some programs. The same programs, seed and inputs give the same run.

    `actions` are the environment's, called as `action(agent, *arguments)`; one fails by returning
    False. A name with a dot is an internal action instead, and what it returns is unified with
    its last argument. `other_actions(agent, term)` takes those that are not listed.
    `on_send(message)` sees each message first, and holds it back by returning False.
    `random_order` shuffles the agents' turns in each round, and `random_plans` draws among the
    applicable plans instead of taking the first.
    """

    def __init__(
        self,
        programs: Mapping[str, Program],
        *,
        seed: int | str = 0,
        actions: Mapping[str, Callable[..., object]] | None = None,
        other_actions: Callable[[Agent, Struct], object] | None = None,
        on_send: Callable[[Message], object] | None = None,
        on_print: Callable[[str, str], object] | None = None,
        random_order: bool = False,
        random_plans: bool = False,
    ) -> None:
        self.seed = seed
        self.actions = actions or {}
        self.other_actions = other_actions
        self.on_send = on_send
        self.on_print = on_print
        self.random_order = random_order
        self.random_plans = random_plans
        self.now = 0.0
        self.stopped = False
        self.covered: dict[Plan, int] = {}
        self.warnings: dict[str, None] = {}
        self.services: dict[tuple[str, str], None] = {}
        self.subscriptions: list[tuple[str, str]] = []
        self.outsiders: dict[str, Callable[[Message], object]] = {}
        self.questions = count(1)
        self.agents: dict[str, Agent] = {}
        for name, program in programs.items():
            self.add(name, program)

    def __getitem__(self, name: str) -> Agent:
        if name not in self.agents:
            raise unknown("agent", name, self.agents)
        return self.agents[name]

    @cached_property
    def random(self) -> Random:
        """The generator behind every choice of the run, seeded with `seed`."""
        return Random(self.seed)

    def add(self, name: str, program: Program) -> Agent:
        """Start one more agent, under a `name` that no other has."""
        if name in self.agents:
            raise InputError(f"there is already an agent named {name!r}", Where(program.file))
        try:
            self.agents[name] = Agent(name, program, self)
        except (Failure, Runaway) as error:
            raise InputError(str(error), Where(program.file)) from None
        return self.agents[name]

    def run(self, steps: int = DEFAULT_STEPS) -> RunEnd:
        """Let the agents take turns, for at most `steps` reasoning cycles in all."""
        taken = 0
        while True:
            taken += self.rounds(steps - taken, ROUND_MS)
            if self.stopped:
                return RunEnd("stopped", taken)
            if taken >= steps:
                return RunEnd("budget", taken, self.looping(steps))
            if (deadline := self.deadline) == inf:
                spinning = self._spinning()
                return RunEnd("waiting" if spinning else "idle", taken, spinning)
            self.now = deadline

    def rounds(self, steps: int, lasting: float = 0.0) -> int:
        """Give each agent a reasoning cycle, round after round, until one round is idle or `steps`
        cycles have had something to do. The result is how many had. A round takes `lasting` ms.
        """
        busy, before = 0, -1
        try:
            while before < busy < steps and not self.stopped:
                agents, before = [*self.agents.values()], busy
                if self.random_order:
                    self.random.shuffle(agents)
                self.now += lasting
                for agent in agents:
                    if not self.stopped and agent.cycle():
                        busy += 1
        except (Runaway, Failure) as error:
            raise InputError(f"agent {agent.name}: {error}", agent.where) from None
        except RecursionError:
            raise InputError("a term or a rule nests too deeply", agent.where) from None
        return busy

    @property
    def deadline(self) -> float:
        """When the next `.wait` or timeout ends, in milliseconds."""
        return min((agent.agenda.deadline for agent in self.agents.values()), default=inf)

    def act(self, agent: Agent, action: Struct) -> bool:
        """Have the environment do an agent's action. False if it failed."""
        if action.functor in self.actions:
            return self.actions[action.functor](agent, *action.args) is not False
        if self.other_actions is None:
            raise unknown("environment action", action.functor, self.actions, agent.where)
        return self.other_actions(agent, action) is not False

    def send(self, message: Message) -> bool:
        """Put a message in its receiver's mailbox. False if `on_send` held it back."""
        if self.on_send and self.on_send(message) is False:
            return False
        if message.receiver in self.agents:
            self.agents[message.receiver].mailbox.append(message)
        elif message.receiver in self.outsiders:
            self.outsiders[message.receiver](message)
        return True

    def warn(self, agent: Agent, text: str, where: Where) -> None:
        """Note a failure that no plan handled. The other intentions go on."""
        if len(self.warnings) < 100:
            self.warnings[f"{where}: agent {agent.name}: {text}"] = None

    def looping(self, steps: int) -> InputError:
        """Blames the plan that was chosen most often among those still running."""
        running = [
            (frame.plan, agent.name)
            for agent in self.agents.values()
            for intention in agent.agenda.intentions
            for frame in intention.frames[::-1]
        ] + [(agent.plan, agent.name) for agent in self.agents.values() if agent.plan]
        if not running:
            return InputError(f"stopped after {steps:,} steps")
        plan, name = max(running, key=lambda pair: self.covered.get(pair[0], 0))
        cause = f"stopped after {steps:,} steps: agent {name} is looping in the plan {_named(plan)}"
        return InputError(cause, plan.where)

    def _spinning(self) -> InputError | None:
        for agent in self.agents.values():
            for intention in agent.agenda.spinning:
                assert intention.event is not None
                if option := agent.option(intention.event):
                    plan = option[0]
                    cause = f"agent {agent.name} is looping in the plan {_named(plan)}"
                    return InputError(f"{cause}, and no step budget would let it end", plan.where)
        return None


def _named(plan: Plan) -> str:
    return f"@{plan.name} {plan}" if plan.name else str(plan)
