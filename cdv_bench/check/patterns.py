"""The sentences that requirements are written in."""

from collections.abc import Callable, Sequence

from cdv_bench.check.automata import SmachAutomaton, Table, TableAutomaton, quiet_smach
from cdv_bench.check.invariant import Invariant
from cdv_bench.check.response import Response
from cdv_bench.check.signals import Condition, Signal, Value, condition, latch
from cdv_bench.check.slips import follows_from, refuse_absence, refuse_quantities
from cdv_bench.check.watch import TraceCursor, Watched
from cdv_bench.core.errors import InputError, caller


def _varying(value: Signal) -> Condition:
    if not isinstance(value, Signal):
        raise InputError(f"expected a condition on signals or events, not {value!r}", caller())
    return condition(value)


def _demanded(value: Signal) -> Condition:
    refuse_quantities(demand := _varying(value))
    return demand


def always(required: Signal, grace: float = 0.0) -> Invariant:
    """`required` holds at every sample, but for lapses shorter than `grace` seconds."""
    throughout = condition(True)
    return Invariant(_demanded(required), throughout, throughout.rises, "", grace)


def never(forbidden: Signal, grace: float = 0.0) -> Invariant:
    """`forbidden` is not true at any sample, but for spells shorter than `grace` seconds."""
    return always(~_varying(forbidden), grace)


class Whenever:
    """Begins a sentence about the samples where a condition is true."""

    def __init__(self, active: Signal) -> None:
        self._active = _varying(active)

    def hold(self, required: Signal, grace: float = 0.0, delay: float | None = None) -> Invariant:
        """`required` is true at them too, but for lapses shorter than `grace` seconds.

        With `delay`, it need not be until the condition has lasted so many seconds.
        """
        active, countdown = self._active, None
        if follows_from(required := _demanded(required), active):
            raise InputError(f"'{required}' is true whenever '{active}' is", caller())
        if delay is not None:
            if active.instant:
                raise InputError(f"'{active}' lasts one sample, so it outlasts no delay", caller())
            active = active.steady_for(delay)
            countdown = self._active & ~active, delay
        scope = f" {'at' if active.instant else 'while'} {active}"
        return Invariant(required, active, active.rises, scope, grace, False, countdown)

    def only_after(
        self, cause: Signal, within: float | None = None, since: Signal | None = None
    ) -> Invariant:
        """It becomes true only once `cause` has been: at most `within` seconds before, and
        later than the last `since`. With itself as `since`, each time needs a new cause.
        """
        if follows_from(cause := _demanded(cause), self._active):
            raise InputError(f"'{self._active}' would always be its own cause", caller())
        preceded = latch(cause, False if since is None else _varying(since).previous & ~cause)
        if within is not None:
            preceded &= cause.within_last(within)
        start = self._active.rises
        required = preceded.named(f"preceded by {cause}")
        return Invariant(required, start, start, f" at {self._active}")


class After:
    """Begins a sentence about what follows each time a trigger becomes true.

    With `every`, it also counts again every so many seconds while it stays true.
    """

    def __init__(self, trigger: Signal, every: float | None = None) -> None:
        self.trigger = _varying(trigger)
        self.start = self.trigger.rises if every is None else self.trigger.every(every)

    def expect(self, expected: Signal, within: float, unless: Value = False) -> Response:
        """`expected` is true at most `within` seconds later. `unless` withdraws the demand."""
        expected = _demanded(expected)
        withdrawn = _demanded(unless) if isinstance(unless, Signal) else condition(unless)
        if not isinstance(unless, Signal) and unless:
            raise InputError("unless=True would withdraw every demand", caller())
        if within:
            refuse_absence(expected, f"to forbid it, write after(e).hold(~x, during={within})")
            refuse_absence(withdrawn, "as unless= it would withdraw every demand")
        if follows_from(expected | withdrawn, self.trigger):
            advice = f"for a heartbeat, write after(e).hold(time_since(e) <= {within})"
            raise InputError(f"'{self.trigger}' would always answer itself; {advice}", caller())
        return Response(self.trigger.title, self.start, expected, within, withdrawn)

    def hold(
        self,
        required: Signal,
        until: Signal | None = None,
        grace: float = 0.0,
        during: float | None = None,
    ) -> Invariant:
        """`required` holds until `until` is true or `during` seconds pass, or else for good."""
        if until is not None:
            refuse_absence(until := _demanded(until), "as until= it would end every demand at once")
        active = latch(self.start, False if until is None else until)
        if during is not None:
            active &= self.start.within_last(during)
            if grace > during:
                raise InputError("with a grace longer than `during`, nothing fails", caller())
        owing = until is not None or during is not None
        scope = f" after {self.trigger}"
        countdown = None if during is None else (active, during)
        return Invariant(_demanded(required), active, self.start, scope, grace, owing, countdown)

    def follow(self, table: Table) -> Watched:
        """An automaton starts, and must not reach "failed"; it ends there or at "passed".

        `table` gives each state's exits as `(condition or time limit, next state)`.
        """
        automaton = TableAutomaton(table)
        return Watched(self.start, automaton.guards, automaton)

    def run(self, build: Callable[[TraceCursor], object], reads: Sequence[Signal]) -> Watched:
        """The smach machine from `build(watch)` runs, and its outcome is the verdict.

        Its states see the trace through the watch, which offers the signals in `reads`.
        """
        return Watched(self.start, reads, SmachAutomaton(build), quiet_smach)


whenever = Whenever
after = After
