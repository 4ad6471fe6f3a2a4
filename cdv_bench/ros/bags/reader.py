"""A rosbag2 recording, MCAP or sqlite3, as a stream of plain messages."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from heapq import merge
from itertools import chain, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Times
from cdv_bench.ros.bags.definitions import types_defined_by
from cdv_bench.ros.bags.finding import BagFiles, find_bags
from cdv_bench.ros.bags.storage.compression import ZSTD_MAGIC, unzstd
from cdv_bench.ros.bags.storage.contents import CUT_OFF, Contents, Stream
from cdv_bench.ros.bags.storage.files import open_file
from cdv_bench.ros.interfaces import absolute

Message = tuple[int, str, Plain]  # when it was logged in nanoseconds, its topic and its value

# A shorter silence after time 0 may be a true delay, in a simulation recorded from its start.
_CLOCK_JUMP = 10 * SECOND
# A smaller step back in a topic's log times may be a correction of the recorder's clock.
_RESET = SECOND


class Bag:
    """A bag's folder, or a single `.mcap` or `.db3` file. `topics` gives each one's type.

    `start` and `end` are log times in nanoseconds, and `notes` are what the user must be told.
    All is taken from the files themselves, since metadata.yaml is often stale or edited by hand.
    """

    def __init__(self, source: Path | BagFiles) -> None:
        found = source if isinstance(source, BagFiles) else _only_bag(source)
        self.path, self.notes = found.path, list(found.notes)
        with ExitStack() as opened:
            self._files = {file: self._open(file, opened) for file in found.files}
            self._describe()
            self._refuse_reset()
            if self.start == 0:
                self._start_with_clock()
            self._closing = opened.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def is_cut(self) -> bool:
        """Whether a file ends early, so that some of what was recorded is lost."""
        return any(contents.is_cut for contents in self._files.values())

    def raw(self, topics: Collection[str]) -> Iterator[Message]:
        """Those topics' messages as CDR bytes, in the order of their log times."""
        for stream in (s for s in self._streams if s.messages and absolute(s.topic) in topics):
            if stream.type != (kind := self.topics[absolute(stream.topic)]):
                cause = f"{stream.topic} carries both {stream.type} and {kind}"
                raise InputError(cause, Where(self.path))
            if stream.encoding != "cdr":
                cause = f"{stream.topic} is stored as {stream.encoding!r}, and only cdr is read"
                raise InputError(cause, Where(self.path))
        return self._in_order(topics)

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """The same, as plain values."""
        with self.blamed():
            decoders = {
                t: self.types.decoder(kind) for t, kind in self.topics.items() if t in topics
            }
            for time, topic, raw in self.raw(topics):
                yield time, topic, decoders[topic](raw)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this bag in any input error that names no other file."""
        try:
            yield
        except InputError as error:
            raise InputError(error.cause, error.where or Where(self.path)) from None

    def _open(self, file: Path, opened: ExitStack) -> Contents:
        if not file.exists():
            raise InputError(f"its file {file.name} is missing", Where(self.path))
        with self._parsing(file):
            contents = open_file(file, opened)
        if contents.is_cut:
            self.notes.append(f"{file.name} {CUT_OFF}")
        return contents

    def _describe(self) -> None:
        if not (filled := [part for part in self._files.values() if not part.is_empty]):
            raise InputError("holds no messages", Where(self.path))
        self.start: int = min(part.start for part in filled)
        self.end: int = max(part.end for part in filled)
        self._is_in_order = all(one.end <= other.start for one, other in pairwise(filled))
        streams = [stream for part in self._files.values() for stream in part.streams.values()]
        # A topic's type is that of a stream with messages, if it has one.
        self._streams = sorted(streams, key=lambda stream: stream.messages > 0)
        self.topics = {absolute(stream.topic): stream.type for stream in self._streams}
        texts = {s.type: s.definition for s in self._streams if s.definition}
        self.types = types_defined_by(frozenset(texts.items()))
        self.counts: Counter[str] = Counter()
        for stream in streams:
            self.counts[absolute(stream.topic)] += stream.messages

    def _refuse_reset(self) -> None:
        """Sorting by log time would shuffle what came before a reset into what came after it."""
        latest: dict[tuple[str, str], int] = {}
        for file, (topic, kind, *_), written in self._written():
            times = np.insert(written, 0, latest.get((topic, kind), 0))
            if len(falls := np.flatnonzero(np.diff(times) < -_RESET)):
                before, after = times[falls[0] : falls[0] + 2] / SECOND
                raise InputError(
                    f"in {file.name}, the log time of {topic} goes back from {before:.2f} s to "
                    f"{after:.2f} s, as on a reset. Record each run in a bag of its own",
                    Where(self.path),
                )
            latest[topic, kind] = times[-1]

    def _written(self) -> Iterator[tuple[Path, Stream, Times]]:
        for file, contents in self._files.items():
            with self._parsing(file):
                for id, times in contents.written():
                    if stream := contents.streams.get(id):
                        yield file, stream, times

    def _start_with_clock(self) -> None:
        """A recorder on simulated time logs messages at 0 until it has heard /clock."""
        first = next((time for time, *_ in self._in_order(self.topics) if time), 0)
        if first > _CLOCK_JUMP:
            self.start = first
            self.notes.append(
                "what was logged at time 0, before the recorder had /clock,"
                f" is taken to have come at {first / SECOND:g} s, with the next message"
            )

    def _in_order(self, topics: Collection[str]) -> Iterator[Message]:
        files = [self._read(file, topics) for file in self._files]
        return chain(*files) if self._is_in_order else merge(*files, key=itemgetter(0))

    def _read(self, file: Path, topics: Collection[str]) -> Iterator[Message]:
        contents, start = self._files[file], self.start
        names = {id: absolute(s.topic) for id, s in contents.streams.items() if s.messages}
        wanted = {id: topic for id, topic in names.items() if topic in topics}
        with self._parsing(file):
            for id, time, raw in contents.read(wanted) if wanted else ():
                # Only metadata.yaml says that messages are compressed, but CDR starts with a 0.
                is_packed = raw[:4] == ZSTD_MAGIC
                yield time or start, wanted[id], unzstd(raw) if is_packed else raw

    @contextmanager
    def _parsing(self, file: Path) -> Iterator[None]:
        """A damaged file can make its parser raise nearly anything."""
        try:
            yield
        except Exception as error:
            which = "" if file == self.path else f"{file.name} "
            raise InputError(f"{which}cannot be read as a bag: {error}", Where(self.path)) from None


def _only_bag(path: Path) -> BagFiles:
    if len(bags := find_bags(path)) > 1:
        cause = f"holds {len(bags)} bags; name one of them, such as {bags[-1].path}"
        raise InputError(cause, Where(path))
    return bags[0]
