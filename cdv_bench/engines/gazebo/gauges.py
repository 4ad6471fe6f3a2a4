"""Readings of Gazebo's force-torque sensors.

Its Python bindings cannot return a joint's wrench, so they come as messages, within this process.
Like simulator.py, this needs no library but Gazebo.
"""

import ctypes
import struct
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from cdv_bench.core.errors import BenchError

_PATIENCE = 30.0  # s: a message takes microseconds, unless the machine is swamped
Callback = ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_void_p
)
_VARINT, _DOUBLE = 0, 1  # Protocol Buffers' wire types; the only other one here has a length
_DOUBLE_FORMAT = struct.Struct("<d")


def topic(number: int) -> str:
    return f"/gauge{number}"


class Gauges:
    """Listens to the first `count` topics, through gz-transport's C interface."""

    def __init__(self, transport: ctypes.CDLL, count: int) -> None:
        self._transport, self._count = transport, count
        self._inbox: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
        put = self._inbox.put
        self._callback = Callback(
            lambda data, size, _, number: put((number or 0, ctypes.string_at(data, size)))
        )
        self._node = ctypes.c_void_p(transport.gzTransportNodeCreate(None))
        for number in range(count):
            name = topic(number).encode()
            transport.gzTransportSubscribe(
                self._node, name, self._callback, ctypes.c_void_p(number)
            )

    def read(self) -> list[float]:
        """Each sensor's force and torque. Call it once for each step since these were made."""
        wrenches = [0.0] * (6 * self._count)
        for _ in range(self._count):
            try:
                number, message = self._inbox.get(timeout=_PATIENCE)
            except Empty:
                raise BenchError("Gazebo's force-torque sensors sent nothing") from None
            wrenches[6 * number : 6 * number + 6] = wrench_in(message)
        return wrenches

    def close(self) -> None:
        self._transport.gzTransportNodeDestroy(ctypes.byref(self._node))


def wrench_in(message: bytes) -> list[float]:
    """A gz.msgs.Wrench has its force and torque in fields 2 and 3, with x, y and z in 2 to 4.
    Numbers that are zero are left out."""
    wrench = [0.0] * 6
    for field, vector in _fields(message):
        if field in (2, 3):
            for axis, number in _fields(vector):
                if axis >= 2:
                    (wrench[3 * (field - 2) + axis - 2],) = _DOUBLE_FORMAT.unpack(number)
    return wrench


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        size, at = (8, at) if key & 7 == _DOUBLE else _varint(message, at)
        if key & 7 != _VARINT:
            yield key >> 3, message[at : at + size]
            at += size


def _varint(message: bytes, at: int) -> tuple[int, int]:
    """The number that starts here, and where the next thing does."""
    value = shift = 0
    while message[at] > 127:
        value, shift, at = value | (message[at] & 127) << shift, shift + 7, at + 1
    return value | message[at] << shift, at + 1
