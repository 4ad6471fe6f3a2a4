"""The solids by which a link is measured, which are not always those with which it collides."""

from collections.abc import Sequence
from math import cos, pi

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.scene.model import Link, Shape

# m: a shape no wider than this is a dot or a line, which files hold to satisfy some tool.
_PLACEHOLDER_WIDTH = 0.0025
# A polygon of this many sides around a circle reaches 0.5% beyond it.
_SIDES = 32
_ANGLES = np.arange(_SIDES) * 2 * pi / _SIDES
_RING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], axis=1) / cos(pi / _SIDES)
_UP = np.array([0.0, 0.0, 1.0])


def stand_ins(link: Link) -> Sequence[Shape]:
    """The visuals of a link that has no usable collision shape. They may not be readable."""
    return () if any(map(is_usable, link.collisions)) else link.visuals


def measured(link: Link) -> list[Shape]:
    """The link's collision shapes, then its `stand_ins`. Refuses one that cannot be read."""
    try:
        return [*link.collisions, *(shape for shape in stand_ins(link) if shape.corners.size)]
    except InputError as error:
        cause = f"{link.name} has no usable collision shape, and cannot be measured: {error}"
        raise InputError(cause, link.where) from None


def is_usable(shape: Shape) -> bool:
    """Whether it is more than a placeholder."""
    corners = shape.corners @ shape.pose.rotation
    return shape.kind == "plane" or np.sort(np.ptp(corners, axis=0))[1] > _PLACEHOLDER_WIDTH


def outline(shape: Shape) -> tuple[Floats, float]:
    """Points in the link's frame, and a radius: the hull of those balls holds the shape.

    It is exact but for a cylinder (0.5% of its radius more) and an ellipsoid (1% more).
    """
    radius = 0.0
    if shape.kind == "sphere":
        points, radius = np.zeros((1, 3)), shape.size[0]
    elif shape.kind == "capsule":
        points, radius = np.array([_UP, -_UP]) * shape.size[1] / 2, shape.size[0]
    elif shape.kind == "cylinder":
        rim, half = _RING * shape.size[0], _UP * shape.size[1] / 2
        points = np.concatenate([rim + half, rim - half])
    elif shape.kind == "ellipsoid":
        meridian = _RING[_RING[:, 0] > -1e-9]
        points = np.concatenate([_RING * out + _UP * up for out, up, _ in meridian]) * shape.size
    else:
        return shape.corners, 0.0
    return points @ shape.pose.rotation.T + shape.pose[:3], radius
