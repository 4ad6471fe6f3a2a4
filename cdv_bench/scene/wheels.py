"""Telling a wheeled robot from an arm, and measuring its wheels."""

from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.scene.model import Model
from cdv_bench.scene.pose import ORIGIN, Pose

_CLEARANCE = 0.01  # m: a wheel comes at least this near to the robot's lowest point
_ACROSS = 0.99  # the cosine between a wheel's axle and the robot's y axis: 8° of camber


class Wheelbase(NamedTuple):
    """Joint names, and metres. `height` is the model's z when it stands on a floor at zero."""

    left: list[str]
    right: list[str]
    radius: float
    separation: float
    height: float


def wheels(model: Model) -> Wheelbase | None:
    """The continuous joints across the robot that reach the floor on both sides, casters apart."""
    poses, corners = _at_zero(model)
    if model.fixed or not corners:
        return None
    floor = min(points[:, 2].min() for points in corners.values())
    swivelling = {
        link.name for link in model.links if link.joint and link.joint.kind == "continuous"
    }
    centres = {
        link.joint.name: (corners[link.name][:, 1].mean(), poses[link.name].z - floor)
        for link in model.links
        if link.joint and link.name in swivelling and link.parent not in swivelling
        if link.name in corners and corners[link.name][:, 2].min() < floor + _CLEARANCE
        if abs(poses[link.name].rotation[1] @ link.joint.axis) > _ACROSS and not link.joint.mimic
    }
    left, right = ([name for name, (y, _) in centres.items() if y * side > 0] for side in (1, -1))
    if not (left and right):
        return None
    (left_y, radius), (right_y, _) = centres[left[0]], centres[right[0]]
    return Wheelbase(left, right, float(radius), float(left_y - right_y), -float(floor))


def _at_zero(model: Model) -> tuple[dict[str | None, Pose], dict[str, Floats]]:
    """In the model's frame: each link's pose, and points around each one that collides."""
    poses: dict[str | None, Pose] = {None: ORIGIN}
    corners = {}
    for link in model.links:
        pose = poses[link.name] = poses[link.parent] @ link.pose
        if link.collisions:
            points = np.concatenate([shape.corners for shape in link.collisions])
            corners[link.name] = points @ pose.rotation.T + pose[:3]
    return poses, corners
