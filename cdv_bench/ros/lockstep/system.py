"""A simulated process's operating system: an exit, and a refusal of the rest."""

import _thread
import atexit
import os
import select
import selectors
import signal
import socket
import subprocess

from cdv_bench.attach.imports import IMPORT_HOOK
from cdv_bench.attach.patching import Patch
from cdv_bench.core.errors import ControllerError
from cdv_bench.ros.lockstep.process import Process, diverted

# Each would wait in real time, or reach outside the test: owner, names, and what to call it.
_REFUSED: list[tuple[object, str, str]] = [
    (socket.socket, "connect connect_ex accept sendto recv recv_into recvfrom", "a socket"),
    (socket, "getaddrinfo gethostbyname", "a network look-up"),
    (select, "poll", "waiting on a file, socket or device"),
    (selectors.DefaultSelector, "select", "an event loop such as asyncio's"),
    (selectors.PollSelector, "select", "waiting on a file, socket or device"),
    (subprocess.Popen, "__init__", "a child process"),
    (os, "system fork wait waitpid", "a child process"),
    (signal, "sigwait alarm setitimer", "waiting for a signal"),
    (signal, "raise_signal pthread_kill", "sending a signal"),
    (os, "kill killpg", "sending a signal"),
    (_thread, "interrupt_main", "sending a signal"),
    (_thread, "start_new_thread", "a thread that is not a threading.Thread"),
]


def _refused(owner: object, name: str, what: str) -> Patch:
    return diverted(owner, name, lambda process, *args, **kwargs: process.refuse(what))


def _exit(process: Process, status: int) -> None:
    """From any thread, and with no `finally` run."""
    if status:
        process.fail(ControllerError(f"the node exited with status {status}", process.blame()))
    process.exit()
    process.wait()


def patches() -> list[Patch]:
    return [
        *(_refused(owner, name, what) for owner, names, what in _REFUSED for name in names.split()),
        IMPORT_HOOK,
        # The worker's signals and exit are not the controller's to take.
        diverted(signal, "signal", lambda _, number, handler: signal.getsignal(number)),
        diverted(signal, "pause", Process.wait),
        diverted(atexit, "register", lambda _, function, *args, **kwargs: function),
        diverted(os, "_exit", _exit),
    ]
