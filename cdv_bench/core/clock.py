"""Simulated time in integer nanoseconds, and tasks that block in it."""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from heapq import heappop, heappush
from itertools import count
from traceback import walk_stack
from types import FrameType
from typing import Any, NoReturn, ParamSpec, Protocol

from greenlet import getcurrent, greenlet

from cdv_bench.core.errors import is_framework, is_programs_own

SECOND = 1_000_000_000
NEVER = 2**62  # a time can be added to it and still fit 64 bits
# Code that catches everything can swallow a Halt and block again, so it is thrown repeatedly.
_HALT_ATTEMPTS = 50

# [time, phase, order, callback]. It is a list so that the heap compares it quickly, in C.
Alarm = list[Any]
Given = ParamSpec("Given")


def nanos(seconds: float) -> int:
    return NEVER if (exact := seconds * 1e9) >= NEVER else round(exact)


class Phase(IntEnum):
    """The order within one instant. Within a phase, what was scheduled first runs first."""

    TELL_TIME = -1  # to a controller with a clock of its own, before it is told anything else
    SENSE = 0
    DELIVER = 1
    ACT = 2


class Halt(BaseException):
    """Unwinds a task when its test is over."""


def _corner() -> None:
    """Raise Halt again in the handler that swallows it: `try: sleep() except: pass`, in a loop."""

    def trace(_frame: FrameType, event: str, _: object) -> Any:
        if event == "line":
            raise Halt
        return trace

    for frame, _ in walk_stack(sys._getframe()):
        if not is_framework(frame.f_code.co_filename):
            frame.f_trace = trace
    sys.settrace(None)  # or Python 3.12 may not instrument these frames
    sys.settrace(lambda *_: None)


class Tracer(Protocol):
    """Something that must be on only while the controller's code runs."""

    def resume(self) -> None: ...

    def pause(self) -> None: ...


class Owner:
    """Whom a task works for. The controller's tasks are traced, and their errors fail the test."""

    def __init__(self, is_controller: bool) -> None:
        self.is_controller = is_controller

    def imports_apart(self, file: str | None) -> bool:
        """Whether a module must be loaded outside this owner's time and threads."""
        return False


THE_BENCH, THE_CONTROLLER = Owner(is_controller=False), Owner(is_controller=True)


def current_owner() -> Owner:
    """The owner of the running task. Outside any task, that is the bench."""
    return getattr(getcurrent(), "owner", THE_BENCH)


def in_controller() -> bool:
    return current_owner().is_controller


@contextmanager
def owned_by(owner: Owner) -> Iterator[None]:
    """Have the running code work for another owner meanwhile."""
    running, before = vars(getcurrent()), current_owner()
    running["owner"] = owner
    try:
        yield
    finally:
        running["owner"] = before


class Wakeup:
    """What tasks wait on, until it is notified."""

    __slots__ = ("waiting",)

    def __init__(self) -> None:
        self.waiting: list[Task] = []

    def notify(self) -> None:
        """Let every waiting task go on, at this instant, once the caller has yielded."""
        for task in self.waiting:
            task.wake()


class Task(greenlet):
    """A blocking function that runs in simulated time."""

    def __init__(self, clock: "Clock", function: Callable[[], object], name: str, owner: Owner):
        super().__init__()
        self.name = name
        self.owner = owner
        self.error: BaseException | None = None  # type: ignore[assignment]
        self.ended = Wakeup()
        self.notified = False
        self.alarm: Alarm = []
        self._clock = clock
        self._function = function

    def __bool__(self) -> bool:
        return True  # a greenlet is false unless it is under way, which is a trap in `if failed:`

    def run(self) -> None:  # type: ignore[override]
        try:
            self._function()
        except Halt:
            pass
        except (Exception, SystemExit) as error:
            self.fail(error)
        except BaseException as error:
            if not (self.owner.is_controller and is_programs_own(error)):
                raise
            # As it stands, whoever raised it again would take it for Ctrl-C.
            cause = f"the controller raised {type(error).__name__}, and did not catch it"
            crash = RuntimeError(cause).with_traceback(error.__traceback__)
            self.fail(crash)
        self.ended.notify()

    def fail(self, error: BaseException) -> None:
        """End the test with this error, unless it is over or has failed already."""
        self.error = self.error or error
        self._clock.on_error(self)

    def cancel(self) -> None:
        """Unwind it from where it waits. If it has not started, it never does."""
        Clock.cancel(self.alarm)
        if self.gr_frame is not None:
            self.parent = getcurrent()
            self.throw(Halt(0))

    def wake(self) -> None:
        if not self.notified:
            self.notified = True
            Clock.cancel(self.alarm)
            self.alarm = self._clock.call_at(self._clock.now, self.resume)

    def resume(self) -> None:
        self.parent = getcurrent()
        tracer = self._clock.tracer if self.owner.is_controller else None
        if tracer is None:
            self.switch()
            return
        # Collecting an abandoned greenlet switches to it in the middle of a line, and the tracer
        # then loses its place. Garbage can wait until the task yields.
        collects = gc.isenabled()
        gc.disable()
        tracer.resume()
        try:
            self.switch()
        finally:
            tracer.pause()
            if collects:
                gc.enable()


def on_behalf(callback: Callable[Given, object]) -> Callable[Given, object]:
    """A callback whose exceptions fail the task that is running now, not whoever calls it later."""
    if not isinstance(task := getcurrent(), Task):
        return callback

    def call(*args: Given.args, **kwargs: Given.kwargs) -> None:
        try:
            callback(*args, **kwargs)
        except Exception as error:
            task.fail(error)

    return call


def refuse(error: Exception) -> NoReturn:
    """Fail the test in a way that the controller cannot catch: its task never runs on.

    Outside the controller's tasks, as on a real robot, the error is simply raised.
    """
    task = getcurrent()
    if not (isinstance(task, Task) and task.owner.is_controller):
        raise error
    task.fail(error)
    while True:
        task._clock.wait()


class Clock:
    """Runs callbacks and tasks in the order of (time, phase, when they were scheduled)."""

    def __init__(self, tracer: Tracer | None = None) -> None:
        self.now = 0
        self.tracer = tracer
        self.tasks: list[Task] = []
        self.failed: Task | None = None
        self.halted = False
        self._queue: list[Alarm] = []
        self._order = count()

    def call_at(self, time: int, callback: Callable[[], object], phase: Phase = Phase.ACT) -> Alarm:
        """Schedule a callback, which must not block. The result is a handle for `cancel`."""
        entry = [time if time > self.now else self.now, phase, next(self._order), callback]
        heappush(self._queue, entry)
        return entry

    def call_every(
        self, period: int, callback: Callable[[], object], phase: Phase = Phase.ACT
    ) -> None:
        """Schedule a callback for now and for every `period` after."""

        def tick() -> None:
            heappush(self._queue, [self.now + period, phase, next(self._order), tick])
            callback()

        self.call_at(self.now, tick, phase)

    @staticmethod
    def cancel(handle: Alarm) -> None:
        if handle:
            handle[3] = None

    def spawn(self, function: Callable[[], object], name: str, owner: Owner = THE_BENCH) -> Task:
        """Start a task at this instant."""
        task = Task(self, function, name, owner)
        self.tasks.append(task)
        task.alarm = self.call_at(self.now, task.resume)
        return task

    def wait(self, *wakeups: Wakeup, timeout: int = NEVER) -> bool:
        """Block the current task. True if a wakeup was notified, False if the time ran out."""
        task = getcurrent()
        if not isinstance(task, Task):
            raise RuntimeError("only a task can wait; start one with Clock.spawn")
        task.notified = False
        task.alarm = self.call_at(self.now + timeout, task.resume) if timeout < NEVER else []
        for wakeup in wakeups:
            wakeup.waiting.append(task)
        try:
            task.parent.switch()  # type: ignore[union-attr]
        except Halt as halt:
            if halt.args[0] > _HALT_ATTEMPTS // 2:
                _corner()
            raise
        finally:
            for wakeup in wakeups:
                wakeup.waiting.remove(task)
        return task.notified

    def sleep(self, duration: int) -> None:
        self.wait(timeout=duration)

    def pass_time(self, wakeup: Wakeup, timeout: int) -> None:
        """Block the current task or, outside any, run the next instant and raise what fails."""
        if isinstance(getcurrent(), Task):
            self.wait(wakeup, timeout=timeout)
            return
        instant = min(self.next_due(), self.now + timeout)
        self.run_before(instant + 1)
        if self.failed and self.failed.error:
            raise self.failed.error
        self.now = instant

    def next_due(self) -> int:
        """When the next callback is due, or NEVER."""
        queue = self._queue
        while queue and queue[0][3] is None:
            heappop(queue)
        return queue[0][0] if queue else NEVER

    def run_before(self, end: int) -> None:
        """Run everything due before `end`, stopping early if a task fails."""
        queue = self._queue
        while queue and queue[0][0] < end and self.failed is None:
            time, _, _, callback = heappop(queue)
            if callback is not None:
                self.now = time
                callback()

    def on_error(self, task: Task) -> None:
        if self.failed is None and not self.halted:
            self.failed = task

    def halt(self) -> None:
        """Unwind every task. What they raise on the way out is not a failure."""
        self.halted, tracer = True, sys.gettrace()
        for task in self.tasks:
            for attempt in range(_HALT_ATTEMPTS):
                if task.gr_frame is None:  # not started, or ended
                    break
                task.parent = getcurrent()
                task.throw(Halt(attempt))
        sys.settrace(tracer)
        self._queue.clear()
