"""Reading URDF and xacro. Tags for other tools (ros2_control, transmission) are passed over."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import hypot, inf
from pathlib import Path

import numpy as np

from cdv_bench.core.errors import Where, unknown
from cdv_bench.core.files import MAX_NESTING, read_text
from cdv_bench.core.xml_file import Node, parse_xml, without_comments
from cdv_bench.scene.elements import (
    MAX_MAGNITUDE,
    TENSOR,
    by_name,
    inertial,
    moderate,
    positive,
    quaternion_pose,
    rating,
)
from cdv_bench.scene.meshes import MeshFile
from cdv_bench.scene.model import GREY, Inertial, Joint, Link, Mimic, Model, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.spelling import check_urdf
from cdv_bench.scene.urdf_extras import declarations, frictions, is_static, left_out

_KINDS = ("fixed", "revolute", "continuous", "prismatic")
_SIZES = {"sphere": ["radius"], "cylinder": ["radius", "length"], "capsule": ["radius", "length"]}


def read_urdf(path: Path, name: str | None, arguments: Mapping[str, str]) -> Model:
    """A root link called `world` bolts the model down, as it does in Gazebo."""
    text, robot, includes = _document(path, arguments)
    if robot.tag != "robot":
        raise robot.error("is not <robot>, with which a URDF begins")
    check_urdf(robot)
    reader = _Reader(robot, name or robot.value("name"), path)
    links = tuple(reader.tree())
    children = {name: joint.child("child").value("link") for name, joint in reader.joints.items()}
    return Model(
        reader.model,
        robot.where,
        links,
        fixed=links[0].name == f"{reader.model}/world" or is_static(robot),
        urdf=text,
        includes=includes,
        declarations=tuple(declarations(robot, reader.model, children)),
        assumptions=tuple(left_out(robot, reader.model)),
        joint_children=tuple(children.items()),
    )


def _document(path: Path, arguments: Mapping[str, str]) -> tuple[str, Node, tuple[Path, ...]]:
    text = read_text(path)
    robot = parse_xml(text, path)
    if not re.search(r"<xacro:|\$[({]", without_comments(text)):
        return text, robot, ()
    from cdv_bench.scene.xacros import expand

    return expand(path, arguments)


class _Reader:
    def __init__(self, robot: Node, model: str, path: Path) -> None:
        self.robot, self.model, self.path = robot, model, path
        self.links = by_name(robot.all("link"))
        self.joints = by_name(robot.all("joint"))
        self.colours = {node.get("name"): _colour(node) for node in robot.all(".//material[color]")}
        self.frictions = frictions(robot)

    def tree(self) -> Iterator[Link]:
        above = self._joints_by_child()
        below: dict[str | None, list[str]] = {}
        for name in self.links:
            parent = self._end(above[name], "parent") if name in above else None
            below.setdefault(parent, []).append(name)
        roots = below.pop(None, [])
        if len(roots) != 1:
            raise self.robot.error(f"needs one root link, and has: {', '.join(roots) or 'none'}")
        pending = [(roots[0], 0)]
        while pending:
            name, depth = pending.pop()
            if depth > MAX_NESTING:
                raise self.links[name].error(f"is more than {MAX_NESTING} joints from the root")
            yield self._link(name, above.get(name))
            pending += [(child, depth + 1) for child in reversed(below.pop(name, []))]
        if below:
            raise self.links[str(next(iter(below)))].error("hangs from a loop of joints")

    def _joints_by_child(self) -> dict[str, Node]:
        above: dict[str, Node] = {}
        for joint in self.joints.values():
            if above.setdefault(child := self._end(joint, "child"), joint) is not joint:
                raise joint.error(f"gives the link {child!r} a second parent")
        return above

    def _end(self, joint: Node, tag: str) -> str:
        end = joint.child(tag)
        if end.value("link") not in self.links:
            raise unknown("link", end.value("link"), self.links, end.where)
        return end.value("link")

    def _link(self, name: str, joint: Node | None) -> Link:
        node = self.links[name]
        friction = self.frictions.get(name, 1.0)
        solids = (_shape(collision, self.path) for collision in node.all("collision"))
        link = Link(
            f"{self.model}/{name}",
            node.where,
            inertial=_inertial(node.optional("inertial")),
            collisions=tuple(replace(solid, friction=friction) for solid in solids),
            visuals=tuple(map(self._visual, node.all("visual[geometry]"))),
        )
        if joint is None:
            return link
        parent = f"{self.model}/{self._end(joint, 'parent')}"
        return replace(link, parent=parent, pose=_origin(joint), joint=self._joint(joint))

    def _visual(self, node: Node) -> Shape:
        material = node.optional("material")
        named = self.colours.get(material.get("name"), GREY)
        rgba = _colour(material) if material.all("color") else named
        return replace(_shape(node, self.path), rgba=rgba)

    def _joint(self, node: Node) -> Joint | None:
        kind, limit = node.value("type").lower(), node.optional("limit")
        if kind not in _KINDS:
            raise unknown("joint type", kind, _KINDS, node.where)
        if kind == "fixed":
            return None
        lower, upper = (-inf, inf) if kind == "continuous" else _range(node.child("limit"))
        return Joint(
            f"{self.model}/{node.value('name')}",
            kind,
            _axis(node.optional("axis")),
            node.where,
            lower,
            upper,
            effort=_rating(limit, "effort"),
            velocity=_rating(limit, "velocity"),
            damping=max(*moderate(node, (node.optional("dynamics").number("damping", 0.0), 0.0))),
            mimic=self._mimic(node),
            friction=node.optional("dynamics").number("friction", 0.0),
        )

    def _mimic(self, joint: Node) -> Mimic | None:
        """A chain of mimics is folded, so that each follows a joint that mimics nothing."""
        leader, multiplier, offset = joint, 1.0, 0.0
        for _ in range(MAX_NESTING):
            if not leader.all("mimic"):
                moderate(joint, (multiplier, offset))
                name = f"{self.model}/{leader.value('name')}"
                return None if leader is joint else Mimic(name, multiplier, offset)
            mimic = leader.child("mimic")
            offset += multiplier * mimic.number("offset", 0.0)
            multiplier *= mimic.number("multiplier", 1.0)
            leader = self._moving_joint(mimic.value("joint"), mimic.where)
        raise joint.error("mimics a joint that mimics it in turn")

    def _moving_joint(self, name: str, where: Where) -> Node:
        if name in self.joints and _moves(self.joints[name]):
            return self.joints[name]
        moving = [other for other, joint in self.joints.items() if _moves(joint)]
        raise unknown("moving joint", name, moving, where)


def _moves(joint: Node) -> bool:
    return joint.value("type").lower() != "fixed"


def _origin(node: Node) -> Pose:
    origin = node.optional("origin")
    place = moderate(origin, origin.numbers("xyz", 3, (0, 0, 0)))
    if origin.get("quat_xyzw"):
        if origin.get("rpy"):
            raise origin.error("has both rpy and quat_xyzw")
        return quaternion_pose(origin, place, origin.numbers("quat_xyzw", 4))
    return Pose.from_rpy(place, origin.numbers("rpy", 3, (0, 0, 0)))


def _axis(node: Node) -> tuple[float, ...]:
    axis = node.numbers("xyz", 3, (1, 0, 0))
    if not hypot(*axis):
        raise node.error("has no direction")
    return tuple(part / hypot(*axis) for part in axis)


def _range(limit: Node) -> tuple[float, ...]:
    """Files have such as 1e16 for an end that is not there."""
    lower, upper = limit.number("lower", 0.0), limit.number("upper", 0.0)
    if lower > upper:
        raise limit.error(f"has lower ({lower:g}) above upper ({upper:g})")
    return moderate(limit, (max(lower, -MAX_MAGNITUDE), min(upper, MAX_MAGNITUDE)))


def _rating(limit: Node, attribute: str) -> float:
    value = inf if limit.value(attribute, "").lower() == "inf" else limit.number(attribute, 0.0)
    return rating(value)


def _colour(material: Node) -> tuple[float, ...]:
    return material.child("color").numbers("rgba", 4, GREY)


def _inertial(node: Node) -> Inertial | None:
    entries = np.array([node.optional("inertia").number(entry, 0.0) for entry in TENSOR])
    return inertial(node, node.optional("mass").number("value", 0.0), entries, _origin(node))


def _shape(node: Node, urdf: Path) -> Shape:
    solid = node.child("geometry").child("*")
    if solid.tag == "mesh":
        scale = moderate(solid, solid.numbers("scale", 3, (1, 1, 1)))
        mesh = MeshFile(solid.value("filename"), scale, solid.where, urdf)
        return Shape("mesh", (), _origin(node), mesh=mesh)
    if solid.tag == "box":
        return Shape("box", positive(solid, solid.numbers("size", 3)), _origin(node))
    if solid.tag not in _SIZES:
        raise unknown("geometry", solid.tag, ["box", "mesh", *_SIZES], solid.where)
    size = tuple(map(solid.number, _SIZES[solid.tag]))
    return Shape(solid.tag, positive(solid, size), _origin(node))
