"""What `init` reads off a robot's model to write a bench around it."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import hypot

import numpy as np

from cdv_bench.core.xml_file import parse_xml
from cdv_bench.scene.model import Joint, Link, Model
from cdv_bench.scene.scene import visible
from cdv_bench.scene.wheels import Base, base_of, poses_at_zero

GRIPPER_WORDS = re.compile("gripper|finger|knuckle|jaw|hand_controller", re.IGNORECASE)
_CASTER_WORDS = re.compile("cast[eo]r|wheel|roller|swivel|bump|suspension", re.IGNORECASE)
_STAND = 0.25  # m from the middle of an arm's stand, which holds its corners
_WORKTOP, _TALL = 0.8, 1.6  # m: an arm that reaches less than _TALL is stood on a worktop


@dataclass(frozen=True)
class Robot:
    """Names are without the model's. Lengths are in metres."""

    model: Model

    @cached_property
    def base(self) -> Base | None:
        return base_of(self.model)

    @property
    def main(self) -> str:
        """The group of joints that a controller is expected to command."""
        return "base" if self.base else "arm"

    @property
    def groups(self) -> dict[str, list[str]]:
        """The lists of joints that a bench names, none of them empty."""
        groups = {}
        if base := self.base:
            sides = {"LEFT": base.left, "RIGHT": base.right}
            groups = sides if base.kind == "differential" else {"WHEELS": base.wheels}
            groups["STEERING"] = base.steering if base.kind == "steered" else []
        groups = {name: list(map(short_name, joints)) for name, joints in groups.items()}
        groups |= {"ARM": self.arm, "GRIPPER": self.gripper}
        return {name: joints for name, joints in groups.items() if joints}

    def joint(self, name: str) -> Joint:
        return next(joint for joint in self.model.joints if short(joint) == name)

    @cached_property
    def joints(self) -> list[Joint]:
        """Those above the base that can be commanded. A mimic joint only follows, and whatever has
        a wheel beyond it, or stays down by the wheels, is suspension, steering or a caster."""
        below: set[str | None] = set()
        if base := self.base:
            poses = poses_at_zero(self.model)
            for link in reversed(self.model.links):
                is_low = poses[link.name].z + base.height < 2 * base.radius
                is_wheel = link.joint and link.joint.name in base.wheels
                if is_wheel or link.name in below:
                    below |= {link.name, link.parent}
                elif is_low and link.joint and _CASTER_WORDS.search(link.joint.name + link.name):
                    below.add(link.name)
        links = (link for link in self.model.links if link.name not in below)
        return [link.joint for link in links if link.joint and not link.joint.mimic]

    @cached_property
    def initial(self) -> dict[str, float]:
        """The first positions that the URDF's <ros2_control> gives, by joint."""
        if not self.model.urdf:
            return {}
        path = "state_interface[@name='position']/param[@name='initial_value']"
        joints = parse_xml(self.model.urdf, self.model.root.where.file).all("ros2_control/joint")
        return {node.value("name"): node.optional(path).number(default=0.0) for node in joints}

    @property
    def radius(self) -> float:
        """Of a circle on the floor that holds a mobile robot, or an arm's stand."""
        if not self.base:
            return _STAND
        poses = poses_at_zero(self.model)
        corners = (
            shape.corners @ poses[link.name].rotation.T + poses[link.name][:3]
            for link in self.model.links
            for shape in link.collisions
        )
        return max(float(np.hypot(*points[:, :2].T).max()) for points in corners)

    @property
    def gripper(self) -> list[str]:
        names = [short(joint) for joint in self.joints]
        fingers = [name for name in names if GRIPPER_WORDS.search(name)]
        return fingers if fingers != names else []

    @property
    def arm(self) -> list[str]:
        return [short(joint) for joint in self.joints if short(joint) not in self.gripper]

    @property
    def solid(self) -> bool:
        """Whether it has collision shapes or readable visuals to measure a distance from."""
        return any(link.collisions or visible(link) for link in self.model.links)

    @property
    def tip(self) -> str:
        """The link farthest along its chain."""
        lengths = self._lengths()
        return short(max(self.model.links, key=lambda link: lengths[link.name]))

    @property
    def reach(self) -> float:
        """An upper bound: every link in line."""
        return round(max(self._lengths().values()), 1)

    @property
    def height(self) -> float:
        """Of its root link above the floor."""
        if self.base:
            return round(self.base.height, 4)
        return _WORKTOP if self.reach < _TALL else 0.0

    @property
    def _first(self) -> Joint:
        return self.joint(self.arm[0])

    def pace(self) -> float:
        """A speed for the first joint, well within its rating, for the starter controller."""
        return min(0.5, self._first.velocity / 2)

    def sweep(self) -> tuple[float, float]:
        """Two positions of the first joint, within its limits, for the starter controller."""
        joint = self._first
        middle = joint.clamp(0.0)
        way = 0.1 if joint.kind == "prismatic" else 0.8
        return round(joint.clamp(middle - way), 2), round(joint.clamp(middle + way), 2)

    def _lengths(self) -> dict[str | None, float]:
        lengths: dict[str | None, float] = {None: 0.0}
        for link in self.model.links:
            lengths[link.name] = lengths[link.parent] + hypot(*link.pose[:3])
        return lengths


def short(part: Link | Joint) -> str:
    return short_name(part.name)


def short_name(name: str) -> str:
    """Without the model's."""
    return name.partition("/")[2]
