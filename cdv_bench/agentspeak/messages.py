"""Messages between agents, and what each performative makes its receiver do."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.beliefs import SELF, key_of, settled, told_by
from cdv_bench.agentspeak.intention import Event
from cdv_bench.agentspeak.program import PLAN
from cdv_bench.agentspeak.steps import retract
from cdv_bench.terms.terms import Struct, Term, show
from cdv_bench.terms.unify import Bindings, resolve

if TYPE_CHECKING:
    from cdv_bench.agentspeak.agent import Agent


class Message(NamedTuple):
    """`question` numbers an ask whose sender is waiting; the reply has it as `answers`."""

    sender: str
    receiver: str
    performative: str
    content: Term
    question: int = 0
    answers: int = 0

    def __str__(self) -> str:
        return f"{self.sender} -> {self.receiver}: {self.performative} {show(self.content)}"


def receive(agent: "Agent", message: Message) -> None:
    if message.answers:
        agent.wake(message)
    elif not (agent.library.takes_messages and _handled_by_a_plan(agent, message)):
        handle = PERFORMATIVES.get(message.performative)
        contents = message.content if type(message.content) is tuple else (message.content,)
        for content in contents:
            if handle is None or type(content) is not Struct:
                agent.system.warn(agent, f"cannot make sense of {message}", agent.where)
            else:
                handle(agent, content, message)


def _handled_by_a_plan(agent: "Agent", message: Message) -> bool:
    """An agent may take messages itself, with plans for `+!kqml_received`."""
    args = Struct(message.sender), Struct(message.performative), message.content, message.question
    event = Event("+!", Struct("kqml_received", args, (SELF,)))
    return bool(agent.option(event) and agent.agenda.start(event))


def _told(content: Struct, message: Message) -> Struct:
    return told_by(content, "self" if message.sender == message.receiver else message.sender)


def _tell(agent: "Agent", content: Struct, message: Message) -> None:
    if added := agent.beliefs.add(settled(_told(content, message))):
        agent.announce("+", added)


def _untell(agent: "Agent", content: Struct, message: Message) -> None:
    if removed := retract(agent, _told(content, message), {}):
        agent.announce("-", removed)


def _reply(agent: "Agent", message: Message, performative: str, content: Term) -> None:
    reply = Message(agent.name, message.sender, performative, content, 0, message.question)
    agent.system.send(reply)


def _ask_one(agent: "Agent", content: Struct, message: Message) -> None:
    def reply(answer: Any) -> None:
        found = not isinstance(answer, Failure)
        _reply(agent, message, "tell" if found else "untell", answer if found else content)

    bindings: Bindings = {}
    if agent.holds(content, bindings):
        reply(resolve(content, bindings))
    elif agent.library["+?", key_of(content)]:
        agent.agenda.start(Event("+?", _told(content, message), content), reply)
    else:
        _reply(agent, message, "untell", content)


def _ask_all(agent: "Agent", content: Struct, message: Message) -> None:
    bindings: Bindings = {}
    answers = tuple(resolve(content, bindings) for _ in agent.solve(content, bindings))
    _reply(agent, message, "tell", answers)


def _ask_how(agent: "Agent", content: Struct, message: Message) -> None:
    trigger = content.args[1:3] if content.functor == PLAN else ("+!", content)
    plans = agent.library[trigger[0], key_of(trigger[1])]
    _reply(agent, message, "tellHow", tuple(plan.source for plan in plans))


def _by_action(name: str) -> Callable[["Agent", Struct, Message], object]:
    return lambda agent, content, _: agent.holds(Struct(name, (content,)), {})


PERFORMATIVES: dict[str, Callable[["Agent", Struct, Message], object]] = {
    "tell": _tell,
    "untell": _untell,
    "achieve": lambda agent, content, message: agent.achieve(_told(content, message)),
    "unachieve": _by_action(".drop_desire"),
    "signal": lambda agent, content, message: agent.announce("+", _told(content, message)),
    "askOne": _ask_one,
    "askAll": _ask_all,
    "askHow": _ask_how,
    "tellHow": _by_action(".add_plan"),
    "untellHow": _by_action(".remove_plan"),
}
