"""The mass and inertia of uniform solids, and of several bodies together."""

from collections.abc import Sequence
from math import pi

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.scene.meshes import MeshFile
from cdv_bench.scene.model import Inertial, Shape


def total(parts: Sequence[Inertial]) -> Inertial:
    mass = sum(part.mass for part in parts)
    centre: Floats = np.sum([part.mass * part.centre for part in parts], axis=0) / mass
    tensor = np.zeros((3, 3))
    for part in parts:
        arm = part.centre - centre
        tensor += part.tensor + part.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    return Inertial(mass, centre, tensor)


def of_solid(shape: Shape, density: float) -> Inertial:
    """In the link's frame, for a density in kg/m³."""
    if shape.mesh:
        volume, centre, tensor = _of_mesh(shape.mesh)
    else:
        volume, (x, y, z) = _volume_and_spread(shape)
        centre, tensor = np.zeros(3), volume * np.diag([y + z, x + z, x + y])
    return Inertial(density * volume, centre, density * tensor).moved(shape.pose)


def _volume_and_spread(shape: Shape) -> tuple[float, Floats]:
    """The spread is the mean square of each coordinate."""
    size = np.array(shape.size)
    if shape.kind in ("sphere", "ellipsoid"):
        radii = np.resize(size, 3)
        return 4 / 3 * pi * radii.prod(), radii**2 / 5
    if shape.kind in ("box", "plane"):  # only a static link has a plane, and its mass is not used
        return size.prod(), np.resize(size, 3) ** 2 / 12
    radius, length = shape.size
    barrel = pi * radius**2 * length
    caps = 4 / 3 * pi * radius**3 if shape.kind == "capsule" else 0.0
    across = barrel * radius**2 / 4 + caps * radius**2 / 5
    along = barrel * length**2 / 12 + caps * (
        radius**2 / 5 + length * (3 * radius + 2 * length) / 8
    )
    return barrel + caps, np.array([across, across, along]) / (barrel + caps)


def _of_mesh(mesh: MeshFile) -> Inertial:
    """At a density of one."""
    from trimesh.triangles import mass_properties

    with np.errstate(all="ignore"):
        found = mass_properties(mesh.surface.triangles)
    tensor = np.asarray(found.inertia)
    if not found.volume > 0 or np.linalg.eigvalsh(tensor).min() <= 0:
        cause = f"{mesh.uri} encloses no volume, so its inertia cannot be worked out; state it"
        raise InputError(cause, mesh.where)
    return Inertial(float(found.volume), np.asarray(found.center_mass), tensor)
