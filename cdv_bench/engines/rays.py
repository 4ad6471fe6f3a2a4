"""Rays cast against the world's collision shapes."""

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry

_SEEN = np.array([1, 0, 0, 0, 0, 0], dtype=np.uint8)


class Fan:
    """Rays in a link's x-y plane, which pass through the link's own model."""

    def __init__(self, geometry: Geometry, frame: str, angles: Floats) -> None:
        self._model, self._data = model, data = geometry.model, geometry.data
        scene = geometry.plant.scene
        link = scene.link(frame)
        own = f"{scene.model_of(link).name}/"
        hidden = [model.geom(index).name.startswith(own) for index in range(model.ngeom)]
        self._groups, self._hidden = model.geom_group, np.array(hidden, dtype=np.int32)
        site = data.site(link.name)
        self._origin, self._axes = site.xpos, site.xmat.reshape(3, 3)
        self._local = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
        self._directions = np.empty_like(self._local)
        self._hits = np.empty(len(angles), dtype=np.int32)

    def cast(self, max_range: float) -> Floats:
        self._groups[:] = self._hidden
        # Some builds of BLAS take ten times as long over so small a product.
        mujoco.mju_mulMatMatT(self._directions, self._local, self._axes)
        ranges = np.empty(len(self._hits))
        mujoco.mj_multiRay(
            self._model, self._data, self._origin, self._directions.ravel(), _SEEN, True, -1,
            self._hits, ranges, None, len(ranges), max_range,
        )  # fmt: skip
        ranges[(ranges < 0) | (ranges > max_range)] = np.inf
        return ranges
