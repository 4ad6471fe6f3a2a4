"""Exceptions that end a node, or one of its jobs, without ending its program in error.

`try: rclpy.spin(node)` with `except Exception: log()` exits with 0, and a thread pool keeps an
exception in a future that nobody may ever read. Either way a part of the controller is dead, and a
robot that stands still meets most safety requirements.
"""

import inspect
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from functools import wraps
from typing import Any, NamedTuple

from cdv_bench.attach.patching import Patch, StandIn
from cdv_bench.core.errors import ControllerError, is_programs_own

# Seconds. A node that polls with `spin_once` is still alive if it has done so this recently.
_SPUN_LATELY = 1.0


def is_shutdown(error: BaseException) -> bool:
    """An exit with status 0, or how rclpy tells a thread that its program has shut down."""
    if isinstance(error, SystemExit):
        return not error.code
    kinds = {kind.__name__ for kind in type(error).__mro__}  # this process may have no rclpy
    if "InvalidHandle" in kinds:  # Kilted's shutdown destroys the nodes
        return not sys.modules["rclpy"].ok()
    return not kinds.isdisjoint(("ExternalShutdownException", "ROSInterruptException"))


class Death(NamedTuple):
    """Why a part of the controller is dead, as text that can cross between processes."""

    cause: str
    traceback: str

    def as_error(self) -> ControllerError:
        error = ControllerError(self.cause)
        if self.traceback:
            error.add_note(self.traceback)
        return error


class Escapes:
    """What has escaped from one program's callbacks and pools.

    Args:
        now: The time in seconds, on any steady clock.
        is_benign: Whether an exception is only a way of shutting down.
    """

    def __init__(self, now: Callable[[], float], is_benign: Callable[[BaseException], bool]):
        self._now, self._is_benign = now, is_benign
        # Nodes go by name, so that one which is built again after a crash counts as alive.
        self._escaped: dict[str, BaseException] = {}
        self._spinning: Counter[str] = Counter()
        self._last_spun: dict[str, float] = {}
        self._unread: dict[Future[object], BaseException] = {}
        self.deadlock: Death | None = None

    @property
    def has_any(self) -> bool:
        """Whether a callback has let an exception out, so that each spin must be noted."""
        return bool(self._escaped)

    def spin(
        self, spin_once: Callable[..., None], executor: Any, *args: object, **kwargs: object
    ) -> None:
        """Take one turn of an executor, and note what comes out of it."""
        names = _node_names(executor) if self._escaped else ()
        for name in names:
            self._spinning[name] += 1
        try:
            spin_once(executor, *args, **kwargs)
            for name in names:
                self._last_spun[name] = self._now()
        except BaseException as error:
            self.note_escape(executor, error)
            raise
        finally:
            for name in names:
                self._spinning[name] -= 1

    def note_escape(self, executor: Any, error: BaseException) -> None:
        if self._is_fault(error):
            for name in _node_names(executor):
                self._escaped[name] = error
                self._last_spun.pop(name, None)

    def note_failure(self, future: Future[object], error: BaseException) -> None:
        if self._is_fault(error):
            self._unread[future] = error

    def note_reading(self, future: Future[object]) -> None:
        self._unread.pop(future, None)

    def death(self, has_exited: bool) -> Death | None:
        """The error of the test, if the program or the test ends now."""
        if self.deadlock:
            return self.deadlock
        for name, error in self._escaped.copy().items():
            if has_exited or not self._is_alive(name):
                return _reported(error, f"it escaped a callback and ended the node {name}")
        for error in self._unread.copy().values():
            return _reported(error, "it ended a job whose future nobody read")
        return None

    def _is_alive(self, name: str) -> bool:
        idle = self._now() - self._last_spun.get(name, float("-inf"))
        return self._spinning[name] > 0 or idle <= _SPUN_LATELY

    def _is_fault(self, error: BaseException) -> bool:
        return is_programs_own(error) and not self._is_benign(error)


def _node_names(executor: Any) -> list[str]:
    """Each name is kept on its node, because a destroyed node can no longer be asked for it."""
    return [node._name_when_built for node in tuple(executor._nodes)]


def _reported(error: BaseException, consequence: str) -> Death:
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, SystemExit):
        summary = f"SystemExit: the controller exited with code {error.code}"
    return Death(f"{summary} ({consequence})", "".join(traceback.format_exception(error)))


def _is_in_own_callback(client: object) -> bool:
    """Whether the caller holds up the only thread that could take this client's responses."""
    from rclpy.executors import SingleThreadedExecutor

    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        if frame.f_globals.get("__name__", "").startswith(("rclpy", "cdv_bench.ros")):
            executor = frame.f_locals.get("executor", frame.f_locals.get("self"))
            if isinstance(executor, SingleThreadedExecutor):
                return any(client is own for node in executor.get_nodes() for own in node.clients)
    return False


def _deadlock_patch(current: Callable[[], Escapes | None]) -> Patch:
    """A node that hangs in a callback raises nothing, so the call is noted as it begins."""
    from rclpy.client import Client

    call = Client.call

    @wraps(call)
    def call_and_note(client: Any, request: object, timeout_sec: float | None = None) -> object:
        if timeout_sec is None and (escapes := current()) and _is_in_own_callback(client):
            cause = f"a callback calls {client.srv_name} and waits, which deadlocks its executor"
            escapes.deadlock = Death(f"{cause}; use call_async", "".join(traceback.format_stack()))
        return call(client, request, timeout_sec)

    return Client, "call", call_and_note


def patches(current: Callable[[], Escapes | None]) -> list[Patch]:
    """Report to the running program's `Escapes`. Every form of spin ends in `_spin_once_impl`."""
    from rclpy.executors import Executor, MultiThreadedExecutor, SingleThreadedExecutor

    add_node, set_exception = Executor.add_node, Future.set_exception

    def add_named_node(executor: Any, node: Any) -> bool:
        if not hasattr(node, "_name_when_built"):
            node._name_when_built = node.get_fully_qualified_name()
        return add_node(executor, node)

    def watched(spin_once: Callable[..., None]) -> Callable[..., None]:
        @wraps(spin_once)
        def spin(*args: object, **kwargs: object) -> None:
            if escapes := current():
                return escapes.spin(spin_once, *args, **kwargs)
            return spin_once(*args, **kwargs)

        return spin

    def fail(future: Future[object], exception: BaseException | None) -> None:
        if exception is not None and (escapes := current()):
            escapes.note_failure(future, exception)
        set_exception(future, exception)

    def noted(read: StandIn) -> StandIn:
        @wraps(read)
        def read_and_note(future: Future[object], timeout: float | None = None) -> object:
            try:
                return read(future, timeout)
            finally:
                if future._state == "FINISHED" and (escapes := current()):
                    escapes.note_reading(future)

        return read_and_note

    executors = SingleThreadedExecutor, MultiThreadedExecutor
    return [
        (Executor, "add_node", add_named_node),
        *((kind, "_spin_once_impl", watched(kind._spin_once_impl)) for kind in executors),
        _deadlock_patch(current),
        (Future, "set_exception", fail),
        (Future, "result", noted(Future.result)),
        (Future, "exception", noted(Future.exception)),
    ]
