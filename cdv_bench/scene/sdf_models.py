"""Reading the models in an SDF file: their links and frames, and what they nest or include."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cdv_bench.core.errors import unknown
from cdv_bench.core.files import shipped
from cdv_bench.core.xml_file import Node, read_xml
from cdv_bench.scene import sdf_links
from cdv_bench.scene.assembly import OWN_FRAME, Assembly, Member
from cdv_bench.scene.declarations import Declaration, plugins_of
from cdv_bench.scene.elements import MAX_ELEMENTS, by_name
from cdv_bench.scene.frames import Frames
from cdv_bench.scene.maps import MAP_SUFFIXES, included_map
from cdv_bench.scene.model import Link
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.scene.resources import locate
from cdv_bench.scene.sdf_edits import LATEST, apply_params, upgrade, version_of
from cdv_bench.scene.sdf_elements import (
    checked,
    flag,
    plain_pose,
    relative_to,
    written_pose,
)
from cdv_bench.scene.sdf_joints import read_joint
from cdv_bench.scene.urdf import read_urdf

MAX_MODEL_DEPTH = 20  # of models in models: real files have two or three
MAX_PARTS = 20_000  # models and links in all: files that include each other multiply without end


class Nested(NamedTuple):
    """A model or an actor in a world or a model. `pose` is relative to the frame `base`."""

    name: str
    node: Node
    assembly: Assembly
    pose: Pose
    base: str = ""
    is_merged: bool = False
    actor: Node | None = None

    @property
    def frame(self) -> str:
        return f"_merged__{self.name}__model__" if self.is_merged else self.name

    @property
    def prefix(self) -> str:
        return "" if self.is_merged else f"{self.name}::"


def read_document(path: Path, arguments: Mapping[str, str]) -> tuple[Node, tuple[Path, ...]]:
    """A file's root, with an SDF's xacro expanded, and the files that this drew on."""
    root = read_xml(path)
    includes: tuple[Path, ...] = (path,)
    if root.tag != "sdf":
        return root, includes
    uses_xacro = any(node.tag.startswith("xacro:") for node in root.iter())
    if uses_xacro or "xmlns:xacro" in root.attrib or path.suffix.lower() == ".xacro":
        from cdv_bench.scene.xacros import expand

        _, root, includes = expand(path, arguments)
    upgrade(root)
    return root, includes


def _model_file(folder: Path) -> Path:
    """Of the files that a model.config lists, that of the latest version that is known."""
    if not (folder / "model.config").exists() and (folder / "model.sdf").exists():
        return folder / "model.sdf"
    config = read_xml(folder / "model.config")
    known = [node for node in config.all("sdf") if version_of(node) <= LATEST]
    chosen = max(known, key=version_of) if known else config.child("sdf")
    return locate(chosen.value(), chosen.where)


class ModelReader:
    """It keeps the counts that hold for a world and all of its files together."""

    def __init__(self) -> None:
        self._depth = self._parts = 0
        self._shared_bits = 0xFFFF  # those that every collision's masks have

    def declare(self, scope: Node, frames: Frames) -> list[Nested]:
        """Reads the models in a world or a model, and names every frame there."""
        nested: list[Nested] = []
        for node in scope.all("*"):
            if node.tag == "link":
                name = node.value("name")
                frames.declare(name, node, written_pose(node), relative_to(node))
                frames.attach(name, name)
            elif node.tag == "frame":
                carrier = node.value("attached_to", "")
                base = relative_to(node) or carrier
                frames.declare(node.value("name"), node, written_pose(node), base, carrier)
            elif node.tag in ("model", "include", "actor") and (inner := self._nested(node)):
                if inner.is_merged if scope.tag == "world" else inner.actor is not None:
                    what = "merged model" if inner.is_merged else "actor"
                    raise node.error(f"is not supported here: a <{scope.tag}> takes no {what}")
                _declare_nested(inner, frames)
                nested.append(inner)
                if len(nested) > MAX_ELEMENTS:
                    raise node.error(f"is past the limit of {MAX_ELEMENTS} models")
        for name, node in by_name(scope.all("joint")).items():
            if name not in frames:  # before SDF 1.7, a joint could share a link's name
                child = node.child("child").value()
                frames.declare(name, node, written_pose(node), relative_to(node) or child, child)
        return nested

    def _nested(self, node: Node) -> Nested | None:
        """None for a light."""
        if node.tag != "include":
            inner = self._actor(node) if node.tag == "actor" else self._model(node)
            return _placed(inner, node, node.value("placement_frame", ""))
        uri = checked(node).child("uri")
        arguments = {arg.value("name"): arg.value(default="") for arg in node.all("cdv:arg")}
        name = node.optional("name").value(default="") or None
        return self.file(locate(uri.value(), uri.where), name, arguments, node)

    def file(
        self, path: Path, name: str | None, arguments: Mapping[str, str], include: Node
    ) -> Nested | None:
        """What an <include> brings in from a file or a model's folder. None for a light."""
        self._count(include)
        files = [config] if (config := path / "model.config").is_file() else []
        path = _model_file(path) if path.is_dir() else path
        is_map = path.suffix.lower() in MAP_SUFFIXES
        root, drawn_on = (None, ()) if is_map else read_document(path, arguments)
        if root is not None and root.tag == "sdf":
            if root.all("light") and not root.all("model") + root.all("actor"):
                return None
            inner, top = self._top(root, include)
            inner.assembly.files += (*files, *drawn_on)
        else:
            for params in include.all("experimental:params"):
                raise params.error("can only change an SDF model")
            if is_map:
                model = included_map(path, name, arguments, include.where)
            else:
                model = read_urdf(path, name, arguments)
                model = replace(model, fixed=flag(include.optional("static"), default=model.fixed))
            inner, top = Nested(model.name, include, Assembly.of(model), ORIGIN), Node("model")
            top.where = include.where
        inner.assembly.declarations += plugins_of(include)
        inner = inner._replace(name=name or inner.name, is_merged=flag(include, "merge"))
        placement = include.optional("placement_frame").value(default="")
        if placement and not include.all("pose"):
            raise include.error("has a <placement_frame>, so it needs a <pose>")
        plain_pose(top)
        placed = _placed(
            inner,
            include if include.all("pose") else top,
            placement or top.value("placement_frame", ""),
        )
        return placed._replace(node=include)

    def _top(self, sdf: Node, include: Node) -> tuple[Nested, Node]:
        """The one model or actor of an included file, and its element."""
        top, *others = sdf.all("model") + sdf.all("actor") or [sdf.child("model")]
        if others:
            raise others[0].error("is a second model in a file that can hold one")
        if top.tag == "actor":
            return self._actor(top), top
        for params in include.all("experimental:params"):
            apply_params(top, params)
        # A merged model is static if the one that takes it in is.
        is_static = flag(include.optional("static"), default=flag(top.optional("static")))
        return self._model(top, is_static and not flag(include, "merge")), top

    def _actor(self, node: Node) -> Nested:
        """It is given the shipped person's body, so its skin is never needed."""
        body = self._model(read_xml(shipped("models/person/model.sdf")).child("model")).assembly
        body.declarations += plugins_of(checked(node))
        body.assumptions.append(
            "The world's actors are upright people of the usual height, whatever their skins and "
            "animations. They keep to their scripts whatever is in the way."
        )
        return Nested(node.value("name"), node, body, ORIGIN, actor=node)

    def _model(self, node: Node, is_static: bool | None = None) -> Nested:
        self._count(node)
        if self._depth >= MAX_MODEL_DEPTH:
            raise node.error(f"is nested more than {MAX_MODEL_DEPTH} deep. Does it include itself?")
        links, frames = by_name(checked(node).all("link")), Frames(OWN_FRAME)
        self._depth += 1
        nested = self.declare(node, frames)
        self._depth -= 1
        is_static = flag(node.optional("static")) if is_static is None else is_static
        assembly = Assembly(node.where, declarations=plugins_of(node))
        for link in links.values():
            self._link(link, node, frames, assembly)
        for inner in nested:
            assembly.take_in(inner.assembly, inner.prefix, frames.pose(inner.frame, node.where))
        if not assembly.members and not is_static:
            raise node.error("needs <link>")
        frames.attach(OWN_FRAME, _canonical(node, assembly, nested))
        for joint in node.all("joint"):
            assembly.connections.append(connection := read_joint(joint, frames))
            for sensor in joint.all("sensor"):
                pose = frames.pose_in(connection.child, sensor)
                pose = pose if relative_to(sensor) else connection.pose @ pose
                assembly.declarations += _sensor(sensor, connection.child, pose, connection.name)
        assembly.frames = frames.resolved()
        for name, frame in by_name(node.all("frame")).items():
            pose, carrier = assembly.frames[name]
            if carrier:
                pose = assembly.members[carrier].link.pose.inverse() @ pose
                assembly.marks.append(Link(name, frame.where, carrier, pose))
        if is_static:
            assembly.make_static()
        return Nested(node.value("name"), node, assembly, ORIGIN)

    def _link(self, node: Node, model: Node, frames: Frames, assembly: Assembly) -> None:
        self._count(node)
        name = node.value("name")
        place = partial(frames.pose_in, name)
        solids = list(sdf_links.collisions(node, place))
        for contact in node.all("collision/surface/contact"):
            self._check_contact(contact)
        link = Link(
            name,
            node.where,
            pose=frames.pose(name, node.where),
            inertial=sdf_links.mass_of(node, solids),
            collisions=tuple(shape for _, shape in solids),
            visuals=tuple(sdf_links.visuals(node, place)),
        )
        switch = (node if node.all("self_collide") else model).optional("self_collide")
        cause = "is not supported: the links of one model never collide with each other here"
        assembly.members[name] = Member(
            link,
            refusal=next(sdf_links.only_if_static(node), None),
            self_collision=switch.error(cause) if flag(switch) else None,
            has_uneven_friction=sdf_links.has_uneven_friction(node),
        )
        for sensor in node.all("sensor"):
            assembly.declarations += _sensor(sensor, name, place(sensor))
        for visual in node.all("visual"):
            assembly.declarations += plugins_of(visual, name)

    def _check_contact(self, contact: Node) -> None:
        """Masks change nothing while they all have a bit in common."""
        if flag(ghost := contact.optional("collide_without_contact")):
            raise ghost.error("is not supported; remove the <collision>")
        for mask in contact.all("collide_bitmask") + contact.all("category_bitmask"):
            text = mask.value(default="65535").lower()
            try:
                self._shared_bits &= int(text, 16 if text.startswith("0x") else 10)
            except ValueError:
                raise mask.error(f"must be a whole number, not {text[:40]!r}") from None
            if not self._shared_bits:
                raise mask.error("lets shapes pass through each other, which is not supported")

    def _count(self, node: Node) -> None:
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise node.error(f"is past the limit of {MAX_PARTS} includes, models and links in all")


def _placed(inner: Nested, owner: Node, placement: str) -> Nested:
    """With the <pose> of `owner`, which is that of the model's frame `placement` if it has one."""
    pose, frames = written_pose(owner), inner.assembly.frames
    if placement:
        if placement not in frames:
            raise unknown("placement frame", placement, frames, owner.where)
        pose @= frames[placement].pose.inverse()
    return inner._replace(pose=pose, base=relative_to(owner))


def _declare_nested(inner: Nested, frames: Frames) -> None:
    if "/" in inner.name:
        raise inner.node.error(f"needs a name of its own, without '/', not {inner.name!r}")
    frames.declare(inner.frame, inner.node, inner.pose, inner.base)
    for name, (pose, link) in inner.assembly.frames.items():
        if name == OWN_FRAME:
            frames.attach(inner.frame, link and inner.prefix + link)
        if name != OWN_FRAME or not inner.is_merged:
            frames.declare(inner.prefix + name, inner.node, pose, inner.frame)
            frames.attach(inner.prefix + name, link and inner.prefix + link)


def _canonical(model: Node, assembly: Assembly, nested: list[Nested]) -> str | None:
    """The link that a model's own frame moves with."""
    if name := model.value("canonical_link", ""):
        if name not in assembly.members:
            raise unknown("canonical link", name, assembly.members, model.where)
        return name
    if model.all("link"):
        return model.child("link").value("name")
    for inner in sorted(nested, key=lambda inner: not inner.is_merged):
        if link := inner.assembly.frames[OWN_FRAME].link:
            return inner.prefix + link
    return None


def _sensor(node: Node, link: str, pose: Pose, joint: str | None = None) -> list[Declaration]:
    return [Declaration(node, link, pose, joint), *plugins_of(node, link)]
