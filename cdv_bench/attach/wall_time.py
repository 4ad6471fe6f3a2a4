"""The standard library's clocks, which tell simulated time inside a controller."""

import ctypes
import gc
import sched
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache, partial, wraps
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from cdv_bench.attach.patching import Patch, StandIn
from cdv_bench.core.clock import SECOND, Owner, current_owner

# Neither starts at zero, since code often takes 0 to mean "long ago". The epoch is 2024-01-01.
WALL_START = 1_704_067_200 * SECOND
STEADY_START = 1000 * SECOND

_STARTS = {
    "time": WALL_START,
    **dict.fromkeys(["monotonic", "perf_counter", "process_time", "thread_time"], STEADY_START),
}
_REAL = dict(vars(time))


class Timekeeper(Owner):
    """An owner whose tasks tell simulated time: a simulated process, or a plain port."""

    def read_clock(self) -> int:
        """Nanoseconds since the test began."""
        raise NotImplementedError

    def sleep(self, seconds: float) -> None:
        raise NotImplementedError


def _nanoseconds(start: int, owner: Timekeeper) -> int:
    return start + owner.read_clock()


def _seconds(start: int, owner: Timekeeper) -> float:
    return _nanoseconds(start, owner) / SECOND


def _by_id(read: Callable[[int, Timekeeper], float], owner: Timekeeper, clock: int) -> float:
    return read(WALL_START if clock == time.CLOCK_REALTIME else STEADY_START, owner)


def _sleep(owner: Timekeeper, seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    # At least a nanosecond, so that a loop on the time left ends whatever its rounding.
    owner.sleep(max(seconds, 1 / SECOND) if seconds else 0)


def _calendar(name: str, _: Timekeeper, seconds: float | None = None) -> object:
    return _REAL[name](time.time() if seconds is None else seconds)


def _diverted(real: StandIn, simulated: StandIn) -> StandIn:
    """Libraries keep what they imported during a test, so this must stay right after it."""

    @wraps(real)
    def divert(*args: object) -> object:
        owner = current_owner()
        return simulated(owner, *args) if isinstance(owner, Timekeeper) else real(*args)

    return divert


_SIMULATED: dict[str, StandIn] = {
    **{name: partial(_seconds, start) for name, start in _STARTS.items()},
    **{f"{name}_ns": partial(_nanoseconds, start) for name, start in _STARTS.items()},
    **{name: partial(_calendar, name) for name in ("gmtime", "localtime", "ctime")},
    "asctime": lambda _, when=None: _REAL["asctime"](when or time.localtime()),
    "strftime": lambda _, form, when=None: _REAL["strftime"](form, when or time.localtime()),
    "clock_gettime": partial(_by_id, _seconds),
    "clock_gettime_ns": partial(_by_id, _nanoseconds),
    "sleep": _sleep,
}
_DIVERTED = {
    _REAL[name]: _diverted(_REAL[name], simulated)
    for name, simulated in _SIMULATED.items()
    if name in _REAL
}


@lru_cache(maxsize=1)
def _holders(_modules: int) -> list[tuple[ModuleType, str]]:
    """Where `time`'s functions may stand, whether or not a mock or ours is there just now."""
    functions = {*_DIVERTED, *_DIVERTED.values()}
    return [
        (module, name)
        for module in list(sys.modules.values())
        if type(module) is ModuleType
        for name, value in vars(module).copy().items()
        if (name in _SIMULATED and type(value) is not ModuleType)
        or (type(value) in (BuiltinFunctionType, FunctionType) and value in functions)
    ]


def _imported() -> Iterator[Patch]:
    """`time` itself, and each module that has run `from time import ...`. A mock stays."""
    for module, name in _holders(len(sys.modules)):
        if type(value := vars(module).get(name)) is BuiltinFunctionType and value in _DIVERTED:
            yield module, name, _DIVERTED[value]


class _Datetime:
    """`datetime.now` reads the clock in C, and the only way into a built-in type is its dict."""

    _members = gc.get_referents(vars(datetime))[0]

    def __setattr__(self, name: str, value: object) -> None:
        self._members[name] = value
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime))

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        return self._members


_make_scheduler = sched.scheduler.__init__


def _make_simulated_scheduler(
    scheduler: sched.scheduler,
    timefunc: Callable[[], float] = _DIVERTED[_REAL["monotonic"]],
    delayfunc: Callable[[float], object] = _DIVERTED[_REAL["sleep"]],
) -> None:
    """sched's own defaults are the real functions, bound when it was imported."""
    _make_scheduler(scheduler, timefunc, delayfunc)


def patches() -> list[Patch]:
    """Outside the tasks of a Timekeeper, all of them go on telling real time."""
    now = classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))  # type: ignore[arg-type,var-annotated]
    utc = classmethod(lambda cls: cls.now(UTC).replace(tzinfo=None))  # type: ignore[arg-type,var-annotated]
    return [
        *_imported(),
        (_Datetime(), "now", now),
        (_Datetime(), "utcnow", utc),
        (sched.scheduler, "__init__", _make_simulated_scheduler),
    ]
