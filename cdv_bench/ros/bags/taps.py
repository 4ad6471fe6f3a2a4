"""Which topics a bench's needs are read from, by default or by the user's map."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from math import inf

from cdv_bench.check.needs import Needs
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.engines.probes import JointProbe, PoseProbe, SpeedProbe, VelocityProbe
from cdv_bench.ros.bags import sources
from cdv_bench.ros.bags.definitions import full_name
from cdv_bench.ros.bags.layout import EVENTS, JOINT_STATE, SIGNALS, STRING, TIMEOUT
from cdv_bench.ros.bags.signal_map import Entry, Origin
from cdv_bench.ros.bags.sources import SpeedSource
from cdv_bench.ros.bags.subject import Subject
from cdv_bench.ros.interfaces import absolute


@dataclass(frozen=True)
class SignalTap:
    """`names` are what it should supply. If `is_certain`, even a silent topic supplies them.

    With `holds_in_simulation`, `timeout` is only for a robot: a simulation's trace has none.
    """

    names: Sequence[str]
    read: sources.Source
    type: str | None = None
    timeout: float = TIMEOUT
    is_periodic: bool = True
    is_certain: bool = False
    holds_in_simulation: bool = False


@dataclass(frozen=True)
class EventTap:
    """`value` is None where the messages are whole events in JSON."""

    names: Sequence[str]
    value: Callable[[Plain], Plain] | None
    type: str | None = None
    is_certain = True


Tap = SignalTap | EventTap


class Taps:
    """`columns` are the signals wanted, and `by_topic` says how each topic is read."""

    def __init__(self, subject: Subject, needs: Needs, entries: Iterable[Entry] = ()) -> None:
        self.by_topic: defaultdict[str, list[Tap]] = defaultdict(list)
        self.columns = columns_of(needs)
        self._subject, self._needs = subject, needs
        self._moved: dict[str, Channel] = {}
        self._origins: dict[str, Origin] = {}
        # By frame, each `frame_id` that its poses have come in, with a topic that had it.
        self._frame_ids: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for entry in entries:
            self._map(entry)
        mapping = (tap for taps in self.by_topic.values() for tap in taps)
        self.mapped = mapped = {name for tap in mapping for name in tap.names}
        self._add_signals([name for name in self.columns if name not in mapped])
        self._add_events([name for name in needs.events if name not in mapped])

    def topic_of(self, name: str) -> str:
        return next(t for t, taps in self.by_topic.items() if any(name in x.names for x in taps))

    def mixed_frames(self, needs: Needs) -> str:
        """Why the poses that these needs read cannot be compared, if they cannot."""
        frames = (probe.frame for probe in needs.probes if isinstance(probe, PoseProbe))
        found = {id: topic for frame in frames for id, topic in self._frame_ids[frame].items()}
        if len(found) < 2:
            return ""
        places = " and ".join(f"{id!r} on {topic}" for id, topic in found.items())
        return (
            f"its poses are in different frames, {places}; record them in one frame or, if these "
            "coincide, give the topics one frame_id in the map"
        )

    def _note_frame_id(self, entry: Entry, read: sources.Source, message: Plain) -> Plain:
        name, origin, where = entry
        found = read(message)
        given = (origin.frame_id or "").lstrip("/")
        if found[0] and (id := given or sources.pose_frame_id(message, origin.field, where)):
            self._frame_ids[name].setdefault(id, origin.topic)
        return found

    def _add_signals(self, names: list[str]) -> None:
        for found in filter(None, map(self._subject.reading, names)):
            channel = self._moved.get(found.channel.name, found.channel)
            field = ".".join(filter(None, [channel.field, found.path])) or None
            origin = self._origins.get(channel.name, Origin(topic=channel.topic))
            tap = SignalTap(
                [found.name],
                sources.number(found.name, field, origin.scale, self._needs.columns[found.name]),
                self._type_of(channel),
                _timeout(channel, origin),
                is_periodic=channel.sampled,
                is_certain=not channel.sampled,
                holds_in_simulation=True,
            )
            self.by_topic[absolute(channel.topic)].append(tap)
        if own := [name for name in names if not self._subject.reading(name)]:
            read_own = sources.named({name: name for name in own}, "position")
            self.by_topic[SIGNALS].append(SignalTap(own, read_own, JOINT_STATE))

    def _add_events(self, names: list[str]) -> None:
        channels = {**self._subject.channels, **self._moved}
        for channel in (channels[name] for name in names if name in channels):
            value: Callable[[Plain], Plain] = partial(_channel_value, channel)
            if origin := self._origins.get(channel.name):
                value = _scaled(value, origin.scale, channel.where)
            tap = EventTap([channel.name], value, self._type_of(channel))
            self.by_topic[absolute(channel.topic)].append(tap)
        own = [name for name in names if name not in channels]
        self.by_topic[EVENTS].append(EventTap(own, None, STRING))

    def _type_of(self, channel: Channel) -> str | None:
        return None if channel.name in self._moved else full_name(channel.type)

    def _map(self, entry: Entry) -> None:
        name, origin, where = entry
        if channel := self._subject.channels.get(name):
            if name in self._moved:
                raise InputError(f"the channel {name} is read from one topic, not several", where)
            field, self._origins[name] = origin.field or channel.field, origin
            self._moved[name] = replace(channel, topic=origin.topic, field=field, where=where)
        elif taps := [*self._signal_taps(entry), *self._speed_taps(entry)]:
            self.by_topic[origin.topic] += (replace(tap, timeout=origin.timeout) for tap in taps)
        elif name in self._needs.events:
            value = partial(sources.part_of, field=origin.field, where=where)
            tap = EventTap([name], _scaled(value, origin.scale, where))
            self.by_topic[origin.topic].append(tap)
        else:
            raise self._unknown(name, where)

    def _signal_taps(self, entry: Entry) -> list[SignalTap]:
        name, origin, where = entry
        how = (name, origin.field, origin.scale, where)
        if name in self.columns:
            return [SignalTap([name], sources.number(*how))]
        if name in self._frames():
            wanted = (*PoseProbe(name).columns, *VelocityProbe(name).columns)
            pose, velocity = sources.frame_sources(*how)
            noted = partial(self._note_frame_id, entry, pose)
            return [SignalTap(wanted, noted), SignalTap(wanted, velocity)]
        joints = [joint for joint in self._joints() if self._matches(joint, name)]
        return [_joint_tap(joints, part, entry) for part in ("position", "velocity") if joints]

    def _speed_taps(self, entry: Entry) -> Iterator[SignalTap]:
        """A speed is read from what is mapped to its frame, or to all the joints that move it."""
        for probe in self._speeds():
            read = SpeedSource(self._subject.plant, probe, entry)
            if entry.name == probe.frame:
                yield SignalTap(probe.columns, read)
            elif "*" in entry.name and {fnmatchcase(j, entry.name) for j in read.joints} == {True}:
                yield SignalTap(probe.columns, read, JOINT_STATE)

    def _speeds(self) -> list[SpeedProbe]:
        return [probe for probe in self._needs.probes if isinstance(probe, SpeedProbe)]

    def _matches(self, joint: str, pattern: str) -> bool:
        """The bench and the map may each name a joint with its model or without."""
        if "/" in pattern and "/" not in joint:
            joint = self._subject.plant().scene.joint(joint).name
        return fnmatchcase(joint, pattern) or fnmatchcase(joint.rpartition("/")[2], pattern)

    def _frames(self) -> list[str]:
        return [p.frame for p in self._needs.probes if isinstance(p, PoseProbe | VelocityProbe)]

    def _joints(self) -> list[str]:
        return [probe.joint for probe in self._needs.probes if isinstance(probe, JointProbe)]

    def _unknown(self, name: str, where: Where) -> Exception:
        frames = [*self._frames(), *(probe.frame for probe in self._speeds())]
        parts = tuple(f"{part}." for part in (*frames, *self._joints()))
        single = (column for column in self.columns if not column.startswith(parts))
        known = {*single, *frames, *self._joints(), *self._needs.events}
        return unknown("name", name, known | self._subject.channels.keys(), where)


def columns_of(needs: Needs) -> list[str]:
    return [*(column for probe in needs.probes for column in probe.columns), *needs.columns]


def _joint_tap(joints: Sequence[str], part: str, entry: Entry) -> SignalTap:
    """`field` is the joint's name in the messages, where that is not its own."""
    origin = entry.origin
    columns = {origin.field or joint.rpartition("/")[2]: f"{joint}.{part}" for joint in joints}
    return SignalTap([*columns.values()], sources.named(columns, part, origin.scale), JOINT_STATE)


def _timeout(channel: Channel, origin: Origin) -> float:
    """A command stands until the next, but a sensor that has died says nothing of the present."""
    is_sensor = channel.sampled and channel.direction == "input"
    return origin.timeout if is_sensor or "timeout" in origin.model_fields_set else inf


def _scaled(read: Callable[[Plain], Plain], scale: float, where: Where) -> Callable[[Plain], Plain]:
    def read_scaled(message: Plain) -> float:
        if not isinstance(value := read(message), int | float):
            raise InputError("scale needs a number; name a numeric field", where)
        return value * scale

    return read if scale == 1 else read_scaled


def _channel_value(channel: Channel, message: Plain) -> Plain:
    return sources.part_of(message, channel.field, channel.where) if channel.field else message
