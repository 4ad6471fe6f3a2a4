"""What `init` reads off a robot's model to write a bench around it."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import hypot

from cdv_bench.scene.model import Joint, Link, Model
from cdv_bench.scene.scene import visible
from cdv_bench.scene.wheels import Wheelbase, wheels

GRIPPER_WORDS = re.compile("gripper|finger|knuckle|jaw|hand_controller", re.IGNORECASE)
_SCANNER_WORDS = re.compile("laser|lidar|scan", re.IGNORECASE)
_WORKTOP, _TALL = 0.8, 1.6  # m: an arm that reaches less than _TALL is stood on a worktop


@dataclass(frozen=True)
class Robot:
    """Names are without the model's. Lengths are in metres."""

    model: Model

    @cached_property
    def wheels(self) -> Wheelbase | None:
        return wheels(self.model)

    @property
    def scanner(self) -> str:
        """The link that a laser scanner most likely is on."""
        names = [short(link) for link in self.model.links]
        return next(filter(_SCANNER_WORDS.search, reversed(names)), names[0])

    @property
    def joints(self) -> list[Joint]:
        """Those that can be commanded: a mimic joint only follows."""
        return [joint for joint in self.model.joints if not joint.mimic]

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
        if self.wheels:
            return round(self.wheels.height, 4)
        return _WORKTOP if self.reach < _TALL else 0.0

    @property
    def _first(self) -> Joint:
        return next(joint for joint in self.joints if short(joint) == self.arm[0])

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
    return part.name.partition("/")[2]
