"""What URDF and SDF have in common, for reading and for writing."""

from collections.abc import Iterable, Sequence
from math import hypot, inf
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.model import Inertial
from cdv_bench.scene.pose import Pose

MAX_ELEMENTS = 2000  # links or joints of a model, and models of a world
MAX_MAGNITUDE = 1e9  # of a length, a mass or the like, in SI units
_UNLIMITED = 1e6  # exporters write 0, -1 or a huge number for "no limit"
SDF_SIZES = {
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
    "ellipsoid": {"radii": 3},
    "plane": {"size": 2},
}
TENSOR = {"ixx": (0, 0), "iyy": (1, 1), "izz": (2, 2), "ixy": (0, 1), "ixz": (0, 2), "iyz": (1, 2)}


def by_name(nodes: list[Node]) -> dict[str, Node]:
    if len(nodes) > MAX_ELEMENTS:
        raise nodes[MAX_ELEMENTS].error(f"is past the limit of {MAX_ELEMENTS} of its kind")
    named: dict[str, Node] = {}
    for node in nodes:
        if named.setdefault(node.value("name"), node) is not node:
            raise node.error("has the same name as an earlier one")
    return named


def moderate(node: Node, numbers: tuple[float, ...]) -> tuple[float, ...]:
    if huge := [number for number in numbers if not abs(number) <= MAX_MAGNITUDE]:
        raise node.error(f"holds {huge[0]:g}, which is past the limit of {MAX_MAGNITUDE:g}")
    return numbers


def rating(value: float) -> float:
    """A joint's most effort or speed, which is infinite if the file means that there is none."""
    return value if 0 < value < _UNLIMITED else inf


def positive(solid: Node, size: tuple[float, ...]) -> tuple[float, ...]:
    """A side of zero, which people write for a marker or a sheet, becomes a micrometre."""
    if min(size) < 0:
        raise solid.error("has a negative size")
    return tuple(max(side, 1e-6) for side in moderate(solid, size))


def quaternion_pose(node: Node, place: Sequence[float], xyzw: Sequence[float]) -> Pose:
    """Both formats put a quaternion's scalar last, and need not scale it to one."""
    if not (length := hypot(*xyzw)):
        raise node.error("has a quaternion of zero length")
    return Pose(*place, *(np.roll(xyzw, 1) / length).tolist())


def inertial(node: Node, mass: float, entries: Floats, pose: Pose) -> Inertial | None:
    """From the six entries in TENSOR's order. No mass means that the file gave none."""
    moderate(node, (mass, *entries))
    tensor = np.zeros((3, 3))
    for (row, column), entry in zip(TENSOR.values(), entries, strict=True):
        tensor[row, column] = tensor[column, row] = entry
    return Inertial(mass, np.zeros(3), tensor).moved(pose) if mass > 0 else None


def words(value: object) -> str:
    """A value as XML text; numbers lose no digit."""
    if isinstance(value, str):
        return value
    if isinstance(value, Iterable):
        return " ".join(map(words, value))
    return str(value).lower()


def add(parent: Element, path: str, text: object = None, /, **attributes: object) -> Element:
    """A new element at the end of `path`, under the existing ones where there are any."""
    *above, tag = path.split("/")
    for name in above:
        found = parent.find(name)
        parent = SubElement(parent, name) if found is None else found
    element = SubElement(parent, tag, {key: words(value) for key, value in attributes.items()})
    element.text = None if text is None else words(text)
    return element
