"""A rosbag2 SQLite file. The user's own file is never written to."""

import os
import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cdv_bench.core.trace import Times
from cdv_bench.ros.bags.storage.contents import (
    NOTHING,
    Contents,
    Row,
    Stream,
    by_stream,
    definition,
)

_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES = 100
_BLOCK_ROWS = 4096  # fetched at a time, which keeps memory flat

# How many messages each topic has, the first and last log times, and which rows can be read.
_Survey = tuple[Counter[int], int, int, str]


def logs_of(path: Path) -> list[Path]:
    """SQLite's own files beside a database, which hold what a killed writer had not finished."""
    logs = (Path(f"{path}-{kind}") for kind in ("wal", "journal"))
    return [log for log in logs if log.is_file() and log.stat().st_size]


def open_sqlite(path: Path, opened: ExitStack) -> Contents:
    """The file stays open until `opened` closes."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise ValueError("it is not an SQLite file")
    if len(header) < _HEADER_BYTES:
        return NOTHING
    # https://sqlite.org/fileformat.html: the page size, where 1 is 65536, and the page count.
    page = int.from_bytes(header[16:18]) if header[16:18] != b"\0\1" else 65536
    size = path.stat().st_size
    is_cut = size != page * int.from_bytes(header[28:32]) or bool(logs_of(path))
    if is_cut:
        address = _copy(path, size - size % page, opened).as_uri()
    else:
        address = f"{path.resolve().as_uri()}?immutable=1"
    database = opened.enter_context(closing(sqlite3.connect(address, uri=True)))
    # Without this, SQLite reads nothing of a file that is shorter than its header says.
    database.execute("PRAGMA writable_schema = ON")
    survey = None if is_cut else _survey(database)
    counts, start, end, readable = survey or _salvage(database)

    def read(ids: Collection[int]) -> Iterator[Row]:
        return database.execute(
            f"SELECT topic_id, timestamp, data FROM messages {readable}"
            f" topic_id IN ({', '.join('?' * len(ids))}) ORDER BY timestamp, id",
            [*ids],
        )

    def written() -> Iterator[tuple[int, Times]]:
        rows = database.execute(
            f"SELECT topic_id, timestamp FROM messages {readable} 1 ORDER BY id"
        )
        while block := rows.fetchmany(_BLOCK_ROWS):
            yield from by_stream(block)

    return Contents(_streams(database, counts), start, end, read, written, is_cut=survey is None)


def _copy(path: Path, size: int, opened: ExitStack) -> Path:
    """SQLite writes to a database to apply its logs, and would fill half a page up with zeros."""
    folder = Path(opened.enter_context(TemporaryDirectory()))
    for file in (path, *logs_of(path)):
        shutil.copyfile(file, folder / file.name)
    os.truncate(folder / path.name, size)
    return folder / path.name


def _survey(database: sqlite3.Connection) -> _Survey | None:
    """None if it is damaged, as by a kill during a write: rosbag2 keeps no journal by default."""
    try:
        counts = dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY 1"))
        query = "SELECT count(timestamp), min(timestamp), max(timestamp) FROM messages"
        ((indexed, start, end),) = database.execute(query)
    except sqlite3.DatabaseError:
        return None
    # The second query uses the index of times, as reading does, and a kill can leave it behind.
    is_sound = indexed == sum(counts.values())
    return (Counter(counts), start or 0, end or 0, "WHERE") if is_sound else None


def _salvage(database: sqlite3.Connection) -> _Survey:
    """The rows in the order that they were written, up to the first that cannot be read."""
    counts, start, end, last = Counter[int](), 2**63, 0, 0
    with suppress(sqlite3.DatabaseError):
        rows = database.execute("SELECT id, topic_id, timestamp, data FROM messages ORDER BY id")
        for id, topic, time, _ in rows:
            counts[topic] += 1
            start, end, last = min(start, time), max(end, time), id
    return counts, start, end, f"NOT INDEXED WHERE id <= {last:d} AND"


def _streams(database: sqlite3.Connection, counts: Counter[int]) -> dict[int, Stream]:
    definitions = {}
    if database.execute("PRAGMA table_info(message_definitions)").fetchall():  # since Iron
        query = "SELECT topic_type, encoding, encoded_message_definition FROM message_definitions"
        definitions = {kind: definition(*given) for kind, *given in database.execute(query)}
    topics = database.execute("SELECT id, name, type, serialization_format FROM topics")
    return {
        id: Stream(topic, kind, encoding, definitions.get(kind), counts[id])
        for id, topic, kind, encoding in topics
    }
