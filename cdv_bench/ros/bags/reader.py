"""A rosbag2 recording, MCAP or sqlite3, as a stream of plain messages."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.bags.definitions import Types

Message = tuple[int, str, Any]  # when it was logged in nanoseconds, its topic and its value


class Bag:
    """A bag's folder, or a single `.mcap` or `.db3` file. `topics` gives each one's type."""

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == "metadata.yaml" else path
        if not path.exists():
            raise InputError("no such file or folder", Where(path))
        if path.suffix == ".bag":
            raise InputError("is a ROS 1 bag; convert it with rosbags-convert", Where(path))
        if path.is_dir() and not (path / "metadata.yaml").is_file():
            raise InputError("has no metadata.yaml; name its .mcap or .db3 file", Where(path))
        with self._parsing():
            self._reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_JAZZY))
            self._reader.open()
        self.types = Types(self._reader.typestore)
        self.topics = {each.topic: each.msgtype for each in self._reader.connections}
        if not self._reader.message_count:
            self._reader.close()
            raise InputError("holds no messages", Where(path))
        self.counts: Counter[str] = Counter()
        for each in self._reader.connections:
            self.counts[each.topic] += each.msgcount
        self.start: int = self._reader.start_time
        self.end: int = self._reader.end_time - 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def raw(self, topics: Collection[str]) -> Iterator[Message]:
        """Those topics' messages as CDR bytes, in the order of their log times."""
        wanted = [each for each in self._reader.connections if each.topic in topics]
        with self._parsing():
            for connection, time, raw in self._reader.messages(wanted) if wanted else ():
                yield time, connection.topic, raw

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

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        """A damaged file can make its parser raise nearly anything."""
        try:
            yield
        except Exception as error:
            cause = f"cannot be read as a bag: {error}"
            if "end magic" in cause:
                cause += " If its recorder was killed, `mcap recover` repairs it."
            raise InputError(cause, Where(self.path)) from None
