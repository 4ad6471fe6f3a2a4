"""Checks, before any test runs, that every name in a bench stands for something."""

from collections.abc import Sequence
from typing import Any

from cdv_bench.bench import Bench
from cdv_bench.core.errors import unknown
from cdv_bench.core.trace import ACTION, CALL, HELD, STATE
from cdv_bench.drive.readings import Reading, reading
from cdv_bench.ros.interfaces import check_signal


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


def check_events(bench: Bench, others: Sequence[Any] = ()) -> None:
    known = [ACTION, CALL, HELD, STATE, *(each.name for each in bench.channels if not each.sampled)]
    known += [name for each in (bench, *bench.parts, *others) for name in each.events]
    known += [name for action in bench.actions for name in getattr(action, "events", ())]
    for name, where in bench.needs.events.items():
        if name not in known:
            raise unknown("event", name, dict.fromkeys(known), where)
