"""Which events a protocol sees, and which of its named types an event has."""

from collections.abc import Iterator
from itertools import product

from cdv_bench.agentspeak.arithmetic import NUMBERS, Failure
from cdv_bench.agentspeak.library.registry import bind_each
from cdv_bench.agentspeak.logic import Goals, Reasoner
from cdv_bench.check.protocol.tree import Definition
from cdv_bench.terms.terms import RELATIONS, TRUE, Operand, Struct, Term, Var
from cdv_bench.terms.unify import SHAPELESS, Bindings, match, rename, resolve

_ORDERS = RELATIONS[:4]


class _Conditions(Reasoner):
    def _relation(self, relation: Struct, bindings: Bindings) -> bool:
        """In Jason's order every atom is above every number, so `Price > 0` would take `free`."""
        if relation.functor in _ORDERS:
            left, right = sides = self.evaluate(relation.args, bindings)
            if (type(left) in NUMBERS) != (type(right) in NUMBERS):
                raise Failure("arithmetic", "a number is compared with something else")
            relation = Struct(relation.functor, sides)
        return super()._relation(relation, bindings)

    def call(self, action: Struct, bindings: Bindings) -> Iterator[object]:
        item, items = self.evaluate(action.args, bindings)
        return bind_each(item, items if type(items) is tuple else (), bindings)

    def _query(self, literal: Operand, rest: Goals, bindings: Bindings) -> Iterator[Goals]:
        return (rest for _ in self.call(literal, bindings))


_CONDITIONS = _Conditions()
evaluate = _CONDITIONS.evaluate


def fits(pattern: Term, condition: Term, event: Term, bindings: Bindings) -> list[Bindings]:
    """Each extension of the bindings by which an event matches. Bad arithmetic is no match."""
    found = match(pattern, event, bindings)
    if found is None or condition is TRUE:
        return [] if found is None else [found]
    try:
        return [dict(found) for _ in _CONDITIONS.solve(condition, found)]
    except Failure:
        return []


def names_in(event: Term) -> frozenset[str]:
    """The functors of a term and of its arguments. An event has all of those of its patterns."""
    if type(event) is not Struct or event.functor in SHAPELESS:
        return frozenset()
    names = [part.functor for part in (event, *event.args) if type(part) is Struct]
    return frozenset(names) - SHAPELESS


def participants(event: Term) -> tuple[Operand, ...]:
    """A message's sender and receiver; of any other event, its arguments."""
    if type(event) is not Struct:
        return (event,) if type(event) is Var else ()
    return event.args[:2] if is_message(event) else event.args


def is_message(event: Term) -> bool:
    return type(event) is Struct and event.functor == "msg" and len(event.args) == 4


class Vocabulary:
    """A definition's event types, and its rules for what is not seen."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._only = set(map(Struct, definition.only))
        self._types = [(names_in(t.pattern), t) for t in definition.types]
        self._named = {(t.name.functor, len(t.name.args)) for t in definition.types}

    def is_named(self, term: Term) -> bool:
        return type(term) is Struct and (term.functor, len(term.args)) in self._named

    def views(self, event: Term) -> tuple[Term, ...] | None:
        """The event and the named types that it has. None if the protocol does not see it."""
        if self._only and self._only.isdisjoint(participants(event)):
            return None
        views, names = [] if self.is_named(event) else [event], names_in(event)
        for needed, (name, pattern, condition, _) in self._types:
            if needed <= names:
                views += [resolve(name, found) for found in fits(pattern, condition, event, {})]
        ignored = self._definition.ignored
        if any(fits(take.pattern, take.condition, view, {}) for take in ignored for view in views):
            return None
        return tuple(dict.fromkeys(views))

    def expansions(self, pattern: Term) -> list[Operand]:
        """Patterns of the events that can match a pattern, with named types spelled out."""
        if not self.is_named(pattern):
            return [pattern]
        types = (rename((t.name, t.pattern)) for t in self._definition.types)
        matches = ((shape, match(name, pattern)) for name, shape in types)
        return [resolve(shape, found) for shape, found in matches if found is not None]

    def overlap(self, one: Term, other: Term) -> bool:
        """Whether one event could match both patterns."""
        pairs = product(self.expansions(one), self.expansions(rename(other)))
        return any(match(a, b) is not None for a, b in pairs)
