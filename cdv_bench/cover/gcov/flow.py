"""From a function's few counters to the lines and branches that it ran."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cdv_bench.cover.gcov.records import Edge, Function

Place = tuple[str, int]  # a file and a line

_ENTRY, _EXIT = 0, 1


class Flow:
    """`lines` has the edges into each line's blocks, and `branches` the ways out of them.

    `files` gives the path of each file that is measured, by its name in the notes. `handlers` are
    the lines that only an exception reaches.

    Unlike gcov, it takes no exception for a branch, since nearly every call in C++ could throw.
    Nor does it count the choices in the clean-up that the compiler adds to an ordinary line.
    """

    def __init__(self, function: Function, files: Mapping[str, str]) -> None:
        edges = function.edges()
        self._size = len(edges)
        self._counted = [index for index, edge in enumerate(edges) if edge.is_counted]
        self._steps = list(_solution(edges))
        entries, ways = defaultdict(list), _ways_out(edges)
        for index, edge in enumerate(edges):
            entries[edge.target].append(index)
        ordinary = _reachable(edges, ways)
        runs = [
            (block, files[name], lines)
            for block, places in sorted(function.places.items())
            for name, lines in places
            if name in files and lines
        ]
        self.lines: dict[Place, list[int]] = {}
        for block, file, lines in runs:
            for line in lines:
                self.lines.setdefault((file, line), []).extend(entries[block])
        self.handlers = self.lines.keys() - {
            (file, line) for block, file, lines in runs if block in ordinary for line in lines
        }
        self.branches: dict[Place, list[int]] = {}
        for block, file, lines in runs:
            place = file, max(lines)
            if len(ways[block]) > 1 and (block in ordinary or place in self.handlers):
                known = self.branches.setdefault(place, [])
                known += [way for way in ways[block] if way not in known]

    def counts(self, counters: bytes) -> list[int]:
        """How often each edge was taken."""
        counts = [0] * self._size
        for index, count in zip(self._counted, array("q", counters), strict=False):
            counts[index] = count
        count_of = counts.__getitem__
        for index, opposite, alongside in self._steps:
            counts[index] = sum(map(count_of, opposite)) - sum(map(count_of, alongside))
        return counts


def _solution(edges: Sequence[Edge]) -> Iterator[tuple[int, list[int], list[int]]]:
    """Each edge with no counter, as the sum of some edges before it less the sum of others.

    What enters a block leaves it, and what leaves the function entered it. Those edges make a
    tree, so there is always a block with only one of them left.
    """
    ends = [(edge.source, _ENTRY if edge.target == _EXIT else edge.target) for edge in edges]
    leaving, entering, unknown = defaultdict(list), defaultdict(list), defaultdict(set)
    for index, (source, target) in enumerate(ends):
        leaving[source].append(index)
        entering[target].append(index)
        if not edges[index].is_counted:
            unknown[source].add(index)
            unknown[target].add(index)
    leaves = [block for block, indices in unknown.items() if len(indices) == 1]
    for block in leaves:
        if not unknown[block]:
            continue
        index = unknown[block].pop()
        source, target = ends[index]
        same, opposite = (leaving, entering) if source == block else (entering, leaving)
        yield index, opposite[block], [other for other in same[block] if other != index]
        neighbour = target if source == block else source
        unknown[neighbour].discard(index)
        if len(unknown[neighbour]) == 1:
            leaves.append(neighbour)


def _ways_out(edges: Sequence[Edge]) -> dict[int, list[int]]:
    """Each block's edges in gcov's order, less those by which a call throws or never returns."""
    calls = {edge.source for edge in edges if edge.is_fake and edge.source != _ENTRY}
    ways = defaultdict(list)
    for index, edge in sorted(enumerate(edges), key=lambda pair: pair[1].target):
        if not edge.is_fake and (edge.falls_through or edge.source not in calls):
            ways[edge.source].append(index)
    return ways


def _reachable(edges: Sequence[Edge], ways: Mapping[int, list[int]]) -> set[int]:
    reached, pending = {_ENTRY}, [_ENTRY]
    while pending:
        new = {edges[way].target for way in ways[pending.pop()]} - reached
        reached |= new
        pending += new
    return reached
