"""A ROS parameter file, read as rcl reads it, with the line of each value."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

import yaml

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.core.yaml_file import read_yaml

MAX_BYTES = 2**20  # ten times Nav2's whole configuration
_MARK = "ros__parameters"
_VARIABLE = re.compile(r"\$\(var\s+([\w.-]+)\s*\)")
_TRUE, _FALSE = (
    {spelling for word in words.split() for spelling in (word, word.title(), word.upper())}
    for words in ("y yes true on", "n no false off")
)
_NOUNS = {bool: "true or false", float: "a number", int: "a whole number", str: "text"}

T = TypeVar("T", bool, int, float, str)


class Parameter(NamedTuple):
    value: object
    where: Where


class Parameters(dict[str, Parameter]):
    """One node's, by their dotted names. `where` is the node's own line."""

    def __init__(self, name: str, where: Where) -> None:
        self.name, self.where = name, where

    def one(self, name: str, kind: type[T]) -> T:
        """A value that must be there. A whole number will do for a float."""
        value, where = self._required(name)
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise InputError(f"{name} must be {_NOUNS[kind]}, not {value!r}", where)
        return kind(cast("T", value))

    def names(self, name: str) -> list[str]:
        """A list of texts that must be there, or one text."""
        value, where = self._required(name)
        names = value if isinstance(value, list) else [value]
        if not names or not all(isinstance(item, str) and item for item in names):
            raise InputError(f"{name} must be a list of names, not {value!r}", where)
        return list(map(str, names))

    def given(self, **kinds: type[T]) -> dict[str, object]:
        """Those of some parameters that are there, each checked against its type."""
        return {name: self.one(name, kind) for name, kind in kinds.items() if name in self}

    def _required(self, name: str) -> Parameter:
        if name not in self:
            raise InputError(f"{self.name} needs the parameter {name}", self.where)
        return self[name]


def variables_in(path: Path) -> set[str]:
    """The names in a file's `$(var NAME)`s."""
    return set(_VARIABLE.findall(read_text(path, MAX_BYTES)))


def sections_in(path: Path, variables: Mapping[str, str] = {}) -> list[Parameters]:
    """Each node's section. A launch file's `$(var NAME)` is from `variables`, or empty."""
    root = read_yaml(path, MAX_BYTES)
    return list(_Reader(path, variables).sections(root, "")) if root else []


def read_parameters(path: Path, variables: Mapping[str, str]) -> list[Parameters]:
    """As `sections_in`, for a file that must have a section."""
    if not (sections := sections_in(path, variables)):
        raise InputError(f"is not a ROS parameter file, as it has no {_MARK}", Where(path))
    return sections


class _Reader:
    def __init__(self, path: Path, variables: Mapping[str, str]) -> None:
        self._path, self._variables = path, variables
        self._opened: set[int] = set()

    def sections(self, node: yaml.Node, name: str) -> Iterator[Parameters]:
        """Namespaces may be nested keys."""
        for key, where, inner in self._entries(node):
            if key == _MARK:
                section = Parameters(name, where)
                section.update(self._flattened(inner, ""))
                yield section
            elif isinstance(inner, yaml.MappingNode):
                yield from self.sections(inner, f"{name}/{key.strip('/')}")
            else:
                raise InputError(f"{key} has a value outside any {_MARK}", where)

    def _flattened(self, node: yaml.Node, prefix: str) -> Iterator[tuple[str, Parameter]]:
        for key, where, inner in self._entries(node):
            if isinstance(inner, yaml.MappingNode):
                yield from self._flattened(inner, f"{prefix}{key}.")
            elif isinstance(inner, yaml.SequenceNode):
                yield prefix + key, Parameter(list(map(self._scalar, inner.value)), where)
            else:
                yield prefix + key, Parameter(self._scalar(inner), where)

    def _entries(self, node: yaml.Node) -> list[tuple[str, Where, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise InputError("names with values were expected here", self._where(node))
        if id(node) in self._opened:
            raise InputError("is used again by an alias, which ROS refuses", self._where(node))
        self._opened.add(id(node))
        return [(self._text(key), self._where(key), value) for key, value in node.value]

    def _text(self, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise InputError("a single value was expected here", self._where(node))
        return _VARIABLE.sub(lambda found: self._variables.get(found[1], ""), node.value)

    def _scalar(self, node: yaml.Node) -> object:
        """rcl has rules of its own: `1e-3` is a number to it, and text to YAML 1.1."""
        text = self._text(node)
        if getattr(node, "style", None):
            return text
        if not node.value:
            raise InputError("a value is missing, which ROS refuses", self._where(node))
        if text in _TRUE | _FALSE:
            return text in _TRUE
        for kind in (int, float):
            try:
                return kind(re.sub(r"\.(?=nan$|inf$)", "", text.lower()))
            except ValueError:
                continue
        return text

    def _where(self, node: yaml.Node) -> Where:
        return Where(self._path, node.start_mark.line + 1)
