"""Plain values to and from any installed ROS message type, as `core.channel` defines them.

Each type gets one flat function, written out as source. A call for every nested field, or the
type's own constructor, would cost more than the physics between two messages.
"""

import reprlib
from array import array
from collections.abc import Callable
from functools import cache

from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.encoder_source import TYPECODES, Encoder, EncoderSource
from cdv_bench.ros.interfaces import (
    TIMES,
    Field,
    RosMessage,
    RosType,
    channel_type,
    fields,
    type_name,
)

Convert = Callable[[RosMessage], Plain]

# As it is after the wire, where a float is rounded and an integer wraps round.
_READ = {
    **{"octet": "ord({})", "float": "array('f', ({},))[0]"},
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
    return EncoderSource(where).compiled(cls, path)


def to_plain(message: RosMessage) -> Plain:
    return decoder(message.__class__)(message)


@cache
def decoder(cls: RosType, field: str | None = None) -> Convert:
    """A function from a message to its plain value, or that of one dotted field."""
    found, source = Field(cls), "message"
    for key in filter(None, (field or "").split(".")):
        if found.many:
            found, source = Field(found.item), f"{_listed(found, source)}[{int(key)}]"
        else:
            found, source = fields(found.item)[key], f"{source}._{key}"
    return eval(f"lambda message: {_reading(found, source)}", {"array": array})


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
