"""Runs a command in a network namespace with nothing but a loopback, where the system allows one.

A process with threads cannot enter one, so a whole worker is started inside. This file is also
the script that prepares the namespace, and imports only the standard library.
"""

import ctypes
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
from collections.abc import Sequence
from functools import cache

_ENTER = ("unshare", "--map-current-user", "--keep-caps", "--net", sys.executable, "-IS", __file__)
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 0x1
_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL = 47, 4


def confined(command: Sequence[str]) -> list[str]:
    """The command to run instead. It keeps its process id and its open files."""
    # A launch file that lends its domain has started other processes, which must be reachable.
    shared = "CDV_LENT_DOMAIN" in os.environ
    return [*_ENTER, *command] if not shared and is_allowed() else [*command]


@cache
def is_allowed() -> bool:
    if not shutil.which(_ENTER[0]):
        return False
    return subprocess.run([*_ENTER, "true"], capture_output=True, check=False).returncode == 0


def _prepare_and_run(command: list[str]) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    ctypes.CDLL(None).prctl(_PR_CAP_AMBIENT, _PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
    os.execvp(command[0], command)


if __name__ == "__main__":
    _prepare_and_run(sys.argv[1:])
