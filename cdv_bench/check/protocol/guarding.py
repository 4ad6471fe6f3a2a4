"""Repairing a protocol in which hiding events has left recursion without an event."""

from dataclasses import replace

from cdv_bench.check.protocol.tree import (
    CHOICE,
    LAMBDA,
    SEQUENCE,
    Call,
    Definition,
    Equation,
    Group,
    Take,
    Tree,
    group,
    leaves,
)
from cdv_bench.check.protocol.validation import Unguarded, may_end_at_once

_MAX_EXPANSIONS = 20_000


class _Irregular(Exception):
    """The recursion is not in the last place of its equation, so it has no plain loop form."""


def guard(definition: Definition) -> Definition | None:
    """The same runs, with each equation that loops silently rewritten to start with an event.

    The equations must have no variables. None if they cannot be rewritten.
    """
    expander = _Expander(definition)
    try:
        equations = {name: expander.equation(name) for name in definition.equations}
        guarded = replace(definition, equations=equations)
        may_end_at_once(guarded)
    except (_Irregular, Unguarded, RecursionError):
        return None
    return guarded


class _Expander:
    def __init__(self, definition: Definition) -> None:
        self.equations = definition.equations
        self.loops = False
        self.work = 0

    def equation(self, name: str) -> Equation:
        self.loops = False
        openings, may_end = self._openings(Call(name), {})
        body = group(CHOICE, openings + [LAMBDA] * may_end)
        return self.equations[name]._replace(body=body) if self.loops else self.equations[name]

    def _openings(self, tree: Tree, path: dict[str, bool]) -> tuple[list[Tree], bool]:
        """Alternatives that each need an event, and whether the tree may also pass in silence.

        `path` has the equations being expanded, and whether the tree is the last part of each.
        """
        self.work += 1
        if isinstance(tree, Take):
            return [tree], False
        if isinstance(tree, Call):
            return self._call(tree.name, path)
        if tree.operator == CHOICE:
            found = [self._openings(part, path) for part in tree.parts]
            return [one for some, _ in found for one in some], any(silent for _, silent in found)
        return self._members(tree, path)

    def _call(self, name: str, path: dict[str, bool]) -> tuple[list[Tree], bool]:
        if path.get(name) is False or self.work > _MAX_EXPANSIONS:
            raise _Irregular
        if name in path:
            self.loops = True
            return [], False
        openings, silent = self._openings(self.equations[name].body, {**path, name: True})
        return openings, silent or not openings

    def _members(self, tree: Group, path: dict[str, bool]) -> tuple[list[Tree], bool]:
        in_order, openings, all_silent = tree.operator == SEQUENCE, [], True
        for index, part in enumerate(tree.parts):
            others = [*(() if in_order else tree.parts[:index]), *tree.parts[index + 1 :]]
            some, silent = self._openings(part, dict.fromkeys(path, False) if others else path)
            openings += [group(tree.operator, [one, *others]) for one in some]
            all_silent &= silent
            if in_order and not silent:
                break
        return openings, all_silent


def anything(definition: Definition) -> Definition:
    """The protocol that allows its events in any order."""
    again = Call(definition.start)
    takes = {str(t.pattern): t._replace(consumers=0) for t in definition.takes()}
    body = group(CHOICE, [*(group(SEQUENCE, [take, again]) for take in takes.values()), LAMBDA])
    note = "Hidden events decide how this protocol nests, so the order of events is not checked."
    return replace(definition, equations={again.name: Equation((), body)}, notes=(note,))


def tidy(definition: Definition) -> Definition:
    """Without the equations that lead to no event, or that the first one cannot reach."""
    equations = definition.equations
    eventful = {name for name, equation in equations.items() if _has(equation.body, set())}
    while more := {n for n in equations if n not in eventful and _has(equations[n].body, eventful)}:
        eventful |= more
    kept, reached, empty = {}, [definition.start], set(equations) - eventful
    for name in reached:
        kept[name] = equations[name]._replace(body=_without(equations[name].body, empty))
        called = (leaf.name for leaf in leaves(kept[name].body) if isinstance(leaf, Call))
        reached += [other for other in dict.fromkeys(called) if other not in reached]
    return replace(definition, equations=kept)


def _has(tree: Tree, eventful: set[str]) -> bool:
    return any(isinstance(leaf, Take) or leaf.name in eventful for leaf in leaves(tree))


def _without(tree: Tree, names: set[str]) -> Tree:
    if isinstance(tree, Group):
        return group(tree.operator, [_without(part, names) for part in tree.parts])
    return LAMBDA if isinstance(tree, Call) and tree.name in names else tree
