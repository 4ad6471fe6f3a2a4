"""Explicit automata: a table of transitions, or a smach machine."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import smach
from greenlet import GreenletExit

from cdv_bench.check.node import duration
from cdv_bench.check.signals import Signal, condition
from cdv_bench.check.watch import AutomatonEnd, TraceCursor
from cdv_bench.core.errors import CdvError, InputError, caller, unknown

ENDINGS = ("passed", "failed", "inconclusive")

# Each state's exits: a condition, or a time limit in seconds, and where it leads.
Table = Mapping[str, Sequence[tuple[Signal | float, str]]]


class _State:
    def __init__(self, name: str, exits: Sequence[tuple[Signal | float, str]]) -> None:
        self.guards = [condition(on) for on, _ in exits if isinstance(on, Signal)]
        self.targets = [to for on, to in exits if isinstance(on, Signal)]
        limits: list[tuple[Any, str]] = [(on, to) for on, to in exits if not isinstance(on, Signal)]
        if not exits or len(limits) > 1:
            cause = f"the state {name!r} needs an exit, and at most one time limit"
            raise InputError(cause, caller())
        self.limit = limits[0][0] if limits else None
        self.expired = limits[0][1] if limits else ""
        duration(limits[0][0] if limits else 0, f"the time limit of {name!r}")


class TableAutomaton:
    """Starts in the table's first state. Of exits that are true together, the first is taken."""

    def __init__(self, table: Table) -> None:
        targets = [target for exits in table.values() for _, target in exits]
        for target in targets:
            if target not in table and target not in ENDINGS:
                raise unknown("state", target, [*table, *ENDINGS], caller())
        if "failed" not in targets:
            raise InputError("this automaton cannot fail: no exit leads to 'failed'", caller())
        self._states = {name: _State(name, exits) for name, exits in table.items()}
        self.guards = [guard for state in self._states.values() for guard in state.guards]

    def __call__(self, watch: TraceCursor) -> AutomatonEnd:
        name, spare = next(iter(self._states)), math.inf
        while True:
            state, entered = self._states[name], watch.now
            taken = watch.wait(*state.guards, within=state.limit)
            if taken is not None and state.limit is not None and state.expired == "failed":
                spare = min(spare, max(entered + state.limit - watch.now, 0.0))
            target = state.expired if taken is None else state.targets[taken]
            if target in ENDINGS:
                reason = "its time limit" if taken is None else state.guards[taken]
                return AutomatonEnd(target, f"in {name}, on {reason}", spare)
            name = target


class SmachAutomaton:
    """`build(watch)` makes a fresh machine whose outcomes are among `ENDINGS`."""

    def __init__(self, build: Callable[[TraceCursor], smach.StateMachine]) -> None:
        self._build, self._where = build, caller()

    def __call__(self, watch: TraceCursor) -> AutomatonEnd:
        machine, last = self._build(watch), list[str]()
        machine.register_termination_cb(lambda _, states, __: last.extend(states))
        if (verdict := self._execute(machine)) not in ENDINGS:
            cause = f"the automaton ended with {verdict!r}; its outcomes must be among {ENDINGS}"
            raise InputError(cause, self._where)
        return AutomatonEnd(verdict, f"in {', '.join(last)}")

    def _execute(self, machine: smach.StateMachine) -> str:
        try:
            return machine.execute()
        except Exception as wrapped:  # smach wraps whatever a state raises, even GreenletExit
            error = wrapped.__context__ or wrapped
            if isinstance(error, GreenletExit | CdvError):
                raise error from None
            raise InputError(f"the automaton raised {error!r}", self._where) from None


@contextmanager
def quiet_smach() -> Iterator[None]:
    """Errors are silenced too: smach logs one for every state that the end of a test unwinds."""
    loggers = smach.loginfo, smach.logwarn, smach.logdebug, smach.logerr
    smach.set_loggers(*[id] * len(loggers))
    try:
        yield
    finally:
        smach.set_loggers(*loggers)
