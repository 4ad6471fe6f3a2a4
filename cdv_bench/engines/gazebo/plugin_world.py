"""A plant as SDF that keeps the user's plugins and sensors, and the names that those rely on."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from math import isfinite
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, tostring

from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Floats
from cdv_bench.engines.gazebo.sensor_topics import base_topic, period_of, scope
from cdv_bench.engines.gazebo.world_file import WorldFile, add_system, pose_text
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.plugins import RENDERED, SENSOR_SYSTEMS
from cdv_bench.scene.declarations import Declaration, system_of
from cdv_bench.scene.elements import add, words
from cdv_bench.scene.model import Joint, Link, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.resources import locate

# Some releases cut a period to milliseconds and some to nanoseconds. This much longer, it comes
# out whole in both.
_HAIR = 1e-10  # s
_LOCAL = ("model://", "package://", "file://")
_LENGTHS = ("pose", "size", "radius", "length", "radii", "scale")


class PluginWorld(WorldFile):
    """`models` has the SDF of each model that is to be spawned, by its name."""

    _suffix = ""

    def __init__(self, plant: Plant, folder: Path, shown: bool, gauged: Sequence[str] = ()) -> None:
        assert plant.plugins
        self._plugins, self._is_watched = plant.plugins, shown
        self._spawned: dict[str, Element] = {}
        self._scales: Mapping[str, float] = {}
        self._owners = {model.name for model, _ in self._plugins.running if model}
        self._owners |= {scope(plant.scene, sensor)[0] for sensor in self._plugins.sensors}
        is_rendered = any(sensor.kind in RENDERED for sensor in self._plugins.sensors)
        super().__init__(plant, folder, shown or is_rendered, gauged)
        self.models = {
            name: tostring(sdf, encoding="unicode") for name, sdf in self._spawned.items()
        }

    def resize(self, scales: Mapping[str, float]) -> None:
        """Writes the file again, with the doubles of these posed models larger or smaller."""
        if scales == self._scales:
            return
        self._scales, root = scales, Element("sdf", version="1.9")
        root.append(deepcopy(self._world))
        doubles = {model.get("name"): model for model in root.iter("model")}
        for body in self._plant.bodies:
            if body.name in self.doubles and (factor := scales.get(body.model.name)):
                for visual in doubles[self.doubles[body.name]].iter("visual"):
                    _scale(visual, factor)
        ElementTree(root).write(self.path)

    def link_name(self, body: Body) -> str:
        return _bare(body.name) if body.links else super().link_name(body)

    def _joint_name(self, body: Body) -> str:
        sensed = (one.joint for one in self._plugins.sensors if one.link == body.name and one.joint)
        name = body.joint.name if body.joint and body.links else next(sensed, None)
        return _bare(name) if name else f"cdv_{super()._joint_name(body)}"

    def _is_scenery(self, body: Body) -> bool:
        return super()._is_scenery(body) and body.model.name not in self._owners

    def _systems(self) -> None:
        world, scene = self._world, self._plant.scene
        world.set("name", scene.world_name)
        add_system(world, "physics", "Physics")
        add_system(world, "user-commands", "UserCommands")
        if self._is_watched:
            add_system(world, "scene-broadcaster", "SceneBroadcaster")
        kinds = [sensor.kind for sensor in self._plugins.sensors]
        kinds += ["force_torque"] if self._gauged else []
        theirs = {system_of(one): one for one in scene.declarations if one.tag == "plugin"}
        for file, name in sorted({SENSOR_SYSTEMS[k] for k in kinds if k in SENSOR_SYSTEMS}):
            system = add_system(world, file, name)
            if name == "ForceTorque":  # after the physics, as for the bench's own gauges
                add(system, "gz:system_priority", 1)
            elif name.lower() in theirs:
                system.extend(_copy(theirs[name.lower()]))
        world.extend([_copy(plugin) for model, plugin in self._plugins.running if not model])

    def _new_model(self, body: Body) -> Element:
        name = body.model.name.replace("::", "__")
        sdf = self._spawned[name] = Element("sdf", version="1.9")
        model = add(sdf, "model", name=name)
        if super()._is_scenery(body):
            add(model, "static", True)
        model.extend([_copy(one) for owner, one in self._plugins.running if owner is body.model])
        return model

    def _body(self, body: Body) -> None:
        super()._body(body)
        model = self._placed[body.name][0]
        for sensor in self._plugins.sensors:
            holder, pose = self._plant.placed[str(sensor.link)]
            if holder is body and sensor.kind in SENSOR_SYSTEMS:
                tag = "joint" if sensor.joint else "link"
                name = self._joint_name(body) if sensor.joint else self.link_name(body)
                parent = next(node for node in model.findall(tag) if node.get("name") == name)
                parent.append(self._sensor(sensor, pose, parent))

    def _sensor(self, sensor: Declaration, link_pose: Pose, parent: Element) -> Element:
        """Its link may have been merged, so what Gazebo would name after that is spelt out."""
        scene, node = self._plant.scene, _copy(sensor)
        frames = (node.findtext(tag) for tag in ("frame_id", "gz_frame_id", "ignition_frame_id"))
        frame = next(filter(None, frames), "::".join((*scope(scene, sensor), sensor.name)))
        settings: dict[str, object] = {
            "pose": pose_text(link_pose @ sensor.pose),
            "topic": base_topic(scene, sensor),
            "gz_frame_id": frame.strip(),
        }
        if sensor.kind in RENDERED:
            if sensor.node.optional("camera/triggered").value(None, "").lower() in ("1", "true"):
                raise sensor.node.error("is triggered, which cannot run in lockstep")
            period = period_of(sensor, round(self._plant.timestep * SECOND))
            settings["update_rate"] = 1 / (period / SECOND + _HAIR)
        _remove(node, (*settings, "frame_id", "ignition_frame_id", "plugin"))
        for tag, value in settings.items():
            add(node, tag, value)
        for element in [*node.iter()]:
            _remove(element, ("noise", "save"))  # Gazebo's noise races, even when it is seeded
        if sensor.kind == "contact":
            self._wire_contact(sensor, node, parent)
        return node

    def _wire_contact(self, sensor: Declaration, node: Element, link: Element) -> None:
        """Collision shapes lose their names here, so it has to feel with all of its link's."""
        count = len(self._plant.scene.links[str(sensor.link)].collisions)
        if len(node.findall("contact/collision")) < count:
            raise sensor.node.error("feels with only some of its link's shapes; give it a link")
        topic = node.findtext("contact/topic") or node.findtext("topic")
        _remove(node, ("contact",))
        add(node, "contact/topic", topic)
        for collision in link.findall("collision")[:count]:
            add(node, "contact/collision", collision.get("name"))

    def _axis(self, node: Element, joint: Joint) -> None:
        super()._axis(node, joint)
        if joint.name in self._plugins.joints and self._plant.mode(joint) == "passive":
            add(node, "axis/dynamics/friction", joint.friction)
            if isfinite(joint.velocity):
                add(node, "axis/limit/velocity", joint.velocity)

    def _double(self, body: Body) -> None:
        """Nobody carries a robot, whose meshes would double the renderer's load."""
        super()._double(replace(body, links=[]) if body.model.joints else body)

    def _seen(self, link: Link) -> Sequence[Shape]:
        """As in Gazebo, sensors look through what has no visual, such as glass. A map's walls
        and whatever is posed have to be seen."""
        is_ours = link.name == "map/walls" or self._plant.placed[link.name][0].kind == "puppet"
        return super()._seen(link) if is_ours else link.visuals

    def _triangles(self, node: Element, shape: Shape, body: Body) -> Floats:
        if shape.mesh and node.tag == "visual":
            return shape.mesh.surface.triangles
        return super()._triangles(node, shape, body)


def _copy(declared: Declaration) -> Element:
    """With each address made a local path, since Gazebo downloads whatever it cannot find."""

    def local(text: str) -> str:
        if "://" not in text:
            return text
        if not text.strip().startswith(_LOCAL):
            raise declared.node.error(f"names {text.strip()[:80]}, which Gazebo might download")
        return str(locate(text.strip(), declared.where))

    def copied(node: Element) -> Element:
        made = Element(node.tag, {key: local(value) for key, value in node.items()})
        made.text = local(node.text or "")
        made.extend([*map(copied, node)])
        return made

    node = copied(declared.node)
    for element in [*node.iter()]:
        _remove(element, ("gaussian_noise",))  # OdometryPublisher's, which cannot be seeded
    return node


def _remove(parent: Element, tags: Sequence[str]) -> None:
    parent[:] = [child for child in parent if child.tag not in tags]


def _scale(visual: Element, factor: float) -> None:
    for mesh in visual.findall("geometry/mesh"):
        add(mesh, "scale", (1, 1, 1))
    for element in visual.iter():
        if element.tag in _LENGTHS:
            numbers = [float(word) for word in (element.text or "").split()]
            element.text = words([*(number * factor for number in numbers[:3]), *numbers[3:]])


def _bare(name: str) -> str:
    """Without its model's name. SDF keeps `::` for nesting."""
    return name.partition("/")[2].replace("::", "__")
