"""Rays and distances by brute force over triangles, sharing no code with the bench."""

import numpy as np


def ray_lengths(triangles, origin, directions):
    """To the first triangle along each direction, by Möller and Trumbore's method."""
    first, second = triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
    offset = np.asarray(origin) - triangles[:, 0]
    normals, across, along = (
        np.cross(first, second),
        np.cross(second, offset),
        np.cross(offset, first),
    )
    with np.errstate(all="ignore"):
        scale = -1 / (directions @ normals.T)
        u, v = directions @ across.T * scale, directions @ along.T * scale
        lengths = (offset * normals).sum(axis=1) * scale
        is_hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (lengths >= 0)
    return np.where(is_hit, lengths, np.inf).min(axis=1)


def distance(triangles, point):
    """From a point to the nearest edge, or to a face that it lies over."""
    edges, offsets = np.roll(triangles, -1, axis=1) - triangles, np.asarray(point) - triangles
    normals = np.cross(edges[:, 0], edges[:, 1])
    with np.errstate(all="ignore"):
        shares = np.clip((offsets * edges).sum(axis=2) / (edges * edges).sum(axis=2), 0, 1)
        to_edges = np.linalg.norm(offsets - shares[..., None] * edges, axis=2)
        is_over = ((np.cross(edges, offsets) * normals[:, None]).sum(axis=2) > 0).all(axis=1)
        to_faces = np.abs((offsets[:, 0] * normals).sum(axis=1)) / np.linalg.norm(normals, axis=1)
    return min(np.nanmin(to_edges), to_faces[is_over].min(initial=np.inf))


def is_inside(triangles, point):
    """Whether closed, outward surfaces wind round the point, by their solid angles."""
    arms = triangles - point
    a, b, c = np.moveaxis(arms / np.linalg.norm(arms, axis=2, keepdims=True), 1, 0)
    below = 1 + (a * b).sum(axis=1) + (b * c).sum(axis=1) + (c * a).sum(axis=1)
    return np.arctan2((a * np.cross(b, c)).sum(axis=1), below).sum() > np.pi
