"""Code with two kinds of counters in it: one that ends runaway loops, and one that saves runs.

A mutant behaves as the original does until it is reached with values for which the two differ. So
one run of the original, noting where that happens, rules out every other mutant for that test.
"""

import ast
import builtins
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType
from typing import Any, get_args

from cdv_bench.explore.mutation.mutants import Mutant, mutants_of

_NAME = "__cdv_meter__"
_ORDERINGS = {"Lt": operator.lt, "LtE": operator.le, "Gt": operator.gt, "GtE": operator.ge}
# A mutant may loop this many times more than the original did in its longest test.
_LOOP_FACTOR, _LOOP_ALLOWANCE = 20, 200_000

Loop = ast.While | ast.For | ast.AsyncFor
Key = tuple[str, int]  # a mutant's file and index


class RunawayError(Exception):
    """Raised inside a loop that has gone on for too long."""


class Meter:
    """What instrumented code reports to.

    `original_turns` is how often the original went round its loops. A mutant that goes round far
    more often, while `progress()` stays the same, has run away.
    """

    def __init__(self, original_turns: int | None = None, progress: Callable[[], object] = int):
        self.differing: set[Key] = set()
        self.reach = self.differing.update  # it runs at most expressions, so it is no Python call
        self.turns = 0
        self.ran_away = False
        self._limit = (
            None if original_turns is None else _LOOP_ALLOWANCE + _LOOP_FACTOR * original_turns
        )
        self._progress = progress
        self._last: object = None

    def install(self) -> None:
        """As a builtin, since the code must find it without an import or a global of its own."""
        setattr(builtins, _NAME, self)

    @contextmanager
    def installed(self) -> Iterator["Meter"]:
        self.install()
        try:
            yield self
        finally:
            Meter().install()  # objects of the mutant may be finalised later

    def turn(self) -> None:
        self.turns += 1
        if self._limit and (self.ran_away or not self.turns % self._limit):
            before, self._last = self._last, self._progress()
            self.ran_away |= before == self._last
            if self.ran_away:
                raise RunawayError("this loop does not end")

    def force(self, key: Key, forced: bool, value: object) -> bool:
        if (truth := bool(value)) != forced:
            self.differing.add(key)
        return truth

    def order(self, key: Key, name: str, left: Any, right: Any) -> Any:
        """Moving a boundary matters only between equal numbers, NumPy's and its arrays' too."""
        if _may_tie(left, right):
            self.differing.add(key)
        return _ORDERINGS[name](left, right)


def _may_tie(left: Any, right: Any) -> bool:
    if type(left) is float is type(right):
        return left == right
    if not all(isinstance(side, int | float) or hasattr(side, "dtype") for side in (left, right)):
        return True
    equal = left == right
    return bool(equal.any() if hasattr(equal, "any") else equal)


def metered(file: str, text: str) -> CodeType:
    """A module's code, with each turn of a loop counted."""
    return _compiled(file, ast.parse(text))


def guarded(file: str, text: str) -> CodeType:
    """An unchanged module, in whose loops a mutant of another may be caught.

    Its `for` loops are not counted: they seldom run away, and may be where the time goes.
    """
    return _compiled(file, ast.parse(text), (ast.While,))


def probed(file: str, text: str) -> CodeType:
    """The original, metered, and noting each mutant that could have behaved differently."""
    mutants = mutants_of.__wrapped__(file, text)  # a tree of our own, since it is rewritten
    if not mutants:
        return metered(file, text)
    *_, module = mutants[0].site.ancestors()
    return _compiled(file, _Probes(mutants).visit(module))


def _compiled(
    file: str, module: ast.Module, loops: tuple[type[Loop], ...] = get_args(Loop)
) -> CodeType:
    for node in list(ast.walk(module)):
        if isinstance(node, loops):
            node.body.insert(0, _at(node.body[0], ast.Expr(_call("turn"))))
    return compile(ast.fix_missing_locations(module), file, "exec", dont_inherit=True)


def _at(original: Any, added: Any) -> Any:
    """Added code stands on the original's first line, so that it covers no line of its own."""
    added.lineno = added.end_lineno = original.lineno
    added.col_offset = added.end_col_offset = original.col_offset
    return added


def _call(method: str, *arguments: Any) -> ast.expr:
    nodes = [given if isinstance(given, ast.expr) else ast.Constant(given) for given in arguments]
    return ast.Call(ast.Attribute(ast.Name(_NAME, ast.Load()), method, ast.Load()), nodes, [])


class _Probes(ast.NodeTransformer):
    def __init__(self, mutants: Sequence[Mutant]) -> None:
        self._at: dict[ast.AST, list[Mutant]] = {}
        for mutant in mutants:
            self._at.setdefault(mutant.site.node, []).append(mutant)

    def visit(self, node: ast.AST) -> Any:
        probe: Any = self.generic_visit(node)
        reached: list[Key] = []
        for mutant in self._at.get(node, ()):
            key = mutant.file, mutant.index
            if mutant.operator == "conditionals_boundary" and len(getattr(node, "ops", ())) == 1:
                sides = probe.left, *probe.comparators
                probe = _at(node, _call("order", key, type(probe.ops[0]).__name__, *sides))
            elif mutant.operator == "remove_conditionals":
                forced: Any = getattr(mutant.replacement, "values", [mutant.replacement])[-1]
                probe = _at(node, _call("force", key, forced.value, probe))
            else:
                reached.append(key)
        if not reached:
            return probe
        note = _call("reach", frozenset(reached))  # which keeps its members' hashes
        if isinstance(node, ast.stmt):
            return [_at(node, ast.Expr(note)), probe]
        return _at(node, ast.BoolOp(ast.Or(), [note, probe]))
