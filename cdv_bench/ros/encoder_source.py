"""Writes the function that builds one message type from plain values, straight into its slots."""

import reprlib
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.ros.interfaces import TIMES, Field, RosMessage, RosType, fields, type_name

Encoder = Callable[[Plain, int], RosMessage]

TYPECODES = {
    **{"float": "f", "double": "d", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H"},
    **{"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q"},
}
# Each checks a value, and gives it as it is after the wire. An array checks a number's range.
_SCALARS = {
    **{kind: f"array({code!r}, ({{}},))[0]" for kind, code in TYPECODES.items()},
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


class _Booleans(dict[object, bool]):
    def __missing__(self, key: object) -> bool:
        raise TypeError("expected true or false")


class _Line(NamedTuple):
    """If `code` raises, the variable `value` does not fit `field`."""

    code: str
    field: str = ""
    value: str = "value"


class EncoderSource:
    """Methods add lines, and give the expression for what those have built."""

    def __init__(self, where: Where | None) -> None:
        self._where = where
        self._lines: list[_Line] = []
        self._globals: dict[str, Any] = {"array": array, "new": object.__new__}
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
            return f"{self._name(partial(_list, field, self._items(field)))}({items})"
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
            item = (
                f"{self._name(EncoderSource(self._where).compiled(field.item, (), False))}(item, 0)"
            )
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
        items = items.astype(convert, casting="same_kind").tobytes()
    return np.frombuffer(array(convert, items), convert) if field.size else array(convert, items)
