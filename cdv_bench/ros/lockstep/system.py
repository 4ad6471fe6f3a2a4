"""What the operating system gives a simulated process: time, entropy, and a refusal of the rest."""

import _thread
import atexit
import builtins
import ctypes
import gc
import os
import queue
import random
import select
import selectors
import signal
import socket
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from functools import partial
from importlib import import_module
from typing import Any

from greenlet import getcurrent
from numpy import random as numpy_random

from cdv_bench.core.clock import SECOND
from cdv_bench.ros.lockstep.process import POLL, Patch, Process, at_least, diverted

# Neither starts at zero, since code often takes 0 to mean "long ago". The epoch is 2024-01-01.
WALL_START = 1_704_067_200 * SECOND
STEADY_START = 1000 * SECOND

_bootstrap: Any = import_module("importlib._bootstrap")
_real_seed, _real_load = random.Random.seed, _bootstrap._load_unlocked
_REFUSED: list[tuple[Any, str, str]] = [
    (socket.socket, "connect connect_ex accept sendto recv recv_into recvfrom", "a socket"),
    (socket, "getaddrinfo gethostbyname", "a network look-up"),
    (select, "select poll", "waiting on a file, socket or device"),
    (selectors.DefaultSelector, "select", "an event loop such as asyncio's"),
    (selectors.PollSelector, "select", "waiting on a file, socket or device"),
    (subprocess.Popen, "__init__", "a child process"),
    (os, "system fork wait waitpid", "a child process"),
    (builtins, "input", "reading the keyboard"),
    (signal, "pause sigwait alarm setitimer", "waiting for a signal"),
    (_thread, "start_new_thread", "a thread that is not a threading.Thread"),
]


def _nanoseconds(start: int, process: Process) -> int:
    process.spend(POLL)
    return start + process.clock.now


def _seconds(start: int, process: Process) -> float:
    return _nanoseconds(start, process) / SECOND


def _sleep(process: Process, seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    process.spend(POLL)
    process.wait(timeout=at_least(seconds))


def _clocks() -> list[Patch]:
    starts = {"time": WALL_START, "monotonic": STEADY_START, "perf_counter": STEADY_START}
    steady = partial(_seconds, STEADY_START)
    return [
        *(diverted(time, name, partial(_seconds, start)) for name, start in starts.items()),
        *(diverted(time, f"{name}_ns", partial(_nanoseconds, at)) for name, at in starts.items()),
        diverted(threading, "_time", steady),
        diverted(queue, "time", steady),
        diverted(time, "sleep", _sleep),
    ]


class _Datetime:
    """`datetime.now` reads the clock in C, and the only way into a built-in type is its dict."""

    _members = gc.get_referents(vars(datetime))[0]

    def __setattr__(self, name: str, value: Any) -> None:
        self._members[name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime))

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        return self._members


def _dates() -> list[Patch]:
    now = classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))  # type: ignore[arg-type,var-annotated]
    utc = classmethod(lambda cls: cls.now(UTC).replace(tzinfo=None))  # type: ignore[arg-type,var-annotated]
    return [(_Datetime(), "now", now), (_Datetime(), "utcnow", utc)]


def polled(owner: Any, name: str) -> Patch:
    """Charge for a question that programs ask in a tight loop while another thread works."""
    real = getattr(owner, name)

    def ask(process: Process, *args: Any, **kwargs: Any) -> Any:
        if process.owns(sys._getframe(2)):  # rclpy asks too, while it holds real locks
            process.spend(POLL)
        return real(*args, **kwargs)

    return diverted(owner, name, ask)


def _seed(process: Process, generator: random.Random, a: Any = None, version: int = 2) -> None:
    _real_seed(generator, _urandom(process, 16) if a is None else a, version)


def _urandom(process: Process, size: int) -> bytes:
    return process.entropy.randbytes(size)


def _entropy() -> list[Patch]:
    """`uuid4`, `secrets` and NumPy's `default_rng()` all draw on these."""
    return [
        diverted(os, "urandom", _urandom),
        diverted(random, "_urandom", _urandom),
        diverted(random.Random, "seed", _seed),
        diverted(random, "seed", lambda process, *args: _seed(process, random._inst, *args)),  # type: ignore[attr-defined]
    ]


def _refused(owner: Any, name: str, what: str) -> Patch:
    return diverted(owner, name, lambda process, *args, **kwargs: process.refuse(what))


def _load_module(process: Process, spec: Any) -> Any:
    """A library is imported by one test only, so doing that must leave no mark on the test."""
    if spec.origin in process.files:
        return _real_load(spec)
    task: Any = getcurrent()
    states = random.getstate(), numpy_random.get_state()
    task.process = None
    try:
        return _real_load(spec)
    finally:
        task.process = process
        random.setstate(states[0])
        numpy_random.set_state(states[1])


def _exit(_: Process, status: int) -> None:
    raise SystemExit(status)


def patches() -> list[Patch]:
    return [
        *_clocks(),
        *_dates(),
        *_entropy(),
        *(_refused(owner, name, what) for owner, names, what in _REFUSED for name in names.split()),
        diverted(_bootstrap, "_load_unlocked", _load_module),
        polled(threading.Event, "is_set"),
        polled(queue.Queue, "empty"),
        # The worker's signals and exit are not the controller's to take.
        diverted(signal, "signal", lambda _, number, handler: signal.getsignal(number)),
        diverted(atexit, "register", lambda _, function, *args, **kwargs: function),
        diverted(os, "_exit", _exit),
    ]
