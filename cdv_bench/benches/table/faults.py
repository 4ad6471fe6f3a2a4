"""Controllers with a planted fault each: the reference, with one state gone wrong."""

from functools import partial
from math import inf

import smach

from cdv_bench import Port
from cdv_bench.benches.table.reference import (
    AwaitReady,
    Grasp,
    Offer,
    PutBack,
    Release,
    Sense,
    State,
    reference,
)
from cdv_bench.benches.table.robot import SPEED


class Unguarded(Grasp):
    """The paper's design: it closes without tracking the hand."""

    def hand_is_clear(self) -> bool:
        self.robot.port.sleep(0.05)
        return True


class LateRelease(Release):
    """Waits for a slow log to be written before it opens."""

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.port.sleep(2.5)
        return super().execute(userdata)


class StaleReading(Sense):
    """Caches the first readings of the first attempt, and never refreshes them."""

    cached: list[bool | None] | None = None

    def read(self) -> list[bool | None]:
        fresh = super().read()
        self.cached = self.cached or fresh
        return self.cached


class OneReading(Sense):
    """Releases as soon as a single reading of all three says ready."""

    def decide(self) -> str:
        return "ready" if any(all(self.read()) for _ in range(25)) else "withheld"


class IgnoresGaze(Sense):
    """Reads the pressure sensor where it meant to read gaze."""

    def read(self) -> list[bool | None]:
        _, pressure, location = super().read()
        return [pressure, pressure, location]


class NoTimeout(AwaitReady):
    """Waits for "ready" for ever."""

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.hear("ready", inf)
        return "ready"


class FastPutBack(PutBack):
    """Takes a leg back to the supply above the speed limit."""

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.speed = 0.3
        outcome = super().execute(userdata)
        self.robot.speed = SPEED
        return outcome


class Miscount(Offer):
    """Counts the third leg as handed over when it is offered, as well as when it is released."""

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.released += self.robot.attempts == 2
        return super().execute(userdata)


class VoiceRace(Sense):
    """Skips confirmation if the readings that were there when "ready" arrived all say ready."""

    def decide(self) -> str:
        return "ready" if all(self.read()) else super().decide()


class NarrowGuard(Grasp):
    """Stops at the limit itself, which leaves no room for a hand that is still coming."""

    def hand_is_clear(self) -> bool:
        return self.robot.hand_gap() > 0.05


class Hurry(Offer):
    """Makes up for lost time by moving faster, and forgets the limit."""

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.speed = SPEED * max(1.0, 1 + (self.now() - 60.0) / 450)
        outcome = super().execute(userdata)
        self.robot.speed = SPEED
        return outcome


class StartsOver(Sense):
    """Pauses and checks a second time, if a reading changed while it was confirming."""

    seen: set[tuple[bool | None, ...]]

    def decide(self) -> str:
        self.seen = set()
        outcome = super().decide()
        if outcome != "ready" or len(self.seen) == 1:
            return outcome
        self.robot.port.sleep(0.5)
        return super().decide()

    def read(self) -> list[bool | None]:
        readings = super().read()
        self.seen.add(tuple(readings))
        return readings


class Backlog(AwaitReady):
    """Works through the readings that piled up while it waited, before it looks at new ones."""

    def execute(self, userdata: smach.UserData) -> str:
        began = self.now()
        outcome = super().execute(userdata)
        if outcome == "ready":
            self.robot.port.sleep(0.17 * (self.now() - began))
        return outcome


def planted(variant: type[State], port: Port) -> smach.StateMachine:
    """The reference machine, with a variant in place of the state that it derives from."""
    machine = reference(port)
    states, name = machine.get_children(), variant.__bases__[0].__name__
    states[name] = variant(states[name].robot)
    return machine


unguarded = partial(planted, Unguarded)
late_release = partial(planted, LateRelease)
stale_reading = partial(planted, StaleReading)
one_reading = partial(planted, OneReading)
ignores_gaze = partial(planted, IgnoresGaze)
no_timeout = partial(planted, NoTimeout)
fast_put_back = partial(planted, FastPutBack)
miscount = partial(planted, Miscount)
voice_race = partial(planted, VoiceRace)
narrow_guard = partial(planted, NarrowGuard)
hurry = partial(planted, Hurry)
starts_over = partial(planted, StartsOver)
backlog = partial(planted, Backlog)
