"""The scene's shapes and their poses over time, for a failure's animated view."""

from typing import Any

import numpy as np

from cdv_bench.campaign.evidence_plots import Window, sampled
from cdv_bench.check.geometry import frame
from cdv_bench.core.clock import SECOND
from cdv_bench.core.trace import Floats, Trace
from cdv_bench.drive.part import Part
from cdv_bench.drive.stage import Stage
from cdv_bench.engines.model import Shape
from cdv_bench.engines.probes import PoseProbe
from cdv_bench.engines.scene import Scene

_FRAMES, _MOST_POINTS, _LEAST_REACH = 90, 40, 0.5
_TURN = np.linspace(0, 2 * np.pi, 14, endpoint=False)
_RING = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_CAN = np.array([[*xy, z] for xy in _RING for z in (-1, 1)])
_BALL = np.array(
    [[*(xy * np.cos(up)), np.sin(up)] for xy in _RING[::2] for up in np.arange(-1.4, 1.5, 0.7)]
)


class Poses(Part[None]):
    """An observer that has every visible link's pose recorded."""

    def __init__(self, scene: Scene) -> None:
        self.reads = [frame(name).x for name, _ in _solids(scene)]

    def start(self, stage: Stage) -> None:
        pass


def animation(scene: Scene, trace: Trace, window: Window) -> dict[str, Any] | None:
    """Lengths are in metres. A link that never moves has a single pose."""
    times, solids = trace.times / SECOND, _solids(scene)
    if not solids:
        return None
    rows = sampled(times, window, _FRAMES)
    poses = {name: _poses(name, trace, rows) for name, _ in solids}
    shapes = [_drawn(name, shape, _is_furniture(scene, name, poses)) for name, shape in solids]
    during = (times[rows] >= window[0]) & (times[rows] <= window[1] + 1)
    return {
        "times": times[rows].round(6).tolist(),
        "poses": {name: each.tolist() for name, each in poses.items()},
        "shapes": shapes,
        **_view([each[during] if len(each) > 1 else each for each in _actors(shapes, poses)]),
    }


def _solids(scene: Scene) -> list[tuple[str, Shape]]:
    """The page draws its own floor."""
    return [(name, shape) for name, shape in scene.shapes if shape.kind != "plane"]


def _poses(name: str, trace: Trace, rows: Any) -> Floats:
    columns = [trace.signals[column][rows] for column in PoseProbe(name).columns]
    poses = np.nan_to_num(np.column_stack(columns)).round(3)
    return poses[:1] if (poses == poses[0]).all() else poses


def _is_furniture(scene: Scene, name: str, poses: dict[str, Floats]) -> bool:
    """Fixed, jointless and still: it is drawn first and faintly, so that it hides nothing."""
    model = scene.model_of(scene.link(name))
    still = all(len(poses.get(link.name, ())) <= 1 for link in model.links)
    return still and model.fixed and not model.joints


def _drawn(name: str, shape: Shape, furniture: bool) -> dict[str, Any]:
    points, radius = _rounded_hull(shape)
    red, green, blue = (round(255 * each) for each in shape.rgba[:3])
    return {
        "frame": name,
        "points": points.round(3).tolist(),
        "radius": radius,
        "colour": f"rgb({red} {green} {blue})",
        "furniture": furniture,
    }


def _rounded_hull(shape: Shape) -> tuple[Floats, float]:
    """Points in the link's frame, and how far the shape reaches beyond their convex hull."""
    if shape.kind in ("box", "mesh"):
        return shape.corners[:: -(-len(shape.corners) // _MOST_POINTS)], 0.0
    first, last = shape.size[0], shape.size[-1]
    points, radius = {
        "sphere": (np.zeros((1, 3)), first),
        "capsule": (np.array([[0, 0, -last / 2], [0, 0, last / 2]]), first),
        "cylinder": (_CAN * (first, first, last / 2), 0.0),
        "ellipsoid": (_BALL * np.resize(shape.size, 3), 0.0),
    }[shape.kind]
    return points @ shape.pose.rotation.T + shape.pose[:3], radius


def _actors(shapes: list[dict[str, Any]], poses: dict[str, Floats]) -> list[Floats]:
    names = [shape["frame"] for shape in shapes if not shape["furniture"]]
    return [poses[name] for name in names or poses]


def _view(poses: list[Floats]) -> dict[str, Any]:
    """The centre and radius of what must be in the picture."""
    places = np.concatenate(poses)[:, :3]
    low, high = places.min(axis=0), places.max(axis=0)
    reach = max(_LEAST_REACH, float(np.linalg.norm(high - low)) * 0.4 + 0.25)
    return {"centre": ((low + high) / 2).round(3).tolist(), "reach": round(reach, 3)}
