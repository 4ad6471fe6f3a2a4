"""A point or a cross as a grid: half of its axes run down, and the others across."""

from itertools import groupby, product
from math import log1p, prod
from typing import NamedTuple

from cdv_bench.report.tally import PointTally
from cdv_bench.report.wording import counted

_MOST_COLUMNS = 16  # as many as fit across a page


class Square(NamedTuple):
    """`kind` is hit, hole, ignore or illegal. `share` is how hot it is, from 0 to 1."""

    kind: str
    text: str
    hint: str
    share: float = 0.0


class HeatMap(NamedTuple):
    """`headings` has, for each axis that runs across, its labels and the columns each spans."""

    down: list[str]
    headings: dict[str, list[tuple[str, int]]]
    rows: list[tuple[tuple[str, ...], list[Square]]]


def heat_map(point: PointTally) -> HeatMap:
    names, axes = list(point.info.axes), list(point.info.axes.values())
    fitting = (i for i in range(len(axes) + 1) if prod(map(len, axes[i:])) <= _MOST_COLUMNS)
    split = max(next(fitting), len(axes) // 2)
    columns, most = list(product(*axes[split:])), max(point.hits.values(), default=1)
    headings = {name: _spans(columns, depth) for depth, name in enumerate(names[split:])}
    rows = [
        (labels, [_square(point, "/".join(labels + column), most) for column in columns])
        for labels in product(*axes[:split])
    ]
    return HeatMap(names[:split], headings, rows)


def _spans(columns: list[tuple[str, ...]], depth: int) -> list[tuple[str, int]]:
    groups = groupby(columns, lambda labels: labels[: depth + 1])
    return [(labels[-1], len(list(group))) for labels, group in groups]


def _square(point: PointTally, name: str, most: int) -> Square:
    info, hits = point.info, point.hits[name]
    if name in info.illegal:
        return Square("illegal", "illegal", f"{name} is illegal: {info.illegal[name]}")
    if name in info.ignored:
        return Square("ignore", "–", f"{name} is left out: {info.ignored[name]}")
    kind = "hit" if name in point.closed_at else "hole"
    return Square(kind, str(hits), f"{name}: {counted(hits, 'test')}", log1p(hits) / log1p(most))
