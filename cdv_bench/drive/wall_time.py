"""`time.sleep` and the clocks beside it follow the port, inside a plain controller."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Thread
from typing import Any

from greenlet import getcurrent

from cdv_bench.core.clock import SECOND, nanos
from cdv_bench.core.errors import ControllerError, caller
from cdv_bench.drive.port import Port

# Neither starts at zero, since code often takes 0 to mean "long ago". The epoch is 2024-01-01.
WALL_START = 1_704_067_200 * SECOND
STEADY_START = 1000 * SECOND

_STARTS = {"time": WALL_START, "monotonic": STEADY_START, "perf_counter": STEADY_START}


def _nanoseconds(start: int, port: Port) -> int:
    return start + nanos(port.now())


def _seconds(start: int, port: Port) -> float:
    return _nanoseconds(start, port) / SECOND


def _refuse_thread(port: Port, thread: Thread) -> None:
    cause = "a plain controller cannot start a thread, which would run outside simulated time"
    raise ControllerError(f"{cause}; attach it as a node, with rclpy=", caller())


_SIMULATED: dict[tuple[Any, str], Callable[..., Any]] = {
    **{(time, name): partial(_seconds, start) for name, start in _STARTS.items()},
    **{(time, f"{name}_ns"): partial(_nanoseconds, start) for name, start in _STARTS.items()},
    (time, "sleep"): Port.sleep,
    (Thread, "start"): _refuse_thread,
}


def _by_port(simulated: Callable[..., Any], real: Callable[..., Any]) -> Callable[..., Any]:
    """A library may keep what it imported during a test, so this must stay right after it."""

    def divert(*args: Any) -> Any:
        port = getattr(getcurrent(), "port", None)
        return real(*args) if port is None else simulated(port, *args)

    return divert


@contextmanager
def simulated_time() -> Iterator[None]:
    """Around one test."""
    real = {place: getattr(*place) for place in _SIMULATED}
    for place, simulated in _SIMULATED.items():
        setattr(*place, _by_port(simulated, real[place]))
    try:
        yield
    finally:
        for place, function in real.items():
            setattr(*place, function)
