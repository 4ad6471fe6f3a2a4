"""The belief base: facts with their annotations, and rules, newest first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cdv_bench.agentspeak.shortcuts import Selector
from cdv_bench.terms.sizes import ground_size, variables
from cdv_bench.terms.terms import ANNOTATED, TRUE, Operand, Struct, Term, has_functor
from cdv_bench.terms.unify import rename

Key = tuple[str, int]
SELF = Struct("source", (Struct("self"),), settled=1)


@dataclass(slots=True, eq=False)
class Clause:
    """A belief, or with a body a rule, which may have a shortcut to select it by."""

    head: Struct
    body: Operand = None
    select: Selector | None = None


def key_of(literal: Term) -> Key | None:
    """The functor and arity that index a literal; None if a variable stands for it."""
    if type(literal) is not Struct or literal.functor == ANNOTATED:
        return None
    if literal.functor == "::" and len(literal.args) == 2:
        inner = key_of(literal.args[1])
        return inner and ("::" + inner[0], inner[1])
    return literal.functor, len(literal.args)


def has_source(annotations: Iterable[Term]) -> bool:
    for annotation in annotations:
        if type(annotation) is Struct and annotation.functor == "source":
            return True
    return False


def sourced(literal: Struct) -> Struct:
    """The literal, with `source(self)` unless it names a source."""
    if literal.annotations and has_source(literal.annotations):
        return literal
    return Struct(literal.functor, literal.args, (*literal.annotations, SELF), literal.settled)


def told_by(literal: Struct, sender: str) -> Struct:
    """The literal with the sender as its source, and its earlier sources nested in that."""
    annotations = _source(sender)
    if literal.annotations:
        earlier = [a for a in literal.annotations if has_functor(a, "source")]
        others = (a for a in literal.annotations if a not in earlier)
        annotations = *others, annotations[0].annotated(earlier)
    return Struct(literal.functor, literal.args, annotations, literal.settled)


@lru_cache(maxsize=1024)
def _source(sender: str) -> tuple[Struct, ...]:
    return (Struct("source", (Struct(sender),), settled=1),)


def settled(literal: Struct) -> Struct:
    """An evaluated literal, marked as settled if it is ground, or else with new variables."""
    if literal.settled:
        return literal
    if not (size := ground_size(literal)):
        return rename(literal)
    return Struct(literal.functor, literal.args, literal.annotations, size)


def _has_annotations(terms: tuple[Term, ...]) -> bool:
    for term in terms:
        if type(term) is Struct:
            if term.annotations or (term.args and _has_annotations(term.args)):
                return True
        elif type(term) is tuple and _has_annotations(term):
            return True
    return False


class BeliefBase:
    """Clauses by functor and arity. A fact that is held from two sources is one clause.

    A table holds facts under their arguments. It is `irregular` if equality cannot search it,
    because of a rule or of annotations inside an argument. Tables are read backwards, since a dict
    grows at its end; an OrderedDict would hash every key again as it is read.
    """

    def __init__(self) -> None:
        self.tables: dict[Key | None, dict[Any, Clause]] = {}
        self.irregular: set[Key | None] = set()

    def __iter__(self) -> Iterator[Clause]:
        tables = self.tables.values()
        return iter([clause for table in tables for clause in reversed(table.values())])

    def candidates(self, literal: Operand) -> tuple[Clause, ...]:
        """The clauses that may unify with a literal whose bound variables are substituted."""
        key = key_of(literal)
        if key is None:
            return tuple(self)
        table = self.tables.get(key)
        if not table:
            return ()
        if key not in self.irregular and not variables(literal.args):
            return (table[literal.args],) if literal.args in table else ()
        return tuple(reversed(table.values()))

    def add(self, literal: Struct, at_end: bool = False) -> Struct | None:
        """Hold a fact. The result has the annotations that are new; None if nothing is."""
        if not literal.settled and variables(literal.args):
            self.add_rule(Clause(literal, TRUE), at_end)
            return literal
        table = self.tables.setdefault(key := key_of(literal), {})
        if _has_annotations(literal.args):
            self.irregular.add(key)
        held = table.setdefault(literal.args, clause := Clause(literal))
        if held is clause:
            if at_end:
                self.tables[key] = {literal.args: clause} | table
            return literal
        new = tuple(a for a in literal.annotations if a not in held.head.annotations)
        table[literal.args] = Clause(literal.annotated(held.head.annotations + new))
        return literal.annotated(new) if new else None

    def add_rule(self, rule: Clause, at_end: bool = False) -> None:
        table = self.tables.setdefault(key := key_of(rule.head), {})
        table[rule] = rule
        if at_end:
            self.tables[key] = {rule: rule} | table
        self.irregular.add(key)

    def remove(self, clause: Clause, annotations: tuple[Term, ...]) -> None:
        """Take annotations off a clause. Left without a source, it is no longer held."""
        table = self.tables[key_of(clause.head)]
        head = clause.head
        has_others = head.annotations != annotations
        rest = has_others and [a for a in head.annotations if a not in annotations]
        if clause.body is not None:
            del table[clause]
        elif rest and has_source(rest):
            table[head.args] = Clause(head.annotated(rest))
        else:
            del table[head.args]

    def take_own(self, like: Struct) -> Struct | None:
        """Remove the first fact of a literal's kind, if both have `source(self)` and no more."""
        key = like.functor, len(like.args)
        if (table := self.tables.get(key)) and key not in self.irregular:
            head = next(reversed(table.values())).head
            if head.annotations == like.annotations == (SELF,):
                return table.popitem()[1].head
        return None
