"""Reading a subset of SDF: includes, poses and rigid models. The rest is refused by name."""

from collections.abc import Iterator
from dataclasses import replace
from math import radians
from pathlib import Path

import numpy as np

from cdv_bench.core.xml_file import Node, read_xml
from cdv_bench.scene.elements import (
    MAX_ELEMENTS,
    SDF_SIZES,
    TENSOR,
    by_name,
    inertial,
    moderate,
    positive,
    quaternion_pose,
)
from cdv_bench.scene.maps import MAP_SUFFIXES, included_map
from cdv_bench.scene.meshes import MeshFile
from cdv_bench.scene.model import GREY, Inertial, Link, Model, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.resources import locate
from cdv_bench.scene.spelling import check_attributes, check_one_solid
from cdv_bench.scene.urdf import read_urdf

# For each element: the children that are read, then those that cannot change a trace.
_CHILDREN = {
    "world": (
        "include model gravity",
        "physics plugin gui scene light atmosphere magnetic_field spherical_coordinates audio",
    ),
    "include": ("uri name pose static cdv:arg", "plugin"),
    "model": ("link pose static", "plugin self_collide allow_auto_disable enable_wind"),
    "link": ("pose inertial collision visual", "sensor light self_collide enable_wind"),
    "inertial": ("pose mass inertia", "density auto_inertia_params fluid_added_mass"),
    "inertia": (" ".join(TENSOR), ""),
    "collision": ("pose geometry surface", "laser_retro max_contacts density auto_inertia_params"),
    "visual": (
        "pose geometry material",
        "cast_shadows laser_retro transparency visibility_flags meta plugin",
    ),
    "surface": ("friction", "bounce contact soft_contact"),
    "friction": ("ode", "torsional bullet"),
    "ode": ("mu", "mu2 fdir1 slip1 slip2"),
    "mesh": ("uri scale", "submesh convex_decomposition"),
    **{solid: (" ".join(sizes), "") for solid, sizes in SDF_SIZES.items()},
    "plane": ("size normal", ""),
}
EARTH = (0.0, 0.0, -9.8)


def read_world(sdf: Node) -> tuple[list[Model], tuple[float, ...]]:
    """The models, and gravity in m/s²."""
    world = _checked(sdf.child("world"))
    for stray in sdf.all("*"):
        if stray is not world and not _is_extension(stray):
            raise stray.error("is outside the first <world>, which is all that is read")
    models: dict[str, Model] = {}
    for node in world.all("*"):
        if node.tag in ("include", "model"):
            model = _included(node) if node.tag == "include" else _model(node, node.value("name"))
            if models.setdefault(model.name, model) is not model or "/" in model.name:
                raise node.error(f"needs a name of its own, without '/', not {model.name!r}")
            if len(models) > MAX_ELEMENTS:
                raise node.error(f"is past the limit of {MAX_ELEMENTS} models")
    return list(models.values()), world.optional("gravity").numbers(None, 3, EARTH)


def read_model(path: Path, name: str | None, arguments: dict[str, str]) -> Model:
    """A model from a URDF, xacro or SDF file, or from a folder with a model.config."""
    if path.is_dir():
        config = read_xml(path / "model.config").child("sdf")
        path = locate(config.value(), config.where)
    root = read_xml(path)
    if root.tag != "sdf":
        return read_urdf(path, name, arguments)
    return _model(root.child("model"), name or root.child("model").value("name"))


def _checked(node: Node) -> Node:
    read, passed_over = (names.split() for names in _CHILDREN[node.tag])
    for child in node.all("*"):
        if child.tag in read and child.tag in _CHILDREN and node.tag not in ("world", "model"):
            _checked(child)
        elif child.tag not in read + passed_over and not _is_extension(child):
            hint = " Describe a model that has joints in URDF." if child.tag == "joint" else ""
            known = ", ".join(read)
            raise child.error(f"is not supported in <{node.tag}>, which takes: {known}.{hint}")
    check_one_solid(node)
    return node


def _is_extension(node: Node) -> bool:
    """SDF lets any tool add elements under a namespace of its own."""
    return ":" in node.tag and not node.tag.startswith(("cdv:", "xacro:"))


def _included(node: Node) -> Model:
    uri = _checked(node).child("uri")
    arguments = {arg.value("name"): arg.value(default="") for arg in node.all("cdv:arg")}
    name = node.optional("name").value(default="") or None
    path = locate(uri.value(), uri.where)
    if path.suffix.lower() in MAP_SUFFIXES:
        model = included_map(path, name, arguments, node.where)
        return replace(model, where=node.where, pose=_pose(node))
    model = read_model(path, name, arguments)
    pose = _pose(node) if node.all("pose") else model.pose
    fixed = _flag(node.optional("static"), default=model.fixed)
    return replace(model, where=node.where, pose=pose, fixed=fixed)


def _model(node: Node, name: str) -> Model:
    _checked(node).child("link")
    links = tuple(_link(link, name) for link in by_name(node.all("link")).values())
    return Model(name, node.where, links, _pose(node), _flag(node.optional("static")))


def _link(node: Node, model: str) -> Link:
    return Link(
        f"{model}/{_checked(node).value('name')}",
        node.where,
        pose=_pose(node),
        inertial=_inertial(node.child("inertial")) if node.all("inertial") else None,
        collisions=tuple(_shapes(node, "collision")),
        visuals=tuple(_shapes(node, "visual")),
    )


def _flag(node: Node, attribute: str | None = None, default: bool = False) -> bool:
    text = node.value(attribute, str(default)).lower()
    if text not in ("true", "false", "1", "0"):
        raise node.error(f"must be true or false, not {text!r}")
    return text in ("true", "1")


def _pose(owner: Node) -> Pose:
    node = owner.optional("pose")
    check_attributes(node, ("relative_to", "frame", "rotation_format", "degrees"))
    if node.value("relative_to", "") or node.value("frame", ""):
        raise node.error("relative to another frame is not supported")
    if node.get("rotation_format") == "quat_xyzw":
        x, y, z, *turn = moderate(node, node.numbers(None, 7, (0, 0, 0, 0, 0, 0, 1)))
        return quaternion_pose(node, (x, y, z), turn)
    numbers = moderate(node, node.numbers(None, 6, (0,) * 6))
    unit = radians(1) if _flag(node, "degrees") else 1.0
    return Pose.from_rpy(numbers[:3], [angle * unit for angle in numbers[3:]])


def _inertial(node: Node) -> Inertial | None:
    entries = np.array([node.optional(f"inertia/{entry}").number(None, 0.0) for entry in TENSOR])
    return inertial(node, node.optional("mass").number(None, 1.0), entries, _pose(node))


def _shapes(link: Node, tag: str) -> Iterator[Shape]:
    for node in link.all(tag):
        colour = node.optional("material/diffuse")
        rgb = len(colour.value(default="").split()) == 3
        yield replace(
            _solid(node.child("geometry").child("*")),
            pose=_pose(node),
            rgba=(*colour.numbers(None, 3), 1.0) if rgb else colour.numbers(None, 4, GREY),
            friction=node.optional("surface/friction/ode/mu").number(None, 1.0),
        )


def _solid(node: Node) -> Shape:
    if node.tag in ("mesh", *SDF_SIZES):
        _checked(node)
    if node.tag == "mesh":
        scale = moderate(node, node.optional("scale").numbers(None, 3, (1, 1, 1)))
        return Shape("mesh", (), mesh=MeshFile(node.child("uri").value(), scale, node.where))
    if node.tag not in SDF_SIZES:
        raise node.error(f"is not supported; use one of: mesh, {', '.join(SDF_SIZES)}")
    if node.tag == "plane" and node.optional("normal").numbers(None, 3, (0, 0, 1)) != (0, 0, 1):
        raise node.error("must have the normal 0 0 1; turn it with a <pose>")
    size: tuple[float, ...] = ()
    for tag, count in SDF_SIZES[node.tag].items():
        size += node.optional(tag).numbers(None, count, (1, 1) if node.tag == "plane" else None)
    return Shape(node.tag, positive(node, size))
