"""Decodes many CDR messages of one type at once, into arrays.

A topic's messages mostly have the same strings and sequence lengths, and so their numbers lie at
the same offsets. A batch is such a group. It looks like one plain message, in which each number is
an array with an item per message, and a sequence of numbers is a list of those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype
from rosbags.interfaces.typing import Typesdict

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError
from cdv_bench.ros.bags.definitions import dtype_of
from cdv_bench.ros.interfaces import TIMES

Places = NDArray[np.intp]
_HEADER = 4  # bytes of CDR's encapsulation, after which alignment is counted
_ORDERS: dict[bytes, Literal["big", "little"]] = {b"\0\0": "big", b"\0\1": "little"}


def batches(
    definitions: Typesdict, kind: str, raws: Sequence[bytes]
) -> Iterator[tuple[Places, Plain]]:
    """Each batch, with the places that its messages have in `raws`."""
    sizes = np.fromiter(map(len, raws), np.intp, len(raws))
    for size in np.unique(sizes):
        places = np.flatnonzero(sizes == size)
        joined = b"".join([raws[place] for place in places.tolist()])
        waiting = [(places, np.frombuffer(joined, np.uint8).reshape(len(places), size))]
        while waiting:
            places, table = waiting.pop()
            batch, fixed = _Walk(definitions, table).whole(kind)
            layouts = table & fixed
            if (layouts == layouts[0]).all():
                yield places, batch
            else:
                waiting += ((places[rows], table[rows]) for rows in _alike(layouts))


def _alike(table: NDArray[np.uint8]) -> Iterator[list[int]]:
    groups = defaultdict(list)
    for index, row in enumerate(table):
        groups[row.tobytes()].append(index)
    return iter(groups.values())


class _Walk:
    """Follows the first row's layout, and marks the bytes that decide it."""

    def __init__(self, definitions: Typesdict, table: NDArray[np.uint8]) -> None:
        self._definitions, self._table = definitions, table
        self._fixed = np.zeros(table.shape[1], np.uint8)
        self._at = 0

    def whole(self, kind: str) -> tuple[Plain, NDArray[np.uint8]]:
        try:
            self._order = _ORDERS[self._layout(_HEADER)[:2]]
            batch = self._message(kind)
        except (KeyError, ValueError):
            batch = None
        if batch is None or self._at + 3 < len(self._fixed):  # up to three bytes are padding
            raise InputError(f"a message is not a {kind} as it is defined")
        return batch, self._fixed

    def _message(self, kind: str) -> Plain:
        fields = {name: self._field(*field) for name, field in self._definitions[kind][1]}
        return fields["sec"] + fields["nanosec"] / SECOND if kind in TIMES else fields

    def _field(self, node: Nodetype, detail: Any) -> Plain:
        if node == Nodetype.NAME:
            return self._message(detail)
        if node == Nodetype.BASE:
            return self._text() if detail[0] == "string" else self._numbers(detail[0], 1)[0]
        (inner, item), count = detail
        count = count if node == Nodetype.ARRAY else self._count()
        if inner == Nodetype.BASE and item[0] != "string":
            return self._numbers(item[0], count) if count else []
        return [self._field(inner, item) for _ in range(count)]

    def _numbers(self, name: str, count: int) -> Plain:
        dtype = dtype_of(name).newbyteorder(self._order)
        return self._table[:, self._span(count * dtype.itemsize, dtype.itemsize)].view(dtype).T

    def _text(self) -> str:
        return self._layout(self._count())[:-1].decode(errors="replace")

    def _count(self) -> int:
        return int.from_bytes(self._layout(4, 4), self._order)

    def _layout(self, size: int, alignment: int = 1) -> bytes:
        span = self._span(size, alignment)
        self._fixed[span] = 0xFF
        return self._table[0, span].tobytes()

    def _span(self, size: int, alignment: int) -> slice:
        start = self._at + (_HEADER - self._at) % alignment
        self._at = start + size
        if self._at > len(self._fixed):
            raise ValueError
        return slice(start, self._at)
