"""An AgentSpeak agent that perceives the stage and acts on it while a test runs."""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import partial
from math import isnan
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.intention import Wait
from cdv_bench.agentspeak.loading import load_program
from cdv_bench.agentspeak.program import Plan
from cdv_bench.agentspeak.system import System
from cdv_bench.check.signals import Condition, Signal
from cdv_bench.core.blame import blaming
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import NEVER, Task, Wakeup, nanos
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.generate.bdi import declared, literal
from cdv_bench.generate.domains import Domain, Seed, Value
from cdv_bench.parts.people import Actor, Person
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage, check_rate
from cdv_bench.terms.terms import Struct, to_term, to_value

Percept: TypeAlias = Signal | Sequence[Signal]

# Reasoning takes no simulated time, so an agent that does this much at one instant is looping.
MAX_CYCLES = 100_000
_DIGITS = 3  # a millimetre: a finer change in a percept would only raise events
_PERCEIVED = (Struct("source", (Struct("percept"),)),)
_MILLISECOND = 1_000_000  # ns


class LiveAgent(Part["RunningAgent"]):
    """An agent from an `.asl` file that runs during each test, in simulated time.

    In a test, `stage[agent]` has `achieve`, `believe`, `forget` and `believes`.

    Args:
        file: Its program. A relative path starts at the file that declares it.
        person: Whom it drives. The methods of their `Actor` are its actions.
        actions: More actions, each `function(stage, *arguments)`. One blocks in simulated time,
            and fails by returning False.
        percepts: By name, a condition gives the belief `name`, a signal `name(Value)`, and a list
            of signals `name([X, Y, ...])`.
        hears: Channels. Each message replaces the belief `channel(Message)`.
        beliefs: Drawn for each test, and written as for `AgentModel`.
        rate: How often it looks at its percepts, in Hz.
        name: What its draws and events are named after: by default the person, or else the file.
    """

    def __init__(
        self,
        file: str | Path,
        person: Person | None = None,
        *,
        actions: Mapping[str, Callable[..., object]] | None = None,
        percepts: Mapping[str, Percept] | None = None,
        hears: Sequence[str] = (),
        beliefs: Mapping[str, Domain | Value | Iterable[Value]] | Iterable[str] = (),
        rate: float = 20.0,
        name: str | None = None,
    ) -> None:
        check_rate(rate)
        if not isinstance(person, Person | None):
            raise InputError(f"a LiveAgent drives a Person, not {person!r:.60}", self.where)
        self.program = load_program(Path(self.where.file).parent / file)
        self.plans = {(self.program.file, at): plan for at, plan in enumerate(self.program.plans)}
        self.person, self.rate = person, rate
        self.name = name or (person.model if person else Path(file).stem)
        self.actions = {**(_actions_of(person) if person else {}), **(actions or {})}
        self.percepts = dict(percepts or {})
        self.beliefs = declared(beliefs, self.where)
        self.channels = [hears] if isinstance(hears, str) else list(hears)
        self.reads = [read for given in self.percepts.values() for read in self._signals(given)]
        self.draws = {f"{self.name}.{belief}": domain for belief, domain in self.beliefs.items()}
        self.draws |= {f"{self.name}.seed": Seed()}
        self.events = ["did"]
        self.assumptions = [
            f"The agent {self.name} perceives exactly, at {rate:g} Hz, and takes no time to react "
            "but what its plans wait."
        ]
        self._check_actions()

    def start(self, stage: Stage) -> "RunningAgent":
        return RunningAgent(self, stage)

    def _signals(self, percept: Percept) -> Sequence[Signal]:
        listed = percept if isinstance(percept, Sequence) else [percept]
        if not listed or not all(isinstance(item, Signal) for item in listed):
            cause = f"a percept is a condition, a signal or a list of signals, not {percept!r:.60}"
            raise InputError(cause, self.where)
        return listed

    def _check_actions(self) -> None:
        """A plan that is seldom chosen must not hide a misspelt action."""
        for plan in self.program.plans:
            for step in plan.steps:
                if step.operator == "action" and step.term.functor not in self.actions:
                    where = Where(plan.where.file, step.line)
                    raise unknown("action", step.term.functor, self.actions, where)


def _actions_of(person: Person) -> dict[str, Callable[..., object]]:
    def act(method: str, stage: Stage, *arguments: Plain) -> object:
        return getattr(stage[person], method)(*arguments)

    methods = (name for name in dir(Actor) if callable(getattr(Actor, name)))
    return {name: partial(act, name) for name in methods if not name.startswith("_")}


def plans_of(parts: Iterable[object]) -> dict[tuple[str, int], Plan]:
    """The live agents' plans, by program and place in it. Agents of one file share theirs."""
    return {key: plan for part in _agents(parts) for key, plan in part.plans.items()}


def plans_chosen(parts: Sequence[object], stage: Stage) -> list[int]:
    """The places, in `plans_of`, of those that were chosen in this test."""
    chosen = {
        key
        for part in _agents(parts)
        for key, plan in part.plans.items()
        if plan in stage[part].chosen
    }
    return [place for place, key in enumerate(plans_of(parts)) if key in chosen]


def _agents(parts: Iterable[object]) -> list[LiveAgent]:
    return [part for part in parts if isinstance(part, LiveAgent)]


class RunningAgent:
    """A `LiveAgent` during one test. Goals and beliefs are given as text, such as `fetch(tool)`.

    Each of its actions is a task of its own, so other intentions go on while one lasts.
    """

    def __init__(self, part: LiveAgent, stage: Stage) -> None:
        self._part, self._stage = part, stage
        self._system = System(
            {part.name: part.program},
            seed=stage.draws[f"{part.name}.seed"],
            other_actions=self._begin_action,
            on_print=lambda name, text: print(f"[{name}] {text}"),
        )
        self._agent = agent = self._system[part.name]
        self._senses = {name: _sense(stage, percept) for name, percept in part.percepts.items()}
        self._perceived: dict[str, Plain] = {}
        self._held: dict[str, Struct] = {}
        self._heard: list[tuple[str, Plain]] = []
        self._acting: dict[Wait, Task] = {}
        self._roused, self._has_thought = Wakeup(), Wakeup()
        self._instant = self._cycles = 0
        for name in part.beliefs:
            if (value := stage.draws[f"{part.name}.{name}"]) is not False:
                (agent.achieve if name.startswith("!") else agent.believe)(literal(name, value))
        for channel in part.channels:
            stage.subscribe(channel, partial(self._hear, channel))
        stage.keep_open(lambda: bool(agent.agenda.intentions))
        stage.spawn(self._live)

    @property
    def chosen(self) -> Container[Plan]:
        """The plans that it has chosen so far."""
        return self._system.covered

    def achieve(self, goal: str, *, wait: bool = True) -> None:
        """Give it a goal, and block until that is achieved or dropped, unless `wait` is False."""
        intention = self._agent.adopt(goal)
        self._roused.notify()
        while wait and intention in self._agent.agenda.intentions:
            self._stage.clock.wait(self._has_thought)

    def believe(self, belief: str) -> None:
        """Add a belief."""
        self._agent.believe(belief)
        self._roused.notify()

    def forget(self, belief: str) -> None:
        """Remove every belief that unifies with this one."""
        self._agent.forget(belief)
        self._roused.notify()

    def believes(self, formula: str) -> bool:
        """Whether a formula follows from its beliefs."""
        return self._agent.believes(formula)

    def _hear(self, channel: str, message: Plain) -> None:
        """This runs in the sender's task, which must not be blamed for the agent's mistakes."""
        self._heard.append((channel, message))
        self._roused.notify()

    def _live(self) -> None:
        clock, period = self._stage.clock, nanos(1 / self._part.rate)
        while not self._system.stopped:
            self._system.now = clock.now / _MILLISECOND
            self._perceive()
            self._think()
            while self._heard:  # one at a time, or a plan's context would see only the last
                channel, message = self._heard.pop(0)
                self._hold(channel, (to_term(message),))
                self._think()
            look = period - clock.now % period if self._senses else NEVER
            alarm = nanos(self._system.deadline / 1000) - clock.now
            clock.wait(self._roused, timeout=min(look, max(alarm, 1)))
        for intention in list(self._agent.agenda.intentions):
            self._agent.agenda.drop(intention)
        self._think()

    def _perceive(self) -> None:
        for name, sense in self._senses.items():
            if (arguments := sense()) != self._perceived.get(name):
                self._perceived[name] = arguments
                self._hold(name, arguments)

    def _hold(self, name: str, arguments: Plain) -> None:
        """Replace a perceived belief. With None for its arguments, it is no longer held."""
        if old := self._held.pop(name, None):
            self._agent.forget(old)
        if arguments is not None:
            self._held[name] = Struct(name, arguments)
            self._agent.believe(Struct(name, arguments, _PERCEIVED))

    def _think(self) -> None:
        system, now = self._system, self._stage.clock.now
        if now != self._instant:
            self._instant, self._cycles = now, 0
        self._cycles += system.rounds(MAX_CYCLES - self._cycles)
        if self._cycles >= MAX_CYCLES:
            looping = system.looping(MAX_CYCLES)
            raise InputError(f"{looping.cause}, and no time passes; add a .wait", looping.where)
        if system.warnings:  # a plan that broke off would silently leave the person standing
            raise InputError(next(iter(system.warnings)))
        for wait in [wait for wait in self._acting if not self._agent.agenda.is_blocking(wait)]:
            self._acting.pop(wait).cancel()
        self._has_thought.notify()

    def _begin_action(self, agent: Agent, action: Struct) -> None:
        if action.functor not in self._part.actions:
            raise unknown("action", action.functor, self._part.actions, agent.where)

        def resume(succeeded: bool) -> None:
            if not succeeded:
                raise Failure("action_failed", f"the action {action} failed")

        agent.agenda.block(wait := Wait(agent.intention, None, resume))
        self._acting[wait] = self._stage.spawn(self._act, action, wait, agent.where)

    def _act(self, action: Struct, wait: Wait, where: Where) -> None:
        self._stage.record("did", action.functor, self._part.name)
        perform = self._part.actions[action.functor]
        with blaming(where):
            result = perform(self._stage, *map(to_value, action.args))
        succeeded = result is not False and result is not np.False_
        del self._acting[wait]
        self._agent.end_wait(wait, succeeded)
        self._roused.notify()


def _sense(stage: Stage, percept: Percept) -> Callable[[], Plain]:
    """A function for the arguments of a percept's belief. It gives None if that is not held."""
    values, is_list = stage.values, not isinstance(percept, Signal)
    readers = list(map(stage.reader, [percept] if isinstance(percept, Signal) else percept))
    if isinstance(percept, Condition):
        return lambda: () if readers[0](values) > 0 else None

    def sense() -> Plain:
        numbers = tuple(round(float(read(values)), _DIGITS) for read in readers)
        return None if any(map(isnan, numbers)) else (numbers,) if is_list else numbers

    return sense
