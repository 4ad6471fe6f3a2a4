"""A driven base: it is carried by three joints, and never touches the floor.

Driven through its wheels' friction, a base misses its command, which the real one does not:
casters drag, skid steer hardly turns, and files do not describe a mecanum wheel's rollers.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import product
from math import atan2, hypot, inf
from typing import NamedTuple

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.engines.drives import BaseDrive
from cdv_bench.engines.traction import Traction
from cdv_bench.scene.masses import total
from cdv_bench.scene.model import Inertial, Joint, Link, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import Scene
from cdv_bench.scene.wheels import axis_of, base_of, below, bottom, centre, lowest, poses_at_zero

# The share of a base's weight that its driven wheels can count on: casters bear the rest, and take
# more of it while the base speeds up.
DRIVEN_WEIGHT = 1 / 3
_SPARE = 0.7  # of its effort, for speeding up or for turning in: at right angles, both then fit
# A TurtleBot3 is sold as climbing 10 mm on wheels of 33 mm. Few sills indoors are above 2 cm.
_CLIMB, _HIGHEST_SILL = 0.3, 0.02  # of a wheel's radius, and m
_AXES = {"x": (1.0, 0.0, 0.0), "y": (0.0, 1.0, 0.0), "yaw": (0.0, 0.0, 1.0)}


class Axle(NamedTuple):
    """Where a wheel or a steering joint is, in metres from the pivot, and its unit axis."""

    joint: Joint
    x: float
    y: float
    axis: list[float]


class Chassis:
    """`pivot` is on the floor under the point that the base turns about, with x ahead. It is posed
    in the model's frame, and `start` is the same in the world's.

    The links of the running `gear` are measured, but collide with nothing. The `skirt` does that
    for them: their shapes, in the pivot's frame, raised by what the wheels can `climb`.
    `moved` are the joints that any drive moves, and `inertials` are the links' own.
    """

    def __init__(
        self,
        scene: Scene,
        drive: BaseDrive,
        moved: Collection[str],
        inertials: Mapping[str, Inertial],
        step: float,
    ) -> None:
        self._drive, self._step, self._gravity = drive, step, hypot(*scene.gravity)
        self.model = model = scene.model_of(scene.joint(drive.wheels[0], drive.where))
        if model.fixed:
            cause = f"{model.name} cannot drive: it is static, or no wheels of it reach the floor"
            raise InputError(cause, drive.where)
        if not self._gravity:
            raise InputError("a base's wheels have no grip in a world without gravity", drive.where)
        self._links = {link.joint.name: link for link in model.links if link.joint}
        self._driven, steering = (self._find(scene, it) for it in (drive.wheels, drive.steering))
        base = base_of(model)
        idle = [self._links[name] for name in (base.wheels if base else ()) if name not in moved]
        self._poses = poses_at_zero(model)
        self.pivot = self._pivot([*self._driven, *idle], steering)
        self._poses = {name: self.pivot.inverse() @ pose for name, pose in self._poses.items()}
        self.root = self._poses[model.root.name]
        start = model.pose @ self.pivot
        self.start = Pose.from_rpy(start[:3], (0.0, 0.0, start.rpy[2]))
        self.wheels = [
            self._axle(link, centre(self.model, link, self._poses)) for link in self._driven
        ]
        self.idle = [self._axle(link, centre(self.model, link, self._poses)) for link in idle]
        self.steering = [self._axle(link, self._poses[link.name]) for link in steering]
        self.steered = {
            part.joint.name for link in steering for part in below(model, link) if part.joint
        } | set(base.steered if base else ())
        self.radius = drive.radius
        self.climb = min(_CLIMB * drive.radius, _HIGHEST_SILL)
        self.gear = self._gear([*self._driven, *idle], steering, moved)
        self.skirt = [self._raised(s, link) for link in self.gear.values() for s in link.collisions]
        self._masses = [
            inertials[link.name].moved(self._poses[link.name])
            for link in model.links
            if link.name in inertials
        ]
        self.stand(self.start.z, 1.0)

    def stand(self, height: float, friction: float) -> None:
        """Put it on a floor, and work out its limits there: `traction`, and in m/s² and rad/s²
        `acceleration` and `turn_acceleration`."""
        self.start = self.start._replace(z=height)
        mass = sum(part.mass for part in self._masses)
        offset = hypot(*total(self._masses).centre[:2])
        inertia = sum(p.tensor[2, 2] + p.mass * hypot(*p.centre[:2]) ** 2 for p in self._masses)
        turning = (part for link in self._driven for part in below(self.model, link))
        tyres = [shape.friction for part in turning for shape in part.collisions]
        # A mecanum wheel is drawn with no friction one way, which says nothing of its grip.
        grip = min(1.0, friction, max(tyres, default=0.0) or 1.0) * self._gravity * mass
        push = min(sum(wheel.joint.effort for wheel in self.wheels) / self._drive.radius, grip)
        arm = max(hypot(axle.x, axle.y) for axle in (*self.wheels, *self.steering))
        # Some files give an inertia that no body of that size could have: TurtleBot3's SDF does.
        # The torque makes up for the excess, or such a base would take seconds to turn in.
        excess = max(inertia / (mass * max(self._extent(), arm) ** 2), 1.0)
        self.traction = Traction(self._step, mass, push, grip, (arm + offset) * excess, offset)
        self.acceleration = min(DRIVEN_WEIGHT * grip, _SPARE * push) / mass
        self.turn_acceleration = float(
            min(self.acceleration / max(arm, offset), _SPARE * push * arm * excess / inertia)
        )
        self.joints = [
            Joint(
                f"{self.model.name}/base {name}",
                "continuous" if name == "yaw" else "prismatic",
                axis,
                self._drive.where,
                effort=effort,
            )
            for (name, axis), effort in zip(_AXES.items(), self.traction.at_rest, strict=True)
        ]

    def positions(self, root: Pose) -> tuple[float, float, float]:
        """Those of the three joints, for a pose of the model's root link in the world."""
        pivot = self.start.inverse() @ root @ self.root.inverse()
        return pivot.x, pivot.y, pivot.rpy[2]

    @property
    def assumption(self) -> str:
        return (
            f"{self.model.name} stays level on its floor, and rolls over what is lower than "
            f"{self.climb * 1000:.0f} mm. By its wheels' ratings and grip, it speeds up and brakes "
            f"at up to {self.acceleration:.3g} m/s² and {self.turn_acceleration:.3g} rad/s², and "
            f"pushes with up to {self.traction.push:.3g} N. Its wheels spin when it is held back."
        )

    def _extent(self) -> float:
        """How far its shapes reach from the axis of turning."""
        return max(
            (
                hypot(*(self._poses[link.name] @ Pose(*corner))[:2])
                for link in self.model.links
                for shape in link.collisions
                for corner in product(*zip(shape.corners.min(0), shape.corners.max(0), strict=True))
            ),
            default=0.0,
        )

    def _find(self, scene: Scene, names: Collection[str]) -> list[Link]:
        joints = [scene.joint(name, self._drive.where) for name in names]
        for joint in joints:
            if joint.name not in self._links or joint.kind == "prismatic":
                cause = f"{joint.name} is no joint of {self.model.name} that turns"
                raise InputError(cause, self._drive.where)
        return [self._links[joint.name] for joint in joints]

    def _pivot(self, wheels: list[Link], steering: list[Link]) -> Pose:
        """Amid the driven wheels, or for a steered base amid those that do not steer."""
        model, poses, drive = self.model, self._poses, self._drive
        amid = self._driven
        if steering:
            base = base_of(model)
            steered = {part.name for link in steering for part in below(model, link)}
            steered |= {self._links[name].name for name in (base.steered if base else ())}
            if not (amid := [link for link in wheels if link.name not in steered]):
                raise InputError("a steered base needs an axle that does not steer", drive.where)
        x, y = np.mean([centre(self.model, link, poses)[:2] for link in amid], axis=0).tolist()
        floor = min(bottom(part, poses) for link in self._driven for part in below(model, link))
        floor = floor if floor < inf else poses[self._driven[0].name].z - drive.radius
        return Pose.from_rpy((x, y, floor), (0.0, 0.0, self._heading()))

    def _heading(self) -> float:
        """Ahead is the model's x, unless its left and right wheels say otherwise."""
        if not (count := self._drive.left):
            return 0.0
        places = np.array([centre(self.model, link, self._poses)[:2] for link in self._driven])
        x, y = (places[:count].mean(axis=0) - places[count:].mean(axis=0)).tolist()
        axle = axis_of(self._driven[0], self._poses)
        if y < -abs(x) and axle[1] > 0:
            cause = f"{self._drive.wheels[0]} is on the right: give the left wheels first"
            raise InputError(cause, self._drive.where)
        return 0.0 if y > abs(x) else atan2(-x, y)

    def _axle(self, link: Link, place: Pose) -> Axle:
        assert link.joint
        return Axle(link.joint, place.x, place.y, axis_of(link, self._poses))

    def _gear(
        self, wheels: list[Link], steering: list[Link], moved: Collection[str]
    ) -> dict[str, Link]:
        """The wheels, and all else near the floor but an arm, which has to be stopped by it."""
        model, own = self.model, {link.name for link in (*wheels, *steering)}
        arms = [self._links[name] for name in moved if name in self._links]
        reaching = {part.name for arm in arms if arm.name not in own for part in below(model, arm)}
        low = [link for link in model.links if bottom(link, self._poses) < self.climb]
        rolling = [part for link in wheels for part in below(model, link)]
        return {link.name: link for link in (*low, *rolling) if link.name not in reaching}

    def _raised(self, shape: Shape, link: Link) -> Shape:
        frame = self._poses[link.name]
        lift = Pose(z=max(self.climb - lowest(shape, frame), 0.0))
        return replace(shape, pose=lift @ frame @ shape.pose)
