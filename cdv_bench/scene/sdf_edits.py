"""What is done to an SDF file before it is read: bringing an old version up to date, and making
the changes that an <include> asks for."""

import re
from typing import cast

from cdv_bench.core.xml_file import Node
from cdv_bench.scene.sdf_elements import flag

_ACTIONS = ("add", "modify", "remove", "replace")
_OLDEST, LATEST = (1, 3), (1, 12)


def version_of(node: Node) -> tuple[int, ...]:
    """That of an <sdf> element."""
    text = node.value("version", "{}.{}".format(*LATEST))
    if not re.fullmatch(r"\d{1,3}(\.\d{1,3})+", text, re.ASCII):
        raise node.error(f"has the version {text[:40]!r}, and not one such as 1.9")
    return tuple(map(int, text.split(".")))


def upgrade(sdf: Node) -> None:
    """Rewrites what versions before 1.7 said in other words."""
    version = version_of(sdf)
    if version < _OLDEST:
        raise sdf.error("is older than version 1.3; convert it with: gz sdf -p FILE")
    if version >= (1, 7):
        return
    for pose in sdf.all(".//pose[@frame]"):
        pose.set("relative_to", pose.attrib.pop("frame") or pose.value("relative_to", ""))
    for axis in sdf.all(".//joint/axis") + sdf.all(".//joint/axis2"):
        if flag(axis.optional("use_parent_model_frame"), default=version < (1, 5)):
            if not axis.all("xyz"):
                axis.append(axis.optional("xyz"))
            axis.child("xyz").set("expressed_in", "__model__")
    if version < (1, 6):
        for world in sdf.all("world"):
            world.extend(world.all("physics/gravity"))


def apply_params(model: Node, params: Node) -> None:
    """Makes the changes that an <experimental:params> lists."""
    for change in params.all("*"):
        action = _action(change, "")
        if action == "add":
            path = change.value("element_id", "")
            _add(_find(model, path, None, change)[1] if path else model, change)
            continue
        parent, target = _find(model, change.value("element_id"), change.tag, change)
        if action:
            _act(action, parent, target, change)
        else:
            for part in change.all("*"):
                _act_in(target, part, _action(part, None))


def _action(change: Node, default: str | None) -> str:
    action = change.value("action", default)
    if action and action not in _ACTIONS:
        raise change.error(f"has the action {action!r}, and not one of: {', '.join(_ACTIONS)}")
    return action


def _find(model: Node, path: str, tag: str | None, change: Node) -> tuple[Node, Node]:
    """The parent of the element at a path of names, and that element."""
    parent = target = model
    names = path.split("::")
    for depth, name in enumerate(names, 1):
        kind = tag if tag and depth == len(names) else "*"
        found = [child for child in target.all(kind) if child.get("name") == name]
        if not found:
            raise change.error(f"names {path!r}, which is not in the included model's own file")
        parent, target = target, found[0]
    return parent, target


def _act_in(parent: Node, change: Node, action: str) -> None:
    name = change.get("name")
    found = [child for child in parent.all(change.tag) if name in (None, child.get("name"))]
    if action == "add":
        _add(parent, change)
    elif found:
        _act(action, parent, found[0], change)
    else:
        raise change.error(f"is not in the included <{parent.tag}>, so there is none to {action}")


def _act(action: str, parent: Node, target: Node, change: Node) -> None:
    if action == "replace":
        parent[list(parent).index(target)] = _cleaned(change)
    elif action == "remove" and not len(change):
        parent.remove(target)
    else:
        if action == "modify":
            target.attrib.update(_cleaned(change).attrib)
            if change.value(default=""):
                target.text, target.where = change.text, change.where
        for part in change.all("*"):
            _act_in(target, part, action)


def _add(parent: Node, change: Node) -> None:
    if any(child.get("name") == change.get("name") for child in parent.all(change.tag)):
        raise change.error(f"is in the included <{parent.tag}> already, so it cannot be added")
    parent.append(_cleaned(change))


def _cleaned(change: Node) -> Node:
    """A copy without the attributes that say what to do with it."""
    node = Node(change.tag, change.attrib)
    for key in ("action", "element_id"):
        node.attrib.pop(key, None)
    node.text, node.where = change.text, change.where
    node.extend(_cleaned(cast(Node, child)) for child in change)
    return node
