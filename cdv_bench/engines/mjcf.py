"""A plant as a MuJoCo model."""

from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Floats
from cdv_bench.engines.motors import add_motors, holding_friction, tune_motors
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.scenery import is_scenery, solid_pieces
from cdv_bench.scene.elements import TENSOR, add, words
from cdv_bench.scene.model import Shape

MAX_JOINTED_MODELS = 30  # each takes one bit of MuJoCo's collision masks
SKIRT = "#skirt"  # in the name of each geom of a base's skirt
STAND_IN = "#visual"  # likewise, of each visual that is measured for want of a collision shape
_ALL = 2**31 - 1
_DIGITS = 7  # of a metre: as many as MuJoCo keeps of a vertex
_UNTOUCHED = {"contype": "0", "conaffinity": "0"}
_UNSEEN = {"rgba": "0 0 0 0"}  # rays pass through what is transparent


class Mjcf:
    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self.root = Element("mujoco")
        self.geoms: dict[str, list[str]] = {link: [] for link in plant.scene.links}
        self._jointed = [model.name for model in plant.scene.models.values() if model.joints]
        if len(self._jointed) > MAX_JOINTED_MODELS:
            cause = f"has more than the limit of {MAX_JOINTED_MODELS} models with joints"
            raise InputError(cause, Where(plant.scene.path))
        self._options()
        self._assets = add(self.root, "asset")
        self._meshes: dict[bytes, str] = {}  # by its vertices, a piece's name among the assets
        self._elements = elements = {"": add(self.root, "worldbody")}
        for body in plant.bodies:
            parent = elements[body.parent.name if body.parent else ""]
            self._body(parent, body)
        add_motors(self.root, plant)

    def compile(self) -> mujoco.MjModel:
        model = self._compiled()
        # The search for collisions takes two ints for each pair of bodies, fixed ones too, which
        # MuJoCo leaves out when it chooses how much memory a step may use.
        if (needed := 4 * model.nbody**2) > model.narena / 10:
            add(self.root, "size", memory=str(model.narena + needed))
            model = self._compiled()
        tune_motors(model, self.plant)
        return model

    def _compiled(self) -> mujoco.MjModel:
        try:
            return mujoco.MjModel.from_xml_string(tostring(self.root, encoding="unicode"))
        except ValueError as error:
            cause = "cannot be simulated: " + " ".join(str(error).removeprefix("Error: ").split())
            raise InputError(cause, Where(self.plant.scene.path)) from None

    def _options(self) -> None:
        step = self.plant.timestep
        add(self.root, "compiler", angle="radian", inertiafromgeom=False)
        option = add(self.root, "option", timestep=step, gravity=self.plant.scene.gravity)
        # The discrete integrator would work out the constraints anew, and so undo Motors.drive.
        # The implicit ones go by the solver's forces, whose last digits shake a light wrist.
        option.attrib.update(integrator="Euler", cone="elliptic", impratio="100")
        # A silent reset after a divergence would hide it; NaN in the trace is never a pass.
        add(option, "flag", sleep="enable", autoreset="disable")
        # With no margin, a body that starts exactly on the floor falls for a step.
        add(self.root, "default/geom", solref=(2 * step, 1), solimp=(0.99, 0.999), margin=1e-5)
        add(self.root, "default/equality", solref=(2 * step, 1), solimp=(0.999, 0.999, 0.001))

    def _body(self, parent: Element, body: Body) -> None:
        element = add(parent, "body", name=body.name, pos=body.pose[:3], quat=body.pose[3:])
        self._elements[body.name] = element
        if body.kind == "puppet":
            element.set("mocap", "true")
        elif body.kind != "fixed":
            mass, centre, tensor = body.inertial()
            entries = [tensor[index] for index in TENSOR.values()]
            add(element, "inertial", mass=mass, pos=centre, fullinertia=entries)
            self._joint(element, body)
        for link, pose in body.links:
            add(element, "site", name=link.name, pos=pose[:3], quat=pose[3:])
        for link, shape in body.collisions():
            extra = _UNTOUCHED if link.name in self.plant.gear else {}
            name = f"{link.name}#{len(self.geoms[link.name])}"
            self.geoms[link.name] += self._shape(name, shape, body, extra)
            if is_scenery(body, shape):
                self._surface(f"{name}.surface", shape, body)
        for number, shape in enumerate(body.skirt):
            self._shape(f"{body.model.root.name}{SKIRT}{number}", shape, body, _UNSEEN)

    def _joint(self, element: Element, body: Body) -> None:
        if not (joint := body.joint):
            if body.kind == "free":
                add(element, "freejoint", align=False)
            return
        kind = "slide" if joint.kind == "prismatic" else "hinge"
        node = add(element, "joint", name=joint.name, type=kind, axis=joint.axis)
        mode = self.plant.mode(joint)
        if mode == "passive":
            node.set("damping", str(joint.damping))
            if joint.kind != "continuous":  # MuJoCo takes a range of no width for none at all
                node.set("range", words((joint.lower, max(joint.upper, joint.lower + 1e-6))))
                node.set("solreflimit", words((2 * self.plant.timestep, 1)))
        elif joint.mimic:
            leader, multiplier, offset = joint.mimic
            line = (offset, multiplier, 0, 0, 0)
            add(self.root, "equality/joint", joint1=joint.name, joint2=leader, polycoef=line)
        else:
            node.set("frictionloss", str(holding_friction(joint.effort)))

    def add_stand_in(self, name: str, shape: Shape, body: Body) -> list[str]:
        """Geoms that are only there to be measured: nothing touches them and no ray sees them."""
        return self._shape(name, shape, body, _UNTOUCHED | _UNSEEN)

    def _shape(self, name: str, shape: Shape, body: Body, extra: dict[str, str]) -> list[str]:
        """Adds the shape's geoms, and gives their names."""
        if is_scenery(body, shape):
            return self._pieces(name, shape, body, extra)
        if shape.mesh:
            form = {"mesh": self._convex(shape.hull.vertices)}
        else:
            form = {"size": words(geom_size(shape))}
        SubElement(
            self._elements[body.name], "geom", self._settings(shape, body) | form | extra, name=name
        )
        return [name]

    def _pieces(self, name: str, shape: Shape, body: Body, extra: dict[str, str]) -> list[str]:
        """They go in the world's own body, where thousands cost a step next to nothing."""
        shape = replace(shape, pose=body.pose @ shape.pose)
        settings, names = self._settings(shape, body) | _UNSEEN | extra, []
        turn = shape.pose.rotation
        for number, piece in enumerate(solid_pieces(shape, self.plant)):
            # About its first vertex, a piece shares a mesh with its like, as a map's many do.
            mesh = self._convex((piece - piece[0]).round(_DIGITS))
            place = {"pos": words((turn @ piece[0] + shape.pose[:3]).tolist())}
            names.append(f"{name}.{number}")
            SubElement(self._elements[""], "geom", settings | place, name=names[-1], mesh=mesh)
        return names

    def _surface(self, name: str, shape: Shape, body: Body) -> None:
        """The true triangles, which rays see in place of the pieces."""
        assert shape.mesh
        points = shape.mesh.surface.triangles.reshape(-1, 3)
        # MuJoCo takes no mesh of fewer than four vertices, so a lone triangle is given twice.
        points = np.tile(points, (2, 1)) if len(points) == 3 else points
        self._mesh(name, points).set("face", " ".join(map(str, range(len(points)))))
        settings = self._settings(shape, body) | _UNTOUCHED
        SubElement(self._elements[body.name], "geom", settings, name=name, mesh=name)

    def _convex(self, points: Floats) -> str:
        if (key := points.tobytes()) not in self._meshes:
            self._meshes[key] = f"convex{len(self._meshes)}"
            self._mesh(self._meshes[key], points)
        return self._meshes[key]

    def _mesh(self, name: str, points: Floats) -> Element:
        """No mass is taken from a mesh, and as a shell it need not have a volume."""
        vertices = " ".join(map(str, points.ravel().tolist()))
        return SubElement(self._assets, "mesh", name=name, vertex=vertices, inertia="shell")

    def _settings(self, shape: Shape, body: Body) -> dict[str, str]:
        own = 2 << self._jointed.index(body.model.name) if body.model.joints else 0
        masks = (0, 0) if body.kind == "puppet" else (own or 1, _ALL ^ own)
        settings = {
            "type": shape.kind,
            "pos": shape.pose[:3],
            "quat": shape.pose[3:],
            "contype": masks[0],
            "conaffinity": masks[1],
            # Gazebo takes the lesser of two frictions, MuJoCo that of the higher priority.
            "friction": max(shape.friction, 1e-5),
            "priority": -round(1000 * min(shape.friction, 1000)),
            "condim": 3 if shape.friction > 0 else 1,
        }
        return {key: words(value) for key, value in settings.items()}


def geom_size(shape: Shape) -> tuple[float, ...]:
    if shape.kind == "box":
        return tuple(side / 2 for side in shape.size)
    if shape.kind == "plane":
        return 0, 0, 1
    return (shape.size[0], shape.size[1] / 2) if len(shape.size) == 2 else shape.size
