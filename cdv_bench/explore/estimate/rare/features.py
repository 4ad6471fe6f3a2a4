"""What can be told of many points' tests at once, without making them.

It is approximate: rules of order are ignored, and agents are not run. It only shapes the proposal,
so a mistake here costs efficiency and brings no bias.
"""

from collections import defaultdict
from collections.abc import Iterator
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate.population import Site
from cdv_bench.explore.estimate.rare.coordinates import Coordinates, Slot

_Mask = NDArray[np.bool_]
_MOST_FLAGS = 64  # for the classes of one choice, or for all of a sequence's positions together


class Features:
    def __init__(self, coordinates: Coordinates) -> None:
        self._coordinates = coordinates
        positions, calls = coordinates.positions, coordinates.population.alphabet.calls
        listed = [test.actions for test in coordinates.listed]
        sources = [[text] for text in positions.texts] if positions else listed
        templates = [[calls[text].action.template for text in texts] for texts in sources]
        # How often each class, of a position or of the listed tests, brings each action.
        self._brings = {
            template: np.array([row.count(template) for row in templates])
            for template in dict.fromkeys(template for row in templates for template in row)
        }

    def of(self, points: Floats) -> Floats:
        """A row for each point, with entries of about unit size."""
        return np.column_stack([np.zeros(len(points)), *self._entries(points)])

    def legal(self, points: Floats, columns: set[int]) -> _Mask:
        """Whether each point meets the constraints that read any of these columns."""
        coordinates, random = self._coordinates, Random(0)
        legal, counts = np.ones(len(points), bool), self._counts(points)
        positions = coordinates.positions
        if positions and positions.grammar.is_constrained and columns & {*positions.tied_columns}:
            legal[:] = [positions.actions(row, random) is not None for row in points.tolist()]
        whole = coordinates.blocks[Site("test")].slots
        for site, block in coordinates.blocks.items():
            if columns.isdisjoint(block.tied_columns):
                continue
            read = {name for constraint in block.draws.constraints for name in constraint.names}
            outer = [name for name in whole if name in read and name in block.context]
            for at in np.flatnonzero(legal & self._present(site, points, counts)):
                row = points[at].tolist()
                context = {**block.context, **{name: whole[name].value(row) for name in outer}}
                legal[at] = block.allows(block.tied_values(row, random), context)
        return legal

    def _entries(self, points: Floats) -> Iterator[Floats]:
        coordinates, counts = self._coordinates, self._counts(points)
        yield from counts.values()
        if coordinates.alternative is not None:
            yield from _flags(
                points[:, coordinates.alternative], coordinates.alternative, coordinates
            )
        if positions := coordinates.positions:
            chosen = self._sequences(points)
            yield (chosen >= 0).sum(axis=1) / 2
            if len(self._brings) < len(positions.texts) <= _MOST_FLAGS:
                yield from ((chosen == at).sum(axis=1) for at in range(len(positions.texts)))
            if len(positions.texts) * len(positions.columns) <= _MOST_FLAGS:
                for at in range(len(positions.texts)):
                    yield from (chosen == at).T
        repeated: dict[tuple[str, str, int], list[tuple[Floats, _Mask]]] = defaultdict(list)
        for site, block in coordinates.blocks.items():
            present = self._present(site, points, counts)
            for name, slot in block.slots.items():
                for number, entry in enumerate(self._of_slot(slot, points)):
                    yield entry * present
                    if site.kind == "step":
                        repeated[site.template, name, number].append((entry, present))
        # A margin often follows the worst of an action's times, or their sum.
        for times in (times for times in repeated.values() if len(times) > 1):
            entries, present = map(np.array, zip(*times, strict=True))
            yield (entries * present).sum(axis=0) / 2
            yield np.where(present, entries, -2).max(axis=0)
            yield np.where(present, entries, 2).min(axis=0)

    def _of_slot(self, slot: Slot, points: Floats) -> Iterator[Floats]:
        held = points[:, slot.column]
        if not slot.options:
            yield held
            yield 4 * ndtr(held) - 2  # a uniform draw's own value, which a score stretches
            return
        yield from _flags(held, slot.column, self._coordinates)
        if len(slot.options) > 2:
            yield 4 * held / len(slot.options) - 2
        for at, inner in enumerate(slot.options):
            if isinstance(inner, Slot):
                yield from (entry * (held == at) for entry in self._of_slot(inner, points))

    def _sequences(self, points: Floats) -> NDArray[np.int_]:
        """The class at each position, or -1 beyond the end."""
        positions = self._coordinates.positions
        assert positions
        lengths = np.array([positions.length.value(point) for point in points])
        within = np.arange(len(positions.columns)) < lengths[:, None]
        return np.where(within, points[:, positions.columns], -1).astype(int)

    def _counts(self, points: Floats) -> dict[str, Floats]:
        """How often each action comes. It is empty if agents choose the actions."""
        column = self._coordinates.alternative
        if self._coordinates.positions:
            chosen = self._sequences(points)
        else:
            listed = np.zeros((len(points), 1)) if column is None else points[:, [column]]
            chosen = listed.astype(int)
        return {
            template: (brings[chosen] * (chosen >= 0)).sum(axis=1)
            for template, brings in self._brings.items()
        }

    def _present(self, site: Site, points: Floats, counts: dict[str, Floats]) -> _Mask:
        if site.template in counts:
            return counts[site.template] >= site.number
        if site.kind == "beliefs" and (column := self._coordinates.alternative) is not None:
            return points[:, column] == site.number
        return np.ones(len(points), bool)


def _flags(held: Floats, column: int, coordinates: Coordinates) -> Iterator[Floats]:
    shares = coordinates.classes[column]
    if shares is not None and len(shares) <= _MOST_FLAGS:
        # Of two classes, one flag says it all.
        yield from (2.0 * (held == at) for at in range(len(shares) <= 2, len(shares)))
