"""The belief base: facts with their annotations, and rules, newest first."""

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

from cdv_bench.agentspeak.program import Clause, Key, key_of
from cdv_bench.core.terms import TRUE, Struct, has_functor
from cdv_bench.core.unify import variables

SELF = Struct("source", (Struct("self"),))


def has_source(literal: Struct) -> bool:
    return any(has_functor(annotation, "source") for annotation in literal.annotations)


def sourced(literal: Struct) -> Struct:
    """The literal, with `source(self)` unless it names a source."""
    if literal.annotations and has_source(literal):
        return literal
    return Struct(literal.functor, literal.args, (*literal.annotations, SELF))


def told_by(literal: Struct, sender: str) -> Struct:
    """The literal with the sender as its source, and its earlier sources nested in that."""
    earlier = tuple(a for a in literal.annotations if has_functor(a, "source"))
    others = (a for a in literal.annotations if a not in earlier)
    source = Struct("source", (Struct(sender),), earlier)
    return Struct(literal.functor, literal.args, (*others, source))


class BeliefBase:
    """Clauses by functor and arity. A fact that is held from two sources is one clause."""

    def __init__(self) -> None:
        self._tables: dict[Key | None, OrderedDict[Any, Clause]] = {}
        self._with_rules: set[Key | None] = set()

    def __iter__(self) -> Iterator[Clause]:
        return iter([clause for table in self._tables.values() for clause in table.values()])

    def candidates(self, literal: Any) -> tuple[Clause, ...]:
        """The clauses that may unify with a literal whose bound variables are substituted."""
        key = key_of(literal)
        if key is None:
            return tuple(self)
        table = self._tables.get(key)
        if not table:
            return ()
        if len(table) > 4 and key not in self._with_rules and not variables(literal.args):
            return (table[literal.args],) if literal.args in table else ()
        return tuple(table.values())

    def add(self, literal: Struct, at_end: bool = False) -> Struct | None:
        """Hold a fact. The result has the annotations that are new; None if nothing is."""
        if literal.args and variables(literal.args):
            self.add_rule(Clause(literal, TRUE), at_end)
            return literal
        table = self._table(literal)
        if (held := table.get(literal.args)) is None:
            table[literal.args] = Clause(literal)
            table.move_to_end(literal.args, at_end)
            return literal
        new = tuple(a for a in literal.annotations if a not in held.head.annotations)
        table[literal.args] = Clause(literal.annotated(held.head.annotations + new))
        return literal.annotated(new) if new else None

    def add_rule(self, rule: Clause, at_end: bool = False) -> None:
        table = self._table(rule.head)
        table[rule] = rule
        table.move_to_end(rule, at_end)
        self._with_rules.add(key_of(rule.head))

    def remove(self, clause: Clause, annotations: tuple[Any, ...]) -> None:
        """Take annotations off a clause. Left without a source, it is no longer held."""
        table = self._table(clause.head)
        rest = clause.head.annotated(a for a in clause.head.annotations if a not in annotations)
        if clause.body is not None:
            del table[clause]
        elif has_source(rest):
            table[rest.args] = Clause(rest)
        else:
            del table[rest.args]

    def _table(self, literal: Struct) -> OrderedDict[Any, Clause]:
        key = key_of(literal)
        if key not in self._tables:
            self._tables[key] = OrderedDict()
        return self._tables[key]
