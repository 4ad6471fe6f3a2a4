"""Internal actions for printing, messages and finding other agents."""

import re
from math import inf
from pathlib import Path

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.beliefs import told_by
from cdv_bench.agentspeak.intention import Wait
from cdv_bench.agentspeak.library.data import each_literal
from cdv_bench.agentspeak.library.mental import relevant_plans, rules
from cdv_bench.agentspeak.library.registry import BLOCKED, action, limited
from cdv_bench.agentspeak.loading import load_program
from cdv_bench.agentspeak.messages import Message
from cdv_bench.agentspeak.program import Program
from cdv_bench.terms.terms import FALSE, Operand, Struct, Term, Var, text_of
from cdv_bench.terms.unify import Bindings, rename, unify

MAX_AGENTS = 10_000  # stops agents that create each other without end


@action(".print", ".println")
def _print(agent: Agent, _: Bindings, *parts: Term) -> None:
    if agent.system.on_print:
        agent.system.on_print(agent.name, "".join(map(text_of, parts)))


@action(".log")
def _log(agent: Agent, bindings: Bindings, level: Term, *parts: Term) -> None:
    if text_of(level) not in ("fine", "finer", "finest"):
        _print(agent, bindings, *parts)


@action(".puts")
def _puts(agent: Agent, bindings: Bindings, template: str, *result: Term) -> bool:
    """`#{X}` in the text stands for the value of the plan's variable X."""
    values = {variable.name: text_of(agent.evaluate(variable, bindings)) for variable in bindings}
    text = re.sub(r"#\{(\w+)\}", lambda found: values.get(found[1], found[1]), template)
    if result:
        return unify(result, (limited(text, ".puts"),), bindings)
    _print(agent, bindings, text)
    return True


@action(".list_plans")
def _list_plans(agent: Agent, bindings: Bindings, trigger: Operand = None) -> None:
    for plan in agent.library.plans if trigger is None else relevant_plans(agent, trigger):
        _print(agent, bindings, f"{plan.where}: {plan}")


@action(".list_rules")
def _list_rules(agent: Agent, bindings: Bindings) -> None:
    for rule in rules(agent, Var()):
        _print(agent, bindings, rule.args[0], " :- ", rule.args[1])


@action(".printf")
def _printf(agent: Agent, bindings: Bindings, template: str, *values: Term) -> None:
    plain = tuple(value if isinstance(value, int | float) else text_of(value) for value in values)
    _print(agent, bindings, template.replace("%n", "\n") % plain)


@action(".my_name", pure=True)
def _my_name(agent: Agent, bindings: Bindings, name: Term) -> bool:
    return unify(name, Struct(agent.name), bindings)


def _everyone(agent: Agent) -> list[str]:
    return [*agent.system.agents, *agent.system.outsiders]


@action(".all_names")
def _all_names(agent: Agent, bindings: Bindings, names: Term) -> bool:
    return unify(names, tuple(map(Struct, _everyone(agent))), bindings)


def _post(agent: Agent, message: Message) -> None:
    system = agent.system
    if message.receiver not in system.agents and message.receiver not in system.outsiders:
        raise Failure("receiver_not_found", f"there is no agent {message.receiver!r}")
    if not system.send(message):
        raise Failure("message_held", f"the message {message} was held back")


@action(".broadcast")
def _broadcast(agent: Agent, bindings: Bindings, performative: Term, content: Term) -> None:
    others = tuple(name for name in _everyone(agent) if name != agent.name)
    _send(agent, bindings, others, performative, content)


@action(".send")
def _send(
    agent: Agent, bindings: Bindings, to: Operand, kind: Operand, content: Operand, *more: Operand
) -> object:
    """An ask with a fourth argument waits for the answer. On a tell it names the ask answered."""
    if not more and type(to) is Struct and not to.args and to.functor != "self":
        _post(agent, Message(agent.name, to.functor, kind.functor, rename(content)))
        return True
    names = [text_of(name) for name in (to if type(to) is tuple else (to,))]
    names = [agent.name if name == "self" else name for name in names]
    waits = bool(more) and kind.functor.startswith("ask")
    question = next(agent.system.questions) if waits else 0
    answers = more[0] if more and not waits and type(more[0]) is int else 0
    for name in names:
        _post(agent, Message(agent.name, name, kind.functor, rename(content), question, answers))
    if not waits or not names:
        return not waits or unify(more[0], (), bindings)
    _await_answers(agent, bindings, question, len(names) if type(to) is tuple else None, *more)
    return BLOCKED


def _await_answers(
    agent: Agent,
    bindings: Bindings,
    question: int,
    many: int | None,
    answer: Term,
    limit: Operand = inf,
) -> None:
    replies: list[Operand] = []

    def wakes(cause: object) -> bool:
        if isinstance(cause, Message) and cause.answers == question:
            signed = each_literal(cause.content, lambda one: told_by(one, cause.sender))
            replies.append(FALSE if cause.performative == "untell" else signed)
        return len(replies) == (many or 1)

    def resume(in_time: bool) -> None:
        value = Struct("timeout") if not in_time else tuple(replies) if many else replies[0]
        if not unify(answer, value, bindings):
            raise Failure("ask_failed", f"the answer {value} does not unify with {answer}")

    agent.agenda.block(Wait(agent.intention, wakes, resume, agent.system.now + limit))


@action(".create_agent")
def _create_agent(agent: Agent, bindings: Bindings, name: Term, file: str = "", *_: Term) -> bool:
    agents = agent.system.agents
    chosen = f"agent_{next(agent.system.questions)}" if type(name) is Var else text_of(name)
    if chosen in agents or len(agents) >= MAX_AGENTS:
        return False
    path = Path(agent.program.file).parent / file
    agent.system.add(chosen, load_program(path) if file else Program(agent.program.file))
    return type(name) is not Var or unify(name, Struct(chosen), bindings)


@action(".kill_agent")
def _kill_agent(agent: Agent, _: Bindings, name: Term, *_deadline: Term) -> object:
    killed = agent.system.agents.pop(text_of(name), None)
    return BLOCKED if killed is agent else killed is not None


@action(".df_register")
def _df_register(agent: Agent, _: Bindings, service: Term, *_kind: Term) -> None:
    agent.system.services[agent.name, text_of(service)] = None
    for subscriber, wanted in agent.system.subscriptions:
        if wanted == text_of(service):
            _introduce(agent, subscriber, agent.name, wanted)


@action(".df_deregister")
def _df_deregister(agent: Agent, _: Bindings, service: Term, *_kind: Term) -> None:
    agent.system.services.pop((agent.name, text_of(service)), None)


def _providers(agent: Agent, service: Term) -> list[str]:
    return [name for name, offered in agent.system.services if offered == text_of(service)]


@action(".df_search")
def _df_search(agent: Agent, bindings: Bindings, service: Term, *rest: Term) -> bool:
    return unify(rest[-1], tuple(map(Struct, _providers(agent, service))), bindings)


@action(".df_subscribe")
def _df_subscribe(agent: Agent, _: Bindings, service: Term, *_kind: Term) -> None:
    agent.system.subscriptions.append((agent.name, text_of(service)))
    for provider in _providers(agent, service):
        _introduce(agent, agent.name, provider, text_of(service))


def _introduce(agent: Agent, subscriber: str, provider: str, service: str) -> None:
    if subscriber in agent.system.agents:
        fact = Struct("provider", (Struct(provider), service))
        agent.system.agents[subscriber].believe(told_by(fact, "df"))
