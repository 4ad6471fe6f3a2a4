"""Holds simulated time to the wall clock, and to what the controller can keep up with.

A tick ends when its share of wall time is over and the controller has either nothing left to do
or has computed for a whole tick. So the controller is charged for its own computing, as on a robot
with a core to spare, but not for a crowded machine or a high speed.

A controller that goes by wall time does not wait for `/clock`, so then the bench may not wait for
it either: simulated time keeps to the wall clock, and a test in which it cannot is void.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

_POLL = 0.0002  # seconds; about as long as a node takes over one message
_LONGEST_TICK = 1.0  # seconds of wall time, so that a stuck process cannot stop the clock
_CALM_LOOKS = 3  # one idle look may fall between a message and its answer
_RECOUNT = 0.1  # seconds; the scale of the pauses between searches for new processes
_WORKING = (b"R", b"D")
_CPUCLOCK_SCHED = 2
# Seconds by which the bench or the controller may be late. It is a period of a 20 Hz control
# loop, and a few of the scheduler's time slices, so that a desktop at rest stays within it.
MOST_LAG = 0.05


class Activity:
    """Whether the controller's threads, or the ones here that receive from them, want a core."""

    def __init__(self, pids: Callable[[], list[int]]) -> None:
        self._list_pids = pids
        self._pids: list[int] = []
        self._stats: dict[str, int] = {}  # an open file for each thread
        self._busiest = -1  # the file of the thread last seen at work
        self._counted = self._interval = 0.0
        self._queued: dict[str, int] = {}  # each thread's nanoseconds of waiting for a core

    def is_idle(self) -> bool:
        self._find_processes()
        if self._busiest in self._stats.values() and _is_working(self._busiest):
            return False
        before = self.cpu_seconds()
        self._busiest = next(filter(_is_working, self._stats.values()), -1)
        # Work may have passed to a thread that had been looked at, but only if something ran.
        return not self._find_threads() and self._busiest < 0 and self.cpu_seconds() == before

    def cpu_seconds(self) -> float:
        return sum(map(_cpu_seconds, self._pids))

    def longest_wait(self) -> float:
        """The most seconds that one of their threads has waited for a core, since the last call."""
        self._find_processes()
        before = self._queued
        self._queued = {thread: _queued(thread) for pid in self._pids for thread in _threads(pid)}
        waits = (total - before.get(thread, total) for thread, total in self._queued.items())
        return max(waits, default=0) / 1e9

    def close(self) -> None:
        while self._stats:
            os.close(self._stats.popitem()[1])

    def _find_processes(self) -> None:
        """That is slow, so it is done often while they come and go, and seldom afterwards."""
        if time.monotonic() <= self._counted + self._interval:
            return
        before, self._pids = self._pids, self._list_pids()
        settled = before == self._pids
        self._interval = min(2 * self._interval, 10 * _RECOUNT) if settled else _RECOUNT / 5
        self._counted = time.monotonic()

    def _find_threads(self) -> bool:
        """Whether there are new ones. A node may well start one for each message."""
        present = {thread for pid in (*self._pids, os.getpid()) for thread in _threads(pid)}
        for thread in self._stats.keys() - present:
            os.close(self._stats.pop(thread))
        new = present - self._stats.keys() - {str(threading.get_native_id())}
        for thread in new:
            with suppress(FileNotFoundError, ProcessLookupError):
                self._stats[thread] = os.open(f"/proc/{thread}/task/{thread}/stat", os.O_RDONLY)
        return bool(new)


def _threads(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")  # noqa: PTH208
    except OSError:
        return []


def _queued(thread: str) -> int:
    try:
        return int(Path(f"/proc/{thread}/task/{thread}/schedstat").read_bytes().split()[1])
    except OSError:
        return 0


def _is_working(stat: int) -> bool:
    try:
        return os.pread(stat, 64, 0).rpartition(b") ")[2][:1] in _WORKING
    except ProcessLookupError:
        return False


def _cpu_seconds(pid: int) -> float:
    try:
        return time.clock_gettime(~pid << 3 | _CPUCLOCK_SCHED)  # as clock_getcpuclockid(3)
    except OSError:
        return 0.0


class Pacer:
    """`tick` is in simulated seconds."""

    def __init__(self, tick: float, activity: Activity) -> None:
        self._tick = tick
        self._activity = activity
        self._due = time.monotonic()
        self.begin()

    def begin(self) -> None:
        self._began = time.monotonic()
        self._cpu = self._activity.cpu_seconds()

    def finish(self, speed: float) -> None:
        """Block until the tick may end. Time that was lost is not made up with a burst."""
        self._due = max(self._due + self._tick / speed, time.monotonic())
        time.sleep(max(0.0, self._due - time.monotonic()))
        self.await_idle(self._tick)

    def keep_to_wall(self) -> float:
        """Block until the tick is due at speed 1. Lost time is made up.

        Gives the seconds by which the bench or the controller was late.
        """
        self._due += self._tick
        time.sleep(max(0.0, self._due - time.monotonic()))
        return max(time.monotonic() - self._due, self._activity.longest_wait())

    def forgive(self) -> None:
        """Count lateness from now."""
        self._activity.longest_wait()
        self._due = time.monotonic()

    def await_idle(self, seconds: float) -> None:
        """Block until the controller has nothing to do, or has computed that long in this tick."""
        while not self._activity.is_idle() and not self._is_spent(seconds):
            time.sleep(_POLL)

    def linger(self, until: Callable[[], object]) -> float:
        """Make this tick a long one, unless something happens. Gives the seconds of idleness."""
        idle = 0.0
        while not until() and time.monotonic() - self._began < _LONGEST_TICK:
            time.sleep(self._tick)
            idle += self._tick * self._activity.is_idle()
        return idle

    def await_calm(self, seconds: float) -> None:
        """Block until the controller stays idle, or has computed for that long."""
        self.begin()
        calm = 0
        while calm < _CALM_LOOKS and not self._is_spent(seconds):
            time.sleep(self._tick)
            calm = calm + 1 if self._activity.is_idle() else 0

    def _is_spent(self, budget: float) -> bool:
        waited = time.monotonic() - self._began
        computed = self._activity.cpu_seconds() - self._cpu
        return waited > _LONGEST_TICK or min(waited, computed) >= budget
