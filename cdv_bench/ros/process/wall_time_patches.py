"""Inside a controller's Python process: tells `wall_time.py` where a node uses wall time."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.context import Context
from rclpy.node import Node

from cdv_bench.attach.patching import Patch
from cdv_bench.core.errors import is_framework
from cdv_bench.ros.process.wall_time import NOTES, WATCHED_PYTHON

_READINGS = [name + unit for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")]
# These tell the time for their own ends, such as the timeout of a wait for a service.
_LIBRARIES = {*sys.stdlib_module_names, "rclpy", "launch", "launch_ros", "tf2_ros", "coverage"}
_QUIET = 0.1  # seconds; a use in a loop is reported only this often
_monotonic = time.monotonic


class _Reports:
    def __init__(self) -> None:
        self.is_node = False  # a script that only starts nodes is no part of the controller
        self._notes = os.environ[NOTES]
        self._last = -_QUIET

    def note(self, use: str, caller: FrameType, nanoseconds: int = 0) -> None:
        if use != "timer":
            if not self.is_node or _monotonic() - self._last < _QUIET or _is_library(caller):
                return
            self._last = _monotonic()
        line = f"{use}\t{nanoseconds}\t{caller.f_code.co_filename}:{caller.f_lineno}\n"
        with suppress(OSError), open(self._notes, "ab") as file:  # noqa: PTH123
            file.write(os.fsencode(line))


def _is_library(frame: FrameType) -> bool:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package in _LIBRARIES or is_framework(frame.f_code.co_filename)


class _Noted:
    """Not a function, which would bind to an instance where the built-in one does not."""

    def __init__(self, reports: _Reports, use: str, function: Callable[..., object]) -> None:
        self._reports, self._use, self.__wrapped__ = reports, use, function
        self.__name__ = function.__name__

    def __call__(self, *args: object) -> object:
        self._reports.note(self._use, sys._getframe().f_back or sys._getframe())
        return self.__wrapped__(*args)


def _is_simulated(clock: Any) -> bool:
    return bool(clock.clock_type == ClockType.ROS_TIME and clock.ros_time_is_active)


def patches() -> list[Patch]:
    """Each of them only reports, and then does what it did before."""
    reports = _Reports()
    os.environ[WATCHED_PYTHON] = os.path.realpath("/proc/self/exe")
    real: Any = Context.init, Node.create_timer, Clock.now, Clock.sleep_for, Clock.sleep_until
    initialise, make_timer, now, sleep_for, sleep_until = real
    wait, start_timer = threading.Event.wait, threading.Timer.__init__

    def init(*args: Any, **kwargs: Any) -> None:
        reports.is_node = True
        initialise(*args, **kwargs)

    def create_timer(*args: Any, **kwargs: Any) -> Any:
        timer = make_timer(*args, **kwargs)
        if not _is_simulated(timer.clock):
            caller = sys._getframe(1)
            while _is_library(caller) and caller.f_back:  # as when a Rate makes it
                caller = caller.f_back
            reports.note("timer", caller, timer.timer_period_ns)
        return timer

    def on_clock(use: str, method: Callable[..., object]) -> Callable[..., object]:
        def noted(clock: Clock, *args: object, **kwargs: object) -> object:
            if not _is_simulated(clock):
                reports.note(use, sys._getframe(1))
            return method(clock, *args, **kwargs)

        return noted

    def timed_wait(event: threading.Event, timeout: float | None = None) -> bool:
        if timeout:
            reports.note("sleep", sys._getframe(1))
        return wait(event, timeout)

    def thread_timer(*args: Any, **kwargs: Any) -> None:
        reports.note("sleep", sys._getframe(1))
        start_timer(*args, **kwargs)

    return [
        (Context, "init", init),
        (Node, "create_timer", create_timer),
        (Clock, "now", on_clock("reading", now)),
        (Clock, "sleep_for", on_clock("sleep", sleep_for)),
        (Clock, "sleep_until", on_clock("sleep", sleep_until)),
        (threading.Event, "wait", timed_wait),
        (threading.Timer, "__init__", thread_timer),
        (time, "sleep", _Noted(reports, "sleep", time.sleep)),
        *((time, name, _Noted(reports, "reading", getattr(time, name))) for name in _READINGS),
    ]
