"""What a bench can command of the world, and the command columns that each drive reads."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cdv_bench.core.errors import Where, caller
from cdv_bench.engines.probes import PoseProbe


@dataclass(frozen=True)
class JointDrive:
    """A joint's motor, within the URDF's position, velocity and effort limits."""

    joint: str
    mode: Literal["position", "velocity"] = "position"
    where: Where = field(default_factory=caller, compare=False, repr=False, kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return (f"{self.joint}.{self.mode}",)


@dataclass(frozen=True)
class Puppet:
    """A link that is posed, not simulated. It collides with nothing; probes and rays see it.

    With `if_model_has`, it is a puppet only if its model has all of those links.
    """

    frame: str
    if_model_has: tuple[str, ...] = ()
    where: Where = field(default_factory=caller, compare=False, repr=False, kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return PoseProbe(self.frame, where=self.where).columns


@dataclass(frozen=True)
class BaseDrive:
    """The base that has these `wheels` follows a twist. Each joint named needs a `JointDrive` too.

    `radius` is in metres. If the wheels are on two sides, the first `left` are the left ones.
    """

    wheels: tuple[str, ...]
    radius: float
    left: int = 0
    steering: tuple[str, ...] = ()
    where: Where = field(default_factory=caller, compare=False, repr=False, kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(f"base({self.wheels[0]}).{part}" for part in ("ahead", "left", "turn_rate"))


class GazeboTopic(NamedTuple):
    """`types` is a key of `PAIRINGS`, and `replacement` names our part that does the same."""

    name: str
    types: tuple[str, str]
    to_gazebo: bool
    replacement: str
    where: Where


@dataclass(frozen=True)
class PluginDrive:
    """Gazebo runs the scene's own sensors, and its plugins but those named in `without`."""

    topics: tuple[GazeboTopic, ...]
    without: tuple[str, ...] = ()
    where: Where = field(default_factory=caller, compare=False, repr=False, kw_only=True)

    @property
    def columns(self) -> tuple[str, ...]:
        return ()


Drive = JointDrive | Puppet | BaseDrive | PluginDrive
