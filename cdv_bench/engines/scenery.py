"""Which meshes keep their hollows, and what the report says of those that do not."""

from collections.abc import Iterator

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.scene.model import Shape
from cdv_bench.scene.pieces import DEEPEST, SHEET
from cdv_bench.scene.solids import measured

_PEDESTAL = 1.0  # m across: the fixed base of a robot is smaller, and a room with a door is larger
_FLOORING = 0.02  # m: a piece that is all this near to height zero is part of the floor


def is_scenery(body: Body, shape: Shape) -> bool:
    """Whether it is a mesh that is simulated as it is, and not as its hull.

    All that stand still are, but for a robot's base that is much like its hull: hundreds of
    pieces there would slow every distance to the robot."""
    if not shape.mesh or body.kind != "fixed":
        return False
    if not body.model.joints or np.ptp(shape.corners, axis=0).max() > _PEDESTAL:
        return True
    return shape.mesh.surface.hull_gap > 0


def solid_pieces(shape: Shape, plant: Plant) -> Iterator[Floats]:
    """For MuJoCo, the pieces of a mesh that is posed in the world, in the mesh's own frame.

    A thin floor is deepened, because a wheel that drops onto it would stick in it."""
    assert shape.mesh
    up, has_floor = shape.pose.rotation[2], _may_have_floor(shape, plant)
    for piece in shape.mesh.cut.pieces:
        is_floor = has_floor and np.abs(piece @ up + shape.pose.z).max() < _FLOORING
        yield np.concatenate([piece, piece - DEEPEST * up]) if is_floor else piece


def two_sided(shape: Shape, plant: Plant) -> Floats:
    """For Gazebo, the triangles of a mesh that is posed in the world, in the mesh's own frame.

    Gazebo lets a body through the back of a triangle, so a sheet is given a second side. A floor
    keeps only its upper one, because the lower would hold on to a mesh that drops onto it."""
    assert shape.mesh
    _, backed, sheets = shape.mesh.cut
    normals = np.cross(sheets[:, 1] - sheets[:, 0], sheets[:, 2] - sheets[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    sides = np.concatenate([sheets, sheets[:, ::-1] - SHEET * normals[:, None]])
    if _may_have_floor(shape, plant):
        up = shape.pose.rotation[2]
        is_floor = np.abs(sides @ up + shape.pose.z).max(axis=1) < _FLOORING
        sides = sides[~is_floor | (np.concatenate([normals, -normals]) @ up >= 0)]
    return np.concatenate([backed, sides])


def _may_have_floor(shape: Shape, plant: Plant) -> bool:
    """A mesh that goes on below height zero may be a table, with room to reach under it."""
    can_fall = any(body.kind == "free" for body in plant.bodies)
    return can_fall and shape.corners[:, 2].min() > -_FLOORING


def hull_assumptions(plant: Plant) -> Iterator[str]:
    """A sentence for each moving link whose hull is far from its mesh."""
    for body in plant.bodies:
        for link, _ in body.links:
            try:
                hulls = [s.mesh for s in measured(link) if s.mesh and not is_scenery(body, s)]
            except InputError:  # a visual that cannot be read is refused where it is measured
                continue
            if gap := max((mesh.surface.hull_gap for mesh in hulls), default=0.0):
                yield (
                    f"{link.name} moves, so it is taken as the convex hull of its mesh, which is "
                    f"up to {gap:.2f} m from the mesh itself. Its hollows count as solid."
                )
