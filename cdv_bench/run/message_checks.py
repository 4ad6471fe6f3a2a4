"""Checks that messages go the way their channels do, and fit their types.

ROS checks a node's messages itself. A plain value that misspells a field would leave the real one
at its default, and pass.
"""

from collections.abc import Iterator
from functools import partial

from cdv_bench.bench import Bench
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.errors import ControllerError, InputError, caller, unknown
from cdv_bench.parts.actions import Publish, Ramp
from cdv_bench.parts.readings import reading
from cdv_bench.parts.sensors import Feed
from cdv_bench.ros.interfaces import (
    MESSAGE,
    Field,
    check_channel,
    field_at,
    fields,
    kind_of,
)
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage


def check_senders(bench: Bench) -> None:
    """Before any test. An action may send on an output only to command a servo there."""
    channels = {channel.name: channel for channel in bench.channels}
    served = {name for part in bench.parts for name in part.channels}
    actions = (action for action in bench.actions if isinstance(action, Publish | Ramp))
    sensors = (part for part in bench.parts if isinstance(part, Feed))
    senders: list[Feed | Publish | Ramp] = [
        *sensors,
        *(action for action in actions if action.channels[0] not in served),
    ]
    for sender in senders:
        name = sender.channels[0]
        if channels[name].direction != "input":
            cause = f'the controller would never hear this, as {name!r} is not its "input"'
            raise InputError(cause, sender.where)
    for action in (action for action in bench.actions if isinstance(action, Publish)):
        field = None if callable(action.message) else _field_of(channels[action.channels[0]])
        if field and (misfit := next(_misfits(action.message, field, action.channels[0]), None)):
            raise InputError(misfit, action.where)


class MessageChecks(Part[None]):
    """Checks a plain controller's messages on the channels that are judged. Servos check theirs."""

    def __init__(self, bench: Bench) -> None:
        named = [*bench.judged.columns, *bench.judged.events]
        outputs = (channel for channel in bench.channels if channel.direction == "output")
        judged = (channel for channel in outputs if any(reading(name, [channel]) for name in named))
        self._fields = {out.name: field for out in judged if (field := _field_of(out))}

    def start(self, stage: Stage) -> None:
        for name, field in self._fields.items():
            stage.bus[name].subscribers.append(partial(_check, stage, name, field))


def _check(stage: Stage, channel: str, field: Field, message: Plain) -> None:
    if cause := next(_misfits(message, field, channel), None):
        stage.finish(ControllerError(f"bad message: {cause}", caller()))


def _field_of(channel: Channel) -> Field | None:
    """Looking a type up takes 0.1 s, so the usual field is taken on trust."""
    if channel.field == "data":
        return Field("string") if channel.type.endswith("String") else None
    cls = check_channel(channel)
    return field_at(cls, channel.field or "") if cls else None


def _misfits(value: Plain, field: Field, path: str) -> Iterator[str]:
    is_nested = Field(field.item).kind == MESSAGE
    if kind_of(value) != field.kind:
        yield f"{path} takes {'a dict' if field.kind == MESSAGE else field.kind}, not {value!r:.60}"
    elif field.many:
        for item in value if is_nested else value[:1]:
            yield from _misfits(item, Field(field.item), f"{path}[]")
    elif is_nested:
        known = fields(field.item)
        yield from (unknown(f"field of {path}", k, known).cause for k in value if k not in known)
        for name in (name for name in value if name in known):
            yield from _misfits(value[name], known[name], f"{path}.{name}")
