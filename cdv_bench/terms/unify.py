"""Unification of terms, with Jason's rule for annotations.

Bindings are a dict that only grows at its end, so it is its own trail: `undo` cuts it back.
"""

from collections.abc import Iterator

from cdv_bench.terms.sizes import settled_size, spliced, variables
from cdv_bench.terms.terms import (
    ANNOTATED,
    OPEN_LIST,
    OTHERS,
    Operand,
    Struct,
    Term,
    Var,
    has_functor,
)

Bindings = dict[Var, Operand]

SCALARS = frozenset((int, float, str))
SHAPELESS = frozenset((ANNOTATED, OPEN_LIST))  # these unify with terms of another shape


def match(pattern: Term, term: Term, bindings: Bindings | None = None) -> Bindings | None:
    """The bindings extended so that the two unify, or None. Those given are left as they are."""
    extended = dict(bindings or {})
    return extended if _unify(pattern, term, extended) else None


def unify(pattern: Term, term: Term, bindings: Bindings) -> bool:
    """Extend the bindings in place, or leave them alone and return False.

    The pattern's annotations must be a subset of the term's.
    """
    mark = len(bindings)
    if _unify(pattern, term, bindings):
        return True
    undo(bindings, mark)
    return False


def undo(bindings: Bindings, mark: int) -> None:
    """Forget what was bound since there were `mark` bindings."""
    while len(bindings) > mark:
        bindings.popitem()


def follow(term: Term, bindings: Bindings) -> Term:
    """A variable's value, without looking inside it."""
    while type(term) is Var and term in bindings:
        term = bindings[term]
    return term


def value_of(term: Term, bindings: Bindings) -> Term:
    """As `follow`, for a caller that will copy the value: one that is too large is an error."""
    while type(term) is Var and term in bindings:
        term = bindings[term]
    if type(term) is tuple or (type(term) is Struct and not term.settled):
        variables(term, bindings)
    return term


def _unify(a: Operand, b: Operand, bindings: Bindings) -> bool:
    while type(a) is Var and a in bindings:
        a = bindings[a]
    while type(b) is Var and b in bindings:
        b = bindings[b]
    if a is b:
        return True
    if type(a) is Var:
        return _bind(a, b, bindings)
    if type(b) is Var:
        return _bind(b, a, bindings)
    if type(a) is Struct:
        if type(b) is not Struct or a.functor == OPEN_LIST:
            return _unify_unlike(a, b, bindings)
        if a.functor != b.functor:
            unlike = a.functor in SHAPELESS or b.functor in SHAPELESS
            return unlike and _unify_unlike(a, b, bindings)
        if a.args and not unify_each(a.args, b.args, bindings):
            return False
        return len(a.args) == len(b.args) and (not a.annotations or _is_subset(a, b, bindings))
    if type(a) is tuple and type(b) is tuple:
        return unify_each(a, b, bindings)
    return _unify_unlike(a, b, bindings) if type(b) is Struct else a == b


def unify_each(these: tuple[Term, ...], those: tuple[Term, ...], bindings: Bindings) -> bool:
    """Unify pair by pair. After a failure the caller undoes what was bound."""
    if len(these) != len(those):
        return False
    for a, b in zip(these, those):  # noqa: SIM110, B905 (the hot path)
        if not _unify(a, b, bindings):
            return False
    return True


def _bind(variable: Var, value: Term, bindings: Bindings) -> bool:
    if type(value) not in SCALARS and variable in variables(value, bindings):
        return False
    bindings[variable] = value
    return True


def _unify_unlike(a: Operand, b: Operand, bindings: Bindings) -> bool:
    """Open lists and annotated variables, which unify with terms of another shape."""
    if has_functor(a, ANNOTATED):
        bare = b.annotated(()) if type(b) is Struct else None
        return bool(bare) and _unify(a.args[0], bare, bindings) and _is_subset(a, b, bindings)
    if has_functor(b, ANNOTATED):
        return type(a) is Struct and _unify_unlike(b, a, bindings)
    if has_functor(a, OPEN_LIST):
        return _unify_open(a, b, bindings)
    return has_functor(b, OPEN_LIST) and _unify_open(b, a, bindings)


def _unify_open(a: Struct, b: Operand, bindings: Bindings) -> bool:
    heads, tail = a.args
    if has_functor(b, OPEN_LIST):
        n = min(len(heads), len(b.args[0]))
        rests = open_list(heads[n:], tail), open_list(b.args[0][n:], b.args[1])
        return unify_each(heads[:n], b.args[0][:n], bindings) and _unify(*rests, bindings)
    if type(b) is not tuple or not unify_each(heads, b[: len(heads)], bindings):
        return False
    return _unify(tail, spliced((), b, len(heads)), bindings)


def open_list(items: tuple[Operand, ...], tail: Operand) -> Term:
    """`[items | tail]` in its simplest form."""
    if type(tail) is tuple:
        return spliced(items, tail)
    if has_functor(tail, OPEN_LIST):
        return Struct(OPEN_LIST, (items + tail.args[0], tail.args[1]))
    return Struct(OPEN_LIST, (items, tail)) if items else tail


def _is_subset(a: Struct, b: Struct, bindings: Bindings) -> bool:
    return any(True for _ in subsets(a.annotations, b.annotations, bindings))


def subsets(
    wanted: tuple[Operand, ...], held: tuple[Operand, ...], bindings: Bindings
) -> Iterator[None]:
    """Bind, in turn, each way in which every wanted annotation unifies with a held one."""
    mark = len(bindings)
    if not wanted:
        yield None
    elif has_functor(wanted[0], OTHERS):
        if _unify(wanted[0].args[0], held, bindings):
            yield None
    else:
        for index, annotation in enumerate(held):
            if _unify(wanted[0], annotation, bindings):
                yield from subsets(wanted[1:], held[:index] + held[index + 1 :], bindings)
            undo(bindings, mark)


def resolve(term: Term, bindings: Bindings) -> Operand:
    """The term with every bound variable replaced by its value."""
    if type(term) is Var:
        term = value_of(term, bindings)
    if type(term) is tuple:
        return term if settled_size(term) else tuple([resolve(item, bindings) for item in term])
    if type(term) is Struct and not term.settled:
        annotations = term.annotations and resolve(term.annotations, bindings)
        return rebuild(term.functor, resolve(term.args, bindings), annotations)
    return term


def rebuild(functor: str, args: tuple[Operand, ...], annotations: tuple[Operand, ...]) -> Term:
    """A structure whose parts were substituted, closed up where a special form now has a value."""
    if functor == OPEN_LIST:
        return open_list(*args)
    if annotations and has_functor(last := annotations[-1], OTHERS) and type(last.args[0]) is tuple:
        annotations = annotations[:-1] + last.args[0]
    if functor == ANNOTATED and type(args[0]) is Struct:
        return args[0].annotated(args[0].annotations + annotations)
    return Struct(functor, args, annotations)


def rename(term: Term) -> Operand:
    """A copy of the term that shares no variable with any other."""
    if type(term) is Struct and term.settled:
        return term
    free = variables(term)
    return resolve(term, {variable: Var(variable.name) for variable in free}) if free else term
