"""An agent's parsed source. It is never changed, so any number of runs can share it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from cdv_bench.agentspeak.beliefs import Clause, Key, key_of, sourced
from cdv_bench.agentspeak.shortcuts import Builder, Selector, builder, declines, selector
from cdv_bench.core.errors import Where
from cdv_bench.terms.terms import TRUE, Operand, Struct, Term, has_functor, show
from cdv_bench.terms.unify import Bindings

# Functors of code held as terms, so that variables in `{ ... }` are substituted like any other.
PLAN = "{plan}"  # label, operator, literal, context, body, file, line
BODY = "{body}"  # statements
STATEMENT = "{statement}"  # operator, term, line, blocks...
RULE = ":-"  # head, body

ATOMIC = Struct("atomic")


class Step:
    """One instruction of a plan's body. `target` is where a branch or a loop goes.

    `build` is a shortcut to an action's arguments, or to the literal of a goal or belief. Like a
    plan's `select`, it is compiled by its first call: a cached_property is slower to read.
    """

    def __init__(self, operator: str, term: Operand, line: int, target: int = 0) -> None:
        self.operator, self.term, self.line, self.target = operator, term, line, target
        self.last = False
        self.key = key_of(term)
        self.build: Builder = self._compile

    def _compile(self, bindings: Bindings) -> Operand:
        if self.operator in ("internal", "action"):
            self.build = builder(self.term.args)
        else:
            self.build = builder(sourced(self.term)) if self.key else declines
        return self.build(bindings)


@dataclass(eq=False)
class Plan:
    """`@label operator literal : context <- body`, where the operator is such as `+!` or `-`."""

    source: Struct

    def __post_init__(self) -> None:
        self.label, self.operator, self.literal, self.context, body, file, line = self.source.args
        self.where = Where(file, line)
        self.key = key_of(self.literal)
        self.atomic = self.label != () and ATOMIC in self.label.annotations
        self.steps = compile_body(body)
        doing = [(step.operator, step.term) for step in self.steps]
        self.only_repeats = self.operator == "+!" and doing == [("!", self.literal)]
        self.select: Selector = self._compile

    def _compile(self, agent: object, args: tuple[Term, ...]) -> object:
        """A shortcut to the bindings under which it applies to a ground event."""
        self.select = selector(self.literal, self.context)
        return self.select(agent, args)

    def __repr__(self) -> str:
        context = "" if self.context == TRUE else f" : {_unbracketed(self.context)}"
        return f"{self.operator}{show(self.literal)}{context}"

    @property
    def name(self) -> str:
        """Its label, or ''."""
        return self.label.functor if self.label != () else ""


def _unbracketed(formula: Operand) -> str:
    if has_functor(formula, "&"):
        left, right = (show(x) if has_functor(x, "|") else _unbracketed(x) for x in formula.args)
        return f"{left} & {right}"
    text = show(formula)
    return text[1:-1] if text.startswith("(") else text


def compile_body(body: Struct) -> list[Step]:
    """A body as a flat list, with `if`, `while` and `for` turned into jumps."""
    steps: list[Step] = []
    _emit(body, steps)
    for index, step in enumerate(steps):
        step.last = skip_jumps(steps, index + 1) == len(steps)
    return steps


def skip_jumps(steps: list[Step], index: int) -> int:
    while index < len(steps) and steps[index].operator == "jump":
        index = steps[index].target
    return index


def _emit(body: Struct, steps: list[Step]) -> None:
    for statement in body.args:
        operator, term, line, *blocks = statement.args
        if operator in ("while", "for"):
            steps.append(Step("enter " + operator, term, line))
        start = len(steps)
        steps.append(Step(operator, term, line))
        if blocks:
            _emit(blocks[0], steps)
            steps.append(jump := Step("jump", (), line, start))
            steps[start].target = len(steps)
            if operator == "if":
                _emit(blocks[1], steps)
                jump.target = len(steps)


class PlanLibrary(dict[tuple[str, Key | None], tuple[Plan, ...]]):
    """For an event's operator and key, the plans that may handle it, in source order."""

    def __init__(self, plans: Iterable[Plan]) -> None:
        self.plans = tuple(plans)
        self._places: dict[tuple[str, Key | None], list[int]] = {}
        for place, plan in enumerate(self.plans):
            self._places.setdefault((plan.operator, plan.key), []).append(place)
        self.operators = {operator for operator, _ in self._places}
        self.takes_messages = ("+!", ("kqml_received", 4)) in self._places

    def __missing__(self, kind: tuple[str, Key | None]) -> tuple[Plan, ...]:
        places = {*self._places.get(kind, ()), *self._places.get((kind[0], None), ())}
        self[kind] = tuple(self.plans[place] for place in sorted(places))
        return self[kind]


@dataclass(eq=False)
class Program:
    """Initial beliefs and rules, initial goals and plans, with those of included files."""

    file: str
    beliefs: list[Clause] = field(default_factory=list)
    goals: list[Struct] = field(default_factory=list)
    plans: list[Plan] = field(default_factory=list)
    functions: dict[Key, str] = field(default_factory=dict)

    @cached_property
    def library(self) -> PlanLibrary:
        return PlanLibrary(self.plans)
