"""Plans compiled to Python for the common case, in which every value is ground.

A shortcut either gives the answer that `logic` would, or declines and leaves the work to it. Only
names made here go into the generated source: everything from the user's text is a constant.
"""

from collections.abc import Callable
from typing import Any

from cdv_bench.agentspeak.arithmetic import CALCULATED, EXACT, FUNCTIONS, bounded
from cdv_bench.terms.sizes import COMPOUND, ground_size, settled_size, variables
from cdv_bench.terms.terms import Operand, Struct, Term, Var
from cdv_bench.terms.unify import SCALARS, Bindings

# Each gives DECLINED where it cannot answer. See `builder` and `selector`.
Builder = Callable[[Bindings], Operand]
Selector = Callable[[object, tuple[Term, ...]], Any]

DECLINED: Any = object()
_COMPARISONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "==", "\\==": "!="}
_GLOBALS = {"Struct": Struct, "SCALARS": SCALARS, "bounded": bounded, "size": ground_size}
_MAX_DEPTH = 15  # Python refuses more than 20 nested blocks


class _Unusual(Exception):
    """The term needs the general machinery."""


class _Source:
    """The body of one function. `known` has the local that holds each variable's ground value."""

    def __init__(self, in_rule: bool = False) -> None:
        self.in_rule = in_rule  # a rule's shortcut calls no other, so recursion needs no stack
        self.names: dict[str, Any] = dict(_GLOBALS)
        self.lines: list[str] = []
        self.known: dict[Var, str] = {}
        self.depth = 2

    def constant(self, value: object) -> str:
        self.names[name := f"c{len(self.names)}"] = value
        return name

    def write(self, line: str) -> None:
        self.lines.append("  " * self.depth + line)
        self.depth += line.endswith(":")

    def function(self, parameters: str) -> Callable[..., Any]:
        errors = "(KeyError, TypeError, ArithmeticError, ValueError)"
        failed = f"  except {errors}: return {self.constant(DECLINED)}"
        text = "\n".join([f"def shortcut({parameters}):", "  try:", *self.lines, failed])
        try:
            exec(text, self.names)
        except (SyntaxError, MemoryError):  # how Python's parser refuses very deep brackets
            return declines
        return self.names["shortcut"]

    def value(self, term: Term) -> str:
        """An expression for the evaluated term."""
        if type(term) is Var:
            if term not in self.known:
                raise _Unusual
            return self.known[term]
        if type(term) is tuple:
            return "(" + "".join(self.value(item) + "," for item in term) + ")"
        if type(term) is not Struct:
            return self.constant(term)
        if (term.functor, len(term.args)) in FUNCTIONS:
            if term.functor in ("mod", "/"):
                return f"({self._arithmetic(term)})"
            return f"(n if {-EXACT} < (n := {self._arithmetic(term)}) < {EXACT} else bounded(n))"
        if not _is_plain(term):
            raise _Unusual
        if term.settled:
            return self.constant(term)
        parts = self.constant(term.functor), self.value(term.args), self.value(term.annotations)
        sizes = [f"(1 if type({v}) in SCALARS else size({v}))" for v in self._held(term)]
        return f"Struct({', '.join(parts)}, {' + '.join([str(COMPOUND), *sizes])})"

    def _held(self, term: Term) -> list[str]:
        """The locals whose values become parts of a term, with repeats."""
        if type(term) is Struct and (term.functor, len(term.args)) not in FUNCTIONS:
            term = term.args + term.annotations
        if type(term) is tuple:
            return [local for item in term for local in self._held(item)]
        return [self.known[term]] if type(term) is Var else []

    def _arithmetic(self, term: Struct) -> str:
        numbers = [f"+{self.value(arg)}" for arg in term.args]  # raises on anything else
        if term.functor in ("+", "-", "*", "/") and len(numbers) == 2:
            return f" {term.functor} ".join(numbers)
        return f"{self.constant(FUNCTIONS[term.functor, len(numbers)])}({', '.join(numbers)})"

    def match(self, pattern: Operand, value: str) -> None:
        """Go on only if a ground value matches the pattern, whose variables must be new."""
        if type(pattern) is Var and pattern not in self.known:
            self.known[pattern] = local = f"v{len(self.lines)}"
            self.write(f"{local} = {value}")
        elif type(pattern) in (int, float, str):
            self.write(f"if {value} == {self.constant(pattern)}:")
        elif _is_bare(pattern):
            shape = f"{value}.functor == {self.constant(pattern.functor)} and len({value}.args)"
            self.write(f"if type({value}) is Struct and {shape} == {len(pattern.args)}:")
            for index, arg in enumerate(pattern.args):
                self.match(arg, f"{value}.args[{index}]")
        else:
            raise _Unusual
        if self.depth > _MAX_DEPTH:
            raise _Unusual

    def bindings(self) -> str:
        pairs = (f"{self.constant(variable)}: {local}" for variable, local in self.known.items())
        return "{" + ", ".join(pairs) + "}"

    def prove(self, formula: Operand) -> None:
        """Return the bindings of the first answer, using `logic` from the first unusual part on."""
        is_conjunction = type(formula) is Struct and formula.functor == "&"
        first, rest = formula.args if is_conjunction else (formula, None)
        general = f"if agent.holds({self.constant(formula)}, b := {self.bindings()}): return b"
        lines, known, depth = list(self.lines), dict(self.known), self.depth
        try:
            self._condition(first, general)
        except _Unusual:
            self.lines, self.known, self.depth = lines, known, depth
            self.write(general)
            return
        self.write(f"return {self.bindings()}") if rest is None else self.prove(rest)

    def _condition(self, formula: Term, general: str) -> None:
        if type(formula) is not Struct or self.depth > _MAX_DEPTH:
            raise _Unusual
        match formula.functor, formula.args:
            case "true", ():
                pass
            case operator, (left, right) if operator in _COMPARISONS:
                sign = "+" if operator[0] in "<>" else ""
                sides = sign + self.value(left), sign + self.value(right)
                self.write(f"if {_COMPARISONS[operator].join(sides)}:")
            case "=", (Var() as variable, term):
                self.match(variable, self.value(term))
            case "not", (literal,):
                self._absent(literal, general)
            case _ if self._is_known(formula) and _is_bare(formula) and not self.in_rule:
                self._follows(formula)
            case _:
                self._present(formula, self._facts(formula, general))

    def _follows(self, literal: Struct) -> None:
        key, args = self.constant((literal.functor, len(literal.args))), self.value(literal.args)
        by_fact = f"{args} in beliefs.tables.get({key}, ())"
        self.write(f"if agent.proves({key}, {args}) if {key} in beliefs.irregular else {by_fact}:")

    def _facts(self, literal: Operand, general: str) -> str:
        """An expression for the arguments of a literal's facts, where it has no rules."""
        if not _is_bare(literal):
            raise _Unusual
        key = self.constant((literal.functor, len(literal.args)))
        self.write(f"if {key} in beliefs.irregular:")
        self.write(general)
        self.depth -= 1
        self.write("else:")
        return f"beliefs.tables.get({key}, ())"

    def _is_known(self, term: Term) -> bool:
        return all(variable in self.known for variable in variables(term))

    def _present(self, literal: Struct, facts: str) -> None:
        if self._is_known(literal):
            self.write(f"if {self.value(literal.args)} in {facts}:")
            return
        args = f"a{len(self.lines)}"
        for pattern in filter(self._is_known, literal.args):
            if type(pattern) in (Struct, tuple) and not settled_size((pattern,)):
                self.write(self.value(pattern))  # undefined arithmetic fails with no fact, too
        self.write(f"for {args} in [*{facts}][::-1]:")
        for index, pattern in enumerate(literal.args):
            if self._is_known(pattern):
                self.write(f"if {args}[{index}] == {self.value(pattern)}:")
            else:
                self.match(pattern, f"{args}[{index}]")

    def _absent(self, literal: Operand, general: str) -> None:
        facts, found = self._facts(literal, general), f"f{len(self.lines)}"
        known, depth = dict(self.known), self.depth
        self.write(f"{found} = False")
        self._present(literal, facts)
        self.write(f"{found} = True")
        self.known, self.depth = known, depth
        self.write(f"if not {found}:")


def _is_plain(term: Struct) -> bool:
    """Whether it is data or a belief, rather than a function, an operator or a special form."""
    name = term.functor.removeprefix("~")
    return name.isidentifier() and name not in CALCULATED and name not in ("not", "true")


def _is_bare(term: Term) -> bool:
    return type(term) is Struct and _is_plain(term) and not term.annotations


def declines(*_: object) -> object:
    return DECLINED


def builder(term: Term) -> Builder:
    """`build(bindings)`: the evaluated term if it is ground, or else DECLINED."""
    source = _Source()
    for variable in dict.fromkeys(variables(term)):
        source.match(variable, f"bindings[{source.constant(variable)}]")
        local = source.known[variable]
        source.write(f"if type({local}) not in SCALARS and not size({local}): raise KeyError")
    try:
        source.write(f"return {source.value(term)}")
    except _Unusual:
        return declines
    return source.function("bindings")


def selector(head: Operand, context: Term, in_rule: bool = False) -> Selector:
    """`select(agent, arguments)`, for ground arguments of the head's functor and arity: the
    bindings under which the context holds, None if there are none, or DECLINED."""
    source = _Source(in_rule)
    try:
        if not _is_bare(head):
            raise _Unusual
        for index, pattern in enumerate(head.args):
            source.match(pattern, f"args[{index}]")
    except _Unusual:
        return declines
    source.write("beliefs = agent.beliefs")
    source.prove(context)
    return source.function("agent, args")
