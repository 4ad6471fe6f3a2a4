"""A plant as the SDF that Gazebo loads. Links on fixed joints are already merged, and mimic joints
and joint limits are left to the servos: DART refuses the first, and sticks at the second."""

import re
from collections.abc import Mapping
from dataclasses import replace
from math import isfinite
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from cdv_bench.engines.elements import SDF_SIZES, TENSOR, add, words
from cdv_bench.engines.meshes import Hull
from cdv_bench.engines.model import Joint, Shape
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.pose import ORIGIN, Pose
from cdv_bench.engines.scene import visible

OUT_OF_SIGHT = Pose(z=2000.0)
_MIMIC_STRENGTH = 4  # times its leader's, so that the leader is the one that gives way


class WorldFile:
    """With `shown`, it also has what a GUI needs: visuals, the scene broadcaster, and for each
    puppet and free body a model that is only there to be seen, called its double."""

    def __init__(self, plant: Plant, folder: Path, shown: bool) -> None:
        self._plant, self._folder, self._shown = plant, folder, shown
        self._root = Element("sdf", version="1.9")
        self._world = add(self._root, "world", name=_safe(plant.scene.path.stem))
        self._poses: dict[str, Element] = {}
        self._meshes = 0
        self._numbers = {body.name: index for index, body in enumerate(plant.bodies)}
        self.names: dict[str, tuple[str, str | None]] = {}  # body: its SDF model and joint
        self.doubles: dict[str, str] = {}
        self._settings()
        placed: dict[str, tuple[Element, Pose]] = {}
        for index, body in enumerate(plant.bodies):
            if shown and body.kind in ("free", "puppet"):
                self._double(body, index)
            if body.kind != "puppet":
                placed[body.name] = self._body(body, index, placed)

    def write(self, starts: Mapping[str, Pose]) -> Path:
        """With free bodies at these poses."""
        for name, pose in starts.items():
            self._poses[name].text = _pose(pose)
        ElementTree(self._root).write(path := self._folder / "world.sdf")
        return path

    def _settings(self) -> None:
        world = self._world
        add(world, "gravity", self._plant.scene.gravity)
        physics = add(world, "physics", name="lockstep", type="ignored")
        add(physics, "max_step_size", self._plant.timestep)
        add(physics, "real_time_factor", 0)
        add(physics, "dart/collision_detector", "ode")  # bullet does not repeat; fcl drops a grasp
        add(world, "gz:policies/include_server_config_plugins", False)
        systems = {"physics": "Physics"} | (
            {"scene-broadcaster": "SceneBroadcaster"} if self._shown else {}
        )
        for file, name in systems.items():
            add(world, "plugin", filename=f"gz-sim-{file}-system", name=f"gz::sim::systems::{name}")
        if self._shown:
            add(add(world, "light", name="sun", type="directional"), "direction", (-0.5, 0.3, -1))

    def _body(
        self, body: Body, index: int, placed: Mapping[str, tuple[Element, Pose]]
    ) -> tuple[Element, Pose]:
        """Gives its model, and its pose there."""
        if body.parent:
            model, above = placed[body.parent.name]
            pose = above @ body.pose
        else:
            model, pose = (
                add(self._world, "model", name=f"{_safe(body.model.name)}_{index}"),
                ORIGIN,
            )
            self._poses[body.name] = add(model, "pose", _pose(body.pose))
        self.names[body.name] = model.attrib["name"], f"joint{index}" if body.joint else None
        self._link(add(model, "link", name=self._link_name(body)), body, pose)
        if body.joint and body.parent:
            node = _joint(
                model, f"joint{index}", self._link_name(body.parent), self._link_name(body)
            )
            self._axis(node, body.joint)
        elif body.kind == "fixed" and body.model.joints:
            _joint(model, "bolts", "world", self._link_name(body))
        elif body.kind == "fixed":
            add(model, "static", True)
        return model, pose

    def _link_name(self, body: Body) -> str:
        return f"link{self._numbers[body.name]}"

    def _link(self, link: Element, body: Body, pose: Pose) -> None:
        add(link, "pose", _pose(pose))
        if body.kind != "fixed":
            mass, centre, tensor = body.inertial()
            add(link, "inertial/mass", mass)
            add(link, "inertial/pose", (*centre, 0, 0, 0))
            for entry, index in TENSOR.items():
                add(link, f"inertial/inertia/{entry}", tensor[index])
        for number, (_, shape) in enumerate(body.collisions()):
            node = self._shape(add(link, "collision", name=f"collision{number}"), shape)
            add(node, "surface/friction/ode/mu", shape.friction)
            add(node, "surface/friction/ode/mu2", shape.friction)
        if self._shown:
            self._visuals(link, body)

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

    def _double(self, body: Body, index: int) -> None:
        name = self.doubles[body.name] = f"{_safe(body.name)}_{index}_double"
        model = add(self._world, "model", name=name)
        add(model, "static", True)
        add(model, "pose", _pose(body.pose if body.kind == "puppet" else OUT_OF_SIGHT))
        self._visuals(add(model, "link", name="link"), body)

    def _visuals(self, link: Element, body: Body) -> None:
        for part, pose in body.links:
            for shape in visible(part):
                node = add(link, "visual", name=f"visual{len(link)}")
                self._shape(node, replace(shape, pose=pose @ shape.pose))
                add(node, "material/ambient", shape.rgba)
                add(node, "material/diffuse", shape.rgba)

    def _shape(self, node: Element, shape: Shape) -> Element:
        add(node, "pose", _pose(shape.pose))
        if shape.mesh:
            self._meshes += 1
            path = self._folder / f"hull{self._meshes}.stl"
            path.write_text(_stl(shape.hull))
            add(node, "geometry/mesh/uri", str(path))
            return node
        sizes = iter(shape.size)
        for tag, count in SDF_SIZES[shape.kind].items():
            add(node, f"geometry/{shape.kind}/{tag}", [next(sizes) for _ in range(count)])
        return node


def _joint(model: Element, name: str, parent: str, child: str) -> Element:
    node = add(model, "joint", name=name, type="fixed")
    add(node, "parent", parent)
    add(node, "child", child)
    return node


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "_", name)


def _pose(pose: Pose) -> str:
    return words((*pose[:3], *pose.rpy))


def _stl(hull: Hull) -> str:
    """Gazebo skips a mesh that has no normals."""
    facets = []
    for corners in hull.vertices[hull.faces]:
        normal = np.cross(corners[1] - corners[0], corners[2] - corners[0])
        vertices = "".join(f"vertex {words(corner)}\n" for corner in corners)
        unit = words(normal / np.linalg.norm(normal))
        facets.append(f"facet normal {unit}\nouter loop\n{vertices}endloop\nendfacet\n")
    return f"solid hull\n{''.join(facets)}endsolid hull\n"
