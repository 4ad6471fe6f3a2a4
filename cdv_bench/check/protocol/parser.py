"""Reading `.gt` files."""

from pathlib import Path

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
)
from cdv_bench.check.protocol.validation import validate
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.core.syntax import TermParser
from cdv_bench.core.terms import TRUE, Operand, Struct, Var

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
            parts.append(
                self._joined(_TIGHTER[operator]) if operator in _TIGHTER else self._prefixed()
            )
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
