"""Projection: the protocol as some of its participants see it.

Every step only adds runs to those that hiding the other events gives, so a projection never
rejects a valid run.
"""

from collections.abc import Sequence
from dataclasses import replace

from cdv_bench.check.protocol.events import Vocabulary, participants
from cdv_bench.check.protocol.parser import Unguarded, may_end_at_once, validate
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
from cdv_bench.core.errors import Where, unknown
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.terms import TRUE, Operand, Struct, Term, Var, is_atom
from cdv_bench.terms.unify import resolve

_MAX_VERSIONS = 1000  # beyond this, constant arguments stay parameters
_KEPT, _LOST = Var("kept"), Var("lost")
_MAX_EXPANSIONS = 20_000  # removing unguarded recursion can take exponential work


def project(definition: Definition, agents: Sequence[str]) -> Definition:
    _check_names(definition, agents)
    projected = tidy(_Hider(definition, agents, keep_attributes=True).result())
    try:
        validate(projected)
    except Unguarded:
        plain = tidy(_Hider(definition, agents, keep_attributes=False).result())
        return tidy(guard(plain) or anything(plain))
    return projected


def spelled_out(definition: Definition) -> Definition:
    """The same protocol, with an equation for each set of constants that one is called with."""
    return _Hider(definition, (), keep_attributes=True).result()


def everyone(definition: Definition) -> tuple[list[str], bool]:
    """The participants that a protocol names, and whether variables may stand for others."""
    vocabulary = Vocabulary(definition)
    expanded = (vocabulary.expansions(take.pattern) for take in definition.takes())
    found = [party for patterns in expanded for event in patterns for party in participants(event)]
    named = sorted({party.functor for party in found if is_atom(party)})
    return named, any(type(party) is Var for party in found)


def _check_names(definition: Definition, agents: Sequence[str]) -> None:
    called, has_variables = everyone(spelled_out(definition))
    named = [*{*called, *everyone(definition)[0]}]
    if definition.only:
        named, has_variables = list(definition.only), False
    for agent in agents:
        if agent not in named and not has_variables:
            raise unknown("participant", agent, named, Where(definition.file))


class _Hider:
    """Hides other participants' events, in a version of each equation for each set of names
    that it is called with. A variable that a hidden event may bind is lost: it becomes `_`."""

    def __init__(
        self, definition: Definition, agents: Sequence[str], keep_attributes: bool
    ) -> None:
        self.definition = definition
        self.agents = tuple(agents)
        self.keep_attributes = keep_attributes
        self.vocabulary = Vocabulary(definition)
        self.versions: dict[tuple[str, tuple[Operand, ...]], str] = {}
        self.pending: list[tuple[str, tuple[Operand, ...]]] = []
        self.notes: dict[str, None] = {}

    def result(self) -> Definition:
        self._version(self.definition.start, ())
        equations = {self.versions[key]: self._equation(*key) for key in self.pending}
        notes = tuple(self.notes)
        return replace(self.definition, equations=equations, only=self.agents, notes=notes)

    def _version(self, name: str, arguments: tuple[Term, ...]) -> str:
        if (name, arguments) not in self.versions:
            words = [str(a) for a in arguments if _is_constant(a) and f"_{a}".isidentifier()]
            title = "_".join((name, *words))
            taken = {*self.versions.values(), *(self.definition.equations.keys() - {name})}
            while title in taken:
                title += "_"
            self.versions[name, arguments] = title
            self.pending.append((name, arguments))
        return self.versions[name, arguments]

    def _equation(self, name: str, arguments: tuple[Term, ...]) -> Equation:
        parameters, body, line = self.definition.equations[name]
        given = dict(zip(parameters, arguments, strict=True))
        names = {variable: value for variable, value in given.items() if _is_constant(value)}
        kept = tuple(variable for variable, value in given.items() if value is _KEPT)
        body = _substituted(body, names)
        lost = self._lost(body, {v for v in given if given[v] is _LOST}, set(kept))
        return Equation(kept, self._hidden(body, lost), line)

    def _lost(self, body: Tree, lost: set[Var], kept: set[Var]) -> set[Var]:
        takes = [leaf for leaf in leaves(body) if isinstance(leaf, Take)]
        for take in takes:
            if not self.keep_attributes or not all(self._involvement(take)):
                lost |= {*variables(take[:2])} - kept
        for _ in takes:
            dropped = [take for take in takes if lost.intersection(variables(take.condition))]
            new = ({*variables(take.condition)} - {*variables(take.pattern)} for take in dropped)
            bound = set[Var]().union(*new)
            if bound - kept <= lost:
                break
            lost |= bound - kept
        return lost

    def _involvement(self, take: Take) -> list[bool | None]:
        """For each pattern of the event: whether one of the agents takes part; None for maybe."""
        found: list[bool | None] = []
        for parties in map(participants, self.vocabulary.expansions(take.pattern)):
            surely = not self.agents or any(Struct(agent) in parties for agent in self.agents)
            found.append(surely or (None if any(type(p) is Var for p in parties) else False))
        return found

    def _hidden(self, tree: Tree, lost: set[Var]) -> Tree:
        if isinstance(tree, Group):
            return group(tree.operator, [self._hidden(part, lost) for part in tree.parts])
        if isinstance(tree, Call):
            kinds = tuple(self._kind(argument, lost) for argument in tree.args)
            passed = tuple(a for a, kind in zip(tree.args, kinds, strict=True) if kind is _KEPT)
            return Call(self._version(tree.name, kinds), passed, tree.line)
        involvement = self._involvement(tree)
        if all(involved is False for involved in involvement):
            return LAMBDA
        if lost.intersection(variables(tree[:2])):
            self.notes["Attributes that these participants cannot follow are not checked."] = None
        condition = TRUE if lost.intersection(variables(tree.condition)) else tree.condition
        take = tree._replace(pattern=_blanked(tree.pattern, lost), condition=condition)
        return take if all(involvement) else group(CHOICE, [take, LAMBDA])

    def _kind(self, argument: Term, lost: set[Var]) -> Term:
        if _is_constant(argument) and len(self.versions) < _MAX_VERSIONS:
            return argument
        return _KEPT if self.keep_attributes and lost.isdisjoint(variables(argument)) else _LOST


def _is_constant(term: Term) -> bool:
    return is_atom(term) or isinstance(term, int | float)


def _substituted(tree: Tree, values: dict[Var, Term]) -> Tree:
    if isinstance(tree, Group):
        return tree._replace(parts=tuple(_substituted(part, values) for part in tree.parts))
    if isinstance(tree, Call):
        return tree._replace(args=resolve(tree.args, values))
    pattern, condition = resolve(tree[:2], values)
    return tree._replace(pattern=pattern, condition=condition)


def _blanked(term: Term, lost: set[Var]) -> Operand:
    """Each use of a lost variable becomes a variable of its own."""
    if type(term) is Struct:
        return Struct(term.functor, _blanked(term.args, lost), _blanked(term.annotations, lost))
    if type(term) is tuple:
        return tuple(_blanked(item, lost) for item in term)
    return Var() if type(term) is Var and term in lost else term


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
