"""Undoes the creep of an object that a robot holds and swings.

In a step, both engines move the object along a tangent while the fingers go round an arc. Friction
acts on velocities alone, so it never sees the difference: 5 mm outward in a quarter turn of an arm.
True slip is left as it is.
"""

from collections.abc import Collection, Iterator
from math import hypot

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.grips import Loose
from cdv_bench.engines.plant import Body

PERIOD = 0.2  # s between two corrections, in which an arm's speeds change little
_SLOW = 0.02  # m/s: a slower object creeps by micrometres
_SLIPPING = 0.2  # of its speed: an object that is this much off a link's does not ride on that link
_LEAST = 1e-5  # m: a smaller shift is not worth disturbing the engine for


class Creep:
    def __init__(self, geometry: Geometry, carried: Collection[str]) -> None:
        self._model, self._data, plant = geometry.model, geometry.data, geometry.plant
        self._timestep = plant.timestep
        self._objects = [
            (body, geometry.velocity_of(body)[:3], Loose(geometry, body.name, carried))
            for body in plant.bodies
            if body.kind == "free" and not body.model.joints
        ]

    def shifts(self) -> Iterator[tuple[Body, Floats]]:
        """Each object that rides on a robot, with the way back from a `PERIOD` of creep, in m."""
        model, data = self._model, self._data
        for body, velocity, loose in self._objects:
            if (speed := hypot(*velocity)) < _SLOW or loose.is_carried:
                continue
            if not (pads := loose.pads()):
                continue
            pad, jacobian = pads[0], np.empty((3, model.nv))
            mujoco.mj_jac(model, data, jacobian, None, loose.origin, pad.body)
            if hypot(*jacobian @ data.qvel - velocity) > _SLIPPING * speed:
                continue
            mujoco.mj_jacDot(model, data, jacobian, None, loose.origin, pad.body)
            shift = jacobian @ data.qvel * (self._timestep * PERIOD / 2)
            shift -= (shift @ pad.normal) * pad.normal  # the contact itself sees to that
            if hypot(*shift) > _LEAST:
                yield body, shift
