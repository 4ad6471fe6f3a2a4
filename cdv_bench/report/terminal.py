"""The terminal's view. Text is never read as markup, and never carries a control sequence."""

import os
from collections.abc import Iterable

from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table as RichTable
from rich.text import Text

from cdv_bench.report.blocks import Block, Listing, Table, Tone
from cdv_bench.report.diff import Comparison
from cdv_bench.report.overview import overview
from cdv_bench.report.summary import Summary
from cdv_bench.report.wording import in_a_line, printable

_STYLES = {"": "", "good": "green", "warn": "yellow", "bad": "bold red"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """After `| head`, Rich would exit with 1, which reads as a failed requirement."""
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), self.file.fileno())
        self.quiet = True


def show(summary: Summary, verbose: bool = False) -> None:
    """The verdict comes last, where the eye is when a command ends."""
    show_blocks(overview(summary, brief=not verbose))
    for line in summary.unshown.lines():
        say(line, "warn")
    say(in_a_line(summary.facts))
    for problem in summary.problems:
        say(problem, "bad")
    for caution in summary.cautions:
        say(caution, "warn")
    say(f"{summary.description.name}: {summary.verdict.upper()}", summary.tone)
    say(f"Report: {summary.folder / 'report.html'}")


def show_comparison(comparison: Comparison) -> None:
    show_blocks(comparison.tables())
    for caution in comparison.cautions:
        say(caution, "warn")
    say(*comparison.verdict)


def say(text: str, tone: Tone = "") -> None:
    """One line, unbroken, so that a command or a path in it can be copied."""
    _Console().print(_text(text, _STYLES[tone]), soft_wrap=True)


def show_blocks(blocks: Iterable[Block]) -> None:
    console = _Console()
    for block in blocks:
        if isinstance(block, Table):
            console.print(_text(block.title, "bold"), _table(block), "", sep="\n")
        elif isinstance(block, Listing):
            console.print(_listing(block), soft_wrap=True)


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _listing(listing: Listing) -> Text:
    lines = [*listing.lines, *filter(None, [listing.command])]
    body = _text("".join(f"  {line}\n" for line in lines))
    return Text.assemble(_text(listing.title, "bold"), "\n", body)


def _table(table: Table) -> RichTable:
    drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True, header_style="")
    drawn.expand = table.clipped is not None  # or Rich ignores the clipped column's ratio
    cells = table.cells
    for index, name in enumerate(table.columns):
        if name == table.clipped:
            drawn.add_column(_text(name), no_wrap=True, overflow="ellipsis", ratio=1)
            continue
        lines = [line for row in cells for line in row[index].text.split("\n")]
        number = name in table.numbers
        heading = [name] if table.clipped else name.split()
        narrowest = max(map(len, [*heading, *lines, ""])) if number else None
        justify: JustifyMethod = "right" if number else "left"
        drawn.add_column(_text(name), justify=justify, overflow="fold", width=narrowest)
    for row in cells:
        drawn.add_row(*(_text(cell.text, _STYLES[cell.tone]) for cell in row))
    return drawn
