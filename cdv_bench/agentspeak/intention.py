"""Intentions, each a stack of plans in progress, and the agenda that gives them their turns."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any

from cdv_bench.agentspeak.beliefs import Key, key_of, settled
from cdv_bench.agentspeak.program import Plan, Step, skip_jumps
from cdv_bench.core.errors import Runaway, Where
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import Operand, Struct, Term, Var
from cdv_bench.terms.unify import Bindings, rename, resolve, unify

MAX_DEPTH = 200_000  # stops endless recursion before it exhausts memory


class Event:
    """A change of goal or belief. `result` is what its plan's bindings must be read into."""

    __slots__ = ("kind", "literal", "operator", "result")

    def __init__(
        self, operator: str, literal: Struct, result: Operand = (), key: Key | None = None
    ):
        self.operator = operator
        self.literal = literal
        self.result = result
        self.kind = operator, key or key_of(literal)

    def __str__(self) -> str:
        return f"{self.operator}{self.literal.annotated(())}"


@dataclass(slots=True)
class Frame:
    """One plan in progress. `next` is the index of the step after the one under way."""

    plan: Plan
    event: Event
    bindings: Bindings
    atomic: bool
    steps: list[Step]
    next: int = 0
    awaited: tuple[Var, ...] = ()
    loops: Any = None  # the innermost loop's state, and the loops around it

    @property
    def where(self) -> Where:
        step = self.steps[self.next - 1] if self.next else self.plan.where
        return Where(self.plan.where.file, step.line)

    @property
    def in_last_step(self) -> bool:
        return self.steps[self.next - 1].last


class Intention:
    """`on_end` gets the result of the first event when it is achieved, or its Failure."""

    __slots__ = ("branches", "event", "frames", "on_end", "suspended")

    def __init__(self, event: Event | None, on_end: Callable[[Any], object] | None = None) -> None:
        self.event = event
        self.on_end = on_end
        self.frames: list[Frame] = []
        self.branches: list[Intention] = []
        self.suspended = False

    def call(self, operator: str, literal: Struct, key: Key | None = None) -> None:
        """Make an event of the top plan's current step; what its plan binds will come back.

        A plan in its last step has no use for those bindings, so the event inherits its result.
        """
        frame = self.frames[-1]
        if literal.settled and not frame.event.result:
            self.event = Event(operator, literal, (), key)
            return
        frame.awaited = result = tuple(variables(literal))
        if frame.in_last_step:
            result = resolve(frame.event.result, frame.bindings)
        literal, result = rename((literal, result))
        self.event = Event(operator, literal if variables(literal) else settled(literal), result)

    def push(self, plan: Plan, event: Event, bindings: Bindings) -> Frame:
        """Start a plan, dropping an earlier one for the same goal that only waits to return."""
        frames, atomic = self.frames, plan.atomic
        if (index := len(frames)) > MAX_DEPTH:
            raise Runaway(f"the plan {plan} recurses deeper than the limit of {MAX_DEPTH:,}")
        while index:
            below = frames[index := index - 1]
            atomic = atomic or below.atomic
            if not below.steps[below.next - 1].last:
                break
            if below.event.kind == event.kind:
                del frames[index]
                break
        self.event = None
        frames.append(frame := Frame(plan, event, bindings, atomic, plan.steps))
        return frame

    def unwind(self) -> Term:
        """Pop the plans that are finished. If none is left, the result is the intention's."""
        frames, result = self.frames, ()
        while frames and skip_jumps(frames[-1].steps, frames[-1].next) == len(frames[-1].steps):
            result = self.finish(frames[-1].event, frames.pop().bindings)
        return result

    def finish(self, event: Event, bindings: Bindings) -> Operand:
        """Hand an event's result to the plan that is waiting for it."""
        frames = self.frames
        result = event.result and rename(resolve(event.result, bindings))
        while frames and frames[-1].in_last_step:
            frames.pop()
        if frames and result:
            unify(frames[-1].awaited, result, frames[-1].bindings)
        return result

    def goals(self) -> list[tuple[int, Struct]]:
        """Each goal being pursued, from the bottom, with the number of plans under it."""
        found = [
            (depth, resolve(frame.event.literal, frame.bindings))
            for depth, frame in enumerate(self.frames)
            if frame.event.operator == "+!"
        ]
        if self.event and self.event.operator == "+!":
            found.append((len(self.frames), self.event.literal))
        return found

    def cut(self, depth: int) -> Event:
        """Abandon the plans from `depth` up, and return the event that was handled there."""
        event = self.frames[depth].event if depth < len(self.frames) else self.event
        del self.frames[depth:]
        self.event = None
        assert event is not None
        return event


@dataclass(eq=False)
class Wait:
    """A blocked intention. It goes on when `wakes` accepts an event or a reply.

    `resume` is then called with True, or with False at the deadline (in milliseconds); it may
    raise a Failure.
    """

    intention: Intention
    wakes: Callable[[object], bool] | None
    resume: Callable[[bool], object]
    deadline: float = inf


class Agenda:
    """Queues are first in, first out, which makes the interleaving of intentions fair.

    `spinning` holds busy waits (`+!g : not b <- !g`). Their next turn would change nothing until
    a belief does, so they take none.
    """

    def __init__(self) -> None:
        self.intentions: dict[Intention, None] = {}
        self.events: deque[Intention] = deque()
        self.ready: deque[Intention] = deque()
        self.waits: dict[Intention, Wait] = {}
        self.listening: dict[Intention, Wait] = {}
        self.alarms: list[tuple[float, int, Wait]] = []
        self._order = count()
        self.spinning: list[Intention] = []
        self.held: list[Intention] = []
        self.atomic: Intention | None = None

    def start(self, event: Event, on_end: Callable[[Any], object] | None = None) -> Intention:
        intention = Intention(event, on_end)
        self.intentions[intention] = None
        self.events.append(intention)
        return intention

    def sift(self, queue: deque[Intention]) -> bool:
        """Bring an intention that may have a turn to the front of a queue; False if none may.

        While one is atomic, no other may. Those that are suspended are set aside.
        """
        if self.atomic is not None:
            if self.atomic not in queue or self.atomic.suspended:
                return False
            queue.remove(self.atomic)
            queue.appendleft(self.atomic)
        while queue and queue[0].suspended:
            self.held.append(queue.popleft())
        return bool(queue)

    def resume(self, intention: Intention) -> None:
        intention.suspended = False
        if intention in self.held:
            self.held.remove(intention)
            (self.events if intention.event else self.ready).append(intention)

    def block(self, wait: Wait) -> None:
        self.waits[wait.intention] = wait
        if wait.wakes:
            self.listening[wait.intention] = wait
        if wait.deadline < inf:
            heappush(self.alarms, (wait.deadline, next(self._order), wait))

    def unblock(self, intention: Intention) -> None:
        self.waits.pop(intention, None)
        self.listening.pop(intention, None)
        while self.alarms and not self.is_blocking(self.alarms[0][2]):
            heappop(self.alarms)

    def is_blocking(self, wait: Wait) -> bool:
        return self.waits.get(wait.intention) is wait

    def stop_spinning(self) -> None:
        self.events += self.spinning
        self.spinning.clear()

    def withdraw(self, intention: Intention) -> None:
        """Take an intention out of every queue, and drop the branches that it forked."""
        for queue in (self.events, self.ready, self.spinning, self.held):
            if intention in queue:
                queue.remove(intention)
        self.unblock(intention)
        while intention.branches:
            self.drop(intention.branches.pop())

    def drop(self, intention: Intention) -> None:
        self.withdraw(intention)
        self.forget(intention)

    def forget(self, intention: Intention) -> None:
        self.intentions.pop(intention, None)
        if self.atomic is intention:
            self.atomic = None

    @property
    def deadline(self) -> float:
        return self.alarms[0][0] if self.alarms else inf
