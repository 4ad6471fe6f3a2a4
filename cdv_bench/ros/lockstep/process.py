"""A simulated process: the tasks of one program, which block in simulated time."""

import sys
import traceback
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import count
from math import ceil
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from greenlet import getcurrent

from cdv_bench.attach.patching import Patch, StandIn
from cdv_bench.attach.wall_time import Timekeeper
from cdv_bench.core.clock import NEVER, SECOND, Clock, Task, Wakeup
from cdv_bench.core.errors import ControllerError, Where
from cdv_bench.ros.escapes import Escapes, is_shutdown
from cdv_bench.ros.keyboard import Typist

# Computing takes no simulated time, so a loop that only polls would stop the clock. Each poll is
# charged a cost in nanoseconds, and a process that owes a whole slice at one instant sleeps it off.
POLL = 5_000
EMPTY_SPIN = 100_000
SLICE = 1_000_000


def current() -> "Process | None":
    """The simulated process that is running, or None in any other task or real thread."""
    owner = getattr(getcurrent(), "owner", None)  # not current_owner(), as this is called most
    return owner if type(owner) is Process else None


def current_escapes() -> Escapes | None:
    return process.escapes if (process := current()) else None


def running() -> "Process":
    if (process := current()) is None:
        raise RuntimeError("only a simulated process can block; start one with Simulation.start")
    return process


def at_least(seconds: float) -> int:
    """A timeout in nanoseconds, rounded up so that a loop on the time left always ends."""
    return min(ceil(seconds * SECOND - 1e-3) or int(seconds > 0), NEVER) if seconds < 4e9 else NEVER


def diverted(owner: object, name: str, simulated: StandIn) -> Patch:
    """A patch that calls `simulated(process, ...)` in a simulated process, and nowhere else.

    Libraries keep what they imported during a test, so a patch must stay right after it.
    """
    real = getattr(owner, name)

    @wraps(real)
    def divert(*args: object, **kwargs: object) -> object:
        process = current()
        return real(*args, **kwargs) if process is None else simulated(process, *args, **kwargs)

    return owner, name, divert


def polled(owner: object, name: str) -> Patch:
    """Charge for a question that programs ask in a tight loop while another thread works."""
    real = getattr(owner, name)

    def ask(process: Process, *args: object, **kwargs: object) -> object:
        if process.owns(sys._getframe(2)):  # rclpy asks too, while it holds real locks
            process.spend(POLL)
        return real(*args, **kwargs)

    return diverted(owner, name, ask)


class Host:
    """The one interpreter that the processes take turns in, and the globals each has its own of."""

    def __init__(self, clock: Clock, private: Sequence[tuple[object, str]]) -> None:
        self.clock = clock
        self.running: Process | None = None
        self.on_wait: Callable[[], None] | None = None
        self.keyboard: Typist | None = None
        self._private = private

    def switch_to(self, process: "Process") -> None:
        if self.running:
            self.running.globals = [getattr(owner, name) for owner, name in self._private]
        for (owner, name), value in zip(self._private, process.globals, strict=True):
            setattr(owner, name, value)
        self.running = process


class Process(Timekeeper):
    """`files` are its own code, which is blamed for what it cannot do."""

    def __init__(
        self, host: Host, globals: list[object], files: Sequence[str | Path], traced: bool
    ) -> None:
        super().__init__(is_controller=traced)
        self.clock = host.clock
        self.globals = globals
        self.files = set(map(str, files))
        self.exited = False
        self.serials = count()
        self.on_exit: list[Callable[[], None]] = []
        self._is_benign = is_shutdown if traced else lambda _: False
        self.escapes = Escapes(lambda: self.clock.now / SECOND, self._is_benign)
        self._host = host
        self._holding = 0
        self._debt = 0
        self._debt_time = -1

    @property
    def keyboard(self) -> Typist | None:
        return self._host.keyboard

    def spawn(self, function: Callable[[], object], name: str, daemon: bool = False) -> Task:
        """Start a thread. The process exits when only daemons are left, and they stop with it."""
        self._holding += not daemon
        return self.clock.spawn(lambda: self._run(function, daemon), name, self)

    def _run(self, function: Callable[[], object], daemon: bool) -> None:
        self._resumed()
        try:
            function()
        except (Exception, SystemExit) as error:
            if not self._is_benign(error):
                raise
        if self._host.on_wait:
            self._host.on_wait()
        self._holding -= not daemon
        if not self._holding:
            self.exit()

    def exit(self) -> None:
        if death := self.escapes.death(has_exited=True):
            self.fail(death.as_error())
        self.exited = True
        while self.on_exit:
            self.on_exit.pop()()

    def wait(self, *wakeups: Wakeup, timeout: int = NEVER) -> bool:
        """Block the current thread. True if it was woken, False if the time ran out."""
        if self._host.on_wait:
            self._host.on_wait()
        try:
            woken = self.clock.wait(*wakeups, timeout=timeout)
        finally:
            if self._host.running is not self:
                self._host.switch_to(self)
        if self.exited:
            self._resumed()
        return woken

    def _resumed(self) -> None:
        self._host.switch_to(self)
        if self.exited:
            self.wait()

    def wait_until(self, condition: Callable[[], object], wakeup: Wakeup, timeout: int) -> bool:
        """Block until a condition holds, which `wakeup` announces. False if the time ran out."""
        deadline = self.clock.now + timeout
        while not condition():
            if self.clock.now >= deadline:
                self.spend(POLL)
                return False
            self.wait(wakeup, timeout=NEVER if timeout >= NEVER else deadline - self.clock.now)
        return True

    def read_clock(self) -> int:
        self.spend(POLL)
        return self.clock.now

    def sleep(self, seconds: float) -> None:
        self.spend(POLL)
        self.wait(timeout=at_least(seconds))

    def spend(self, cost: int) -> None:
        if self._debt_time != self.clock.now:
            self._debt_time, self._debt = self.clock.now, 0
        self._debt += cost
        if self._debt >= SLICE:
            self.wait(timeout=SLICE)

    def refuse(self, what: str) -> NoReturn:
        """Fail the test at the controller's own line. Its code could catch an exception."""
        cause = f"{what} cannot run in simulated time; run this node with --attach process"
        self.fail(ControllerError(cause, self.blame()))

    def fail(self, error: Exception) -> NoReturn:
        task: Any = getcurrent()
        task.fail(error)
        while True:
            self.wait()

    def blame(self, thread: Task | None = None) -> Where | None:
        """The innermost line of its own code, or else of any library, that a thread is at."""
        stack = list(traceback.walk_stack(thread.gr_frame if thread else sys._getframe()))
        own = (place for place in stack if self.owns(place[0]))
        foreign = (place for place in stack if _is_foreign(place[0]))
        frame, line = next(own, None) or next(foreign, (None, None))
        return Where(frame.f_code.co_filename, line) if frame else None

    def imports_apart(self, file: str | None) -> bool:
        return file not in self.files

    def owns(self, frame: FrameType) -> bool:
        return frame.f_code.co_filename in self.files


def _is_foreign(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package not in {"cdv_bench", "rclpy", *sys.stdlib_module_names}
