"""A file's mutants, each an edit of its text that is made only in memory."""

import ast
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import unified_diff
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from random import Random
from typing import Any

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.explore.mutation.operators import OPERATORS
from cdv_bench.explore.mutation.sites import Site, sites

_COMPOUND = ast.BinOp | ast.BoolOp | ast.Compare | ast.UnaryOp | ast.IfExp | ast.NamedExpr
_OPERAND_FIELDS = ("left", "right", "operand", "values", "comparators", "func")
_EXCERPT = 70  # characters of code in an id. Users' marks name ids, so this must not change


@dataclass(frozen=True, eq=False)
class Mutant:
    """`index` counts through its file's mutants. `id` has no line number, so it outlives edits."""

    file: str
    index: int
    id: str
    operator: str
    site: Site = field(repr=False)
    replacement: ast.AST = field(repr=False)
    original: bytes = field(repr=False)
    edit: tuple[int, int, str] = field(repr=False)  # byte offsets, and what goes between them

    @property
    def line(self) -> int:
        return self.site.node.lineno  # type: ignore[attr-defined]

    @property
    def text(self) -> str:
        """The whole mutated file."""
        start, end, text = self.edit
        return self.original[:start].decode() + text + self.original[end:].decode()

    @property
    def diff(self) -> list[str]:
        before, after = self.original.decode().split("\n"), self.text.split("\n")
        return list(unified_diff(before, after, lineterm="", n=1))[2:]


@lru_cache(maxsize=256)
def mutants_of(file: str, text: str) -> tuple[Mutant, ...]:
    """In the order of the source. `text` has newlines for line ends."""
    source, named, found = text.encode(), Counter[str](), list[Mutant]()
    starts = [0, *accumulate(len(line) + 1 for line in source.split(b"\n"))]
    for site, operator, replacement in _changes(_parsed(file, text)):
        before, after = _excerpts(ast.unparse(site.node), ast.unparse(replacement))
        named[name := f"{Path(file).name}:{site.scope}: {before} -> {after}"] += 1
        name += f" #{named[name]}" if named[name] > 1 else ""
        edit = _edit(site, replacement, source, starts)
        found.append(Mutant(file, len(found), name, operator, site, replacement, source, edit))
    return tuple(found)


def choose(
    sources: Mapping[str, str],
    files: Sequence[str] = (),
    operators: Sequence[str] = (),
    sample: int | None = None,
    seed: int = 0,
    names: Sequence[str] = (),
    survivors: Sequence[str] = (),
) -> list[Mutant]:
    """The mutants of these files, by these operators, or a sample of them. By default, all.

    `names` are ids or parts of ids, and each must fit a mutant. `survivors` are whole ids, some of
    which an edit may have done away with since. Together they leave out every other mutant.
    """
    for operator in operators:
        if operator not in OPERATORS:
            raise unknown("operator", operator, OPERATORS)
    wanted = dict.fromkeys(path for name in files for path in _named(name, sources)) or sources
    mutants = [mutant for file in wanted for mutant in mutants_of(file, sources[file])]
    mutants = [mutant for mutant in mutants if mutant.operator in (operators or OPERATORS)]
    if not mutants:
        raise InputError("there is nothing to mutate in the chosen files with these operators")
    if names or survivors:
        mutants = _picked(mutants, names, survivors)
    kept = Random(seed).sample(range(len(mutants)), min(sample or len(mutants), len(mutants)))
    return [mutants[at] for at in sorted(kept)]


def compact(name: str) -> str:
    """An id as it is compared: spacing does not matter."""
    return "".join(name.split())


def _picked(mutants: list[Mutant], names: Sequence[str], survivors: Sequence[str]) -> list[Mutant]:
    ids = {compact(mutant.id) for mutant in mutants}
    picked = ids.intersection(map(compact, survivors))
    for name in names:
        part = compact(name)
        # A whole id is also a part of its repeats, which end in #2 and so on.
        if not (fitting := {part} & ids or {whole for whole in ids if part and part in whole}):
            cause = f"no chosen mutant has {name!r} in its id; ids look like {mutants[0].id!r}"
            raise InputError(cause)
        picked |= fitting
    if not picked:
        raise InputError("none of the earlier survivors is among the chosen mutants")
    return [mutant for mutant in mutants if compact(mutant.id) in picked]


def _named(name: str, sources: Mapping[str, str]) -> list[str]:
    file = Path(name).resolve()
    paths = [path for path in sources if Path(path) == file or Path(path).match(name or "/")]
    if not paths:
        raise unknown("file of the controller", name, {Path(path).name for path in sources})
    return paths


def _parsed(file: str, text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError as error:
        raise InputError(f"SyntaxError: {error.msg}", Where(file, error.lineno)) from None


def _changes(module: ast.Module) -> Iterator[tuple[Site, str, ast.AST]]:
    seen: set[tuple[ast.AST, str]] = set()
    for site in sites(module):
        for operator, replacements in OPERATORS.items():
            for replacement in replacements(site):
                change = _essence(site.node, replacement)
                if change not in seen and change[1] != ast.dump(change[0]):
                    seen.add(change)
                    yield site, operator, replacement


def _essence(node: ast.AST, replacement: ast.AST) -> tuple[ast.AST, str]:
    """What is really replaced: `return f()` to `return None` is also `f()` to `None`."""
    if isinstance(node, ast.Return) and node.value and isinstance(replacement, ast.Return):
        return _essence(node.value, replacement.value or replacement)
    return node, ast.dump(replacement)


def _excerpts(*texts: str) -> Iterator[str]:
    for text in (" ".join(text.split()) for text in texts):
        half = _EXCERPT // 2
        yield text if len(text) <= _EXCERPT else f"{text[:half]}...{text[-half:]}"


def _edit(
    site: Site, replacement: ast.AST, source: bytes, starts: list[int]
) -> tuple[int, int, str]:
    node: Any = site.node
    line = starts[node.lineno - 1]
    start, end = line + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset
    text = ast.unparse(replacement).replace("\n", "\n" + source[line:start].decode())
    bracketed = source[start - 1 : start] + source[end : end + 1] == b"()"
    if _needs_brackets(site, replacement) and not bracketed:
        text = f"({text})"
    return start, end, text


def _needs_brackets(site: Site, replacement: ast.AST) -> bool:
    accessed = isinstance(site.above, ast.Attribute | ast.Subscript) and site.field == "value"
    same_kind = type(replacement) is type(site.node) is ast.Compare
    operand = site.field in _OPERAND_FIELDS or isinstance(site.above, ast.Starred | ast.Await)
    return accessed or (operand and isinstance(replacement, _COMPOUND) and not same_kind)
