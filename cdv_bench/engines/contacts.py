"""Contact between robots and people, worked out above the engines so that both agree.

People are posed, and the engines' own contacts read what their step and solver make them read. So
an impact is judged by formula, and the robot is pushed by a spring that stands for flesh.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import product
from math import hypot, inf, pi, sqrt
from typing import NamedTuple

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.engines.contact_readings import ContactReadings
from cdv_bench.engines.distances import Track
from cdv_bench.engines.geometry import Geometry, link_of, pair_names
from cdv_bench.engines.giving_way import GivingWay, Mover
from cdv_bench.engines.mjcf import SKIRT
from cdv_bench.engines.probes import ContactProbe
from cdv_bench.engines.regions import BODY_REGIONS, limb_kind, region_at
from cdv_bench.engines.touches import Touch, Touches
from cdv_bench.engines.yielding_drives import YieldingDrives

_SHOVED = 1e-3  # m: an object that comes this far into a hand is driven, and does not just rattle
_OPPOSED = -0.45  # cosine: two normals that pinch, which those of three fingers at 120° do
_SLIDES = 0.71  # the share of a push that must lie along a surface to beat a friction of 1
_NEAR = 0.05  # m: obstacles further from a limb than this cannot stop it in the next step
_AGAINST = 0.001  # m: a limb this near to an obstacle lies against it
_HOLDING = 0.005  # m: an object this near to the robot is held by it, though it may rattle
_BRIEF = 2.5  # steps: a blow that is over sooner has its peak between the samples

Support = tuple[Floats, float]  # the way out of an obstacle, and the gap to it


class _Pressing(NamedTuple):
    """The touches on one mover, before their forces are known."""

    mover: Mover
    touches: list[Touch]
    supports: list[Support]
    springs: tuple[Floats, Floats, Floats, Floats]  # as `YieldingDrives.forces` takes them
    sums: Floats  # from the forces to the clamping at each touch
    recoils: Floats  # N: the most with which each moves the limb
    accelerations: Floats  # of the limb, for a newton at each


class Contacts:
    """Fills `columns` for the contact probes, pushes the robot, and has people give way.

    Around each batch of at most `clear_steps`, the world calls `posed` and then `fill`.
    """

    def __init__(
        self,
        geometry: Geometry,
        push: Callable[[str, Floats, Floats, Floats], None],
        hands_on: Callable[[str], Collection[str]],
    ) -> None:
        self._hands_on = hands_on
        self._model, self._data, plant = geometry.model, geometry.data, geometry.plant
        self._push, self._timestep = push, plant.timestep
        self._links = [link_of(self._model.geom(geom).name) for geom in range(self._model.ngeom)]
        self._bodies = [plant.placed[link][0] for link in self._links]
        self._probes = {
            probe: (set(geometry.ids(robot)), set(geometry.ids(people)))
            for probe, (robot, people) in geometry.contact_sides.items()
        }
        self._kinds: dict[int, str] = {}
        for probe in self._probes:
            self._check(probe)
        self._robot = sorted({geom for geoms, _ in self._probes.values() for geom in geoms})
        loose = (
            g for g, it in enumerate(self._bodies) if it.kind == "free" and not it.model.joints
        )
        self._objects = set(loose) - set(self._robot)  # any of them may be in the robot's grasp
        robot, limbs = [*self._robot, *sorted(self._objects)], sorted(self._kinds)
        self._track = Track(self._model, self._data, [*robot, *limbs])
        geometry.recorders.append(self._track.record)
        self._touches = Touches(self._track, robot, limbs, plant.timestep)
        people = dict.fromkeys(self._bodies[limb].model.name for limb in limbs)
        self._giving_way = GivingWay(plant, list(people))
        self.posed = self._giving_way.posed
        self._drives = YieldingDrives(geometry)
        self._obstacles = np.array(
            [
                geom
                for geom, body in enumerate(self._bodies)
                if body.kind != "puppet" and SKIRT not in self._model.geom(geom).name
            ],
            dtype=np.intp,
        )
        # There is one world for all probes, so its flesh is the stiffest that any of them states.
        self._flesh = {
            name: max((probe.regions[at] for probe in self._probes), key=lambda it: it.spring)
            for at, name in enumerate(BODY_REGIONS)
        }
        names = [self._model.geom(geom).name for geom in range(self._model.ngeom)]
        pairs = pair_names((names[robot], names[limb]) for robot, limb in self._touches.geoms)
        self._readings = ContactReadings(self._probes, pairs, self._closing)
        self.columns, self.labels = self._readings.columns, self._readings.labels

    def _check(self, probe: ContactProbe) -> None:
        robot, limbs = self._probes[probe]
        for geom in sorted(robot | limbs):
            link, is_posed = self._links[geom], self._bodies[geom].kind == "puppet"
            if is_posed and geom in robot:
                raise InputError(f"{link} is a person's; name the robot first", probe.where)
            if geom in limbs:
                if not is_posed:
                    cause = f"{link} is no person's: name the robot first, and give the bench a "
                    raise InputError(cause + "Person for each of the people", probe.where)
                self._kinds[geom] = limb_kind(link, probe.where)

    def restart(self, command: Floats) -> list[float]:
        """Gives the first row. A contact that is there from the start is read in the first step."""
        self.is_free: dict[str, Callable[[str], bool]] = {}  # by model; if absent, always
        self._drives.restart()
        self._track.restart()
        self._touches.restart()
        self._giving_way.restart(command)
        self._borne: dict[int, Touch] = {}  # the contacts that are the robot's, by their pairs
        self._untouched = self._readings.row(self._borne)
        return self._untouched

    def set_carried(self, bodies: Collection[str]) -> None:
        """What people carry touches nothing."""
        self._carried = [geom for geom, body in enumerate(self._bodies) if body.name in bodies]
        self._touches.ignore(self._carried)

    @property
    def is_active(self) -> bool:
        """Whether anybody is touched, or off their path."""
        return bool(self._borne or self._giving_way.displaced)

    @property
    def clear_steps(self) -> int:
        return 1 if self.is_active else self._touches.clear_steps

    def fill(self, out: Floats) -> None:
        """A row for each step just taken. A contact is read in whichever of them it happened."""
        suspects = self._touches.suspects(len(out))
        if not suspects:
            self._borne = {}
            self._respond([])
            out[:] = self._untouched
            return
        watched = {pair: way for pair, way in suspects.items() if self._is_watched(pair)}
        for step in range(1, len(out) + 1):
            self._touches.update(step, watched)
            for touch in self._touches.present.values():
                touch.bearer = self._bearer(touch)
            self._borne = {
                p: it for p, it in self._touches.present.items() if it.bearer is not None
            }
            touches = list(self._borne.values())
            for touch in touches:
                touch.region = touch.region if touch.hold is not None else self._region(touch)
            if step == len(out):
                self._respond(touches)
            out[step - 1] = self._readings.row(self._borne)

    def _is_watched(self, pair: int) -> bool:
        robot, limb = self._touches.geoms[pair]
        return robot in self._objects or self._is_named(robot, limb)

    def _is_named(self, robot: int, limb: int) -> bool:
        return any(robot in first and limb in second for first, second in self._probes.values())

    def _bearer(self, touch: Touch) -> int | None:
        """An object that the robot holds is a part of it, but not to a hand that takes it."""
        if touch.robot not in self._objects:
            return touch.robot
        if self._mover(touch).is_arm and not self._is_driven_into_arm(touch):
            return None
        shapes = [g for g in self._objects if self._bodies[g] is self._bodies[touch.robot]]
        for geom, shape in product(self._robot, shapes):
            is_holding = self._touches.measure(geom, shape, _NEAR, None) < _HOLDING
            if is_holding and self._is_named(geom, touch.limb):
                if touch.bearer is None and not touch.is_new and self._mover(touch).is_arm:
                    touch.slack += max(touch.depth - _SHOVED, 0.0)
                return geom
        return None

    def _is_driven_into_arm(self, touch: Touch) -> bool:
        """A hand may reach into an object, and its `travel` counts from when it has done so.

        A grasp bears the force on its own hand, unless that is pressed against something."""
        mover, hands = self._mover(touch), self._hands_on(self._bodies[touch.robot].name)
        if any(body in hands for body in mover.bodies):
            if touch.travel < _SHOVED:
                return False
            is_driven = touch.travel < inf and _is_trapped(touch, self._supports(mover, [touch]))
        elif touch.bearer is not None:
            return True
        else:
            coming = -self._meant_velocity(touch) @ touch.normal
            is_driven = touch.travel < inf and bool(touch.velocity @ touch.normal > coming)
            if is_driven and touch.travel < _SHOVED:
                return touch.is_new and touch.drives_in
        touch.travel = touch.travel if is_driven else 0.0
        return is_driven

    def _region(self, touch: Touch) -> str:
        geom = self._data.geom_xmat[touch.limb].reshape(3, 3)
        link = self._data.site(self._links[touch.limb]).xmat.reshape(3, 3)
        forwards, _, upwards = touch.normal @ link
        height = link[:, 2] @ geom @ touch.on_limb / self._track.radii[touch.limb]
        return region_at(self._kinds[touch.limb], forwards, upwards, height)

    def _mover(self, touch: Touch) -> Mover:
        return self._giving_way.movers[self._bodies[touch.limb].name]

    def _meant_velocity(self, touch: Touch) -> Floats:
        """The limb's, without its giving way: that would make a push read as less than a blow."""
        if not self._giving_way.displaced or not self._mover(touch).offset.any():
            return touch.limb_velocity
        return self._giving_way.meant_velocity(self._bodies[touch.limb].name)

    def _closing(self, touch: Touch) -> float:
        """The speed of an impact. A robot that speeds up against a limb strikes it anew."""
        if not touch.is_new and touch.depth < 0:
            return 0.0
        away = float(self._meant_velocity(touch) @ touch.normal)
        onwards = float(touch.velocity @ touch.normal)
        return max(onwards - (away if touch.is_new else max(away, 0.0)), 0.0)

    def _respond(self, touches: Sequence[Touch]) -> None:
        """Work out the next step's forces on the robot, and how people move in it."""
        groups: dict[Mover, list[Touch]] = {mover: [] for mover in self._giving_way.displaced}
        for touch in touches:
            groups.setdefault(self._mover(touch), []).append(touch)
        pressed: list[_Pressing] = []
        for mover, group in groups.items():
            before = mover.velocity.copy()
            mover.strive(self._timestep)
            if group:
                self._giving_way.displace(mover)
                pressed.append(self._press(mover, group, mover.velocity - before))
        if not pressed:
            self._drives.restart()
            return
        # All contacts are solved as one, since those on one finger share its drive's effort.
        springs, depths, ahead, jacobian = map(
            np.concatenate, zip(*(pressing.springs for pressing in pressed), strict=True)
        )
        forces, stops = self._drives.forces(springs, depths, ahead, jacobian)
        for body, *wrench in stops:
            self._push(body.name, *wrench)
        for pressing in pressed:
            own, forces = np.split(forces, [len(pressing.touches)])
            self._apply(pressing, own)

    def _press(self, mover: Mover, touches: list[Touch], striving: Floats) -> _Pressing:
        step, supports = self._timestep, self._supports(mover, touches)
        normals = np.array([touch.normal for touch in touches])
        cosines = normals @ normals.T
        depths = np.array([touch.depth for touch in touches])
        # Two fingers pinch what does not fit between them, wherever between them it lies.
        pinched = ((cosines < _OPPOSED) & (np.add.outer(depths, depths) > 0)).any(axis=1)
        held = pinched | [self._is_stuck(touch, supports) for touch in touches]
        flesh = [self._flesh[touch.region] for touch in touches]
        masses = np.array([region.mass for region in flesh])
        # Shapes that press side by side share a region's spring, and opposite ones its squeeze.
        together = (cosines > -_OPPOSED) * np.equal.outer(*[[t.limb for t in touches]] * 2)
        pressing = np.maximum(together @ (depths > 0), 1)
        springs = np.array([region.stiffness for region in flesh]) * (1 + pinched) / pressing
        closings = np.empty(len(touches))
        for index, touch in enumerate(touches):
            if not held[index] or touch.hold is None:
                touch.hold = touch.limb_point if held[index] else None
            limb = 0.0 if held[index] else touch.limb_velocity + striving
            closings[index] = (touch.velocity - limb) @ touch.normal
        ahead = depths + step * closings
        jacobian = np.array(
            [self._drives.jacobian(_bearing(t), t.point, t.normal) for t in touches]
        )
        if pinched.any():
            _centre(touches, pinched, springs, depths, ahead, jacobian)
        recoiling = springs / (1 + springs * pressing * step**2 / masses)
        springs, depths = np.where(held, springs, recoiling), np.where(held, depths, ahead)
        recoils = np.maximum(springs * depths, 0.0) * ~held
        blows = np.array([self._brief_blow(touch) for touch in touches]) / springs
        depths = np.where(blows > 0, np.maximum(depths, blows), depths)
        sums, law = together * cosines * held, (springs, depths, ahead, jacobian)
        return _Pressing(mover, touches, supports, law, sums, recoils, normals / masses[:, None])

    def _apply(self, pressing: _Pressing, forces: Floats) -> None:
        step, (mover, touches, supports) = self._timestep, pressing[:3]
        for touch, force, clamping in zip(touches, forces, pressing.sums @ forces, strict=True):
            touch.clamping = 0.0 if touch.hold is None else clamping
            if force > 0 and self._bodies[bearer := _bearing(touch)].kind != "fixed":
                self._push(self._links[bearer], -force * touch.normal, np.zeros(3), touch.point)
        mover.velocity += step * np.minimum(forces, pressing.recoils) @ pressing.accelerations
        for way_out, gap in supports:
            mover.velocity -= (
                min(float(mover.velocity @ way_out) + max(gap, 0.0) / step, 0.0) * way_out
            )
        for touch in touches:
            if touch.hold is not None:
                meant = self._giving_way.meant_velocity(self._bodies[touch.limb].name)
                mover.velocity[:] = (touch.hold - touch.limb_point) / step - meant

    def _is_stuck(self, touch: Touch, supports: Sequence[Support]) -> bool:
        model, _, link = self._bodies[touch.limb].name.partition("/")
        is_free = model not in self.is_free or self.is_free[model](link)
        return touch.depth > 0 and (not is_free or _is_trapped(touch, supports))

    def _brief_blow(self, touch: Touch) -> float:
        """The robot feels a blow that is too brief for the step at its peak, in N; or else 0."""
        region = self._flesh[touch.region]
        is_brief = pi * sqrt(region.mass / region.stiffness) < _BRIEF * self._timestep
        is_blow = touch.is_new and touch.hold is None and is_brief
        return region.impact(self._closing(touch)) if is_blow else 0.0

    def _supports(self, mover: Mover, touches: Sequence[Touch]) -> list[Support]:
        """The obstacles near a touched arm, or near anything but the arms of a pushed person."""
        limbs = {touch.limb for touch in touches}
        held = {self._bodies[touch.robot].name for touch in touches if touch.robot in self._objects}
        supports: list[Support] = []
        if not mover.is_arm:
            limbs |= {limb for limb in self._kinds if self._bodies[limb].name in mover.bodies}
            supports.append((np.array([0.0, 0.0, 1.0]), mover.offset[2]))  # they stand on something
        centres, radii = self._data.geom_xpos, self._track.radii
        for limb in sorted(limbs):
            apart = np.linalg.norm(centres[self._obstacles] - centres[limb], axis=1)
            near = self._obstacles[apart - radii[self._obstacles] < radii[limb] + _NEAR]
            for obstacle in near.tolist():
                is_robots = self._is_named(obstacle, limb) or self._bodies[obstacle].name in held
                if is_robots or obstacle in self._carried:
                    continue  # the robot's own shapes make touches
                if (support := self._touches.way_out(obstacle, limb))[1] < _NEAR:
                    supports.append(support)
        return supports


def _bearing(touch: Touch) -> int:
    return touch.robot if touch.bearer is None else touch.bearer


def _is_trapped(touch: Touch, supports: Sequence[Support]) -> bool:
    """Whether the obstacles that a limb lies against leave it too little of a push to slide by."""
    way = touch.normal
    for way_out, gap in supports:
        if gap < _AGAINST:
            way = way - min(float(way @ way_out), 0.0) * way_out
    return hypot(*way) < _SLIDES


def _centre(touches: Sequence[Touch], pinched: Floats, springs: Floats, *depths: Floats) -> None:
    """Moves a pinched limb to where the forces on it balance, and alters the `depths` to suit."""
    axis = touches[int(pinched.argmax())].normal
    shares = np.array([touch.normal @ axis for touch in touches]) * pinched
    weights = springs * shares / (springs @ shares**2)
    shift = axis * (weights @ depths[0])
    for touch in touches:
        if touch.hold is not None:
            touch.hold = touch.hold + shift
    for values in depths:
        values -= np.multiply.outer(shares, weights @ values)
