"""Threads as tasks. The standard library builds events, conditions, semaphores, queues and pools
on one kind of lock, so replacing that lock moves them all into simulated time."""

import _thread
import _threading_local
import queue
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor, thread as pools
from itertools import count
from typing import Any

from greenlet import getcurrent

from cdv_bench.attach.patching import Patch
from cdv_bench.core.clock import NEVER, Task, Wakeup
from cdv_bench.ros.lockstep.process import POLL, Process, at_least, current, diverted, polled

_real_lock = _thread.allocate_lock
_join, _is_alive, _make_future = threading.Thread.join, threading.Thread.is_alive, Future.__init__


class Lock:
    """Blocks in simulated time inside a simulated process, and is a real lock anywhere else."""

    __slots__ = ("__weakref__", "_lock", "_released")

    def __init__(self) -> None:
        self._lock = _real_lock()
        self._released = Wakeup()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._lock.acquire(False):
            return True
        if not blocking or (process := current()) is None:
            return self._lock.acquire(blocking, timeout)
        limit = NEVER if timeout < 0 else at_least(timeout)
        return process.wait_until(lambda: self._lock.acquire(False), self._released, limit)

    def release(self) -> None:
        self._lock.release()
        if self._released.waiting:
            self._released.notify()

    def locked(self) -> bool:
        return self._lock.locked()

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        self._lock = _real_lock()


def _number(task: Any) -> int:
    return task.owner.clock.tasks.index(task) + 1


def _get_ident(_: Process) -> int:
    task: Any = getcurrent()
    if not hasattr(task, "ident"):
        task.ident = _number(task)
    return task.ident


def _current_thread(_: Process) -> threading.Thread:
    return getattr(getcurrent(), "thread", None) or threading.main_thread()


def _start(process: Process, thread: Any) -> None:
    if thread._started.is_set():
        raise RuntimeError("threads can only be started once")
    task: Any = process.spawn(lambda: _run(thread), thread.name, thread.daemon)
    task.thread, thread._task = thread, task
    thread._ident = task.ident = _number(task)
    thread._started.set()
    _show_as_ended(thread)


def _show_as_ended(thread: Any) -> None:
    """To the real join and is_alive, which a pool's exit hook calls once the test is over."""
    if sys.version_info >= (3, 13):
        # Its own handle can be marked as done only if a real thread was started with it.
        ended = _thread._make_thread_handle(thread._ident)
        ended._set_done()
        setattr(thread, "_os_thread_handle" if sys.version_info >= (3, 14) else "_handle", ended)
    else:
        thread._is_stopped = True


def _run(thread: threading.Thread) -> None:
    try:
        thread.run()
    except SystemExit as ending:
        if ending.code:  # Python would end the thread without a word
            raise


def _simulated_join(thread: Any, timeout: float | None = None) -> None:
    task: Task | None = getattr(thread, "_task", None)
    if task is None or (process := current()) is None:
        return _join(thread, timeout)
    if task is getcurrent():
        raise RuntimeError("cannot join current thread")
    process.wait_until(
        lambda: task.dead, task.ended, NEVER if timeout is None else at_least(timeout)
    )
    return None


def _simulated_is_alive(thread: Any) -> bool:
    if not hasattr(thread, "_task"):
        return _is_alive(thread)
    if process := current():
        process.spend(POLL)
    return not thread._task.dead


def _enumerate(process: Process) -> list[threading.Thread]:
    tasks: list[Any] = [task for task in process.clock.tasks if hasattr(task, "thread")]
    alive = (task.thread for task in tasks if task.owner is process and not task.dead)
    return [threading.main_thread(), *alive]


def _numbered_future(process: Process, future: Any) -> None:
    """`as_completed` and `wait` keep futures in sets, whose order would follow their addresses."""
    _make_future(future)
    future._number = next(process.serials)


def counters() -> list[Patch]:
    """The numbers in threads' names, from the start."""
    return [
        (threading, "_counter", count(1).__next__),
        (ThreadPoolExecutor, "_counter", count().__next__),
    ]


def patches() -> list[Patch]:
    return [
        (threading, "Lock", Lock),
        (threading, "_allocate_lock", Lock),
        (threading, "_CRLock", None),
        (threading, "local", _threading_local.local),
        (queue, "SimpleQueue", queue._PySimpleQueue),  # type: ignore[attr-defined]
        (threading.Thread, "join", _simulated_join),
        (threading.Thread, "is_alive", _simulated_is_alive),
        (pools, "_global_shutdown_lock", Lock()),
        (Future, "__hash__", lambda future: getattr(future, "_number", id(future))),
        diverted(Future, "__init__", _numbered_future),
        polled(Future, "done"),
        polled(threading.Event, "is_set"),
        *(polled(queue.Queue, name) for name in ("empty", "qsize", "get_nowait")),
        diverted(threading, "enumerate", _enumerate),
        diverted(threading, "active_count", lambda process: len(_enumerate(process))),
        diverted(threading.Thread, "start", _start),
        diverted(threading, "get_ident", _get_ident),
        diverted(threading, "current_thread", _current_thread),
        diverted(_threading_local, "current_thread", _current_thread),
    ]
