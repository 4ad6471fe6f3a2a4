"""A quick lane through rclpy's executors, for timers and subscriptions with ordinary callbacks.

rclpy rebuilds its wait set for every callback, which costs twenty times the rest of a test. The
lane serves the common case in the same order, and hands any other round to rclpy's own code.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import rclpy.executors
import rclpy.node
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import (
    ConditionReachedException,
    Executor,
    ExternalShutdownException,
    MultiThreadedExecutor,
    ShutdownException,
    SingleThreadedExecutor,
    TimeoutException,
)

from cdv_bench.attach.patching import Patch
from cdv_bench.core.clock import NEVER, SECOND, Wakeup
from cdv_bench.ros.lockstep.handles import Handle, WaitSet
from cdv_bench.ros.lockstep.process import EMPTY_SPIN, POLL, SLICE, at_least, running

# rclpy's default is the machine's core count, which would make a test depend on the machine.
THREADS = 4

Turn = tuple[int, Any, Any, Any]  # rank, handle, entity, node

_NO_ROUND = object()
_SPENT: Iterator[object] = iter(())  # for rclpy's round, so that it begins another when asked

_rclpy_spin_once = SingleThreadedExecutor.spin_once
rclpy_round = Executor._wait_for_ready_callbacks
_wake_executor = rclpy.node.Node._wake_executor
_start_threads = MultiThreadedExecutor.__init__


class Call:
    """One callback's turn, with as much of an rclpy Task as executors use."""

    __slots__ = ("_entity", "_error", "_finished", "_handle", "_stir")

    def __init__(self, handle: Any, entity: Any, stir: Callable[[], None] | None) -> None:
        self._handle, self._entity, self._stir = handle, entity, stir
        self._error: Exception | None = None
        self._finished = False
        entity._executor_event = True

    def __call__(self) -> None:
        entity, group = self._entity, self._entity.callback_group
        entity._executor_event = False
        if self._stir:
            self._stir()
        if group.beginning_execution(entity):
            try:
                self._handle.serve(entity)
            except Exception as error:
                self._error = error
            finally:
                group.ending_execution(entity)
        self._finished = True
        if self._stir:
            self._stir()

    def done(self) -> bool:
        return self._finished

    def exception(self) -> Exception | None:
        return self._error

    def result(self) -> None:
        if self._error:
            raise self._error


class Lane:
    """What one executor waits on. Its handles put themselves in `signalled`."""

    def __init__(self, executor: Any) -> None:
        self.wakeup = Wakeup()
        self.signalled: set[Handle] = set()
        self.batch: list[Turn] = []  # what is left of this round, last first
        self.timeout: object = _NO_ROUND  # that the round under way was begun with
        self.is_endless = False  # whether the round is being served, and may wait for ever
        self._executor = executor
        self._context = executor.context.handle
        self._graph = self._context.graph
        self._guard = executor._guard.handle
        self._guard.lane = self
        self._is_stock = type(executor) is SingleThreadedExecutor  # any other may use threads
        self._stir = None if self._is_stock else self._guard.trigger_guard_condition
        self._version = -1
        self._nodes: set[object] = set()
        self._guards: list[Any] = []
        self._quick: dict[Handle, Turn] = {}
        self._is_simple = False  # whether `_spin_once` can serve all of those itself

    def _survey(self) -> None:
        nodes = self._executor.get_nodes()
        self._nodes = set(nodes)
        self._guards = [guard for node in nodes for guard in node.guards]
        turns = [(entity, node) for node in nodes for entity in (*node.timers, *node.subscriptions)]
        self._quick = {
            entity.handle: (rank, entity.handle, entity, node)
            for rank, (entity, node) in enumerate(turns)
            if _is_ordinary(entity)
        }
        groups = {type(entity.callback_group) for _, _, entity, _ in self._quick.values()}
        self._is_simple = self._is_stock and groups == {MutuallyExclusiveCallbackGroup}
        self.signalled = {handle for node in nodes for handle in self._handles(node)}
        self._graph.version += any(handle.lane not in (self, None) for handle in self.signalled)
        for handle in self.signalled:
            handle.lane = self
        self._version = self._graph.version

    def _handles(self, node: Any) -> list[Handle]:
        inner = WaitSet(self._context)
        for waitable in node.waitables:
            waitable.add_to_wait_set(inner)
        entities = (*node.timers, *node.subscriptions, *node.guards, *node.clients, *node.services)
        return [*(entity.handle for entity in entities), *inner.handles()]

    def _due(self) -> list[Turn] | None:
        """The ordinary callbacks that are ready, in rclpy's order. None if anything else is."""
        executor = self._executor
        if self._version != self._graph.version or self._nodes != executor._nodes:
            self._survey()
        if _has_tasks(executor) or (self._guards and _any_triggered(self._guards)):
            return None
        if not self.signalled:
            return []
        due = []
        for handle in tuple(self.signalled):
            if handle is self._guard or not handle.ready():
                self.signalled.remove(handle)
            elif turn := self._quick.get(handle):
                due.append(turn)
            else:
                return None
        due.sort(reverse=True)
        return due

    def round(self, timeout: Any, condition: Callable[[], bool]) -> Iterator[object]:
        """As rclpy's generator: wait, then yield each callback that is ready, once."""
        process, executor, clock = running(), self._executor, self._graph.clock
        seconds, self.batch, self.is_endless = getattr(timeout, "timeout", timeout), [], False
        self.timeout = timeout
        deadline = NEVER if seconds is None or seconds < 0 else clock.now + at_least(seconds)
        while not executor._is_shutdown and not condition():
            if not self._context.running:
                raise ExternalShutdownException
            if (due := self._due()) is None:
                left = None if deadline == NEVER else max(deadline - clock.now + 0.5, 0) / SECOND
                yield from rclpy_round(executor, left, None, condition)
                return
            if deadline == NEVER and not (clock.now or self._quick):
                deadline = SLICE  # for /clock's first message, all that such a node can be awaiting
            served, self.batch = False, due if self._is_stock else []
            self.is_endless = self._is_stock and deadline == NEVER
            is_late = clock.now >= deadline  # rclpy asks this before the callbacks, not after
            while due:
                _, handle, entity, node = due.pop()
                if not entity._executor_event and entity.callback_group.can_execute(entity):
                    served = True
                    yield Call(handle, entity, self._stir), entity, node
            self.is_endless = False
            if is_late:
                process.spend(EMPTY_SPIN if seconds == 0 and not served else POLL)
                self.timeout = _NO_ROUND
                raise TimeoutException
            if served:
                process.spend(POLL)
                return
            process.wait(self.wakeup, timeout=NEVER if deadline == NEVER else deadline - clock.now)
        raise ShutdownException if executor._is_shutdown else ConditionReachedException

    def prepare(self, timeout: float | None) -> bool:
        """Have the next turn in `batch` where that needs no generator, which is if the spin waits
        for ever or not at all. True if the spin is over instead, with nothing to serve."""
        process, executor = running(), self._executor
        if timeout == self.timeout and executor._cb_iter:
            if self.is_endless and not process.escapes.has_any:
                process.spend(POLL)
                self._refill()
            elif timeout == 0 and executor._cb_iter is _SPENT:
                self.timeout = _NO_ROUND
                process.spend(POLL)
                return True
            return False
        self.batch = []
        if timeout or process.escapes.has_any or not (self._is_simple and self._is_alive()):
            return False
        if (due := self._due()) is None or not self._is_simple:
            return False
        executor._cb_iter, self.batch = _SPENT, due
        self.timeout, self.is_endless = timeout, timeout is None
        if timeout is None and not due:
            process.wait(self.wakeup)
            self._refill()
        elif not due:
            self.timeout = _NO_ROUND
            process.spend(EMPTY_SPIN)
            return True
        return False

    def _refill(self) -> None:
        """Wait, and make the next round's batch this one's. It stays empty if anything but an
        ordinary callback needs attention."""
        batch = self.batch
        while self._is_alive():
            if (due := self._due()) != []:
                batch += due or ()
                return
            running().wait(self.wakeup)

    def _is_alive(self) -> bool:
        return self._context.running and not self._executor._is_shutdown


def _is_ordinary(entity: Any) -> bool:
    """A plain function that takes neither raw bytes nor information about its message or timer."""
    if entity.callback is None or inspect.iscoroutinefunction(entity.callback):
        return False
    if hasattr(entity, "raw"):
        return not entity.raw and entity._callback_type.name == "MessageOnly"
    hints = getattr(getattr(entity.callback, "func", entity.callback), "__annotations__", {})
    return not any(getattr(hint, "__name__", "") == "TimerInfo" for hint in hints.values())


def _has_tasks(executor: Any) -> bool:
    """Whether a coroutine or a future's callback wants a turn. Later releases queue just those."""
    if (tasks := getattr(executor, "_tasks", None)) is None:
        return bool(executor._ready_tasks)
    if tasks:
        tasks[:] = [task for task in tasks if not task[0].done() and not task[0].cancelled()]
        return not all(task[0].executing() for task in tasks)
    return False


def _any_triggered(guards: list[Any]) -> bool:
    return any(guard._executor_triggered for guard in guards)


def _round(
    executor: Any, timeout_sec: Any = None, nodes: Any = None, condition: Callable[[], bool] = bool
) -> Iterator[object]:
    if nodes is not None or executor._is_shutdown:
        return rclpy_round(executor, timeout_sec, nodes, condition)
    executor._lane = executor._lane or Lane(executor)
    return executor._lane.round(timeout_sec, condition)


def _spin_once(executor: Any, timeout_sec: float | None = None) -> None:
    """Serve the lane's next turn, without the six calls that rclpy takes to get to it."""
    lane = executor._lane
    has_turn = lane and lane.batch and lane.timeout == timeout_sec and executor._cb_iter
    if lane and not has_turn and lane.prepare(timeout_sec):
        return None
    if lane and lane.batch:
        _, handle, entity, _ = lane.batch[-1]
        group = entity.callback_group
        if type(group) is MutuallyExclusiveCallbackGroup and group._active_entity is None:
            del lane.batch[-1]
            group._active_entity = entity
            try:
                return handle.serve(entity)
            except BaseException as error:
                running().escapes.note_escape(executor, error)
                raise
            finally:
                group._active_entity = None
    return _rclpy_spin_once(executor, timeout_sec)


def _in_order_of_creation(executor: Any) -> list[Any]:
    """rclpy keeps its nodes in a set, whose order follows their addresses."""
    return sorted(executor._nodes, key=lambda node: node.handle.pointer)


def _entities_changed(node: Any) -> None:
    node.handle.python = node
    node.handle.graph.version += 1
    _wake_executor(node)


def _start_fixed_threads(executor: Any, num_threads: int | None = None, **options: Any) -> None:
    _start_threads(executor, num_threads or THREADS, **options)
    executor._executor.submit = partial(executor._executor.submit, _run_on_thread, executor)


def _run_on_thread(executor: Any, handler: Any) -> None:
    """rclpy raises a callback's exception only with the next callback, so one is made to come."""
    handler()
    if handler.exception():
        executor.create_task(bool)


def patches() -> list[Patch]:
    return [
        (Executor, "_wait_for_ready_callbacks", _round),
        (Executor, "_lane", None),
        (SingleThreadedExecutor, "spin_once", _spin_once),
        (Executor, "get_nodes", _in_order_of_creation),
        (MultiThreadedExecutor, "__init__", _start_fixed_threads),
        (rclpy.node.Node, "_wake_executor", _entities_changed),
    ]
