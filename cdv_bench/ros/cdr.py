"""Messages to and from CDR.

rclpy takes some 30 µs for even a small message, which a sensor pays at every sample. So a type
made of numbers, text, and lists of those or of such types gets a function written out as source.
Any other type is left to rclpy.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from struct import Struct, calcsize
from typing import Any

from rclpy.serialization import deserialize_message, serialize_message

from cdv_bench.ros.interfaces import Field, RosMessage, RosType, fields
from cdv_bench.ros.messages import TYPECODES

_PLAIN_CDR = b"\0\1\0\0"  # little-endian; alignment counts from the end of these four bytes
_CODES = {**TYPECODES, "boolean": "?"}
_SIZE = Struct("<I").pack

Adder = Callable[[bytearray, Any], None]


def _leaves(cls: RosType, path: str = "message") -> Iterator[tuple[str, Field]]:
    """Each field that is not a single message, with the expression that reads it."""
    for name, field in fields(cls).items():
        if field.many or isinstance(field.item, str):
            yield f"{path}._{name}", field
        elif fields(field.item):
            yield from _leaves(field.item, f"{path}._{name}")
        else:  # an empty message has a hidden byte
            yield path, field


def _is_number(leaf: tuple[str, Field]) -> bool:
    return not leaf[1].many and leaf[1].item in _CODES


def _layout(codes: list[str], size: int) -> Struct:
    """For numbers that follow `size` bytes. Each is aligned to its own width."""
    form = "<"
    for code in codes:
        form += "x" * (-(size - len(_PLAIN_CDR) + calcsize(form)) % calcsize(code)) + code
    return Struct(form)


def _add_text(data: bytearray, text: str) -> None:
    encoded = text.encode().partition(b"\0")[0]
    data += bytes(-len(data) % 4) + _SIZE(len(encoded) + 1) + encoded + b"\0"


def _add_numbers(field: Field, data: bytearray, numbers: Any) -> None:
    if not field.size:
        data += bytes(-len(data) % 4) + _SIZE(len(numbers))
    if len(numbers):
        data += bytes((len(_PLAIN_CDR) - len(data)) % numbers.itemsize)
        data += numbers.tobytes()


def _add_items(field: Field, add: Adder, data: bytearray, items: Sequence[object]) -> None:
    if not field.size:
        data += bytes(-len(data) % 4) + _SIZE(len(items))
    for item in items:
        add(data, item)


def _field_adder(field: Field) -> Adder | None:
    """For text or a list."""
    if field.item in TYPECODES:
        return partial(_add_numbers, field)
    if isinstance(field.item, str):
        add: Adder | None = _add_text if field.item == "string" else None
    else:
        add = _adder(field.item)
    return partial(_add_items, field, add) if add and field.many else add


@cache
def _adder(cls: RosType) -> Adder | None:
    """What appends a message of this type to the data, unless the type is left to rclpy."""
    leaves = list(_leaves(cls))
    if not leaves or sys.byteorder != "little":
        return None
    names: dict[str, Any] = {}
    lines = []
    for are_numbers, group in groupby(leaves, _is_number):
        run = list(group)
        if are_numbers:
            codes = [_CODES[field.item] for _, field in run]
            names[name := f"_{len(names)}"] = [_layout(codes, size).pack for size in range(8)]
            lines.append(f"data += {name}[len(data) % 8]({', '.join(path for path, _ in run)})")
            continue
        for path, field in run:
            if not (add := _field_adder(field)):
                return None
            names[name := f"_{len(names)}"] = add
            lines.append(f"{name}(data, {path})")
    exec("\n ".join(["def add(data, message):", *lines]), names)
    return names["add"]


def to_cdr(message: RosMessage) -> bytes:
    """For a message that `messages.encoder` made or rclpy decoded, whose values fit its fields."""
    if not (add := _adder(message.__class__)):
        return serialize_message(message)
    add(data := bytearray(_PLAIN_CDR), message)
    return bytes(data)


def _blanks(cls: RosType, path: str, names: dict[str, Any]) -> Iterator[str]:
    """The lines that make a message, and those within it, with none of their numbers set."""
    names[name := f"_{len(names)}"] = cls
    yield f"{path} = object.__new__({name}); {path}._check_fields = {cls()._check_fields}"
    for member, field in fields(cls).items():
        if not isinstance(field.item, str):
            yield from _blanks(field.item, f"{path}._{member}", names)


@cache
def _deserializer(cls: RosType) -> Callable[[bytes], RosMessage] | None:
    """Only for a type that is all single numbers, as most commands are."""
    leaves = list(_leaves(cls))
    if not leaves or not all(map(_is_number, leaves)):
        return None
    layout = _layout([_CODES[field.item] for _, field in leaves], len(_PLAIN_CDR))
    names: dict[str, Any] = {"unpack": layout.unpack_from}
    filling = f"{', '.join(path for path, _ in leaves)}, = unpack(data, {len(_PLAIN_CDR)})"
    lines = ["def read(data):", *_blanks(cls, "message", names), filling, "return message"]
    exec("\n ".join(lines), names)
    return names["read"]


def from_cdr(data: bytes, cls: RosType) -> RosMessage:
    read = _deserializer(cls) if data.startswith(_PLAIN_CDR) else None
    return read(data) if read else deserialize_message(data, cls)
