"""Where each of an agent's intentions stands: waiting for a plan, ready to act, or blocked."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count
from math import inf
from typing import Any

from cdv_bench.agentspeak.intention import Event, Intention


@dataclass(eq=False)
class Wait:
    """A blocked intention. It goes on when `wakes` accepts an event or a reply.

    `resume` is then called with True, or with False at the deadline (in milliseconds); it may
    raise a Failure.
    """

    intention: Intention
    wakes: Callable[[Any], bool] | None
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
