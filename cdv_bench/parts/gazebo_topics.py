"""Gazebo's own plugins and sensors as a part, wired by ros_gz_bridge's YAML file."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from random import Random

import numpy as np

from cdv_bench.core.channel import Channel, Plain, Qos, pick
from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.engines.drives import GazeboTopic, PluginDrive
from cdv_bench.engines.gazebo.conversions import PAIRINGS
from cdv_bench.generate.domains import Seed
from cdv_bench.parts.bridge_file import Bridged, read_bridge, rooted
from cdv_bench.parts.commands import obey
from cdv_bench.parts.faults import Fault, array_stream
from cdv_bench.parts.sensors import Feed, Publish
from cdv_bench.parts.stated_noise import stated_noise
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

_SEED = "gazebo.seed"
_LONGEST_SILENCE = 2.0  # s: by then, even a sensor that is read once a second has spoken
_MEASURED = {
    "LaserScan": ("ranges",),
    "Imu": ("angular_velocity", "linear_acceleration"),
    "JointState": ("position", "velocity", "effort"),
    "WrenchStamped": ("wrench",),
    "Odometry": ("pose.pose.position", "twist.twist"),
}
_ASSUMPTION = (
    "Gazebo's messages arrive one step after they are made. Its sensors see visuals, in plain "
    "colours, and its contact sensors do not feel people. The Gaussian noise of lidars, cameras, "
    "IMUs, force, magnetic and pressure sensors is drawn by the bench; any other noise is left out."
)


class _Relay(Feed):
    """Sends a reading that is already one step old."""

    def publisher(self, stage: Stage) -> Publish:
        publish, step = super().publisher(stage), nanos(stage.step)
        return lambda reading, sender, age: publish(reading, sender, age + step)


class GazeboTopics(Part[set[int]]):
    """Runs the world's and the robot's own Gazebo plugins and sensors, under `--world gazebo`.

    A topic uses the bench's `Channel` for it. If there is none, one is added, which is named
    after the topic: `/front/scan` is `front_scan`.

    Args:
        file: ros_gz_bridge's YAML file, relative to the file that declares this.
        faults: By the name of a channel, what goes wrong with its readings.
        ignore: ROS topics in the file that are not to be relayed.
        without: Plugins that are not to be run, such as `"Elevator"`.
    """

    def __init__(
        self,
        file: str | PathLike[str],
        *,
        faults: Mapping[str, Sequence[Fault]] = {},
        ignore: Sequence[str] = (),
        without: Sequence[str] = (),
    ) -> None:
        if not isinstance(faults, Mapping) or isinstance(ignore, str) or isinstance(without, str):
            cause = 'give faults={"scan": [Dropout()]}, and lists of names as ignore= and without='
            raise InputError(cause, self.where)
        self.file = Path(self.where.file).absolute().parent / file
        self._faults, self._without = faults, tuple(without)
        entries = read_bridge(self.file)
        self.bridged = [entry.ros_topic for entry in entries]
        self.ignored = {rooted(topic) for topic in ignore} - {"/clock"}
        for topic in self.ignored.difference(self.bridged):
            raise unknown("bridged topic", topic, self.bridged, self.where)
        # The bench publishes the clock itself.
        self._entries = [one for one in entries if one.ros_topic not in {*self.ignored, "/clock"}]

    def connect(self, channels: Sequence[Channel]) -> list[Channel]:
        by_topic = {rooted(channel.topic): channel for channel in channels}
        self.assumptions = notes = [_ASSUMPTION]
        self._wires: list[tuple[Bridged, Channel]] = []
        added, topics = [], []
        for entry in self._entries:
            if entry.ros_topic not in by_topic:
                added.append(by_topic.setdefault(entry.ros_topic, _channel_for(entry)))
            channel = by_topic[entry.ros_topic]
            topics.append(topic := _topic(entry, channel))
            self._wires.append((entry, channel))
            if topic.types != entry.types:
                notes.append(
                    f"{entry.ros_topic} is a {topic.types[0]} here, but {self.file.name} says "
                    f"{entry.types[0]}, so the real bridge would not connect it."
                )
        # No node can use a type that its ROS lacks, and a channel of that type could not open.
        lacking = [one for one in added if find_spec("rclpy") and not _is_installed(one.short_type)]
        wired = {channel.name: channel for _, channel in self._wires if channel not in lacking}
        inputs = [name for name, channel in wired.items() if channel.direction == "input"]
        for name in (name for name in self._faults if name not in inputs):
            raise unknown("channel from Gazebo", name, inputs, self.where)
        self._feeds = {name: self._relay(wired[name]) for name in inputs}
        feeds = self._feeds.values()
        self.channels, self._topics = [*wired], topics
        self.drives = [PluginDrive(tuple(topics), self._without, where=self.where)]
        self.signals = [signal for feed in feeds for signal in feed.signals]
        self.draws = {_SEED: Seed(), **{k: v for feed in feeds for k, v in feed.draws.items()}}
        notes += [text for feed in feeds for text in feed.assumptions]
        return [channel for channel in added if channel not in lacking]

    def start(self, stage: Stage) -> set[int]:
        """Gives the numbers of the topics that have spoken, as they do."""
        gazebo = stage.world.plugins
        sends = {name: feed.start(stage) for name, feed in self._feeds.items()}
        relays: dict[int, Callable[[Plain], None]] = {}
        spoken: set[int] = set()
        for at, (_, channel) in enumerate(self._wires):
            if self._topics[at].to_gazebo:
                obey(stage, channel.name, partial(self._command, stage, at))
            elif channel.name in sends:
                relays[at] = self._reading(stage, at, sends[channel.name])

        def relay() -> None:
            for at, message in gazebo.receive():
                spoken.add(at)
                if at in relays:
                    relays[at](message)

        stage.every(stage.step, relay)
        return spoken

    def check_run(self, stage: Stage) -> None:
        is_long = stage.clock.now >= _LONGEST_SILENCE * SECOND
        for at, topic in enumerate(self._topics):
            if topic.to_gazebo or at in stage[self]:
                continue
            entry, channel = self._wires[at]
            is_overdue = is_long and not PAIRINGS[topic.types].event
            if is_overdue or not stage.world.plugins.is_offered(at):
                cause = f"Gazebo never published on {topic.name}, so {channel.name} stayed silent"
                advice = f"mend gz_topic_name, or give GazeboTopics ignore=[{entry.ros_topic!r}]"
                raise InputError(f"{cause}; {advice}", topic.where)

    def _relay(self, channel: Channel) -> Feed:
        feed = _Relay(channel.name, faults=self._faults.get(channel.name, ()))
        if not channel.field:
            feed.measured = _MEASURED.get(channel.short_type.rpartition("/")[2], ())
        return feed

    def _command(self, stage: Stage, at: int, message: Plain) -> None:
        for key in reversed([*filter(None, (self._wires[at][1].field or "").split("."))]):
            message = {key: message}
        to_gazebo = PAIRINGS[self._topics[at].types].to_gazebo
        assert to_gazebo
        stage.world.plugins.send(at, to_gazebo(message))

    def _reading(
        self, stage: Stage, at: int, send: Callable[[Plain], object]
    ) -> Callable[[Plain], None]:
        (entry, channel), sensors = self._wires[at], stage.world.plugins.sensors[at]
        kind = channel.short_type.rpartition("/")[2]
        random = array_stream(Random(f"{stage.draws[_SEED]}/{channel.name}"))
        noise = sensors and stated_noise(sensors[0].node, kind, random)
        arrays = {"LaserScan": {"ranges": "f4", "intensities": "f4"}}.get(kind, {})
        arrays = {"data": "u1"} if kind in ("Image", "PointCloud2") else arrays

        def relay(message: Plain) -> None:
            for field, number in arrays.items():
                message[field] = np.frombuffer(message[field], number)
            if entry.frame_id and "header" in message:
                message["header"]["frame_id"] = entry.frame_id
            if noise:
                noise(message)
            send(pick(message, channel.field) if channel.field else message)

        return relay


def _is_installed(ros_type: str) -> bool:
    return bool(find_spec(ros_type.partition("/")[0]))


def _require_pairing(types: tuple[str, str], entry: Bridged) -> None:
    if types not in PAIRINGS:
        others = [ros for ros, gazebo in PAIRINGS if gazebo == types[1]]
        cause = f"{types[0]} cannot be relayed as gz.msgs.{types[1]}"
        cause += f", which goes with {' or '.join(others)}" if others else ""
        advice = f"To leave it out, give GazeboTopics ignore=[{entry.ros_topic!r}]"
        raise InputError(f"{cause}. {advice}", entry.where)


def _channel_for(entry: Bridged) -> Channel:
    """A topic that is bridged both ways is taken for a command, if its type can be one."""
    _require_pairing(entry.types, entry)
    pairing = PAIRINGS[entry.types]
    either = entry.direction == "BIDIRECTIONAL"
    is_command = bool(pairing.to_gazebo) if either else entry.direction == "ROS_TO_GZ"
    return Channel(
        entry.ros_topic[1:].replace("/", "_"),
        entry.ros_topic,
        entry.types[0],
        "output" if is_command else "input",
        sampled=not (is_command or pairing.event),
        required=False,
        qos=Qos(reliable=not entry.is_sensor_data),
        where=entry.where,
    )


def _topic(entry: Bridged, channel: Channel) -> GazeboTopic:
    types, is_command = (channel.short_type, entry.types[1]), channel.direction == "output"
    _require_pairing(types, entry)
    pairing = PAIRINGS[types]
    if entry.direction == ("GZ_TO_ROS" if is_command else "ROS_TO_GZ"):
        cause = f"it is {entry.direction}, but the channel {channel.name} is an {channel.direction}"
        raise InputError(cause, entry.where)
    if not (pairing.to_gazebo if is_command else pairing.to_ros):
        way = "to" if is_command else "from"
        raise InputError(f"{types[0]} cannot be relayed {way} Gazebo", entry.where)
    return GazeboTopic(entry.gazebo_topic, types, is_command, pairing.part, entry.where)
