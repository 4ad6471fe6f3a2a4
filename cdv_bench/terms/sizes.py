"""Whether a term is ground, and how large it would be if its shared parts were written out.

A term that doubles at each step takes no memory, but hashing or printing it would never end. So
its size is kept as it grows: an item counts 1, and a list or a structure COMPOUND more.
"""

from collections.abc import Mapping

from cdv_bench.core.errors import Runaway
from cdv_bench.terms.terms import Operand, Struct, Term, Var

MAX_SIZE = 10_000_000  # a term of this size can still be hashed and printed
COMPOUND = 25
_VARIABLE = 1000  # a term that has one is copied whole at each use

# Long lists lately found to be settled, by identity, so that a recursion over one does not look
# through it again at every step. Holding them keeps their ids from being reused.
_SETTLED_LISTS: dict[int, tuple[int, tuple[Operand, ...]]] = {}
_LONG, _LISTS_KEPT = 16, 32


def settled_size(items: tuple[Operand, ...]) -> int:
    """A list's size if it is known to hold no variable and nothing to evaluate, or else 0."""
    if len(items) > _LONG and id(items) in _SETTLED_LISTS:
        return _SETTLED_LISTS[id(items)][0]
    total = COMPOUND
    for item in items:
        kind = type(item)
        if kind is Struct:
            size = item.settled
        else:
            size = settled_size(item) if kind is tuple else kind is not Var
        if not size:
            return 0
        if (total := total + size) > MAX_SIZE:
            raise _too_large()
    if len(items) > _LONG:
        _remember(items, total)
    return total


def spliced(heads: tuple[Term, ...], tail: tuple[Term, ...], skip: int = 0) -> tuple[Term, ...]:
    """`heads + tail[skip:]`, remembered as settled if both are."""
    items = heads + tail[skip:]
    if len(items) > _LONG and (added := settled_size(heads)) and (size := settled_size(tail)):
        if (size := size + added - settled_size(tail[:skip])) > MAX_SIZE:
            raise _too_large()
        _remember(items, size)
    return items


def _remember(items: tuple[Term, ...], size: int) -> None:
    if len(_SETTLED_LISTS) >= _LISTS_KEPT:
        _SETTLED_LISTS.clear()
    _SETTLED_LISTS[id(items)] = size, items


def variables(term: Term, bindings: Mapping[Var, Term] | None = None) -> list[Var]:
    """The unbound variables of a term, from left to right, with repeats."""
    if type(term) is Struct and 0 < term.settled <= MAX_SIZE:
        return []
    return _survey(term, bindings)[0]


def ground_size(term: Term) -> int:
    """A term's size, or 0 if it has a variable."""
    if type(term) is Struct and 0 < term.settled <= MAX_SIZE:
        return term.settled
    found, size = _survey(term, None)
    return 0 if found else size or 1


def _survey(term: Term, bindings: Mapping[Var, Term] | None) -> tuple[list[Var], int]:
    found, pending, size = [], [term], 0
    while pending:
        part = pending.pop()
        if type(part) is Struct:
            size += part.settled or COMPOUND
            if not part.settled:
                pending += part.annotations[::-1] + part.args[::-1]
        elif type(part) is tuple:
            size += (known := settled_size(part)) or COMPOUND + len(part)
            if not known:
                pending += part[::-1]
        elif type(part) is Var:
            if bindings and part in bindings:
                pending.append(bindings[part])
            else:
                found.append(part)
                size += _VARIABLE
        if size > MAX_SIZE:
            raise _too_large()
    return found, size


def _too_large() -> Runaway:
    limits = f"{MAX_SIZE // COMPOUND:,} structures or {MAX_SIZE // _VARIABLE:,} variables"
    return Runaway(f"a term has grown past the limit of about {limits}")
