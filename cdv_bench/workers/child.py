"""The parent's handle on one worker process."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Pipe
from tempfile import TemporaryFile

from cdv_bench.ros.process.sandbox import confined
from cdv_bench.workers.worker import ASK_PULSE, ASK_STACK, PULSE_BYTES

OUTPUT_BYTES = 64 * 1024  # of a test's prints, so that a chatty controller cannot fill the disk
_STACK_WAIT_S = 10.0  # on a crowded machine, a worker may wait long for a core
_DUMP_BEGINS = "(most recent call first)"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Child:
    """A spawned worker, in a session of its own, so that the terminal's signals miss it."""

    def __init__(self, confine: bool) -> None:
        self.connection, theirs = Pipe()
        self.output, printed = os.pipe()
        lifeline, self._lifeline = os.pipe()
        self._notes = TemporaryFile(buffering=0)  # noqa: SIM115
        self._notes.write(bytes(PULSE_BYTES))
        self._printed = b""
        os.set_blocking(self.output, False)
        shared = (theirs.fileno(), self._notes.fileno(), lifeline)
        self.process = _spawn(confine, printed, shared)
        theirs.close()
        os.close(printed)
        os.close(lifeline)
        self.send(sys.path)

    def send(self, message: object) -> None:
        """A dead worker is noticed when it is next read."""
        with suppress(ConnectionError):
            self.connection.send(message)

    def drain(self) -> bool:
        """Read what has been printed, keeping only the end. False once nothing more can come."""
        try:
            text = os.read(self.output, 16 * OUTPUT_BYTES)
        except BlockingIOError:
            return True
        self._printed = (self._printed + text)[-OUTPUT_BYTES:]
        return bool(text)

    def take_output(self) -> str:
        self.drain()
        printed, self._printed = self._printed, b""
        return printed.decode(errors="replace")

    def pulse(self) -> bytes:
        """The worker's last word on its simulated time. It is also asked for the next."""
        pulse = os.pread(self._notes.fileno(), PULSE_BYTES, 0)
        self.process.send_signal(ASK_PULSE)
        return pulse

    def dumped_stack(self) -> str:
        """What `faulthandler` has written, on a crash or on request."""
        return os.pread(self._notes.fileno(), OUTPUT_BYTES, PULSE_BYTES).decode(errors="replace")

    def live_stack(self) -> str:
        """It is asked for until a second dump begins, which shows that the first is whole."""
        self.process.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + _STACK_WAIT_S
        while self.dumped_stack().count(_DUMP_BEGINS) < 2 and time.monotonic() < deadline:
            self.process.send_signal(ASK_STACK)
            time.sleep(0.02)
        return "".join(self.dumped_stack().split(_DUMP_BEGINS)[:2])

    def wait(self, seconds: float) -> int | None:
        """The exit code, if the worker ends in that time."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(0.0, seconds))
        return self.process.returncode

    def kill(self) -> None:
        """End the worker and whatever it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.connection.close()
        self._notes.close()
        os.close(self.output)
        os.close(self._lifeline)


_spares: list[Child] = []


def start_spare() -> None:
    """Let the first worker do its imports while this process does its own. It ends with us."""
    _spares.append(Child(confine=False))


def take_or_start(confine: bool) -> Child:
    if _spares and confine:
        _spares.pop().kill()
    return _spares.pop() if _spares else Child(confine)


def _spawn(confine: bool, printed: int, shared: tuple[int, ...]) -> subprocess.Popen[bytes]:
    # One hash seed for all, so that a controller that iterates over a set still replays.
    fixed = {"PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
    command = [sys.executable, "-P", "-m", "cdv_bench.workers.worker", *map(str, shared)]
    return subprocess.Popen(
        confined(command) if confine else command,
        stdin=subprocess.DEVNULL,
        stdout=printed,
        stderr=printed,
        pass_fds=shared,
        env={**_ONE_THREAD, **os.environ, **fixed},
        start_new_session=True,
    )
