"""Messages as signals: `gaze`, or `cmd_vel.linear.x`, holds what its channel last carried."""

from collections.abc import Iterable, Sequence
from functools import partial
from math import nan
from typing import NamedTuple

from cdv_bench.core.channel import Channel, Plain, pick
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage


class Reading(NamedTuple):
    """The signal `name` is the field at `path` of a channel's messages."""

    name: str
    channel: Channel
    path: str

    def value(self, message: Plain) -> float:
        """NaN if it is not a number. A field left out of a message has ROS's default, zero."""
        try:
            return float(pick(message, self.path) if self.path else message)
        except KeyError:
            return 0.0
        except (IndexError, TypeError, ValueError):
            return nan


def reading(name: str, channels: Iterable[Channel]) -> Reading | None:
    """What a signal's name means, if it starts with a channel's."""
    fitting = [channel for channel in channels if f"{name}.".startswith(f"{channel.name}.")]
    channel = max(fitting, key=lambda channel: len(channel.name), default=None)
    return Reading(name, channel, name[len(channel.name) + 1 :]) if channel else None


class Readings(Part[None]):
    """Records the given readings in the trace."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self.readings = readings
        self.signals = [reading.name for reading in readings]

    def start(self, stage: Stage) -> None:
        for reading in self.readings:
            stage.subscribe(reading.channel.name, partial(_hold, stage, reading))


def _hold(stage: Stage, reading: Reading, message: Plain) -> None:
    stage.set(reading.name, reading.value(message))
