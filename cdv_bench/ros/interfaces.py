"""Finding an installed message, service or action type by name, and the fields it has."""

from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple, TypeAlias

from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import InputError, Where, unknown

# rosidl generates these classes, and gives them no common base that could be named.
RosType: TypeAlias = Any  # the class of a message, a service or an action
RosMessage: TypeAlias = Any  # an instance of one
Kind = Literal["msg", "srv", "action"]
TIMES = ("builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration")
BENCH_NODE = "cdv_bench"  # the name under which the bench itself is on the graph
SEND_GOAL = "/_action/send_goal"  # after an action's name, the service by which it is known
LIST, TEXT, NUMBER, MESSAGE = "a list", "text", "a number", "a whole message"
_NOUNS = {"msg": "message", "srv": "service", "action": "action"}


class Field(NamedTuple):
    """One field of a message. `item` is a message class, or an IDL name such as `double`."""

    item: RosType | str
    many: bool = False
    size: int | None = None
    bound: int | None = None

    @property
    def kind(self) -> str:
        """What its plain value is. A time or a duration is a number of seconds."""
        if self.many:
            return LIST
        if isinstance(self.item, str):
            return TEXT if self.item.endswith("string") else NUMBER
        return NUMBER if type_name(self.item) in TIMES else MESSAGE


def kind_of(value: object) -> str:
    """The kind of field that a plain value would fit."""
    if isinstance(value, str | dict):
        return TEXT if isinstance(value, str) else MESSAGE
    return LIST if isinstance(value, Sequence) or getattr(value, "shape", None) else NUMBER


class NamedType(NamedTuple):
    """A type known by its name alone. If it ships with ROS, so are its fields."""

    name: str


def interface(name: str, kind: Kind = "msg", where: Where | None = None) -> RosType:
    """The class of `std_msgs/String`, `std_msgs/msg/String` or `std_msgs.msg.String`."""
    package, *rest = type_words(name)
    if not package or not rest or rest[:-1] not in ([], [kind]):
        raise InputError(f"{name!r} is not a {_NOUNS[kind]} type; write package/Name", where)
    try:
        module = import_module(f"{package}.{kind}")
    except ImportError as error:
        raise _not_installed(package, kind, error, where) from None
    if not isinstance(found := getattr(module, rest[-1], None), type):
        known = (f"{package}/{name}" for name in dir(module) if name.isalnum())
        raise unknown(f"{_NOUNS[kind]} type", f"{package}/{rest[-1]}", known, where)
    return found


def type_words(name: str) -> list[str]:
    return name.strip().replace(".", "/").split("/")


def absolute(topic: str) -> str:
    return "/" + topic.strip().lstrip("/")


def is_built_in(type: str) -> bool:
    """Whether a type is of what rclpy gives every node, such as its parameter services."""
    return type.startswith(("rcl_interfaces/", "rosgraph_msgs/", "type_description_interfaces/"))


def _not_installed(package: str, kind: Kind, error: Exception, where: Where | None) -> InputError:
    from pkgutil import iter_modules

    known = (
        module.name for module in iter_modules() if module.name.endswith(("msgs", "srvs", "faces"))
    )
    cause = unknown(f"{_NOUNS[kind]} package", package, known).cause
    return InputError(f"{cause}. ({error}; is its workspace sourced?)", where)


def type_name(cls: RosType) -> str:
    """A class's name as ROS writes it, such as `std_msgs/msg/String`."""
    if isinstance(cls, NamedType):
        return cls.name
    return "/".join([*cls.__module__.split(".")[:2], cls.__name__])


@cache
def fields(cls: RosType) -> dict[str, Field]:
    if isinstance(cls, NamedType):
        return {name: _standard_field(member) for name, member in _standard_types()[cls.name][1]}
    slots = zip(cls.get_fields_and_field_types(), cls.SLOT_TYPES, strict=True)
    return {name: _field(slot) for name, slot in slots}


def _field(slot: Any) -> Field:
    if hasattr(slot, "value_type"):
        size, bound = getattr(slot, "size", None), getattr(slot, "maximum_size", None)
        return Field(_field(slot.value_type).item, True, size, bound)
    if hasattr(slot, "namespaces"):
        return Field(_nested(slot.namespaces, slot.name))
    return Field(getattr(slot, "typename", "string"))


@cache
def _standard_types() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY).fielddefs


def _standard_field(definition: Any) -> Field:
    kind, details = definition
    if kind.name in ("BASE", "NAME"):
        return Field(details[0] if kind.name == "BASE" else NamedType(details))
    size = details[1] if kind.name == "ARRAY" else None
    return Field(_standard_field(details[0]).item, True, size)


def _nested(namespaces: Iterable[str], name: str) -> RosType:
    """An action's Goal, Result and Feedback are reached through the action's own class."""
    module = import_module(".".join(namespaces))
    owner, _, part = name.partition("_")
    return getattr(module, name, None) or getattr(getattr(module, owner), part)


def field_at(cls: RosType, path: str, where: Where | None = None) -> Field:
    """The field at a dotted path such as `linear.x` or `ranges.0`, which must exist."""
    field, walked = Field(cls), type_name(cls)
    for key in filter(None, path.split(".")):
        if field.many and not (key.isdigit() and int(key) < (field.size or int(key) + 1)):
            raise InputError(f"{walked} is a list, and {key!r} is not an index into it", where)
        field = Field(field.item) if field.many else _member(field.item, key, walked, where)
        walked += f".{key}"
    return field


def _member(item: RosType | str, key: str, walked: str, where: Where | None) -> Field:
    if Field(item).kind != MESSAGE:
        raise InputError(f"{walked} is a single value, with no field {key!r}", where)
    if key not in fields(item):
        raise unknown(f"field of {walked}", key, fields(item), where)
    return fields(item)[key]


def channel_type(channel: Channel) -> RosType:
    """A channel's message class. A wrong type or field is blamed on the line that declared it."""
    cls = interface(channel.type, "msg", channel.where)
    field_at(cls, channel.field or "", channel.where)
    return cls


def check_channel(channel: Channel) -> RosType:
    """As `channel_type`, with no need of ROS. Without it, any but a standard type is None."""
    package, name = type_words(channel.type)[0], type_words(channel.type)[-1]
    if package.isidentifier() and find_spec(package):
        return channel_type(channel)
    if (cls := NamedType(f"{package}/msg/{name}")).name not in _standard_types():
        return None
    field_at(cls, channel.field or "", channel.where)
    return cls


def check_signal(channel: Channel, path: str, where: Where) -> None:
    """Refuse a signal that is not a number in its channel's messages."""
    if (cls := check_channel(channel)) is None:
        return
    field = field_at(cls, f"{channel.field or ''}.{path}", where)
    if field.kind != NUMBER:
        parts = ["0"] if field.many else list(fields(field.item)) if field.kind == MESSAGE else []
        hint = f"name one of its parts: {', '.join(parts)}" if parts else "use latest() for text"
        name = f"{channel.name}.{path}".rstrip(".")
        raise InputError(f"the signal {name!r} is not a number; {hint}", where)
