"""XML that users write, as elements that know their line. Entities and deep nesting are refused."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import MAX_NESTING, read_text

# ROS reads XML with TinyXML, which allows "--" in a comment, text before the declaration, and an
# "&" that begins no entity.
_MENDED = re.compile(
    r"(<!\[CDATA\[.*?(?:]]>|\Z))|<!--.*?(?:-->|\Z)|<\?xml\s[^<>]*>|(&(?!#?\w+;))", re.DOTALL
)


class Node(Element):
    where: Where

    def error(self, cause: str) -> InputError:
        name = f" name={self.get('name')!r}" if self.get("name") else ""
        return InputError(f"<{self.tag}{name}> {cause}", self.where)

    def all(self, path: str) -> list["Node"]:
        return self.findall(path)  # type: ignore[return-value]

    def optional(self, path: str) -> "Node":
        """The first match, or an empty element, so that every look-up in it takes its default."""
        if found := self.all(path):
            return found[0]
        empty = Node(path)
        empty.where = self.where
        return empty

    def child(self, path: str) -> "Node":
        if found := self.all(path):
            return found[0]
        raise self.error(f"needs <{path}>")

    def value(self, attribute: str | None = None, default: str | None = None) -> str:
        """An attribute, or with none named the element's text, without surrounding space."""
        text = ((self.get(attribute) if attribute else self.text) or "").strip() or default
        if text is None:
            raise self.error(f"needs the attribute {attribute}" if attribute else "is empty")
        return text

    def numbers(
        self, attribute: str | None, count: int, default: Sequence[float] | None = None
    ) -> tuple[float, ...]:
        text = self.value(attribute, None if default is None else "")
        if default is not None and not text:
            return tuple(default)
        numbers = tuple(map(_number, text.split()))
        if len(numbers) != count or not all(map(math.isfinite, numbers)):
            wanted = "a number" if count == 1 else f"{count} numbers with spaces between"
            raise self.error(f"{attribute or 'text'} must be {wanted}, not {text[:80]!r}")
        return numbers

    def number(self, attribute: str | None = None, default: float | None = None) -> float:
        return self.numbers(attribute, 1, None if default is None else [default])[0]


def _number(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        return math.nan


def read_xml(path: str | Path) -> Node:
    return parse_xml(read_text(path), path)


def without_comments(text: str) -> str:
    """The same document, line for line, less its comments and declaration, with "&" escaped."""
    return _MENDED.sub(
        lambda found: "&amp;" if found[2] else found[1] or "\n" * found[0].count("\n"), text
    )


def parse_xml(text: str, file: str | Path) -> Node:
    reader = _Reader(file)
    try:
        reader.parser.Parse(without_comments(text), True)
    except expat.ExpatError as error:
        cause = f"is not well-formed XML: {expat.ErrorString(error.code)}"
        raise InputError(cause, Where(file, error.lineno)) from None
    return reader.tree.close()  # type: ignore[return-value]


class _Reader:
    def __init__(self, file: str | Path) -> None:
        self.file = file
        self.depth = 0
        self.tree = TreeBuilder(Node)
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self.start
        self.parser.EndElementHandler = self.end
        self.parser.CharacterDataHandler = self.tree.data
        self.parser.EntityDeclHandler = self.entity

    def where(self) -> Where:
        return Where(self.file, self.parser.CurrentLineNumber)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InputError(f"elements nest deeper than the limit of {MAX_NESTING}", self.where())
        self.tree.start(tag, attributes).where = self.where()  # type: ignore[attr-defined]

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.tree.end(tag)

    def entity(self, name: str, *_: object) -> None:
        raise InputError(f"declares the entity {name!r}; entities are not expanded", self.where())
