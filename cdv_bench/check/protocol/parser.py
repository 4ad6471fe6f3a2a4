"""Reading `.gt` files, and refusing a protocol that could not be monitored."""

from pathlib import Path

from cdv_bench.agentspeak.arithmetic import FUNCTIONS
from cdv_bench.check.protocol.tree import (
    CHOICE,
    FORK,
    LAMBDA,
    SEQUENCE,
    Call,
    Definition,
    Equation,
    EventType,
    Take,
    Tree,
    group,
    leaves,
)
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import MAX_NESTING, read_text
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.syntax import TermParser
from cdv_bench.terms.terms import RELATIONS, TRUE, Operand, Struct, Term, Var, show

_TIGHTER = {FORK: CHOICE, CHOICE: SEQUENCE}


def load_protocol(path: str | Path) -> Definition:
    return parse_protocol(read_text(path), str(path))


def parse_protocol(text: str, file: str = "<text>") -> Definition:
    definition = _Parser(text, Where(file)).definition()
    validate(definition)
    return definition


class _Parser(TermParser):
    def definition(self) -> Definition:
        equations: dict[str, Equation] = {}
        types, ignored, only = [], [], []
        while self.token.kind != "end":
            self.scope = {}
            if self.accept("type"):
                types.append(self._event_type())
            elif self.accept("ignore"):
                ignored.append(self._take())
            elif self.accept("only"):
                only += self._names()
            else:
                self._equation(equations)
            self.expect(".", "an operator or a full stop")
        if not equations:
            raise self.unexpected("an equation such as 'P = (a, 0) : lambda.'")
        return Definition(str(self.file), equations, tuple(types), tuple(ignored), tuple(only))

    def _names(self) -> list[str]:
        names = [self.name()]
        while self.accept(","):
            names.append(self.name())
        return names

    def _event_type(self) -> EventType:
        name = Struct(self.name(), self.arguments())
        self.expect("=")
        take = self._take()
        return EventType(name, take.pattern, take.condition, take.line)

    def _equation(self, equations: dict[str, Equation]) -> None:
        if self.token.kind != "variable":
            raise self.unexpected("an equation, whose name starts with a capital letter")
        head = self._call()
        where = Where(self.file, head.line)
        if head.name in equations:
            first = equations[head.name].line
            raise InputError(f"{head.name} is already defined on line {first}", where)
        if len({arg for arg in head.args if type(arg) is Var}) != len(head.args):
            raise InputError(f"the parameters of {head.name} must be distinct variables", where)
        self.expect("=")
        equations[head.name] = Equation(head.args, self._joined(FORK), head.line)

    def _call(self) -> Call:
        name = self.advance()
        return Call(name.text, self.arguments(), name.line)

    def _joined(self, operator: str) -> Tree:
        parts: list[Tree] = []
        while not parts or self.accept(operator):
            tighter = _TIGHTER.get(operator)
            parts.append(self._joined(tighter) if tighter else self._prefixed())
        return group(operator, parts)

    def _prefixed(self) -> Tree:
        parts = [self._item()]
        while type(parts[-1]) is Take:
            self.expect(":", "':' and what follows the event (lambda if nothing does)")
            parts.append(self._item())
        return group(SEQUENCE, parts)

    def _item(self) -> Tree:
        if self.accept("lambda"):
            return LAMBDA
        if self.token.kind == "variable" and self.token.text != "_":
            return self._call()
        is_producer = self.token.text == "(" and self.occurs_at_this_level({","}, 1)
        if not self.accept("("):
            return self._take()
        with self.nested():
            item = self._producer() if is_producer else self._bracketed()
        self.expect(")", "an operator or ')'")
        return item

    def _bracketed(self) -> Tree:
        """Always a group, so that `(a : lambda)` is not taken for an event that needs a ':'."""
        inner = self._joined(FORK)
        return LAMBDA._replace(parts=(inner,)) if type(inner) is Take else inner

    def _producer(self) -> Take:
        take = self._take()
        self.expect(",")
        if not (self.token.kind == "number" and self.token.text.isdigit()) or self.token.text[9:]:
            raise self.unexpected("the number of consumers")
        return take._replace(consumers=int(self.advance().text))

    def _take(self) -> Take:
        line = self.token.line
        if self.token.text == "lambda":
            raise self.unexpected("an event")
        pattern: Operand = self.primary()
        return Take(pattern, self.term() if self.accept("if") else TRUE, None, line)


class Unguarded(InputError):
    """An equation can reach itself without an event."""


def validate(definition: Definition) -> None:
    for equation in definition.equations.values():
        for leaf in leaves(equation.body):
            if type(leaf) is Call:
                _check_call(definition, leaf)
        _bound_after(definition, equation.body, set(equation.parameters))
    for take in definition.ignored:
        _bound_after(definition, take, set())
    for name, pattern, condition, line in definition.types:
        known = _bound_after(definition, Take(pattern, condition, None, line), set())
        _require(definition, name, known, line)
    may_end_at_once(definition)


def _check_call(definition: Definition, call: Call) -> None:
    where = definition.at(call.line)
    if call.name not in definition.equations:
        raise unknown("equation", call.name, definition.equations, where)
    wanted = len(definition.equations[call.name].parameters)
    if len(call.args) != wanted:
        raise InputError(f"{call.name} takes {wanted} arguments, not {len(call.args)}", where)


def _bound_after(definition: Definition, tree: Tree, bound: set[Var]) -> set[Var]:
    """The variables that have a value once the tree may end, given those that had one before."""
    if isinstance(tree, Call):
        _require(definition, tree.args, bound, tree.line)
        return bound
    if isinstance(tree, Take):
        _refuse_arithmetic(definition, tree.pattern, bound, tree.line)
        return _bound_by(definition, tree.condition, bound | {*variables(tree.pattern)}, tree.line)
    if tree.operator == SEQUENCE:
        for part in tree.parts:
            bound = _bound_after(definition, part, bound)
        return bound
    after = [_bound_after(definition, part, bound) for part in tree.parts]
    return set.intersection(*after) if tree.operator == CHOICE else set.union(*after)


def _refuse_arithmetic(definition: Definition, term: Term, bound: set[Var], line: int) -> None:
    """Events are matched as written, so `ack(N + 1)` would call every `ack(2)` a violation."""
    if type(term) is Struct and (term.functor, len(term.args)) in FUNCTIONS:
        used = variables(term)
        if used and bound.issuperset(used):
            cause = f"an event cannot hold arithmetic; use a variable V, with 'if V == {term}'"
            raise InputError(cause, definition.at(line))
    for part in term.args if type(term) is Struct else term if type(term) is tuple else ():
        _refuse_arithmetic(definition, part, bound, line)


def _bound_by(definition: Definition, condition: Term, bound: set[Var], line: int) -> set[Var]:
    match condition:
        case Struct(functor="true", args=()):
            return bound
        case Struct(functor="&", args=(left, right)):
            return _bound_by(definition, right, _bound_by(definition, left, bound, line), line)
        case Struct(functor="|", args=(left, right)):
            by_left = _bound_by(definition, left, bound, line)
            return by_left & _bound_by(definition, right, bound, line)
        case Struct(functor="not", args=(inner,)):
            _bound_by(definition, inner, bound, line)
            return bound
        case Struct(functor="=" | "member" | ".member" as operator, args=(left, right)):
            if operator != "=" or not bound.issuperset(variables(left)):
                _require(definition, right, bound, line)
            return bound | {*variables(condition)}
        case Struct(functor=operator, args=(_, _)) if operator in RELATIONS[:6]:
            _require(definition, condition, bound, line)
            return bound
    cause = f"{show(condition)} is not a condition; use a comparison, =, member, &, | or not"
    raise InputError(cause, definition.at(line))


def _require(definition: Definition, term: Term, bound: set[Var], line: int) -> None:
    for variable in variables(term):
        if variable not in bound:
            cause = f"{variable} may have no value here: no earlier event or parameter binds it"
            raise InputError(cause, definition.at(line))


def may_end_at_once(definition: Definition) -> dict[str, bool]:
    """For each equation, whether it may end before any event. Raises on unguarded recursion."""
    known: dict[str, bool] = {}

    def visit(tree: Tree, path: tuple[str, ...], depth: int) -> bool:
        if isinstance(tree, Take):
            return False
        if isinstance(tree, Call):
            _check_path(definition, tree, path, depth)
            if tree.name not in known:
                body = definition.equations[tree.name].body
                known[tree.name] = visit(body, (*path, tree.name), depth + 1)
            return known[tree.name]
        parts = (visit(part, path, depth + 1) for part in tree.parts)
        if tree.operator == SEQUENCE:
            return all(parts)
        return (any if tree.operator == CHOICE else all)(list(parts))

    for name, equation in definition.equations.items():
        visit(Call(name, (), equation.line), (), 0)
    return known


def _check_path(definition: Definition, call: Call, path: tuple[str, ...], depth: int) -> None:
    where = definition.at(call.line)
    if call.name in path:
        cycle = " -> ".join((*path[path.index(call.name) :], call.name))
        raise Unguarded(f"{call.name} recurses without an event: {cycle}", where)
    if depth > MAX_NESTING:
        raise InputError(f"equations nest deeper than the limit of {MAX_NESTING}", where)
