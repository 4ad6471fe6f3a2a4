"""Requirements in CSV, as spreadsheets save it and as people type it."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where
from cdv_bench.specification.decoding import read_saved
from cdv_bench.specification.entries import Entry, id_heading, named_apart, text_heading, tidy

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 100  # rows: room for a title block and a revision history
_MOST_COLUMNS = 16_384  # as in a spreadsheet


class _Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    ids: str
    texts: str


def read_csv(path: Path) -> Iterator[tuple[Entry, Where]]:
    """A row that may be a requirement is never dropped: it is an entry, or an error."""
    text = read_saved(path)
    header = _find_header(text, path)
    headings: dict[str, None] = {}
    for number, cell in enumerate(header.cells, 1):
        headings[named_apart(" ".join(cell.split()) or f"Column {number}", headings)] = None
    for line, cells in _rows(text, header.separator, path):
        if line <= header.line or cells == header.cells or _is_remark(cells):
            continue
        where = Where(path, line)
        if len(cells) > len(headings):
            cause = f"the row has {len(cells)} cells, and the header names {len(headings)}"
            advice = f"Name every column, and quote any text that holds {header.separator!r}"
            raise InputError(f"{cause}. {advice}", where)
        filled = {name: cell for name, cell in zip_longest(headings, cells) if cell}
        if header.ids not in filled:
            cause = f"the row has nothing under {header.ids!r}. Give it an id, or delete it"
            raise InputError(cause, where)
        identifier, wording = filled.pop(header.ids), filled.pop(header.texts, "")
        if wording or filled or _may_be_id(identifier):
            yield Entry(id=identifier, text=wording, columns=filled), where


def _find_header(text: str, path: Path) -> _Header:
    """The first row that names ids and texts. Whatever splits it so is the file's separator."""
    found = []
    for separator in _SEPARATORS:
        with suppress(InputError):  # the wrong separator makes quotes look misplaced
            for line, cells in islice(_rows(text, separator, path), _HEADER_WITHIN):
                names = [" ".join(cell.split()) for cell in cells]
                if (ids := id_heading(names)) and (texts := text_heading(names, ids)):
                    found.append(_Header(line, separator, cells, ids, texts))
                    break
    if not found:
        cause = "no row names the columns. Head the ids with 'ID' and the texts with 'Text'"
        raise InputError(cause, Where(path, 1))
    return min(found, key=lambda header: header.line)


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its first line and without its trailing empty cells."""
    # Reading strictly keeps an unclosed quote from swallowing rows, but forbids padded quotes.
    padded = rf'(?<![^{separator}\n])[ \xa0]*+("(?:[^"]|"")*+")[ \xa0]*'
    reader = csv.reader(StringIO(re.sub(padded, r"\1", text)), delimiter=separator, strict=True)
    line = 1
    try:
        for row in reader:
            cells = [tidy(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if len(cells) > _MOST_COLUMNS:
                raise InputError(f"has over {_MOST_COLUMNS:,} columns", Where(path, line))
            if cells:
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"the row is not CSV ({error}). Is a quote unclosed, or not doubled in a text?"
        raise InputError(cause, Where(path, line)) from None


def _is_remark(cells: list[str]) -> bool:
    return len(cells) == 1 and cells[0].startswith("# ")


def _may_be_id(lone_cell: str) -> bool:
    """Alone in its row, `R7` or `REQ 7` awaits its text, while `2 Safety` heads a section."""
    return bool(re.fullmatch(r"(\S+ )?\S*\d\S*", lone_cell))
