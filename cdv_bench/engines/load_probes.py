"""Probes of the forces within a robot: at a link's mounting, and in a joint's motor."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cdv_bench.core.errors import InputError
from cdv_bench.engines.probes import Probe

if TYPE_CHECKING:  # declaring a probe must not load MuJoCo
    from cdv_bench.engines.geometry import Geometry
    from cdv_bench.scene.model import Joint, Link
    from cdv_bench.scene.scene import Scene


@dataclass(frozen=True)
class SupportProbe(Probe):
    """The force and torque with which a link's parent holds it, in the link's own frame."""

    frame: str

    @property
    def columns(self) -> tuple[str, ...]:
        parts = ("fx", "fy", "fz", "tx", "ty", "tz")
        return tuple(f"{self.frame}.support_{part}" for part in parts)

    def link(self, scene: "Scene") -> "Link":
        link = scene.link(self.frame, self.where)
        if not (link.parent and scene.model_of(link).joints):
            cause = f"no force can be measured at {link.name}: name a link that is mounted on "
            raise InputError(cause + "another, in a model with joints", self.where)
        return link

    def compile(self, geometry: "Geometry") -> None:
        geometry.sense(self, "force", "torque", site=self.link(geometry.plant.scene).name)


@dataclass(frozen=True)
class EffortProbe(Probe):
    """What a joint's motor exerts. `Loads` works it out from the supports of the links it moves."""

    joint: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (f"{self.joint}.effort",)

    def compile(self, geometry: "Geometry") -> None:
        scene = geometry.plant.scene
        joint = scene.joint(self.joint, self.where)
        for link, _ in moved_by(scene, joint):
            SupportProbe(link.name).compile(geometry)
        geometry.sense(self, "user", objtype="joint", objname=joint.name, dim="1", needstage="acc")


def moved_by(scene: "Scene", joint: "Joint") -> list[tuple["Link", float]]:
    """The links whose joints are this one or mimic it, each with its gear ratio."""
    moved = []
    for link in scene.model_of(joint).links:
        if link.joint is joint:
            moved.append((link, 1.0))
        elif link.joint and link.joint.mimic and link.joint.mimic.joint == joint.name:
            moved.append((link, link.joint.mimic.multiplier))
    return moved


def gauged_links(scene: "Scene", probes: Iterable[Probe]) -> set[str]:
    """The links that must be bodies of their own, since engines report forces between bodies."""
    return {probe.link(scene).name for probe in probes if isinstance(probe, SupportProbe)}
