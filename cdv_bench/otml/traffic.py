"""The events that pass the facilitator, and waiting for those that a script expects."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from cdv_bench.core.clock import SECOND, Clock, Wakeup, nanos
from cdv_bench.core.errors import Where
from cdv_bench.core.trace import Event
from cdv_bench.otml.script import Expect, Pattern
from cdv_bench.terms.terms import Struct, Term, message_term, show, to_term

_NEAREST, _REMEMBERED, _WIDTH = 3, 20, 200  # they keep the account of an unmet step to a screen
LOOK_AROUND = nanos(0.1)  # reading the ROS graph is too slow to do at every event


class Passage:
    """An event on its way to or from the facilitator. Few are looked at, so terms are lazy."""

    def __init__(self, direction: str, event: Event, term: Struct | None = None) -> None:
        self.direction, self.event, self._term = direction, event, term

    @cached_property
    def term(self) -> Struct:
        name, value = self.event.name, self.event.value
        return self._term or Struct(name, () if value is None else (to_term(value),))

    def objection(self, pattern: Pattern) -> str | None:
        """As `Pattern.objection`. A pattern may also be `msg(Sender, Receiver, Name, Content)`."""
        functor = getattr(pattern.term, "functor", self.event.name)
        if pattern.direction != self.direction or functor not in (self.event.name, "msg"):
            return ""
        return pattern.objection(self.term if functor == self.event.name else self._in_full())

    def _in_full(self) -> Term:
        _, sender, receiver, name, value = self.event
        return message_term(sender, receiver, name, self._term or to_term(value))

    def __str__(self) -> str:
        text = show(self.term)
        text = text if len(text) <= _WIDTH else f"{text[:_WIDTH]}..."
        return f"{self.event.time / SECOND:.3f} s {self.direction} {text}"


class Unmet(Exception):
    """A step that failed, with the lines that explain it."""

    def __init__(self, cause: str, where: Where | None = None, details: Sequence[str] = ()) -> None:
        super().__init__(cause)
        self.cause, self.where, self.details = cause, where, list(details)


class Traffic:
    """What has passed and is not used up. A match uses up its event and all those before it."""

    def __init__(self, clock: Clock) -> None:
        self.pending: deque[Passage] = deque()
        self.listeners: list[Callable[[Passage], None]] = []
        self._clock = clock
        self._arrived = Wakeup()

    def add(self, passage: Passage) -> None:
        self.pending.append(passage)
        self._arrived.notify()
        for listener in self.listeners:
            listener(passage)

    def expect(self, step: Expect, look_around: Callable[[], None]) -> None:
        """Block until each pattern has an event. `look_around` may find new topics meanwhile."""
        clock, matching = self._clock, _Matching(step.patterns)
        deadline = clock.now + nanos(step.timeout)
        while self._feed(matching) and clock.now < deadline:
            clock.wait(self._arrived, timeout=min(deadline - clock.now, LOOK_AROUND))
            look_around()
        if matching.missing:
            self.settle()
        if missing := self._feed(matching):
            cause = f"expected {missing[0]} within {step.timeout:g} s"
            others = [f"also missing: {other} (line {other.where.line})" for other in missing[1:]]
            raise Unmet(cause, missing[0].where, others + matching.nearest(missing[0]))

    def _feed(self, matching: "_Matching") -> list[Pattern]:
        while matching.missing and self.pending:
            matching.offer(self.pending.popleft())
        return matching.missing

    def settle(self) -> None:
        """Let the rest of this instant happen, through however many hands it passes."""
        for _ in range(100):
            if self._clock.next_due() > self._clock.now:
                return
            self._clock.sleep(0)


class _Matching:
    """Gives each pattern an event of its own, moving earlier choices if that makes room."""

    def __init__(self, patterns: list[Pattern]) -> None:
        self.missing = list(patterns)
        self._patterns = patterns
        self._taken: dict[int, list[int]] = {}  # a pattern's number: all that its event matches
        self._unused: dict[str, deque[Passage]] = {}

    def offer(self, passage: Passage) -> None:
        fits = [at for at, wanted in enumerate(self._patterns) if passage.objection(wanted) is None]
        if self._place(fits, set()):
            numbered = enumerate(self._patterns)
            self.missing = [wanted for at, wanted in numbered if at not in self._taken]
        else:
            self._unused.setdefault(passage.event.name, deque(maxlen=_REMEMBERED)).append(passage)

    def _place(self, fits: list[int], tried: set[int]) -> bool:
        for at in sorted(fits, key=self._taken.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in self._taken or self._place(self._taken[at], tried):
                    self._taken[at] = fits
                    return True
        return False

    def nearest(self, pattern: Pattern) -> list[str]:
        """The events most like a pattern, each once, with the constraint that it broke, if one."""
        seen = [passage for passages in self._unused.values() for passage in passages]
        seen.sort(key=lambda passage: passage.direction == pattern.direction)
        distinct = {show(passage.term): passage for passage in seen}
        wanted = _abridged(show(pattern.term))

        def likeness(text: str) -> tuple[bool, float]:
            ratio = SequenceMatcher(None, wanted, _abridged(text)).ratio()
            return bool(distinct[text].objection(pattern)), ratio

        best = [distinct[text] for text in sorted(distinct, key=likeness, reverse=True)[:_NEAREST]]
        lines = [f"nearest: {passage}{_why(passage.objection(pattern))}" for passage in best]
        return lines or ["no other event passed in that time"]


def _abridged(text: str) -> str:
    return re.sub(r"(\.\d\d)\d+", r"\1", text[: 10 * _WIDTH])[:_WIDTH]


def _why(objection: str | None) -> str:
    return f", where it is not true that {objection}" if objection else ""
