"""The grammar of plans, bodies and formulas, as Jason has it."""

from functools import lru_cache

from cdv_bench.agentspeak.program import BODY, PLAN, RULE, STATEMENT
from cdv_bench.core.errors import InputError, Where
from cdv_bench.terms.syntax import TermParser, token_pattern
from cdv_bench.terms.terms import (
    ANNOTATED,
    RELATIONS,
    TRUE,
    Operand,
    Struct,
    Term,
    Var,
    has_functor,
)

DEFAULT = Struct("default")
_EMPTY = Struct(BODY)
_OPERATORS = {"&", "|", "not", *RELATIONS}
_UNQUALIFIED = {"::", "true", "false", ANNOTATED, PLAN, BODY, RULE, *RELATIONS}


class PlanParser(TermParser):
    """Reads code into terms. `namespace` is the one that unprefixed literals fall into."""

    pattern = token_pattern(r"//[^\n]*", r"\.?[^\W\d]\w*(?:\.[^\W\d]\w*)*")
    namespace = DEFAULT

    def string(self, text: str) -> Term:
        return text

    def primary(self) -> Term:
        return self._code() if self.token.text == "{" else super().primary()

    def literal(self) -> Struct | Var:
        if self.accept("::"):
            return _within(self.namespace, super().literal())
        if self.peek().text != "::":
            return self.namespace if self.accept("this_ns") else super().literal()
        namespace = self.variable() if self.token.kind == "variable" else Struct(self.name())
        self.expect("::")
        literal = super().literal()
        if namespace == DEFAULT:
            return Struct("::", (DEFAULT, literal))
        return _within(namespace, literal)

    def qualified(self, formula: Term) -> Term:
        """A formula with its literals put into the current namespace."""
        if type(formula) is not Struct or "." in formula.functor:
            return formula
        if formula.functor in ("&", "|", "not"):
            return Struct(formula.functor, tuple(map(self.qualified, formula.args)))
        if formula.functor == "::" and formula.args[0] == DEFAULT:
            return formula.args[1]
        return formula if formula.functor in _UNQUALIFIED else _within(self.namespace, formula)

    def plan(self) -> Struct:
        line = self.token.line
        label = self._label()
        operator, literal = self._trigger()
        context = self.qualified(self.term()) if self.accept(":") else TRUE
        if self.token.text == "<:":
            raise InputError("goal conditions ('<:') are not supported", self.where)
        body = self.body() if self.accept("<-") else _EMPTY
        return Struct(PLAN, (label, operator, literal, context, body, str(self.file), line))

    def _label(self) -> Term:
        if not self.accept("@"):
            return ()
        return Struct("" if self.token.text == "[" else self.name(), (), self.annotations())

    def _trigger(self) -> tuple[str, Term]:
        if self.token.text == "^":
            raise InputError("plans for goal states ('^!') are not supported", self.where)
        if self.token.text not in ("+", "-"):
            raise self.unexpected("a trigger such as '+!goal' or '+belief'")
        return self.advance().text + self.accept("!", "?"), self.qualified(self.literal())

    def body(self) -> Struct:
        statements: list[Struct] = []
        with self.nested():
            while self.token.text not in (".", "}", ")", ""):
                is_block = self.token.text in ("if", "while", "for")
                statements += [self._block()] if is_block else self._parallel("|||")
                if not self.accept(";") and not is_block:
                    break
        return Struct(BODY, tuple(statements))

    def _block(self) -> Struct:
        keyword = self.advance()
        self.expect("(")
        condition = self.qualified(self.term())
        self.expect(")")
        blocks = [self._braces()]
        if keyword.text in ("if", "elif"):
            blocks.append(self._otherwise())
        operator = keyword.text.removeprefix("el")
        return Struct(STATEMENT, (operator, condition, keyword.line, *blocks))

    def _otherwise(self) -> Struct:
        if self.token.text != "elif" and not self.accept("else"):
            return _EMPTY
        with self.nested():
            chained = self.token.text in ("if", "elif")
            return Struct(BODY, (self._block(),)) if chained else self._braces()

    def _braces(self) -> Struct:
        self.expect("{")
        body = self.body()
        self.expect("}", "';' or '}'")
        return body

    def _parallel(self, operator: str) -> list[Struct]:
        line = self.token.line
        branches: list[list[Struct]] = []
        while not branches or self.accept(operator):
            branches.append(self._parallel("|&|") if operator == "|||" else self._statement())
        if len(branches) == 1:
            return branches[0]
        bodies = tuple(Struct(BODY, tuple(branch)) for branch in branches)
        return [Struct(STATEMENT, (operator, bodies, line))]

    def _statement(self) -> list[Struct]:
        line = self.token.line
        if self.token.text == "(" and self._brackets_hold_a_body():
            self.advance()
            body = self.body()
            self.expect(")", "';' or ')'")
            return list(body.args)
        operator = self._operator()
        term = self.term() if operator in ("", "?") else self._literal_or_code()
        if operator or has_functor(term, "::") or _is_formula(term):
            term = self.qualified(term)
        if not operator and term == TRUE:
            return []
        if not isinstance(term, Struct | Var):
            raise InputError("expected an action, a goal or a formula", Where(self.file, line))
        return [Struct(STATEMENT, (operator or action_kind(term), term, line))]

    def _literal_or_code(self) -> Term:
        return self._code() if self.token.text == "{" else self.literal()

    def _operator(self) -> str:
        if self.accept("+"):
            return "+" + self.accept("+", ">", "<").strip("<")
        if self.accept("-"):
            return "-" + self.accept("+", "-")
        return self.accept("!", "!!", "?")

    def _brackets_hold_a_body(self) -> bool:
        return self.occurs_at_this_level({";", "!", "!!", "?", "|&|", "|||"}, 1)

    def _code(self) -> Struct:
        """`{ ... }`: a plan, a trigger, a rule or a body."""
        self.expect("{")
        signed = self.token.text in ("+", "-") and self.peek().text not in ("+", "-")
        with self.nested():
            if self.occurs_at_this_level({":-"}, 0):
                head = self.qualified(self.literal())
                self.expect(":-")
                code = Struct(RULE, (head, self.qualified(self.term())))
            elif self.occurs_at_this_level({"@", "<-", ":"}, 0) or (
                signed and not self.occurs_at_this_level({";"}, 0)
            ):
                code = self.plan()
            else:
                code = self.body()
        self.accept(".")
        self.expect("}", "';' or '}'")
        return code


def _within(namespace: Term, literal: Struct | Var) -> Struct | Var:
    if namespace == DEFAULT:
        return literal
    if type(literal) is not Struct:
        return Struct("::", (namespace, literal))
    bare = literal.args[0] if literal.functor == ANNOTATED else literal.annotated(())
    return Struct("::", (namespace, bare), literal.annotations)


def _is_formula(term: Term) -> bool:
    return type(term) is Struct and (term.functor in _OPERATORS or term.functor == "false")


def action_kind(term: Term) -> str:
    """The operator of a statement that is written without one."""
    if type(term) is not Struct:
        return "variable"
    if _is_formula(term):
        return "formula"
    return "internal" if "." in term.functor else "action"


@lru_cache(maxsize=4096)
def parse_formula(text: str) -> Operand:
    """A literal or formula given as text from Python."""
    return PlanParser(text, Where(repr(text))).whole()
