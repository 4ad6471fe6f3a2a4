"""Refusing the slips in a model's file that would leave part of it out in silence."""

from collections.abc import Collection, Iterable
from difflib import SequenceMatcher

from cdv_bench.core.xml_file import Node

# For each URDF element that is read: its children, then its attributes, as in urdfdom's schema.
_URDF = {
    "robot": ("link joint material gazebo transmission sensor", ""),
    "link": ("inertial collision visual", "name"),
    "inertial": ("origin mass inertia", ""),
    "collision": ("origin geometry", ""),
    "visual": ("origin geometry material", ""),
    "geometry": ("box sphere cylinder capsule mesh", ""),
    "joint": ("origin parent child axis limit dynamics mimic", "name type"),
    "origin": ("", "xyz rpy quat_xyzw"),
    "axis": ("", "xyz"),
    "limit": ("", "lower upper effort velocity acceleration deceleration jerk"),
    "dynamics": ("", "damping friction"),
    "mimic": ("", "joint multiplier offset"),
    "mass": ("", "value"),
    "inertia": ("", "ixx iyy izz ixy ixz iyz iyx izx izy"),  # some exporters write all nine
    "mesh": ("", "filename scale"),
}
# Anywhere but in its place, one of these is a part of the robot that would go missing.
_PARTS = {"link": "robot", "joint": "robot", "collision": "link", "mimic": "joint"}
# Up to this, two names are different words: "collision_checking" is 0.67 like "collision".
_LIKENESS = 0.74


def check_urdf(node: Node) -> None:
    """Refuses a near miss of a name that is read. Other names are some tool's extensions."""
    children, attributes = (names.split() for names in _URDF.get(node.tag, ("", "")))
    check_attributes(node, attributes)
    for child in node.all("*"):
        if child.tag in children:
            if child.tag in _URDF:
                check_urdf(child)
        elif meant := _meant(child.tag, children):
            raise child.error(f"is not an element of <{node.tag}>. Did you mean <{meant}>?")
        elif child.tag in _PARTS:
            raise child.error(f"belongs directly in <{_PARTS[child.tag]}>, not in <{node.tag}>")
        elif child.tag == "pose" and node.tag in ("collision", "joint"):
            raise child.error("is SDF; a URDF has <origin>")
    check_one_solid(node)


def check_attributes(node: Node, known: Collection[str]) -> None:
    """Refuses a near miss of a `known` attribute."""
    for name in node.attrib:
        if name not in known and (meant := _meant(name, known)):
            raise node.error(f"has no attribute {name}. Did you mean {meant}?")


def check_one_solid(node: Node) -> None:
    """Refuses a second solid in a <collision>, of which only the first would be measured."""
    if node.tag == "collision":
        solids = [solid for solid in node.all("geometry/*") if ":" not in solid.tag]
        if solids[1:]:
            raise solids[1].error("is a second solid; give each a <collision> of its own")


def _meant(name: str, known: Iterable[str]) -> str | None:
    """The known name that this one misspells. One with a namespace misspells nothing."""
    scores = {right: _likeness(name.lower(), right) for right in known if ":" not in name}
    best = max(scores, key=scores.__getitem__, default=None)
    return best if best and scores[best] > _LIKENESS else None


def _likeness(written: str, right: str) -> float:
    """From 0 to 1. One wrong letter or a swap counts in full, since names are as short as xyz."""
    wrong = sum(a != b for a, b in zip(written, right, strict=False))
    if len(written) == len(right) and (wrong <= 1 or sorted(written) == sorted(right)):
        return 1.0
    return SequenceMatcher(None, written, right).ratio()
