"""The fifteen mutation operators of the agent-testing literature (PIT's), as they apply to Python.

Each gives the nodes that may take the place of a site's.
"""

import ast
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial

from cdv_bench.explore.mutation.sites import Function, Site, annotated_type, is_logical

Nodes = Iterator[ast.AST]


def _both_ways(*pairs: tuple[type, type]) -> dict[type, type]:
    return {**dict(pairs), **{second: first for first, second in pairs}}


_BOUNDARIES = _both_ways((ast.Lt, ast.LtE), (ast.Gt, ast.GtE))
_NEGATIONS = _both_ways(
    (ast.Eq, ast.NotEq),
    (ast.Lt, ast.GtE),
    (ast.Gt, ast.LtE),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
)
_STEPS = _both_ways((ast.Add, ast.Sub))
_MATH: dict[type, type] = {
    **_both_ways(
        (ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.BitAnd, ast.BitOr), (ast.LShift, ast.RShift)
    ),
    **dict.fromkeys((ast.Mod, ast.FloorDiv, ast.Pow), ast.Mult),
    ast.BitXor: ast.BitAnd,
}
_EMPTY = {"str": "''", "list": "[]", "dict": "{}", "set": "set()", "tuple": "()"}
_ZERO = {"int": "0", "float": "0.0"}


def _changed(node: ast.AST, **fields: object) -> ast.AST:
    twin = copy(node)
    vars(twin).update(fields)
    return twin


def _parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _comparisons(swaps: dict[type, type], site: Site) -> Nodes:
    if isinstance(node := site.node, ast.Compare):
        for at, op in enumerate(node.ops):
            if swapped := swaps.get(type(op)):
                yield _changed(node, ops=[*node.ops[:at], swapped(), *node.ops[at + 1 :]])


def _increments(site: Site) -> Nodes:
    if isinstance(site.node, ast.AugAssign) and (swapped := _STEPS.get(type(site.node.op))):
        yield _changed(site.node, op=swapped())


def _invert_negatives(site: Site) -> Nodes:
    if isinstance(site.node, ast.UnaryOp) and isinstance(site.node.op, ast.USub):
        yield site.node.operand


def _math(site: Site) -> Nodes:
    if isinstance(site.node, ast.BinOp | ast.AugAssign) and type(site.node.op) in _MATH:
        yield _changed(site.node, op=_MATH[type(site.node.op)]())


def _negate_conditionals(site: Site) -> Nodes:
    yield from _comparisons(_NEGATIONS, site)
    node = site.node
    plain = isinstance(node, ast.expr) and not isinstance(node, ast.Compare | ast.Constant)
    if plain and site.decides and not is_logical(node):
        yield ast.UnaryOp(ast.Not(), node)  # type: ignore[arg-type]


def _returned_type(site: Site) -> str | None:
    """None unless the site returns a value. An annotation outranks the look of the value."""
    if not isinstance(site.node, ast.Return) or (value := site.node.value) is None:
        return None
    declared = annotated_type(next(node for node in site.ancestors() if isinstance(node, Function)))
    return declared if declared in (*_EMPTY, *_ZERO, "bool") else site.type_of(value)


def _returns(values: dict[str, str], site: Site) -> Nodes:
    if (kind := _returned_type(site)) in values:
        yield ast.Return(_parsed(values[kind]))


def _null_returns(site: Site) -> Nodes:
    if _returned_type(site) not in (None, *_EMPTY, *_ZERO, "bool"):
        yield ast.Return(ast.Constant(None))


def _remove_conditionals(site: Site) -> Nodes:
    """As in bytecode, what the condition calls or assigns is still done."""
    node = site.node
    if not site.is_test or not isinstance(node, ast.expr) or isinstance(node, ast.Constant):
        return
    acts = any(isinstance(part, ast.Call | ast.NamedExpr | ast.Await) for part in ast.walk(node))
    for forced in (False,) if isinstance(site.above, ast.While) else (True, False):
        constant = ast.Constant(forced)
        yield ast.BoolOp(ast.Or() if forced else ast.And(), [node, constant]) if acts else constant


def _switch(site: Site) -> Nodes:
    """The default does what the first case did, and every other case what the default did."""
    if not isinstance(site.node, ast.Match):
        return
    cases, last = site.node.cases, site.node.cases[-1]
    if not (isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard):
        cases = [*cases, ast.match_case(ast.MatchAs(), None, [ast.Pass()])]
    swapped = [_changed(case, body=cases[-1].body) for case in cases[:-1]]
    yield _changed(site.node, cases=[*swapped, _changed(cases[-1], body=cases[0].body)])


def _void_calls(site: Site) -> Nodes:
    match site.node:
        case ast.Expr(ast.Call() | ast.Await(ast.Call())):
            yield ast.Pass()


def _non_void_calls(site: Site) -> Nodes:
    """Constructors are left alone: removing them is another operator."""
    node = site.node
    if not isinstance(node, ast.Call) or isinstance(site.above, ast.Expr | ast.Await):
        return
    callee = ast.unparse(node.func).rpartition(".")[2].lstrip("_")
    if callee[:1].isupper() or callee == "super":
        return
    ordered = any(type(op) in _BOUNDARIES for op in getattr(site.above, "ops", ()))
    numeric = ordered or isinstance(site.above, ast.BinOp | ast.AugAssign)
    kind = site.type_of(node) or ("bool" if site.decides else "int" if numeric else "")
    yield _parsed({**_ZERO, "bool": "False"}.get(kind, "None"))


def _inline_constants(site: Site) -> Nodes:
    match site.node:
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant(0 if value == 1 else value + 1)
        case ast.Constant(float(value)):
            yield ast.Constant(0.0 if value in (1.0, 2.0) else 1.0)


# Where two operators give the same mutant, it counts for the earlier.
OPERATORS: dict[str, Callable[[Site], Nodes]] = {
    "conditionals_boundary": partial(_comparisons, _BOUNDARIES),
    "increments": _increments,
    "invert_negatives": _invert_negatives,
    "math": _math,
    "negate_conditionals": _negate_conditionals,
    "empty_returns": partial(_returns, _EMPTY),
    "false_returns": partial(_returns, {"bool": "False"}),
    "true_returns": partial(_returns, {"bool": "True"}),
    "null_returns": _null_returns,
    "primitive_returns": partial(_returns, _ZERO),
    "remove_conditionals": _remove_conditionals,
    "switch": _switch,
    "void_method_calls": _void_calls,
    "non_void_method_calls": _non_void_calls,
    "inline_constants": _inline_constants,
}
