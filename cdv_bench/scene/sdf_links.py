"""An SDF link's shapes and mass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import acos, atan2, ceil, hypot, pi
from pathlib import Path

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.elements import TENSOR, inertial, moderate, positive
from cdv_bench.scene.masses import of_solid, total
from cdv_bench.scene.meshes import MeshFile, Surface
from cdv_bench.scene.model import GREY, Inertial, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.sdf_elements import SIZES, checked, flag, is_extension, plain_pose

_CONE_ERROR = 5e-5  # m: how far a cone's flat sides may be inside it, which is half a ray's error
_CONE_SIDES = (24, 1000)
_WATER = 1000.0  # kg/m³: SDF's default density

Placing = Callable[[Node], Pose]  # gives an element's pose in its link


@dataclass(frozen=True)
class Cone(MeshFile):
    """A cone of unit radius and length about its middle, with its tip up, at some `scale`."""

    @property
    def path(self) -> Path:
        return Path(self.where.file)

    @cached_property
    def surface(self) -> Surface:
        fine = pi / acos(max(1 - _CONE_ERROR / self.scale[0], 0))
        sides = 4 * ceil(np.clip(fine, *_CONE_SIDES) / 4)
        angles = np.arange(sides) * 2 * pi / sides
        rim = np.stack([np.cos(angles), np.sin(angles), np.full(sides, -0.5)], axis=1)
        after, tip = np.roll(rim, -1, axis=0), np.tile((0, 0, 0.5), (sides, 1))
        faces = [np.stack([rim, after, tip], axis=1), np.stack([after, rim, -tip], axis=1)]
        return Surface(np.concatenate(faces) * self.scale)


@dataclass(frozen=True)
class HullOfMesh(MeshFile):
    @cached_property
    def surface(self) -> Surface:
        hull = MeshFile(self.uri, self.scale, self.where).surface.hull
        return Surface(hull.vertices[hull.faces])


@dataclass(frozen=True, kw_only=True)
class Unread(MeshFile):
    """A visual that cannot be read. Like one whose file is missing, it is refused if it is used."""

    cause: str

    @property
    def path(self) -> Path:
        raise InputError(self.cause, self.where)


def collisions(link: Node, place: Placing) -> Iterator[tuple[Node, Shape]]:
    for node in link.all("collision"):
        if shape := _solid(node):
            mu = node.optional("surface/friction/ode/mu")
            if (friction := mu.number(None, 1.0)) < 0:
                raise mu.error("must not be negative")
            yield node, replace(shape, pose=place(node) @ shape.pose, friction=friction)


def visuals(link: Node, place: Placing) -> Iterator[Shape]:
    for node in link.all("visual"):
        try:
            shape = _solid(node)
        except InputError as error:
            unread = Unread("", (), error.where or node.where, cause=error.cause)
            shape = Shape("mesh", (), mesh=unread)
        if shape:
            colour = node.optional("material/diffuse")
            rgb = len(colour.value(default="").split()) == 3
            rgba = (*colour.numbers(None, 3), 1.0) if rgb else colour.numbers(None, 4, GREY)
            yield replace(shape, pose=place(node) @ shape.pose, rgba=rgba)


def mass_of(link: Node, solids: list[tuple[Node, Shape]]) -> Inertial | None:
    """What the file leaves out is 1 kg, and 1 kg m² about each axis, as the specification says."""
    node = link.optional("inertial")
    mass = node.optional("mass").number(None, 1.0)
    if not flag(node, "auto"):
        entries = [
            node.optional(f"inertia/{entry}").number(None, float(row == column))
            for entry, (row, column) in TENSOR.items()
        ]
        return inertial(node, mass, np.array(entries), plain_pose(node))
    usual = node.optional("density").number(None, _WATER)
    densities = [collision.optional("density").number(None, usual) for collision, _ in solids]
    if min(moderate(node, (mass, *densities))) <= 0 or not solids:
        raise node.error("is auto, so it needs a <collision>, and a density and mass above zero")
    whole = total([of_solid(shape, rho) for (_, shape), rho in zip(solids, densities, strict=True)])
    share = mass / whole.mass if node.all("mass") else 1.0
    return Inertial(whole.mass * share, whole.centre, whole.tensor * share)


def only_if_static(link: Node) -> Iterator[InputError]:
    """What is not simulated, and makes no difference to a link that stands still."""
    if not flag(link.optional("gravity"), default=True):
        yield link.child("gravity").error("is false, but gravity acts on every link that moves")
    if flag(link.optional("kinematic")):
        yield link.child("kinematic").error("is not supported; make the model <static>")
    for path in ("velocity_decay/*", "inertial/fluid_added_mass/*", ".//restitution_coefficient"):
        for node in link.all(path):
            if node.number(None, 0.0):
                yield node.error("is not simulated on a link that moves; remove it")
    for plane in link.all("collision/geometry/plane"):
        yield plane.error("is endless, so it cannot move; make the model <static>")


def has_uneven_friction(link: Node) -> bool:
    return any(
        ode.optional("mu2").number(None, mu := ode.optional("mu").number(None, 1.0)) != mu
        or any(ode.optional(slip).number(None, 0.0) for slip in ("slip1", "slip2"))
        for ode in link.all("collision/surface/friction/ode")
    )


def _solid(owner: Node) -> Shape | None:
    geometry = owner.child("geometry")
    node = next((child for child in geometry.all("*") if not is_extension(child)), None)
    if node is None:
        raise geometry.error("needs a shape")
    if node.tag == "empty":
        return None
    if node.tag not in ("mesh", *SIZES):
        raise node.error(f"is not supported; use one of: mesh, {', '.join(SIZES)}")
    if checked(node).tag == "mesh":
        return Shape("mesh", (), mesh=_mesh(node))
    size: tuple[float, ...] = ()
    for tag, count in SIZES[node.tag].items():
        usual = 0.5 if (node.tag, tag) == ("capsule", "radius") else 1.0  # as the specification has
        size += node.optional(tag).numbers(None, count, (usual,) * count)
    size = positive(node, size)
    if node.tag == "cone":
        return Shape("mesh", (), mesh=Cone("a cone", (size[0], *size), node.where))
    if node.tag == "plane":
        return Shape("plane", size, _facing(node.optional("normal")))
    return Shape(node.tag, size)


def _mesh(node: Node) -> MeshFile:
    if node.optional("submesh/name").value(default=""):
        raise node.child("submesh").error("is not supported; save that part as a mesh of its own")
    scale = moderate(node, node.optional("scale").numbers(None, 3, (1, 1, 1)))
    kind = HullOfMesh if node.get("optimization") == "convex_hull" else MeshFile
    return kind(node.child("uri").value(), scale, node.where)


def _facing(normal: Node) -> Pose:
    """The least turn that takes the z axis to a plane's normal."""
    x, y, z = moderate(normal, normal.numbers(None, 3, (0, 0, 1)))
    if not hypot(x, y, z):
        raise normal.error("has no direction")
    bearing = Pose.from_rpy((0, 0, 0), (0, 0, atan2(y, x)))
    return bearing @ Pose.from_rpy((0, 0, 0), (0, atan2(hypot(x, y), z), 0)) @ bearing.inverse()
