"""Holds simulated time to the wall clock, and to what the controller can keep up with.

A tick ends when its share of wall time is over and the controller has either nothing left to do
or has computed for a whole tick. So the controller is charged for its own computing, as on a robot
with a core to spare, but not for a crowded machine or a high speed.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress

_POLL = 0.0002
_LONGEST_TICK = 1.0
_CALM_LOOKS = 3
_RECOUNT = 0.1
_WORKING = (b"R", b"D")
_CPUCLOCK_SCHED = 2


class Activity:
    """Whether the controller's threads, or the ones here that receive from them, want a core."""

    def __init__(self, pids: Callable[[], list[int]]) -> None:
        self._list_pids = pids
        self._pids: list[int] = []
        self._stats: list[int] = []
        self._counted = self._interval = 0.0

    def is_idle(self) -> bool:
        if time.monotonic() > self._counted + self._interval:
            self._recount()
        before = self.cpu_seconds()
        for place, stat in enumerate(self._stats):
            if _is_working(stat):
                self._stats.insert(0, self._stats.pop(place))  # the likeliest one next time
                return False
        # Work may have passed to a thread that had been looked at, but only if something ran.
        return self.cpu_seconds() == before

    def cpu_seconds(self) -> float:
        return sum(map(_cpu_seconds, self._pids))

    def close(self) -> None:
        while self._stats:
            os.close(self._stats.pop())

    def _recount(self) -> None:
        """Often while processes and threads come and go, and seldom once they have settled."""
        before = self._pids, len(self._stats)
        self.close()
        self._pids = self._list_pids()
        for pid in [*self._pids, os.getpid()]:
            with suppress(OSError):
                self._open_threads(pid)
        settled = before == (self._pids, len(self._stats))
        self._interval = min(2 * self._interval, 10 * _RECOUNT) if settled else _RECOUNT / 5
        self._counted = time.monotonic()

    def _open_threads(self, pid: int) -> None:
        for thread in os.listdir(f"/proc/{pid}/task"):  # noqa: PTH208
            if int(thread) != threading.get_native_id():
                self._stats.append(os.open(f"/proc/{pid}/task/{thread}/stat", os.O_RDONLY))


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
        while not self._activity.is_idle() and not self._is_spent(self._tick):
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
