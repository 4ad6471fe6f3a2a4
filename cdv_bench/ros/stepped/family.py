"""All of the controller's processes during one test, of which one runs at a time."""

import os
import random
import secrets
import signal
import socket
import struct
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from cdv_bench.core.errors import InputError
from cdv_bench.ros.escapes import Death
from cdv_bench.ros.lockstep.graph import Graph
from cdv_bench.ros.process.children import last_lines, last_output
from cdv_bench.ros.stepped.forks import ForkServer
from cdv_bench.ros.stepped.linux import fixed_addresses
from cdv_bench.ros.stepped.process import Process
from cdv_bench.ros.stepped.protocol import ADDRESS

_CREDENTIALS = struct.Struct("iII")  # process, user and group


class Family:
    """The programs that the bench starts, and their descendants.

    Args:
        seed: Of every process's random numbers.
        computing: What each callback takes, in nanoseconds.
        on_error: Ends the test.
        on_report: Takes a line from a Python process's reporter.

    `hang_s` is how many seconds of CPU time a process may use without a word to the bench.
    """

    hang_s: float

    def __init__(
        self,
        graph: Graph,
        seed: int,
        computing: int,
        on_error: Callable[[Exception], None],
        on_report: Callable[[bytes], None],
    ) -> None:
        self.graph, self.computing, self.on_report = graph, computing, on_report
        self.processes: list[Process] = []
        self.node_names: set[str] = set()  # of all that there have been
        self.is_over = False
        self._on_error, self._seeds = on_error, random.Random(seed)
        self._started: list[subprocess.Popen[bytes]] = []
        self._connections: dict[int, deque[socket.socket]] = defaultdict(deque)
        self._output = TemporaryFile()  # noqa: SIM115
        # Each process opens this pipe, and has the kernel kill it when our end closes.
        self._lifeline = os.pipe()
        name = f"cdv-bench-{secrets.token_hex(8)}"
        # Padded, since the size of the environment moves the stack.
        self._address = f"{name} " + f"/proc/{os.getpid()}/fd/{self._lifeline[0]}".rjust(24, "/")
        self.server = socket.socket(socket.AF_UNIX)
        self.server.bind(f"\0{name}")
        self.server.listen(socket.SOMAXCONN)
        self.server.setblocking(False)
        graph.on_change = self._note_graph_change

    def start(
        self,
        command: Sequence[str],
        folder: Path,
        env: Mapping[str, str],
        server: ForkServer | None,
    ) -> None:
        """If its server could not load it, it is started as usual, so that the test shows why."""
        env = {**env, ADDRESS: self._address}
        if server and (pid := server.fork(env, self._output.fileno())):
            self.adopt(pid, is_command=True)
            return
        try:
            with fixed_addresses():
                child = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=self._output,
                    stderr=self._output,
                    cwd=folder,
                    env=env,
                    start_new_session=True,
                )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
        self._started.append(child)
        self.adopt(child.pid, is_command=True, exit_code=child.wait)

    def adopt(
        self, pid: int, is_command: bool = False, exit_code: Callable[[], int] | None = None
    ) -> None:
        with suppress(ProcessLookupError):  # it has come and gone without loading the library
            self.processes.append(process := Process(self, pid, is_command, exit_code))
            process.wake(self.graph.clock.now)

    def forget(self, process: Process) -> None:
        """It has ended, and its parent may be waiting for that."""
        self.processes.remove(process)
        process.close()
        self.note_signal()

    def next_seed(self) -> int:
        return self._seeds.getrandbits(63)

    def connection_of(self, pid: int) -> socket.socket | None:
        with suppress(BlockingIOError):
            while not self._connections[pid]:
                connection = self.server.accept()[0]
                given = connection.getsockopt(
                    socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size
                )
                self._connections[_CREDENTIALS.unpack(given)[0]].append(connection)
        return self._connections[pid].popleft() if self._connections[pid] else None

    def note_progress(self, runner: Process) -> None:
        """It may have written to a pipe that another is waiting on."""
        for process in self.processes:
            if process.waits_on_others and process is not runner:
                process.wake(self.graph.clock.now)

    def note_signal(self) -> None:
        for process in self.processes:
            process.is_signalled = True
            process.wake(self.graph.clock.now)

    def fail(self, cause: str, backtrace: str = "") -> None:
        lines = [*last_lines(last_output(self._output)), backtrace]
        self._on_error(Death(cause, "\n".join(filter(None, lines))).as_error())

    def conclude(self) -> None:
        if not self.is_over:
            self.is_over = True
            for process in self.processes.copy():
                process.conclude()

    def close(self) -> None:
        """Return once every one of them is gone."""
        try:
            self.conclude()
        finally:
            for child in self._started:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)
            for end in self._lifeline:
                os.close(end)
            for process in self.processes:
                process.close()
            for child in self._started:
                child.wait()
            for connection in (c for waiting in self._connections.values() for c in waiting):
                connection.close()
            self.server.close()
            print(last_output(self._output), end="", file=sys.stderr)
            self._output.close()

    def _note_graph_change(self) -> None:
        for process in self.processes:
            process.note_graph_change()
