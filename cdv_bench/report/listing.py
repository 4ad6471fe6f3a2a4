"""A source file's lines, coloured, each with what the campaign made of it."""

from collections.abc import Sequence
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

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
    return [
        Line(
            number,
            line,
            _kind(file.coverage, number),
            _note(file.coverage, number),
            " ".join(str(index) for index, lines in enumerate(lines_of) if number in lines),
        )
        for number, line in enumerate(_coloured(file.text), 1)
    ]


def _coloured(source: str) -> list[Markup]:
    html = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.split("\n")[:-1]]


def _kind(coverage: FileCoverage, number: int) -> str:
    if number in coverage.executed:
        return "partial" if number in coverage.missing_branches else "run"
    return "missed" if number in coverage.statements else ""


def _note(coverage: FileCoverage, number: int) -> str:
    ends = coverage.missing_branches.get(number, []) if number in coverage.executed else []
    return ", ".join(
        "never returns from here" if end < 0 else f"never goes to {end}" for end in ends
    )
