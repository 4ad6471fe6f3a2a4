"""Reading an SDF world, or one model's file, into the models of a scene."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import dist
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.actors import Script, read_script
from cdv_bench.scene.assembly import OWN_FRAME
from cdv_bench.scene.declarations import Declaration, plugins_of
from cdv_bench.scene.elements import by_name
from cdv_bench.scene.frames import Frames
from cdv_bench.scene.model import Model
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.resources import locate
from cdv_bench.scene.sdf_elements import (
    checked,
    is_extension,
    written_pose,
)
from cdv_bench.scene.sdf_joints import read_joint
from cdv_bench.scene.sdf_models import ModelReader, Nested, read_document

EARTH = (0.0, 0.0, -9.8)
_SAME_PLACE = 0.005  # m, and of a rotation matrix's entries: a saved state has settled by this much


@dataclass
class Contents:
    """What a world's file holds. Gravity is in m/s². `scripts` are the actors', by model."""

    models: list[Model]
    gravity: tuple[float, ...] = EARTH
    scripts: dict[str, Script] = field(default_factory=dict)
    plugins: list[Declaration] = field(default_factory=list)
    includes: tuple[Path, ...] = ()
    name: str = "default"


def read_world(path: Path, may_extend: bool = True) -> Contents | None:
    """None if the file holds a model, and no world."""
    sdf, includes = read_document(path, {})
    if not sdf.all("world"):
        return None
    world = checked(sdf.child("world"))
    for stray in sdf.all("*"):
        if stray is not world and not is_extension(stray):
            raise stray.error("is outside the first <world>, which is all that is read")
    contents = _extended(world, may_extend)
    contents.gravity = world.optional("gravity").numbers(None, 3, contents.gravity)
    contents.name = world.value("name", contents.name)
    contents.plugins += plugins_of(world)
    contents.includes += includes
    frames = Frames("world")
    nested = ModelReader().declare(world, frames)
    frames.resolved()
    for joint in by_name(world.all("joint")).values():
        _join_to_world(joint, frames, nested)
    for inner in nested:
        pose = frames.pose(inner.name, inner.node.where)
        if inner.actor is not None:
            script = contents.scripts[inner.name] = read_script(inner.actor, pose)
            pose = script.start
        contents.models += _models(inner, pose)
    _check_state(world, {inner.name for inner in nested}, frames)
    names: set[str] = set()
    for model in contents.models:
        if model.name in names:
            raise InputError(f"a second model is called {model.name!r}", model.where)
        names.add(model.name)
    return contents


def _extended(world: Node, may_extend: bool) -> Contents:
    """What is in the other world that a <cdv:world> names, which SDF has no way to include."""
    if not (named := world.all("cdv:world")):
        return Contents([])
    if named[1:] or not may_extend:
        raise named[-1].error("is one too many: a world builds on one other, which builds on none")
    if (contents := read_world(locate(named[0].value(), named[0].where), False)) is None:
        raise named[0].error("names a file with no <world>; use <include> for a model")
    return contents


def read_model(path: Path, name: str | None, arguments: Mapping[str, str]) -> Model:
    """A model from a URDF, xacro or SDF file, or from a folder with a model.config."""
    include = Node("include")
    include.where = Where(path)
    inner = ModelReader().file(path, name, arguments, include)
    models = _models(inner, inner.pose) if inner else []
    if len(models) != 1:
        cause = f"holds {len(models)} separate bodies, and not one; include it in a world"
        raise InputError(cause, Where(path))
    return models[0]


def _models(inner: Nested, pose: Pose) -> list[Model]:
    assembly = inner.assembly
    if not (whole := assembly.whole):
        models = assembly.models(inner.name, pose)
    else:
        added = tuple(plugins_of(inner.node))
        models = [replace(whole, pose=pose, declarations=whole.declarations + added)]
    return [replace(model, where=inner.node.where) for model in models]


def _join_to_world(node: Node, frames: Frames, nested: list[Nested]) -> None:
    """Gives a joint that is written in the world to the model that it holds."""
    connection = read_joint(node, frames)
    inner = next(inner for inner in nested if connection.child.startswith(inner.prefix))
    if connection.parent and not connection.parent.startswith(inner.prefix):
        raise node.error("joins two models, which is not supported; nest both in one <model>")
    assembly = inner.assembly
    own = connection.renamed(lambda name: name.removeprefix(inner.prefix))
    assembly.connections.append(own)
    if whole := assembly.whole:
        is_bolt = not (own.parent or own.joints or own.is_ball)
        if not is_bolt or own.child != assembly.frames[OWN_FRAME].link:
            raise node.error("can only fix a URDF's root link to the world")
        assembly.whole = replace(whole, fixed=True)


def _check_state(world: Node, names: set[str], frames: Frames) -> None:
    """Gazebo Classic moved models to a saved <state>, and today's Gazebo does not. Where the two
    would differ, there is no telling which the user's map was made in."""
    for node in world.all("state/model[pose]") + world.all("state/model_state[pose]"):
        if node.value("name") in names:
            saved, pose = written_pose(node), frames.pose(node.value("name"), node.where)
            turned = abs(saved.rotation - pose.rotation).max()
            scale = node.optional("scale").numbers(None, 3, (1, 1, 1))
            if max(dist(saved[:3], pose[:3]), turned, dist(scale, (1, 1, 1))) > _SAME_PLACE:
                raise node.error(
                    "is not the same in <state> as in the world. Copy its pose and size to the "
                    "model, as Gazebo Classic would, or delete <state>, which Gazebo passes over"
                )
    for node in world.all("state/insertions/*") + world.all("state/deletions/*"):
        raise node.error("is added or deleted in <state>, which is not supported")
