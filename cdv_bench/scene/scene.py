"""A world file, read: its models, and the names that a bench may use for their parts."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import shipped
from cdv_bench.scene.declarations import Declaration, plugin_assumptions
from cdv_bench.scene.maps import MAP_SUFFIXES, Map, read_map, require_free
from cdv_bench.scene.model import Joint, Link, Model, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.sdf import Contents, read_model, read_world
from cdv_bench.scene.solids import stand_ins
from cdv_bench.scene.wheels import base_of

T = TypeVar("T")


class Scene:
    """Look-ups take `model/name`, or a bare name that only one model has."""

    def __init__(self, path: Path, contents: Contents) -> None:
        self.path, self._contents, models = path, contents, contents.models
        self.gravity, self.scripts = contents.gravity, contents.scripts
        self.world_name = contents.name
        self.models = {model.name: model for model in models}
        self.links = {link.name: link for model in models for link in model.links}
        self.joints = {joint.name: joint for model in models for joint in model.joints}

    def add_people(self, names: Iterable[str]) -> None:
        """Adds `model://person` at the origin, under each name that no model has yet."""
        for name in (name for name in names if name not in self.models):
            model = self.models[name] = read_model(shipped("models/person"), name, {})
            self.links |= {link.name: link for link in model.links}

    def joint(self, name: str, where: Where | None = None) -> Joint:
        return _look_up("joint", name, self.joints, where)

    def link(self, name: str, where: Where | None = None) -> Link:
        """A model's name means its root link."""
        if name in self.models:
            return self.models[name].root
        if name in self.links:
            return self.links[name]
        roots = {model.name: model.root for model in self.models.values()}
        return _look_up("link", name, roots | self.links, where)

    def group(self, names: Sequence[str], where: Where | None = None) -> list[Link]:
        """A model's name means all of its links, with those of its loose parts."""
        links: list[Link] = []
        parts = [model for model in self.models.values() if "::" in model.name]
        for name in names:
            if name not in self.models:
                links.append(self.link(name, where))
                continue
            links += self.models[name].links
            for model in parts:
                links += model.links if model.name.startswith(f"{name}::") else ()
        return links

    def model_of(self, part: Link | Joint) -> Model:
        return self.models[part.name.partition("/")[0]]

    @property
    def declarations(self) -> list[Declaration]:
        """Every <sensor> and <plugin>: the world's own, then each model's."""
        of_models = (declared for model in self.models.values() for declared in model.declarations)
        return [*self._contents.plugins, *of_models]

    @property
    def assumptions(self) -> list[str]:
        """Sentences for the report, on what the files say and the bench does not simulate."""
        return [*self.model_assumptions, *plugin_assumptions(self.declarations)]

    @property
    def model_assumptions(self) -> list[str]:
        """Those that hold whether or not the plugins are run."""
        return [*dict.fromkeys(text for one in self.models.values() for text in one.assumptions)]

    @property
    def files(self) -> list[Path]:
        """Every file that can change a trace."""
        links = self.links.values()
        meshes = [shape.mesh for link in links for shape in link.collisions if shape.mesh]
        files = {self.path, *self._contents.includes, *(Path(link.where.file) for link in links)}
        files.update(mesh.path for mesh in meshes)
        for link in links:
            drawn = set()
            for mesh in (shape.mesh for shape in link.visuals if shape.mesh):
                with suppress(InputError):  # it is refused where it is measured
                    drawn.add(mesh.path)
            # `stand_ins` reads the collision meshes, so it is asked only where it could add a file.
            if not drawn <= files and stand_ins(link):
                files |= drawn
        return sorted(files.union(*(model.includes for model in self.models.values())))

    @property
    def visual_files(self) -> set[Path]:
        """The mesh files that a picture of it is drawn from."""
        return {shape.mesh.path for _, shape in self.shapes if shape.mesh}

    @property
    def shapes(self) -> list[tuple[str, Shape]]:
        """Everything there is to draw, each with the frame whose PoseProbe places it."""
        return [(link.name, shape) for link in self.links.values() for shape in visible(link)]


def visible(link: Link) -> Sequence[Shape]:
    """A link's visuals, or its collision shapes where it has none that can be read."""
    try:
        return [shape for shape in link.visuals if shape.corners.size] or link.collisions
    except InputError:
        return link.collisions


def _look_up(kind: str, name: str, known: Mapping[str, T], where: Where | None) -> T:
    if name in known:
        return known[name]
    bare = {full: full.partition("/")[2] or full for full in known}
    matches = [full for full in known if bare[full] == name]
    if len(matches) > 1:
        raise InputError(f"the {kind} {name!r} could be any of {', '.join(matches)}", where)
    if not matches:
        raise unknown(kind, name, known if "/" in name else set(bare.values()), where)
    return known[matches[0]]


def load_scene(path: str | Path, nav_map: Map | None = None) -> Scene:
    """An SDF world, or a robot's file alone, which becomes the model `robot`; then any map."""
    path = Path(path)
    if path.suffix.lower() in MAP_SUFFIXES:
        cause = "a map holds no robot; give the robot's file as world= and this one as map="
        raise InputError(cause, Where(path))
    contents = read_world(path) or Contents(_staged(read_model(path, "robot", {})))
    if nav_map:
        contents.models = _on_map(contents.models, nav_map)
    return Scene(path, contents)


def _on_map(models: list[Model], nav_map: Map) -> list[Model]:
    named = {model.name: model for model in models}
    if "map" in named:
        raise InputError("the world has a model called 'map' already", nav_map.where)
    walls = read_map(Path(nav_map.file), "map", nav_map.height, nav_map.unknown)
    if nav_map.start is not None:
        if "robot" not in named:
            raise InputError("start= needs a model called 'robot' in the world", nav_map.where)
        (x, y, yaw), was = nav_map.start, named["robot"].pose
        pose = Pose.from_rpy((x, y, was.z), (*was.rpy[:2], yaw))
        named["robot"] = replace(named["robot"], pose=pose)
    if robot := named.get("robot"):
        require_free(walls, robot.pose, nav_map.where)
    return [*named.values(), walls]


def _staged(robot: Model) -> list[Model]:
    """A robot with wheels is stood on a floor; any other is bolted down where it is."""
    if not (base := base_of(robot)):
        return [replace(robot, fixed=True)]
    floor = read_model(shipped("models/floor"), None, {})
    return [replace(robot, pose=Pose(z=base.height)), floor]
