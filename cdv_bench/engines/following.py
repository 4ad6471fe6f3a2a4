"""Whether the drives do as they are told.

A simulated robot that falls short of its command would pass limits that the real one breaks. So
a drive that neither reaches its target nor gains on it must be touching something.
"""

from collections.abc import Iterator
from math import cos, hypot, sin

import mujoco
import numpy as np

from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.plant import LAG_STEPS

PERIOD = 0.2  # s between two looks
_STRIKES = 3  # looks, so that what is left of a blow or a reversal is no miss
_SHARE = 0.05  # of a commanded speed, by which it may be missed
_SLACK = 0.02  # rad, m, or either per second: a smaller miss changes no verdict
_GAIN = 0.99  # a gap that shrinks by less between two looks is not closing
_TOUCH = 0.01  # m: what is this near may be blocking, as a robot that pushes a wall bounces on it

Values = tuple[float, ...]


class Following:
    """`pushed` takes the names of the models that something outside the engine has pushed."""

    def __init__(self, geometry: Geometry) -> None:
        self._model, self._data, self._plant = geometry.model, geometry.data, geometry.plant
        model, plant, self._footings = self._model, self._plant, geometry.footings
        self._servos = [
            (slot, int(model.joint(it.name).qposadr[0]), int(model.joint(it.name).dofadr[0]), it)
            for slot, it in enumerate(plant.servos)
            if it.name in plant.driven and it.name in plant.scene.joints
        ]
        self._bodies: dict[str, list[int]] = {}  # by model
        for body in plant.bodies:
            self._bodies.setdefault(body.model.name, []).append(model.body(body.name).id)
        self.restart()

    def restart(self) -> None:
        self.pushed: set[str] = set()
        self._behind: dict[str, tuple[Values, Values, int]] = {}  # target, value and strikes

    def miss(self) -> str | None:
        """Call it every `PERIOD`. It gives a sentence if a drive has missed its command."""
        before, self._behind = self._behind, {}
        pushed, self.pushed = self.pushed, set()
        for name, owner, target, value, unit in self._gaps():
            if owner in pushed or self._is_touching(owner):
                continue
            old_target, old_value, strikes = before.get(name, (target, value, 0))
            gains = (
                _gap(aim, value) < _GAIN * _gap(aim, old_value) for aim in (target, old_target)
            )
            strikes += not any(gains)
            self._behind[name] = target, value, strikes
            if strikes >= _STRIKES:
                return (
                    f"{name} misses its command, though nothing blocks it: it is at "
                    f"{_text(value)} {unit}, and is told {_text(target)}. The command needs more "
                    "effort or grip than the robot's description gives it; check its masses and "
                    "its <limit effort>"
                )
        for footing in self._footings:
            if footing.is_over_a_drop():
                name = footing.chassis.model.name
                return f"{name} has left its floor, and a base's fall is not simulated"
        return None

    def _gaps(self) -> Iterator[tuple[str, str, Values, Values, str]]:
        """Each drive that is off its target: its name, its model's, target, value and unit."""
        data, plant = self._data, self._plant
        targets, positions, speeds = data.ctrl.tolist(), data.qpos.tolist(), data.qvel.tolist()
        for slot, place, dof, joint in self._servos:
            target, position, speed = targets[slot], positions[place], speeds[dof]
            if by_position := plant.driven[joint.name][0] == "position":
                target, value = joint.clamp(target), position
                slack = _SLACK + LAG_STEPS * plant.timestep * abs(speed)
            else:
                target, value = min(max(target, -joint.velocity), joint.velocity), speed
                slack = _SLACK + _SHARE * abs(target)
            if abs(target - value) > slack:
                end = joint.upper - position if target > 0 else position - joint.lower
                if by_position or end > _SLACK:
                    unit = ("m" if joint.kind == "prismatic" else "rad") + "/s" * (not by_position)
                    owner = plant.scene.model_of(joint).name
                    yield joint.name, owner, (target,), (value,), unit
        for footing in self._footings:
            twist = tuple(targets[footing.slot : footing.slot + 3])
            x, y, turn_rate = speeds[footing.dof : footing.dof + 3]
            yaw = positions[footing.place + 2] - turn_rate * plant.timestep / 2
            actual = x * cos(yaw) + y * sin(yaw), y * cos(yaw) - x * sin(yaw), turn_rate
            if _gap(twist, actual) > _SLACK + _SHARE * hypot(*twist):
                name = footing.chassis.model.name
                yield f"the base of {name}", name, twist, actual, "(m/s ahead, m/s left, rad/s)"

    def _is_touching(self, owner: str) -> bool:
        """By the shapes alone, so that it is the same on both engines."""
        model, data = self._model, self._data
        solid = np.flatnonzero(model.geom_contype)
        is_own = np.isin(model.geom_bodyid[solid], self._bodies[owner])
        chassis = self._plant.bases.get(owner)  # its skirt clears the floor by what it can climb
        reach = min(_TOUCH, chassis.climb / 2) if chassis else _TOUCH
        own, others = solid[is_own], solid[~is_own]
        radii = np.where(model.geom_rbound > 0, model.geom_rbound, np.inf)  # a plane has none
        for geom in own[model.body_weldid[model.geom_bodyid[own]] != 0].tolist():
            apart = np.linalg.norm(data.geom_xpos[others] - data.geom_xpos[geom], axis=1)
            for other in others[apart < radii[others] + radii[geom] + reach].tolist():
                if mujoco.mj_geomDistance(model, data, geom, other, reach, None) < reach:
                    return True
        return False


def _gap(first: Values, second: Values) -> float:
    return hypot(*(a - b for a, b in zip(first, second, strict=True)))


def _text(values: Values) -> str:
    return ", ".join(f"{value:.3g}" for value in values)
