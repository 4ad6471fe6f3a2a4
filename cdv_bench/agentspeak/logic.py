"""Logical consequence: which bindings make a formula follow from the beliefs."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cdv_bench.agentspeak.arithmetic import CALCULATED, NUMBERS, Failure, calculate, rank
from cdv_bench.agentspeak.beliefs import BeliefBase, Clause, Key
from cdv_bench.agentspeak.program import BODY, PLAN, RULE
from cdv_bench.agentspeak.shortcuts import DECLINED
from cdv_bench.core.errors import Runaway
from cdv_bench.terms.sizes import settled_size
from cdv_bench.terms.terms import ANNOTATED, RELATIONS, Operand, Struct, Term, Var, show, text_of
from cdv_bench.terms.unify import (
    SHAPELESS,
    Bindings,
    follow,
    rebuild,
    rename,
    resolve,
    subsets,
    undo,
    unify,
    unify_each,
    value_of,
)

MAX_INFERENCES = 1_000_000  # a query that would never end is refused
MAX_PROOF_DEPTH = 100_000  # each open step holds a kilobyte
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RELATIONS = frozenset(RELATIONS)
_CODE = (PLAN, BODY, RULE)

# What remains to be proved: None, or (formula, what remains after it).
Goals = tuple[Operand, Any] | None


class Reasoner:
    """Answers queries. A subclass supplies the internal actions, as `call`."""

    def __init__(self) -> None:
        self.beliefs = BeliefBase()
        self.functions: Mapping[str, Callable[[Struct, Bindings], Operand]] = {}

    def call(self, action: Struct, bindings: Bindings) -> Iterator[object]:
        """Bind each answer of an internal action in turn."""
        raise NotImplementedError

    def evaluate(self, term: Operand, bindings: Bindings) -> Operand:
        """The term with variables substituted and arithmetic done."""
        if type(term) is Var:
            term = value_of(term, bindings)
        if type(term) is tuple:
            return term if settled_size(term) else tuple([self.evaluate(x, bindings) for x in term])
        if type(term) is not Struct:
            return term
        functor = term.functor
        if functor in self.functions:
            return self.functions[functor](term, bindings)
        if not term.settled:
            if functor in _CODE:
                return resolve(term, bindings)
            args = tuple([self.evaluate(arg, bindings) for arg in term.args])
            annotations = term.annotations and self.evaluate(term.annotations, bindings)
            term = rebuild(functor, args, annotations)
            if functor not in SHAPELESS:
                term.settled = settled_size(args + annotations)
        return calculate(term) if functor in CALCULATED else term

    def holds(self, formula: Term, bindings: Bindings) -> bool:
        """Bind the first answer, or leave the bindings alone and return False."""
        if type(formula) is Struct:
            if formula.functor in _RELATIONS:
                return self._relation(formula, bindings)
            if formula.functor == "true":
                return True
        for _ in self.solve(formula, bindings):
            return True
        return False

    def proves(self, key: Key, args: tuple[Term, ...]) -> bool:
        """Whether a ground literal follows from a table that has rules."""
        for clause in [*self.beliefs.tables[key].values()][::-1]:
            answer = clause.select(self, args) if clause.select else DECLINED
            if answer is DECLINED:
                return self.holds(Struct(key[0], args), {})
            if answer is not None:
                return True
        return False

    def solve(self, formula: Term, bindings: Bindings) -> Iterator[None]:
        """Bind each answer in turn, depth first. Rules may recurse without using Python's stack."""
        choices = [(self._expand(formula, None, bindings), len(bindings))]
        for _ in range(MAX_INFERENCES):
            alternatives, mark = choices[-1]
            if len(bindings) > mark:
                undo(bindings, mark)
            goals = next(alternatives, False)
            if goals is None:
                yield None
            elif goals:
                if len(choices) > MAX_PROOF_DEPTH:
                    cause = f"recurses deeper than the limit of {MAX_PROOF_DEPTH:,} steps"
                    raise Runaway(f"the query {show(formula)} {cause}")
                choices.append((self._expand(goals[0], goals[1], bindings), len(bindings)))  # type: ignore[index]
            elif choices.pop() and not choices:
                undo(bindings, mark)
                return
        raise Runaway(f"the query {show(formula)} took over {MAX_INFERENCES:,} inferences")

    def _expand(self, formula: Term, rest: Goals, bindings: Bindings) -> Iterator[Goals]:
        """What remains to be proved after each way of taking one step on a formula."""
        formula = follow(formula, bindings)
        if type(formula) is not Struct:
            return self._query(formula, rest, bindings) if type(formula) is Var else iter(())
        functor, args = formula.functor, formula.args
        if functor == "&" and len(args) == 2:
            return self._expand(args[0], (args[1], rest), bindings)
        if functor == "|":
            return iter([(side, rest) for side in args])
        if functor == "not" and args:
            mark = len(bindings)
            proved = self.holds(args[0], bindings)
            undo(bindings, mark)
            return iter(() if proved else (rest,))
        if functor in _RELATIONS or functor == "true":
            return self._test(formula, rest, bindings)
        if "." in functor:
            return (rest for _ in self.call(formula, bindings))
        return self._query(formula, rest, bindings)

    def _test(self, formula: Struct, rest: Goals, bindings: Bindings) -> Iterator[Goals]:
        if self.holds(formula, bindings):
            yield rest

    def _query(self, literal: Term, rest: Goals, bindings: Bindings) -> Iterator[Goals]:
        literal, mark = self.evaluate(literal, bindings), len(bindings)
        if type(literal) is not Struct and type(literal) is not Var:
            return
        for clause in self.beliefs.candidates(literal):
            head, body = clause.head, clause.body
            if body is not None:
                head, body = rename((head, body))
            for _ in unifiers(literal, head, bindings):
                yield rest if body is None else (body, rest)
            undo(bindings, mark)

    def _relation(self, relation: Struct, bindings: Bindings) -> bool:
        if len(relation.args) != 2:
            return False
        left = self.evaluate(relation.args[0], bindings)
        right = self.evaluate(relation.args[1], bindings)
        if compare := _ORDERS.get(relation.functor):
            numeric = type(left) in NUMBERS and type(right) in NUMBERS
            return compare(left, right) if numeric else compare(rank(left), rank(right))
        if relation.functor == "=":
            return unify(left, right, bindings)
        if relation.functor == "=..":
            return _take_apart(left, right, bindings)
        return (left == right) == (relation.functor == "==")

    def matching(self, literal: Term, bindings: Bindings) -> Iterator[Clause]:
        """Each fact that unifies with an evaluated literal, with the bindings made meanwhile."""
        mark = len(bindings)
        for clause in self.beliefs.candidates(literal):
            is_fact = clause.body is None or clause.body == Struct("true")
            if is_fact and unify(literal, clause.head, bindings):
                yield clause
                undo(bindings, mark)

    def rule_function(self, keys: Mapping[Key, str]) -> Callable[[Struct, Bindings], Term]:
        """A function whose value is the last argument of a predicate."""

        def function(term: Struct, bindings: Bindings) -> Operand:
            result, answer = Var(), dict(bindings)
            predicate = keys.get((term.functor, len(term.args)))
            if not predicate or not self.holds(Struct(predicate, (*term.args, result)), answer):
                raise Failure("arithmetic", f"{resolve(term, bindings)} has no value")
            return self.evaluate(result, answer)

        return function


def unifiers(
    literal: Operand, belief: Struct, bindings: Bindings
) -> Iterator[None] | tuple[None, ...]:
    """Bind each way in which a literal unifies with a belief. The caller undoes the last."""
    if type(literal) is Var:
        return (None,) if unify(literal, belief, bindings) else ()
    if literal.functor == ANNOTATED:
        fits = unify(literal.args[0], belief.annotated(()), bindings)
    else:
        fits = literal.functor == belief.functor and unify_each(literal.args, belief.args, bindings)
    if fits and literal.annotations:
        return subsets(literal.annotations, belief.annotations, bindings)
    return (None,) if fits else ()


def _take_apart(literal: Term, parts: Term, bindings: Bindings) -> bool:
    """`p(a)[b] =.. [p, [a], [b]]`, either way round; a namespace may come first."""
    if type(literal) is Struct:
        whole = (Struct("default"), Struct(literal.functor), literal.args, literal.annotations)
        lacks_namespace = type(parts) is tuple and len(parts) == 3
        return unify(parts, whole[1:] if lacks_namespace else whole, bindings)
    match parts:
        case (*_, functor, tuple() as args, tuple() as annotations):
            return unify(literal, Struct(text_of(functor), args, annotations), bindings)
    raise Failure("wrong_arguments", "'=..' needs a literal, or [functor, [terms], [annotations]]")
