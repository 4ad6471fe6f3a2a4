"""An SDF joint, as what joins two links of an assembly."""

from math import hypot, inf

import numpy as np

from cdv_bench.core.errors import unknown
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.assembly import Connection
from cdv_bench.scene.elements import MAX_MAGNITUDE, moderate, rating
from cdv_bench.scene.frames import Frames
from cdv_bench.scene.model import Joint, Mimic
from cdv_bench.scene.pose import Pose

# The elements that give each type's axes, from the parent's side to the child's.
_AXES = {
    "fixed": (),
    "ball": (),
    "revolute": ("axis",),
    "continuous": ("axis",),
    "prismatic": ("axis",),
    "universal": ("axis", "axis2"),
    "revolute2": ("axis", "axis2"),
}


def read_joint(node: Node, frames: Frames) -> Connection:
    name, kind = node.value("name"), node.value("type").lower()
    if kind not in _AXES:
        raise unknown("joint type", kind, _AXES, node.where)
    parent, child = (_end(node.child(tag), frames) for tag in ("parent", "child"))
    if child is None or child == parent:
        raise node.child("child").error("must be a link other than the parent, and not the world")
    pose = frames.pose_in(child, node, node.child("child").value())
    joints = tuple(
        _joint(node, tag, kind, _direction(node.optional(f"{tag}/xyz"), pose, child, frames))
        for tag in _AXES[kind]
    )
    return Connection(name, node.where, parent, child, pose, joints, is_ball=kind == "ball")


def _end(node: Node, frames: Frames) -> str | None:
    if node.value() == "world" and "world" not in frames:
        return None
    return frames.link(node.value(), node.where)


def _direction(xyz: Node, pose: Pose, child: str, frames: Frames) -> tuple[float, ...]:
    """In the child link's frame, where the joint has this `pose`."""
    axis = moderate(xyz, xyz.numbers(None, 3, (0, 0, 1)))
    if not hypot(*axis):
        raise xyz.error("has no direction")
    if base := xyz.value("expressed_in", ""):
        pose = frames.pose(child, xyz.where).inverse() @ frames.pose(base, xyz.where)
    return tuple((pose.rotation @ np.divide(axis, hypot(*axis))).tolist())


def _joint(node: Node, tag: str, kind: str, direction: tuple[float, ...]) -> Joint:
    axis = node.optional(tag)
    if (spring := axis.optional("dynamics/spring_stiffness")).number(None, 0.0):
        raise spring.error("is not simulated; remove it")
    lower, upper = _limit(axis, "lower", -inf), _limit(axis, "upper", inf)
    is_endless = lower <= -MAX_MAGNITUDE and upper >= MAX_MAGNITUDE
    if kind == "continuous" or (is_endless and kind != "prismatic"):
        kind, lower, upper = "continuous", -inf, inf
    elif lower > upper:
        raise axis.child("limit").error(f"has lower ({lower:g}) above upper ({upper:g})")
    else:
        kind = "prismatic" if kind == "prismatic" else "revolute"
        lower, upper = moderate(axis, (max(lower, -MAX_MAGNITUDE), min(upper, MAX_MAGNITUDE)))
    damping, friction = (
        max(0.0, *moderate(axis, (axis.optional(f"dynamics/{name}").number(None, 0.0),)))
        for name in ("damping", "friction")
    )
    return Joint(
        _named(node.value("name"), tag),
        kind,
        direction,
        node.where,
        lower,
        upper,
        effort=rating(_limit(axis, "effort", inf)),
        velocity=rating(_limit(axis, "velocity", inf)),
        damping=damping,
        mimic=_mimic(axis.child("mimic")) if axis.all("mimic") else None,
        friction=friction,
    )


def _named(joint: str, axis: str) -> str:
    return joint if axis == "axis" else f"{joint}::{axis}"


def _limit(axis: Node, tag: str, default: float) -> float:
    node = axis.optional(f"limit/{tag}")
    text = node.value(default="").lower()
    return float(text) if text in ("inf", "+inf", "-inf") else node.number(None, default)


def _mimic(node: Node) -> Mimic:
    multiplier = node.optional("multiplier").number(None, 1.0)
    offset, reference = (node.optional(tag).number(None, 0.0) for tag in ("offset", "reference"))
    leader = _named(node.value("joint"), node.value("axis", "axis"))
    return Mimic(leader, *moderate(node, (multiplier, offset - multiplier * reference)))
