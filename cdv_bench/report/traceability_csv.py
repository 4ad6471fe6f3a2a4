"""traceability.csv, which an assessor opens in a spreadsheet."""

import csv
import re
from io import StringIO

from cdv_bench.check.verdict import VERDICTS
from cdv_bench.report.provenance import input_hashes
from cdv_bench.report.summary import Summary
from cdv_bench.report.traceability import TracedRow
from cdv_bench.report.wording import printable, some
from cdv_bench.specification.entries import named_apart

_MOST_NAMED = 200  # in one cell, which a spreadsheet limits to 32,767 characters
_INPUTS = "Inputs (SHA-256)"
_RESULTS = (
    "Result", "Note", "Passed", "Failed", "Inconclusive", "Not checked", "Worst margin", "Unit",
    "Worst test", "Bins", "Failed tests", "Inconclusive tests", "Passed tests", "Checked as",
)  # fmt: skip
# A spreadsheet that splits at semicolons or tabs also begins a cell after one, and on a new line.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=[ "]*[-=+@])""")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# It would show clause 5.10 as 5.1, the id 007 as 7 and SEP-1 as a date. A plain count is safe.
_CONVERTED = re.compile(
    rf"(?![1-9]\d{{0,10}}$|0$)(?=.*\d)(?:[-+\d .,:/%$€()]|e(?<=\de)|[ap]m\b|{_MONTH})++|true|false",
    re.IGNORECASE,
)


def traceability_csv(summary: Summary) -> str:
    """Every row names the run, in case it is pasted elsewhere. Only the first has the hashes."""
    specification = summary.description.specification
    carried = specification.columns if specification else []
    run = {"Bench": summary.description.name, "Campaign": summary.verdict} | summary.provenance
    hashes = [f"{digest}  {name}" for name, digest in input_hashes(summary.runs)]
    run[_INPUTS] = some(hashes, _MOST_NAMED)
    taken = {"ID", "Text", *_RESULTS, *run}
    headings = []
    for column in carried:
        headings.append(named_apart(column, taken))
        taken.add(headings[-1])
    rows: list[list[str | float | None]] = [["ID", "Text", *headings, *_RESULTS, *run]]
    for row in summary.traceability:
        cells = [row.entry.columns.get(column, "") for column in carried]
        rows.append([row.entry.id, row.entry.text, *cells, *_results(row), *run.values()])
        run[_INPUTS] = ""
    text = StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return f"\ufeff{text.getvalue()}"  # without the mark, Excel does not read it as UTF-8


def as_text(cell: str) -> str:
    """With an apostrophe before whatever a spreadsheet would compute or convert."""
    cell = printable(cell)
    return _FORMULA.sub("'", f"'{cell}" if _CONVERTED.fullmatch(cell) else cell)


def _results(row: TracedRow) -> list[str | float | None]:
    if not (tally := row.tally):
        return [row.status, row.note, *[""] * (len(_RESULTS) - 2)]
    return [
        row.status,
        row.note,
        *(tally.counts[verdict] for verdict in VERDICTS),
        tally.worst_margin,
        tally.info.unit,
        tally.worst_test,
        ", ".join(f"{bins.name} ({bins.covered} of {bins.total})" for bins in row.bins),
        *(some(row.tests[kind], _MOST_NAMED) for kind in ("failed", "inconclusive", "passed")),
        tally.info.reading,
    ]
