"""The controller's code that no test ran, in stretches, each with what kept the tests out."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.cover.conditions import Condition
from cdv_bench.cover.deliveries import UNKNOWN, Surroundings
from cdv_bench.cover.source import FileCoverage
from cdv_bench.cover.states import Machines
from cdv_bench.report.code import CodeTally, FileTally
from cdv_bench.report.unshown.guards import Guards, Reason, never, strongest, weakest
from cdv_bench.report.unshown.inputs import InputTally
from cdv_bench.report.unshown.program import (
    Definition,
    Function,
    Program,
    Subscription,
    may_be_same,
    text_of,
)

Finding = Literal["proof", "hint", "missed"]

# The graph itself, rclpy or a sensor's transforms feed these, with no channel.
_ALWAYS_FED = (
    *("/clock", "/rosout", "/parameter_events", "/transition_event", "/tf", "/tf_static"),
    *("/_action/feedback", "/_action/status", "/_service_event"),
)
_TESTS_TO_SEE_IT_VARY = 5  # fewer may agree by chance, since a search starts with alike tests
_LEAVES = ast.Return | ast.Raise | ast.Continue | ast.Break
_CPP_IF = re.compile(r"\bif\s*\(")
_CPP_NAN = re.compile(r"(?<![!:\w])(std::)?isnan\b|!\s*(std::)?isfinite\b")
_CPP_WORD = re.compile(r'(?:->|\.)data\s*==\s*"([^"\\]*)"')


class Stretch(NamedTuple):
    """Statements that no test ran, by their `lines`. A state has neither a file nor lines."""

    finding: Finding
    file: str
    lines: list[int]
    what: str
    why: str

    @property
    def place(self) -> str:
        if not self.lines:
            return self.file
        first, last = self.lines[0], self.lines[-1]
        return f"{self.file}:{first}" + (f"–{last}" if last > first else "")


class Nearness:
    """How near each comparison came to going the other way, in the tests that recorded it."""

    def __init__(self) -> None:
        self._gaps: dict[tuple[str, int, int], list[float]] = defaultdict(list)

    def add(self, conditions: Iterable[Condition]) -> None:
        for one in conditions:
            only = None if one.true and one.false else one.true or one.false
            if only and only.gap is not None:
                self._gaps[one.file, one.line, one.column].append(only.gap)

    def of(self, file: str, test: ast.expr) -> tuple[Reason | None, str]:
        """A hint that its sides never varied, or else how near they came."""
        place = test.lineno, test.col_offset
        found = (
            gaps
            for at, gaps in self._gaps.items()
            if at[1:] == place and at[0].endswith(f"/{file}")
        )
        if not isinstance(test, ast.Compare) or not (gaps := next(found, None)):
            return None, ""
        if len(gaps) >= _TESTS_TO_SEE_IT_VARY and min(gaps) == max(gaps):
            same = f"they came to {gaps[0]:.3g} apart in each of {len(gaps)} tests"
            return Reason(f"The sides of the comparison seem never to vary: {same}."), ""
        return None, f"The sides of the comparison came within {min(gaps):.3g} of each other."


def unrun(
    code: CodeTally,
    machines: Machines,
    inputs: Mapping[str, InputTally],
    around: Surroundings,
    nearness: Nearness,
) -> list[Stretch]:
    """Proofs first, then hints, and then what was merely missed."""
    files = code.by_use
    python = [file for file in files if not isinstance(file.parsed, CompiledFile)]
    is_moved = any("set_initial_state" in file.text for file in python)
    found = [*_orphan_states(machines, is_sure=around.is_whole and not is_moved)]
    if any(file.coverage.missing for file in python):
        found += _Python(code.root, python, inputs, around).stretches(nearness)
    for file in files:
        found += _compiled(file, inputs) if file not in python else ()
    return sorted(found, key=lambda stretch: ("proof", "hint", "missed").index(stretch.finding))


def _stretch(file: str, lines: list[int], what: str, reason: Reason | None, why: str) -> Stretch:
    finding: Finding = "missed" if not reason else "proof" if reason.is_proof else "hint"
    return Stretch(finding, file, lines, what, reason.text if reason else why)


def _orphan_states(machines: Machines, is_sure: bool) -> Iterator[Stretch]:
    """It `is_sure` unless code may have a machine begin in another state."""
    for name, machine in machines.items():
        reached = {machine.initial, *machine.entered}
        while new := {to for state, _, to in machine.transitions if state in reached} - reached:
            reached |= new
        for state in (state for state in machine.states if state not in reached):
            why = f"No chain of transitions leads to it from {machine.initial}."
            yield _stretch(name, [], f"the state {state}", Reason(why, is_sure), "")


def _compiled(file: FileTally, inputs: Mapping[str, InputTally]) -> Iterator[Stretch]:
    """C and C++ are not parsed, so the text of the `if` just before can give only a hint."""
    coverage, text = file.coverage, ["", *file.text.split("\n")]
    before = 0
    for was_run, group in groupby(sorted(coverage.statements), coverage.executed.__contains__):
        lines = list(group)
        if was_run:
            before = lines[-1]
            continue
        guard = "".join(text[before : before + 1])
        reason = _of_cpp_guard(guard, inputs) if _CPP_IF.search(guard) else None
        what = "".join(text[lines[0] : lines[0] + 1]).strip()
        yield _stretch(file.name, lines, what, reason, "Compiled code is not analysed further.")


def _of_cpp_guard(guard: str, inputs: Mapping[str, InputTally]) -> Reason | None:
    numeric = [one for one in inputs.values() if one.info.payload in ("number", "message")]
    if _CPP_NAN.search(guard) and numeric and all(never(one, UNKNOWN) for one in numeric):
        return Reason("It seems to handle a NaN, and no input was ever one.")
    heard = [one.words for one in inputs.values() if one.info.payload == "text"]
    words = _CPP_WORD.findall(guard)
    if words and all(known is not None and known.isdisjoint(words) for known in heard):
        return Reason(f"It seems to need {' or '.join(map(repr, words))}, which never came.")
    return None


class _Python:
    def __init__(
        self,
        root: Path,
        files: list[FileTally],
        inputs: Mapping[str, InputTally],
        around: Surroundings,
    ) -> None:
        self._inputs, self._around = inputs, around
        sources = {root / file.name: file.text for file in files}
        self._program = program = Program(sources, [tally.info for tally in inputs.values()])
        self._guards = Guards(program, inputs, around)
        self._trees = {file: program.trees[root / file.name] for file in files}
        self._coverage: dict[ast.AST, FileCoverage] = {
            tree: file.coverage for file, tree in self._trees.items()
        }
        self._reasons: dict[ast.AST, Reason | None] = {}

    def stretches(self, nearness: Nearness) -> Iterator[Stretch]:
        for file in (file for file in self._trees if file.coverage.missing):
            if not file.coverage.executed:
                reason = Reason("Nothing that ran imports it.")
                yield _stretch(file.name, file.coverage.missing, "the whole file", reason, "")
                continue
            for block in self._unrun_blocks(self._trees[file]):
                first, last = _first_line(block[0]), block[-1].end_lineno or 0
                lines = [line for line in file.coverage.missing if first <= line <= last]
                what = self._heading(block[0])
                guard = next(self._conditions(block[0]), None)
                hint, how_near = nearness.of(file.name, guard[0]) if guard else (None, "")
                yield _stretch(file.name, lines, what, self._reason(block[0]) or hint, how_near)

    def _coverage_of(self, node: ast.AST) -> FileCoverage:
        *_, tree = self._program.ancestors(node)
        return self._coverage[tree]

    def _is_unrun(self, statement: ast.AST) -> bool:
        coverage, line = self._coverage_of(statement), _first_line(statement)
        return line in coverage.statements and line not in coverage.executed

    def _unrun_blocks(self, node: ast.AST) -> Iterator[list[ast.stmt]]:
        """Each run of statements that were not run, in code that was."""
        for body in _bodies(node):
            for place, statement in enumerate(body):
                if self._is_unrun(statement):
                    yield body[place:]
                    break
                yield from self._unrun_blocks(statement)
        for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            if isinstance(clause, ast.ExceptHandler) and self._is_unrun(clause):
                yield [clause]  # type: ignore[list-item]
            else:
                yield from self._unrun_blocks(clause)

    def _heading(self, first: ast.stmt) -> str:
        """What a reader knows the code by: its function, or the condition that leads to it."""
        parent = self._program.parents[first]
        if isinstance(first, ast.ExceptHandler):
            return f"except {ast.unparse(first.type) if first.type else ''}".strip()
        if guard := next(self._conditions(first), None):
            return f"{'if' if guard[1] else 'unless'} {ast.unparse(guard[0])}"
        if isinstance(parent, ast.match_case):
            return f"case {ast.unparse(parent.pattern)}"
        if isinstance(parent, Function) and self._opens(first):
            return f"{parent.name}()"
        return ast.unparse(first).partition("\n")[0]

    def _block_of(self, node: ast.AST) -> list[ast.AST]:
        """The statements that it is one of. An `except` clause stands alone."""
        bodies = _bodies(self._program.parents[node])
        return next(([*body] for body in bodies if node in body), [node])

    def _opens(self, first: ast.AST) -> bool:
        """Whether nothing in its block ran before it."""
        body = self._block_of(first)
        earlier = body[: body.index(first)]
        return not any(_first_line(one) in self._coverage_of(one).executed for one in earlier)

    def _conditions(self, first: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
        """The test that was made last before a block, with what it had to be."""
        parent = self._program.parents[first]
        if not self._opens(first):
            body = self._block_of(first)
            before = body[body.index(first) - 1]
            if isinstance(before, ast.If) and isinstance(before.body[-1], _LEAVES):
                yield before.test, False
        elif isinstance(parent, ast.If | ast.While):
            yield parent.test, first in parent.body

    def _reason(self, first: ast.AST) -> Reason | None:
        if first not in self._reasons:
            self._reasons[first] = None  # functions may call each other in a circle
            self._reasons[first] = self._find_reason(first)
        return self._reasons[first]

    def _find_reason(self, first: ast.AST) -> Reason | None:
        parent = self._program.parents[first]
        reasons = [self._guards.obstacle(*condition) for condition in self._conditions(first)]
        if isinstance(parent, ast.match_case) and isinstance(parent.pattern, ast.MatchValue):
            subject = getattr(self._program.parents[parent], "subject")  # noqa: B009
            word = text_of(parent.pattern.value)
            reasons += [self._guards.word(subject, [word])] if word is not None else []
        if isinstance(parent, Function) and self._opens(first):
            reasons += [self._uncalled(parent)]
        return strongest(reasons)

    def _uncalled(self, definition: Definition) -> Reason | None:
        name, program = definition.name, self._program
        owner = program.parents[definition]
        if name in self._around.entries:
            return None
        if isinstance(owner, ast.ClassDef) and (of_class := self._uncalled(owner)):
            return of_class
        if name.startswith("__"):
            return None
        uses = [use for use in program.mentions.get(name, ()) if not self._is_in(use, definition)]
        # A library calls what it is handed by a decorator, a base class or a method's name.
        is_method = isinstance(owner, ast.ClassDef)
        is_offered = _inherits(owner) or (is_method and not name.startswith("_"))
        is_offered |= bool(definition.decorator_list) or _inherits(definition)
        is_sure = self._around.is_whole and not program.is_reflective and not is_offered
        if not uses:
            if _inherits(owner) and name == "execute":
                return None  # smach calls it, and the machine tells whether it could have
            doubt = "" if is_sure else ", though a library or another file may call it"
            return Reason(f"Nothing in the controller's source refers to {name}{doubt}.", is_sure)
        served = {one.callback: one for one in program.served_by(definition)}
        found = weakest(
            self._unfed(served[use]) if use in served else self._barred(use, name) for use in uses
        )
        is_callback = all(use in served for use in uses) and not definition.decorator_list
        is_sure |= is_callback and self._around.is_whole and not program.is_reflective
        return found and Reason(found.text, found.is_proof and is_sure)

    def _is_in(self, node: ast.AST, definition: Definition) -> bool:
        return definition in self._program.ancestors(node)

    def _barred(self, use: ast.AST, name: str) -> Reason | None:
        """Why the code that mentions a name was not run, if it was not."""
        around = self._program.ancestors(use)
        missed = [node for node in around if isinstance(node, ast.stmt) and self._is_unrun(node)]
        if not missed:
            return None
        reason = self._reason(next(filter(self._is_unrun, self._block_of(missed[-1]))))
        text = reason and re.sub(r"^\w+ is used only by code with this obstacle: ", "", reason.text)
        return reason and Reason(
            f"{name} is used only by code with this obstacle: {text}", reason.is_proof
        )

    def _unfed(self, subscription: Subscription) -> Reason | None:
        topic, channel = subscription.name, subscription.channel
        is_sure = not subscription.is_ros or self._guards.hears_only_channels(topic)
        if subscription.is_ros and self._program.may_publish(topic):
            return None
        if channel is None:
            if any(may_be_same(topic, fed) for fed in (*_ALWAYS_FED, *self._around.outputs)):
                return None
            doubt = "" if is_sure else ", unless it is remapped or a part publishes on it"
            return Reason(f"It is the callback of {topic}, which no channel feeds{doubt}.", is_sure)
        tally = self._inputs[channel]
        if tally.messages or tally.info.is_fed:
            return None
        return Reason(f"It is the callback of {channel}, on which nothing sends.", is_sure)


def _inherits(node: ast.AST) -> bool:
    return isinstance(node, ast.ClassDef) and bool(node.bases or node.keywords)


def _bodies(node: ast.AST) -> Iterator[list[ast.stmt]]:
    blocks = (getattr(node, name, None) for name in ("body", "orelse", "finalbody"))
    return (block for block in blocks if isinstance(block, list) and block)


def _first_line(statement: ast.AST) -> int:
    decorators = getattr(statement, "decorator_list", ())
    return int(getattr(decorators[0] if decorators else statement, "lineno", 0))
