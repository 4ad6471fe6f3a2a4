"""Runs commands, and leaves none of their descendants alive once its own input is closed.

The bench holds the other end of that pipe, so a bench that is killed closes it too. This file is
a script, and imports only the standard library. Its arguments are the descriptor to report on, or
`-` to stand in for the commands under a launch, and the commands as JSON.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36
# Each signal, and how many seconds the processes then get to leave.
_ESCALATION = ((signal.SIGINT, 1.0), (signal.SIGTERM, 0.5))
_POLL = 0.01  # seconds; it is added to the end of every test


def descendants(root: int) -> list[int]:
    children = defaultdict(list)
    for entry in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with suppress(OSError, IndexError):
            parent = Path("/proc", entry, "stat").read_bytes().rpartition(b")")[2].split()[1]
            children[int(parent)].append(int(entry))
    found = children[root]
    for pid in found:
        found.extend(children[pid])
    return found


def _reap(statuses: dict[int, int]) -> bool:
    """Note the exit codes of the children that have ended. True if some are still running."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def _signal_all(number: int, patience: float) -> None:
    for pid in descendants(os.getpid()):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
    deadline = time.monotonic() + patience
    while _reap({}) and time.monotonic() < deadline:
        time.sleep(_POLL)


def _watch(children: list[int], report: int, ended: int) -> None:
    """Until the input is closed. `report` gets the first failure's exit code, or 0 once all end.

    A command that succeeds may have left its nodes in the background, and then those count.
    """
    statuses: dict[int, int] = {}
    reported = False
    while ended in select.select([sys.stdin, ended], [], [])[0]:
        os.read(ended, 1024)
        running = _reap(statuses)
        code = next(filter(None, map(statuses.get, children)), 0)
        if (code or not running) and not reported:
            reported = bool(os.write(report, str(code).encode()))


def _stand_in(children: list[int], ended: int) -> int:
    """Until the input is closed, a signal comes or the commands end. Gives the exit code."""
    statuses: dict[int, int] = {}
    while ended in select.select([sys.stdin, ended], [], [])[0]:
        if set(os.read(ended, 1024)) != {signal.SIGCHLD}:
            break
        if not _reap(statuses):
            code = next(filter(None, map(statuses.get, children)), 0)
            return code if code >= 0 else 128 - code
    return 0


def _start(command: list[str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


def main(report: int | None, commands: list[list[str]]) -> int:
    # Orphans come to us rather than to init, so even a daemon stays a descendant.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    ended, signalled = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(signalled)
    # A handler also undoes an inherited "ignore", which would make the command deaf to SIGINT.
    for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        children = [_start(command) for command in commands]
        pids = [child.pid for child in children]
        if report is None:
            return _stand_in(pids, ended)
        _watch(pids, report, ended)
        return 0
    finally:
        for number, patience in _ESCALATION:
            _signal_all(number, patience)
        while _reap({}):
            _signal_all(signal.SIGKILL, 10 * _POLL)


if __name__ == "__main__":
    sys.exit(main(None if sys.argv[1] == "-" else int(sys.argv[1]), json.loads(sys.argv[2])))
