"""The states and transitions of the smach machines that run during a test."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary

import smach
from greenlet import getcurrent
from pydantic import BaseModel

from cdv_bench.check.automata import quiet_smach
from cdv_bench.check.watch import AutomatonRun

# A state, its outcome, and the next state or the machine's own outcome.
Transition = tuple[str, str, str]


class MachineCoverage(BaseModel):
    """What one machine declares, and what of that was run."""

    initial: str
    states: list[str]
    transitions: list[Transition]
    entered: list[str] = []
    taken: list[Transition] = []


# By name: a machine's class or else its first state, then `/LABEL` for each level of nesting.
Machines = dict[str, MachineCoverage]


@contextmanager
def watch_states(on_enter: Callable[[str], object]) -> Iterator[Machines]:
    """Find every machine that runs, and call back with the label of each state as it is entered."""
    watcher, update = _Watcher(), smach.StateMachine._update_once
    run_branch, its_threading = smach.Concurrence._state_runner, smach.concurrence.threading

    # smach's own callbacks miss the first state, and never tell a transition's outcome.
    def watched_update(machine: smach.StateMachine) -> str | None:
        if not isinstance(getcurrent(), AutomatonRun):
            watcher.enter(machine)
            on_enter(str(machine._current_label))
        return update(machine)

    def watched_branch(concurrence: smach.Concurrence, label: str) -> None:
        on_enter(str(label))
        run_branch(concurrence, label)

    smach.StateMachine._update_once = watched_update
    smach.Concurrence._state_runner = watched_branch
    smach.concurrence.threading = _SmachThreading()
    try:
        with quiet_smach():
            yield watcher.machines
    finally:
        smach.StateMachine._update_once = update
        smach.Concurrence._state_runner = run_branch
        smach.concurrence.threading = its_threading


class _SmachThreading:
    """`threading` as PyPI's smach needs it: its Concurrence calls `isAlive`, gone since Python 3.9.

    ROS's own smach does not. Only smach gets the old name: a controller that uses it fails.
    """

    class Thread(threading.Thread):
        def isAlive(self) -> bool:
            return self.is_alive()

    def __getattr__(self, name: str) -> object:
        return getattr(threading, name)


class _Watcher:
    def __init__(self) -> None:
        self.machines: Machines = {}
        self._known: WeakKeyDictionary[smach.Container, MachineCoverage] = WeakKeyDictionary()

    def enter(self, machine: smach.StateMachine) -> None:
        if machine not in self._known:
            plain = type(machine) in (smach.StateMachine, smach.Sequence)
            name = str(machine._initial_state_label) if plain else type(machine).__name__
            self._declare(machine, name)
        coverage, label = self._known[machine], machine._current_label
        _add(coverage.entered, [str(label)])
        machine._current_transitions = _Exits(machine._transitions[label], label, coverage)

    def _declare(self, container: smach.Container, name: str) -> None:
        if isinstance(container, smach.StateMachine):
            blank = _blank(str(container._initial_state_label))
            coverage = self._known[container] = self.machines.setdefault(name, blank)
            _add(coverage.states, map(str, container.get_children()))
            for outcome, state, target in container.get_internal_edges():
                _add(coverage.transitions, [_transition(state, outcome, target)])
        for label, child in container.get_children().items():
            if isinstance(child, smach.Container) and child not in self._known:
                self._declare(child, f"{name}/{label}")


class _Exits(dict[str, str | None]):
    """A state's transitions, which note the one that the machine looks up."""

    def __init__(
        self, targets: Mapping[str, str | None], state: str, coverage: MachineCoverage
    ) -> None:
        super().__init__(targets)
        self._state, self._coverage = state, coverage

    def __getitem__(self, outcome: str) -> str | None:
        target = super().__getitem__(outcome)
        _add(self._coverage.taken, [_transition(self._state, outcome, target)])
        return target


def _blank(initial: str) -> MachineCoverage:
    return MachineCoverage(initial=initial, states=[], transitions=[])


def _transition(state: object, outcome: object, target: object) -> Transition:
    """An outcome with no target falls through to the machine's outcome of the same name."""
    return str(state), str(outcome), str(target or outcome)


def _add(known: list[Any], new: Iterable[Any]) -> None:
    known[:] = dict.fromkeys((*known, *new))


def merge_machines(total: Machines, more: Mapping[str, MachineCoverage]) -> None:
    """Add one test's machines to a campaign's."""
    for name, machine in more.items():
        merged = total.setdefault(name, _blank(machine.initial))
        for part in ("states", "transitions", "entered", "taken"):
            _add(getattr(merged, part), getattr(machine, part))
