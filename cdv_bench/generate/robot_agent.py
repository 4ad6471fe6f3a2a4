"""A first robot-code agent, written from the structure of a smach machine."""

import re
from collections.abc import Iterator

from cdv_bench.cover.states import Machines
from cdv_bench.terms.terms import Struct, show

_HEADER = """\
// A starting point, derived from the state machine {name}.
// Each state is a goal, and each transition a plan. A state with several outcomes waits until the
// agent believes one of them: have the other agents tell it, or put the real conditions in place.
// Add a .send wherever the robot says or does something that a person would notice.
"""
_KEYWORDS = ("if", "elif", "else", "for", "while", "not", "div", "mod", "true", "false", "this_ns")


def robot_agent(machines: Machines) -> str:
    """AgentSpeak source for the first machine, with those nested in it flattened into its plans."""
    return _Writer(machines).source()


def _atom(label: str) -> str:
    """`AwaitReady` and `AWAIT READY` both become `await_ready`."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", label))
    name = "_".join(words).lower()
    return show(Struct(name if name[:1].isalpha() and name not in _KEYWORDS else f"s_{name}"))


class _Writer:
    """A place is a machine's name and a label in it, and is named as `Machines` names a child."""

    def __init__(self, machines: Machines) -> None:
        self.machines = machines
        self.root = next(iter(machines))
        self.goals: dict[tuple[str, str], str] = {}
        self.parents: dict[str, tuple[str, str]] = {}
        self._name_states(self.root, "")

    def _name_states(self, machine: str, prefix: str) -> None:
        for label in self.machines[machine].states:
            if (child := f"{machine}/{label}") in self.machines:
                self.parents[child] = machine, label
                self._name_states(child, f"{prefix}{label}_")
                continue
            goal = _atom(prefix + label)
            taken = goal in self.goals.values()
            self.goals[machine, label] = _atom(f"{goal}_{len(self.goals)}") if taken else goal

    def source(self) -> str:
        first = self._enter(self.root, self.machines[self.root].initial)
        plans = ("\n".join(self._plans(*place)) + "\n" for place in self.goals)
        return "\n".join([_HEADER.format(name=repr(self.root)), f"{first}.\n", *plans])

    def _exits(self, machine: str, label: str) -> dict[str, str]:
        transitions = self.machines[machine].transitions
        return {outcome: target for state, outcome, target in transitions if state == label}

    def _enter(self, machine: str, target: str) -> str:
        """The step that goes to a state, or that leaves a machine by one of its outcomes."""
        if (machine, target) in self.goals:
            return f"!{self.goals[machine, target]}"
        if (child := f"{machine}/{target}") in self.machines:
            return self._enter(child, self.machines[child].initial)
        if machine not in self.parents:
            return f"+outcome({_atom(target)})"
        parent, label = self.parents[machine]
        return self._enter(parent, self._exits(parent, label)[target])

    def _plans(self, machine: str, label: str) -> Iterator[str]:
        goal, exits = self.goals[machine, label], self._exits(machine, label)
        if len(exits) < 2:
            yield f"+!{goal} <- {self._enter(machine, *exits.values()) if exits else 'true'}."
            return
        for outcome, target in exits.items():
            belief = _atom(outcome)
            yield f"+!{goal} : {belief} <- .abolish({belief}); {self._enter(machine, target)}."
        yield f"+!{goal} <- .wait({' | '.join(map(_atom, exits))}); !{goal}."
