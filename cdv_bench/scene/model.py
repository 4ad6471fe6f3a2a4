"""Models as both engines see them, whichever file they came from. SI units throughout."""

from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cdv_bench.core.errors import Where
from cdv_bench.core.trace import Floats
from cdv_bench.scene.declarations import Declaration
from cdv_bench.scene.meshes import Hull, MeshFile
from cdv_bench.scene.pose import ORIGIN, Pose

GREY = (0.7, 0.7, 0.7, 1.0)


@dataclass(frozen=True)
class Shape:
    """A solid, posed in its link's frame.

    `size` is as in SDF: box (x, y, z), sphere (radius,), cylinder and capsule (radius, length
    along z, less the caps), ellipsoid (three radii), plane (x, y), mesh ().
    """

    kind: str
    size: tuple[float, ...]
    pose: Pose = ORIGIN
    rgba: tuple[float, ...] = GREY
    friction: float = 1.0
    mesh: MeshFile | None = None

    @property
    def hull(self) -> Hull:
        """A mesh's convex hull. The file is read when this is first asked for."""
        assert self.mesh
        return self.mesh.surface.hull

    @cached_property
    def corners(self) -> Floats:
        """Points in the link's frame whose convex hull holds the shape."""
        points = self.hull.vertices if self.mesh else _CUBE * self._half_extents()
        return points @ self.pose.rotation.T + self.pose[:3]

    def _half_extents(self) -> tuple[float, ...]:
        first, last = self.size[0], self.size[-1]
        return {
            "box": tuple(side / 2 for side in self.size),
            "ellipsoid": self.size,
            "sphere": (first, first, first),
            "cylinder": (first, first, last / 2),
            "capsule": (first, first, last / 2 + first),
            "plane": (first / 2, last / 2, 0.0),
        }[self.kind]


_CUBE = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], dtype=float)


class Inertial(NamedTuple):
    """A mass, its centre, and the inertia tensor about that centre in the link's axes."""

    mass: float
    centre: Floats
    tensor: Floats

    def moved(self, pose: Pose) -> "Inertial":
        turn = pose.rotation
        return Inertial(self.mass, turn @ self.centre + pose[:3], turn @ self.tensor @ turn.T)


class Mimic(NamedTuple):
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """A joint that moves. Limits that the file does not give are infinite."""

    name: str
    kind: str  # revolute, continuous or prismatic
    axis: tuple[float, ...]
    where: Where
    lower: float = -inf
    upper: float = inf
    effort: float = inf
    velocity: float = inf
    damping: float = 0.0
    mimic: Mimic | None = None
    friction: float = 0.0  # it is not simulated, which the report says where that matters

    def clamp(self, position: float) -> float:
        return min(max(position, self.lower), self.upper)


@dataclass(frozen=True)
class Link:
    """`pose` is in the parent link's frame (or the model's), with the joint at zero."""

    name: str
    where: Where
    parent: str | None = None
    pose: Pose = ORIGIN
    joint: Joint | None = None
    inertial: Inertial | None = None
    collisions: tuple[Shape, ...] = ()
    visuals: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Model:
    """Links are named `model/link` and joints `model/joint`. Parents come before children."""

    name: str
    where: Where
    links: tuple[Link, ...]
    pose: Pose = ORIGIN
    fixed: bool = False
    urdf: str | None = field(default=None, repr=False)
    includes: tuple[Path, ...] = ()  # its xacro or SDF file, and those that this drew on
    declarations: tuple[Declaration, ...] = field(default=(), repr=False)  # sensors and plugins
    assumptions: tuple[str, ...] = ()  # sentences on what its files say and the bench does not do
    # A URDF's joints, fixed ones too, each with its child link. Neither has the model's name.
    joint_children: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def root(self) -> Link:
        return self.links[0]

    @property
    def joints(self) -> list[Joint]:
        return [link.joint for link in self.links if link.joint]
