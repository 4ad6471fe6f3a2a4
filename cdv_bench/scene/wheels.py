"""Telling a wheeled robot from an arm, and measuring its wheels."""

import re
from math import hypot
from typing import Literal, NamedTuple

import numpy as np

from cdv_bench.scene.model import Link, Model, Shape
from cdv_bench.scene.pose import ORIGIN, Pose

_CLEARANCE = 0.01  # m: a wheel comes at least this near to the robot's lowest point
_ACROSS = 0.99  # the cosine between a wheel's axle and the robot's y axis: 8° of camber
_UPRIGHT = 0.9  # the cosine between a steering axis and the vertical: 25° of rake
_LEVEL = 0.15  # the height of a wheel's unit axle: the same camber
_TRAIL = 0.005  # m: a wheel that lies further than this behind a free swivel is a caster
# Most files draw such a wheel as a plain cylinder, so only a name tells what it is.
_SIDEWAYS = re.compile("mecanum|omni_?wheel|omni_?drive|planar_move", re.IGNORECASE)

Poses = dict[str | None, Pose]


class Base(NamedTuple):
    """What a wheeled robot stands on: joint names, and metres.

    `wheels` run from front to back. Those on neither side are in neither `left` nor `right`.
    `steering` has the joints that steer the `steered` wheels, less those that mimic another.
    `wheelbase` is from the front axle to the back one, and `height` is the model's z when it
    stands on a floor at zero.
    """

    kind: Literal["differential", "omnidirectional", "steered"]
    wheels: list[str]
    left: list[str]
    right: list[str]
    steering: list[str]
    steered: list[str]
    radius: float
    separation: float
    wheelbase: float
    height: float


def base_of(model: Model) -> Base | None:
    """The kind of base that a model has, or None if it has none. Skid steer is differential.

    A wheel is a continuous joint with a level axle that reaches the floor, casters apart.
    """
    poses = poses_at_zero(model)
    if model.fixed or not any(link.collisions for link in model.links):
        return None
    floor = min(bottom(link, poses) for link in model.links if link.collisions)
    found = [link for link in model.links if _is_wheel(model, link, poses, floor)]
    names = {link.name for link in found}  # a wheel's rollers turn too
    found = [link for link in found if names.isdisjoint(up.name for up in above(model, link))]
    centres = {link.name: centre(model, link, poses) for link in found}
    found.sort(key=lambda link: -round(centres[link.name][0], 3))
    across = [link for link in found if abs(axis_of(link, poses)[1]) > _ACROSS]
    is_radial = len(found) > 2 and len(across) < len(found) - 1
    found = found if is_radial else across
    left, right = (
        [link for link in found if centres[link.name][1] * side > _TRAIL] for side in (1, -1)
    )
    if not (left and right):
        return None
    pivots = {link.name: pivot for link in found if (pivot := _swivel(model, link, poses))}
    steering = {pivot.name: pivot for pivot in pivots.values()}.values()
    has_rollers = any(link.joint and link.parent in centres for link in model.links)
    is_named = len(found) == 4 and _SIDEWAYS.search(_words(model))
    is_omni = is_radial or has_rollers or is_named or len(pivots) == len(found)
    along = [centres[link.name][0] for link in found]
    return Base(
        "omnidirectional" if is_omni else "steered" if pivots else "differential",
        _joints(found),
        _joints(left),
        _joints(right),
        _joints([link for link in steering if link.joint and not link.joint.mimic]),
        _joints([link for link in found if link.name in pivots]),
        poses[left[0].name].z - floor,
        centres[left[0].name][1] - centres[right[0].name][1],
        max(along) - min(along),
        -floor,
    )


def poses_at_zero(model: Model) -> Poses:
    """Each link's pose in the model's frame, with every joint at zero."""
    poses: Poses = {None: ORIGIN}
    for link in model.links:
        poses[link.name] = poses[link.parent] @ link.pose
    return poses


def above(model: Model, link: Link) -> list[Link]:
    """The links that one hangs from, nearest first."""
    parent = next((other for other in model.links if other.name == link.parent), None)
    return [parent, *above(model, parent)] if parent else []


def below(model: Model, link: Link) -> list[Link]:
    """A link, and all that hang from it."""
    found = {link.name: link}
    for other in model.links:
        if other.parent in found:
            found[other.name] = other
    return list(found.values())


def axis_of(link: Link, poses: Poses) -> list[float]:
    """Its joint's, in the frame of the poses."""
    assert link.joint
    return [float(part) for part in poses[link.name].rotation @ link.joint.axis]


def centre(model: Model, link: Link, poses: Poses) -> Pose:
    """The middle of the collision shapes that turn with a link, or else its origin."""
    points = [
        (poses[part.name] @ Pose(*shape.corners.mean(axis=0)))[:3]
        for part in below(model, link)
        for shape in part.collisions
    ]
    return Pose(*np.mean(points or [poses[link.name][:3]], axis=0).tolist())


def bottom(link: Link, poses: Poses) -> float:
    """The height of the lowest point of a link's collision shapes."""
    return min((lowest(shape, poses[link.name]) for shape in link.collisions), default=np.inf)


def lowest(shape: Shape, frame: Pose) -> float:
    """The height of a shape's lowest point, given the pose of its link."""
    pose = frame @ shape.pose
    if shape.kind == "sphere":
        return pose.z - shape.size[0]
    if shape.kind == "cylinder":
        x, y, z = pose.rotation[2].tolist()
        return float(pose.z - shape.size[0] * hypot(x, y) - shape.size[1] / 2 * abs(z))
    return float((shape.corners @ frame.rotation[2]).min() + frame.z)


def _is_wheel(model: Model, link: Link, poses: Poses, floor: float) -> bool:
    joint = link.joint
    if not joint or joint.kind != "continuous" or joint.mimic:
        return False
    if abs((axle := axis_of(link, poses))[2]) > _LEVEL:
        return False
    if min(bottom(part, poses) for part in below(model, link)) > floor + _CLEARANCE:
        return False
    swivel = _swivel(model, link, poses)
    if swivel and swivel.joint and swivel.joint.kind == "continuous":
        x, y = np.subtract(poses[link.name][:2], poses[swivel.name][:2])
        is_driven = swivel.joint.effort < np.inf or "steer" in swivel.joint.name.lower()
        return bool(is_driven and abs(x * axle[1] - y * axle[0]) < _TRAIL)
    # A ball caster is often drawn as one hinge on another.
    return not any(up.joint and up.joint.kind == "continuous" for up in above(model, link)[:1])


def _swivel(model: Model, link: Link, poses: Poses) -> Link | None:
    """The nearest link above a wheel that turns about the vertical."""
    hinged = (up for up in above(model, link) if up.joint and up.joint.kind != "prismatic")
    return next((up for up in hinged if abs(axis_of(up, poses)[2]) > _UPRIGHT), None)


def _joints(links: list[Link]) -> list[str]:
    return [link.joint.name for link in links if link.joint]


def _words(model: Model) -> str:
    shapes = (shape for link in model.links for shape in (*link.collisions, *link.visuals))
    names = [shape.mesh.uri for shape in shapes if shape.mesh]
    names += [declaration.kind for declaration in model.declarations]
    return " ".join([model.urdf or "", *names, *(link.name for link in model.links)])
