"""Which way each condition of the controller's Python went, when, and how nearly the other way.

The source is compiled again with a call in place of each comparison, and around each other value
that a branch tests. Operands are evaluated as often and in the same order, on the same lines.
"""

import ast
import builtins
import operator
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from math import inf
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel

_PROBES = "__cdv_conditions__"  # a builtin, so that the code needs no import or global of its own
_OPERATORS: dict[type[ast.cmpop], Callable[[Any, Any], Any]] = {
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne},
}
_TRUTHS = frozenset({bool, np.bool_})
_NUMBERS = frozenset({int, float, np.float64, np.float32, np.int64, np.int32})
_MOST_ONSETS = 16  # kept of one outcome: some conditions change at every reading
_READS_BYTECODE = "numba"  # it compiles a function's bytecode, and would refuse the calls

Node = TypeVar("Node", bound=ast.AST)


class Outcome(BaseModel):
    """One way that a condition went in one test. Times are in simulated seconds.

    It did so `count` times, in `spells` unbroken runs, the first few of which began at `onsets`.
    `gap` is the least difference between the two numbers compared, and `gap_at` its time; the gap
    is None where no numbers were compared.
    """

    count: int
    spells: int
    onsets: list[float]
    gap: float | None = None
    gap_at: float = 0.0


class Condition(BaseModel):
    """The test at a `line` and `column` of a `file`. An outcome that it never had is None."""

    file: str
    line: int
    column: int
    true: Outcome | None = None
    false: Outcome | None = None


class _Site(NamedTuple):
    file: str
    line: int
    column: int
    compare: Callable[[Any, Any], Any]


class Instrumented:
    """`code` for each of the controller's files, which may be run while `recording`."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._sites: list[_Site] = []
        self.code = {file: self._compiled(file) for file in files}

    @contextmanager
    def recording(self, now: Callable[[], float]) -> Iterator[dict[int, Condition]]:
        """Afterwards the dict has each condition that was tested, by a number that it keeps."""
        probes = [_Probe(site, now) for site in self._sites]
        # They stay installed, since an object of the controller's may be finalised later.
        setattr(builtins, _PROBES, probes)
        tested: dict[int, Condition] = {}
        yield tested
        tested |= {number: probe.condition() for number, probe in enumerate(probes) if probe.last}

    def _compiled(self, file: Path) -> CodeType:
        tree = ast.parse(text := file.read_bytes(), str(file))
        if _READS_BYTECODE.encode() not in text:
            tree = _Rewriter(str(file), self._sites).visit(tree)
        return compile(tree, str(file), "exec", dont_inherit=True)


class _Tally:
    __slots__ = ("count", "gap", "gap_at", "onsets", "spells")

    def __init__(self) -> None:
        self.count = self.spells = 0
        self.gap, self.gap_at = inf, 0.0
        self.onsets: list[float] = []

    def outcome(self) -> Outcome | None:
        if not self.count:
            return None
        gap = self.gap if self.gap < inf else None
        return Outcome(
            count=self.count, spells=self.spells, onsets=self.onsets, gap=gap, gap_at=self.gap_at
        )


class _Probe:
    """What one site calls. The usual case makes no further call: it runs at every reading."""

    __slots__ = ("_compare", "_false", "_middle", "_now", "_site", "_true", "last")

    def __init__(self, site: _Site, now: Callable[[], float]) -> None:
        self._site, self._compare, self._now = site, site.compare, now
        self._true, self._false = _Tally(), _Tally()
        self.last: _Tally | None = None
        self._middle: object = None

    def test(self, value: object) -> bool:
        tally = self._true if value else self._false
        tally.count += 1
        if tally is not self.last:
            self._turn(tally)
        return tally is self._true

    def compare(self, left: Any, right: Any) -> Any:
        outcome = self._compare(left, right)
        if type(outcome) in _TRUTHS:
            tally = self._true if outcome else self._false
            tally.count += 1
            if tally is not self.last:
                self._turn(tally)
            if type(left) is float and type(right) is float:
                gap = left - right if left > right else right - left
            else:
                gap = _gap(left, right)
            if gap < tally.gap:
                tally.gap, tally.gap_at = gap, self._now()
        return outcome

    def link(self, left: object, right: object) -> object:
        """`a < b < c` becomes `link(a, b) and compare(middle(), c)`, so `b` is evaluated once."""
        if outcome := self.compare(left, right):
            self._middle = right
            return True
        return outcome

    def middle(self) -> object:
        middle, self._middle = self._middle, None
        return middle

    def condition(self) -> Condition:
        file, line, column, _ = self._site
        true, false = self._true.outcome(), self._false.outcome()
        return Condition(file=file, line=line, column=column, true=true, false=false)

    def _turn(self, tally: _Tally) -> None:
        self.last = tally
        tally.spells += 1
        if tally.spells <= _MOST_ONSETS:
            tally.onsets.append(self._now())


def _gap(left: Any, right: Any) -> float:
    """Of two numbers, or two of rclpy's times or durations in seconds. Otherwise infinite."""
    if type(left) in _NUMBERS and type(right) in _NUMBERS:
        try:
            return abs(float(left) - float(right))
        except OverflowError:
            return inf
    if type(left) is type(right) and type(left).__module__ in ("rclpy.time", "rclpy.duration"):
        return abs(left.nanoseconds - right.nanoseconds) / 1e9
    return inf


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, sites: list[_Site]) -> None:
        self._file, self._sites = file, sites
        self._probes: set[ast.AST] = set()

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.If | ast.While | ast.IfExp | ast.Assert):
            node.test = self._tested(node.test)
        elif isinstance(node, ast.comprehension):
            node.ifs = list(map(self._tested, node.ifs))
        elif isinstance(node, ast.Compare) and all(type(op) in _OPERATORS for op in node.ops):
            return self._compared(node)
        return node

    def _tested(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            node.values = list(map(self._tested, node.values))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._tested(node.operand)
        elif node not in self._probes and not isinstance(node, ast.Constant):
            return self._call(self._site(node, operator.eq), "test", node, [node])
        return node

    def _compared(self, node: ast.Compare) -> ast.expr:
        links: list[ast.expr] = []
        operands = pairwise([node.left, *node.comparators])
        for op, (left, right) in zip(node.ops, operands, strict=True):
            if links:
                left = self._call(len(self._sites) - 1, "middle", node, [])
            number = self._site(right if links else node, _OPERATORS[type(op)])
            method = "compare" if len(links) == len(node.ops) - 1 else "link"
            links.append(self._call(number, method, node, [left, right]))
        return _at(node, ast.BoolOp(ast.And(), links)) if len(links) > 1 else links[0]

    def _site(self, node: ast.expr, compare: Callable[[Any, Any], Any]) -> int:
        self._sites.append(_Site(self._file, node.lineno, node.col_offset, compare))
        return len(self._sites) - 1

    def _call(self, number: int, method: str, node: ast.expr, given: list[ast.expr]) -> ast.expr:
        table, index = _at(node, ast.Name(_PROBES, ast.Load())), _at(node, ast.Constant(number))
        probe = _at(node, ast.Subscript(table, index, ast.Load()))
        call = _at(node, ast.Call(_at(node, ast.Attribute(probe, method, ast.Load())), given, []))
        self._probes.add(call)
        return call


def _at(original: ast.expr, added: Node) -> Node:
    """On one line: Python would put a method's call on the last line of its attribute."""
    for start, end in (("lineno", "end_lineno"), ("col_offset", "end_col_offset")):
        setattr(added, start, getattr(original, start))
        setattr(added, end, getattr(original, start))
    return added
