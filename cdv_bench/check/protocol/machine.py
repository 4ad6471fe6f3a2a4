"""The transitions of a protocol: the states that one event can lead to."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import accumulate, islice
from typing import Any, NamedTuple

from cdv_bench.agentspeak.arithmetic import Failure
from cdv_bench.check.protocol import states
from cdv_bench.check.protocol.events import Vocabulary, evaluate, fits, names_in
from cdv_bench.check.protocol.parser import may_end_at_once
from cdv_bench.check.protocol.states import CALL, ENDED, SCOPE, TAKE, State
from cdv_bench.check.protocol.tree import (
    CHOICE,
    FORK,
    LAMBDA,
    SEQUENCE,
    Call,
    Definition,
    Take,
    Tree,
    leaves,
)
from cdv_bench.core.errors import InputError, Runaway
from cdv_bench.core.files import MAX_NESTING
from cdv_bench.terms.terms import Operand, show
from cdv_bench.terms.unify import Bindings, match

MAX_READINGS = 10_000  # an ambiguous protocol's readings can double with each event
_REMEMBERED = 4096  # entries in each cache, so that a long trace takes constant memory

Views = tuple[Operand, ...]


class Move(NamedTuple):
    """One way to take an event. `owed` consumers must still be found elsewhere.

    `marks` has a bit for each of the machine's branches that the move enters.
    """

    after: State
    bindings: Bindings
    marks: int
    owed: int


class Machine:
    """A definition made ready to run. It remembers recent transitions; monitors can share it."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.vocabulary = Vocabulary(definition)
        self.branches: list[str] = []
        self._may_end = may_end_at_once(definition)
        self._bodies = {
            name: (self._mark(name), self._build(equation.body, name))
            for name, equation in definition.equations.items()
        }
        if definition.equations[definition.start].parameters:
            raise self.error("the first equation is the protocol, so it cannot have parameters")
        self.start = self._build(Call(definition.start), "")
        self.size = sum(1 for _, body, _ in definition.equations.values() for _ in leaves(body))
        self.views = lru_cache(_REMEMBERED)(self.vocabulary.views)
        self.successors = lru_cache(_REMEMBERED)(self._successors)
        self.firsts = lru_cache(_REMEMBERED)(self._firsts)
        self._unfolded = lru_cache(_REMEMBERED)(self._unfold)
        self._indexed = lru_cache(_REMEMBERED)(self._index)

    def error(self, cause: str) -> InputError:
        definition = self.definition
        return InputError(cause, definition.at(definition.equations[definition.start].line))

    def _mark(self, name: str) -> int:
        self.branches.append(f"{name} #{len(self.branches)}" if name in self.branches else name)
        return 1 << len(self.branches) - 1

    def _build(self, tree: Tree, equation: str) -> State:
        if isinstance(tree, Take):
            return states.state(TAKE, tree._replace(line=0))
        if isinstance(tree, Call):
            try:
                args = evaluate(tree.args, {})
            except Failure as failure:
                raise InputError(failure.message, self.definition.at(tree.line)) from None
            return states.state(CALL, (tree.name, args, self._may_end[tree.name]))
        parts = [self._build(part, equation) for part in tree.parts]
        if tree.operator == SEQUENCE:
            return reduce(lambda rest, first: states.followed(first, rest), parts[::-1], ENDED)
        if tree.operator == FORK:
            return states.forked(parts)
        marks = [
            part != LAMBDA and self._mark(f"{equation}: {_opening(part)}") for part in tree.parts
        ]
        return states.state(CHOICE, tuple(marks), tuple(parts))

    def _unfold(self, call: State) -> tuple[int, State]:
        name, args, _ = call.label
        mark, body = self._bodies[name]
        parameters, _, line = self.definition.equations[name]
        try:
            body = states.substituted(body, dict(zip(parameters, args, strict=True)))
        except Failure as failure:
            raise InputError(failure.message, self.definition.at(line)) from None
        return mark, states.scoped(body)

    def _successors(self, state: State, views: Views) -> tuple[tuple[State, int], ...]:
        found: dict[State, int] = {}
        try:
            for count, move in enumerate(self._moves(state, views, {}, None, 0)):
                found[move.after] = found.get(move.after, 0) | move.marks
                if count > MAX_READINGS or len(move.after.parts) > MAX_READINGS:
                    raise self.error(f"one event has over {MAX_READINGS:,} readings or branches")
                if move.after.depth > MAX_NESTING:
                    raise RecursionError
        except RecursionError:
            raise self.error(f"the run nests deeper than the limit of {MAX_NESTING}") from None
        except (Failure, Runaway) as error:
            raise self.error(str(error)) from None
        return tuple(found.items())

    def _firsts(self, state: State) -> tuple[Take, ...]:
        """The events that a state names next, once for each place that can take them."""
        takes = (take for part in self._next_parts(state) for take in self.firsts(part))
        return (state.label,) if state.kind == TAKE else tuple(islice(takes, MAX_READINGS))

    def _index(self, state: State) -> list[tuple[frozenset[str], Take]]:
        return [(names_in(take.pattern), take) for take in self.firsts(state)]

    def _next_parts(self, state: State) -> Iterator[State]:
        if state.kind == CALL:
            yield self._unfolded(state)[1]
        elif state.kind == SEQUENCE:
            yield from (member for member, _ in _open_members(state))
        else:
            yield from state.parts

    def _moves(
        self, state: State, views: Views, bindings: Bindings, consume: int | None, spare: int
    ) -> Iterator[Move]:
        """The moves in which exactly `consume` consumers take the event or, if that is None, a
        producer does and leaves at most `spare` consumers to be found outside this state."""
        if state.kind == TAKE:
            yield from _taken(state.label, views, bindings, consume, spare)
        elif state.kind in (CALL, CHOICE):
            call = state.kind == CALL
            entered = (
                [self._unfolded(state)] if call else zip(state.label, state.parts, strict=True)
            )
            for mark, part in entered:
                for move in self._moves(part, views, bindings, consume, spare):
                    yield Move(move.after, move.bindings, move.marks | mark, move.owed)
        elif state.kind == SCOPE:
            for after, inner, marks, owed in self._moves(state.parts[0], views, {}, consume, spare):
                yield Move(states.scoped(states.substituted(after, inner)), bindings, marks, owed)
        elif state.kind == SEQUENCE:
            for member, rest in _open_members(state):
                for move in self._moves(member, views, bindings, consume, spare):
                    yield Move(states.followed(move.after, rest), *move[1:])
        elif state.kind == FORK:
            yield from self._fork_moves(state, views, bindings, consume, spare)

    def _fork_moves(
        self, fork: State, views: Views, bindings: Bindings, consume: int | None, spare: int
    ) -> Iterator[Move]:
        still, consumers, producers = [], [], {}
        names = frozenset().union(*map(names_in, views))
        for branch in fork.parts:
            room, produces = 0, False
            for needed, take in self._indexed(branch):
                if needed <= names and any(match(take.pattern, v) is not None for v in views):
                    room += take.consumers is None
                    produces |= take.consumers is not None
            consumers.append((branch, room)) if room else still.append(branch)
            if produces:
                producers[branch] = room
        if consume is not None:
            yield from self._share(consumers, Move(ENDED, bindings, 0, 0), still, views, consume)
            return
        for branch, room in producers.items():
            idle, others = list(still), list(consumers)
            others.remove((branch, room)) if room else idle.remove(branch)
            available = sum(room for _, room in others)
            for move in self._moves(branch, views, bindings, None, spare + available):
                for here in range(max(0, move.owed - spare), min(move.owed, available) + 1):
                    rest = move._replace(owed=move.owed - here)
                    yield from self._share(others, rest, idle, views, here)

    def _share(
        self,
        branches: list[tuple[State, int]],
        move: Move,
        idle: list[State],
        views: Views,
        count: int,
    ) -> Iterator[Move]:
        """Extend a move in every way in which exactly `count` consumers of the branches join it."""
        if not count:
            waiting = (branch for branch, _ in branches)
            yield Move(states.forked((*idle, *waiting, move.after)), *move[1:])
            return
        room_after = list(accumulate((room for _, room in reversed(branches)), initial=0))[-2::-1]
        partial = {((move.after,), count, tuple(move.bindings.items())): move.marks}
        for (branch, room), later in zip(branches, room_after, strict=True):
            grown: dict[Any, int] = {}
            for (moved, left, bound), marks in partial.items():
                for n in range(max(0, left - later), min(left, room) + 1):
                    stays = [Move(branch, dict(bound), 0, 0)]
                    for step in self._moves(branch, views, dict(bound), n, 0) if n else stays:
                        parts = tuple(sorted((*moved, step.after), key=id))
                        key = parts, left - n, tuple(step.bindings.items())
                        grown[key] = grown.get(key, 0) | marks | step.marks
            if len(partial := grown) > MAX_READINGS:
                raise self.error(f"one event has over {MAX_READINGS:,} readings or branches")
        for (moved, left, bound), marks in partial.items():
            if not left:
                yield Move(states.forked((*idle, *moved)), dict(bound), marks, move.owed)


def _open_members(sequence: State) -> Iterator[tuple[State, State]]:
    """The members of a sequence that can move: up to the first that may not end."""
    for member, rest in states.spine(sequence):
        yield member, rest
        if not member.may_end:
            return


def _taken(
    take: Take, views: Views, bindings: Bindings, consume: int | None, spare: int
) -> Iterator[Move]:
    if consume == 1 if take.consumers is None else consume is None and take.consumers <= spare:
        for view in views:
            for found in fits(take.pattern, take.condition, view, bindings):
                yield Move(ENDED, found, 0, take.consumers or 0)


def _opening(alternative: Tree) -> str:
    first = next(leaves(alternative), None)
    return show(first.pattern) if isinstance(first, Take) else str(first)
