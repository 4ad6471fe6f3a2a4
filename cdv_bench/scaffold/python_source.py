"""Values and calls as the Python that a person would write."""

import json
from collections.abc import Mapping
from math import isfinite


class Code(str):
    """Text that is Python already, such as a variable's name."""

    __slots__ = ()


def literal(value: object) -> str:
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, Mapping):
        items = (f"{literal(key)}: {literal(item)}" for key, item in value.items())
        return f"{{{', '.join(items)}}}"
    if isinstance(value, list | tuple):
        inner = ", ".join(map(literal, value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not isfinite(value):
        return f'float("{value}")'
    return repr(value)


def call(name: str, /, *arguments: object, **options: object) -> Code:
    """A call of one of cdv_bench's public names."""
    words = [*map(literal, arguments), *(f"{key}={literal(it)}" for key, it in options.items())]
    return Code(f"cdv.{name}({', '.join(words)})")
