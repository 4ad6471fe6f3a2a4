"""A rosbag2 recording, MCAP or sqlite3, as a stream of plain messages."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

from rosbags.rosbag2 import Reader, storage_mcap

from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.bags.definitions import Types

Message = tuple[int, str, Any]  # when it was logged in nanoseconds, its topic and its value

_get_msgdef = storage_mcap.get_msgdef


def parts_of(path: Path) -> list[Path]:
    """What a bag is read from, in order. A recorder that is killed leaves no metadata.yaml."""
    if not path.is_dir() or (path / "metadata.yaml").is_file():
        return [path]
    numbered = re.compile(rf"{re.escape(path.resolve().name)}_(\d+)\.(mcap|db3)")
    files = {int(found[1]): f for f in path.iterdir() if (found := numbered.fullmatch(f.name))}
    return [files[number] for number in sorted(files)]


class Bag:
    """A bag's folder, or a single `.mcap` or `.db3` file. `topics` gives each one's type.

    All is taken from the files themselves, since metadata.yaml is often stale or edited by hand.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        _check(path)
        with (
            ExitStack() as opened,
            self._parsing(),
            patch.object(storage_mcap, "get_msgdef", _known),
        ):
            self._readers = [opened.enter_context(Reader(part)) for part in parts_of(path)]
            self._closing = opened.pop_all()
        files = [file for reader in self._readers for file in _files(reader)]
        if not (spans := [file.metadata for file in files if file.metadata.message_count]):
            self._closing.close()
            raise InputError("holds no messages", Where(path))
        self.start: int = min(span.start_time for span in spans)
        self.end: int = max(span.end_time for span in spans) - 1
        connections = [each for file in files for each in file.connections]
        self.topics = {each.topic: each.msgtype for each in connections}
        self.types = Types({each.msgtype: each.msgdef for each in connections if each.msgdef.data})
        self.counts: Counter[str] = Counter()
        for each in connections:
            self.counts[each.topic] += each.msgcount

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def raw(self, topics: Collection[str]) -> Iterator[Message]:
        """Those topics' messages as CDR bytes, in the order of their log times."""
        with self._parsing():
            for reader in self._readers:
                wanted = [
                    c for file in _files(reader) for c in file.connections if c.topic in topics
                ]
                for connection, time, raw in reader.messages(wanted) if wanted else ():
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
            if error.args == ("unknown",):
                cause += " is the encoding of a type in it; convert the bag to MCAP"
            raise InputError(cause, Where(self.path)) from None


def _check(path: Path) -> None:
    if not path.exists():
        raise InputError("no such file or folder", Where(path))
    if path.suffix == ".bag":
        raise InputError("is a ROS 1 bag; convert it with rosbags-convert", Where(path))
    if not parts_of(path):
        raise InputError("has no metadata.yaml; name its .mcap or .db3 file", Where(path))
    for log in path.glob("*.db3-wal") if path.is_dir() else [Path(f"{path}-wal")]:
        if log.is_file() and log.stat().st_size:
            mend = f"sqlite3 {str(log).removesuffix('-wal')} 'PRAGMA wal_checkpoint'"
            raise InputError(f"its last messages are still in {log.name}; run {mend}", Where(path))


def _files(reader: Any) -> list[Any]:
    return getattr(reader.storage, "storages", [reader.storage])


def _known(schema: Any) -> Any:
    """rosbags refuses a whole bag for one definition that its recorder could not find."""
    return _get_msgdef(schema if schema and schema.encoding.endswith(("ros2msg", "idl")) else None)
