"""JSON that people edit: errors come with a line."""

import json
import re
from pathlib import Path
from typing import Any

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text

_GAP = re.compile(r"[\s,:]*")


def read_json(path: str | Path) -> Any:
    try:
        return json.loads(read_text(path), object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON: {error.msg} (column {error.colno})"
        raise InputError(cause, Where(path, error.lineno)) from None
    except RecursionError:
        raise InputError("is nested too deeply", Where(path)) from None
    except ValueError as error:
        raise InputError(str(error), Where(path)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"gives {key!r} twice in one object")
        members[key] = value
    return members


def line_of(path: str | Path, *keys: str | int) -> Where:
    """Where a valid JSON file has the value at these keys, or its nearest container."""
    text = read_text(path)
    offset = _skip(text, 0)
    for key in keys:
        if (member := _members(text, offset).get(key)) is None:
            break
        offset = member
    return Where(path, text.count("\n", 0, offset) + 1)


def _members(text: str, start: int) -> dict[str | int, int]:
    """The offset of each value in the object or array at `start`."""
    members: dict[str | int, int] = {}
    decode = json.JSONDecoder().raw_decode
    offset = _skip(text, start + 1)
    while text[start] in "[{" and text[offset] not in "]}":
        key, end = decode(text, offset) if text[start] == "{" else (len(members), offset)
        members[key] = offset = _skip(text, end)
        offset = _skip(text, decode(text, offset)[1])
    return members


def _skip(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset
