"""A simulated process's operating system: imports, an exit, and a refusal of the rest."""

import _thread
import atexit
import builtins
import os
import select
import selectors
import signal
import socket
import subprocess
from importlib import import_module
from typing import Any

from greenlet import getcurrent

from cdv_bench.attach.patching import Patch
from cdv_bench.attach.seeding import apart
from cdv_bench.core.errors import ControllerError
from cdv_bench.ros.lockstep.process import Process, diverted

_bootstrap: Any = import_module("importlib._bootstrap")
_real_load = _bootstrap._load_unlocked
_REFUSED: list[tuple[Any, str, str]] = [
    (socket.socket, "connect connect_ex accept sendto recv recv_into recvfrom", "a socket"),
    (socket, "getaddrinfo gethostbyname", "a network look-up"),
    (select, "select poll", "waiting on a file, socket or device"),
    (selectors.DefaultSelector, "select", "an event loop such as asyncio's"),
    (selectors.PollSelector, "select", "waiting on a file, socket or device"),
    (subprocess.Popen, "__init__", "a child process"),
    (os, "system fork wait waitpid", "a child process"),
    (builtins, "input", "reading the keyboard"),
    (signal, "sigwait alarm setitimer", "waiting for a signal"),
    (signal, "raise_signal pthread_kill", "sending a signal"),
    (os, "kill killpg", "sending a signal"),
    (_thread, "interrupt_main", "sending a signal"),
    (_thread, "start_new_thread", "a thread that is not a threading.Thread"),
]


def _refused(owner: Any, name: str, what: str) -> Patch:
    return diverted(owner, name, lambda process, *args, **kwargs: process.refuse(what))


def _load_module(process: Process, spec: Any) -> Any:
    """A library is imported by one test only, so doing that must leave no mark on the test."""
    if spec.origin in process.files:
        return _real_load(spec)
    task: Any = getcurrent()
    task.process = None
    try:
        with apart(spec.name):
            return _real_load(spec)
    finally:
        task.process = process


def _exit(process: Process, status: int) -> None:
    """From any thread, and with no `finally` run."""
    if status:
        process.fail(ControllerError(f"the node exited with status {status}", process.blame()))
    process.exit()
    process.wait()


def patches() -> list[Patch]:
    return [
        *(_refused(owner, name, what) for owner, names, what in _REFUSED for name in names.split()),
        diverted(_bootstrap, "_load_unlocked", _load_module),
        # The worker's signals and exit are not the controller's to take.
        diverted(signal, "signal", lambda _, number, handler: signal.getsignal(number)),
        diverted(signal, "pause", Process.wait),
        diverted(atexit, "register", lambda _, function, *args, **kwargs: function),
        diverted(os, "_exit", _exit),
    ]
