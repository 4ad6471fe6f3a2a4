"""What each kind of step in a plan's body does.

A step returns True if the intention can go on, and False if it has been put to wait.
"""

from collections.abc import Callable
from types import GeneratorType
from typing import TYPE_CHECKING

from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.beliefs import Clause, key_of, settled, sourced
from cdv_bench.agentspeak.intention import Event, Frame, Intention
from cdv_bench.agentspeak.library.registry import BLOCKED
from cdv_bench.agentspeak.parser import action_kind
from cdv_bench.agentspeak.program import BODY, PLAN, RULE, Step, compile_body
from cdv_bench.agentspeak.shortcuts import DECLINED
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import Struct, Term, Var, has_functor, show
from cdv_bench.terms.unify import Bindings, follow, resolve, undo, unify

if TYPE_CHECKING:
    from cdv_bench.agentspeak.agent import Agent


def _literal(agent: "Agent", frame: Frame, step: Step) -> Struct:
    literal = agent.evaluate(step.term, frame.bindings)
    if key_of(literal) is None:
        raise Failure("body_var_not_literal", f"{show(literal)} is not a literal")
    return literal


def _sourced(agent: "Agent", frame: Frame, step: Step) -> Struct:
    literal = step.build(frame.bindings)
    return sourced(_literal(agent, frame, step)) if literal is DECLINED else literal


def _call(agent: "Agent", operator: str, literal: Struct) -> bool:
    """Handle an event within the running intention."""
    agent.intention.call(operator, literal)
    agent.agenda.events.append(agent.intention)
    return False


def _achieve(agent: "Agent", frame: Frame, step: Step) -> bool:
    if (goal := step.build(frame.bindings)) is DECLINED:
        goal = sourced(_literal(agent, frame, step))
    if agent.agenda.listening:
        agent.notice("+!", goal)
    agent.intention.call("+!", goal, step.key)
    agent.agenda.events.append(agent.intention)
    return False


def _spawn(agent: "Agent", frame: Frame, step: Step) -> bool:
    agent.announce("+!", settled(_sourced(agent, frame, step)))
    return True


def _test(agent: "Agent", frame: Frame, step: Step) -> bool:
    if agent.holds(step.term, frame.bindings):
        return True
    goal = _literal(agent, frame, step)
    if action_kind(goal) == "action" and agent.library["+?", key_of(goal)]:
        return _call(agent, "+?", sourced(goal))
    raise Failure("test_goal_failed", f"?{goal} has no answer")


def _changed(agent: "Agent", operator: str, belief: Struct | None, new_focus: bool) -> bool:
    """A plan for a change that the agent made itself runs before its next step, as in Jason."""
    if belief and new_focus:
        agent.announce(operator, belief)
    elif belief and agent.notice(operator, belief):
        return _call(agent, operator, belief)
    return True


def _add(agent: "Agent", frame: Frame, step: Step) -> bool:
    literal, at_end = settled(_sourced(agent, frame, step)), step.operator == "+>"
    if literal.functor == PLAN:
        return agent.holds(Struct(".add_plan", (literal.annotated(()),)), {})
    if literal.functor == RULE:
        agent.beliefs.add_rule(Clause(sourced(literal.args[0]), literal.args[1]), at_end)
        agent.agenda.stop_spinning()
        return True
    added = agent.beliefs.add(literal, at_end)
    return _changed(agent, "+", added, step.operator == "++")


def retract(agent: "Agent", literal: Struct, bindings: Bindings) -> Struct | None:
    """Take the literal's annotations off the first belief that it unifies with."""
    for clause in agent.matching(literal, bindings):
        removed = resolve(literal, bindings)
        agent.beliefs.remove(clause, removed.annotations)
        return removed
    return None


def _remove(agent: "Agent", frame: Frame, step: Step) -> bool:
    removed = retract(agent, _sourced(agent, frame, step), frame.bindings)
    return _changed(agent, "-", removed, step.operator == "--")


def _replace(agent: "Agent", frame: Frame, step: Step) -> bool:
    new = settled(_sourced(agent, frame, step))
    if old := agent.beliefs.take_own(new) or retract(agent, _any_arguments(new), {}):
        agent.announce("-", old)
    return _changed(agent, "+", agent.beliefs.add(new), False)


def _any_arguments(literal: Struct) -> Struct:
    if literal.functor == "::":
        return Struct("::", (literal.args[0], _any_arguments(literal.args[1])), literal.annotations)
    return Struct(literal.functor, tuple([Var() for _ in literal.args]), literal.annotations)


def _formula(agent: "Agent", frame: Frame, step: Step) -> bool:
    if not agent.holds(step.term, frame.bindings):
        raise Failure("constraint_failed", f"{resolve(step.term, frame.bindings)} does not hold")
    return True


def _internal(agent: "Agent", frame: Frame, step: Step) -> bool:
    answer = agent.perform(step.term, frame.bindings, step.build(frame.bindings), in_body=True)
    if answer is False or (type(answer) is GeneratorType and next(answer, False) is False):
        raise Failure("ia_failed", f"{resolve(step.term, frame.bindings)} failed")
    return answer is not BLOCKED


def _action(agent: "Agent", frame: Frame, step: Step) -> bool:
    args = step.build(frame.bindings)
    action = _literal(agent, frame, step) if args is DECLINED else Struct(step.term.functor, args)
    if not agent.system.act(agent, action):
        raise Failure("action_failed", f"the action {action} failed")
    return agent.intention not in agent.agenda.waits  # an action that takes time blocks it


def _variable(agent: "Agent", frame: Frame, step: Step) -> bool:
    """Run the action, or the `{ ... }`, that a variable stands for."""
    value = follow(step.term, frame.bindings)
    if type(value) is not Struct:
        raise Failure("body_var_without_value", f"{show(value)} is not an action")
    if has_functor(value, BODY):
        return _fork(agent, frame, Step("|&|", (value,), step.line))
    return STEPS[kind := action_kind(value)](agent, frame, Step(kind, value, step.line))


def _if(agent: "Agent", frame: Frame, step: Step) -> bool:
    if not agent.holds(step.term, frame.bindings):
        frame.next = step.target
    return True


def _enter_while(agent: "Agent", frame: Frame, step: Step) -> bool:
    frame.loops = len(frame.bindings), frame.loops
    return True


def _while(agent: "Agent", frame: Frame, step: Step) -> bool:
    undo(frame.bindings, frame.loops[0])
    if not agent.holds(step.term, frame.bindings):
        frame.loops = frame.loops[-1]
        frame.next = step.target
    return True


def _enter_for(agent: "Agent", frame: Frame, step: Step) -> bool:
    """Every answer is found first, so that the body's changes of belief do not affect them."""
    bindings = frame.bindings
    free = tuple(variables(step.term, bindings))
    answers = [resolve(free, bindings) for _ in agent.solve(step.term, bindings)]
    frame.loops = len(bindings), free, iter(answers), frame.loops
    return True


def _for(agent: "Agent", frame: Frame, step: Step) -> bool:
    mark, free, answers, _ = frame.loops
    undo(frame.bindings, mark)
    if (answer := next(answers, None)) is None:
        frame.loops = frame.loops[-1]
        frame.next = step.target
    else:
        unify(free, answer, frame.bindings)
    return True


def _fork(agent: "Agent", frame: Frame, step: Step) -> bool:
    """Run branches side by side, until all (`|&|`) or one (`|||`) has finished, or one fails."""
    parent, free = agent.intention, tuple(variables(step.term, frame.bindings))
    unfinished = [len(step.term) if step.operator == "|&|" else 1]

    def join(result: "Term | Failure") -> None:
        unfinished[0] -= 1
        if isinstance(result, Failure):
            agent.agenda.withdraw(parent)
            agent.fail(parent, result)
            return
        unify(free, result, frame.bindings)
        if not unfinished[0]:
            agent.agenda.withdraw(parent)
            agent.proceed(parent)

    for body in step.term:
        branch = Intention(None, join)
        event = Event("", frame.event.literal, free)
        steps = compile_body(body) or [Step("formula", Struct("true"), step.line)]
        branch.frames.append(Frame(frame.plan, event, dict(frame.bindings), False, steps))
        parent.branches.append(branch)
        agent.agenda.intentions[branch] = None
        agent.agenda.ready.append(branch)
    agent.agenda.atomic = None
    return False


STEPS: dict[str, Callable[["Agent", Frame, Step], bool]] = {
    "!": _achieve,
    "!!": _spawn,
    "?": _test,
    **dict.fromkeys(("+", "++", "+>"), _add),
    **dict.fromkeys(("-", "--"), _remove),
    "-+": _replace,
    "formula": _formula,
    "internal": _internal,
    "action": _action,
    "variable": _variable,
    "if": _if,
    "enter while": _enter_while,
    "while": _while,
    "enter for": _enter_for,
    "for": _for,
    **dict.fromkeys(("|&|", "|||"), _fork),
}
