"""Tracked skeletons as ROS messages, in their plain form."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.trace import Floats
from cdv_bench.parts.tracking.keypoints import KEYPOINTS, ROOT
from cdv_bench.scene.pose import Pose

TRANSFORMS = "tf2_msgs/TFMessage"
_SPHERE = 2  # a Marker's type
_MARKER_SIZE = 0.06  # m: about a joint's
# s: RViz keeps a marker that is not sent again. This outlasts a picture at any usual rate.
_MARKER_LIFETIME = 0.25


class Form(NamedTuple):
    """How to `make` a message from a header and what was found, and where its positions are.

    Faults act on those alone: a marker with a NaN for its lifetime could not even be sent.
    """

    make: Callable[..., Plain]
    measured: tuple[str, ...]


class Skeleton(NamedTuple):
    """One body's keypoints, the root first. `seen` says which of them are reported."""

    id: str
    names: Sequence[str]
    seen: Sequence[bool]
    points: Floats
    turns: Floats

    def within(self, frame: Pose) -> "Skeleton":
        """The same, in a frame that is given in the present one."""
        w, x, y, z = frame[3:]
        undo = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]])
        points = (self.points - frame[:3]).dot(frame.rotation)
        return self._replace(points=points, turns=self.turns.dot(undo))

    def reported(self) -> Iterator[tuple[str, Plain, Plain]]:
        """The name, the position and the orientation of each keypoint that is seen."""
        rows = zip(self.names, self.seen, self.points.tolist(), self.turns.tolist(), strict=True)
        for name, seen, (x, y, z), (qw, qx, qy, qz) in rows:
            if seen:
                yield name, {"x": x, "y": y, "z": z}, {"x": qx, "y": qy, "z": qz, "w": qw}


def _poses(header: Plain, skeletons: Sequence[Skeleton]) -> Plain:
    poses = [
        {"position": position, "orientation": orientation}
        for skeleton in skeletons
        for _, position, orientation in skeleton.reported()
    ]
    return {"header": header, "poses": poses}


def _markers(header: Plain, skeletons: Sequence[Skeleton]) -> Plain:
    look = {
        "header": header,
        "type": _SPHERE,
        "scale": dict.fromkeys("xyz", _MARKER_SIZE),
        "color": {"r": 0.0, "g": 1.0, "b": 0.0, "a": 1.0},
        "lifetime": _MARKER_LIFETIME,
    }
    markers = [
        {
            **look,
            "ns": skeleton.id,
            "id": KEYPOINTS.index(name),
            "text": name,
            "pose": {"position": position, "orientation": orientation},
        }
        for skeleton in skeletons
        for name, position, orientation in skeleton.reported()
    ]
    return {"markers": markers}


def _transforms(header: Plain, skeletons: Sequence[Skeleton]) -> Plain:
    """The other frames hang from the root, so that is sent even when it is hidden."""
    transforms = []
    for skeleton in skeletons:
        rest = [False] * (len(skeleton.names) - 1)
        root = skeleton._replace(seen=[True, *rest])
        limbs = skeleton._replace(seen=[False, *skeleton.seen[1:]])
        limbs = limbs.within(Pose(*root.points[0].tolist(), *root.turns[0].tolist()))
        for above, part in (header, root), (header | {"frame_id": f"{ROOT}_{root.id}"}, limbs):
            transforms += [
                {
                    "header": above,
                    "child_frame_id": f"{name}_{part.id}",
                    "transform": {"translation": position, "rotation": orientation},
                }
                for name, position, orientation in part.reported()
            ]
    return {"transforms": transforms}


def ids_list(message: Plain) -> Plain:
    """The `hri_msgs/IdsList` that goes with a message of transforms."""
    prefix = f"{ROOT}_"
    roots = [frame for frame in message["transforms"] if frame["child_frame_id"].startswith(prefix)]
    ids = [frame["child_frame_id"].removeprefix(prefix) for frame in roots]
    return {"header": roots[0]["header"], "ids": ids} if roots else {"ids": ids}


BY_TYPE = {
    "geometry_msgs/PoseArray": Form(_poses, ("poses.position",)),
    "visualization_msgs/MarkerArray": Form(_markers, ("markers.pose.position",)),
    TRANSFORMS: Form(_transforms, ("transforms.transform.translation",)),
}
