"""What a bench can measure of the world, and the trace columns that each measurement fills.

Names are `model/link` or `model/joint`; the model may be left out where that is unambiguous.
Units are metres, radians and seconds, in the world frame.
"""

from dataclasses import astuple, dataclass, field
from itertools import product
from math import inf
from typing import TYPE_CHECKING

from cdv_bench.core.errors import InputError, Where, caller
from cdv_bench.engines.regions import BODY_REGIONS, BodyRegion

if TYPE_CHECKING:  # declaring a probe must not load MuJoCo
    from cdv_bench.engines.geometry import Geometry


@dataclass(frozen=True)
class Probe:
    where: Where = field(default_factory=caller, compare=False, repr=False, kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        raise NotImplementedError

    def compile(self, geometry: "Geometry") -> None:
        """Ask a geometry that is being built for the sensors that fill the columns."""
        raise NotImplementedError


@dataclass(frozen=True)
class JointProbe(Probe):
    joint: str

    @property
    def columns(self) -> tuple[str, ...]:
        return f"{self.joint}.position", f"{self.joint}.velocity"

    def compile(self, geometry: "Geometry") -> None:
        joint = geometry.plant.scene.joint(self.joint, self.where)
        geometry.sense(self, "jointpos", "jointvel", joint=joint.name)


@dataclass(frozen=True)
class PoseProbe(Probe):
    """A link's origin and orientation. A model's name means its root link."""

    frame: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.frame}.{part}" for part in ("x", "y", "z", "qw", "qx", "qy", "qz"))

    def compile(self, geometry: "Geometry") -> None:
        link = geometry.plant.scene.link(self.frame, self.where)
        geometry.sense(self, "framepos", "framequat", objtype="site", objname=link.name)


@dataclass(frozen=True)
class VelocityProbe(Probe):
    """The linear and angular velocity of a link's origin."""

    frame: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.frame}.{part}" for part in ("vx", "vy", "vz", "wx", "wy", "wz"))

    def compile(self, geometry: "Geometry") -> None:
        model = geometry.plant.scene.models.get(self.frame)
        if model and model.fixed and model.joints:
            cause = f"{model.name} is bolted down, so its velocity is always zero"
            raise InputError(f"{cause}; name one of its links, or use .speed", self.where)
        link = geometry.plant.scene.link(self.frame, self.where)
        geometry.sense(self, "framelinvel", "frameangvel", objtype="site", objname=link.name)
        geometry.difference_when_posed(self, link)


@dataclass(frozen=True)
class SpeedProbe(Probe):
    """The speed of the fastest point of a link, with those fixed below it, or of a model.

    With `link_origin`, a link's name means its origin alone.
    """

    frame: str
    link_origin: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return (f"{self.frame}.speed" if self.link_origin else f"{self.frame}.top_speed",)

    def compile(self, geometry: "Geometry") -> None:
        geometry.sense_speed(self)


@dataclass(frozen=True)
class DistanceProbe(Probe):
    """The least distance between two groups' solids: zero or less is contact.

    A model's name means all of its links.
    """

    first: tuple[str, ...]
    second: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return (f"distance({'+'.join(self.first)}, {'+'.join(self.second)})",)

    def compile(self, geometry: "Geometry") -> None:
        geometry.sense_distance(self, self.first, self.second)


CONTACT_KINDS = ("impact", "clamping")


@dataclass(frozen=True)
class ContactProbe(Probe):
    """The strongest impact and clamping of a robot on people, and the region that is touched.

    `regions` are in the order of `BODY_REGIONS`, and a region's number counts from 1. If `judged`,
    it reads the contacts furthest over their limits, among those in which the robot has a part.
    """

    robot: tuple[str, ...]
    people: tuple[str, ...]
    regions: tuple[BodyRegion, ...] = tuple(BODY_REGIONS.values())
    moving_mass: float = inf
    judged: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        parts = product(CONTACT_KINDS, ("force", "limit", "speed"))
        return (*(self.column(*part) for part in parts), self.column("touched", "region"))

    def column(self, kind: str, part: str) -> str:
        """Probes that differ in anything have different columns."""
        terms = ["+".join(self.robot), "+".join(self.people)]
        terms += [f"{self.moving_mass} kg"] if self.moving_mass < inf else []
        for (name, usual), own in zip(BODY_REGIONS.items(), self.regions, strict=True):
            terms += [f"{name} {[*map(float, astuple(own))]}"] if own != usual else []
        return f"{'judged_' * self.judged}{kind}({', '.join(terms)}).{part}"

    def compile(self, geometry: "Geometry") -> None:
        geometry.contact_sides[self] = geometry.sides(self, self.robot, self.people)
