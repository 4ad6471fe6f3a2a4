"""What a URDF says for Gazebo in its <gazebo> elements, and what it says that is not simulated."""

from collections.abc import Iterator, Mapping

from cdv_bench.core.xml_file import Node
from cdv_bench.scene.declarations import Declaration, plugins_of
from cdv_bench.scene.sdf_elements import flag, written_pose

# What could change a motion in Gazebo or in ros2_control, and the values with which it does not.
_LEFT_OUT = {
    "gazebo/joint": None,
    "gazebo/link": None,
    "gazebo/include": None,
    "gazebo/pose": None,
    "gazebo/collision/geometry": None,
    "gazebo/fdir1": None,
    "gazebo//ode/fdir1": None,
    "gazebo/gravity": ("true", "1"),
    "gazebo/turnGravityOff": ("false", "0"),
    "gazebo/selfCollide": ("false", "0"),
    "gazebo/self_collide": ("false", "0"),
    "gazebo/kinematic": ("false", "0"),
    "gazebo/springStiffness": ("0", "0.0"),
    "gazebo/dampingFactor": ("0", "0.0"),
    "joint/safety_controller": None,
    "joint/limit[@acceleration]": None,
    "joint/limit[@deceleration]": None,
    "joint/limit[@jerk]": None,
}


def frictions(robot: Node) -> dict[str | None, float]:
    """By link."""
    return {
        node.get("reference"): _number(mu)
        for node in robot.all("gazebo")
        for mu in node.all("mu1") + node.all(".//ode/mu")
    }


def _number(node: Node) -> float:
    return node.number("value" if node.get("value") else None)


def is_static(robot: Node) -> bool:
    general = (node for node in robot.all("gazebo") if not node.get("reference"))
    return any(flag(node.optional("static")) for node in general)


def declarations(robot: Node, model: str, children: Mapping[str, str]) -> Iterator[Declaration]:
    """`children` has each joint's child link. Like Gazebo, this drops what refers to nothing."""
    links = {node.get("name") for node in robot.all("link")}
    for node in robot.all("gazebo"):
        name = node.value("reference", "")
        if not name:
            yield from plugins_of(node)
        elif name in links or name in children:
            link = f"{model}/{name if name in links else children[name]}"
            joint = None if name in links else f"{model}/{name}"
            for sensor in node.all("sensor"):
                yield Declaration(sensor, link, written_pose(sensor), joint)
            yield from (Declaration(plugin, link) for plugin in node.all(".//plugin"))


def left_out(robot: Node, model: str) -> Iterator[str]:
    """A sentence for the report. Most robots' files have some of these, so none is refused."""
    found = [
        path.replace("//", "/").replace("[@", "/").removesuffix("]")
        for path, harmless in _LEFT_OUT.items()
        if any(node.value(default="").lower() not in (harmless or ()) for node in robot.all(path))
    ]
    along = frictions(robot)
    for node in robot.all("gazebo[mu2]"):
        if _number(node.child("mu2")) != along.get(node.get("reference"), 1.0):
            found.append(f"mu2 of {node.get('reference')}")
    if found:
        yield f"These parts of {model}'s URDF are not simulated: {', '.join(found)}."
