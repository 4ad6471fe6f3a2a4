"""What remains of a protocol. Equal states are one object, so they compare by identity."""

from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any
from weakref import WeakValueDictionary

from cdv_bench.check.protocol.events import evaluate
from cdv_bench.check.protocol.tree import CHOICE, FORK, SEQUENCE, Take
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import TRUE
from cdv_bench.terms.unify import Bindings, resolve

END, TAKE, CALL, SCOPE = "end", "take", "call", "scope"
_MEASURES = attrgetter("depth", "width", "open", "may_end")


class State:
    """`label` is a Take, a call's (name, arguments, may end), or a choice's branch bits.

    A sequence has two parts, of which the first is no sequence. A scope is one use of an equation
    that has variables yet to bind; `open` says that a state has such variables outside any scope.
    `width` counts the places where the next event has to be tried.
    """

    __slots__ = ("__weakref__", "depth", "kind", "label", "may_end", "open", "parts", "width")

    def __init__(self, kind: str, label: Any, parts: tuple["State", ...]) -> None:
        self.kind, self.label, self.parts = kind, label, parts
        if not parts:
            self.depth, self.width = 0, 1
            self.open = kind != END and bool(variables(label[:2]))
            self.may_end: bool = kind == END or (kind == CALL and label[2])
            return
        depths, widths, opens, endings = zip(*map(_MEASURES, parts), strict=True)
        in_order = kind == SEQUENCE
        self.depth = max(depths[0] + 1, depths[1]) if in_order else max(depths) + 1
        self.width = widths[0] if in_order and not endings[0] else sum(widths)
        self.open = kind != SCOPE and any(opens)
        self.may_end = any(endings) if kind == CHOICE else all(endings)


_INTERNED: WeakValueDictionary[object, State] = WeakValueDictionary()


def state(kind: str, label: Any = None, parts: tuple[State, ...] = ()) -> State:
    key = kind, label, parts
    found = _INTERNED.get(key)
    if found is None:
        found = _INTERNED[key] = State(kind, label, parts)
    return found


ENDED = state(END)


def spine(sequence: State) -> Iterator[tuple[State, State]]:
    """Each member of a sequence, with what follows it."""
    while sequence.kind == SEQUENCE:
        first, sequence = sequence.parts
        yield first, sequence
    yield sequence, ENDED


def followed(first: State, rest: State) -> State:
    if rest is ENDED or first is ENDED:
        return first if rest is ENDED else rest
    if first.kind != SEQUENCE:
        return state(SEQUENCE, None, (first, rest))
    for member, _ in reversed(list(spine(first))):
        rest = state(SEQUENCE, None, (member, rest))
    return rest


def forked(branches: Iterable[State]) -> State:
    """Branches are sorted, so that the order in which they moved leaves no trace."""
    flat: list[State] = []
    for branch in branches:
        flat += branch.parts if branch.kind in (FORK, END) else (branch,)
    if len(flat) < 2:
        return flat[0] if flat else ENDED
    return state(FORK, None, tuple(sorted(flat, key=id)))


def scoped(body: State) -> State:
    """Closes a state's variables off. What follows the last of them stays outside, so that
    recursion in that place does not nest."""
    if not body.open:
        return body
    members, body = _open_prefix(body)
    inside, outside = (body, ENDED) if body.open else (ENDED, body)
    for member in reversed(members):
        inside = followed(member, inside)
    return followed(state(SCOPE, None, (inside,)), outside) if inside.open else outside


def substituted(old: State, bindings: Bindings) -> State:
    if not old.open or not bindings:
        return old
    if old.kind == TAKE:
        pattern, condition, *others = old.label
        condition = condition if condition is TRUE else resolve(condition, bindings)
        return state(TAKE, Take(resolve(pattern, bindings), condition, *others))
    if old.kind == CALL:
        name, args, may_end = old.label
        return state(CALL, (name, evaluate(args, bindings), may_end))
    if old.kind == SEQUENCE:
        members, rest = _open_prefix(old)
        after = substituted(rest, bindings)
        for member in reversed(members):
            after = followed(substituted(member, bindings), after)
        return after
    parts = tuple(substituted(part, bindings) for part in old.parts)
    return forked(parts) if old.kind == FORK else state(CHOICE, old.label, parts)


def _open_prefix(rest: State) -> tuple[list[State], State]:
    """A sequence's members for as long as variables lie ahead, and what follows them."""
    members = []
    while rest.open and rest.kind == SEQUENCE:
        members.append(rest.parts[0])
        rest = rest.parts[1]
    return members, rest
