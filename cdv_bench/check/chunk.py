"""A piece of a trace under evaluation, in which each expression is computed once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Event, Floats, Trace

Memory = dict[str, Any]

# Longer arrays leave the processor's cache, and each new one costs fresh pages from the system.
_BLOCK_SAMPLES = 12_000


class Expression(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def inputs(self) -> Sequence["Expression"]: ...

    @property
    def over_chunk(self) -> Callable[..., Floats]: ...


@dataclass(frozen=True)
class Chunk(Trace):
    """A non-empty trace chunk with what its expressions remember of the earlier ones.

    An expression with a memory must be asked for in every chunk of a trace, or it misses some.
    """

    memories: defaultdict[str, Memory] = field(default_factory=lambda: defaultdict(dict))
    _computed: dict[str, Floats] = field(default_factory=dict)

    def __getitem__(self, expression: Expression) -> Floats:
        """A signal's values, or a condition's margins. They are shared: do not write to them."""
        if expression.key not in self._computed:
            with np.errstate(all="ignore"):
                self._compute(expression)
        return self._computed[expression.key]

    def _compute(self, expression: Expression) -> Floats:
        key = expression.key
        if key not in self._computed:
            inputs = map(self._compute, expression.inputs)
            self._computed[key] = expression.over_chunk(self, self.memories[key], *inputs)
        return self._computed[key]

    @cached_property
    def sample_of_event(self) -> NDArray[np.intp]:
        return np.minimum(self.event_rows(), len(self.times) - 1)

    @cached_property
    def events_by_name(self) -> dict[str, list[tuple[int, Event]]]:
        """Each event with the sample that it belongs to."""
        named: dict[str, list[tuple[int, Event]]] = {}
        for row, event in zip(self.sample_of_event.tolist(), self.events, strict=True):
            named.setdefault(event.name, []).append((row, event))
        return named

    @cached_property
    def period(self) -> int:
        """The time between samples if it is constant, or else 0."""
        gaps = self.times[1:] - self.times[:-1]
        return int(gaps[0]) if len(gaps) and gaps.min() == gaps.max() else 0


class Reader:
    """Turns the successive pieces of one trace into chunks that share a memory."""

    def __init__(self) -> None:
        self._memories: defaultdict[str, Memory] = defaultdict(dict)

    def read(self, piece: Trace) -> Chunk:
        """A piece that is a chunk already is left alone, so that its readers share the work."""
        if isinstance(piece, Chunk):
            return piece
        return Chunk(piece.times, piece.signals, piece.events, self._memories, labels=piece.labels)

    def blocks(self, piece: Trace) -> Iterator[Chunk]:
        """As `read`, but a long piece comes as several chunks, and an empty one as none."""
        if len(piece.times) > _BLOCK_SAMPLES:
            yield from map(self.read, piece.chunks(_BLOCK_SAMPLES))
        elif len(piece.times):
            yield self.read(piece)
