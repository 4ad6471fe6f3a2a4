"""What rclpy waits on, in simulated time: guard conditions, timers and wait sets.

rclpy's Python classes each hold a handle from its C extension. In lockstep they hold one of ours,
with the same methods, so their names and signatures are not ours to choose.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from rclpy import exceptions
from rclpy.exceptions import InvalidHandle

from cdv_bench.core.clock import NEVER, Alarm, Clock
from cdv_bench.ros.lockstep.graph import Graph
from cdv_bench.ros.lockstep.process import EMPTY_SPIN, running

# Jazzy has no error of its own for a timer that is cancelled just before its turn.
_TimerCancelled = getattr(exceptions, "TimerCancelledError", InvalidHandle)


class Handle:
    """`lane` is the executor that waits on it, if one does."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.pointer = next(graph.serials)
        self.destroyed = False
        self.lane: Any = None

    def __enter__(self) -> None:
        if self.destroyed:
            raise InvalidHandle("cannot use Destroyable because destruction was requested")

    def __exit__(self, *_: object) -> None:
        pass

    def destroy_when_not_in_use(self) -> None:
        if not self.destroyed:
            self.destroyed = True
            self.close()

    def close(self) -> None:
        pass

    def ready(self) -> bool:
        return False

    def _call_back(self, _callback: object) -> None:
        """Lyrical's AsyncNode has no executor, and is called by the middleware's own threads."""
        running().refuse("the experimental AsyncNode")

    set_on_new_message_callback = set_on_new_request_callback = _call_back
    set_on_new_response_callback = set_on_reset_callback = _call_back

    def signal(self) -> None:
        """Tell whoever waits on this handle that it may be ready."""
        if lane := self.lane:
            lane.signalled.add(self)
            for task in lane.wakeup.waiting:
                if not task.notified:
                    task.wake()
        if self.graph.stirred.waiting:
            self.graph.stirred.notify()


class GuardCondition(Handle):
    def __init__(self, context: Handle) -> None:
        super().__init__(context.graph)
        self.triggered = False

    def trigger_guard_condition(self) -> None:
        self.triggered = True
        self.signal()

    def ready(self) -> bool:
        return self.triggered


class Timer(Handle):
    """As in rcl, a late timer fires once, and keeps to its grid by skipping what it missed."""

    def __init__(
        self, _clock: object, context: Handle, period: int, autostart: bool = True
    ) -> None:
        super().__init__(context.graph)
        self._clock = context.graph.clock
        self._period = period
        self._last = self._clock.now
        self._due = NEVER
        self._alarm: Alarm = []
        if autostart:
            self.reset_timer()

    def _set(self, due: int) -> None:
        Clock.cancel(self._alarm)
        self._due = due
        self._alarm = self._clock.call_at(due, self.signal) if due < NEVER else []

    def ready(self) -> bool:
        return self._clock.now >= self._due

    def call_timer_with_info(self) -> dict[str, int]:
        if self.is_timer_canceled():
            raise _TimerCancelled("the timer was cancelled")
        expected, now = self._due, self._clock.now
        self._last = now
        missed = (now - expected) // self._period if self._period else 0
        self._set(expected + (max(missed, 0) + 1) * self._period)
        return {"expected_call_time": expected, "actual_call_time": now}

    def serve(self, timer: Any) -> None:
        if self.ready():
            self.call_timer_with_info()
            timer.callback()

    def reset_timer(self) -> None:
        self._set(self._clock.now + self._period)

    def cancel_timer(self) -> None:
        self._set(NEVER)

    def is_timer_canceled(self) -> bool:
        return self._due == NEVER

    def get_timer_period(self) -> int:
        return self._period

    def change_timer_period(self, period: int) -> None:
        self._period = period

    def time_since_last_call(self) -> int:
        return self._clock.now - self._last

    def time_until_next_call(self) -> int | None:
        return None if self.is_timer_canceled() else self._due - self._clock.now

    close = cancel_timer
    is_timer_ready = ready
    call_timer = call_timer_with_info


def _adder(kind: str) -> Callable[["WaitSet", Handle], int]:
    def add(wait_set: "WaitSet", handle: Handle) -> int:
        handles = wait_set._handles[kind]
        handles.append(handle)
        return len(handles) - 1

    return add


class WaitSet(Handle):
    def __init__(self, *sizes_and_context: Any) -> None:
        super().__init__(sizes_and_context[-1].graph)
        self.clear_entities()

    def clear_entities(self) -> None:
        self._handles: dict[str, list[Handle]] = defaultdict(list)
        self.fired: set[Handle] = set()

    add_subscription = _adder("subscription")
    add_guard_condition = _adder("guard_condition")
    add_timer = _adder("timer")
    add_client = _adder("client")
    add_service = _adder("service")
    add_event = _adder("event")
    add_action = _adder("action")

    def handles(self) -> list[Handle]:
        return [handle for handles in self._handles.values() for handle in handles]

    def wait(self, timeout: int) -> None:
        process, handles = running(), self.handles()
        process.spend(EMPTY_SPIN // 10)
        limit = NEVER if timeout < 0 else timeout
        process.wait_until(lambda: any(h.ready() for h in handles), self.graph.stirred, limit)
        self.fired = {handle for handle in handles if handle.ready()}
        for guard in self._handles["guard_condition"]:
            guard.triggered = False  # type: ignore[attr-defined]

    def is_ready(self, kind: str, index: int) -> bool:
        return self._handles[kind][index] in self.fired

    def get_ready_entities(self, kind: str) -> list[int]:
        return [handle.pointer for handle in self._handles[kind] if handle in self.fired]
