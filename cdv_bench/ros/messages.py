"""Plain values to and from any installed ROS message type, as `core.channel` defines them.

Each type gets one flat function, written out as source. A call for every nested field, or the
type's own constructor, would cost more than the physics between two messages.
"""

import reprlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_float
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from cdv_bench.core.bulk import Bytes, bytes_of
from cdv_bench.core.channel import BULKY_TYPES, Channel, Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.ros.interfaces import (
    TIMES,
    Field,
    RosMessage,
    RosType,
    channel_type,
    fields,
    type_name,
)

Encoder = Callable[[Plain, int], RosMessage]

TYPECODES = {
    **{"float": "f", "double": "d", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H"},
    **{"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q"},
}
# An array checks a number's range. Making one calls every audit hook, so a small int, which fits
# any type, does without.
_INTEGER = "({{0}} if type({{0}}) is int and 0 <= {{0}} < 128 else array({!r}, ({{0}},))[0])"
_ROUNDED = "c_float({}).value"
# Each checks a variable's value, and gives it as it is after the wire.
_SCALARS = {
    **{kind: _INTEGER.format(code) for kind, code in TYPECODES.items() if "int" in kind},
    "float": _ROUNDED,
    **{"double": "float({})", "string": "str.__str__({})", "octet": "bytes(({},))"},
    "boolean": "booleans[{}]",
}
_FUNCTION = """\
def encode(value, now):
 try:
{body}
  return {result}
 except (TypeError, ValueError, OverflowError) as error:
  refuse(error)
"""
_FIRST_LINE = 3
Convert = Callable[[RosMessage], Plain]

# As it is after the wire, where a float is rounded and an integer wraps round.
_READ = {
    **{"octet": "ord({})", "float": _ROUNDED},
    **{f"uint{bits}": f"{{}} % {2**bits}" for bits in (8, 16, 32)},
    **{f"int{n + 1}": f"({{}} + {2**n}) % {2 * 2**n} - {2**n}" for n in (7, 15, 31)},
}


def channel_encoder(channel: Channel) -> Encoder:
    return encoder(channel_type(channel), channel.field, channel.where)


def channel_decoder(channel: Channel) -> Convert:
    return decoder(channel_type(channel), channel.field)


@cache
def encoder(cls: RosType, field: str | None = None, where: Where | None = None) -> Encoder:
    """A function from (plain value, now in nanoseconds) to a message that shares nothing with it.

    A header whose stamp is left out gets `now`. A value that does not fit is an InputError.
    """
    path = field.split(".") if field else []
    if any(key.isdigit() and int(key) for key in path):
        raise InputError(f"cannot send {field!r} without the items before it", where)
    return _EncoderSource(where).compiled(cls, path)


def to_plain(message: RosMessage) -> Plain:
    return decoder(message.__class__)(message)


@cache
def decoder(cls: RosType, field: str | None = None) -> Convert:
    """A function from a message to its plain value, or that of one dotted field."""
    if field == "data" and type_name(cls) in BULKY_TYPES:
        return lambda message: _copied_bytes(message._data)
    found, source = Field(cls), "message"
    for key in filter(None, (field or "").split(".")):
        if found.many:
            found, source = Field(found.item), f"{_listed(found, source)}[{int(key)}]"
        else:
            found, source = fields(found.item)[key], f"{source}._{key}"
    names = {"c_float": c_float, "copied_bytes": _copied_bytes}
    return eval(f"lambda message: {_reading(found, source)}", names)


def _copied_bytes(data: "array[int]") -> Bytes:
    """A node may fill the same message again."""
    return np.frombuffer(data, np.uint8).copy()


def _listed(field: Field, source: str) -> str:
    return f"{source}.tolist()" if field.item in TYPECODES else source


def _reading(field: Field, source: str) -> str:
    if field.many and field.item in TYPECODES:
        return _listed(field, source)
    if field.many:
        item = _reading(Field(field.item), "item")
        return f"list({source})" if item == "item" else f"[{item} for item in {source}]"
    if isinstance(field.item, str):
        return _READ.get(field.item, "{}").format(source)
    if type_name(field.item) in TIMES:
        return f"({source}._sec * {SECOND} + {source}._nanosec) / {SECOND}"
    members = {
        name: _reading(member, f"{source}._{name}") for name, member in fields(field.item).items()
    }
    if type_name(field.item) in BULKY_TYPES:
        members["data"] = f"copied_bytes({source}._data)"
    return "{" + ", ".join(f"{name!r}: {code}" for name, code in members.items()) + "}"


def misfit(message: RosMessage) -> str | None:
    """An int in a float field, or the like, in words. ROS aborts on one, or sends garbage."""
    for name, slot, many, expected in _scalars(message.__class__):
        for value in getattr(message, slot) if many else (getattr(message, slot),):
            if not isinstance(value, expected):
                field, kind = f"{type_name(type(message))}.{name}", type(value)
                found = f"{kind.__module__}.{kind.__name__}".removeprefix("builtins.")
                return f"{field} takes a {expected.__name__}, not the {found} {reprlib.repr(value)}"
            if expected.__module__ != "builtins" and (cause := misfit(value)):
                return cause
    return None


@cache
def _scalars(cls: RosType) -> list[tuple[str, str, bool, type]]:
    """Each field with the Python type of its items. Typed arrays look after themselves."""
    types = {"float": float, "double": float, "string": str, "boolean": bool, "octet": bytes}
    return [
        (name, f"_{name}", many, types.get(item, int) if isinstance(item, str) else item)
        for name, (item, many, _, _) in fields(cls).items()
        if not (many and item in (*TYPECODES, "octet"))
    ]


class _Booleans(dict[object, bool]):
    def __missing__(self, key: object) -> bool:
        raise TypeError("expected true or false")


class _Line(NamedTuple):
    """If `code` raises, the variable `value` does not fit `field`."""

    code: str
    field: str = ""
    value: str = "value"


class _EncoderSource:
    """Methods add lines, and give the expression for what those have built."""

    def __init__(self, where: Where | None) -> None:
        self._where = where
        self._lines: list[_Line] = []
        self._globals: dict[str, Any] = {"array": array, "c_float": c_float, "new": object.__new__}
        self._globals |= {"booleans": _Booleans({0: False, 1: True}), "refuse": self._refuse}

    def compiled(self, cls: RosType, path: Sequence[str] = (), stamped: bool = True) -> Encoder:
        """Its value is what lies at `path` in the message."""
        result = self._field(Field(cls), "value", path, type_name(cls))
        if stamped and cls.get_fields_and_field_types().get("header") == "std_msgs/Header":
            self._stamp(f"{result}._header._stamp", path)
        body = "\n".join(f"  {line.code}" for line in self._lines)
        exec(_FUNCTION.format(body=body, result=result), self._globals)
        return self._globals["encode"]

    def _refuse(self, error: Any) -> None:
        place = error.__traceback__
        line = self._lines[place.tb_lineno - _FIRST_LINE]
        shown = reprlib.repr(place.tb_frame.f_locals[line.value])
        raise InputError(f"{shown} does not fit {line.field}: {error}", self._where) from None

    def _name(self, constant: object = None) -> str:
        """A new name: that of a constant, unless a line assigns to it."""
        self._globals[name := f"_{len(self._globals)}"] = constant
        return name

    def _new(self, cls: RosType) -> str:
        made, checked = self._name(), cls()._check_fields
        self._lines.append(
            _Line(f"{made} = new({self._name(cls)}); {made}._check_fields = {checked}")
        )
        return made

    def _stamp(self, time: str, path: Sequence[str]) -> None:
        fill = f"{time}._sec, {time}._nanosec = divmod(now, {SECOND})"
        if not path or path[0] == "header":
            whole = f"{self._name(_nested)}({self._name(path)}, value)" if path else "value"
            fill = f"if 'stamp' not in {whole}.get('header', ()): {fill}"
        self._lines.append(_Line(fill))

    def _message(self, cls: RosType, value: str, path: Sequence[str]) -> str:
        made, blank = self._new(cls), cls()
        if not path:
            fits = f"type({value}) is dict and {value}.keys() <= {self._name(set(fields(cls)))}"
            self._lines.append(_Line(f"{fits} or {self._name(partial(self._check, cls))}({value})"))
        for name, field in fields(cls).items():
            given, default = self._name(), self._name(_default(field, getattr(blank, name)))
            chosen, rest = bool(path) and path[0] == name, path[1:]
            source = value if chosen else default if path else f"{value}.get({name!r}, {default})"
            self._lines.append(_Line(f"{given} = {source}"))
            label = f"{type_name(cls)}.{name}"
            built = self._field(field, given, rest if chosen else (), label)
            self._lines.append(_Line(f"{made}._{name} = {built}", label, given))
        return made

    def _field(self, field: Field, value: str, path: Sequence[str], label: str) -> str:
        if field.many:
            items = f"{self._name(_nested)}({self._name(path)}, {value})" if path else value
            convert = partial(_list, field, self._items(field))
            built = f"{self._name(convert)}({items})"
            if path or field.size:
                return built
            is_empty = f"type({value}) is list and not {value}"  # as most of a Marker's lists are
            return f"({self._name(convert([]))}[:] if {is_empty} else {built})"
        if isinstance(field.item, str):
            return _SCALARS[field.item].format(value)
        if type_name(field.item) not in TIMES:
            return self._message(field.item, value, path)
        made, parts = self._new(field.item), f"divmod(round(float({value}) * {SECOND}), {SECOND})"
        self._lines.append(_Line(f"{made}._sec, {made}._nanosec = {parts}", label, value))
        return made

    def _items(self, field: Field) -> Any:
        """A typecode for numbers, and for anything else the function that converts a list."""
        if field.item in TYPECODES:
            return TYPECODES[field.item]
        if isinstance(field.item, str):
            item = _SCALARS[field.item].format("item")
        else:
            encode = _EncoderSource(self._where).compiled(field.item, (), False)
            item = f"{self._name(encode)}(item, 0)"
        return eval(f"lambda items: [{item} for item in items]", self._globals)

    def _check(self, cls: RosType, value: Plain) -> None:
        if not isinstance(value, Mapping):
            shape = f"a {type_name(cls)} is a dict of its fields ({', '.join(fields(cls))})"
            raise InputError(f"{shape}, not {reprlib.repr(value)}", self._where)
        for name in value:
            if name not in fields(cls):
                raise unknown(f"field of {type_name(cls)}", str(name), fields(cls), self._where)


def _default(field: Field, held: Any) -> Plain:
    """The plain value of a field that is left out, from what a new message holds."""
    if field.many:
        items = held.tolist() if field.item in TYPECODES else held
        return [_default(Field(field.item), item) for item in items]
    if isinstance(field.item, str):
        return ord(held) if field.item == "octet" else held
    return 0.0 if type_name(field.item) in TIMES else {}


def _nested(path: Sequence[str], value: Plain) -> Plain:
    for key in reversed(path):
        value = [value] if key == "0" else {key: value}
    return value


def _list(field: Field, convert: Any, items: Plain) -> object:
    if isinstance(items, (str, dict)):
        raise TypeError("expected a list")
    if field.size and len(items) != field.size:
        raise ValueError(f"expected {field.size} items")
    if field.bound and len(items) > field.bound:
        raise ValueError(f"expected at most {field.bound} items")
    if type(convert) is not str:
        return convert(items)
    if isinstance(items, np.ndarray):
        typed = array(convert)  # filled in one copy, which counts for an image
        typed.frombytes(bytes_of(items.astype(convert, casting="same_kind", copy=False)).data)
    else:
        typed = array(convert, items)
    return np.frombuffer(typed, convert) if field.size else typed
