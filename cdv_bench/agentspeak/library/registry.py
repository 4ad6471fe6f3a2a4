"""How internal actions are declared and called."""

from collections.abc import Callable, Iterable, Iterator
from types import GeneratorType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.agentspeak.logic import Reasoner
from cdv_bench.agentspeak.shortcuts import DECLINED
from cdv_bench.core.errors import Runaway, unknown
from cdv_bench.terms.sizes import MAX_SIZE
from cdv_bench.terms.terms import Operand, Struct, Term, to_term
from cdv_bench.terms.unify import Bindings, resolve, undo, unify

if TYPE_CHECKING:
    from cdv_bench.agentspeak.agent import Agent

Run = Callable[..., object]
F = TypeVar("F", bound=Run)
BLOCKED = object()  # returned by an action that has taken charge of the running intention
_MISUSE = (TypeError, ValueError, IndexError, AttributeError, OverflowError)


class Action(NamedTuple):
    run: Run
    lazy: bool
    pure: bool
    body_only: bool


ACTIONS: dict[str, Action] = {}


def action(
    *names: str, lazy: bool = False, pure: bool = False, body_only: bool = False
) -> Callable[[F], F]:
    """Declare `run(agent, bindings, *arguments)`, which fails by returning False.

    It may instead be a generator that binds one answer at a time. A `lazy` action gets its
    arguments unevaluated, and the answers of a `pure` one depend only on them and on the beliefs.
    """

    def declare(run: F) -> F:
        ACTIONS.update(dict.fromkeys(names, Action(run, lazy, pure, body_only)))
        return run

    return declare


def function(*names: str) -> Callable[[F], F]:
    """Declare a pure action whose last argument is unified with a function of the others."""

    def declare(compute: F) -> F:
        @action(*names, pure=True)
        def run(_: object, bindings: Bindings, *args: Operand) -> bool:
            return unify(args[-1], limited(compute(*args[:-1]), names[0]), bindings)

        return compute

    return declare


def limited(value: Operand, action: str) -> Term:
    if type(value) in (str, tuple) and len(value) > MAX_SIZE:
        raise Runaway(f"{action} gives a result longer than the limit of {MAX_SIZE:,}")
    return value


def bind_each(pattern: Term, values: Iterable[Term], bindings: Bindings) -> Iterator[None]:
    """Unify the pattern with each value in turn."""
    mark = len(bindings)
    for value in values:
        if unify(pattern, value, bindings):
            yield None
            undo(bindings, mark)


class Mind(Reasoner):
    """A reasoner with the internal actions. `volatile` is set when one was not pure."""

    def __init__(self) -> None:
        super().__init__()
        self.volatile = False

    def call(self, action: Struct, bindings: Bindings) -> Iterator[object]:
        answer = self.perform(action, bindings)
        if isinstance(answer, GeneratorType):
            yield from answer
        elif answer is not False:
            yield answer

    def perform(
        self: Any, action: Struct, bindings: Bindings, args: Any = DECLINED, in_body: bool = False
    ) -> Any:
        """What an internal action returns. `args` are its evaluated arguments, if known."""
        declared = ACTIONS.get(action.functor)
        if declared is None or action.functor in self.system.actions:
            declared = _users_action(self, action.functor)
        if declared.body_only and not in_body:
            raise Failure("ia_failed", f"{action.functor} cannot be used in a condition")
        if not declared.pure:
            self.volatile = True
        if args is DECLINED:
            args = action.args if declared.lazy else self.evaluate(action.args, bindings)
        try:
            answer = declared.run(self, bindings, *args)
        except _MISUSE:
            if action.functor in self.system.actions:
                raise
            raise _misused(action, bindings) from None
        return _guarded(answer, action, bindings) if type(answer) is GeneratorType else answer


def _guarded(answers: Iterator[object], action: Struct, bindings: Bindings) -> Iterator[object]:
    try:
        yield from answers
    except _MISUSE:
        raise _misused(action, bindings) from None


def _misused(action: Struct, bindings: Bindings) -> Failure:
    return Failure("wrong_arguments", f"wrong arguments in {resolve(action, bindings)}")


def _users_action(agent: "Agent", name: str) -> Action:
    if name not in agent.system.actions:
        known = [*ACTIONS, *(other for other in agent.system.actions if "." in other)]
        raise unknown("internal action", name, known, agent.where)

    def run(agent: "Agent", bindings: Bindings, *args: Term) -> bool:
        value = agent.system.actions[name](agent, *args)
        if value is None or isinstance(value, bool):
            return value is not False
        return unify(args[-1], to_term(value), bindings)

    return Action(run, lazy=False, pure=False, body_only=False)


def agent_functions(agent: "Agent") -> dict[str, Callable[[Struct, Bindings], Term]]:
    """The arithmetic functions whose value depends on the agent."""

    def random(term: Struct, bindings: Bindings) -> Term:
        agent.volatile = True
        scale = agent.evaluate(term.args[0], bindings) if term.args else 1
        return agent.evaluate(Struct("*", (agent.system.random.random(), scale)), {})

    def time(term: Struct, bindings: Bindings) -> float:
        agent.volatile = True
        return agent.system.now

    def count(term: Struct, bindings: Bindings) -> Term:
        if len(term.args) != 1:
            return resolve(term, bindings)
        return sum(1 for _ in agent.solve(term.args[0], bindings))

    rules = agent.program.functions
    by_rule = {name: agent.rule_function(rules) for name, _ in rules}
    return {"math.random": random, "system.time": time, ".count": count, **by_rule}
