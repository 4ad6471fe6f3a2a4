"""Checks that every name in a bench stands for something, and that every wire has two ends."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from cdv_bench.attach.attachment import Attachment
from cdv_bench.attach.controller import Controller
from cdv_bench.bench import Bench
from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.trace import ACTION, CALL, HELD, STATE
from cdv_bench.parts.readings import Reading, reading
from cdv_bench.ros.interfaces import check_channel, check_signal, type_words
from cdv_bench.run.words import texts_in
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Rig

Others = Sequence[Part[Any] | Attachment]

_MOTION_COMMANDS = ("JointTrajectory", "Twist", "TwistStamped")


def declared_signals(bench: Bench, others: Others = ()) -> list[str]:
    """The signals that the bench, its parts and `others` (parts or an attachment) set."""
    return [name for declarer in _declarers(bench, others) for name in declarer.signals]


def readings(bench: Bench, others: Others = ()) -> list[Reading]:
    """The channels' fields that the bench uses as signals."""
    declared, found = declared_signals(bench, others), []
    for name, where in bench.needs.columns.items():
        if name not in declared:
            if not (read := reading(name, bench.channels)):
                channels = (channel.name for channel in bench.channels)
                raise unknown("signal", name, [*declared, *channels], where)
            if read.path or not read.channel.field:
                check_signal(read.channel, read.path, where)
            found.append(read)
    return found


def check_channels(bench: Bench) -> None:
    named = [*bench.needs.columns, *bench.needs.events]
    for channel in bench.channels:
        moves = channel.direction == "output" and _kind(channel.type) in _MOTION_COMMANDS
        judged = any(reading(name, [channel]) for name in named)
        if moves and channel.required and not judged and not _is_used(bench, channel):
            cause = f"no servo in parts= acts on {channel.name!r}, so the robot would never move"
            raise InputError(cause, channel.where)
        # Looking a type up without ROS takes 0.1 s, so the usual field is taken on trust.
        if channel.field not in (None, "data"):
            check_channel(channel)


def check_readable(bench: Bench, controller: Controller, rig: Rig) -> None:
    """What is looked at during a test must be known from the present alone."""
    for keyword, condition, where in (
        ("until", bench.until, bench.where),
        ("ready", controller.ready, controller.where),
    ):
        if condition is not None:
            try:
                rig.reader(condition)
            except InputError as error:
                raise InputError(f"{keyword}=: {error.cause}", where) from None


def check_events(bench: Bench, others: Others = ()) -> None:
    known = [
        ACTION,
        CALL,
        HELD,
        STATE,
        *(channel.name for channel in bench.channels if not channel.sampled),
    ]
    known += [name for declarer in _declarers(bench, others) for name in declarer.events]
    known += [name for action in bench.actions for name in getattr(action, "events", ())]
    for name, where in {**dict.fromkeys(bench.words, bench.where), **bench.needs.events}.items():
        if name not in known:
            raise unknown("event", name, dict.fromkeys(known), where)


def check_fed(bench: Bench, bus: Bus) -> None:
    """After a test, since an action may be what feeds a channel. One that names it need not run."""
    for channel in bench.channels:
        periodic = channel.direction == "input" and channel.sampled and channel.required
        silent = periodic and bus[channel.name].latest is None and not _is_used(bench, channel)
        if silent and not any(
            channel.name in _spelt_by(action.perform) for action in bench.actions
        ):
            advice = "if only some tests are to feed it, give it required=False"
            raise InputError(f"no sensor in parts= feeds {channel.name!r}; {advice}", channel.where)


def _spelt_by(function: object) -> Iterator[str]:
    return texts_in([getattr(function, "__code__", None)])


def miswirings(bench: Bench, attachment: Attachment) -> Iterator[str]:
    """After a test: each required channel that the controller is not connected to."""
    heard, published = attachment.subscribed(), attachment.published()
    topics = {"/" + channel.topic.lstrip("/"): channel for channel in bench.channels}
    strays = {topic: kind for topic, kind in published.items() if topic not in topics}
    for topic, channel in topics.items():
        if channel.required and channel.direction == "input" and channel.name not in heard:
            hint = attachment.hint(channel)
            yield f"the controller never subscribed to {channel.topic} ({channel.name}){hint}"
        elif channel.required and channel.direction == "output" and topic not in published:
            for stray in (name for name in strays if _stands_in(name, strays[name], channel)):
                yield f"the controller publishes on {stray}, not on {topic} ({channel.name})"


def _stands_in(topic: str, kind: str, channel: Channel) -> bool:
    """A publisher may be made late or never, so only a likely stand-in shows a mistake."""
    # The ratio is high enough that two topics which share only a namespace seldom reach it.
    alike = SequenceMatcher(None, topic, channel.topic).ratio() > 0.7
    return _kind(kind) == _kind(channel.type) and (alike or _kind(kind) in _MOTION_COMMANDS)


def _declarers(bench: Bench, others: Others) -> list[Bench | Part[Any] | Attachment]:
    return [bench, *bench.parts, *others]


def _kind(type_name: str) -> str:
    return type_words(type_name)[-1]


def _is_used(bench: Bench, channel: Channel) -> bool:
    users = (*bench.parts, *bench.actions)
    return any(channel.name in getattr(user, "channels", ()) for user in users)
