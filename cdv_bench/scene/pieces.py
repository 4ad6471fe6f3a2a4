"""A mesh cut into convex pieces, which are all that MuJoCo can collide with or measure.

A part of the mesh that is convex already is one piece. The rest is merged into flat convex
patches, and each becomes a prism behind its patch. A prism reaches to the opposite face where the
mesh surely is a solid, and is a thin sheet elsewhere. So the pieces cover the whole surface and
stray at most 4 mm from the solid, however the file's triangles are wound or joined.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats

Indices = NDArray[np.intp]

SHEET = 0.002  # m: the thickness of a patch with nothing known to be behind it
DEEPEST = 0.2  # m: more than anything sinks into a solid in one step
_FLAT = 0.001  # m: how far a patch may be from flat, and a part from convex
_WELD = 1e-6  # m: vertices this near are one
_NEEDLE = 5e-5  # m: a narrower patch has no hull in single precision; its neighbours cover it
_BEND = 0.9  # the cosine between two triangles below which they are not tried as one patch
_SMALL = 0.01  # m²: a patch below this stays a sheet, since finding its depth takes the most time
_ROOMY = 1.5  # m: a closed surface this wide in every direction may be a room, and is left hollow
_BLOCK = 256  # faces tried at once, so that most concave parts are found out by the first few


class Cut(NamedTuple):
    """The vertices of each piece, and the mesh's triangles by whether a solid is behind them."""

    pieces: list[Floats]
    backed: Floats
    sheets: Floats


def cut(triangles: Floats) -> Cut:
    """From an array of shape (triangles, 3 corners, 3), in metres."""
    vertices, faces = _welded(triangles)
    corners = vertices[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(normals, axis=1) / 2
    normals /= np.maximum(2 * areas, 1e-30)[:, None]
    joins = _joins(faces)
    parts = _parts(len(faces), joins[:, :2])
    solid = [_is_solid(faces[part], corners[part]) for part in parts]
    bounds = np.array([(corners[part].min((0, 1)), corners[part].max((0, 1))) for part in parts])
    cavities = bounds[~np.array(solid)]
    pieces: list[Floats] = []
    left, backed = np.ones(len(faces), dtype=bool), np.zeros(len(faces), dtype=bool)
    for part, is_solid, (low, high) in zip(parts, solid, bounds, strict=True):
        if not is_solid:
            continue
        backed[part] = True
        points = vertices[np.unique(faces[part])]
        is_hollow = ((cavities[:, 0] > low) & (cavities[:, 1] < high)).all(1).any()
        planes = part[areas[part] > _WELD**2]
        if not is_hollow and _is_block(points, corners[planes, 0], normals[planes]):
            pieces.append(points)
            left[part] = False
    depths = _Depths(corners, normals)
    is_sheet = np.zeros(len(faces), dtype=bool)
    for patch in _patches(vertices, faces, normals, areas, joins, left & (areas > _WELD**2)):
        outline, normal = vertices[patch.outline], normals[patch.faces[0]]
        if patch.area < _NEEDLE * np.ptp(outline, axis=0).max():
            continue
        is_deep = backed[patch.faces[0]] and patch.area > _SMALL
        depth = depths.behind(outline, normal) if is_deep else SHEET
        pieces.append(np.concatenate([outline, outline - depth * normal]))
        is_sheet[patch.faces] = depth == SHEET
    return Cut(pieces, corners[~is_sheet], corners[is_sheet])


def _welded(triangles: Floats) -> tuple[Floats, Indices]:
    """Shared vertices, and each face once: some exporters write it again for its back."""
    points = triangles.reshape(-1, 3)
    first, numbers = _distinct(np.rint(points / _WELD).astype(np.int64))
    faces = numbers.reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return points[first], faces[np.sort(_distinct(np.sort(faces, axis=1))[0])]


def _distinct(rows: NDArray[np.int64]) -> tuple[Indices, Indices]:
    """Where each distinct row first is, and each row's number among those."""
    packed = np.ascontiguousarray(rows).view(f"V{3 * rows.itemsize}").ravel()
    return np.unique(packed, return_index=True, return_inverse=True)[1:]


def _joins(faces: Indices) -> Indices:
    """For each edge that just two faces share, running opposite ways: the faces, then its ends."""
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) * len(starts) + np.maximum(starts, ends)
    order = keys.argsort(kind="stable")
    _, at, counts = np.unique(keys[order], return_index=True, return_counts=True)
    one, other = order[at[counts == 2]], order[at[counts == 2] + 1]
    joins = np.column_stack([one // 3, other // 3, starts[one], ends[one]])
    return joins[starts[one] == ends[other]]


def _parts(count: int, pairs: Indices) -> list[Indices]:
    """The faces of each connected part."""
    labels = np.arange(count)
    while len(apart := (ends := labels[pairs])[ends[:, 0] != ends[:, 1]]):
        labels[apart.max(axis=1)] = apart.min(axis=1)
        while ((above := labels[labels]) != labels).any():
            labels = above
    order = labels.argsort(kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _is_solid(faces: Indices, corners: Floats) -> bool:
    """Whether the faces close up, and look outwards."""
    if len(faces) < 4:
        return False
    following, base = np.roll(faces, -1, axis=1), faces.max() + 1
    there, back = np.sort(faces * base + following, None), np.sort(following * base + faces, None)
    return np.array_equal(there, back) and np.linalg.det(corners - corners[0, 0]).sum() > 1e-15


def _is_block(points: Floats, origins: Floats, normals: Floats) -> bool:
    """Whether a solid with these faces is convex, and too narrow to be a room."""
    is_narrow = False
    for start in range(0, len(normals), _BLOCK):
        block = slice(start, start + _BLOCK)
        heights = points @ normals[block].T - (origins[block] * normals[block]).sum(axis=1)
        if heights.max() > _FLAT:
            return False
        is_narrow |= heights.min(axis=0).max() > -_ROOMY
    return is_narrow


@dataclass(slots=True, eq=False)
class _Patch:
    """A convex polygon in the plane of its first face. Its `outline` runs anticlockwise."""

    faces: list[int]
    outline: list[int]
    area: float
    merged_into: "_Patch | None" = None

    def whole(self) -> "_Patch":
        patch = self
        while patch.merged_into:
            patch = patch.merged_into
        return patch


def _patches(
    vertices: Floats,
    faces: Indices,
    normals: Floats,
    areas: Floats,
    joins: Indices,
    kept: NDArray[np.bool_],
) -> Iterator[_Patch]:
    """Merges the kept faces across their longest edges first, which are mostly diagonals."""
    points, directions = vertices.tolist(), normals.tolist()
    patches = [
        _Patch([face], *own)
        for face, own in enumerate(zip(faces.tolist(), areas.tolist(), strict=True))
    ]
    is_level = (normals[joins[:, 0]] * normals[joins[:, 1]]).sum(axis=1) > _BEND
    joins = joins[is_level & kept[joins[:, :2]].all(axis=1)]
    lengths = np.linalg.norm(vertices[joins[:, 2]] - vertices[joins[:, 3]], axis=1)
    for one, other in joins[np.argsort(-lengths, kind="stable"), :2].tolist():
        large, small = patches[one].whole(), patches[other].whole()
        if large is small:
            continue
        if large.area < small.area:
            large, small = small, large
        first = large.faces[0]
        if outline := _united(large, small, points, faces[first, 0], directions[first]):
            large.faces += small.faces
            large.outline, large.area, small.merged_into = outline, large.area + small.area, large
    return (patches[face] for face in np.flatnonzero(kept) if not patches[face].merged_into)


def _united(
    large: _Patch, small: _Patch, points: list[list[float]], origin: int, normal: list[float]
) -> list[int] | None:
    """The outline of two patches together, if that is flat and convex.

    It is in plain Python because NumPy takes ten times as long over so few numbers."""
    (nx, ny, nz), (x, y, z) = normal, points[origin]
    level = nx * x + ny * y + nz * z
    for vertex in small.outline:
        x, y, z = points[vertex]
        if abs(nx * x + ny * y + nz * z - level) > _FLAT:
            return None
    edges = {*pairwise(large.outline + large.outline[:1])}
    edges.update(pairwise(small.outline + small.outline[:1]))
    following = {start: end for start, end in edges if (end, start) not in edges}
    outline = [min(following, default=0)]
    for _ in range(len(following) - 1):
        outline.append(following[outline[-1]])
    if len(outline) < 3 or len(set(outline)) < len(following):
        return None
    for corner in set(large.outline).intersection(small.outline, outline):
        before = outline[outline.index(corner) - 1]
        (ax, ay, az), (x, y, z) = points[before], points[corner]
        bx, by, bz = points[following[corner]]
        ax, ay, az, bx, by, bz = x - ax, y - ay, z - az, bx - x, by - y, bz - z
        turn = nx * (ay * bz - az * by) + ny * (az * bx - ax * bz) + nz * (ax * by - ay * bx)
        # The angle is what counts: rounding bends a straight edge by less than this many radians.
        if turn < -1e-4 * abs(ax * bx + ay * by + az * bz):
            return None
    return outline


class _Depths:
    """How far a patch can be extruded backwards before it meets another triangle."""

    def __init__(self, corners: Floats, normals: Floats) -> None:
        self._corners, self._normals = corners, normals
        self._lows, self._highs = corners.min(axis=1).T.copy(), corners.max(axis=1).T.copy()

    def behind(self, outline: Floats, normal: Floats) -> float:
        reach = np.concatenate([outline, outline - _ROOMY * normal])
        low, high = reach.min(axis=0)[:, None], reach.max(axis=0)[:, None]
        (at,) = ((self._lows <= high + _FLAT) & (self._highs >= low - _FLAT)).all(axis=0).nonzero()
        farthest = ((outline[0] - self._corners[at]) @ normal).max(axis=1)
        # The patch's own triangles are passed over, but not the back of a plate that is as thin.
        near = self._corners[at[farthest > np.where(self._normals[at] @ normal > 0, 2, -2) * _FLAT]]
        sides = np.cross(normal, np.roll(outline, -1, axis=0) - outline)
        sides /= np.maximum(np.linalg.norm(sides, axis=1), 1e-30)[:, None]
        # The sides are drawn in a little, so that the faces which merely border it do not count.
        inside = near @ sides.T - (sides * outline).sum(axis=1) - _NEEDLE
        crossing = (inside.max(axis=1) > 0).all(axis=1)
        depths = (outline[0] - near[crossing]) @ normal
        # A slanted triangle counts by its nearest corner, which errs towards a thinner prism.
        depth = depths.min(initial=np.inf)
        return SHEET if depth >= _ROOMY else float(np.clip(depth, SHEET, DEEPEST))
