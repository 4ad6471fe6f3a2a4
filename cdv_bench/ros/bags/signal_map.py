"""The user's YAML file that says which topic carries each name that a bench uses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.yaml_file import read_yaml
from cdv_bench.ros.bags.layout import TIMEOUT
from cdv_bench.ros.interfaces import absolute

MAX_BYTES = 2**20  # YAML is slow to parse, and a real map is a few lines


class Origin(BaseModel):
    """A number is read as `scale` times the field, and is unknown `timeout` seconds later.

    `frame_id` names the frame that a topic's poses are in, whatever their headers say.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    topic: Annotated[str, Field(min_length=1)]
    field: str | None = None
    scale: Annotated[float, Field(allow_inf_nan=False)] = 1.0
    timeout: Annotated[float, Field(gt=0)] = TIMEOUT
    frame_id: str | None = None


class Entry(NamedTuple):
    name: str
    origin: Origin
    where: Where


def read_map(path: Path) -> list[Entry]:
    """Each line is `NAME: TOPIC [FIELD]`, `NAME: {topic: ..., ...}`, or a list of those."""
    root = read_yaml(path, MAX_BYTES)
    return list(_entries(root, path)) if root else []


def _entries(root: yaml.Node, path: Path) -> Iterator[Entry]:
    for name, node in _pairs(root, path).items():
        for entry in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            yield Entry(name, _origin(entry, path), _where(entry, path))


def _pairs(node: yaml.Node, path: Path) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        raise InputError("expected lines of the form `NAME: /topic field`", _where(node, path))
    pairs: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if (name := _text(key, path)) in pairs:
            raise InputError(f"{name!r} is given twice", _where(key, path))
        pairs[name] = value
    return pairs


def _origin(node: yaml.Node, path: Path) -> Origin:
    where = _where(node, path)
    if isinstance(node, yaml.ScalarNode):
        given = dict(zip(("topic", "field"), node.value.split(maxsplit=1), strict=False))
    else:
        given = {key.lower(): _text(value, path) for key, value in _pairs(node, path).items()}
    for key in sorted(given.keys() - Origin.model_fields.keys()):
        raise unknown("key", key, Origin.model_fields, where)
    if not given.get("topic"):
        raise InputError("names no topic; write `NAME: /topic field`", where)
    try:
        origin = Origin.model_validate(
            {k: v.replace(".inf", "inf") if k == "timeout" else v for k, v in given.items()}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{problem['loc'][0]}: {problem['msg']}", where) from None
    return origin.model_copy(update={"topic": absolute(origin.topic)})


def _text(node: yaml.Node, path: Path) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise InputError("expected a single word or number here", _where(node, path))
    return node.value.strip()


def _where(node: yaml.Node, path: Path) -> Where:
    return Where(path, node.start_mark.line + 1)
