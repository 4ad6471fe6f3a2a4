"""The controller's processes during one test."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from cdv_bench.ros.isolation import LAUNCH_PID
from cdv_bench.ros.process import supervisor

_OUTPUT_BYTES = 32 * 1024  # room for a long traceback, but not for a chatty node's whole log
_LINES_SHOWN = 12  # with an error; the rest is in the test's log


def last_output(file: IO[bytes]) -> str:
    """The end of what processes have printed to a file."""
    start = max(0, os.fstat(file.fileno()).st_size - _OUTPUT_BYTES)
    return os.pread(file.fileno(), _OUTPUT_BYTES, start).decode(errors="replace")


def last_lines(output: str) -> list[str]:
    """Those that are shown with an error."""
    return output.splitlines()[-_LINES_SHOWN:]


class Children:
    """Their supervisor has a session of its own, so that what kills the bench spares it."""

    def __init__(self, commands: Sequence[Sequence[str]], folder: Path, env: Mapping[str, str]):
        self._output = TemporaryFile()  # noqa: SIM115
        self._report, theirs = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._code: int | None = None
        self._supervisor = subprocess.Popen(
            [sys.executable, "-IS", supervisor.__file__, str(theirs), json.dumps(commands)],
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            pass_fds=[theirs],
            cwd=folder,
            env=env,
            start_new_session=True,
        )
        os.close(theirs)

    def pids(self) -> list[int]:
        root = int(os.environ.get(LAUNCH_PID, self._supervisor.pid))
        return [pid for pid in (root, *supervisor.descendants(root)) if pid != os.getpid()]

    def exit_code(self) -> int | None:
        """None while they run; then 0, or the first failure's code (negative for a signal)."""
        if self._code is None:
            with suppress(BlockingIOError):
                self._code = int(os.read(self._report, 16) or self._supervisor.wait())
        return self._code

    def output(self) -> str:
        return last_output(self._output)

    def stop(self) -> None:
        """Return once every one of them is gone."""
        self._supervisor.communicate()
        with suppress(ProcessLookupError):  # there are members only if the supervisor was killed
            os.killpg(self._supervisor.pid, signal.SIGKILL)
        os.close(self._report)
        self._output.close()
