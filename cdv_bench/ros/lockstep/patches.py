"""Everything that is replaced while a simulation is open. All of it is put back afterwards."""

import _thread
import sys
from functools import cache, partial
from typing import Any, NamedTuple

import rclpy
import rclpy.action
import rclpy.clock
import rclpy.impl.rcutils_logger
import rclpy.lifecycle
import rclpy.wait_for_message
from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.exceptions import NotInitializedException
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.time import Time
from rclpy.time_source import TimeSource

from cdv_bench.attach import wall_time
from cdv_bench.attach.patching import Patch
from cdv_bench.ros import escapes
from cdv_bench.ros.lockstep import (
    endpoints,
    executors,
    goals,
    handles,
    nodes,
    system,
    terminal,
    threads,
)
from cdv_bench.ros.lockstep.graph import Graph, RequestId
from cdv_bench.ros.lockstep.process import POLL, current, current_escapes, polled, running

_HANDLES = [
    *(handles.GuardCondition, handles.Timer, handles.WaitSet),
    *(endpoints.Publisher, endpoints.Subscription, endpoints.EventHandle),
    *(endpoints.Client, endpoints.Service),
    *(goals.ActionClient, goals.ActionServer, goals.ActionGoalHandle),
    *(nodes.Node, nodes.TypeDescriptionService, nodes.LifecycleStateMachine),
]
_NEEDLESS = [
    *("install_signal_handlers", "uninstall_signal_handlers", "rclpy_assert_liveliness"),
    *("rclpy_logging_configure", "rclpy_logging_fini", "rclpy_logging_rosout_add_sublogger"),
]
_STARTS = {
    ClockType.ROS_TIME: 0,
    ClockType.SYSTEM_TIME: wall_time.WALL_START,
    ClockType.STEADY_TIME: wall_time.STEADY_START,
}
_LOGGING = (rclpy.impl.rcutils_logger.__file__, rclpy.logging.__file__)


class _Caller(NamedTuple):
    function_name: str
    file_path: str
    line_number: int
    last_index: int


def _log_caller() -> _Caller:
    """As rclpy's CallerId, which reads the source files again for every line that is logged."""
    frame: Any = sys._getframe(1)
    while frame.f_code.co_filename in _LOGGING:
        frame = frame.f_back
    return _Caller(frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno, frame.f_lasti)


def _is_ok(context: Any) -> bool:
    handle = context._Context__context
    return handle is not None and handle.running


def _sleep_until(clock: Any, until: Time, context: Any = None) -> bool:
    context = context or rclpy.utilities.get_default_context()
    if not context.ok():
        raise NotInitializedException
    if until.clock_type != clock.clock_type:
        raise ValueError("until's clock type does not match this clock's type")
    process = running()
    left = until.nanoseconds - _STARTS[clock.clock_type] - process.clock.now
    return not process.wait_until(lambda: not context.ok(), context.handle.stopped, left)


def _guard(context: Any = None) -> GuardCondition:
    return GuardCondition(None, None, context)


@cache
def _fixed() -> list[Patch]:
    return [
        *threads.patches(),
        *system.patches(),
        *terminal.patches(),
        *nodes.patches(),
        *executors.patches(),
        *escapes.patches(current_escapes),
        *((_rclpy, cls.__name__, cls) for cls in _HANDLES),
        *((_rclpy, name, lambda *_: None) for name in _NEEDLESS),
        (_rclpy, "rmw_service_info_t", RequestId),
        (_rclpy, "EventsExecutor", lambda _: running().refuse("the experimental EventsExecutor")),
        (rclpy.context.Context, "ok", _is_ok),
        (TimeSource, "_subscribe_to_clock_topic", lambda _: None),
        (Clock, "sleep_until", _sleep_until),
        (rclpy.impl.rcutils_logger, "CallerId", _log_caller),
        (rclpy.executors, "SignalHandlerGuardCondition", _guard),
        (rclpy.wait_for_message, "SignalHandlerGuardCondition", _guard),
        (rclpy.executors, "RLock", _thread.RLock),  # never held across a wait, and quicker
        polled(rclpy, "ok"),
        polled(rclpy.task.Future, "done"),
    ]


def _bound(graph: Graph) -> list[Patch]:
    def now(clock: Any) -> Time:
        if process := current():
            process.spend(POLL)
        kind = clock.clock_type
        return Time(nanoseconds=_STARTS[kind] + graph.clock.now, clock_type=kind)

    return [(_rclpy, "Context", partial(nodes.Context, graph)), (Clock, "now", now)]


def patches(graph: Graph) -> list[Patch]:
    if vars(_rclpy)["Node"] is nodes.Node:
        raise RuntimeError("another simulation is open in this process; close it first")
    return [*_fixed(), *wall_time.patches(), *threads.counters(), *_bound(graph)]
