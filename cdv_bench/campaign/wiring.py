"""Checks, before any test runs, that every name in a bench stands for something."""

from collections.abc import Sequence
from typing import Any

from cdv_bench.bench import Bench
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.trace import ACTION, CALL, HELD, STATE
from cdv_bench.drive.readings import Reading, reading
from cdv_bench.drive.stage import Rig
from cdv_bench.ros.interfaces import check_channel, check_signal


def declared_signals(bench: Bench, others: Sequence[Any] = ()) -> list[str]:
    """The signals that the bench, its parts and `others` (parts or an attachment) set."""
    return [name for each in (bench, *bench.parts, *others) for name in each.signals]


def readings(bench: Bench, others: Sequence[Any] = ()) -> list[Reading]:
    """The channels' fields that the bench uses as signals."""
    declared, found = declared_signals(bench, others), []
    for name, where in bench.needs.columns.items():
        if name not in declared:
            if not (each := reading(name, bench.channels)):
                channels = (channel.name for channel in bench.channels)
                raise unknown("signal", name, [*declared, *channels], where)
            if each.path or not each.channel.field:
                check_signal(each.channel, each.path, where)
            found.append(each)
    return found


def check_channels(bench: Bench) -> None:
    """Looking a type up without ROS takes 0.1 s, so the usual field is taken on trust."""
    for channel in bench.channels:
        if channel.field not in (None, "data"):
            check_channel(channel)


def check_readable(bench: Bench, rig: Rig) -> None:
    """What is looked at during a test must be known from the present alone."""
    if bench.until is not None:
        try:
            rig.reader(bench.until)
        except InputError as error:
            raise InputError(f"until=: {error.cause}", bench.where) from None


def check_events(bench: Bench, others: Sequence[Any] = ()) -> None:
    known = [ACTION, CALL, HELD, STATE, *(each.name for each in bench.channels if not each.sampled)]
    known += [name for each in (bench, *bench.parts, *others) for name in each.events]
    known += [name for action in bench.actions for name in getattr(action, "events", ())]
    for name, where in bench.needs.events.items():
        if name not in known:
            raise unknown("event", name, dict.fromkeys(known), where)
