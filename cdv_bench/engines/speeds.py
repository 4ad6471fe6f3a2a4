"""The speed of the fastest point of some links, from the motion of the bodies that hold them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.probes import PoseProbe, SpeedProbe, VelocityProbe
from cdv_bench.scene.model import Link, Model
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.solids import measured, outline

_ALIGNED = 0.9  # the cosine within which an axis is upright; cambered wheels lean a little
_ROUND = 0.85  # a wheel's least reach from its axle over its greatest; a square has 0.71
_FORK_RADII = 4  # a caster's fork stays within this many of its wheel's radii of its swivel


class Cloud(NamedTuple):
    """Balls that move with the link `frame`: rows of x, y, z and radius, in metres in its axes."""

    frame: str
    balls: Floats


def clouds(plant: Plant, probe: SpeedProbe) -> list[Cloud]:
    """What a probe measures, a cloud to a body. Wheels ride on the chassis, without turning."""
    scene = plant.scene
    if probe.link_origin and probe.frame not in scene.models:
        return [Cloud(scene.link(probe.frame, probe.where).name, np.zeros((1, 4)))]
    links = _with_attached(plant, scene.group([probe.frame], probe.where))
    gear = set(_running_gear(plant, scene.model_of(links[0])))
    balls: dict[str, list[Floats]] = {}
    for link in links:
        body, pose = plant.placed[link.name]
        while body.parent and body.name in gear:
            body, pose = body.parent, body.pose @ pose
        shaped = body.kind != "fixed"  # what cannot move needs no readable shape
        balls.setdefault(body.name, []).append(_balls(link, pose) if shaped else np.zeros((1, 4)))
    return [Cloud(name, np.unique(np.concatenate(parts), axis=0)) for name, parts in balls.items()]


def _with_attached(plant: Plant, links: Sequence[Link]) -> list[Link]:
    """A link such as base_footprint or tool0 is a bare frame, with its solids fixed below it."""
    found = {link.name: link for link in links}
    for link in plant.scene.links.values():  # parents come first
        if link.parent in found and not link.joint:
            found[link.name] = link
    return list(found.values())


def _balls(link: Link, pose: Pose) -> Floats:
    """A link without a shape is its origin."""
    outlines = [outline(shape) for shape in measured(link)] or [(np.zeros((1, 3)), 0.0)]
    return np.concatenate(
        [np.insert(at @ pose.rotation.T + pose[:3], 3, radius, axis=1) for at, radius in outlines]
    )


def _running_gear(plant: Plant, model: Model) -> Iterator[str]:
    """The bodies of a mobile model that are wheels, parts of wheels, or the forks that steer them.

    A wheel is round about a level axle, and near the floor. A turret, a blade or an arm is not.
    """
    bodies = [body for body in plant.bodies if body.model is model and body.links]
    if model.fixed or not model.joints:
        return
    poses: dict[str, Pose] = {}
    balls: dict[str, Floats] = {}
    for body in bodies:
        above = poses.get(body.parent.name) if body.parent else None
        pose = poses[body.name] = above @ body.pose if above else Pose()
        balls[body.name] = np.concatenate([_balls(link, pose @ at) for link, at in body.links])
    up = model.root.pose.rotation[2]
    floor = min((part[:, :3] @ up - part[:, 3]).min() for part in balls.values())

    def reaches(body: Body, about: Body, axis: Floats) -> Floats:
        """How far `body` reaches from the joint of `about`, in eight directions across it."""
        first = np.cross(axis, np.eye(3)[np.abs(axis).argmin()])
        first /= np.linalg.norm(first)
        angles = np.arange(8) * np.pi / 4
        ways = np.outer(first, np.cos(angles)) + np.outer(np.cross(axis, first), np.sin(angles))
        part = balls[body.name]
        return ((part[:, :3] - poses[about.name][:3]) @ ways + part[:, 3:]).max(axis=0)

    axes = {
        body.name: poses[body.name].rotation @ body.joint.axis
        for body in bodies
        if body.joint and body.joint.kind != "prismatic"
    }
    radii: dict[str, float] = {}
    for body in bodies:
        if body.parent and body.parent.name in radii and body.name in axes:  # maybe a roller
            if reaches(body, body, axes[body.name]).max() < radii[body.parent.name] / 2:
                radii[body.name] = 0.0
        elif body.name in axes and abs(axes[body.name] @ up) < 1 - _ALIGNED:
            reach, height = reaches(body, body, axes[body.name]), up @ poses[body.name][:3] - floor
            if reach.min() > _ROUND * reach.max() and height < 1.5 * reach.max():
                radii[body.name] = reach.max()
    yield from radii
    for body in bodies:
        below = [other.name for other in bodies if other.parent is body]
        if below and body.name in axes and abs(axes[body.name] @ up) > _ALIGNED:
            radius = min(radii.get(name, 0.0) for name in below)
            parts = [body, *(other for other in bodies if other.parent is body)]
            if all(reaches(p, body, axes[body.name]).max() < _FORK_RADII * radius for p in parts):
                yield body.name


def _rotations() -> Floats:
    """The linear map from the 16 products of a unit quaternion's parts to its rotation matrix."""
    units = [Pose(0, 0, 0, *row) for row in np.eye(4).tolist()]
    return np.array(
        [
            np.transpose([(left @ axis @ right.inverse())[4:] for axis in units[1:]])
            for left, right in product(units, units)
        ]
    ).reshape(16, 9)


_ROTATIONS = _rotations()


def motion_columns(frame: str) -> tuple[str, ...]:
    """The columns that make one of the `motions` that `Fastest` takes."""
    return (*PoseProbe(frame).columns[3:], *VelocityProbe(frame).columns)


class Fastest:
    """The greatest speed in each of some clouds, for many samples at once.

    The square of a point's speed is a quadratic form of its body's twist, so that one matrix
    product gives it for all points. Balls cost more, and only where there are any.
    """

    def __init__(self, clouds: Sequence[Cloud]) -> None:
        most = max(len(cloud.balls) for cloud in clouds)
        balls = np.array([np.resize(cloud.balls, (most, 4)) for cloud in clouds])
        turning = np.cross(np.eye(3), balls[..., None, :3])
        maps = np.concatenate([np.broadcast_to(np.eye(3), turning.shape), turning], axis=2)
        forms = (maps @ maps.swapaxes(2, 3)).reshape(len(clouds), most, 36)
        self._forms = np.ascontiguousarray(forms.swapaxes(1, 2))
        self._radii = balls[:, None, :, 3] if balls[..., 3].any() else None

    def __call__(self, motions: Floats) -> Floats:
        """In m/s, by cloud and sample, from `motions` by cloud and sample: the frame's
        quaternion, then its linear and angular velocity in the world's axes."""
        shape = motions.shape[:2]
        # No product here uses `@`: some builds of BLAS take ten times as long over small ones.
        rows = motions.reshape(-1, 10)
        products = np.multiply(rows[:, :4, None], rows[:, None, :4], order="C").reshape(-1, 16)
        turns = np.empty((len(rows), 9))
        mujoco.mju_mulMatMat(turns, products, _ROTATIONS)
        local = np.einsum("nij,njk->nik", rows[:, 4:].reshape(-1, 2, 3), turns.reshape(-1, 3, 3))
        twists = local.reshape(*shape, 6)
        pairs = np.multiply(twists[..., None], twists[..., None, :], order="C").reshape(*shape, 36)
        squares = np.empty((*shape, self._forms.shape[2]))
        for cloud, forms in enumerate(self._forms):
            mujoco.mju_mulMatMat(squares[cloud], pairs[cloud], forms)
        if self._radii is not None:
            # All points share the velocity along the axis of spin; a radius adds only across it.
            spin = pairs[..., 21::7].sum(axis=2, keepdims=True)
            along = pairs[..., 3:18:7].sum(axis=2, keepdims=True) ** 2 / (spin + 1e-300)
            across = np.sqrt(np.abs(squares - along)) + self._radii * np.sqrt(spin)
            squares = along + across * across
        return np.sqrt(np.abs(squares.max(axis=2)))
