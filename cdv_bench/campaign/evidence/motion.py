"""The scene's shapes and their poses over time, for a failure's animated view."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdv_bench.campaign.evidence.meshes import simplified
from cdv_bench.campaign.evidence.plots import Rows, Window, sampled
from cdv_bench.check.geometry import frame
from cdv_bench.check.verdict import Failure
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats, Trace
from cdv_bench.engines.probes import PoseProbe
from cdv_bench.scene.model import Model, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import Scene
from cdv_bench.scene.wheels import poses_at_zero
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

_FRAMES = 90  # over the test, and again round the failure: smooth enough, and a small page
_LEAST_REACH, _FARTHEST = 0.5, 5.0  # m: the tightest view, and how far off a person is still in it
_MOST_PIECES = 600  # of one mesh, those that loom largest: the page draws them all for every frame
_HULL_GAP = 0.2  # m: scenery that is nowhere this far from its hull is drawn whole
_TRIANGLES = 3000  # shared by a scene's meshes: some 60 kB, and quick to draw on a canvas
_MESH_SIZES = 0.05, 1.0  # m: so that no part vanishes, and a building does not take them all
_TURN = np.linspace(0, 2 * np.pi, 14, endpoint=False)
_RING = np.column_stack([np.cos(_TURN), np.sin(_TURN)])
_CAN = np.array([[*xy, z] for xy in _RING for z in (-1, 1)])
_BALL = np.array(
    [[*(xy * np.cos(up)), np.sin(up)] for xy in _RING[::2] for up in np.arange(-1.4, 1.5, 0.7)]
)


class _Piece(NamedTuple):
    """Points in a link's frame: `faces` of them, or else their convex hull grown by `radius`."""

    points: Floats
    radius: float = 0.0
    faces: Sequence[Sequence[int]] = ()


class Poses(Part[None]):
    """An observer that has the pose recorded of every visible link that can move.

    `puppets` are the links that are posed."""

    def __init__(self, scene: Scene, puppets: Collection[str]) -> None:
        fixed = _fixed_poses(scene, puppets)
        self.reads = [frame(name).x for name, _ in _solids(scene) if name not in fixed]

    def start(self, stage: Stage) -> None:
        pass

    def left_out_of(self, trace: Trace, columns: Collection[str]) -> Trace:
        """The trace as it is without this observer, when the world has only `columns`."""
        probes = (probe for signal in self.reads for probe in signal.needs.probes)
        added = {column for probe in probes for column in probe.columns}.difference(columns)
        signals = {name: values for name, values in trace.signals.items() if name not in added}
        return replace(trace, signals=signals)


def animation(
    scene: Scene,
    trace: Trace,
    window: Window,
    failed_at: float,
    puppets: Collection[str],
    scales: Mapping[str, float],
) -> dict[str, object] | None:
    """Lengths are in metres. A link that never moves has a single pose. `scales` are those
    of the models that this test resized."""
    times, solids = trace.times / SECOND, _solids(scene)
    if not solids:
        return None
    rows = sampled(times, window, _FRAMES)
    fixed = _fixed_poses(scene, puppets)
    poses = {
        name: fixed[name] if name in fixed else _poses(name, trace, rows) for name, _ in solids
    }
    models = {name: scene.model_of(scene.link(name)) for name in poses}
    people = {scene.model_of(scene.link(name)).name for name in puppets}
    alive = {model.name for name, model in models.items() if name not in fixed}
    then = int(np.searchsorted(times[rows], failed_at))
    places = {name: track[min(then, len(track) - 1), :3] for name, track in poses.items()}
    robot = [name for name in poses if models[name].joints] or list(poses)
    others = [name for name in poses if models[name].name in alive and name not in robot]
    per_metre = _TRIANGLES / (sum(_mesh_size(shape) for _, shape in solids) or 1)
    return {
        "times": times[rows].round(6).tolist(),
        "poses": {name: track.tolist() for name, track in poses.items()},
        "shapes": [
            _drawn(name, shape, piece, scales.get(model.name, 1.0), model.name not in alive)
            for name, shape in solids
            for model in [models[name]]
            for centre in [(Pose(*poses[name][0]).inverse() @ Pose(*places[robot[0]]))[:3]]
            for piece in _pieces(shape, model, centre, round(per_metre * _mesh_size(shape)))
        ],
        "people": {
            person: [name for name in poses if models[name].name == person]
            for person in sorted(people)
        },
        "view": _view(places, robot, others),
    }


def pairs(failures: Iterable[Failure], scene: Scene) -> Iterator[dict[str, object]]:
    """The two links that each failure names as the closest or as touching, if it names any."""
    drawn = {name for name, _ in _solids(scene)}
    for failure in failures:
        for value in failure.values.values():
            if len(links := str(value).split(" and ")) == 2 and drawn.intersection(links):
                yield {"time": failure.time, "links": links}


def _solids(scene: Scene) -> list[tuple[str, Shape]]:
    """The page draws its own floor."""
    return [(name, shape) for name, shape in scene.shapes if shape.kind != "plane"]


def _mesh_size(shape: Shape) -> float:
    """Metres across, by which meshes share the triangles: a forearm needs more than a fingertip."""
    if not shape.mesh:
        return 0.0
    extent = np.ptp(shape.mesh.surface.triangles.reshape(-1, 3), axis=0)
    return float(np.clip(np.linalg.norm(extent), *_MESH_SIZES))


def _fixed_poses(scene: Scene, puppets: Collection[str]) -> dict[str, Floats]:
    """By link, the one pose of the furniture. For a warehouse, a trace of them takes gigabytes."""
    people = {scene.model_of(scene.link(name)).name for name in puppets}
    return {
        name: np.array([model.pose @ pose]).round(3)
        for model in scene.models.values()
        if model.fixed and not model.joints and model.name not in people
        for name, pose in poses_at_zero(model).items()
        if name
    }


def _poses(name: str, trace: Trace, rows: Rows) -> Floats:
    columns = [trace.signals[column][rows] for column in PoseProbe(name).columns]
    poses = np.nan_to_num(np.column_stack(columns)).round(3)
    return poses[:1] if (poses == poses[0]).all() else poses


def _drawn(
    name: str, shape: Shape, piece: _Piece, scale: float, furniture: bool
) -> dict[str, object]:
    """Furniture is drawn first and faintly, so that it hides nothing."""
    points, radius, faces = piece
    red, green, blue = (round(255 * channel) for channel in shape.rgba[:3])
    return {
        "frame": name,
        "points": (points * scale).round(3).tolist(),
        "radius": radius * scale,
        "colour": f"rgb({red} {green} {blue})",
        "furniture": furniture,
        "faces": faces,
    }


def _pieces(shape: Shape, model: Model, robot: Sequence[float], triangles: int) -> list[_Piece]:
    """A room is drawn piece by piece, since a few `triangles` would lose its doors and walls.

    `robot` is where the view is centred, in the frame of the shape's link."""
    if not shape.mesh:
        return [_Piece(*_rounded_hull(shape))]
    if not (model.fixed and shape.mesh.surface.hull_gap > _HULL_GAP):
        points, faces = simplified(shape.mesh.surface, triangles)
        return [_Piece(points @ shape.pose.rotation.T + shape.pose[:3], faces=faces.tolist())]
    try:
        pieces = shape.mesh.cut.pieces
    except InputError:  # a visual that is too fine to cut up would hide everything as a block
        return []
    turn = shape.pose.rotation.T
    pieces = [piece @ turn + shape.pose[:3] for piece in pieces]
    pieces.sort(key=lambda piece: np.linalg.norm(piece.mean(0) - robot) / np.ptp(piece, 0).max())
    return [_Piece(_outermost(piece)) for piece in pieces[:_MOST_PIECES]]


def _outermost(points: Floats) -> Floats:
    """Of many points, only the farthest in each of some directions."""
    return points if len(points) <= len(_BALL) else points[np.unique((_BALL @ points.T).argmax(1))]


def _rounded_hull(shape: Shape) -> tuple[Floats, float]:
    """Points in the link's frame, and how far the shape reaches beyond their convex hull."""
    if shape.kind == "box":
        return _outermost(shape.corners), 0.0
    first, last = shape.size[0], shape.size[-1]
    points, radius = {
        "sphere": (np.zeros((1, 3)), first),
        "capsule": (np.array([[0, 0, -last / 2], [0, 0, last / 2]]), first),
        "cylinder": (_CAN * (first, first, last / 2), 0.0),
        "ellipsoid": (_BALL * np.resize(shape.size, 3), 0.0),
    }[shape.kind]
    return points @ shape.pose.rotation.T + shape.pose[:3], radius


def _view(places: dict[str, Floats], robot: list[str], others: list[str]) -> dict[str, object]:
    """A ball round the robot and whoever is near it, which then moves with the robot's base."""
    base = places[robot[0]]
    gaps = {name: np.linalg.norm((places[name] - base)[:2]) for name in others}
    near = [name for name in others if gaps[name] <= min(min(gaps.values()) + 1, _FARTHEST)]
    seen = np.array([places[name] for name in robot + near])
    low, high = seen.min(axis=0), seen.max(axis=0)
    reach = max(_LEAST_REACH, float(np.linalg.norm(high - low)) * 0.4 + 0.25)
    offset = ((low + high) / 2 - base).round(3).tolist()
    return {"follow": robot[0], "offset": offset, "reach": round(reach, 3)}
