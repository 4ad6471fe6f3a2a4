"""The shortest way between two cells of a grid, by a wave that spreads from one of them."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.bool_]
Cell = tuple[int, int]  # row and column


def shortest(is_open: Cells, start: Cell, goal: Cell) -> list[Cell] | None:
    """Open cells from start to goal, each beside the last; None if there are no such cells.

    Among equally short ways, it keeps to the straight line as far as it can.
    """
    width = is_open.shape[1] + 1
    # Neighbours are one wave apart, so a wave's number modulo three tells which way is back.
    thirds, at = [0, 0, 0], start[0] * width + start[1]
    wanted = 1 << at
    for number, wave in enumerate(_waves(is_open, goal)):
        thirds[number % 3] |= wave
        if wave & wanted:
            break
    else:
        return None
    tables = [third.to_bytes((len(is_open) + 1) * width // 8 + 1, "little") for third in thirds]
    cells = [start]
    for back in range(number - 1, -1, -1):
        table, rows, columns = tables[back % 3], goal[0] - cells[-1][0], goal[1] - cells[-1][1]
        up, right = width if rows > 0 else -width, 1 if columns > 0 else -1
        for move in (
            (up, right, -right, -up) if abs(rows) > abs(columns) else (right, up, -up, -right)
        ):
            if (to := at + move) >= 0 and table[to >> 3] >> (to & 7) & 1:
                break
        cells.append(divmod(at := to, width))
    return cells


def reachable(is_open: Cells, start: Cell) -> Cells:
    """The open cells to which there is a way from this one."""
    seen, (rows, columns) = 0, is_open.shape
    for wave in _waves(is_open, start):
        seen |= wave
    size = rows * (columns + 1)
    packed = np.frombuffer(seen.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").reshape(rows, -1)[:, :-1] > 0


def _waves(is_open: Cells, source: Cell) -> Iterator[int]:
    """The cells at each distance, as the bits of an integer: a shift then moves all of them at
    once. A closed column keeps the rows apart."""
    padded = np.zeros((len(is_open), width := is_open.shape[1] + 1), dtype=bool)
    padded[:, :-1] = is_open
    unseen = int.from_bytes(np.packbits(padded, bitorder="little").tobytes(), "little")
    wave = 1 << source[0] * width + source[1] & unseen
    while wave:
        yield wave
        unseen ^= wave
        wave = (wave << 1 | wave >> 1 | wave << width | wave >> width) & unseen
