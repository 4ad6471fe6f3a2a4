"""Lays a state machine out as a column of states, with its transitions in lanes beside it.

A transition to a later state runs down the right, and one that goes back runs up the left. Each
end of a transition has a row of its own, so no two labels can overlap whatever the machine.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdv_bench.cover.states import MachineCoverage, Transition

_CHARACTER, _ROW, _GAP, _LANE, _PADDING = 7.5, 18, 14, 12, 12  # pixels


class Box(NamedTuple):
    state: str
    top: float
    height: float
    entered: bool


class Arrow(NamedTuple):
    """`side` is 1 on the right and -1 on the left. x is measured from the column's middle."""

    transition: Transition
    taken: bool
    side: int
    leaves_y: float
    lane_x: float
    arrives_y: float


@dataclass(frozen=True)
class Diagram:
    boxes: list[Box]
    arrows: list[Arrow]
    half_width: float

    @property
    def view(self) -> tuple[float, float, float, float]:
        """Left, top, width and height."""
        edges = [-self.half_width, self.half_width, *(arrow.lane_x for arrow in self.arrows)]
        height = self.boxes[-1].top + self.boxes[-1].height
        return min(edges) - 4, -4, max(edges) - min(edges) + 8, height + 8


def lay_out(machine: MachineCoverage) -> Diagram:
    """States stand in the order that they were declared, and the machine's outcomes last."""
    declared, taken = machine.transitions, machine.taken
    states = dict.fromkeys([machine.initial, *machine.states, *(edge[2] for edge in declared)])
    rank = {state: index for index, state in enumerate(states)}
    by_span = sorted(declared, key=lambda edge: abs(rank[edge[2]] - rank[edge[0]]))
    sides = {
        1: [edge for edge in by_span if rank[edge[2]] > rank[edge[0]]],
        -1: [edge for edge in by_span if rank[edge[2]] <= rank[edge[0]]],
    }
    entered = {*machine.entered, *(target for _, _, target in taken)}
    boxes = {box.state: box for box in _stack(states, sides.values(), entered)}
    half_width = max(map(len, states)) * _CHARACTER / 2 + _PADDING
    arrows = [
        arrow
        for side, transitions in sides.items()
        for arrow in _route(transitions, taken, side, boxes, half_width)
    ]
    return Diagram(list(boxes.values()), arrows, half_width)


def _ends(state: str, transitions: Sequence[Transition]) -> list[tuple[str, Transition]]:
    """From top to bottom. The longest leaves first, so that it passes over the others."""
    arriving = [("in", edge) for edge in transitions if edge[2] == state]
    return arriving + [("out", edge) for edge in reversed(transitions) if edge[0] == state]


def _stack(
    states: Collection[str], sides: Collection[Sequence[Transition]], entered: Collection[str]
) -> Iterator[Box]:
    top = 0
    for state in states:
        height = max(len(_ends(state, side)) for side in sides) * _ROW + _PADDING
        yield Box(state, top, height, state in entered)
        top += height + _GAP


def _route(
    transitions: Sequence[Transition],
    taken: Collection[Transition],
    side: int,
    boxes: dict[str, Box],
    half_width: float,
) -> Iterator[Arrow]:
    rows = {
        end: box.top + (_PADDING + _ROW) / 2 + row * _ROW
        for box in boxes.values()
        for row, end in enumerate(_ends(box.state, transitions))
    }
    longest = max((len(outcome) for _, outcome, _ in transitions), default=0)
    first_lane = half_width + longest * _CHARACTER + 2 * _PADDING
    lanes: list[list[Sequence[float]]] = [[] for _ in transitions]
    for transition in transitions:
        leaves, arrives = rows["out", transition], rows["in", transition]
        lane = first_lane + _claim(lanes, *sorted((leaves, arrives))) * _LANE
        yield Arrow(transition, transition in taken, side, leaves, side * lane, arrives)


def _claim(lanes: list[list[Sequence[float]]], top: float, bottom: float) -> int:
    """Take the innermost lane that is free from top to bottom."""
    free = (all(end < top or bottom < start for start, end in lane) for lane in lanes)
    index = list(free).index(True)
    lanes[index].append((top, bottom))
    return index
