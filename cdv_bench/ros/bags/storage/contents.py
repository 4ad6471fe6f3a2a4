"""What one file of a bag holds, whatever its format."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rosbags.interfaces import MessageDefinition, MessageDefinitionFormat

from cdv_bench.core.trace import Times

Row = tuple[int, int, bytes]  # a stream's id, the log time in nanoseconds, and the message

CUT_OFF = "is cut off, and was read as far as it goes"

_FORMATS = {
    "ros2msg": MessageDefinitionFormat.MSG,
    "ros2idl": MessageDefinitionFormat.IDL,
    "omgidl": MessageDefinitionFormat.IDL,
}


class Stream(NamedTuple):
    """A topic as one file stores it. `encoding` is that of its messages, such as `cdr`."""

    topic: str
    type: str
    encoding: str
    definition: MessageDefinition | None
    messages: int


class Contents(NamedTuple):
    """`start` and `end` are the first and last log times, in nanoseconds.

    `read` gives the messages of the streams with those ids, in the order of their log times.
    `written` gives runs of one stream's log times, in the order that they were written.
    """

    streams: Mapping[int, Stream]
    start: int
    end: int
    read: Callable[[Collection[int]], Iterator[Row]]
    written: Callable[[], Iterator[tuple[int, Times]]]
    is_cut: bool = False

    @property
    def is_empty(self) -> bool:
        return not any(stream.messages for stream in self.streams.values())


# A recorder that is killed just after it began a file leaves nothing in it.
NOTHING = Contents({}, 0, 0, lambda _: iter(()), lambda: iter(()), is_cut=True)


def definition(encoding: str, text: str) -> MessageDefinition | None:
    """None where the recorder did not find the type, and wrote the encoding `unknown`."""
    return MessageDefinition(_FORMATS[encoding], text) if text and encoding in _FORMATS else None


def by_stream(rows: Sequence[tuple[int, int]]) -> Iterator[tuple[int, Times]]:
    """Rows of a stream's id and a log time, as each stream's times in that order."""
    ids, times = np.array(rows, np.int64).reshape(-1, 2).T
    return ((id, times[ids == id]) for id in np.unique(ids).tolist())
