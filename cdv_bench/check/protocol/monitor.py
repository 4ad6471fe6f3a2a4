"""Following one conversation through a protocol."""

from typing import Literal

from cdv_bench.check.protocol.machine import MAX_READINGS, Machine
from cdv_bench.check.protocol.states import State
from cdv_bench.check.protocol.tree import guarded
from cdv_bench.terms.terms import Term, show

_LISTED = 12  # expected events that a message can list and stay readable
# Places tried. A bound on one event alone would let readings grow for minutes before it is met.
_PLACES_AN_EVENT, _PLACES_IN_RESERVE = 1000, 500_000


class Conversation:
    """Every reading of the events so far: a state, with the branches taken on the way to it."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.readings: dict[State, int] = {machine.start: 0}
        self.seen = 0
        self._allowance = _PLACES_AN_EVENT + 10 * machine.size
        self._overdrawn = 0

    def sees(self, event: Term) -> bool:
        return self.machine.views(event) is not None

    def step(self, event: Term) -> bool:
        """Take an event. If it is not allowed, nothing changes and the result is False."""
        machine = self.machine
        views = machine.views(event)
        if views is None:
            return True
        after: dict[State, int] = {}
        overdrawn = self._overdrawn - self._allowance
        for state, marks in self.readings.items():
            if (overdrawn := overdrawn + state.width) > _PLACES_IN_RESERVE:
                raise machine.error(self._too_ambiguous())
            for successor, entered in machine.successors(state, views):
                after[successor] = after.get(successor, 0) | marks | entered
            if len(after) > MAX_READINGS:
                raise machine.error(f"the events so far have over {MAX_READINGS:,} readings")
        if not after:
            return False
        self.readings = after
        self.seen += 1
        self._overdrawn = overdrawn if overdrawn > 0 else 0
        return True

    def _too_ambiguous(self) -> str:
        return (
            f"after {self.seen:,} events the readings and their open branches keep exceeding the "
            f"limit of {self._allowance:,}; make the alternatives start with different events"
        )

    @property
    def may_end(self) -> bool:
        return any(state.may_end for state in self.readings)

    @property
    def status(self) -> Literal["complete", "incomplete"]:
        return "complete" if self.may_end else "incomplete"

    def covered(self) -> list[str]:
        """The branches entered by a reading that is still alive: by a finished one, if any is."""
        marks, finished = 0, self.may_end
        for state, entered in self.readings.items():
            marks |= entered if state.may_end or not finished else 0
        return [name for bit, name in enumerate(self.machine.branches) if marks >> bit & 1]

    def allowed(self) -> list[str]:
        """The events that could come next, as the protocol names them."""
        return sorted({text for state in self.readings for text in self._allowed_in(state)})

    def _allowed_in(self, state: State) -> list[str]:
        """A producer is left out if too few consumers could share any event with it."""
        takes, overlap = self.machine.firsts(state), self.machine.vocabulary.overlap
        consumers = [take.pattern for take in takes if take.consumers is None]
        return [
            guarded(take.pattern, take.condition)
            for take in dict.fromkeys(takes)
            if take.consumers is not None
            and (
                not take.consumers
                or take.consumers <= sum(overlap(take.pattern, other) for other in consumers)
            )
        ]

    def expectation(self) -> str:
        allowed = self.allowed()
        if not allowed:
            return "the protocol has ended" if self.may_end else "no event is allowed here"
        return "expected " + " or ".join(allowed[:_LISTED]) + " or ..." * (len(allowed) > _LISTED)

    def objection(self, event: Term) -> str:
        if self.machine.vocabulary.is_named(event) and not self.machine.views(event):
            return f"{show(event)} is the name of an event type, not an event of that type"
        return f"{show(event)} is not allowed; {self.expectation()}"

    def silence(self, seconds: float) -> str:
        return f"silence for {seconds:g} s where the protocol may not end; {self.expectation()}"
