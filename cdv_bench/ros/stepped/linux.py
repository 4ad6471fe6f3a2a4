"""The calls of Linux that Python lacks, or that conda's builds of it leave out."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

_PIDFD_SEND_SIGNAL, _PIDFD_OPEN = 424, 434  # on every architecture
_QUERY_PERSONALITY, _ADDR_NO_RANDOMIZE = 0xFFFFFFFF, 0x40000
_libc = ctypes.CDLL(None, use_errno=True)


def open_process(pid: int) -> int:
    """A descriptor that becomes readable as the process ends, and can never name another."""
    if (descriptor := _libc.syscall(_PIDFD_OPEN, pid, 0)) < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return descriptor


def send_signal(descriptor: int, number: int) -> None:
    """Nothing happens if the process has ended."""
    _libc.syscall(_PIDFD_SEND_SIGNAL, descriptor, number, None, 0)


@contextmanager
def fixed_addresses() -> Iterator[None]:
    """For the programs started meanwhile, some of whose containers are ordered by address."""
    before = _libc.personality(_QUERY_PERSONALITY)
    _libc.personality(before | _ADDR_NO_RANDOMIZE)
    try:
        yield
    finally:
        _libc.personality(before)
