"""A mesh with few enough triangles for a page, which keeps its hollows and its gaps."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.scene.meshes import Surface

# Cells along each side of its box. The first changes nothing that shows; the last leaves 8 points.
_GRIDS = (1024, 32, 20, 16, 13, 11, 9, 7, 6, 5, 4, 3, 2)


@lru_cache(maxsize=256)  # every replay of a campaign draws the same meshes
def simplified(surface: Surface, most: int) -> tuple[Floats, NDArray[np.intp]]:
    """Points, and about `most` triangles of them at most. Corners in a grid's cell become one."""
    corners = surface.triangles.reshape(-1, 3)
    shares = (corners - corners.min(axis=0)) / np.maximum(np.ptp(corners, axis=0), 1e-9)
    for cells in _GRIDS:
        places = np.minimum(shares * cells, cells - 1).astype(np.int64)
        merged = np.unique(places @ (cells**2, cells, 1), return_inverse=True)[1]
        faces = np.sort(merged.reshape(-1, 3), axis=1)
        faces = np.unique(faces[(np.diff(faces, axis=1) > 0).all(axis=1)], axis=0)
        if len(faces) <= most:
            break
    sums = np.column_stack([np.bincount(merged, weights=axis) for axis in corners.T])
    return sums / np.bincount(merged)[:, None], faces
