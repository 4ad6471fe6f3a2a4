"""Telling a process that will never end its turn from one that is only slow."""

from contextlib import suppress

import psutil

LOOK_EVERY = 0.25  # seconds of wall time
# Looks in a row. In its turn a process has no reason to sleep at all, but a driver may make it.
_MOST_ASLEEP = 6
_AWAKE = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP, psutil.STATUS_TRACING_STOP)


class Stall:
    """Watches one wait for a process. Time spent waiting for a core, or in a debugger, is free."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._began: float | None = None
        self._asleep = 0
        self.cpu_s = 0.0

    @property
    def is_asleep(self) -> bool:
        return self._asleep >= _MOST_ASLEEP

    def look(self) -> None:
        with suppress(psutil.Error):  # it has just ended, or one of its threads has
            process = psutil.Process(self._pid)
            used = sum(process.cpu_times()[:2])
            self._began = used if self._began is None else self._began
            self.cpu_s = used - self._began
            states = (psutil.Process(thread.id).status() for thread in process.threads())
            self._asleep = 0 if any(state in _AWAKE for state in states) else self._asleep + 1
