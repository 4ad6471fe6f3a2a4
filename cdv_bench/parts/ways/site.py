"""A world's models sorted into robots, people and scenery, and the floor that is left free."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cdv_bench.core.errors import InputError, Where
from cdv_bench.engines.world import World
from cdv_bench.parts.ways.floor import Floor, Spot
from cdv_bench.parts.ways.landmarks import Landmark, corners_of, doorways_of
from cdv_bench.scene.floor_grid import floor_grid
from cdv_bench.scene.model import Model
from cdv_bench.scene.pose import Pose

_STEP_OVER, _HEADROOM = 0.1, 1.8  # m above the floor: what lies between is in a walker's way
_SCREEN = 0.8  # m: what is lower than this, as a table is, hides nobody
_OPEN_FLOOR = 4.0  # m round each robot and person that are floor, however little the world holds
_HANDY = 0.35  # m: a loose thing that is smaller is there to be picked up, not walked round
_GOLDEN = 0.6180339887  # steps of this share spread most evenly over the floor


def site_of(world: World) -> "Site":
    """It is worked out once for all the tests in a world."""
    return world.instrument(Site, lambda _: Site(world))


class Site:
    """A robot is a model with a driven joint, or the one called `robot`. Scenery stands where
    its file puts it."""

    def __init__(self, world: World) -> None:
        models, posed, driven = world.scene.models, world.posed_models, world.driven_models
        robots = [name for name in models if name in driven or name == "robot"]
        self.people = {name: world.presence(name) for name in models if name in posed}
        self.robots = {name: world.presence(name) for name in robots if name not in posed}
        movers = self.people | self.robots
        self._scenery = [
            model for name, model in models.items() if name not in movers and _is_bulky(model)
        ]
        for name in movers:  # a model with no links only stretches the grid
            x, y = models[name].pose[:2]
            for side in -_OPEN_FLOOR, _OPEN_FLOOR:
                self._scenery.append(Model(name, models[name].where, (), Pose(x + side, y + side)))
        self._floors: dict[float, Floor] = {}

    def floor(self, level: float = 0.0) -> Floor:
        """The floor of someone who stands at this height, in metres."""
        if level not in self._floors:
            self._floors[level] = Floor(
                floor_grid(self._scenery, level + _STEP_OVER, level + _HEADROOM)
            )
        return self._floors[level]

    @cached_property
    def screens(self) -> Floor:
        """Only what is tall enough to hide someone."""
        return Floor(floor_grid(self._scenery, _SCREEN, _HEADROOM))

    @cached_property
    def corners(self) -> list[Landmark]:
        return corners_of(self.screens)

    @cached_property
    def doorways(self) -> list[Landmark]:
        return doorways_of(self.screens, self.corners)


def place_on(floor: Floor, near: Spot, share: float, where: Where) -> Spot:
    """The free place that a `share` from 0 to 1 stands for, among those reached from `near`."""
    if not len(places := floor.places(near)):
        raise InputError(f"there is no free floor round ({near[0]:.2f}, {near[1]:.2f})", where)
    return floor.grid.centre(*places[min(int(share * len(places)), len(places) - 1)].tolist())


def shares_from(first: float, count: int) -> Iterator[float]:
    """Values for `place_on` to try in turn: one that was drawn, and others in case it is taken."""
    return ((first + attempt * _GOLDEN) % 1 for attempt in range(count))


def _is_bulky(model: Model) -> bool:
    if model.fixed or len(model.links) > 1:
        return True
    corners = [shape.corners for shape in model.root.collisions]
    return bool(corners) and np.ptp(np.concatenate(corners), axis=0).max() > _HANDY
