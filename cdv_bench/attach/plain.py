"""The attachment that needs no ROS: a Python function, given a port in simulated time."""

import _thread
import sys
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from copy import deepcopy
from functools import wraps
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction, signature
from math import inf

from cdv_bench.attach import wall_time
from cdv_bench.attach.attachment import Attachment, Calls
from cdv_bench.attach.bus_port import BusPort
from cdv_bench.attach.controller import Controller
from cdv_bench.attach.interpreter_state import InterpreterState
from cdv_bench.attach.patching import Patch, StandIn, applied
from cdv_bench.attach.source import Source
from cdv_bench.core.blame import blaming
from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import Wakeup, current_owner, refuse
from cdv_bench.core.errors import ControllerError, InputError, caller
from cdv_bench.sim.stage import Stage


class PlainAttachment(Attachment):
    """Calls the controller with its port and parameters. A smach machine it returns is run.

    `open_port` makes each test's port. Mutation puts others in its place.
    """

    source: Source
    assumptions = ("The controller's own computing takes no simulated time.",)

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        super().__init__(controller, channels, calls)
        self.source = Source(str(controller.plain), controller.where, controller.cover)
        self._state = InterpreterState(self.source.modules)
        self._closing = ExitStack()
        self.open_port: Callable[[Bus], BusPort] = BusPort
        try:
            with blaming(controller.where), self._state.rehearsal():
                self._check(self.source.load())
        finally:
            self.source.unload()

    def start(self, stage: Stage) -> None:
        self._closing.enter_context(self._state.restored())
        self._closing.enter_context(applied([*wall_time.patches(), *_THREAD_PATCHES]))
        self._port = self.open_port(stage.bus)
        self._port.spawn(self._run)

    def subscribed(self) -> Collection[str]:
        return self._port.listened

    def stop(self, stage: Stage) -> None:
        with self._closing:
            super().stop(stage)

    def _run(self) -> None:
        try:
            machine = self.source.load()(self._port, **deepcopy(self.controller.parameters))
            if hasattr(machine, "execute"):
                machine.execute()
        except SystemExit as ending:
            if ending.code:
                raise

    def _check(self, function: object) -> None:
        name, where = self.controller.plain, self.controller.where
        lazy = iscoroutinefunction, isgeneratorfunction, isasyncgenfunction
        if not callable(function) or any(is_one(function) for is_one in lazy):
            cause = f"{name} must be an ordinary function, which blocks with port.sleep"
            raise InputError(f"{cause}: not async, and with no yield", where)
        try:
            signature(function).bind(None, **self.controller.parameters)
        except TypeError as error:
            given = ", ".join(["port", *self.controller.parameters])
            raise InputError(f"{name} must be a function of ({given}): {error}", where) from None


def _refusing_threads(start: StandIn) -> StandIn:
    @wraps(start)
    def start_outside_the_controller(*args: object) -> object:
        if isinstance(current_owner(), BusPort):
            cause = "a plain controller cannot start a thread, which would run outside simulated"
            refuse(ControllerError(f"{cause} time; attach it as a node, with rclpy=", caller()))
        return start(*args)

    return start_outside_the_controller


class _Waiter:
    """The lock that a `threading.Condition` sleeps on, and so an event, a queue or a semaphore.

    On a real one, `Event().wait(2)` would delay the controller by no simulated time at all.
    """

    def __init__(self, port: BusPort) -> None:
        self._port, self._released, self._is_held = port, Wakeup(), False

    def acquire(self, blocking: bool = True, timeout: float = inf) -> bool:
        # The floor lets a loop on the time left end, whatever its rounding.
        if self._is_held and not self._port.wait_for(
            self._released, max(timeout, 1e-9) if blocking else 0
        ):
            return False
        self._is_held = True
        return True

    def release(self) -> None:
        self._is_held = False
        self._released.notify()


def _allocate_waiter() -> object:
    is_condition = sys._getframe(1).f_code is threading.Condition.wait.__code__
    port = current_owner()
    return _Waiter(port) if is_condition and isinstance(port, BusPort) else _thread.allocate_lock()


_THREAD_PATCHES: list[Patch] = [
    (threading.Thread, "start", _refusing_threads(threading.Thread.start)),
    (_thread, "start_new_thread", _refusing_threads(_thread.start_new_thread)),
    (threading, "_allocate_lock", _allocate_waiter),
]
