"""A summary for a pull request, in GitHub's Markdown."""

import re
from collections.abc import Iterable

from cdv_bench.report.blocks import Block, Cell, Listing, Table
from cdv_bench.report.overview import overview
from cdv_bench.report.provenance import inputs_table
from cdv_bench.report.summary import DISCLAIMER, Summary
from cdv_bench.report.wording import in_a_line, printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])|^[-+=#]")
_MENTION = re.compile(r"(?<=[@#])(?=\w)")


def markdown(summary: Summary) -> str:
    heading = f"{summary.description.name}: {summary.verdict}"
    blocks = [*overview(summary), *summary.unshown.blocks()]
    body = document(heading, [*summary.problems, *summary.cautions], blocks)
    facts = _text(in_a_line(summary.facts))
    return f"{body}\n{facts}\n\n{_provenance(summary)}\n\n{DISCLAIMER}\n"


def _provenance(summary: Summary) -> str:
    facts = "\n".join(f"- {label}: {_text(value)}" for label, value in summary.provenance.items())
    if not (inputs := inputs_table(summary.runs)).rows:
        return facts
    return f"{facts}\n\n<details><summary>Inputs</summary>\n\n{_table(inputs)}\n\n</details>"


def document(heading: str, points: Iterable[str], blocks: Iterable[Block]) -> str:
    parts = [f"## {_text(heading)}", "\n".join(f"- {_text(point)}" for point in points)]
    for block in blocks:
        if isinstance(block, Table | Listing):
            parts.append(f"### {_text(block.title)}")
            parts.append(_table(block) if isinstance(block, Table) else _listing(block))
    return "\n\n".join(filter(None, parts)) + "\n"


def _text(text: str) -> str:
    """A zero-width space keeps `@name` and `#1` from notifying anyone."""
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text))
    return _MENTION.sub("\u200b", escaped).replace("\n", "<br>")


def _cell(cell: Cell) -> str:
    return f"**{_text(cell.text)}**" if cell.tone == "bad" else _text(cell.text)


def _table(table: Table) -> str:
    rule = ["--:" if name in table.numbers else "---" for name in table.columns]
    rows = [map(_text, table.columns), rule, *(map(_cell, row) for row in table.cells)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _listing(listing: Listing) -> str:
    if listing.note:
        return _text(listing.note)
    text = printable("\n".join([*listing.lines, listing.command]).rstrip())
    fence = "```" + max(re.findall("`+", text), key=len, default="")
    return f"{fence}{'diff' if listing.diff else 'text'}\n{text}\n{fence}" if text else ""
