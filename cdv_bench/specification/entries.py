"""A list of requirements as it is stored, and which of a file's columns give ids and texts."""

import re
import unicodedata
from collections.abc import Container, Iterable

from pydantic import BaseModel

# Best first. "Requirement" heads the texts beside an "ID", and the ids beside a "Description".
_ID_HEADINGS = (
    "requirement id", "req id", "id", "identifier", "uid", "ReqIF.ForeignID", "object identifier",
    "key", "issue key", "requirement no", "req no", "requirement number", "ref", "reference", "no",
    "number", "req", "requirement",
)  # fmt: skip
_TEXT_HEADINGS = (
    "ReqIF.Text", "requirement text", "req text", "text", "object text", "primary text",
    "statement", "requirement", "requirement description", "description", "ReqIF.Description",
    "summary", "title", "ReqIF.Name", "name",
)  # fmt: skip


class Entry(BaseModel):
    """One requirement of the file. `columns` has its other cells that are filled, by heading."""

    id: str
    text: str
    columns: dict[str, str] = {}


class Specification(BaseModel):
    """`file` is the file's name, and `columns` its other headings that any entry fills."""

    file: str
    columns: list[str]
    entries: list[Entry]


def tidy(text: str) -> str:
    """The same for texts that differ only in spacing, or in how their accents are encoded."""
    composed = unicodedata.normalize("NFC", text).replace("\u200b", "")
    lines = (" ".join(line.split()) for line in composed.splitlines())
    return "\n".join(filter(None, lines))


def id_heading(headings: Iterable[str]) -> str | None:
    return _best(headings, _ID_HEADINGS)


def text_heading(headings: Iterable[str], of_ids: str | None) -> str | None:
    return _best((heading for heading in headings if heading != of_ids), _TEXT_HEADINGS)


def named_apart(heading: str, taken: Container[str]) -> str:
    """A heading, numbered if another column has it already."""
    name, number = heading, 1
    while name in taken:
        number += 1
        name = f"{heading} ({number})"
    return name


def _best(headings: Iterable[str], wanted: Iterable[str]) -> str | None:
    found = {_letters(heading): heading for heading in reversed(list(headings))}
    return next((found[key] for key in map(_letters, wanted) if key in found), None)


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()
