"""What the controller's cameras and lidars gave it round a failure."""

import json
import pickle
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from io import SEEK_END
from math import isfinite
from typing import IO, Any, NamedTuple

import numpy as np

from cdv_bench.campaign.evidence.pictures import (
    DRAWN_TYPES,
    Picture,
    depth_span,
    encoded,
    legend,
    picture_of,
)
from cdv_bench.core.bus import Line
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Trace
from cdv_bench.parts.sensing.cameras import DepthCamera
from cdv_bench.parts.sensors import Feed
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage
from cdv_bench.store.sections.evidence import MOST_VIEW_BYTES

# Seconds from the failure, the most wanted first: its cause lies before it, and mostly just before.
_OFFSETS = (-1, -0.5, -2, -0.25, 0.5, -4, -1.5, -0.75, -3, 1, -8, -6, -0.1, 0.25, 2, -5, -2.5, 3)
_MOST_BURSTS = 20  # of one fault, those nearest the failure: more than lie within the offsets


class _Arrival(NamedTuple):
    """Times are in seconds. `place` is that of its picture in the spool."""

    time: float
    taken: float
    place: int


class Views(Part[None]):
    """An observer of every image, scan and cloud that reaches the controller.

    It listens to channels and not to sensors, so it sees what faults and delays have left, whatever
    part sent it. Which readings matter is known only once the test is judged. Until then they wait
    in `spool`, a temporary file, so that a long test takes no more memory than a short one.
    """

    def __init__(self, parts: Sequence[Part[Any]], spool: IO[bytes]) -> None:
        self._senders = {
            name: part for part in parts if isinstance(part, Feed) for name in part.channels
        }
        self._signals = [signal for part in parts for signal in part.signals]
        self._spool = spool
        self._arrivals: dict[str, list[_Arrival]] = {}
        self._topics: dict[str, str] = {}

    def start(self, stage: Stage) -> None:
        for name, line in stage.bus.lines.items():
            channel = line.channel
            is_whole_input = channel.direction == "input" and not channel.field
            if is_whole_input and channel.short_type in DRAWN_TYPES:
                self._arrivals[name], self._topics[name] = [], channel.topic
                line.subscribers.append(partial(self._keep, stage, line))

    def _keep(self, stage: Stage, line: Line, message: Plain) -> None:
        name = line.channel.name
        frame_id, stamp = str(_in_header(message, "frame_id")), _in_header(message, "stamp")
        is_stamped = isinstance(stamp, float) and isfinite(stamp)
        taken = stamp if is_stamped else stage.now - line.age / SECOND
        is_optical = "optical" in frame_id or isinstance(self._senders.get(name), DepthCamera)
        place = self._spool.seek(0, SEEK_END)
        pickle.dump(picture_of(message, line.channel.short_type, is_optical), self._spool)
        self._arrivals[name].append(_Arrival(stage.now, taken, place))

    def around(self, failures: Sequence[float], trace: Trace) -> list[dict[str, object]]:
        """For each channel, the readings that were its latest at the `failures`, in seconds, and at
        as many moments round the first as there is room for. Those of the first are always kept."""
        moments = [*failures, *(failures[0] + offset for offset in _OFFSETS)]
        room = MOST_VIEW_BYTES // max(1, len(self._arrivals))
        views: list[dict[str, object]] = []
        for name, arrivals in self._arrivals.items():
            times = [arrival.time for arrival in arrivals]
            latest = (bisect_right(times, moment) - 1 for moment in moments)
            pictures = {at: self._picture(arrivals[at]) for at in latest if at >= 0}
            span = depth_span(list(pictures.values()))
            kept: dict[int, dict[str, object]] = {}
            left = room
            for at, picture in pictures.items():
                reading = encoded(picture, span) | _timing(arrivals, at)
                left -= len(json.dumps(reading))
                if left < 0 and kept:
                    break
                kept[at] = reading
            views.append(
                {
                    "topic": self._topics[name],
                    "first": times[0] if times else None,
                    "readings": [kept[at] for at in sorted(kept)],
                    "faults": self._bursts(name, trace, failures[0]),
                    **legend(span),
                }
            )
        return views

    def _picture(self, arrival: _Arrival) -> Picture:
        self._spool.seek(arrival.place)
        picture: Picture = pickle.load(self._spool)
        return picture

    def _bursts(self, channel: str, trace: Trace, focus: float) -> list[tuple[str, float, float]]:
        """Each burst of a fault: its name, and the times of its first and last samples."""
        # Faults are found by their signals, since a part may keep its feeds to itself.
        source = self._senders[channel].channel if channel in self._senders else channel
        bursts = []
        for signal in self._signals if f"{source}.faulty" in self._signals else ():
            fault = signal.removeprefix(f"{source}.")
            if fault in (signal, "faulty"):
                continue
            edges = np.flatnonzero(np.diff(trace.signals[signal] > 0, prepend=False, append=False))
            spans = (trace.times[edges.reshape(-1, 2) - (0, 1)] / SECOND).tolist()
            spans.sort(key=lambda span: max(span[0] - focus, focus - span[1]))
            bursts += [(fault, start, end) for start, end in spans[:_MOST_BURSTS]]
        return bursts


def _in_header(message: Plain, field: str) -> Plain:
    header = message.get("header") if isinstance(message, dict) else None
    return header.get(field) if isinstance(header, dict) else None


def _timing(arrivals: Sequence[_Arrival], at: int) -> dict[str, object]:
    """A reading is the controller's latest from when it `arrived` until it is `replaced`."""
    time, taken, _ = arrivals[at]
    replaced = arrivals[at + 1].time if at + 1 < len(arrivals) else None
    return {"taken": taken, "arrived": time, "replaced": replaced}
