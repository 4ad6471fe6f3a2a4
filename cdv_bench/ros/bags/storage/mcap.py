"""An MCAP file: by its index if that covers every message, and otherwise record by record.

The layout of the records is that of https://mcap.dev/spec.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from heapq import merge
from io import SEEK_END, BytesIO
from operator import itemgetter
from pathlib import Path
from struct import Struct
from typing import BinaryIO, NamedTuple
from unittest.mock import patch
from zlib import crc32

import numpy as np
from rosbags.rosbag2 import storage_mcap

from cdv_bench.core.trace import Times
from cdv_bench.ros.bags.storage.compression import unpacked
from cdv_bench.ros.bags.storage.contents import (
    NOTHING,
    Contents,
    Row,
    Stream,
    by_stream,
    definition,
)

_MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15
_RECORD = Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = Struct("<H4xQ8x")  # channel, log time
_CHUNK_HEAD = Struct("<16xQII")  # size when unpacked, checksum, length of the compression's name
_INDEX_HEAD = Struct("<11xI")  # after the opcode, length and channel, the bytes of its entries
_FOOTER = Struct("<Q12x8s")  # where the summary starts, magic
# Messages outside chunks are sorted in blocks of about a chunk's size, which keeps memory flat.
_BLOCK_BYTES = 2**20


def open_mcap(path: Path, opened: ExitStack) -> Contents:
    """The file stays open until `opened` closes."""
    file = opened.enter_context(path.open("rb"))
    if not _MAGIC.startswith(file.read(len(_MAGIC))):
        raise ValueError("it is not an MCAP file")
    if (size := file.seek(0, SEEK_END)) < _FOOTER.size:
        return NOTHING
    file.seek(-_FOOTER.size, SEEK_END)
    summary, magic = _FOOTER.unpack(file.read())
    indexed = _by_index(path, file, opened) if summary and magic == _MAGIC else None
    return indexed or _Scan(file, size).contents()


def _by_index(path: Path, file: BinaryIO, opened: ExitStack) -> Contents | None:
    reader = storage_mcap.McapReader(path)
    # rosbags would refuse the file for one definition or QoS that it does not know.
    with patch.multiple(storage_mcap, get_msgdef=lambda _: None, get_qos=lambda _: []):
        reader.open()
    opened.callback(reader.close)
    counts = Counter[int]()
    for chunk in reader.chunks:
        counts.update(chunk.channel_count)
    # rosbags passes over a chunk that has no message index, and sorts only what is in chunks.
    if counts.total() != reader.metadata.message_count or counts.keys() - reader.channels.keys():
        return None
    definitions = {s.name: definition(s.encoding, s.data) for s in reader.schemas.values()}
    streams = {
        id: Stream(c.topic, c.schema, c.message_encoding, definitions.get(c.schema), counts[id])
        for id, c in reader.channels.items()
    }

    def read(ids: Collection[int]) -> Iterator[Row]:
        wanted = [connection for connection in reader.connections if connection.id in ids]
        return ((connection.id, time, raw) for connection, time, raw in reader.messages(wanted))

    def written() -> Iterator[tuple[int, Times]]:
        for chunk in sorted(reader.chunks, key=lambda chunk: chunk.chunk_start_offset):
            for id, place in chunk.message_index_offsets.items():
                file.seek(place)
                (size,) = _INDEX_HEAD.unpack(file.read(_INDEX_HEAD.size))
                times, offsets = np.frombuffer(file.read(size), "<i8").reshape(-1, 2).T
                yield id, times[offsets.argsort()]

    start, end = reader.metadata.start_time, reader.metadata.end_time - 1
    return Contents(streams, start, end, read, written)


class _Block(NamedTuple):
    """A run of records: its earliest log time, and its place in the file."""

    earliest: int
    start: int
    end: int


class _Scan:
    """One pass finds the topics and the blocks. Reading then merges the blocks by time."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self._schemas: dict[bytes, list[str]] = {}
        self._streams: dict[int, Stream] = {}
        self._blocks: list[_Block] = []
        self._is_cut = True

    def contents(self) -> Contents:
        counts, latest = Counter[int](), 0
        for start, end in self._spans():
            times = []
            for opcode, body in self._records(start, end):
                if opcode == _MESSAGE:
                    id, time = _MESSAGE_HEAD.unpack_from(body)
                    counts[id] += 1
                    times.append(time)
                else:
                    self._declare(opcode, body)
            if times:
                self._blocks.append(_Block(min(times), start, end))
                latest = max(latest, *times)
        if counts.keys() - self._streams.keys():
            raise ValueError("it has messages of a topic that it does not declare")
        streams = {id: s._replace(messages=counts[id]) for id, s in self._streams.items()}
        earliest = min((block.earliest for block in self._blocks), default=0)
        return Contents(streams, earliest, latest, self._read, self._written, self._is_cut)

    def _spans(self) -> Iterator[tuple[int, int]]:
        start = end = len(_MAGIC)
        while end + _RECORD.size <= self._size:
            self._file.seek(end)
            opcode, length = _RECORD.unpack(self._file.read(_RECORD.size))
            if opcode in (0, _DATA_END):  # after a power cut, a file may end in zeros
                self._is_cut = opcode == 0
                break
            end = min(end + _RECORD.size + length, self._size)
            if opcode == _CHUNK or end - start > _BLOCK_BYTES:
                yield start, end
                start = end
        yield start, end

    def _records(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        self._file.seek(start)
        return _records_in(self._file.read(end - start))

    def _declare(self, opcode: int, body: bytes) -> None:
        if opcode == _SCHEMA:
            self._schemas[body[:2]] = _strings(body[2:], 3)
        elif opcode == _CHANNEL:
            topic, encoding = _strings(body[4:], 2)
            kind, language, text = self._schemas.get(body[2:4], ("", "", ""))
            stream = Stream(topic, kind, encoding, definition(language, text), 0)
            self._streams[int.from_bytes(body[:2], "little")] = stream

    def _read(self, ids: Collection[int]) -> Iterator[Row]:
        rows = merge(*(self._rows(block, ids) for block in self._blocks), key=itemgetter(1))
        return (row for row in rows if row[0] >= 0)

    def _written(self) -> Iterator[tuple[int, Times]]:
        for block in self._blocks:
            records = self._records(block.start, block.end)
            bodies = (body for opcode, body in records if opcode == _MESSAGE)
            yield from by_stream([_MESSAGE_HEAD.unpack_from(body) for body in bodies])

    def _rows(self, block: _Block, ids: Collection[int]) -> Iterator[Row]:
        yield -1, block.earliest, b""  # so that the merge loads no block before its time
        rows = [
            (head[0], head[1], body[_MESSAGE_HEAD.size :])
            for opcode, body in self._records(block.start, block.end)
            if opcode == _MESSAGE and (head := _MESSAGE_HEAD.unpack_from(body))[0] in ids
        ]
        yield from sorted(rows, key=itemgetter(1))


def _records_in(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each whole record's opcode and body. A chunk gives the records in it, even if it is cut."""
    end = 0
    while (start := end + _RECORD.size) <= len(data):
        opcode, length = _RECORD.unpack_from(data, end)
        is_whole = (end := start + length) <= len(data)
        if opcode == _CHUNK:
            yield from _records_in(_inside(data[start:end], is_whole))
        elif is_whole:
            yield opcode, data[start:end]


def _inside(chunk: bytes, is_whole: bool) -> bytes:
    if len(chunk) < _CHUNK_HEAD.size:
        return b""
    size, checksum, name_length = _CHUNK_HEAD.unpack_from(chunk)
    fields = BytesIO(chunk[_CHUNK_HEAD.size :])
    compression = fields.read(name_length).decode()
    packed = fields.read(int.from_bytes(fields.read(8), "little"))
    records = unpacked(packed, compression) if packed else b""
    if is_whole and (len(records) != size or checksum not in (0, crc32(records))):
        raise ValueError("one of its chunks is damaged")
    return records


def _strings(data: bytes, count: int) -> list[str]:
    fields = BytesIO(data)
    lengths = (int.from_bytes(fields.read(4), "little") for _ in range(count))
    return [fields.read(length).decode(errors="replace") for length in lengths]
