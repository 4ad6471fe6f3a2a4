"""Where a scatter plot's marks go. It is drawn as SVG, since a page may hold dozens."""

from collections.abc import Callable, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from cdv_bench.report.blocks import Scatter

LEFT, RIGHT, TOP, BOTTOM = 58, 345, 10, 190  # the plot's frame, in a picture of 360 by 215
_INSET = 7  # keeps marks off the frame
_MOST_TICKS = 6
_LABEL_LETTERS = 44  # as many as fit side by side under a plot


class Layout(NamedTuple):
    """In the picture's units. Ticks are (place, label), and `zero` the height of no margin."""

    passed: list[tuple[float, float]]
    failed: list[tuple[float, float]]
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]
    zero: float | None
    frame: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)


def lay_out_scatter(scatter: Scatter) -> Layout:
    values, margins = zip(*scatter.points, strict=True)
    height, up = _axis(margins, BOTTOM - _INSET, TOP + _INSET)
    if any(isinstance(value, str | bool) for value in values):
        places, across = _classes([str(value) for value in values])
    else:
        place, across = _axis(values, LEFT + _INSET, RIGHT - _INSET)
        places = [place(value) for value in values]
    marks = [(x, height(margin), margin < 0) for x, margin in zip(places, margins, strict=True)]
    return Layout(
        [(x, y) for x, y, failed in marks if not failed],
        [(x, y) for x, y, failed in marks if failed],
        across,
        up,
        height(0) if min(margins) <= 0 <= max(margins) else None,
    )


def _axis(
    values: Sequence[float], start: float, end: float
) -> tuple[Callable[[float], float], list[tuple[float, str]]]:
    """The place of a value, and ticks at round numbers."""
    low, high = min(values), max(values)
    span = high - low or 1

    def place(value: float) -> float:
        return round(start + (value - low) / span * (end - start), 1)

    power = 10.0 ** floor(log10(span / _MOST_TICKS))
    step = next(power * n for n in (1, 2, 5, 10, 20) if span / (power * n) < _MOST_TICKS)
    if all(isinstance(value, int) for value in values):
        step = max(step, 1)
    ticks = [n * step for n in range(ceil(low / step), floor(high / step) + 1)]
    return place, [(place(tick), f"{tick:.6g}") for tick in ticks]


def _classes(names: Sequence[str]) -> tuple[list[float], list[tuple[float, str]]]:
    """A column for each name. Marks are spread across it, or equal margins would hide."""
    distinct = sorted(set(names))
    width, letters = (RIGHT - LEFT) / len(distinct), max(_LABEL_LETTERS // len(distinct), 2)
    middles = {name: LEFT + (at + 0.5) * width for at, name in enumerate(distinct)}
    # Steps of the golden ratio fill a width evenly, however many there are.
    spread = (0.6 * width * (at * 0.618034 % 1 - 0.5) for at in range(len(names)))
    labels = [(x, n if len(n) <= letters else f"{n[: letters - 1]}…") for n, x in middles.items()]
    return [round(middles[name] + next(spread), 1) for name in names], labels
