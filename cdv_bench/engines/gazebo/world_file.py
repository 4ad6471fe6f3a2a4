"""A plant as the SDF that Gazebo loads. Links on fixed joints are already merged, and mimic joints
and servos' limits are left to the servos: DART refuses the first, and sticks at the second."""

import re
from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.gazebo.gauges import topic
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.scenery import is_scenery, two_sided
from cdv_bench.scene.elements import SDF_SIZES, TENSOR, add, words
from cdv_bench.scene.model import Joint, Link, Shape
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.scene.scene import visible

OUT_OF_SIGHT = Pose(z=2000.0)
# m/s for a newton. The contacts of a flat face are redundant. With no give in their friction,
# DART's exact solver keeps failing, and its fallback lets a servo push a link through furniture.
# With this it fails only now and then. With much more, a heavy tool would slide out of a grip.
_SLIP = 1.2e-6
_MIMIC_STRENGTH = 4  # times its leader's, so that the leader is the one that gives way


class WorldFile:
    """Models that move are left for the simulator to spawn.

    With `shown`, it also has what a GUI needs: visuals, the scene broadcaster, and for each
    puppet and free body a model that is only there to be seen, called its double.
    Each of the `gauged` bodies has a force-torque sensor where it joins its parent."""

    _suffix = "_0"  # what Breadcrumbs adds to the name of the first model that it spawns

    def __init__(self, plant: Plant, folder: Path, shown: bool, gauged: Sequence[str] = ()) -> None:
        self._plant, self._folder, self._shown, self._gauged = plant, folder, shown, gauged
        self.path = folder / "world.sdf"
        self.names: dict[str, tuple[str, str | None]] = {}  # body: its SDF model and joint
        self.doubles: dict[str, str] = {}  # body: its double's SDF model
        self._numbers = {body.name: index for index, body in enumerate(plant.bodies)}
        self._placed: dict[str, tuple[Element, Pose]] = {}  # body: its model and its pose there
        self._meshes = 0
        root = Element("sdf", version="1.9")
        self._world = add(root, "world", name=_safe(plant.scene.path.stem))
        self._settings()
        for body in plant.bodies:
            if shown and body.kind in ("free", "puppet"):
                self._double(body)
            if self._is_scenery(body):
                self._shapes(self._scenery, body, body.pose)
            elif body.kind != "puppet":
                self._body(body)
        ElementTree(root).write(self.path)

    def parking(self, body: Body) -> Pose:
        """Where a free body can wait without touching anything."""
        return OUT_OF_SIGHT._replace(x=20.0 * self._numbers[body.name])

    def _settings(self) -> None:
        world = self._world
        add(world, "gravity", self._plant.scene.gravity)
        physics = add(world, "physics", name="lockstep", type="ignored")
        add(physics, "max_step_size", self._plant.timestep)
        add(physics, "real_time_factor", 0)
        add(physics, "dart/collision_detector", "ode")  # bullet does not repeat; fcl drops a grasp
        add(world, "gz:policies/include_server_config_plugins", False)
        self._systems()
        add(add(world, "light", name="sun", type="directional"), "direction", (-0.5, 0.3, -1))
        self._fixtures = add(world, "model", name="fixtures")
        add(self._fixtures, "static", True)
        # All scenery is one link: with a link for each, a house runs fifteen times slower.
        self._scenery = add(self._fixtures, "link", name="scenery")

    def _systems(self) -> None:
        add_system(self._world, "physics", "Physics")
        if self._gauged:  # after the physics, or each reading would be of the step before
            add(add_system(self._world, "forcetorque", "ForceTorque"), "gz:system_priority", 1)
        if self._shown:
            add_system(self._world, "scene-broadcaster", "SceneBroadcaster")

    def _is_scenery(self, body: Body) -> bool:
        return body.kind == "fixed" and not body.model.joints

    def _body(self, body: Body) -> None:
        model, pose = self._placed[body.name] = self._model_of(body)
        link, joint = self.link_name(body), self._joint_name(body)
        self.names[body.name] = model.attrib["name"] + self._suffix, joint if body.joint else None
        self._link(add(model, "link", name=link), body, pose)
        if body.parent:
            node = _joint(model, joint, self.link_name(body.parent), link)
            if body.joint:
                self._axis(node, body.joint)
            for number in (n for n, name in enumerate(self._gauged) if name == body.name):
                _gauge(node, number)
        elif body.kind == "fixed" and body.model.joints:
            _joint(model, joint, "world", link)

    def _model_of(self, body: Body) -> tuple[Element, Pose]:
        if body.parent:
            model, above = self._placed[body.parent.name]
            return model, above @ body.pose
        model = self._new_model(body)
        add(model, "pose", pose_text(self.parking(body) if body.kind == "free" else body.pose))
        return model, ORIGIN

    def _new_model(self, body: Body) -> Element:
        name = f"{_safe(body.model.name)}_{self._numbers[body.name]}"
        spawner = add_system(self._fixtures, "breadcrumbs", "Breadcrumbs")
        add(spawner, "topic", f"/spawn/{name}{self._suffix}")
        return add(add(spawner, "breadcrumb/sdf", version="1.9"), "model", name=name)

    def _joint_name(self, body: Body) -> str:
        return f"joint{self._numbers[body.name]}"

    def link_name(self, body: Body) -> str:
        return f"link{self._numbers[body.name]}"

    def _link(self, link: Element, body: Body, pose: Pose) -> None:
        add(link, "pose", pose_text(pose))
        if body.kind != "fixed":
            mass, centre, tensor = body.inertial()
            add(link, "inertial/mass", mass)
            add(link, "inertial/pose", (*centre, 0, 0, 0))
            for entry, index in TENSOR.items():
                add(link, f"inertial/inertia/{entry}", tensor[index])
        self._shapes(link, body, ORIGIN)

    def _shapes(self, link: Element, body: Body, pose: Pose) -> None:
        """`pose` is the body's in the link."""
        solid = [shape for part, shape in body.collisions() if part.name not in self._plant.gear]
        for shape in (*solid, *body.skirt):
            node = add(link, "collision", name=f"collision{len(link)}")
            self._shape(node, shape, body, pose)
            add(node, "surface/friction/ode/mu", shape.friction)
            add(node, "surface/friction/ode/mu2", shape.friction)
            add(node, "surface/friction/ode/slip1", _SLIP)
            add(node, "surface/friction/ode/slip2", _SLIP)
        if self._shown:
            self._visuals(link, body, pose)

    def _axis(self, node: Element, joint: Joint) -> None:
        node.set("type", "prismatic" if joint.kind == "prismatic" else "revolute")
        add(node, "axis/xyz", joint.axis)
        effort = joint.effort
        if joint.mimic and joint.mimic.multiplier:
            leader = self._plant.scene.joints[joint.mimic.joint]
            effort = _MIMIC_STRENGTH * leader.effort / abs(joint.mimic.multiplier)
        if isfinite(effort):
            add(node, "axis/limit/effort", effort)
        if self._plant.mode(joint) == "passive":
            add(node, "axis/dynamics/damping", joint.damping)
            if joint.kind != "continuous":
                add(node, "axis/limit/lower", joint.lower)
                add(node, "axis/limit/upper", joint.upper)

    def _double(self, body: Body) -> None:
        name = self.doubles[body.name] = f"{_safe(body.name)}_{self._numbers[body.name]}_double"
        model = add(self._world, "model", name=name)
        add(model, "static", True)
        add(model, "pose", pose_text(body.pose if body.kind == "puppet" else OUT_OF_SIGHT))
        self._visuals(add(model, "link", name="link"), body, ORIGIN)

    def _visuals(self, link: Element, body: Body, origin: Pose) -> None:
        for part, pose in body.links:
            for shape in self._seen(part):
                node = add(link, "visual", name=f"visual{len(link)}")
                self._shape(node, replace(shape, pose=pose @ shape.pose), body, origin)
                add(node, "material/ambient", shape.rgba)
                add(node, "material/diffuse", shape.rgba)

    def _seen(self, link: Link) -> Sequence[Shape]:
        return visible(link)

    def _triangles(self, node: Element, shape: Shape, body: Body) -> Floats:
        """Of the mesh in a <collision> or a <visual>."""
        if is_scenery(body, shape):
            return two_sided(replace(shape, pose=body.pose @ shape.pose), self._plant)
        return shape.hull.vertices[shape.hull.faces]

    def _shape(self, node: Element, shape: Shape, body: Body, frame: Pose) -> None:
        """The shape is posed in the body, and `frame` is the body's pose in the link."""
        add(node, "pose", pose_text(frame @ shape.pose))
        if shape.mesh:
            self._meshes += 1
            path = self._folder / f"mesh{self._meshes}.stl"
            path.write_bytes(_stl(self._triangles(node, shape, body)))
            add(node, "geometry/mesh/uri", str(path))
            return
        sizes = iter(shape.size)
        for tag, count in SDF_SIZES[shape.kind].items():
            add(node, f"geometry/{shape.kind}/{tag}", [next(sizes) for _ in range(count)])


def add_system(owner: Element, file: str, name: str) -> Element:
    return add(owner, "plugin", filename=f"gz-sim-{file}-system", name=f"gz::sim::systems::{name}")


def _joint(model: Element, name: str, parent: str, child: str) -> Element:
    node = add(model, "joint", name=name, type="fixed")
    add(node, "parent", parent)
    add(node, "child", child)
    return node


def _gauge(joint: Element, number: int) -> None:
    sensor = add(joint, "sensor", name=f"gauge{number}", type="force_torque")
    add(sensor, "topic", topic(number))
    add(sensor, "force_torque/frame", "child")
    add(sensor, "force_torque/measure_direction", "parent_to_child")


def _safe(name: str) -> str:
    """SDF reserves the name `world`."""
    return "cdv_world" if name == "world" else re.sub(r"[^A-Za-z0-9]+", "_", name)


def pose_text(pose: Pose) -> str:
    return words((*pose[:3], *pose.rpy))


def _stl(triangles: Floats) -> bytes:
    """Binary STL. Gazebo skips a mesh that has no normals."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    lengths = np.linalg.norm(normals, axis=1)
    kept = lengths > 0
    facets = np.zeros(kept.sum(), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("_", "<u2")])
    facets["normal"], facets["corners"] = normals[kept] / lengths[kept, None], triangles[kept]
    return bytes(80) + len(facets).to_bytes(4, "little") + facets.tobytes()
