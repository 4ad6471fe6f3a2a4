"""A test written as an MCAP bag: its topics as they went, with the ground truth beside them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from heapq import merge
from operator import itemgetter, methodcaller
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, NamedTuple
from weakref import finalize

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Trace
from cdv_bench.ros.bags.definitions import Convert, Types, full_name
from cdv_bench.ros.bags.layout import CLOCK, EVENTS, JOINT_STATE, SIGNALS, STRING, TIMEOUT
from cdv_bench.ros.bags.subject import Subject
from cdv_bench.ros.interfaces import absolute
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage


class Record(NamedTuple):
    """A message that arrived at `time`, when it was `age` old. Both are in nanoseconds.

    The `value` of a bulky channel's is its place in the spool, as a start and a size.
    """

    time: int
    channel: Channel
    value: Plain
    age: int = 0


_OWN = (
    Channel(CLOCK, CLOCK, "rosgraph_msgs/Clock", "input", field="clock"),
    Channel(SIGNALS, SIGNALS, JOINT_STATE, "input"),
    Channel(EVENTS, EVENTS, STRING, "input", field="data"),
)
_CLOCK, _SIGNALS, _EVENTS = _OWN


class Recorder(Part[None]):
    """An observer that keeps the sampled channels' messages, which a trace does not.

    Images and clouds wait on disk, since a minute of them would fill the memory.
    """

    def __init__(self, bench: Any) -> None:
        self._subject = Subject.of(bench)
        _check_topics(bench.channels)
        self._types = Types()
        channels = (*self._subject.channels.values(), *_OWN)
        self._encoders = {channel: self._encoder(channel) for channel in channels}

    def start(self, stage: Stage) -> None:
        self._sampled: list[Record] = []
        self._ages: dict[str, list[int]] = defaultdict(list)  # by channel, of each of its events
        self._spool = TemporaryFile()  # noqa: SIM115
        finalize(self, self._spool.close)
        for line in stage.bus.lines.values():
            line.subscribers.append(partial(self._keep, stage, line.channel))

    def write(self, trace: Trace, path: Path) -> None:
        """A single file if `path` ends in `.mcap`, or else a bag folder. It appears whole."""
        if path.suffix in (".db3", ".bag"):
            raise InputError("a recording is MCAP: name a .mcap file, or a folder", Where(path))
        with TemporaryDirectory(dir=path.parent, prefix=".recording") as scratch:
            folder = Path(scratch, path.name.removesuffix(".mcap") or "bag")
            self._write_bag(trace, folder)
            (next(folder.glob("*.mcap")) if path.suffix == ".mcap" else folder).rename(path)

    def _keep(self, stage: Stage, channel: Channel, value: Plain) -> None:
        now, age = stage.clock.now, stage.bus[channel.name].age
        if channel.is_bulky:
            raw = self._encoders[channel](value, now - age)
            self._sampled.append(Record(now, channel, (self._spool.tell(), self._spool.write(raw))))
        elif channel.sampled:
            self._sampled.append(Record(now, channel, value, age))
        else:
            self._ages[channel.name].append(age)

    def _write_bag(self, trace: Trace, folder: Path) -> None:
        writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        ticks = (Record(time, _CLOCK, time / SECOND) for time in trace.times.tolist())
        records = ticks, self._signals(trace), self._sampled, self._events(trace)
        with writer:
            topics = {absolute(channel.topic): channel for channel in self._encoders}
            add = partial(writer.add_connection, typestore=self._types.store)
            connections = {
                topic: add(topic, full_name(channel.type), offered_qos_profiles=[_offer(channel)])
                for topic, channel in topics.items()
            }
            for record in merge(*records, key=itemgetter(0)):
                connection = connections[absolute(record.channel.topic)]
                writer.write(connection, record.time, self._serialized(record))

    def _serialized(self, record: Record) -> bytes | memoryview:
        if not record.channel.is_bulky:
            return self._encoders[record.channel](record.value, record.time - record.age)
        start, size = record.value
        self._spool.seek(start)
        return self._spool.read(size)

    def _encoder(self, channel: Channel) -> Callable[[Plain, int], memoryview]:
        kind = full_name(channel.type)
        try:
            encode = self._types.encoder(kind)
        except InputError as error:
            raise InputError(error.cause, channel.where) from None
        path = channel.field.split(".")[::-1] if channel.field else []
        return partial(_encode, encode, path, self._types.is_stamped(kind))

    def _signals(self, trace: Trace) -> Iterator[Record]:
        """Each sample that differs from the one before, and enough others to keep them fresh."""
        names = [name for name in trace.signals if not self._subject.reading(name)]
        table = np.array([trace.signals[name] for name in names]).reshape(-1, len(trace.times)).T
        bits = table.view(np.int64)
        due = np.diff(trace.times // nanos(TIMEOUT / 2), prepend=-1) > 0
        due[1:] |= (bits[1:] != bits[:-1]).any(axis=1)
        for row in np.flatnonzero(due):
            yield Record(int(trace.times[row]), _SIGNALS, {"name": names, "position": table[row]})

    def _events(self, trace: Trace) -> Iterator[Record]:
        """A message's sender is noted only where it is not the one that a reader assumes."""
        ages = {name: iter(of_channel) for name, of_channel in self._ages.items()}
        for event in trace.events:
            channel, fields = self._subject.channels.get(event.name), event._asdict()
            del fields["time"]
            if channel is None:
                text = json.dumps(fields, default=methodcaller("tolist"))
                yield Record(event.time, _EVENTS, text)
                continue
            if (event.sender, event.receiver) != self._subject.parties(channel):
                del fields["value"]
                yield Record(event.time, _EVENTS, json.dumps(fields))
            if not channel.is_bulky:
                age = next(ages.get(channel.name, iter(())), 0)
                yield Record(event.time, channel, event.value, age)


def _offer(channel: Channel) -> Qos:
    """What `ros2 bag play` will offer. Version 8 stores numbers, which Humble reads too."""
    qos, unset = channel.qos, QosTime(0, 0)  # RMW_DURATION_UNSPECIFIED
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=qos.depth,
        reliability=QosReliability.RELIABLE if qos.reliable else QosReliability.BEST_EFFORT,
        durability=QosDurability.TRANSIENT_LOCAL if qos.latched else QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )


def _check_topics(channels: Sequence[Channel]) -> None:
    """Each channel has only its own part of a message, and a reader would take it for the whole."""
    first: dict[str, Channel] = {}
    for channel in channels:
        if (other := first.setdefault(absolute(channel.topic), channel)) is not channel:
            cause = f"{other.name!r} and {channel.name!r} share {channel.topic}"
            advice = "make them one channel, with no field="
            raise InputError(f"{cause}, and cannot be recorded; {advice}", channel.where)


def _encode(encode: Convert, path: Sequence[str], is_stamped: bool, value: Plain, time: int) -> Any:
    for key in path:
        value = [*[None] * int(key), value] if key.isdigit() else {key: value}
    if is_stamped and isinstance(value, Mapping):
        value = {**value, "header": {"stamp": time / SECOND, **value.get("header", {})}}
    return encode(value)
