"""Requirements in the OMG's Requirements Interchange Format, plain or zipped.

A SPEC-OBJECT's values refer to attribute definitions, whose LONG-NAMEs serve as headings. Tools
agree on the names that begin with `ReqIF.`, which come from the ProSTEP implementation guide.
"""

import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element
from zipfile import BadZipFile, ZipFile

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import MAX_FILE_BYTES
from cdv_bench.core.xml_file import Node, parse_xml
from cdv_bench.specification.decoding import decoded, read_saved
from cdv_bench.specification.entries import Entry, id_heading, text_heading, tidy

_CONTENT = "CORE-CONTENT/REQ-IF-CONTENT"
_BLOCKS = {"p", "div", "br", "li", "dt", "dd", "tr", "pre", *(f"h{n}" for n in range(1, 7))}
# What XHTML puts before and after an element's text. Without them, 10<sup>3</sup> reads as 103.
_MARKS = {
    **dict.fromkeys(_BLOCKS, ("\n", "\n")),
    **dict.fromkeys(("td", "th"), (" ", " ")),
    "sup": ("^", ""),
    "sub": ("_", ""),
}


def read_reqif(path: Path) -> Iterator[tuple[Entry, Where]]:
    return _Document(parse_xml(read_saved(path), path)).entries()


def read_reqifz(path: Path) -> Iterator[tuple[Entry, Where]]:
    """Every `.reqif` in the archive. The rest of it is pictures and attachments."""
    try:
        with ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".reqif")
                and not member.filename.startswith("__MACOSX/")
            ]
            if sum(member.file_size for member in members) > MAX_FILE_BYTES:
                cause = f"unpacks to more than the limit of {MAX_FILE_BYTES / 2**20:g} MiB"
                raise InputError(cause, Where(path))
            contents = {f"{path}/{item.filename}": archive.read(item) for item in members}
    except (OSError, BadZipFile, zlib.error, RuntimeError) as error:
        raise InputError(f"cannot be read as zipped ReqIF: {error}", Where(path)) from None
    for name, data in contents.items():
        yield from _Document(parse_xml(decoded(data), name)).entries()


class _Document:
    def __init__(self, root: Node) -> None:
        for element in root.iter():
            element.tag = element.tag.rpartition(":")[2]  # tools choose their own prefixes
        if root.tag != "REQ-IF":
            raise root.error("is not ReqIF, which begins with <REQ-IF>")
        self._content = root.child(_CONTENT)
        self._identified = {
            node.value("IDENTIFIER"): node for node in root.all(".//*[@IDENTIFIER]")
        }

    def entries(self) -> Iterator[tuple[Entry, Where]]:
        """In the order of the documents' outlines, and then any object that is in none."""
        prefixes: dict[Node, str] = {}
        for document in self._content.all("SPECIFICATIONS/SPECIFICATION"):
            prefix = self._values(document).get("ReqIF.Prefix", "")
            for reference in document.all(".//SPEC-OBJECT-REF"):
                prefixes.setdefault(self._target(reference), prefix)
        for node in self._content.all("SPEC-OBJECTS/SPEC-OBJECT"):
            prefixes.setdefault(node, "")
        for node, prefix in prefixes.items():
            if entry := self._entry(node, prefix):
                yield entry, node.where

    def _entry(self, node: Node, prefix: str) -> Entry | None:
        values = self._values(node)
        if values.pop("ReqIF.ForeignDeleted", "") in ("true", "1"):
            return None
        ids = id_heading(values)
        texts = text_heading(values, ids)
        if "ReqIF.ChapterName" in values and texts in (None, "ReqIF.Name"):
            return None  # a heading
        identifier = values.pop(ids) if ids else node.value("IDENTIFIER")
        if ids == "ReqIF.ForeignID" and identifier.isdecimal():
            identifier = prefix + identifier  # DOORS shows its module's prefix before the number
        text = values.pop(texts) if texts else tidy(node.get("DESC") or node.get("LONG-NAME", ""))
        return Entry(id=identifier, text=text, columns=values)

    def _values(self, node: Node) -> dict[str, str]:
        """What is filled in, by the attribute's name, with the defaults of the node's type."""
        values = {}
        for kind in node.all("TYPE/*"):
            # A type that is missing costs only its defaults, and some tools leave one out.
            declared = self._identified.get(kind.value(default=""))
            for definition in [] if declared is None else declared.all("SPEC-ATTRIBUTES/*"):
                defaults = definition.all("DEFAULT-VALUE/*")
                values[_name(definition)] = self._value(defaults[0]) if defaults else ""
        for value in node.all("VALUES/*"):
            values[_name(self._target(value.child("DEFINITION/*")))] = self._value(value)
        return {name: text for name, text in values.items() if text}

    def _value(self, value: Node) -> str:
        if choices := value.all("VALUES/ENUM-VALUE-REF"):
            return ", ".join(_name(self._target(choice)) for choice in choices)
        return tidy(value.get("THE-VALUE") or _plain(value.optional("THE-VALUE")))

    def _target(self, reference: Node) -> Node:
        if (identifier := reference.value()) not in self._identified:
            raise reference.error(f"refers to {identifier!r}, which the file lacks")
        return self._identified[identifier]


def _name(node: Node) -> str:
    return tidy(node.get("LONG-NAME", "")) or node.value("IDENTIFIER")


def _plain(element: Element) -> str:
    """XHTML as text. Its elements break lines, and the line ends in its source do not."""
    before, after = _MARKS.get(element.tag, ("", ""))
    inner = "".join(_plain(child) + _unbroken(child.tail) for child in element)
    text = _unbroken(element.text) + inner
    is_struck = element.tag == "del" or "line-through" in element.get("style", "")
    return before + (f"[struck out: {text}]" if is_struck else text) + after


def _unbroken(text: str | None) -> str:
    return (text or "").replace("\n", " ")
