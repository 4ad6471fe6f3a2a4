"""Where a robot's shapes touch people's, found along the whole of each step and not at its end."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import hypot

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.distances import FAR, MANY_PAIRS, Pairs, Placement, Track

_OVERLAP = 1e-5  # m: in a gap or an overlap less than this, the direction is rounding error
_NUDGE = np.array([1e-4, 1.7e-4, 3.1e-4])  # m: opens such a gap, along no likely surface
_SKIN = 0.002  # m: a contact lasts until it opens by this much, so that a bounce is no new one
_SWEEP = 0.0005  # m: the least advance along a step, and so the deepest graze that can be missed
_MOST_LOOKS = 400  # along one step: they cover 20 cm in full, and bound the work beyond that
_SURPRISE = 1.5  # m/s: how much quicker than of late a gap may close before the next look at it
_LOOK_AHEAD = 6  # steps: a pair that could meet within them is measured, to allow longer batches
_FASTEST_LIMB = 20.0  # m/s: a limb that goes further in a step was put in its place, not moved
_STANDSTILL = 0.01  # m/s, as for the other ready requirements
_RETREAT = 0.5  # cosine: a point that moves within 60° of straight away from a limb is retreating
_SAME_SIDE = 0.5  # cosine: a normal that turns more in one step has come out at the far side


@dataclass
class Touch:
    """A contact of the geoms `robot` and `limb`, in the world's frame and SI units.

    `normal` points into the limb. `on_robot` and `on_limb` are the points that meet, each in its
    own geom's frame, and `point` and `limb_point` are where they are now. `travel` is how far the
    robot's has come along the normal. While the limb is clamped, `hold` is where its point stays.
    `bearer` is the robot's geom that takes the force, or None if this is no contact of the robot's.
    `slack` is how far the two had overlapped before it became one, which is no part of its depth.
    """

    robot: int
    limb: int
    normal: Floats
    on_robot: Floats
    on_limb: Floats
    bearer: int | None = None
    is_new: bool = True
    travel: float = 0.0
    slack: float = 0.0
    hold: Floats | None = None
    region: str = ""
    clamping: float = 0.0
    point: Floats = field(init=False)
    limb_point: Floats = field(init=False)
    velocity: Floats = field(init=False)
    limb_velocity: Floats = field(init=False)

    @property
    def depth(self) -> float:
        surface = self.limb_point if self.hold is None else self.hold
        return float(self.normal @ (self.point - surface)) - self.slack

    @property
    def drives_in(self) -> bool:
        """Whether the robot has a part in an impact: its point neither rests nor retreats."""
        speed = hypot(*self.velocity)
        return bool(speed > _STANDSTILL and self.velocity @ self.normal > -_RETREAT * speed)


class Touches(Pairs):
    """`present` has the contacts by their pairs. None is due in the next `clear_steps`."""

    def __init__(
        self, track: Track, robot: Sequence[int], limbs: Sequence[int], timestep: float
    ) -> None:
        super().__init__(track, robot, limbs)
        self._timestep = timestep
        self._segment = np.zeros(6)
        self._still = np.zeros(len(self.geoms))
        self.present: dict[int, Touch] = {}
        self.clear_steps = 1

    def restart(self) -> None:
        self.bounds.fill(-np.inf)
        self.present, self.clear_steps = {}, 1

    def ignore(self, geoms: Sequence[int]) -> None:
        """From now on, these of the robot's side touch nobody, and all the others may."""
        self.bounds[self.bounds == np.inf] = -np.inf
        self.bounds[np.isin(self._first, geoms)] = np.inf
        self.present = {pair: it for pair, it in self.present.items() if it.robot not in geoms}
        self.clear_steps = 1

    def suspects(self, steps: int) -> dict[int, float]:
        """The pairs that may have met in the steps just taken, with how far each closes in one."""
        self._track.begin()
        (strides,) = self._track.strides(steps)
        closings = self.closings(strides) if np.count_nonzero(strides) else self._still
        bounds, allowances = self.bounds, closings + _SURPRISE * self._timestep
        bounds -= closings * steps
        (due,) = (bounds < _LOOK_AHEAD * allowances).nonzero()
        maybe = due[bounds.take(due) <= _SKIN].tolist()
        if len(due) > MANY_PAIRS:
            bounds[due] = np.maximum(bounds[due], self.sphere_gaps(due))
            due = due[bounds[due] < _LOOK_AHEAD * allowances[due]]
        for pair in due.tolist():
            bounds[pair] = self.measure(*self.geoms[pair], FAR, None)
        self.clear_steps = max(int(min(np.minimum.reduce(bounds / allowances), FAR)), 1)
        met = (pair for pair in maybe if bounds[pair] - closings[pair] * steps <= _SKIN)
        return {pair: closings.item(pair) for pair in sorted({*met, *self.present})}

    def update(self, step: int, suspects: dict[int, float]) -> None:
        """Bring the contacts up to one of those steps, which the data then shows."""
        for pair, closing in suspects.items():
            geoms = self.geoms[pair]
            before, after = ([self._track.pose(at, g) for g in geoms] for at in (step - 1, step))
            if hypot(*after[1].position - before[1].position) > _FASTEST_LIMB * self._timestep:
                before[1] = after[1]
            if touch := self.present.pop(pair, None):
                touch = self._continued(touch, after)
            else:
                touch = self._begun(geoms, before, after, closing)
            if touch:
                self.present[pair] = touch
                self._follow(touch, before, after)
        self._track.show(step)

    def way_out(self, obstacle: int, limb: int) -> tuple[Floats, float]:
        """The direction in which a limb leaves an obstacle, and their gap, as the data stands."""
        gap = nudged = self.measure(obstacle, limb, FAR, self._segment)
        if abs(gap) < _OVERLAP:
            centre = self._track.data.geom_xpos[limb]
            before = centre.copy()
            centre += _NUDGE
            nudged = self.measure(obstacle, limb, FAR, self._segment)
            centre[:] = before
        return self._normal(nudged), gap

    def _begun(
        self,
        geoms: tuple[int, int],
        before: Sequence[Placement],
        after: Sequence[Placement],
        closing: float,
    ) -> Touch | None:
        """Advances through the step, each time by no more than the gap that is left."""
        share, poses = 0.0, before
        while (gap := self._gap(geoms, poses)) > -_OVERLAP:
            if share == 1 or gap > closing * (1 - share) or not closing:
                return None
            share = min(share + max(gap, _SWEEP, closing / _MOST_LOOKS) / closing, 1.0)
            poses = [start.towards(end, share) for start, end in zip(before, after, strict=True)]
        # Nobody brought about an overlap that was there before, so it is the robot's to answer for.
        return Touch(*geoms, *self._meeting(gap, poses), travel=0.0 if share else np.inf)

    def _continued(self, touch: Touch, poses: Sequence[Placement]) -> Touch | None:
        """A clamp keeps its first normal: flesh has friction, and does not slide out of a grip."""
        if (gap := self._gap((touch.robot, touch.limb), poses)) > _SKIN:
            return None
        touch.is_new = False
        if touch.hold is None and abs(gap) >= _OVERLAP:
            meeting = self._meeting(gap, poses)
            if meeting[0] @ touch.normal > _SAME_SIDE:
                touch.normal, touch.on_robot, touch.on_limb = meeting
        return touch

    def _follow(
        self, touch: Touch, before: Sequence[Placement], after: Sequence[Placement]
    ) -> None:
        touch.point = after[0].to_world(touch.on_robot)
        touch.limb_point = after[1].to_world(touch.on_limb)
        way = touch.point - before[0].to_world(touch.on_robot)
        touch.velocity = way / self._timestep
        limb_way = touch.limb_point - before[1].to_world(touch.on_limb)
        touch.limb_velocity = limb_way / self._timestep
        touch.travel = max(touch.travel + float(way @ touch.normal), 0.0)
        if touch.slack:
            touch.slack = max(touch.slack + min(touch.depth, 0.0), 0.0)

    def _gap(self, geoms: tuple[int, int], poses: Sequence[Placement]) -> float:
        data = self._track.data
        for geom, (position, axes) in zip(geoms, poses, strict=True):
            data.geom_xpos[geom], data.geom_xmat[geom] = position, axes.ravel()
        return float(self.measure(*geoms, FAR, self._segment))

    def _meeting(self, gap: float, poses: Sequence[Placement]) -> tuple[Floats, Floats, Floats]:
        """The normal, and the point of each geom, of the gap that was last measured."""
        start, end = self._segment[:3], self._segment[3:]
        return self._normal(gap), poses[0].to_own(start), poses[1].to_own(end)

    def _normal(self, gap: float) -> Floats:
        """Shapes with one centre, such as two balls, have any normal."""
        way = self._segment[3:] - self._segment[:3]
        way = way if way.any() else _NUDGE
        return way / np.copysign(hypot(*way), gap)
