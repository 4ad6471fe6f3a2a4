"""Telling a stuck worker from a slow one, and saying where a lost one was."""

import re
import signal
import time
import traceback
from contextlib import suppress
from itertools import chain

import psutil

from cdv_bench.core.blame import package_of, users_line
from cdv_bench.core.errors import Where
from cdv_bench.workers.child import Child
from cdv_bench.workers.jobs import Lost

TICK_S = 0.1  # often enough to stop a worker that is filling memory
_DYING_S = 10.0  # from closing its channel to its exit code, on a crowded machine
_MB = 2**20
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_RUN_CONTROLLERS = {"smach", "rclpy"}  # a loop between its states has no frame of the controller
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_WAITING_ITS_TURN = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)


def memory_share_mb(workers: int) -> int:
    """Half of the machine's memory, shared out, and never so little that Gazebo cannot load."""
    return max(2048, psutil.virtual_memory().total // _MB // 2 // workers)


class Watchdog:
    """Watches one worker. A job is stuck when its simulated time stands still for too long.

    Only the time that the worker computes or sleeps counts. Waiting for a core does not, so a busy
    machine raises no alarm; nor does a long or paced test, whose clock moves.
    """

    def __init__(self, child: Child, memory_mb: int) -> None:
        self._child = child
        self._process = psutil.Process(child.process.pid)
        self._memory_mb = memory_mb
        self._pulse = b""
        self.start(0.0)

    def start(self, patience_s: float) -> None:
        """Begin watching a new job."""
        self._patience_s = patience_s
        self._stalled_s = 0.0
        self._checked = time.monotonic()
        self._cpu_s: float | None = None

    def check(self) -> Lost | None:
        """Why the worker must go, if it must."""
        elapsed = time.monotonic() - self._checked
        if elapsed < TICK_S:
            return None
        self._checked += elapsed
        with suppress(psutil.Error):  # one of them has just ended
            # A long gap means that we ourselves were suspended, or the whole machine was.
            self._stalled_s += self._spent(min(elapsed, 3 * TICK_S))
            return self._greed() or self._hang()
        return None

    def _spent(self, elapsed: float) -> float:
        """Once it matters, the threads and helper processes that the worker may wait for count."""
        suspect = self._stalled_s >= self._patience_s / 10
        family = [self._process, *(self._process.children(recursive=True) if suspect else ())]
        before, self._cpu_s = self._cpu_s, sum(sum(process.cpu_times()[:2]) for process in family)
        threads = self._process.threads() if suspect and psutil.LINUX else ()
        runners = chain(family, (psutil.Process(thread.id) for thread in threads))
        if not any(runner.status() in _WAITING_ITS_TURN for runner in runners):
            return elapsed
        return 0.0 if before is None else max(0.0, min(elapsed, self._cpu_s - before))

    def _greed(self) -> Lost | None:
        if self._process.memory_info().rss <= self._memory_mb * _MB:
            return None
        what = f"used more than {self._memory_mb} MB of memory (--memory-limit)"
        return _located("memory", what, self._child.live_stack())

    def _hang(self) -> Lost | None:
        if self._stalled_s < self._patience_s / 10:
            return None
        if (pulse := self._child.pulse()) != self._pulse:
            self._pulse, self._stalled_s = pulse, 0.0
        if self._stalled_s < self._patience_s:
            return None
        what = f"did not let simulated time advance for {self._patience_s:g} s (--hang-timeout)"
        return _located("hang", what, self._child.live_stack())


def cause_of_death(child: Child) -> Lost:
    code = child.wait(_DYING_S)
    if code is None:
        return Lost("crash", "the controller closed its worker's channel")
    if code >= 0:
        return Lost("crash", f"the controller ended its worker, with exit code {code}")
    name = signal.strsignal(-code)
    if -code in _FROM_OUTSIDE:
        return Lost("killed", f"the worker was killed by signal {-code} ({name})")
    return _located("crash", f"crashed with signal {-code} ({name})", child.dumped_stack())


def _located(kind: str, what: str, dump: str) -> Lost:
    """Blame the innermost frame of the user's own code; or the bench, if only it was running."""
    frames = [
        traceback.FrameSummary(file, int(line), function)
        for file, line, function in reversed(_FRAME.findall(dump))
    ]
    text = "".join(["Traceback (most recent call last):\n", *traceback.format_list(frames)])
    stack = [Where(frame.filename, frame.lineno) for frame in frames]
    if line := users_line(stack):
        return Lost(kind, f"{line}: the controller {what}", text)
    if stack and kind != "memory" and _RUN_CONTROLLERS.isdisjoint(map(package_of, stack)):
        return Lost("bench", f"the bench {what}", text)
    return Lost(kind, f"the controller {what}", text if frames else "")
