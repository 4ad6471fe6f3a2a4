"""Where libsdformat puts a world's links, collision shapes and joint axes, and where we do.

Both give lists of arrays, by the name of the outermost model and the part's own last name."""

from collections import defaultdict

import numpy as np

from cdv_bench.scene.pose import ORIGIN, Pose


def load(path, find=None):
    import gz.math  # noqa: F401 (sdformat's results are of its types)
    import sdformat

    root, config = sdformat.Root(), sdformat.ParserConfig()
    config.set_find_callback(find or (lambda uri: str(path.parent / uri)))
    root.load(str(path), config)
    return root


def each_of(owner, kind):
    return [getattr(owner, f"{kind}_by_index")(n) for n in range(getattr(owner, f"{kind}_count")())]


def resolved(part, frame):
    pose = part.semantic_pose().resolve(frame)
    turn = pose.rot()
    return Pose(pose.x(), pose.y(), pose.z(), turn.w(), turn.x(), turn.y(), turn.z())


def matrix(pose):
    return np.column_stack([pose.rotation, pose[:3]])


def line(pose, axis, slides):
    """An axis's direction and, for a hinge, its moment about the world's origin."""
    direction = pose.rotation @ axis
    return np.array([direction, 0 * direction if slides else np.cross(pose[:3], direction)])


def theirs(root):
    found = defaultdict(list)

    def visit(top, model, pose):
        for link in each_of(model, "link"):
            found[top, "link", link.name()].append(matrix(pose @ resolved(link, "__model__")))
            for collision in each_of(link, "collision"):
                placed = pose @ resolved(collision, "__model__")
                found[top, "collision", link.name()].append(matrix(placed))
        for joint in each_of(model, "joint"):
            if (kind := joint.type().name) in ("REVOLUTE", "PRISMATIC", "CONTINUOUS"):
                axis = joint.axis(0).resolve_xyz(joint.name())
                placed, axis = pose @ resolved(joint, "__model__"), (axis.x(), axis.y(), axis.z())
                found[top, "joint", joint.name()].append(line(placed, axis, kind == "PRISMATIC"))
        for inner in each_of(model, "model"):
            visit(top, inner, pose @ resolved(inner, "__model__"))

    for model in each_of(root.world_by_index(0), "model"):
        visit(model.name(), model, resolved(model, "world"))
    return found


def ours(scene):
    found = defaultdict(list)
    for model in scene.models.values():
        top, poses = model.name.partition("::")[0], {None: ORIGIN @ model.pose}
        for link in model.links:
            pose = poses[link.name] = poses[link.parent] @ link.pose
            found[top, "link", last(link.name)].append(matrix(pose))
            for shape in link.collisions:
                found[top, "collision", last(link.name)].append(matrix(pose @ shape.pose))
            if joint := link.joint:
                axis = line(pose, joint.axis, joint.kind == "prismatic")
                found[top, "joint", last(joint.name)].append(axis)
    return found


def last(name):
    return name.replace("/", "::").rpartition("::")[2]


def largest_difference(expected, found):
    """Parts that share a name are matched with their nearest."""
    assert {key: len(found[key]) for key in expected} == {k: len(v) for k, v in expected.items()}
    return max(
        min(abs(wanted - got).max() for got in found[key])
        for key in expected
        for wanted in expected[key]
    )
