"""What a bench, as declared, can and cannot do to each input of its controller.

Something is impossible only if every sender on the channel is one whose behaviour is known here.
Classes are matched exactly, since a subclass may do anything.
"""

import re
from collections.abc import Iterator
from math import isnan
from typing import Literal

from cdv_bench.attach.attachment import Attachment
from cdv_bench.bench import Bench
from cdv_bench.core.channel import Channel
from cdv_bench.cover.deliveries import (
    FAR_OUT,
    KINDS,
    LATE,
    LATE_AFTER,
    OUT_OF_RANGE,
    SILENT,
    STALE,
    UNKNOWN,
    InputInfo,
    Payload,
    Prospect,
    Surroundings,
)
from cdv_bench.parts.actions import Publish, Ramp
from cdv_bench.parts.amounts import least_of, most_of
from cdv_bench.parts.chatter import Chatter
from cdv_bench.parts.failure import Failure
from cdv_bench.parts.faults import Fault, Mishear, Stuck
from cdv_bench.parts.live_agent import LiveAgent
from cdv_bench.parts.sensors import Feed, Latency, Periodic, Sensor, Voice
from cdv_bench.ros.interfaces import check_channel, field_at, type_words
from cdv_bench.run.own_code import LONGEST_WORD, OwnCode, is_library
from cdv_bench.run.words import texts_in

Cause = tuple[str, Literal["declared", "open"], str]  # a kind, how sure it is, and what does it

_CONTENT = (OUT_OF_RANGE, UNKNOWN)
_OWN_CODE = "the bench's own code"
# By name, so that a bench with no camera does not load the cameras.
_SOUND_SENSORS = {
    "JointStates",
    "Wrench",
    "Odometry",
    "Imu",
    "Bumper",
    "LaserScan",
    "BodyTracker",
    "PeopleDetector",
}
_SHIFTS = {"Noise", "Bias", "RangeNoise", "DepthNoise", "Ghosts", "Drift", "Rounding"}
_CAUSED_BY: dict[str, tuple[str, ...]] = {
    "Dropout": (SILENT,),
    "Garble": (SILENT, UNKNOWN),
    "Mishear": (UNKNOWN,),
    "Holes": (UNKNOWN,),
    "Smudge": (UNKNOWN,),
    **dict.fromkeys(("Delay", "PixelNoise", "Exposure", "HeadingDrift", *_SHIFTS), ()),
}
_MEANINGLESS: dict[Payload, tuple[str, ...]] = {
    "flag": _CONTENT,
    "picture": _CONTENT,
    "whole": (UNKNOWN,),
    "text": (OUT_OF_RANGE,),
}
_MAY_BE_NO_NUMBER = re.compile(r" / (?![1-9]|0\.\d)| \*\* ")  # in an expression's wording
_SPEAKERS = {"speak", "say"}
_PEERS = {"peer_of", "open_peer", "create_publisher"}
_STANDARD_DEVIATIONS = 10  # that noise never reaches


def surroundings(bench: Bench, attachment: Attachment, in_process: bool) -> Surroundings:
    """All that a report needs to say what the tests could not have shown."""
    own, controller, source = OwnCode(bench), attachment.controller, attachment.source
    parameters = controller.parameters
    spelt = {*texts_in(source.code.values())} if source else set()
    spelt = {text for text in spelt if len(text) <= LONGEST_WORD}
    given = {*texts_in(tuple(v) if isinstance(v, list) else v for v in parameters.values())}
    # The controller may know words that it does not spell. A parameter's value is never stored.
    is_told = bool(given or controller.parameter_files)

    def vocabulary(channel: Channel) -> list[str] | None:
        """The listed words that the controller knows. If only one side has any, then those."""
        if listed := set(bench.words.get(channel.name, ())):
            return sorted(listed & (spelt | given) or listed)
        return None if is_told else sorted(spelt) or None

    inputs = [channel for channel in bench.channels if channel.direction == "input"]
    classes = (base for one in (*bench.parts, *bench.actions) for base in type(one).__mro__)
    has_peers = any(base.__module__.startswith("cdv_bench.ros.") for base in classes)
    has_peers |= not own.names.isdisjoint(_PEERS) or own.can_do_anything
    is_whole = in_process and not controller.cover
    return Surroundings(
        inputs=[Senders(bench, channel).info(own, vocabulary(channel)) for channel in inputs],
        entries=[part for _, name in source.targets for part in name.split(".")] if source else [],
        is_whole=is_whole,
        topics_are_known=is_whole and not (has_peers or controller.remap or controller.ros_args),
        outputs=[channel.topic for channel in bench.channels if channel.direction == "output"],
        spelt=sorted(own.texts & spelt),
    )


class Senders:
    """The parts and actions that are declared to act on one input channel."""

    def __init__(self, bench: Bench, channel: Channel) -> None:
        self._bench, self.channel = bench, channel
        parts = [part for part in bench.parts if channel.name in part.channels]
        self._latencies = [part for part in parts if type(part) is Latency]
        self.feeds = [part for part in parts if isinstance(part, Feed)]
        self._others = [part for part in parts if part not in (*self.feeds, *self._latencies)]
        self._actions = [a for a in bench.actions if channel.name in getattr(a, "channels", ())]
        self.faults = {key: fault for feed in self.feeds for key, fault in feed.faults.items()}
        self.payload = self._payload()

    @property
    def period(self) -> float | None:
        """The seconds between readings, if a sensor declares them."""
        rates = [feed.rate for feed in self.feeds if isinstance(feed, Periodic)]
        return 1 / min(rates) if rates else None

    @property
    def spoils_only_in_bursts(self) -> bool:
        """Whether its messages are sound for as long as the signal `CHANNEL.faulty` is false."""
        faults = self.faults.values()
        lasting = (f for f in faults if type(f).__name__ in ("Holes", "Smudge") or not _known(f))
        sound = self.feeds and all(map(_is_sound, self.feeds))
        return bool(sound) and not (self._others or self._actions or any(lasting))

    def info(self, own: OwnCode, vocabulary: list[str] | None) -> InputInfo:
        channel = self.channel
        is_open = own.may_send(channel.name, channel.topic) or bool(self._others)
        vocabulary = vocabulary if self.payload == "text" else None
        sayable = None if is_open or self.payload != "text" else self._sayable(own)
        causes = [*self._of_faults(own), *self._of_delays(), *self._of_senders(own)]
        if sayable is not None and vocabulary is not None:
            causes = [cause for cause in causes if cause[0] != UNKNOWN]
            causes += [(UNKNOWN, "declared", repr(w)) for w in sayable if w not in vocabulary]
        return InputInfo(
            name=channel.name,
            topic=channel.topic,
            payload=self.payload,
            sampled=channel.sampled,
            prospects={kind: self._prospect(kind, causes, own) for kind in KINDS},
            vocabulary=vocabulary,
            sayable=sayable,
            is_fed=bool(is_open or self.feeds or self._actions),
        )

    def _payload(self) -> Payload:
        channel = self.channel
        name = type_words(channel.type)[-1]
        if channel.field not in (None, "data") and (cls := check_channel(channel)):
            field = field_at(cls, channel.field or "")
            name = field.item if isinstance(field.item, str) and not field.many else "message"
        elif not channel.short_type.startswith(("std_msgs/", "example_interfaces/")):
            is_colour = any(type(feed).__name__ == "Camera" for feed in self.feeds)
            return "picture" if is_colour or name == "CameraInfo" else "message"
        name = name.lower().rstrip("0123456789")
        if name in ("bool", "boolean", "empty"):
            return "flag"
        if name in ("int", "uint", "byte", "octet", "char"):
            return "whole"
        return (
            "number" if name in ("float", "double") else "text" if "string" in name else "message"
        )

    def _prospect(self, kind: str, causes: list[Cause], own: OwnCode) -> Prospect:
        is_event = kind == STALE and not self.channel.sampled
        if is_event or kind in _MEANINGLESS.get(self.payload, ()):
            return Prospect(status="meaningless")
        for status in ("declared", "open"):
            if whys := [why for caused, sure, why in causes if (caused, sure) == (kind, status)]:
                add = self._line(kind) if status == "open" else ""
                return Prospect(status=status, why=whys[0], add=add)
        is_unseen = kind in (STALE, LATE) and self.payload not in ("message", "picture")
        unstamped = "nothing causes it, and with no stamp a controller could not tell" * is_unseen
        idle = (
            f"its Failure {why}"
            for fault in self.faults.values()
            if type(fault) is Failure and kind in fault.kinds and (why := self._idle(fault, own))
        )
        return Prospect(status="impossible", why=next(idle, unstamped), add=self._line(kind))

    def _line(self, kind: str) -> str:
        """What to add to the bench, and where."""
        name = self.channel.name
        if self.feeds:
            # A second Failure would otherwise clash with the first one's name and signals.
            has_one = any(isinstance(fault, Failure) for fault in self.faults.values())
            place = f"the faults= of its {type(self.feeds[0]).__name__}"
            failure = "Failure()" if self._bench.duration >= 10 else _failure_within(self._bench)
            return (
                f"{failure} in place of the one in {place}" if has_one else f"{failure} in {place}"
            )
        if any(type(part).__name__ == "GazeboTopics" for part in self._others):
            return f'faults={{"{name}": [Failure()]}} in its GazeboTopics'
        if kind == LATE:
            return f'Latency("{name}", Range(0, 1)) in parts='
        if kind in _CONTENT and self.channel.field and self.payload != "message":
            wrong = "1_000_000" if self.payload == "whole" else "1e6"
            wrong = 'float("nan")' if kind == UNKNOWN else wrong
            wrong = '"gibberish"' if self.payload == "text" else wrong
            return f'Publish("{kind} {name}", "{name}", {wrong}) in actions='
        return f'Feed("{name}", faults=[Failure()]) in parts=, and send with stage[feed](message)'

    def _idle(self, failure: Failure, own: OwnCode) -> str:
        """Why it can never act, if it cannot."""
        if not failure.chance:
            return "" if "begin" in own.names else "has chance=0, and no action begins it"
        is_beyond = least_of(failure.at) >= self._bench.duration
        return f"begins after the bench's {self._bench.duration:g} s" if is_beyond else ""

    def _of_faults(self, own: OwnCode) -> Iterator[Cause]:
        for fault in self.faults.values():
            name = type(fault).__name__
            if not _known(fault):
                yield from ((kind, "open", f"the fault {name}") for kind in KINDS)
            elif isinstance(fault, Failure):
                kinds = [] if self._idle(fault, own) else self._kinds_of_failure(fault)
                yield from ((kind, "declared", name) for kind in kinds)
            elif fault.most or fault.signed:
                yield from ((kind, "declared", name) for kind in self._kinds_of(fault))

    def _kinds_of_failure(self, failure: Failure) -> Iterator[str]:
        for kind in failure.kinds:
            if kind != LATE or failure.late + self._longest_delay > LATE_AFTER:
                yield kind
            is_lost = kind in _CONTENT and self.payload not in ("number", "text")
            is_lost &= not (self.payload == "message" and all(map(_is_sound, self.feeds)))
            has_no_last = kind == STALE and least_of(failure.at) <= (self.period or 0) + 1e-9
            if kind == LATE or is_lost or has_no_last or (kind == STALE and not failure.chance):
                yield SILENT
            if kind in _CONTENT:
                yield from _spoilt_by(failure.values[kind])

    def _kinds_of(self, fault: Fault) -> Iterator[str]:
        name = type(fault).__name__
        yield from _CAUSED_BY.get(name, ())
        has_limits = self.channel.short_type in ("sensor_msgs/LaserScan", "sensor_msgs/Range")
        if isinstance(fault, Stuck):
            # With no reading yet to repeat, it sends nothing.
            yield from (STALE, SILENT) if fault.at is None else (STALE, *_spoilt_by(fault.at))
            yield from [OUT_OF_RANGE] if has_limits and fault.at is not None else ()
        elif name == "BadBeams":
            yield UNKNOWN if isnan(vars(fault)["value"]) else OUT_OF_RANGE
        elif name in _SHIFTS and (size := max(fault.most, -least_of(fault.amount))):
            yield from [OUT_OF_RANGE] if has_limits or size * _STANDARD_DEVIATIONS > FAR_OUT else ()

    @property
    def _longest_delay(self) -> float:
        delays = [fault.most for fault in self.faults.values() if type(fault).__name__ == "Delay"]
        return sum(delays) + sum(most_of(latency.seconds) for latency in self._latencies)

    def _of_delays(self) -> Iterator[Cause]:
        if self._longest_delay > LATE_AFTER:
            yield LATE, "declared", f"a delay of up to {self._longest_delay:g} s"

    def _of_senders(self, own: OwnCode) -> Iterator[Cause]:
        channel = self.channel
        # A message of one's own making can be stale, and late too if it has a stamp.
        made = (STALE, *_CONTENT, *([LATE] if self.payload == "message" else []))
        if own.can_do_anything:
            yield from ((kind, "open", _OWN_CODE) for kind in KINDS)
        if own.may_send(channel.name, channel.topic) or (self.feeds and own.may_use_feeds):
            yield from ((kind, "open", _OWN_CODE) for kind in made)
        for part in self._others:
            yield from ((kind, "open", f"the part {type(part).__name__}") for kind in KINDS)
        if not self.period:
            yield SILENT, "declared", "a test that sends nothing on it"
        for feed in self.feeds:
            itself = f"the {type(feed).__name__} itself"
            if not _keeps_time(feed):
                yield from ((kind, "open", itself) for kind in KINDS)
            elif isinstance(feed, Voice):
                yield UNKNOWN, "open", "what people say"
            elif not _is_sound(feed):
                is_scalar = self.payload != "message"
                yield from ((kind, "open", itself) for kind in (_CONTENT if is_scalar else made))
        for action in self._actions:
            by = f"the action {action.template!r}"
            if type(action) is Publish and not callable(action.message):
                yield from ((kind, "declared", by) for kind in _spoilt_by(action.message))
                yield from ((k, "open", by) for k in made if isinstance(action.message, dict))
            else:
                kinds = [OUT_OF_RANGE] if type(action) is Ramp else made
                yield from ((kind, "open", by) for kind in kinds)

    def _sayable(self, own: OwnCode) -> list[str] | None:
        has_agents = any(isinstance(part, LiveAgent) for part in self._bench.parts)
        may_speak = has_agents or own.may_use_feeds or not own.names.isdisjoint(_SPEAKERS)
        if self.feeds and (may_speak or any(type(feed) is not Voice for feed in self.feeds)):
            return None
        words: list[object] = [
            action.message if type(action) is Publish else None for action in self._actions
        ]
        for part in self._bench.parts:
            if isinstance(part, Chatter) and part.person.voice in self.feeds:
                words += part.words
        for fault in self.faults.values():
            if not _known(fault):
                return None
            words += fault.words if isinstance(fault, Mishear) else []
            words += ["noise"] if type(fault).__name__ == "Garble" else []
            words += [fault.at] if isinstance(fault, Stuck) and fault.at is not None else []
            if isinstance(fault, Failure) and not self._idle(fault, own):
                values = [(kind, fault.values[kind]) for kind in fault.kinds if kind in _CONTENT]
                words += [value if isinstance(value, str) else kind for kind, value in values]
        return sorted({*map(str, words)}) if all(isinstance(word, str) for word in words) else None


def _known(fault: Fault) -> bool:
    name = type(fault).__name__
    return is_library(type(fault)) and name in (*_CAUSED_BY, "Failure", "Stuck", "BadBeams")


def _keeps_time(feed: Feed) -> bool:
    """Whether it sends each reading as it is taken."""
    return all(is_library(getattr(type(feed), method)) for method in ("start", "publisher"))


def _is_sound(feed: Feed) -> bool:
    """Whether it reads only the world, whose numbers are finite."""
    if type(feed) is Sensor:
        reading = feed.reads[0]
        return not (feed.message or reading.needs.columns or _MAY_BE_NO_NUMBER.search(str(reading)))
    has_function = getattr(feed, "message", None) is not None
    return is_library(type(feed)) and type(feed).__name__ in _SOUND_SENSORS and not has_function


def _spoilt_by(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _spoilt_by(item)
    elif isinstance(value, str) or value != value:
        yield UNKNOWN
    elif isinstance(value, int | float) and abs(value) >= FAR_OUT:
        yield OUT_OF_RANGE


def _failure_within(bench: Bench) -> str:
    return f"Failure(at=Range(0, {bench.duration / 2:g}))"
