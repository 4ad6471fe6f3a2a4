"""A scene with its drives, as either engine builds it: rigid bodies, and a servo on each joint."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from math import hypot, inf, isinf

import numpy as np

from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.engines.chassis import DRIVEN_WEIGHT, Chassis
from cdv_bench.engines.drives import BaseDrive, Drive, JointDrive, PluginDrive, Puppet
from cdv_bench.engines.plugins import Plugins
from cdv_bench.scene.masses import total
from cdv_bench.scene.model import Inertial, Joint, Link, Model, Shape
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.scene.scene import Scene
from cdv_bench.scene.wheels import above, base_of

# A position servo demands the speed that would close its error in this many steps. Any fewer, and
# a joint at its rated speed has too little room to halt in.
LAG_STEPS = 3
DENSITY = 500.0  # kg/m³ of its bounding box, for a solid link that states no mass
MAX_MOVING_MESH = 50.0  # m across: far more than a robot's link, and less than one in millimetres
# Neither engine can move a body with no mass or no inertia.
_LEAST = Inertial(1e-3, np.zeros(3), np.zeros((3, 3)))
_LEAST_GYRATION = 1e-3  # m


@dataclass
class Body:
    """Links that cannot move against each other. It has the first one's name and frame."""

    name: str
    kind: str  # fixed, free, puppet or jointed (to its parent, if only by a weld)
    model: Model
    pose: Pose  # in the parent body, or the world
    parent: "Body | None" = None
    joint: Joint | None = None
    links: list[tuple[Link, Pose]] = field(default_factory=list)
    skirt: Sequence[Shape] = ()  # a driven base's, which collide but are never measured

    def collisions(self) -> list[tuple[Link, Shape]]:
        """With poses in this body's frame."""
        return [
            (link, replace(shape, pose=pose @ shape.pose))
            for link, pose in self.links
            for shape in link.collisions
        ]

    def inertial(self) -> Inertial:
        """The links' sum, made physically possible: files often hold zeros or placeholders."""
        parts = [part.moved(pose) for link, pose in self.links if (part := _inertial(link))]
        mass, centre, tensor = total(parts or [_LEAST])
        moments, axes = np.linalg.eigh(tensor)
        moments = np.maximum(moments, mass * _LEAST_GYRATION**2)
        moments[:2] += max(moments[2] * 1.001 - moments[:2].sum(), 0) / 2  # triangle inequality
        return Inertial(mass, centre, axes * moments @ axes.T)


def _inertial(link: Link) -> Inertial | None:
    """What the file leaves out is taken from a uniform box around the link's collision shapes."""
    if not link.collisions or (link.inertial and link.inertial.tensor.any()):
        return link.inertial
    corners = np.concatenate([shape.corners for shape in link.collisions])
    sides = np.ptp(corners, axis=0)
    mass = link.inertial.mass if link.inertial else max(DENSITY * sides.prod(), _LEAST.mass)
    centre = link.inertial.centre if link.inertial else corners.min(axis=0) + sides / 2
    return Inertial(mass, centre, np.diag(sides @ sides - sides**2) * mass / 12)


def check_meshes(link: Link) -> None:
    """A robot a thousand times too large has everyone inside it, and its verdicts mean nothing."""
    for shape in link.collisions:
        if shape.mesh and (span := np.ptp(shape.corners, axis=0).max()) > MAX_MOVING_MESH:
            cause = f"{shape.mesh.uri} is {span:.0f} m across. If it is in millimetres, give it "
            raise InputError(cause + 'scale="0.001 0.001 0.001"', shape.mesh.where)


class Plant:
    """Each of the `gauged` links starts a body, which is welded on if the link has no joint."""

    def __init__(
        self, scene: Scene, drives: Sequence[Drive], step: int, gauged: Collection[str] = ()
    ) -> None:
        self.scene, self._gauged = scene, gauged
        self.timestep = step / SECOND
        self.inputs: tuple[str, ...] = ()
        self.driven: dict[str, tuple[str, int]] = {}  # joint: its mode and command column
        self.puppets: dict[str, int] = {}  # link: its first command column
        for drive in dict.fromkeys(drives):
            needed = drive.if_model_has if isinstance(drive, Puppet) else ()
            if isinstance(drive, JointDrive | Puppet) and scene.links.keys() >= set(needed):
                self._connect(drive)
        self._swinging = {
            joint.name
            for model in scene.models.values()
            if self._is_unpowered(model)
            for joint in model.joints
        }
        self.bases: dict[str, Chassis] = {}  # by model
        self.gear: set[str] = set()  # the links of bases that collide with nothing
        self._held: set[str] = set()  # their joints, which no floor keeps from swinging
        for drive in dict.fromkeys(drives):
            if isinstance(drive, BaseDrive):
                self._connect_base(drive)
        self.plugins: Plugins | None = None  # if Gazebo runs them
        for drive in drives:
            if isinstance(drive, PluginDrive):
                self._connect_plugins(drive)
        self.bodies: list[Body] = []
        self.placed: dict[str, tuple[Body, Pose]] = {}  # link: its body and its pose there
        for model in scene.models.values():
            for link in model.links:
                self._place(link, model)

    def mode(self, joint: Joint) -> str:
        """position, velocity, mimic or passive. A joint without a drive holds its position,
        unless it is a continuous one with no rated effort, such as a caster's, or its model is
        unpowered, such as a door."""
        if joint.name in self.driven:
            return self.driven[joint.name][0]
        if joint.mimic:
            return "mimic"
        if joint.name in self._swinging:
            return "passive"
        if joint.name in self._held:
            return "position"
        return "passive" if joint.kind == "continuous" and isinf(joint.effort) else "position"

    @property
    def servos(self) -> list[Joint]:
        """The joints that take a target, in the order of the engines' target vector."""
        joints = (body.joint for body in self.bodies if body.joint)
        return [joint for joint in joints if self.mode(joint) in ("position", "velocity")]

    def joint_assumptions(self) -> list[str]:
        """Sentences for the report, on joints with no drive that act otherwise than in Gazebo."""
        held, rubbing = [], []
        theirs = self.plugins.joints if self.plugins else ()
        for joint in self.scene.joints.values():
            mode = None if joint.name in self.driven else self.mode(joint)
            if mode == "position" and self.scene.model_of(joint).urdf is None:
                held.append(joint.name)
            elif mode == "passive" and joint.friction > 0 and joint.name not in theirs:
                rubbing.append(joint.name)
        sentences = {"hold their positions": held, "turn without their friction": rubbing}
        return [
            f"These joints have no drive, and {what}: {', '.join(names)}."
            for what, names in sentences.items()
            if names
        ]

    def most_acceleration(self, joint: Joint) -> float:
        """In rad/s², what a wheel that bears on the floor can pass on; inf for any other joint.

        Its servo asks for no more, because the engines part ways when a wheel spins: on MuJoCo a
        sliding contact lifts off, and the base hops."""
        model = self.scene.model_of(joint)
        is_free = self.mode(joint) == "velocity" and model.name not in self.bases
        base = base_of(model) if is_free else None
        if not base or joint.name not in base.left + base.right:
            return inf
        tyre = next(link for link in model.links if link.joint is joint)
        friction = min(1.0, *(shape.friction for shape in tyre.collisions))
        return DRIVEN_WEIGHT * friction * hypot(*self.scene.gravity) / base.radius or inf

    def body(self, name: str, kinds: Sequence[str], where: Where | None = None) -> Body:
        body = self.placed[self.scene.link(name, where).name][0]
        if body.kind not in kinds:
            known = [other.name for other in self.bodies if other.kind in kinds]
            raise unknown(f"{' or '.join(kinds)} body", name, known, where)
        return body

    def _is_unpowered(self, model: Model) -> bool:
        """Whether it is SDF scenery, whose joints nothing would hold in Gazebo or here."""
        is_robot = model.urdf is not None or model.name == "robot"
        has_plugin = any(declared.tag == "plugin" for declared in model.declarations)
        return not (is_robot or has_plugin or any(j.name in self.driven for j in model.joints))

    def stand(self, chassis: Chassis, height: float, friction: float) -> None:
        """Move a base to the floor that was found under it."""
        chassis.stand(height, friction)
        anchor, *carriers = [body for body in self.bodies if body.model is chassis.model][:4]
        anchor.pose = chassis.start
        for body, joint in zip(carriers, chassis.joints, strict=True):
            body.joint = joint

    def _connect_base(self, drive: BaseDrive) -> None:
        model = self.scene.model_of(self.scene.joint(drive.wheels[0], drive.where))
        if model.name in self.bases:
            raise InputError(f"{model.name} has a base's drive already", drive.where)
        inertials = {link.name: _inertial(link) or _LEAST for link in model.links}
        chassis = Chassis(self.scene, drive, self.driven, inertials, self.timestep)
        self.bases[model.name] = chassis
        for column, joint in enumerate(chassis.joints, len(self.inputs)):
            self.driven[joint.name] = "velocity", column
        self.inputs += drive.columns
        for wheel in chassis.idle:
            self._connect(JointDrive(wheel.joint.name, "velocity"))
        self.gear |= chassis.gear.keys()
        for link in chassis.gear.values():
            self._held |= {it.joint.name for it in (link, *above(model, link)) if it.joint}

    def _connect_plugins(self, drive: PluginDrive) -> None:
        if self.plugins:
            raise InputError("a bench has one GazeboTopics; join the two files", drive.where)
        self.plugins = Plugins(self.scene, drive, self.driven)
        self._swinging |= self.plugins.joints - self._held
        self._gauged = {*self._gauged, *self.plugins.links}

    def _carry(self, chassis: Chassis) -> Body:
        """Adds the bodies between the world and a base, and gives the last, at its pivot."""
        body = Body(f"{chassis.model.name}/base anchor", "fixed", chassis.model, chassis.start)
        self.bodies.append(body)
        for joint in chassis.joints:
            body = Body(joint.name, "jointed", chassis.model, ORIGIN, body, joint)
            self.bodies.append(body)
        body.skirt = chassis.skirt
        return body

    def _connect(self, drive: JointDrive | Puppet) -> None:
        column = len(self.inputs)
        self.inputs += drive.columns
        if isinstance(drive, JointDrive):
            joint = self.scene.joint(drive.joint, drive.where)
            if drive.mode not in ("position", "velocity"):
                raise unknown("drive mode", drive.mode, ("position", "velocity"), drive.where)
            if joint.mimic:
                cause = f"{joint.name} mimics {joint.mimic.joint}; drive that one instead"
                raise InputError(cause, drive.where)
            if joint.lower == joint.upper == 0:
                cause = f"{joint.name} is driven but cannot move: give its <limit> lower and upper"
                raise InputError(cause, joint.where)
            first = self.driven.setdefault(joint.name, (drive.mode, column))[1]
        else:
            link = self.scene.link(drive.frame, drive.where)
            if self.scene.model_of(link).joints:
                cause = f"{link.name} cannot be a puppet, because its model has moving joints"
                raise InputError(cause, drive.where)
            first = self.puppets.setdefault(link.name, column)
        if first != column:
            raise InputError(f"{drive} drives what another drive does", drive.where)

    def _place(self, link: Link, model: Model) -> None:
        body, pose = self._inherited(link, model)
        if link.name in self.puppets:
            body = Body(link.name, "puppet", model, body.pose @ pose if body else pose)
        elif link is model.root and (chassis := self.bases.get(model.name)):
            body = Body(link.name, "jointed", model, chassis.root, self._carry(chassis))
        elif link.joint or link.name in self._gauged:
            body = Body(link.name, "jointed", model, pose, body, link.joint)
        elif body is None:
            body = Body(link.name, "fixed" if model.fixed else "free", model, pose)
        if not body.links:
            self.bodies.append(body)
            pose = ORIGIN
        if body.kind == "jointed":
            check_meshes(link)
        body.links.append((link, pose))
        self.placed[link.name] = body, pose

    def _inherited(self, link: Link, model: Model) -> tuple[Body | None, Pose]:
        """The body that a link hangs from, and its pose there. With no joints, SDF links are free
        of each other in Gazebo; here all of a model's follow its first."""
        if link.parent:
            body, pose = self.placed[link.parent]
            return body, pose @ link.pose
        if link is model.root:
            return None, model.pose @ link.pose
        return self.placed[model.root.name][0], model.root.pose.inverse() @ link.pose
