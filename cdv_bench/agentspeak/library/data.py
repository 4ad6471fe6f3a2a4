"""Internal actions on lists, strings and the kinds of term."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from cdv_bench.agentspeak.arithmetic import NUMBERS, Container, rank
from cdv_bench.agentspeak.beliefs import told_by
from cdv_bench.agentspeak.library.registry import action, bind_each, function, limited
from cdv_bench.agentspeak.parser import parse_formula
from cdv_bench.agentspeak.program import BODY, RULE
from cdv_bench.core.errors import InputError
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import (
    OPEN_LIST,
    Operand,
    Struct,
    Term,
    Var,
    has_functor,
    is_atom,
    show,
    text_of,
)
from cdv_bench.terms.unify import Bindings, match, rename, unify

# In the order in which `.type` gives them.
_KINDS: dict[str, Callable[[Operand], bool]] = {
    "number": lambda term: type(term) in NUMBERS,
    "atom": lambda term: is_atom(term) and not term.annotations and term.functor[:1] != "~",
    "literal": lambda term: type(term) is Struct and term.functor != OPEN_LIST,
    "string": lambda term: type(term) is str,
    "list": lambda term: type(term) is tuple or has_functor(term, OPEN_LIST),
    "set": lambda term: isinstance(term, Container) and term.kind == "set",
    "map": lambda term: isinstance(term, Container) and term.kind == "map",
    "structure": lambda term: type(term) is tuple or (type(term) is Struct and bool(term.args)),
    "rule": lambda term: has_functor(term, RULE),
    "plan": lambda term: has_functor(term, BODY),
    "queue": lambda term: isinstance(term, Container) and term.kind == "queue",
    "ground": lambda term: not variables(term),
    "free": lambda term: type(term) is Var,
}


def _test(name: str, test: Callable[[Term], bool]) -> None:
    action(name, pure=True)(lambda _agent, _bindings, term: test(term))


for _name in ("number", "atom", "literal", "string", "list", "ground"):
    _test("." + _name, _KINDS[_name])
_test(".structure", lambda term: type(term) in (Struct, tuple))
_test(".empty", lambda term: isinstance(term, tuple | str | Container) and not term)


@action(".type", pure=True)
def _type(_: object, bindings: Bindings, term: Term, kind: Term) -> Iterator[None]:
    return bind_each(kind, [Struct(name) for name, test in _KINDS.items() if test(term)], bindings)


def as_set(items: Iterable[Term]) -> tuple[Term, ...]:
    return tuple(sorted(dict.fromkeys(items), key=rank))


function(".length")(len)
function(".reverse")(lambda items: items[::-1])
function(".sort")(lambda items: tuple(sorted(items, key=rank)))
function(".max")(lambda items: max(items, key=rank))
function(".min")(lambda items: min(items, key=rank))
function(".union")(lambda a, b: as_set(a + b))
function(".intersection")(lambda a, b: as_set(set(a) & set(b)))
function(".difference")(lambda a, b: as_set(set(a) - set(b)))
function(".upper_case")(lambda term: text_of(term).upper())
function(".lower_case")(lambda term: text_of(term).lower())
function(".copy_term", ".rename_apart")(rename)


@function(".concat")
def _concat(*parts: Operand) -> Term:
    return sum(parts, ()) if type(parts[0]) is tuple else "".join(map(text_of, parts))


@function(".replace")
def _replace(text: Term, old: Term, new: Term) -> str:
    try:
        return re.sub(text_of(old), lambda _: text_of(new), text_of(text))
    except re.error as error:
        raise ValueError from error


@function(".delete")
def _delete(*args: Operand) -> Term:
    """By index, by a range of indices, by substring or by unification."""
    *which, items = args
    if type(which[0]) in NUMBERS:
        return items[: int(which[0])] + items[int(which[1] if which[1:] else which[0] + 1) :]
    if type(items) is str:
        return items.replace(text_of(which[0]), "")
    return tuple(item for item in items if match(which[0], item) is None)


@function(".add_annot")
def _add_annot(term: Term, annotation: Term) -> Term:
    return each_literal(term, lambda one: one.annotated((*one.annotations, annotation)))


@function(".add_nested_source")
def _add_nested_source(term: Term, source: Term) -> Term:
    return each_literal(term, lambda one: told_by(one, text_of(source)))


@function(".remove_source_annot")
def _remove_source_annot(term: Term) -> Term:
    return each_literal(
        term, lambda one: one.annotated(a for a in one.annotations if not has_functor(a, "source"))
    )


def each_literal(term: Term, change: Callable[[Struct], Struct]) -> Term:
    """Change a literal, or each of those in a list."""
    if type(term) is tuple:
        return tuple(each_literal(item, change) for item in term)
    return change(term) if type(term) is Struct else term


@action(".member", pure=True)
def _member(_: object, bindings: Bindings, item: Term, items: Term) -> Iterator[None] | bool:
    if isinstance(items, Container) and not variables(item):
        return item in items
    return bind_each(item, items if isinstance(items, tuple | Container) else (), bindings)


@action(".nth", pure=True)
def _nth(
    _: object, bindings: Bindings, index: Operand, items: Operand, item: Operand
) -> Iterator[None]:
    if type(index) is Var:
        return bind_each((index, item), enumerate(items), bindings)
    return bind_each(item, items[int(index) : int(index) + 1] if index >= 0 else (), bindings)


@action(".range", pure=True)
def _range(
    _: object, bindings: Bindings, n: Operand, low: Operand, high: Operand, by: Operand = 1
) -> object:
    values = range(int(low), int(high) + (1 if by > 0 else -1), int(by))
    return bind_each(n, values, bindings) if type(n) is Var else low <= n <= high


@action(".prefix", pure=True)
def _prefix(_: object, bindings: Bindings, part: Operand, items: Operand) -> Iterator[None]:
    return bind_each(part, (items[:n] for n in range(len(items), -1, -1)), bindings)


@action(".suffix", pure=True)
def _suffix(_: object, bindings: Bindings, part: Operand, items: Operand) -> Iterator[None]:
    return bind_each(part, (items[n:] for n in range(len(items) + 1)), bindings)


@action(".sublist", pure=True)
def _sublist(_: object, bindings: Bindings, part: Term, items: Operand) -> Iterator[None]:
    size = len(items)
    parts = (items[start:end] for start in range(size) for end in range(size, start, -1))
    return bind_each(part, chain(parts, [()]), bindings)


@action(".substring", pure=True)
def _substring(_: object, bindings: Bindings, part: Operand, whole: Term, *at: Operand) -> object:
    """`(Sub, S [, Start [, End]])`. As in Jason, a cut leaves End out, either of the first two may
    receive it, and a search gives as End the place of the last character."""
    if type(whole) is Var and at:
        part, whole = whole, part
    text, wanted = text_of(whole), text_of(part)
    if type(part) is Var:
        return unify(part, text[int(at[0]) : int(at[1]) if at[1:] else None], bindings)
    if not at:
        return wanted in text
    starts = (n for n in range(len(text)) if text.startswith(wanted, n))
    return bind_each(at, ((n, n + len(wanted) - 1)[: len(at)] for n in starts), bindings)


@action(".term2string", pure=True)
def _term2string(_: object, bindings: Bindings, term: Term, text: Term) -> bool:
    if type(term) is not Var or type(text) is not str:
        return unify(text, limited(show(term), ".term2string"), bindings)
    try:
        return unify(term, rename(parse_formula(text)), bindings)
    except InputError:
        return False
