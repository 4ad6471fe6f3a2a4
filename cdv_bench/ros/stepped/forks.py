"""A Python that has imported ROS once, and is forked for each node of each test.

Those imports take longer than most tests. It runs none of the controller's own code, so no state
can pass from one test to the next.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cdv_bench.core.errors import BenchError
from cdv_bench.ros.stepped.linux import fixed_addresses

NODE = "cdv_bench.ros.process.node"  # the only program that it can stand in for
_PID_DIGITS = 16


class ForkServer:
    """It ends with its socket, and so with this process at the latest.

    Args:
        types: The message types to load beforehand.
    """

    def __init__(self, types: Iterable[str], folder: Path, env: Mapping[str, str]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, fixed_addresses():
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.forked", *types],
                stdin=theirs.fileno(),
                cwd=folder,
                env=env,
                start_new_session=True,
            )

    def fork(self, arguments: Sequence[str], env: Mapping[str, str], output: int) -> int:
        """Start a node in a session of its own, and give its process id."""
        words = [*(f"{name}={value}" for name, value in env.items()), "", *arguments]
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [os.fsencode("\0".join(words))], [output])
            if pid := self._socket.recv(_PID_DIGITS):
                return int(pid)
        raise BenchError(f"the Python that starts the nodes ended with code {self._process.wait()}")

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()
