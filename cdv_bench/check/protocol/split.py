"""Whether monitors of several projections, between them, catch every violation."""

from collections import deque
from collections.abc import Sequence
from copy import copy
from itertools import islice, product

from cdv_bench.check.protocol.events import Vocabulary, participants
from cdv_bench.check.protocol.machine import Machine
from cdv_bench.check.protocol.monitor import Conversation
from cdv_bench.check.protocol.projection import everyone, project, spelled_out
from cdv_bench.check.protocol.tree import Definition
from cdv_bench.core.errors import InputError
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import Operand, Struct, Term, show
from cdv_bench.terms.unify import resolve

_MAX_STEPS = 20_000  # the search may be endless, and a user is waiting for it
_SAMPLES_OF_A_PATTERN = 30  # the values of its variables multiply


def blind_spot(definition: Definition, groups: Sequence[Sequence[str]]) -> str | None:
    """How this split could miss a violation. None if it is proved to miss none.

    The protocol and its projections are run side by side on every sequence of events, shortest
    first. That is a proof only if the events are finitely many and the states run out.
    """
    events, exhaustive = _alphabet(definition)
    machines = [Machine(definition), *(Machine(project(definition, group)) for group in groups)]
    queue = deque([(tuple(map(Conversation, machines)), ())])  # type: ignore[var-annotated]
    visited, steps = set(), 0
    while queue and (steps := steps + len(events)) < _MAX_STEPS:
        monitors, history = queue.popleft()
        for event in events:
            whole, *parts = after = tuple(map(copy, monitors))
            try:
                valid, accepted = whole.step(event), all(part.step(event) for part in parts)
            except InputError:
                return "could miss a violation: the protocol has too many states to decide"
            if accepted and not valid:
                return "misses this violation: " + " ".join(map(show, (*history, event)))
            key = tuple(frozenset(monitor.readings) for monitor in after)
            if valid and key not in visited:
                visited.add(key)
                queue.append((after, (*history, event)))  # type: ignore[arg-type]
    if exhaustive and not queue:
        return None
    return "could miss a violation: none was found, but the events or states are too many to try"


def cast(definition: Definition) -> list[str]:
    return everyone(spelled_out(definition))[0]


def _alphabet(definition: Definition) -> tuple[list[Term], bool]:
    """Events to try, and whether they are all that the protocol can take."""
    vocabulary, names = Vocabulary(definition), list(map(Struct, cast(definition)))
    takes = spelled_out(definition).takes()
    patterns = [pattern for take in takes for pattern in vocabulary.expansions(take.pattern)]
    events: dict[Operand, None] = {}
    for pattern in patterns:
        free = list(dict.fromkeys(variables(pattern)))
        ranges = [names if names and v in participants(pattern) else (1, 2) for v in free]
        for values in islice(product(*ranges), _SAMPLES_OF_A_PATTERN):
            events[resolve(pattern, dict(zip(free, values, strict=True)))] = None
    return list(events), not any(map(variables, patterns))


def describe_split(definition: Definition, agents: Sequence[str]) -> str:
    """A sentence on what a monitor of these agents, and one of all the others, could miss."""
    others = [name for name in cast(definition) if name not in agents]
    groups = [agents, others] if others else [agents]
    subject = f"With a second monitor for {', '.join(others)}, this split" if others else "It"
    return f"{subject} {blind_spot(definition, groups) or 'catches every violation'}."
