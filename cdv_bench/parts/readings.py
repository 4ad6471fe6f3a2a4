"""Messages as signals: `gaze`, or `cmd_vel.linear.x`, holds what its channel last carried."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import nan
from typing import Any, NamedTuple

from cdv_bench.core.channel import Channel, pick
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage


class Reading(NamedTuple):
    """The signal `name` is the field at `path` of a channel's messages."""

    name: str
    channel: Channel
    path: str

    def value(self, message: Any) -> float:
        """NaN if it is not a number. A field left out of a message has ROS's default, zero."""
        try:
            return float(pick(message, self.path) if self.path else message)
        except KeyError:
            return 0.0
        except (IndexError, TypeError, ValueError):
            return nan


def reading(name: str, channels: Iterable[Channel]) -> Reading | None:
    """What a signal's name means, if it starts with a channel's."""
    fitting = [each for each in channels if f"{name}.".startswith(f"{each.name}.")]
    channel = max(fitting, key=lambda each: len(each.name), default=None)
    return Reading(name, channel, name[len(channel.name) + 1 :]) if channel else None


class Readings(Part[None]):
    """Records the given readings in the trace."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.readings = readings
        self.signals = [each.name for each in readings]

    def start(self, stage: Stage) -> None:
        for each in self.readings:
            stage.subscribe(each.channel.name, partial(_hold, stage, each))


def _hold(stage: Stage, reading: Reading, message: Any) -> None:
    stage.set(reading.name, reading.value(message))
