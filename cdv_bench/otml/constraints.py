"""The ten constraints that a pattern may put on its variables."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from cdv_bench.core.errors import unknown
from cdv_bench.core.xml_file import Node
from cdv_bench.otml.elements import check
from cdv_bench.terms.syntax import parse_term
from cdv_bench.terms.terms import Term, Var, is_atom, show, text_of
from cdv_bench.terms.unify import Bindings, match, resolve

_COMPARISONS = {"gt": operator.gt, "lt": operator.lt, "le": operator.le, "ge": operator.ge}
_JAVA_CLASSES = {
    **{"Lower": "a-z", "Upper": "A-Z", "Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9"},
    **{"XDigit": "0-9a-fA-F", "Space": r"\s", "Blank": r" \t", "Punct": r"!-/:-@\[-`{-~"},
    **{"ASCII": r"\x00-\x7f", "Graph": "!-~", "Print": " -~", "Cntrl": r"\x00-\x1f\x7f"},
}
_JAVA_TOKEN = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\p\{(\w+)\}|\\.|\(\?<(?=\w)|&&|.", re.DOTALL)


def _is_among(term: Term, items: Any) -> bool:
    return any(match(item, term) is not None for item in items)


def _is_subset(term: Any, items: Any) -> bool:
    return type(term) is tuple and all(_is_among(item, items) for item in term)


def _is_superset(term: Any, items: Any) -> bool:
    return type(term) is tuple and _is_subset(items, term)


_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "contains": lambda term, item: _is_superset(term, (item,)),
    "member": _is_among,
    "subset": _is_subset,
    "superset": _is_superset,
    "equalset": lambda term, items: _is_subset(term, items) and _is_superset(term, items),
}
NAMES = (*_COMPARISONS, "regex", *_RELATIONS)


class Constraint(NamedTuple):
    name: str
    variable: Var
    value: Any
    text: str

    def holds(self, bindings: Bindings) -> bool:
        term = resolve(self.variable, bindings)
        if self.name in _COMPARISONS:
            return isinstance(term, int | float) and _COMPARISONS[self.name](term, self.value)
        if self.name == "regex":
            return any(self.value.fullmatch(spelling) for spelling in _spellings(term))
        return _RELATIONS[self.name](term, resolve(self.value, bindings))

    def __str__(self) -> str:
        return f"{self.variable.name} {self.name} {self.text}"


def _spellings(term: Term) -> list[str]:
    """A term as ICL prints it. An atom is the same with quotes and without."""
    if not is_atom(term):
        return [show(term)]
    return [text_of(term), "'" + text_of(term).replace("'", "''") + "'"]


def read_constraint(node: Node, variables: dict[str, Var]) -> Constraint:
    """`variables` are those of its pattern, which its value may mention too."""
    check(node, ("var", "value"))
    if (name := node.value("var")) not in variables:
        raise unknown("variable of the pattern", name, variables, node.where)
    return Constraint(node.tag, variables[name], _value(node, variables), node.value("value"))


def _value(node: Node, variables: dict[str, Var]) -> Any:
    if node.tag in _COMPARISONS:
        return node.number("value")
    if node.tag == "regex":
        try:
            return re.compile(_from_java(node.attrib.get("value") or node.value("value")))
        except (re.error, OverflowError, RecursionError) as error:
            raise node.error(f"has a regular expression that cannot be read: {error}") from None
    value = parse_term(node.value("value"), node.where, dict(variables))
    if node.tag != "contains" and type(value) is not tuple:
        raise node.error(f"needs a list as its value, not {show(value)[:80]}")
    return value


def _from_java(pattern: str) -> str:
    """java.util.regex in Python's syntax. Nested and intersected classes are refused."""
    pieces, in_class = [], False
    for token in _JAVA_TOKEN.finditer(pattern):
        text, quoted, named = token[0], token[1], token[2]
        if in_class and text in ("[", "&&"):
            raise re.error("a class within a class is not supported")
        if quoted is not None:
            text = re.escape(quoted)
        elif named in _JAVA_CLASSES:
            text = _JAVA_CLASSES[named] if in_class else f"[{_JAVA_CLASSES[named]}]"
        in_class = token[0] == "[" or (in_class and token[0] != "]")
        pieces.append({"(?<": "(?P<", r"\z": r"\Z"}.get(text, text))
    return "".join(pieces)
