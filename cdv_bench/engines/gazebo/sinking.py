"""Notices a body that Gazebo lets pass into another.

DART's solver can fail on redundant contacts, and says nothing. A contact that works never deepens
after the step in which it lands, so an overlap that goes on deepening is one that has failed.
"""

from collections.abc import Collection

import mujoco

from cdv_bench.engines.geometry import Geometry, link_of

_PERIOD = 4  # steps between two looks while nothing deepens: a look costs about a tenth of a step
_LANDINGS = 2  # the deepest advances are put down to landing, on an edge and then on a face
_SUNK = 0.01  # m beyond those: well over the 4 mm by which scenery's pieces stray from its mesh


class Sinking:
    """`found` is a sentence on the first body that sank in this test, or None."""

    def __init__(self, geometry: Geometry, carried: Collection[str]) -> None:
        self._model, self._data, self._carried = geometry.model, geometry.data, carried
        self.restart()

    def restart(self) -> None:
        self.found: str | None = None
        self._wait = 0
        # By pair of bodies: the depth, and the advances since it last failed to deepen.
        self._overlaps: dict[tuple[int, ...], tuple[float, list[float]]] = {}

    def look(self) -> None:
        """Call it after each step."""
        self._wait -= 1
        if self._wait > 0 or self.found:
            return
        before, self._overlaps, self._wait = self._overlaps, {}, _PERIOD
        for bodies, (depth, geoms) in self._deepest().items():
            earlier, advances = before.get(bodies, (0.0, []))
            advances = [*advances, depth - earlier] if depth > earlier else []
            self._overlaps[bodies] = depth, advances
            if advances:
                self._wait = 1
            if sum(sorted(advances)[:-_LANDINGS]) > _SUNK:
                first, second = (link_of(self._model.geom(geom).name) for geom in geoms)
                self.found = (
                    f"Gazebo let {first} and {second} pass into each other, by {depth * 1000:.0f} "
                    "mm: its solver failed on their contact. Give both shapes some friction, "
                    "make one of them a sphere, or run on MuJoCo"
                )

    def _deepest(self) -> dict[tuple[int, ...], tuple[float, list[int]]]:
        model, data, flags = self._model, self._data, self._model.opt.disableflags
        model.opt.disableflags = flags & ~int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
        mujoco.mj_collision(model, data)
        model.opt.disableflags = flags
        deepest: dict[tuple[int, ...], tuple[float, list[int]]] = {}
        (deep,) = (data.contact.dist < -_SUNK / 10).nonzero()
        if len(deep):
            carried = {model.body(name).id for name in self._carried}
            for gap, geoms in zip(data.contact.dist[deep], data.contact.geom[deep], strict=True):
                bodies = tuple(sorted(model.geom_bodyid[geoms].tolist()))
                if carried.isdisjoint(bodies) and -gap > deepest.get(bodies, (0.0,))[0]:
                    deepest[bodies] = -float(gap), geoms.tolist()
        return deepest
