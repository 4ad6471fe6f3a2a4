"""What a person's hands hold, alone or together with a robot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdv_bench.core.clock import SECOND, Alarm, Clock, Phase, nanos
from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Floats
from cdv_bench.engines.grips import Handling
from cdv_bench.engines.hand_spring import HandSpring
from cdv_bench.sim.stage import WATCH_PERIOD, Stage

GRASP_GAP = 0.03  # m: fingers close over this much
STRONGEST_PULL = 1000.0  # N: more than anyone's one arm, so more is a slip of units
_TORN_AWAY = 0.2  # m from its place in the hand, at which a thing has left it
_NEGLIGIBLE = 0.01  # N or N m: not worth waking the physics for


@dataclass
class _Hold:
    spring: HandSpring
    since: int  # when the spring last acted, in nanoseconds
    patience: float  # the seconds for which they will still share it with a robot's grip
    pull: Floats | None = None
    was_gripped: bool = False  # by a robot


class Hands:
    """One person's grasps in one test. Links are given by their full names.

    What they hold stays a solid body of the physics, so fingers close on it and not through it.
    """

    def __init__(self, stage: Stage, trunk: str) -> None:
        self._stage, self._trunk, self._step = stage, trunk, nanos(stage.step)
        self._holds: dict[str, _Hold] = {}
        self._alarm: Alarm = []
        self._let_go: set[str] = set()  # hands whose action may not know that they are empty

    def grasp(self, hand: str, model: str, patience: float) -> None:
        stage, grips = self._stage, self._stage.world.grips
        loose = grips.loose(model)
        if hold := self._holds.get(hand):
            if hold.spring.loose is loose:
                return
            held = hold.spring.loose.name.partition("/")[0]
            raise InputError(f"{hand} cannot grasp {model} while it holds {held}", caller())
        if (gap := loose.gap_to(hand)) > GRASP_GAP:
            cause = f"{hand} is {gap:.3f} m from {model}, too far to grasp it; reach to within "
            raise InputError(f"{cause}{GRASP_GAP:g} m first", caller())
        if loose.is_carried:
            stage.world.drop(model)
        place, heading = grips.posed(hand)[0], grips.posed(self._trunk)[1]
        spring = HandSpring(loose, place, heading, stage.step, stage.world.scene.gravity)
        self._holds[hand] = _Hold(spring, stage.clock.now // self._step * self._step, patience)
        self._let_go.discard(hand)
        loose.hands.add(hand)
        for watcher in loose.watchers:
            watcher()
        self._act_after(self._step)

    def can_grasp(self, hand: str, model: str) -> bool:
        loose, hold = self._stage.world.grips.loose(model), self._holds.get(hand)
        return hold.spring.loose is loose if hold else loose.gap_to(hand) <= GRASP_GAP

    def pull(self, hand: str, force: Sequence[float] | Floats) -> None:
        vector = np.array(force)
        is_vector = vector.dtype.kind in "iuf" and vector.shape == (3,)
        if not (is_vector and np.linalg.norm(vector) <= STRONGEST_PULL):
            cause = f"a pull is x, y and z in newtons, {STRONGEST_PULL:g} at most, not "
            raise InputError(f"{cause}{force!r:.60}", caller())
        if hand in self._let_go:
            return
        if hand not in self._holds:
            raise InputError(f"{hand} holds nothing to pull on; grasp it first", caller())
        self._holds[hand].pull = vector.astype(float) if vector.any() else None
        self._act_after(self._step)

    def release(self, hand: str) -> None:
        if hold := self._holds.pop(hand, None):
            loose = hold.spring.loose
            loose.hands.remove(hand)
            loose.borne = loose.borne and bool(loose.hands)
            for watcher in loose.watchers:
                watcher()

    def holds(self, model: str) -> bool:
        return not self._stage.world.grips.loose(model).hands.isdisjoint(self._holds)

    def _act_after(self, period: int) -> None:
        """At the next whole multiple of it, when the world has just stepped."""
        clock = self._stage.clock
        Clock.cancel(self._alarm)
        self._alarm = clock.call_at((clock.now // period + 1) * period, self._act, Phase.SENSE)

    def _act(self) -> None:
        for hand, hold in list(self._holds.items()):
            self._push(hand, hold)
        if self._holds:
            # A hand that only rests on what a still robot holds must not cost a step each step.
            carried = all(hold.spring.loose.is_carried for hold in self._holds.values())
            idle = carried or self._stage.world.at_rest()
            self._act_after(self._step * max(nanos(WATCH_PERIOD) // self._step * idle, 1))

    def _push(self, hand: str, hold: _Hold) -> None:
        """A robot that holds the thing first bears its weight until it lets go, and so does a
        person. Their hands share the work."""
        spring, loose, now = hold.spring, hold.spring.loose, self._stage.clock.now
        elapsed, hold.since = (now - hold.since) / SECOND, now
        if loose.is_carried:
            spring.anchor()
            return
        force, torque = spring.wrench(elapsed)
        if spring.stretch > _TORN_AWAY:
            self.release(hand)
            return
        touch = loose.touch()
        gripped = touch is Handling.GRIPPING
        hold.patience -= elapsed * gripped
        if hold.patience <= 0:
            self._let_go.add(hand)
            self.release(hand)
            return
        if hold.was_gripped and not touch:
            hold.pull, hold.was_gripped = None, False
        hold.was_gripped |= gripped
        loose.borne |= not gripped
        if loose.borne:
            force += spring.support(moves_it=not gripped)
        force, torque = force / len(loose.hands), torque / len(loose.hands)
        if touch and hold.pull is not None:
            force, torque = force + hold.pull, torque + spring.moment(hold.pull)
        if force.dot(force) + torque.dot(torque) > _NEGLIGIBLE**2:
            self._stage.world.push(loose.name, force, torque, loose.centre)
