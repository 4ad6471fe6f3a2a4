"""Plain values to and from any installed ROS message type, as `core.channel` defines them."""

import operator
import reprlib
import struct
from array import array
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from cdv_bench.core.channel import Channel, pick
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.ros.interfaces import TIMES, Field, channel_type, field_at, fields, type_name

Convert = Callable[[Any], Any]
Encoder = Callable[[Any, int], Any]

_TYPECODES = {
    **{"float": "f", "double": "d", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H"},
    **{"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q"},
}
_MISFITS = (TypeError, ValueError, OverflowError, struct.error)
_new = object.__new__


def channel_encoder(channel: Channel) -> Encoder:
    return encoder(channel_type(channel), channel.field, channel.where)


def channel_decoder(channel: Channel) -> Convert:
    return decoder(channel_type(channel), channel.field)


def encoder(cls: Any, field: str | None = None, where: Where | None = None) -> Encoder:
    """A function from (plain value, now in nanoseconds) to a message that shares nothing with it.

    A header whose stamp is left out gets `now`. A value that does not fit is an InputError.
    """
    build = _builder(cls)
    path = field.split(".")[::-1] if field else []
    if any(key.isdigit() and int(key) for key in path):
        raise InputError(f"cannot send {field!r} without the items before it", where)
    if path == list(fields(cls)) and len(path) == 1:
        return _wrapper(cls, *path, where)
    stamped = cls.get_fields_and_field_types().get("header") == "std_msgs/Header"

    def encode(value: Any, now: int) -> Any:
        for key in path:
            value = [value] if key == "0" else {key: value}
        try:
            message = build(value)
        except InputError as error:
            raise InputError(error.cause, where) from None
        if stamped and "stamp" not in value.get("header", ()):
            stamp = message._header._stamp
            stamp._sec, stamp._nanosec = divmod(now, SECOND)
        return message

    return encode


def _wrapper(cls: Any, name: str, where: Where | None) -> Encoder:
    """A quicker encoder for the commonest channel: a type such as Bool, by its one field."""
    slot, convert, checked = f"_{name}", _field_builder(fields(cls)[name]), cls()._check_fields

    def encode(value: Any, _now: int) -> Any:
        message = _new(cls)
        message._check_fields = checked
        try:
            setattr(message, slot, convert(value))
        except _MISFITS as error:
            raise InputError(_misfit(cls, name, value, error), where) from None
        return message

    return encode


def _misfit(cls: Any, name: str, value: Any, error: Exception) -> str:
    return f"{reprlib.repr(value)} does not fit {type_name(cls)}.{name}: {error}"


def decoder(cls: Any, field: str | None = None) -> Convert:
    """A function from a message to its plain value, or that of one dotted field."""
    if not field:
        return _reader(cls)
    keys = field.split(".")
    if any(map(str.isdigit, keys)):
        return lambda message: pick(to_plain(message), field)
    get, read = operator.attrgetter("_" + "._".join(keys)), _field_reader(field_at(cls, field))
    return get if read is None else lambda message: read(get(message))


def to_plain(message: Any) -> Any:
    return _reader(type(message))(message)


def check_scalars(message: Any) -> None:
    """Refuse an int in a float field, and the like. ROS aborts on one, or sends garbage."""
    for name, slot, expected in _scalars(type(message)):
        value = getattr(message, slot)
        if expected is list:
            for item in value:
                check_scalars(item)
        elif expected is None:
            check_scalars(value)
        elif not isinstance(value, expected):
            found = f"the {type(value).__name__} {reprlib.repr(value)}"
            raise TypeError(
                f"{type_name(type(message))}.{name} takes a {expected.__name__}, not {found}"
            )


@cache
def _scalars(cls: Any) -> list[tuple[str, str, Any]]:
    """Each field's Python type: None for a nested message, and `list` for a list of them."""
    blank = cls()
    return [
        (name, f"_{name}", list if field.many else type(getattr(blank, name)) if basic else None)
        for name, field in fields(cls).items()
        if not (basic := isinstance(field.item, str)) or not field.many
    ]


@cache
def _reader(cls: Any) -> Convert:
    if type_name(cls) in TIMES:
        return lambda time: (time.sec * SECOND + time.nanosec) / SECOND
    steps = [(name, f"_{name}", _field_reader(field)) for name, field in fields(cls).items()]
    return lambda message: {
        name: read(getattr(message, slot)) if read else getattr(message, slot)
        for name, slot, read in steps
    }


def _field_reader(field: Field) -> Convert | None:
    """None for a value that is plain already."""
    if field.many and field.item in _TYPECODES:
        return operator.methodcaller("tolist")
    if isinstance(field.item, str) and field.item != "octet":
        return list if field.many else None
    read = ord if field.item == "octet" else _reader(field.item)
    return (lambda items: list(map(read, items))) if field.many else read


@cache
def _builder(cls: Any) -> Convert:
    """Fills the slots itself: a generated constructor imports a module for every nested field."""
    blank = cls()
    checked = blank._check_fields
    if type_name(cls) in TIMES:
        return partial(_build_time, cls, checked)
    defaults = to_plain(blank)
    steps = [
        (name, f"_{name}", _field_builder(f), defaults[name]) for name, f in fields(cls).items()
    ]
    names = defaults.keys()

    def build(value: Any) -> Any:
        if type(value) is not dict or not value.keys() <= names:
            _check_names(cls, value)
        message = _new(cls)
        message._check_fields = checked
        try:
            for name, slot, convert, default in steps:
                setattr(message, slot, convert(value.get(name, default)))
        except _MISFITS as error:
            raise InputError(_misfit(cls, name, value[name], error)) from None
        return message

    return build


def _check_names(cls: Any, value: Any) -> None:
    if not isinstance(value, Mapping):
        listed = ", ".join(fields(cls))
        cause = f"a {type_name(cls)} is a dict of its fields ({listed}), not {reprlib.repr(value)}"
        raise InputError(cause)
    for name in value:
        if name not in fields(cls):
            raise unknown(f"field of {type_name(cls)}", str(name), fields(cls))


def _build_time(cls: Any, checked: bool, seconds: float) -> Any:
    time = _new(cls)
    time._check_fields = checked
    time._sec, time._nanosec = divmod(round(float(seconds) * SECOND), SECOND)
    return time


def _field_builder(field: Field) -> Convert:
    if not field.many:
        return _item_builder(field.item)
    build = _list_builder(field)
    return partial(_sized, field, build) if field.size or field.bound else build


def _list_builder(field: Field) -> Convert:
    if code := _TYPECODES.get(field.item):
        numbers = partial(_numbers, code)
        return (lambda items: np.array(numbers(items))) if field.size else numbers
    return partial(_items, _item_builder(field.item))


def _item_builder(item: Any) -> Convert:
    if not isinstance(item, str):
        return _builder(item)
    simple: dict[str, Convert] = {
        "double": float,
        "string": str.__str__,
    }
    simple["boolean"] = _Booleans({True: True, False: False}).__getitem__
    simple["octet"] = lambda number: bytes([number])
    return simple.get(item) or partial(_number, struct.Struct(f"={_TYPECODES[item]}"))


class _Booleans(dict[Any, bool]):
    def __missing__(self, key: Any) -> bool:
        raise TypeError("expected true or false")


def _number(form: struct.Struct, value: Any) -> Any:
    """As it is after the wire: checked against its range, or rounded to 32 bits."""
    return form.unpack(form.pack(value))[0]


def _numbers(code: str, items: Any) -> Any:
    if isinstance(items, np.ndarray):
        return array(code, items.astype(code, casting="same_kind").tobytes())
    return array(code, items)


def _items(build: Convert, items: Any) -> list[Any]:
    if isinstance(items, str | dict):
        raise TypeError("expected a list")
    return list(map(build, items))


def _sized(field: Field, build: Convert, items: Any) -> Any:
    if field.size and len(items) != field.size:
        raise ValueError(f"expected {field.size} items")
    if field.bound and len(items) > field.bound:
        raise ValueError(f"expected at most {field.bound} items")
    return build(items)
