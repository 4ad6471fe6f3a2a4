"""Decompression that gives what it can of data whose end is missing."""

import sys
from contextlib import suppress
from io import BytesIO
from typing import BinaryIO

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
unzstd = zstd.decompress

_OPENERS = {"zstd": zstd.open, "lz4": lz4.frame.open}
_PIECE_BYTES = 2**20


def unpack(source: BinaryIO, target: BinaryIO, compression: str) -> bool:
    """Write what `source` holds to `target`, and return whether all of it was there."""
    if compression not in _OPENERS:
        raise ValueError(f"its compression {compression!r} is neither zstd nor lz4")
    with suppress(EOFError), _OPENERS[compression](source, "rb") as stream:
        # `read` would drop the last piece when it meets the cut.
        while piece := stream.read1(_PIECE_BYTES):
            target.write(piece)
        return True
    return False


def unpacked(data: bytes, compression: str) -> bytes:
    """An empty `compression` is none."""
    if not compression:
        return data
    unpack(BytesIO(data), target := BytesIO(), compression)
    return target.getvalue()
