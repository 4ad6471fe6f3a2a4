"""Where a new bench's robot and person stand: on a bare floor, or in the user's world or map."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, tau
from pathlib import Path

import numpy as np

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import shipped
from cdv_bench.core.trace import Floats
from cdv_bench.parts.ways.floor import ROOMY, Floor, Spot
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scene.floor_grid import floor_grid
from cdv_bench.scene.maps import MAP_SUFFIXES, Map, read_map
from cdv_bench.scene.model import Model
from cdv_bench.scene.sdf import read_world
from cdv_bench.scene.wheels import base_of

_HEIGHTS = 0.02, 1.8  # m: from above a carpet to above a head
_GAPS = 0.35, 0.1  # m round the robot at its start: the first for choice, or else the second
_RUN = 3.0  # m: so much free floor ahead is as good as any more
_BATCH = 20_000  # places that are tried at once, nearest first
_COARSE = 0.1  # m: cells that are small enough to tell what is under a robot
_SPOTS = 8  # round an arm, at each distance


@dataclass(frozen=True)
class Scenery:
    """The user's SDF world or Nav2 map. `actors` are the models that walk its scripts."""

    file: Path
    models: Sequence[Model]
    actors: Sequence[str] = ()

    @property
    def is_map(self) -> bool:
        return self.file.suffix.lower() in MAP_SUFFIXES

    @property
    def has_floor(self) -> bool:
        links = (link for model in self.models for link in model.links)
        return any(shape.kind == "plane" for link in links for shape in link.collisions)

    @property
    def robot(self) -> Model | None:
        """The model called `robot`, or else the only one on wheels."""
        named = [model for model in self.models if model.name == "robot"]
        found = named or [model for model in self.models if base_of(model)]
        return found[0] if len(found) == 1 else None


def read_scenery(file: Path) -> Scenery:
    """A bare name that is no file is one of the worlds that we ship."""
    if not (file.exists() or file.suffix or file.parent.name):
        known = {world.stem: world for world in shipped("worlds").glob("*.sdf")}
        if file.name not in known:
            raise unknown("world", file.name, known, Where("--world"))
        file = known[file.name]
    if file.suffix.lower() in MAP_SUFFIXES:
        usual = Map(file)
        return Scenery(file, [read_map(file, "map", usual.height, usual.unknown)])
    if (contents := read_world(file)) is None:
        raise InputError("has no <world>; a robot's file goes after --urdf", Where(file))
    return Scenery(file, contents.models, list(contents.scripts))


@dataclass(frozen=True)
class Site:
    """The robot's `start` as x, y and yaw. `near` and `far` are free places round an arm.

    `obstacles` are the models that a mobile robot should keep off.
    """

    start: tuple[float, float, float] = (0.0, 0.0, 0.0)
    obstacles: list[str] = field(default_factory=list)
    near: list[Spot] = field(default_factory=list)
    far: list[Spot] = field(default_factory=list)


def site_in(scenery: Scenery, robot: Robot) -> Site:
    """A robot that is not in the world yet gets the free place nearest to the origin."""
    movers = {robot.model.name, *scenery.actors}
    solids = [model for model in scenery.models if model.name not in movers]
    floor = Floor(floor_grid(solids, *_HEIGHTS, margin=robot.reach + _RUN + 1))
    if robot.model is scenery.robot:
        place = np.array(robot.model.pose[:2])
    else:
        place = _free_place(floor, robot.radius, scenery.file)
    x, y = place.round(2).tolist()
    if robot.base:
        ways = _compass(8)
        runs = [floor.run(place, way, min(robot.radius, ROOMY), _RUN) for way in ways]
        yaw = round(int(np.argmax(runs)) * tau / len(ways), 4)
        return Site((x, y, yaw), [model.name for model in solids if _is_obstacle(model, x, y)])
    near = _spots(floor, place, [robot.reach / 4 + 0.5, robot.reach / 2 + 0.9])
    far = _spots(floor, place, [robot.reach + 2, robot.reach + 3])
    far = [spot for spot in far if near and floor.route(spot, near[0])]
    near = [spot for spot in near if far and floor.route(far[0], spot)]
    if not near:
        raise InputError(f"leaves nobody room to walk up to an arm at {x, y}", Where(scenery.file))
    return Site((x, y, 0.0), near=near, far=far)


def _is_obstacle(model: Model, x: float, y: float) -> bool:
    """The robot always touches a floor, a carpet, or a building that has a floor of its own."""
    kinds = {shape.kind for link in model.links for shape in link.collisions}
    if not kinds or "plane" in kinds:
        return False
    low, high = _HEIGHTS
    stands_up = floor_grid([model], low, high, _COARSE, 0.0).blocked.any()
    return bool(stands_up) and not floor_grid([model], -low, low, _COARSE, 0.0).is_blocked(x, y)


def _compass(count: int) -> Floats:
    angles = np.arange(count) * tau / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _free_place(floor: Floor, radius: float, file: Path) -> Floats:
    """A floor tells only of the room close by, so all of the footprint is asked."""
    grid = floor.grid
    rings = np.linspace(0, radius, ceil(radius / min(_GAPS)) + 1)
    footprint = np.concatenate([ring * _compass(16) for ring in rings])
    for gap in _GAPS:
        cells = np.argwhere(floor.room >= gap)[:, ::-1]
        places = np.vstack([(0.0, 0.0), grid.corner + (cells + 0.5) * grid.cell])
        places = places[np.argsort(np.hypot(*places.T), kind="stable")]
        for first in range(0, len(places), _BATCH):
            batch = places[first : first + _BATCH]
            if len(free := batch[floor.room_at(batch[:, None] + footprint).min(axis=1) >= gap]):
                return np.array(free[0])
    raise InputError("has no free floor that is wide enough for the robot", Where(file))


def _spots(floor: Floor, middle: Floats, distances: Sequence[float]) -> list[Spot]:
    around = np.concatenate([middle + length * _compass(_SPOTS) for length in distances]).round(2)
    return [(x + 0.0, y + 0.0) for x, y in around[floor.room_at(around) >= ROOMY].tolist()]
