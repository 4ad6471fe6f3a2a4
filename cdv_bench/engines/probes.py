"""What a bench can measure of the world, and the trace columns that each measurement fills.

Names are `model/link` or `model/joint`; the model may be left out where that is unambiguous.
Units are metres, radians and seconds, in the world frame.
"""

from dataclasses import dataclass, field

from cdv_bench.core.errors import Where, caller


@dataclass(frozen=True)
class Probe:
    where: Where = field(default_factory=caller, compare=False, repr=False, kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        raise NotImplementedError


@dataclass(frozen=True)
class JointProbe(Probe):
    joint: str

    @property
    def columns(self) -> tuple[str, ...]:
        return f"{self.joint}.position", f"{self.joint}.velocity"


@dataclass(frozen=True)
class PoseProbe(Probe):
    """A link's origin and orientation. A model's name means its root link."""

    frame: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.frame}.{part}" for part in ("x", "y", "z", "qw", "qx", "qy", "qz"))


@dataclass(frozen=True)
class VelocityProbe(Probe):
    """The linear and angular velocity of a link's origin."""

    frame: str

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"{self.frame}.{part}" for part in ("vx", "vy", "vz", "wx", "wy", "wz"))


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
