"""Programs that are loaded once, and forked for each test.

Loading ROS takes longer than the rest of a node's start. A compiled node is forked before its own
constructors and `main`, and a Python one before its own imports, so no test leaves state behind.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cdv_bench.ros.stepped.linux import fixed_addresses

NODE = "cdv_bench.ros.process.node"  # the Python program that `forked.py` stands in for
_PID_DIGITS = 16
_LOADING = 20.0  # seconds, after which it is taken for a program that ignores LD_PRELOAD
_HEADERS = 1 << 24  # bytes; the names of the libraries that a program needs come early in it


class ForkServer:
    """It ends with its socket, and so with this process at the latest.

    `arguments` are for each fork of a Python server.
    """

    def __init__(
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        arguments: Sequence[str] = (),
    ) -> None:
        self._arguments = arguments
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(_LOADING)
        with theirs, fixed_addresses():
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), cwd=folder, env=env)

    def fork(self, env: Mapping[str, str], output: int) -> int | None:
        """Start the program in a session of its own, and give its id. None if it did not load."""
        words = [*(f"{name}={value}" for name, value in env.items()), "", *self._arguments]
        with suppress(ConnectionError, TimeoutError):
            socket.send_fds(self._socket, [os.fsencode("\0".join(words))], [output])
            if pid := self._socket.recv(_PID_DIGITS):
                return int(pid)
        self._process.kill()
        return None

    def close(self) -> None:
        self._socket.close()
        self._process.wait()


def server_for(
    command: Sequence[str], types: Iterable[str], folder: Path, env: Mapping[str, str]
) -> ForkServer | None:
    """None for a script, a launch file or the like. `types` are the messages to load beforehand."""
    if NODE in command:
        python = [sys.executable, "-P", "-m", f"{__package__}.forked", *types]
        return ForkServer(python, folder, env, command[command.index(NODE) + 1 :])
    with suppress(OSError), Path(command[0]).open("rb") as program:
        if program.read(4) == b"\x7fELF" and b"\0librcl" in program.read(_HEADERS):
            return ForkServer(command, folder, {**env, "CDV_FORK_SERVER": "1"})
    return None
