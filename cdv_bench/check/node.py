"""What signals and conditions share: a node of an expression, and the two ways to compute it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from hashlib import blake2b
from numbers import Real
from types import CodeType
from typing import Any, Self

from cdv_bench.check.needs import Needs
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.core.trace import Floats

RowFunction = Callable[[Sequence[float]], float]
_LABEL_LENGTH = 160  # a label repeats shared parts, so it could grow exponentially
_LONGEST_SECONDS = 1e9  # in nanoseconds, added to a time, it still fits 64 bits


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation on other nodes.

    `form` spells it, with `{}` for each input, and with the inputs it identifies the computation.
    `over_chunk(chunk, memory, *arrays)` computes it for many samples. `over_row(*values)` does for
    one, if it needs no memory; a node that reads a `column` gets that column's value.
    """

    form: str
    inputs: tuple["Node", ...]
    over_chunk: Callable[..., Floats]
    over_row: Callable[..., float] | None = None
    column: str | None = None
    own_needs: Needs | None = None
    name: str = ""
    unit: str = ""
    identity: object = None
    where: Where = field(default_factory=caller)

    def named(self, name: str, unit: str | None = None) -> Self:
        """The same expression, under the name that failures and plots show."""
        return replace(self, name=name, unit=self.unit if unit is None else unit)

    @cached_property
    def key(self) -> str:
        """Equal for equal computations, so that a chunk does each once."""
        parts = (self.form, self.identity, [node.key for node in self.inputs])
        return blake2b(repr(parts).encode(), digest_size=12).hexdigest()

    @cached_property
    def label(self) -> str:
        if self.name or not self.inputs:
            return self.name or self.form
        text = self.form.format(*(node.label for node in self.inputs))
        return text if len(text) <= _LABEL_LENGTH else text[:_LABEL_LENGTH] + "…"

    @property
    def title(self) -> str:
        """The label, without brackets around the whole."""
        bracketed = self.form[0] == "(" and not self.name
        return self.label[1:].removesuffix(")") if bracketed else self.label

    def __repr__(self) -> str:
        return self.title

    def __bool__(self) -> bool:
        advice = (
            "use & | ~ with brackets in place of and, or, not, and x.between(a, b) for a < x < b"
        )
        raise InputError(f"'{self}' has no value until a test runs: {advice}", caller())

    @cached_property
    def needs(self) -> Needs:
        return Needs.union(node.own_needs for node in self.walk() if node.own_needs)

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, each once, from left to right."""
        seen, stack = set(), list[Node]([self])
        while stack:
            if id(node := stack.pop()) not in seen:
                seen.add(id(node))
                yield node
                stack.extend(reversed(node.inputs))

    def row_function(self, index: Mapping[str, int]) -> RowFunction:
        """Compiled to one assignment for each node: nested closures cost three times as much."""
        names: dict[str, str] = {}  # of each node's value, by its key
        lines: list[str] = []
        scope: dict[str, Any] = {}

        def value(node: Node) -> str:
            if node.key not in names:
                apply = node._row_operation(index)
                given = [value(part) for part in node.inputs]
                given = [f"row[{index[node.column]}]"] if node.column else given
                name = names[node.key] = f"v{len(names)}"
                if not given:
                    scope[name] = apply()
                elif node.column and apply is float:
                    names[node.key] = given[0]
                else:
                    scope[f"f{name}"] = apply
                    lines.append(f"{name} = f{name}({', '.join(given)}); ")
            return names[node.key]

        result = value(self)
        exec(_compiled(f"def read(row): {''.join(lines)}return {result}"), scope)
        return scope["read"]

    def _row_operation(self, index: Mapping[str, int]) -> Callable[..., float]:
        if self.over_row is None:
            cause = f"'{self}' depends on events or on earlier samples, so it cannot be read here"
            advice = "use a joint, a frame or a signal(...), which have a present value"
            raise InputError(f"{cause}; {advice}", self.where)
        if self.column is not None and self.column not in index:
            raise unknown("signal", self.column, index, self.where)
        return self.over_row


@lru_cache(1024)  # an action may build the same expression afresh each time
def _compiled(source: str) -> CodeType:
    return compile(source, __file__, "exec")


def pointwise(function: Callable[..., Floats]) -> Callable[..., Floats]:
    """A function of arrays as a node's `over_chunk`."""
    return lambda chunk, memory, *arrays: function(*arrays)


def duration(seconds: float, what: str, least: float = 0.0) -> int:
    """A user's time span in nanoseconds."""
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if not (is_number and least <= seconds <= _LONGEST_SECONDS):
        cause = f"{what} must be from {least:g} to {_LONGEST_SECONDS:g} seconds, not {seconds!r}"
        raise InputError(cause, caller())
    return nanos(seconds)
