"""The named frames of one SDF model or world, each of which may be given relative to another."""

from typing import NamedTuple

from cdv_bench.core.errors import Where, unknown
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.pose import ORIGIN, Pose
from cdv_bench.scene.sdf_elements import relative_to, written_pose


class Frame(NamedTuple):
    """A pose in the model or world, and the link that it moves with, or None for the world."""

    pose: Pose
    link: str | None


class _Declared(NamedTuple):
    node: Node
    pose: Pose
    relative_to: str
    attached_to: str | None  # another frame, or None if this one is a link's or stands still


class Frames:
    """Declare them all, in any order, and then look them up. `own` names the outermost."""

    def __init__(self, own: str) -> None:
        self.own = own
        self._declared: dict[str, _Declared] = {}
        self._poses = {own: ORIGIN}
        self._links: dict[str, str | None] = {own: None}

    def __contains__(self, name: str) -> bool:
        return name in self._declared or name == self.own

    def declare(
        self, name: str, node: Node, pose: Pose, base: str, attached_to: str | None = None
    ) -> None:
        """`pose` is in the frame `base`."""
        if name in self:
            raise node.error(f"needs a name of its own, not {name!r}")
        self._declared[name] = _Declared(node, pose, base or self.own, attached_to)

    def attach(self, name: str, link: str | None) -> None:
        self._links[name] = link

    def pose(self, name: str, where: Where) -> Pose:
        chain: dict[str, _Declared] = {}
        while name not in self._poses:
            declared = self._next(name, chain, where, "has a pose that is relative to itself")
            name, where = declared.relative_to, declared.node.optional("pose").where
        pose = self._poses[name]
        for below, declared in reversed(chain.items()):
            pose = self._poses[below] = pose @ declared.pose
        return pose

    def link(self, name: str, where: Where) -> str | None:
        chain: dict[str, _Declared] = {}
        while name not in self._links:
            declared = self._next(name, chain, where, "is attached to itself")
            name, where = declared.attached_to or self.own, declared.node.where
        self._links |= dict.fromkeys(chain, self._links[name])
        return self._links[name]

    def pose_in(self, link: str, node: Node, default: str | None = None) -> Pose:
        """An element's <pose> in a link's frame. It is relative to that link, or to `default`."""
        base = relative_to(node) or default or link
        if base == link:
            return written_pose(node)
        where = node.optional("pose").where
        return self.pose(link, where).inverse() @ self.pose(base, where) @ written_pose(node)

    def resolved(self) -> dict[str, Frame]:
        return {
            name: Frame(self.pose(name, node.where), self.link(name, node.where))
            for name, (node, *_) in self._declared.items()
        } | {self.own: Frame(ORIGIN, self._links[self.own])}

    def _next(self, name: str, chain: dict[str, _Declared], where: Where, loop: str) -> _Declared:
        if name not in self._declared:
            raise unknown("frame", name, [self.own, *self._declared], where)
        if name in chain:
            raise chain[name].node.error(f"{loop}, by way of {', '.join(list(chain)[-5:])}")
        chain[name] = self._declared[name]
        return chain[name]
