"""First-order terms, shared by AgentSpeak, protocol files and OTML scripts.

A term is a number, a string (`str`), a list (`tuple`), a `Var` or a `Struct`. An atom is a
`Struct` without arguments.
"""

import re
from collections.abc import Iterable, Mapping, Set
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from cdv_bench.core.trace import Event

Term: TypeAlias = "int | float | str | tuple[Term, ...] | Var | Struct"
# A term that its reader takes to be of one kind because of where it stands, such as a plan's body
# or the list that an internal action is given. Only a run can tell whether it is.
Operand: TypeAlias = Any

# Functors of the forms that have a syntax of their own.
OPEN_LIST = "[|]"  # [a, b | T]: the arguments are (a, b) and T
ANNOTATED = "[ ]"  # X[a]: the argument is X
OTHERS = "[|"  # p[a | T]: the last annotation, whose argument is T

RELATIONS = ("<", "<=", ">", ">=", "==", "\\==", "=", "=..")
_INFIX = {"|", "&", "+", "-", "*", "/", "div", "mod", "**", *RELATIONS}
_BARE = re.compile(r"(?!(not|div|mod)\Z)~?\.?[a-z]\w*(\.[a-z]\w*)*", re.ASCII)
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class Var:
    """A variable. Two are the same only if they are one object; the name is for printing."""

    __slots__ = ("name",)

    def __init__(self, name: str = "_") -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


class Struct:
    """`functor(args)[annotations]`, never changed once made. `~p` has the functor `~p`.

    `settled` is 0, or else its size, which promises that its parts hold no variable and nothing
    to evaluate, to save looking.
    """

    __slots__ = ("annotations", "args", "functor", "settled")

    def __init__(
        self,
        functor: str,
        args: tuple[Operand, ...] = (),
        annotations: tuple[Operand, ...] = (),
        settled: int = 0,
    ) -> None:
        self.functor = functor
        self.args = args
        self.annotations = annotations
        self.settled = settled or not (args or annotations or "." in functor)  # as in math.pi

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Struct
            and self.functor == other.functor
            and self.args == other.args
            and len(self.annotations) == len(other.annotations)
            and (
                self.annotations == other.annotations
                or set(self.annotations) == set(other.annotations)
            )
        )

    def __hash__(self) -> int:
        return hash((self.functor, self.args))

    def __repr__(self) -> str:
        return _show_struct(self) + _show_annotations(self.annotations)

    def annotated(self, annotations: Iterable[Term]) -> "Struct":
        """The same literal with these annotations instead of its own."""
        return Struct(self.functor, self.args, tuple(dict.fromkeys(annotations)))


TRUE = Struct("true")
FALSE = Struct("false")
NONE = Struct("none")


def is_atom(term: Term) -> bool:
    return type(term) is Struct and not term.args


def has_functor(term: Term, functor: str) -> bool:
    return type(term) is Struct and term.functor == functor


def show(term: Term) -> str:
    """A term as text that parses back to it."""
    if isinstance(term, tuple):
        return f"[{_show_all(term)}]"
    if isinstance(term, str):
        return f'"{term.translate(_ESCAPES)}"'
    if isinstance(term, float) and term.is_integer() and abs(term) < 1e15:
        return str(int(term))
    return repr(term)


def text_of(term: Term) -> str:
    """A term for people to read: a string or an atom loses its quotes."""
    if type(term) is Struct and not term.args and not term.annotations:
        return term.functor
    return term if isinstance(term, str) else show(term)


def _show_all(terms: Iterable[Term]) -> str:
    return ",".join(map(show, terms))


def _show_struct(term: Struct) -> str:
    functor, args = term.functor, term.args
    match functor, args:
        case "[|]", (tuple() as items, tail):
            return f"[{_show_all(items)}|{show(tail)}]"
        case "[ ]", (variable,):
            return show(variable)
        case "::", (namespace, literal):
            return f"{show(namespace)}::{show(literal)}"
        case "not" | "-", (operand,):
            return f"({functor} {show(operand)})"
        case _, (left, right) if functor in _INFIX:
            return f"({show(left)} {functor} {show(right)})"
    name = functor if _BARE.fullmatch(functor) else "'" + functor.replace("'", "''") + "'"
    return f"{name}({_show_all(args)})" if args else name


def _show_annotations(annotations: tuple[Operand, ...]) -> str:
    if annotations and has_functor(annotations[-1], OTHERS):
        return f"[{_show_all(annotations[:-1])}|{show(annotations[-1].args[0])}]"
    return show(annotations) if annotations else ""


def to_term(value: Any) -> Term:
    """A plain value as a term: text is an atom, and a dict a list of `key(value)` in key order."""
    if isinstance(value, str):
        return Struct(value)
    if isinstance(value, bool) or value is None:
        return NONE if value is None else TRUE if value else FALSE
    if hasattr(value, "tolist"):
        return to_term(value.tolist())
    if isinstance(value, int | float | Struct | Var):
        return value
    if isinstance(value, Mapping):
        return tuple(Struct(str(key), (to_term(value[key]),)) for key in sorted(value))
    if isinstance(value, Set):
        return tuple(sorted(map(to_term, value), key=show))
    return tuple(map(to_term, value)) if isinstance(value, Iterable) else Struct(str(value))


def to_value(term: Term) -> Any:
    """The reverse of `to_term`. A structure that stands for no plain value stays as it is."""
    if isinstance(term, tuple):
        fields = [item for item in term if type(item) is Struct and len(item.args) == 1]
        if term and len(fields) == len(term):
            return {field.functor: to_value(field.args[0]) for field in fields}
        return [to_value(item) for item in term]
    if type(term) is Struct and not term.args:
        return {"true": True, "false": False, "none": None}.get(term.functor, term.functor)
    return term


def message_term(sender: str, receiver: str, performative: str, content: Term) -> Struct:
    return Struct("msg", (Struct(sender), Struct(receiver), Struct(performative), content))


def event_term(event: "Event") -> Struct:
    """`msg(Sender, Receiver, Name, Content)`: the event's name stands as the performative."""
    return message_term(event.sender, event.receiver, event.name, to_term(event.value))
