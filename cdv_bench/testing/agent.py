"""An AgentSpeak agent under test."""

from functools import partial
from math import inf
from pathlib import Path
from typing import Any
from unittest import mock

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.beliefs import sourced
from cdv_bench.agentspeak.intention import Event, Intention
from cdv_bench.agentspeak.loading import load_program, parse_program
from cdv_bench.agentspeak.messages import PERFORMATIVES, Message
from cdv_bench.agentspeak.parser import PlanParser, parse_formula
from cdv_bench.agentspeak.program import PlanLibrary
from cdv_bench.agentspeak.system import ROUND_MS, System
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import NEVER, Wakeup, nanos
from cdv_bench.core.errors import caller
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import Struct, Term, to_value
from cdv_bench.terms.unify import rename
from cdv_bench.testing.conversation import TERM
from cdv_bench.testing.sandbox import Sandbox
from cdv_bench.testing.subject import Description, Subject


class Society:
    """The lab's AgentSpeak agents, taking their turns on its clock."""

    def __init__(self, lab: Sandbox) -> None:
        self.lab = lab
        self.members: dict[str, AgentUnderTest] = {}
        self.poked = Wakeup()
        self.system = System(
            {}, other_actions=self._act, on_send=self._record, on_print=self._print
        )
        lab.names.update(PERFORMATIVES)
        lab.clock.spawn(self._run, "agents")

    def _act(self, agent: Agent, action: Struct) -> object:
        perform = getattr(self.members[agent.name].actions, action.functor)
        return perform(*map(to_value, action.args))

    def _print(self, name: str, text: str) -> None:
        self.members[name].logs.append(text)

    def _record(self, message: Message) -> None:
        answer = partial(self._answer, message) if message.performative.startswith("ask") else None
        self.lab.record(*message[:4], TERM, answer)

    def _answer(self, question: Message, value: Plain) -> None:
        """False answers that nothing is known."""
        kind, content = ("untell", question.content) if value is False else ("tell", _term(value))
        self.post(Message(question.receiver, question.sender, kind, content, 0, question.question))

    def post(self, message: Message) -> None:
        self.system.send(message)
        self.poked.notify()

    def _run(self) -> None:
        system, clock = self.system, self.lab.clock
        while not system.stopped:
            system.outsiders = dict.fromkeys(self.lab.peer_names, _ignore)
            system.now = clock.now / 1e6
            for member in self.members.values():
                member.hold_others_back()
            busy = system.rounds(1)
            if system.warnings:
                raise AssertionError(next(iter(system.warnings)))
            pause = ROUND_MS if busy else system.deadline - system.now
            clock.wait(self.poked, timeout=max(nanos(pause / 1e3), 1) if pause < inf else NEVER)


def _ignore(_: Message) -> None:
    """A peer reads its messages from the conversation."""


def _term(value: Term) -> Term:
    return rename(parse_formula(value)) if isinstance(value, str) else value


class AgentUnderTest(Subject):
    """Its behaviours are its plans. A failure that no plan handles fails the test.

    `actions` is a Mock that stands for the environment, and `logs` has what the agent printed.
    """

    def __init__(self, society: Society, file: Path, name: str | None, isolated: bool) -> None:
        self.lab = society.lab
        self.name = name or file.stem
        self.actions = mock.Mock(name="environment")
        self.logs: list[str] = []
        self._society = society
        self.inner = self._society.system.add(self.name, load_program(file))
        self._society.members[self.name] = self
        self._isolated = isolated
        self._chosen: list[Intention] = []
        self._society.poked.notify()

    def hold_others_back(self) -> None:
        if self._isolated:
            allowed = list(self._chosen)
            for intention in allowed:
                allowed += intention.branches
            for intention in self.inner.agenda.intentions:
                intention.suspended |= intention not in allowed

    def believe(self, *beliefs: str) -> None:
        """Add beliefs, each written in AgentSpeak, such as `price(dune, 10)`."""
        for belief in beliefs:
            self.inner.believe(belief)
        self._society.poked.notify()

    def forget(self, belief: str) -> None:
        """Remove a belief, written in AgentSpeak."""
        self.inner.forget(belief)
        self._society.poked.notify()

    def achieve(self, goal: str) -> None:
        """Give the agent a goal, which it pursues as time passes."""
        self.inner.achieve(goal)
        self._society.poked.notify()

    def believes(self, formula: str) -> bool:
        """Whether an AgentSpeak formula follows from its beliefs."""
        return self.inner.believes(formula)

    def stub(self, plans: str) -> None:
        """Put plans before the agent's own, such as `+!price(_, 10).`"""
        stubs = parse_program(plans, caller().file).plans
        self.inner.library = PlanLibrary((*stubs, *self.inner.library.plans))

    def run(self, trigger: str) -> dict[str, Plain]:
        """Handle one event, such as `+!price(dune, P)`, to its end; gives the variables' values."""
        __tracebackhide__ = True
        operator, literal = PlanParser(trigger, caller()).plan().args[1:3]
        event = Event(operator, sourced(literal), tuple(dict.fromkeys(variables(literal))))
        if not self.inner.option(event):
            raise AssertionError(f"no plan of {self.name} applies to {trigger}")
        ends: list[Any] = []
        self._chosen = [self.inner.agenda.start(event, partial(self._ended, ends))]
        self._society.poked.notify()
        if not self.lab.wait_until(lambda: ends, self.lab.patience):
            raise AssertionError(f"{trigger} had not finished after {self.lab.patience:g} s")
        if isinstance(ends[0], Failure):
            raise AssertionError(f"{trigger} failed: {ends[0]}")
        return {v.name: to_value(value) for v, value in zip(event.result, ends[0], strict=True)}

    def _ended(self, ends: list[object], result: object) -> None:
        ends.append(result)
        self.lab.stirred.notify()

    def hears(self, name: str) -> bool:
        return name in PERFORMATIVES

    def deliver(self, sender: str, name: str, value: Plain) -> None:
        self._society.post(Message(sender, self.name, name, _term(value)))

    def describe(self) -> Description:
        system, plans = self._society.system, self.inner.library.plans
        triggers = [f"{plan.operator}{plan.literal}" for plan in plans]
        return Description(
            running=self.name in system.agents and not system.stopped,
            behaviours=[*dict.fromkeys(triggers), *(plan.name for plan in plans if plan.name)],
            subscribes=dict.fromkeys(PERFORMATIVES, TERM),
            serves={service: TERM for name, service in system.services if name == self.name},
        )
