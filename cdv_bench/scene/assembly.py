"""An SDF model with all that is nested in it, and how that becomes trees of links.

SDF poses every link in its model, and joins links in any order. The engines want trees, in which
each link is posed in its parent and turns about its own origin.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import MAX_NESTING
from cdv_bench.scene.declarations import Declaration
from cdv_bench.scene.frames import Frame
from cdv_bench.scene.model import Joint, Link, Model
from cdv_bench.scene.pose import ORIGIN, Pose

OWN_FRAME = "__model__"
_COINCIDENT = 1e-6  # m

Renaming = Callable[[str], str]


class Member(NamedTuple):
    """A link that is posed in the assembly. `scope` is the nested model that it came from, as the
    start of its name, and `refusal` is raised unless it stands still."""

    link: Link
    is_static: bool = False
    scope: str = ""
    refusal: InputError | None = None
    self_collision: InputError | None = None  # raised if there is something to collide with
    has_uneven_friction: bool = False


class Connection(NamedTuple):
    """A joint of any type, with a `Joint` for each axis. Its pose and axes are in the child's
    frame. A `parent` of None is the world."""

    name: str
    where: Where
    parent: str | None
    child: str
    pose: Pose = ORIGIN
    joints: tuple[Joint, ...] = ()
    is_ball: bool = False

    def renamed(self, rename: Renaming) -> "Connection":
        return self._replace(
            name=rename(self.name),
            parent=self.parent and rename(self.parent),
            child=rename(self.child),
            joints=tuple(_renamed_joint(joint, rename) for joint in self.joints),
        )


@dataclass
class Assembly:
    """Names are SDF's, such as `arm::wrist`. `whole` is the model, if it was a URDF or a map."""

    where: Where
    members: dict[str, Member] = field(default_factory=dict)
    connections: list[Connection] = field(default_factory=list)
    frames: dict[str, Frame] = field(default_factory=dict)
    # Each <frame>, as a bare link under its carrier.
    marks: list[Link] = field(default_factory=list)
    declarations: list[Declaration] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    assumptions: list[str] = field(default_factory=list)
    whole: Model | None = None

    @classmethod
    def of(cls, model: Model) -> "Assembly":
        """A model that was not read from SDF, for SDF to place, nest or join."""

        def bare(name: str) -> str:
            return name.removeprefix(f"{model.name}/")

        made = cls(model.where, whole=model, assumptions=list(model.assumptions))
        made.files += model.includes
        made.declarations += (_renamed(declared, bare) for declared in model.declarations)
        for link in model.links:
            name, parent = bare(link.name), link.parent and bare(link.parent)
            pose = made.frames[parent].pose @ link.pose if parent else link.pose
            alone = replace(link, name=name, parent=None, joint=None, pose=pose)
            made.members[name] = Member(alone, is_static=model.fixed and not parent)
            made.frames[name] = Frame(pose, name)
            if parent:
                joints = (_renamed_joint(link.joint, bare),) if link.joint else ()
                made.connections.append(Connection(name, link.where, parent, name, ORIGIN, joints))
        for joint, child in model.joint_children:
            made.frames.setdefault(joint, made.frames[child])
        made.frames[OWN_FRAME] = Frame(ORIGIN, bare(model.root.name))
        return made

    def take_in(self, inner: "Assembly", prefix: str, pose: Pose) -> None:
        """Adds a nested model, which is at `pose` in this one, but not its frames."""

        def scoped(name: str) -> str:
            return prefix + name

        for name, member in inner.members.items():
            link = replace(member.link, name=scoped(name), pose=pose @ member.link.pose)
            self.members[link.name] = member._replace(link=link, scope=scoped(member.scope))
        self.connections += (connection.renamed(scoped) for connection in inner.connections)
        self.declarations += (_renamed(declared, scoped) for declared in inner.declarations)
        self.marks += (_renamed_link(mark, scoped) for mark in inner.marks)
        self.files += inner.files
        self.assumptions += inner.assumptions

    def make_static(self) -> None:
        self.members = {name: one._replace(is_static=True) for name, one in self.members.items()}

    def models(self, name: str, pose: Pose) -> list[Model]:
        """A model called `name`, and one called `name::part` for each part that is not joined to
        it, because the engines let nothing in one model collide with the rest of it."""
        forest = _Forest(self)
        groups = forest.groups()
        models = []
        for number, (key, roots) in enumerate(groups.items()):
            title = f"{name}::{key.removesuffix('::') or 'static'}" if number else name
            models.append(forest.model(title, roots, key if number else "", is_first=not number))
        return [replace(model, pose=pose) for model in models]


class _Forest:
    """An assembly's links, each under its parent."""

    def __init__(self, assembly: Assembly) -> None:
        self._assembly, self._members = assembly, dict(assembly.members)
        self._above: dict[str, Connection] = {}
        self._below: dict[str, list[str]] = {}
        self._anchored = {name for name, member in self._members.items() if member.is_static}
        for connection in assembly.connections:
            self._connect(connection)
        roots = (name for name in self._members if name not in self._above)
        self._trees = {root: list(self._descent(root)) for root in roots}
        reached = {name for tree in self._trees.values() for name in tree}
        for name in (name for name in self._above if name not in reached):
            raise _refusal(self._above[name], "is in a closed loop, which is not supported")

    def _connect(self, connection: Connection) -> None:
        parent, child = connection.parent, connection.child
        if self._members[child].is_static:
            if parent and not self._members[parent].is_static:
                raise _refusal(connection, f"has the static link {child!r} as its child")
            return
        if child in self._above or child in self._anchored:
            cause = f"gives the link {child!r} a second parent; closed loops are not supported"
            raise _refusal(connection, cause)
        if parent is None:
            if not (connection.joints or connection.is_ball):
                self._anchored.add(child)
                return
            scope = self._members[child].scope
            parent = f"{scope}world"
            self._members.setdefault(parent, Member(Link(parent, connection.where), True, scope))
            self._anchored.add(parent)
        self._above[child] = connection._replace(parent=parent)
        self._below.setdefault(parent, []).append(child)

    def _descent(self, root: str) -> Iterator[str]:
        pending = [(root, 0)]
        while pending:
            name, depth = pending.pop()
            if depth > MAX_NESTING:
                raise _refusal(self._above[name], f"is over {MAX_NESTING} joints from the root")
            yield name
            pending += [(child, depth + 1) for child in reversed(self._below.get(name, []))]

    def groups(self) -> dict[str, list[str]]:
        """The roots of the trees that make up each model, with the canonical link's first."""
        members, trees = self._members, self._trees
        joined = {members[name].scope for name in (*self._above, *self._below)}
        moving = {members[root].scope for root in self._anchored if self._has_joints(root)}
        groups: dict[str, list[str]] = {}
        markers = []
        for root, tree in trees.items():
            link, scope = members[root].link, members[root].scope
            if root in self._anchored:
                groups.setdefault(scope if scope in moving else "::", []).append(root)
            elif scope not in joined:
                groups.setdefault(scope, []).append(root)
            elif len(tree) == 1 and not link.collisions:
                markers.append(root)
            else:
                groups[scope if scope and scope not in {*groups, *moving} else root] = [root]
        canonical = self._assembly.frames[OWN_FRAME].link
        groups = dict(
            sorted(groups.items(), key=lambda pair: all(canonical not in trees[r] for r in pair[1]))
        )
        for marker in markers:
            next(iter(groups.values())).append(marker)
        return groups

    def _has_joints(self, root: str) -> bool:
        return any(self._above[name].joints for name in self._trees[root][1:])

    def model(self, title: str, roots: list[str], scope: str, is_first: bool) -> Model:
        """The first model also gets what belongs to no link."""

        def full(name: str) -> str:
            return f"{title}/{name.removeprefix(scope) if scope.endswith('::') else name}"

        assembly, is_fixed = self._assembly, roots[0] in self._anchored
        names = [name for root in roots for name in self._trees[root]]
        links = [link for name in names for link in self._links(name, name == roots[0])]
        moving = self._moving(links, is_fixed)
        _check_moving(moving, [link.joint for link in links if link.joint])
        inside = {*names, *([None] if is_first else [])}
        links += (mark for mark in assembly.marks if mark.parent in inside)
        declarations = [_renamed(one, full) for one in assembly.declarations if one.link in inside]
        assumptions = list(assembly.assumptions) if is_first else []
        if not is_fixed and sum(bool(self._members[root].link.collisions) for root in roots) > 1:
            assumptions.append(f"No joint joins the links of {title}. They move as one body.")
        if uneven := [full(member.link.name) for member in moving if member.has_uneven_friction]:
            assumptions.append(f"mu2 and slip are not simulated for {', '.join(uneven)}.")
        return Model(
            title,
            assembly.where,
            tuple(_renamed_link(link, full) for link in links),
            fixed=is_fixed,
            includes=tuple(assembly.files),
            declarations=tuple(declarations),
            assumptions=tuple(assumptions),
        )

    def _moving(self, links: list[Link], is_fixed: bool) -> list[Member]:
        names: dict[str | None, None] = {}
        for link in links:
            if not is_fixed or link.joint or link.parent in names:
                names[link.name] = None
        return [self._members[name] for name in names if name in self._members]

    def _links(self, name: str, is_root: bool) -> Iterator[Link]:
        """The link, after any bare ones that carry its joint's axes."""
        link = self._members[name].link
        if not (connection := self._above.get(name)):
            # One that only marks a place is not part of the body in Gazebo, so it adds no mass.
            yield link if is_root or link.collisions else replace(link, inertial=None)
            return
        parent, joints = str(connection.parent), list(connection.joints)
        pose = self._members[parent].link.pose.inverse() @ link.pose
        if connection.is_ball:
            if name in self._below:
                raise _refusal(connection, "is a ball joint, whose child cannot carry other links")
            link = _caster(link, connection)
        anchor = Pose(*connection.pose[:3])
        own = joints.pop() if joints and _is_through_origin(joints[-1], anchor) else None
        if joints:
            pose @= anchor
            for joint in joints:
                yield Link(f"{joint.name}::pivot", connection.where, parent, pose, joint)
                parent, pose = f"{joint.name}::pivot", ORIGIN
            pose = anchor.inverse()
        yield replace(link, parent=parent, pose=pose, joint=own)


def _is_through_origin(joint: Joint, anchor: Pose) -> bool:
    away = np.linalg.norm(np.cross(anchor[:3], joint.axis))
    return joint.kind == "prismatic" or bool(away < _COINCIDENT)


def _caster(link: Link, connection: Connection) -> Link:
    """A ball that turns freely about its centre acts as one that is welded on and slides."""
    centre = connection.pose[:3]
    if not link.collisions or not all(
        shape.kind == "sphere" and np.allclose(shape.pose[:3], centre, rtol=0, atol=_COINCIDENT)
        for shape in link.collisions
    ):
        raise _refusal(connection, "is a ball joint, which is read only at a sphere's centre")
    return replace(link, collisions=tuple(replace(ball, friction=0.0) for ball in link.collisions))


def _check_moving(members: list[Member], joints: list[Joint]) -> None:
    for member in members:
        if member.refusal:
            raise member.refusal
        # With one joint there are two bodies, and those that a joint joins never collide.
        if member.self_collision and member.link.collisions and len(joints) > 1:
            raise member.self_collision
    leaders = [joint.name for joint in joints if not joint.mimic]
    for joint in joints:
        if joint.mimic and joint.mimic.joint not in leaders:
            raise unknown("joint to mimic", joint.mimic.joint, leaders, joint.where)


def _refusal(connection: Connection, cause: str) -> InputError:
    return InputError(f"<joint name={connection.name!r}> {cause}", connection.where)


def _renamed(declared: Declaration, rename: Renaming) -> Declaration:
    link, joint = (name and rename(name) for name in (declared.link, declared.joint))
    return declared._replace(link=link, joint=joint)


def _renamed_joint(joint: Joint, rename: Renaming) -> Joint:
    mimic = joint.mimic and joint.mimic._replace(joint=rename(joint.mimic.joint))
    return replace(joint, name=rename(joint.name), mimic=mimic)


def _renamed_link(link: Link, rename: Renaming) -> Link:
    joint = link.joint and _renamed_joint(link.joint, rename)
    parent = link.parent and rename(link.parent)
    return replace(link, name=rename(link.name), parent=parent, joint=joint)
