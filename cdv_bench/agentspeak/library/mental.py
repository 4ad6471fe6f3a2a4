"""Internal actions on the agent's beliefs and plans."""

from collections.abc import Iterator

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.beliefs import sourced
from cdv_bench.agentspeak.library.data import as_set
from cdv_bench.agentspeak.library.registry import action, bind_each
from cdv_bench.agentspeak.loading import parse_program
from cdv_bench.agentspeak.parser import PlanParser
from cdv_bench.agentspeak.program import PLAN, RULE, Plan, PlanLibrary
from cdv_bench.core.errors import InputError
from cdv_bench.terms.terms import FALSE, TRUE, Operand, Struct, Term, has_functor, text_of
from cdv_bench.terms.unify import Bindings, match, rename, unify


def _solutions(agent: Agent, bindings: Bindings, template: Term, query: Term) -> list[Term]:
    return [rename(agent.evaluate(template, bindings)) for _ in agent.solve(query, bindings)]


@action(".findall", lazy=True, pure=True)
def _findall(agent: Agent, bindings: Bindings, template: Term, query: Term, found: Term) -> bool:
    return unify(found, tuple(_solutions(agent, bindings, template, query)), bindings)


@action(".setof", lazy=True, pure=True)
def _setof(agent: Agent, bindings: Bindings, template: Term, query: Term, found: Term) -> bool:
    return unify(found, as_set(_solutions(agent, bindings, template, query)), bindings)


@action(".count", lazy=True, pure=True)
def _count(agent: Agent, bindings: Bindings, query: Term, total: Term) -> bool:
    found = sum(1 for _ in agent.solve(query, bindings))
    return unify(agent.evaluate(total, bindings), found, bindings)


@action(".eval", lazy=True, pure=True)
def _eval(agent: Agent, bindings: Bindings, value: Term, query: Term) -> bool:
    return unify(value, TRUE if agent.holds(query, bindings) else FALSE, bindings)


@action(".belief", pure=True)
def _belief(agent: Agent, bindings: Bindings, literal: Term) -> Iterator[object]:
    return agent.matching(literal, bindings)


@action(".abolish")
def _abolish(agent: Agent, _: Bindings, literal: Operand) -> None:
    agent.forget(literal)


@action(".asserta")
def _asserta(agent: Agent, _: Bindings, literal: Struct) -> None:
    agent.believe(literal)


@action(".assertz")
def _assertz(agent: Agent, _: Bindings, literal: Struct) -> None:
    if added := agent.beliefs.add(sourced(rename(literal)), at_end=True):
        agent.announce("+", added)


def as_plan(agent: Agent, code: Operand) -> Struct:
    """A plan or a trigger, given as `{ ... }` or as a string."""
    if has_functor(code, PLAN):
        return code
    try:
        return PlanParser(text_of(code), agent.where).plan()
    except InputError as error:
        raise Failure("wrong_arguments", f"{code} is not a plan: {error.cause}") from None


def _set_plans(agent: Agent, plans: list[Plan]) -> None:
    agent.library = PlanLibrary(plans)
    agent.agenda.stop_spinning()


@action(".add_plan")
def _add_plan(agent: Agent, _: Bindings, code: Term, _source: Term = (), place: Term = ()) -> None:
    codes = code if type(code) is tuple else (code,)
    new, old = [Plan(rename(as_plan(agent, one))) for one in codes], list(agent.library.plans)
    _set_plans(agent, new + old if place == Struct("begin") else old + new)


@action(".remove_plan")
def _remove_plan(agent: Agent, _: Bindings, label: Operand, _source: Term = ()) -> None:
    names = [one.functor for one in (label if type(label) is tuple else (label,))]
    _set_plans(agent, [plan for plan in agent.library.plans if plan.name not in names])


@action(".include")
def _include(agent: Agent, _: Bindings, file: str, *namespace: Term) -> None:
    """Take on the beliefs, goals and plans of a file, which is relative to the calling plan's."""
    where = agent.where
    directive = "\n" * ((where.line or 1) - 1) + f"{{{Struct('include', (file, *namespace))}}}"
    program = parse_program(directive, where.file)
    _set_plans(agent, [*agent.library.plans, *program.plans])
    agent.take_on(program)


def rules(agent: Agent, head: Term) -> list[Struct]:
    held = (clause for clause in agent.beliefs if clause.body is not None)
    found = (rename(Struct(RULE, (clause.head, clause.body))) for clause in held)
    return [rule for rule in found if match(head, rule.args[0]) is not None]


@action(".relevant_rules")
def _relevant_rules(agent: Agent, bindings: Bindings, head: Term, found: Term) -> bool:
    return unify(found, tuple(rules(agent, head)), bindings)


def relevant_plans(agent: Agent, trigger: Term) -> list[Plan]:
    operator, literal = as_plan(agent, trigger).args[1:3]
    return [
        plan
        for plan in agent.library.plans
        if plan.operator == operator and match(rename(plan.literal), literal) is not None
    ]


@action(".relevant_plan")
def _relevant_plan(agent: Agent, bindings: Bindings, trigger: Term, code: Term) -> Iterator[None]:
    sources = [rename(plan.source) for plan in relevant_plans(agent, trigger)]
    return bind_each(code, sources, bindings)


@action(".relevant_plans")
def _relevant_plans(agent: Agent, bindings: Bindings, trigger: Term, *found: Term) -> bool:
    """Gives the plans and, in a third argument, their labels."""
    plans = relevant_plans(agent, trigger)
    labels = tuple(sourced(plan.label) for plan in plans if plan.name)
    answers = tuple(rename(plan.source) for plan in plans), labels
    return unify(found, answers[: len(found)], bindings)


@action(".plan_label")
def _plan_label(agent: Agent, bindings: Bindings, code: Term, label: Term) -> Iterator[None]:
    plans = ((rename(plan.source), plan.label) for plan in agent.library.plans if plan.name)
    return bind_each((code, label), plans, bindings)
