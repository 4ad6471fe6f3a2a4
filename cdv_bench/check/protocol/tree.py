"""A protocol as it is written, and how to write one out again."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from cdv_bench.core.errors import Where
from cdv_bench.terms.terms import TRUE, Operand, Struct, Term, Var, show

SEQUENCE, CHOICE, FORK = "*", "+", "|"
_TIGHTNESS = {FORK: 0, CHOICE: 1, SEQUENCE: 2}


class Take(NamedTuple):
    """One event. A producer says how many `consumers` share it; a consumer has None there."""

    pattern: Operand
    condition: Operand = TRUE
    consumers: int | None = None
    line: int = 0

    def __str__(self) -> str:
        event = guarded(self.pattern, self.condition)
        return event if self.consumers is None else f"({event}, {self.consumers})"


class Call(NamedTuple):
    name: str
    args: tuple[Operand, ...] = ()
    line: int = 0

    def __str__(self) -> str:
        return self.name + (f"({show(self.args)[1:-1]})" if self.args else "")


class Group(NamedTuple):
    """A concatenation, a choice or a fork. The prefix `a : T` is `a` concatenated with `T`."""

    operator: str
    parts: tuple["Tree", ...]

    def __str__(self) -> str:
        texts = [self._bracketed(part) for part in self.parts]
        if self.operator != SEQUENCE:
            return f" {self.operator} ".join(texts)
        joined = "".join(
            text + (" : " if type(part) is Take else " * ")
            for part, text in zip(self.parts, texts, strict=True)
        )
        return joined.removesuffix(" * ") if joined.endswith(" * ") else joined + "lambda"

    def _bracketed(self, part: "Tree") -> str:
        if type(part) is Take and self.operator != SEQUENCE:
            return f"{part} : lambda"
        looser = type(part) is Group and _TIGHTNESS[part.operator] < _TIGHTNESS[self.operator]
        return f"({part})" if looser else str(part)


Tree: TypeAlias = Take | Call | Group
LAMBDA = Group(SEQUENCE, ())


def group(operator: str, parts: "list[Tree]") -> Tree:
    """The parts joined by an operator, without needless nesting, lambdas or repeated choices."""
    flat: list[Tree] = []
    for part in parts:
        flat += part.parts if type(part) is Group and part.operator == operator else [part]
    flat = list(dict.fromkeys(flat)) if operator == CHOICE else [p for p in flat if p != LAMBDA]
    return flat[0] if len(flat) == 1 else Group(operator, tuple(flat)) if flat else LAMBDA


def leaves(tree: Tree) -> Iterator[Take | Call]:
    if isinstance(tree, Group):
        for part in tree.parts:
            yield from leaves(part)
    else:
        yield tree


def guarded(pattern: Term, condition: Term) -> str:
    return show(pattern) + ("" if condition == TRUE else f" if {show(condition)}")


class Equation(NamedTuple):
    parameters: tuple[Var, ...]
    body: Tree
    line: int = 0


class EventType(NamedTuple):
    """An event that matches `pattern`, and meets the condition, counts as `name`."""

    name: Struct
    pattern: Operand
    condition: Operand
    line: int


@dataclass(frozen=True)
class Definition:
    """A whole `.gt` file. The first equation is the protocol.

    Events that match one of `ignored`, or involve none of `only` when that is given, are not seen.
    """

    file: str
    equations: Mapping[str, Equation]
    types: tuple[EventType, ...] = ()
    ignored: tuple[Take, ...] = ()
    only: tuple[str, ...] = ()
    notes: tuple[str, ...] = field(default=(), compare=False)

    @property
    def start(self) -> str:
        return next(iter(self.equations))

    def at(self, line: int) -> Where:
        return Where(self.file, line)

    def takes(self) -> list[Take]:
        bodies = (equation.body for equation in self.equations.values())
        return [leaf for body in bodies for leaf in leaves(body) if type(leaf) is Take]

    def __str__(self) -> str:
        lines = [f"% {note}" for note in self.notes]
        for name, (parameters, body, _) in self.equations.items():
            whole = Group(SEQUENCE, (body,)) if type(body) is Take else body
            lines.append(f"{Call(name, parameters)} = {whole}.")
        lines += [f"type {t.name} = {guarded(t.pattern, t.condition)}." for t in self.types]
        lines += [f"ignore {take}." for take in self.ignored]
        lines += [f"only {', '.join(show(Struct(name)) for name in self.only)}."] * bool(self.only)
        return "\n".join(lines)
