"""ROS message types without ROS: their definitions, and plain values to and from CDR bytes."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import MessageDefinition, Nodetype
from rosbags.interfaces.typing import Typesdict
from rosbags.serde import SerdeError
from rosbags.typesys import (
    Stores,
    TypesysError,
    get_types_from_idl,
    get_types_from_msg,
    get_typestore,
)

from cdv_bench.core.channel import BULKY_TYPES, Plain, shortened
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError
from cdv_bench.core.files import read_text
from cdv_bench.ros.interfaces import TIMES, type_words
from cdv_bench.ros.workspaces import sourced_prefixes

Convert = Callable[[Any], Any]

_DTYPES = {"byte": "uint8", "char": "uint8"}
_FILLER = "structure_needs_at_least_one_member"
_BLANKS: dict[str, Any] = {"string": "", "bool": False, "float32": 0.0, "float64": 0.0}
# rosbags drops the defaults of a definition, and this is the one that standard messages have.
_DEFAULTS = {"geometry_msgs/msg/Quaternion": {"w": 1.0}}


def full_name(name: str) -> str:
    """`std_msgs/msg/String`, from that or `std_msgs/String`."""
    parts = type_words(name)
    return f"{parts[0]}/msg/{parts[-1]}"


def dtype_of(name: str) -> np.dtype[np.generic]:
    return np.dtype(_DTYPES.get(name, name))


class Types:
    """Definitions from a bag's own `texts`, then from sourced workspaces, then from Jazzy.

    Each is read when it is first needed, so that an odd type on another topic does no harm.
    A bag that has none was recorded by Humble or before, whose standard types differ a little.
    """

    def __init__(self, texts: Mapping[str, MessageDefinition] | None = None) -> None:
        self.store = get_typestore(Stores.ROS2_HUMBLE if texts == {} else Stores.EMPTY)
        self._texts = texts or {}
        self._given: Typesdict = {}

    def require(self, name: str) -> Typesdict:
        """All definitions so far, with this one and those that it uses among them."""
        if name not in self.store.fielddefs:
            self._given |= _parsed(name, self._texts[name]) if name in self._texts else {}
            found = self._given.get(name) or _definition(name)
            for nested in _nested(found[1]):
                self.require(nested)
            self.store.register({name: found})
        return self.store.fielddefs

    def decoder(self, name: str) -> Callable[[bytes], Plain]:
        self.require(name)
        return partial(self._decode, name, self._reader(name))

    def encoder(self, name: str) -> Convert:
        self.require(name)
        build, serialize = self._builder(name), self.store.serialize_cdr
        return lambda value: serialize(build(value), name)

    def is_stamped(self, name: str) -> bool:
        return ("header", (Nodetype.NAME, "std_msgs/msg/Header")) in self.store.fielddefs[name][1]

    def _decode(self, name: str, read: Convert, raw: bytes) -> Plain:
        try:
            return read(self.store.deserialize_cdr(raw, name))
        except SerdeError:
            raise InputError(f"a message is not a {name} as it is defined") from None

    def _reader(self, name: str) -> Convert:
        if name in TIMES:
            return lambda time: (time.sec * SECOND + time.nanosec) / SECOND
        fields = self.store.fielddefs[name][1]
        steps = [(key, self._field_reader(*kind)) for key, kind in fields if key != _FILLER]
        if shortened(name) in BULKY_TYPES:
            steps = [(key, None if key == "data" else read) for key, read in steps]
        return lambda message: {
            key: read(getattr(message, key)) if read else getattr(message, key)
            for key, read in steps
        }

    def _field_reader(self, node: Nodetype, detail: Any) -> Convert | None:
        if node == Nodetype.BASE:
            return None
        if node == Nodetype.NAME:
            return self._reader(detail)
        if read := self._field_reader(*detail[0]):
            return lambda items: list(map(read, items))
        return None if detail[0][1][0] == "string" else methodcaller("tolist")

    def _builder(self, name: str) -> Convert:
        cls = self.store.types[name]
        if name in TIMES:
            return lambda seconds: cls(*divmod(round((seconds or 0) * SECOND), SECOND))
        steps = [(key, self._field_builder(*kind)) for key, kind in self.store.fielddefs[name][1]]
        defaults = _DEFAULTS.get(name, {})
        return lambda value: cls(
            *(build((value or {}).get(key, defaults.get(key))) for key, build in steps)
        )

    def _field_builder(self, node: Nodetype, detail: Any) -> Convert:
        """Each takes None for a field that is left out."""
        if node == Nodetype.BASE:
            blank = _BLANKS.get(detail[0], 0)
            return lambda value: blank if value is None else type(blank)(value)
        if node == Nodetype.NAME:
            return self._builder(detail)
        (inner, item), length = detail
        build = self._field_builder(inner, item)
        absent = [build(None)] * length if node == Nodetype.ARRAY else []
        if inner == Nodetype.BASE and item[0] != "string":
            dtype = dtype_of(item[0])
            return lambda items: np.ascontiguousarray(absent if items is None else items, dtype)
        return lambda items: absent if items is None else list(map(build, items))


@lru_cache(maxsize=8)  # a fleet records with a few versions of its software
def types_defined_by(texts: frozenset[tuple[str, MessageDefinition]]) -> Types:
    """Bags with the same definitions share them: compiling those takes longer than a short bag."""
    return Types(dict(texts))


def _nested(fields: Any) -> Iterator[str]:
    for _, (node, detail) in fields:
        node, detail = detail[0] if node in (Nodetype.ARRAY, Nodetype.SEQUENCE) else (node, detail)
        if node == Nodetype.NAME:
            yield detail


def _parsed(name: str, text: MessageDefinition) -> Typesdict:
    try:
        if text.format.name == "MSG":
            return get_types_from_msg(text.data, name)
        files = filter(None, re.split(r"={80}\nIDL: .*\n", text.data))
        return dict(pair for file in files for pair in get_types_from_idl(file).items())
    except TypesysError:
        raise InputError(f"its definition of {name} cannot be read") from None


def _definition(name: str) -> Any:
    prefixes = [*sourced_prefixes(), Path(sys.prefix)]
    for file in (prefix / "share" / f"{name}.msg" for prefix in prefixes):
        if file.is_file():
            return get_types_from_msg(read_text(file), name)[name]
    if standard := get_typestore(Stores.ROS2_JAZZY).fielddefs.get(name):
        return standard
    raise InputError(f"the message type {name} is not a standard one; source its workspace")
