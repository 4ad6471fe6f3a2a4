"""What to show of an expression: the values at a failure, and the curves to plot."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pydantic import JsonValue

from cdv_bench.check.chunk import Chunk, Reader
from cdv_bench.check.node import Node
from cdv_bench.check.signals import Condition, Signal, number
from cdv_bench.core.trace import Floats, Trace, label_column


@dataclass
class Curve:
    """One plot: a value at each sample, with the constants and signals it is compared with.

    A `logical` curve is 1, 0 or NaN.
    """

    name: str
    unit: str
    values: Floats
    logical: bool
    thresholds: list[float] = field(default_factory=list)
    bounds: dict[str, Floats] = field(default_factory=dict)


def _constant(node: Node) -> bool:
    return not node.inputs and node.column is None and node.over_row is not None


def _subjects(expressions: Iterable[Signal]) -> dict[str, tuple[Signal, list[Signal]]]:
    """By title: what is compared, with what against, and the named or elementary conditions."""
    found: dict[str, tuple[Signal, list[Signal]]] = {}
    for node in (node for expression in expressions for node in expression.walk()):
        if not isinstance(node, Condition) or _constant(node):
            continue
        if node.name or not node.inputs:
            found.setdefault(node.title, (node, []))
        if node.compares:
            subject, against = sorted(node.compares, key=_constant)
            found.setdefault(subject.title, (subject, []))[1].append(against)
    return found


def values_at(expressions: Iterable[Signal], chunk: Chunk, row: int) -> dict[str, JsonValue]:
    values: dict[str, JsonValue] = {}
    expressions = list(expressions)
    for subject, against in _subjects(expressions).values():
        for shown in (subject, *(other for other in against if not _constant(other))):
            values[shown.title] = _plain(shown, float(chunk[shown][row]))
    return values | _labels_at(expressions, chunk, row)


def _labels_at(expressions: Iterable[Signal], chunk: Chunk, row: int) -> dict[str, JsonValue]:
    """What the world says of the columns that are read, such as which links are the nearest."""
    found: dict[str, JsonValue] = {}
    for node in _deciding_columns(expressions, chunk, row):
        prefix = label_column(str(node.column), "")
        for key, (numbers, names) in chunk.labels.items():
            if key.startswith(prefix) and (name := names[int(numbers[row])]):
                found[f"{key.removeprefix(prefix)} of {node.title}"] = name
    return found


def _deciding_columns(expressions: Iterable[Signal], chunk: Chunk, row: int) -> Iterator[Node]:
    """Those that are read, less any that a minimum or a maximum passes over at this row."""
    seen, stack = set(), list[Node](expressions)[::-1]
    while stack:
        if id(node := stack.pop()) not in seen:
            seen.add(id(node))
            yield from [node] if node.column else ()
            rivals = node.inputs if node.form.startswith(("minimum(", "maximum(")) else ()
            chosen = [rival for rival in rivals if chunk[rival][row] == chunk[node][row]]
            stack.extend(reversed(chosen or node.inputs))


def _plain(signal: Signal, value: float) -> JsonValue:
    if isinstance(signal, Condition):
        return value > 0 if value else None
    if math.isinf(value):
        return str(value)
    return None if math.isnan(value) else value


def culprit(condition: Condition, chunk: Chunk, row: int) -> Condition:
    """The first part of an unnamed conjunction that is false at a row, or else the whole."""
    false = (part for part in condition.conjuncts if chunk[part][row] < 0)
    part = None if condition.name else next(false, None)
    return condition if part is None else culprit(part, chunk, row)


def curves(expressions: Iterable[Signal], trace: Trace) -> list[Curve]:
    """The plots that explain these expressions over a whole trace."""
    if not len(trace.times):
        return []
    chunk = Reader().read(trace)
    return [_curve(*entry, chunk) for entry in _subjects(expressions).values()]


def _curve(subject: Signal, against: list[Signal], chunk: Chunk) -> Curve:
    if isinstance(subject, Condition):
        return Curve(subject.title, "", chunk[number(subject)], logical=True)
    thresholds = sorted({float(chunk[other][0]) for other in against if _constant(other)})
    bounds = {other.title: chunk[other] for other in against if not _constant(other)}
    return Curve(subject.title, subject.unit, chunk[subject], False, thresholds, bounds)
