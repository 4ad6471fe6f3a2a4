"""gcov's two file formats: the compiler's notes (.gcno) and a run's counters (.gcda).

GCC's gcov-io.h describes both. They are read here because `gcov` itself takes longer for one
source file than a whole test does: it solves every function of every header, each time.
"""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where

_FUNCTION, _ARCS, _LINES, _ARC_COUNTERS = 0x01000000, 0x01430000, 0x01450000, 0x01A10000
_NOTES_MAGIC, _DATA_MAGIC = b"oncg", b"adcg"  # on a little-endian machine
_OLDEST = 9  # the first GCC whose notes say where it ran
_IN_BYTES = 12  # from this GCC on, lengths are in bytes and not words, and there is a checksum
_ON_TREE, _FAKE, _FALLS_THROUGH = 1, 2, 4
_word = struct.Struct("<I").unpack_from
_record = struct.Struct("<Ii").unpack_from


class Edge(NamedTuple):
    """A jump from one block to another. A fake one leaves a call that may not return."""

    source: int
    target: int
    is_counted: bool
    is_fake: bool
    falls_through: bool


@dataclass
class Function:
    """`places` has, for each block, its runs of lines, each with the name of its file."""

    ident: int
    is_artificial: bool  # made by the compiler, as an implicit destructor is
    edge_records: list[bytes] = field(default_factory=list)
    places: dict[int, list[tuple[str, list[int]]]] = field(default_factory=dict)

    def edges(self) -> list[Edge]:
        """In the order of their counters."""
        edges = []
        for record in self.edge_records:
            (source,) = _word(record)
            for target, flags in struct.iter_unpack("<II", record[4:]):
                kinds = not flags & _ON_TREE, bool(flags & _FAKE), bool(flags & _FALLS_THROUGH)
                edges.append(Edge(source, target, *kinds))
        return edges


class _File:
    def __init__(self, path: Path, magic: bytes) -> None:
        data = self.data = path.read_bytes()
        if data[:4] != magic or len(data) < 16:
            raise InputError("is not a file of gcov's", Where(path))
        major = (data[7] - ord("A")) * 10 + data[6] - ord("0")
        if major < _OLDEST:
            raise InputError(f"C and C++ coverage needs GCC {_OLDEST} or later", Where(path))
        self.stamp = data[8:12]  # the same in the notes and the counters of one compilation
        self.unit, self.start = (1, 16) if major >= _IN_BYTES else (4, 12)

    def string(self, at: int) -> tuple[str, int]:
        """The text, and where it ends."""
        end = at + 4 + _word(self.data, at)[0] * self.unit
        return os.fsdecode(self.data[at + 4 : end].rstrip(b"\0")), end

    def records(self) -> Iterator[tuple[int, int, int]]:
        """The tag, start and end of each. Counters that are all zero have a negative length."""
        data, unit, at = self.data, self.unit, self.start
        last = len(data) - 8
        while at <= last:
            tag, length = _record(data, at)
            at += 8
            if length > 0:
                start, at = at, at + length * unit
                if at <= len(data):  # a program may be killed as it writes
                    yield tag, start, at


class Notes(_File):
    """The flow graphs of one object file. Its file names start at `folder`."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _NOTES_MAGIC)
        self.functions: list[Function] = []
        try:
            self.folder, end = self.string(self.start)
            self.start = end + 4
            self._read_functions()
        except (struct.error, IndexError):
            raise InputError("is damaged; build the program again", Where(path)) from None

    def _read_functions(self) -> None:
        for tag, start, end in self.records():
            if tag == _FUNCTION:
                _, after_name = self.string(start + 12)
                ident, artificial = _word(self.data, start)[0], _word(self.data, after_name)[0]
                self.functions.append(Function(ident, bool(artificial)))
            elif tag == _ARCS:
                self.functions[-1].edge_records.append(self.data[start:end])
            elif tag == _LINES:
                self.functions[-1].places[_word(self.data, start)[0]] = self._runs(start + 4)

    def _runs(self, at: int) -> list[tuple[str, list[int]]]:
        runs: list[tuple[str, list[int]]] = []
        while True:
            (line,) = _word(self.data, at)
            at += 4
            if line:
                runs[-1][1].append(line)
                continue
            name, at = self.string(at)
            if not name:
                return runs
            runs.append((name, []))


class Data(_File):
    """The counters of one object file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, _DATA_MAGIC)

    def counters(self) -> dict[int, bytes]:
        """By function, as 64-bit integers. One that never ran may be left out."""
        counters, ident, data = {}, 0, self.data
        for tag, start, end in self.records():
            if tag == _FUNCTION:
                (ident,) = _word(data, start)
            elif tag == _ARC_COUNTERS:
                counters[ident] = data[start:end]
        return counters
