"""A source file's lines, coloured, each with what the campaign made of it."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.c_cpp import CppLexer
from pygments.lexers.python import PythonLexer

from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.cover.source import FileCoverage
from cdv_bench.report.code import FileTally


class Line(NamedTuple):
    """`kind` is run, partial, missed or empty. `by` indexes the requirements whose tests ran it."""

    number: int
    html: Markup
    kind: str
    note: str
    by: str


def annotated(file: FileTally, requirements: Sequence[str]) -> list[Line]:
    lines_of = [file.lines_of(requirement) for requirement in requirements]
    # Only a statement's first line is measured, so the lines after it share its fate.
    starts = [0, *sorted(file.coverage.statements)]
    return [
        Line(
            number,
            line,
            _kind(file.coverage, number),
            _note(file, number),
            " ".join(str(index) for index, lines in enumerate(lines_of) if start in lines),
        )
        for number, line in enumerate(_coloured(file), 1)
        for start in [starts[bisect_right(starts, number) - 1]]
    ]


def _coloured(file: FileTally) -> list[Markup]:
    lexer = CppLexer if isinstance(file.parsed, CompiledFile) else PythonLexer
    html = highlight(file.text, lexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.split("\n")[:-1]]


def _kind(coverage: FileCoverage, number: int) -> str:
    if number in coverage.executed:
        return "partial" if number in coverage.missing_branches else "run"
    return "missed" if number in coverage.statements else ""


def _note(file: FileTally, number: int) -> str:
    coverage = file.coverage
    ends = coverage.missing_branches.get(number, []) if number in coverage.executed else []
    return ", ".join(map(file.parsed.untaken, ends))
