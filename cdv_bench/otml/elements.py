"""The checks that every element of a script or an index gets."""

from collections.abc import Collection
from math import isfinite

from cdv_bench.core.errors import unknown
from cdv_bench.core.xml_file import Node

# Not the manual's: on the top element they say what the file is run against.
SYSTEM = ("bench", "controller", "attach", "world", "set", "node", "scenario", "seed", "draws")


def check(
    node: Node, attributes: Collection[str] = (), children: Collection[str] = (), text: bool = False
) -> None:
    """A misspelt name must not pass in silence, as it would weaken the test."""
    for name in node.attrib:
        if name not in attributes and not name.startswith(("xmlns", "xsi:")):
            raise unknown(f"attribute of <{node.tag}>", name, attributes, node.where)
    for child in node.all("*"):
        if child.tag not in children:
            raise unknown(f"element in <{node.tag}>", child.tag, children, child.where)
    for piece in (None if text else node.text, *(child.tail for child in node)):
        if piece and piece.strip():
            raise node.error(f"holds text where none belongs: {piece.strip()[:40]!r}")


def amount(node: Node, attribute: str, default: float | None = None) -> float:
    number = node.number(attribute, default)
    if number < 0 or not isfinite(number):
        raise node.error(f"{attribute} must not be negative")
    return number


def system_of(node: Node) -> dict[str, str]:
    return {name: node.value(name) for name in SYSTEM if name in node.attrib}
