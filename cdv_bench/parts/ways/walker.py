"""One person's walks: round the scenery, and round or into whoever else is about."""

from collections.abc import Callable, Sequence
from math import ceil, dist, hypot, inf
from typing import NamedTuple

import numpy as np

from cdv_bench.core.clock import Alarm, Wakeup, nanos
from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Floats
from cdv_bench.engines.presence import Presence, is_ahead
from cdv_bench.parts.body.gait import RAMP
from cdv_bench.parts.ways.floor import ARMS, Disc, Floor, Spot
from cdv_bench.parts.ways.site import site_of
from cdv_bench.sim.stage import WATCH_PERIOD, Stage

_SHOULDERS = 0.22  # m from a person's middle: two who are nearer than twice this have bumped
_STRIDE = 0.7  # m from a person's middle that a foot can be
_BERTH = 0.4  # m that someone attentive keeps between their middle and anybody's outline
_PINCH = 0.28  # m of that berth at which they see a collision coming; less, so that they settle
_CLOSING = 0.02  # m by which someone who is that near already has to be coming nearer
_FORESIGHT = np.arange(0.2, 2.01, 0.2)  # s ahead at which they picture where everybody will be
_IMMINENT = 1.0  # s: with no way round, they stop this long before a collision
_GLANCE = 0.2  # s between an attentive walker's looks
_RESOLVE = 0.6  # s for which they keep to a detour, or wait, before they think again
_TO_THE_LEFT = 0.1  # m by which they picture others, so that two who meet both keep right
_PATIENCE = 6.0  # s of being held up, after which they give the walk up
_OVERRUN = 3.0  # times a walk's own time and that patience, by when detours have led nowhere
_QUICKEST = 2.0  # m/s at which somebody else may come nearer between two looks
_LONGEST_LOOK = 1.0  # s
_LAG = RAMP / 2  # s by which a body trails a steady pace
_REJOIN = 3.0  # m ahead at which a detour comes back to the path, if that place is free
_SPARE = 0.15  # m by which such a place is clear of others: a cell and a half of a coarse search


class Corner(NamedTuple):
    """A place on a path. A target is one that was asked for."""

    spot: Spot
    is_target: bool


class Other:
    """A robot or a person, as those who walk near them see them."""

    def __init__(self, stage: Stage, presence: Presence, is_person: bool) -> None:
        self.presence, self.is_person, self._stage = presence, is_person, stage
        presence.forget()
        if is_person:
            self._columns = stage.command_buffer.columns([f"{presence.body}.{a}" for a in "xy"])

    @property
    def place(self) -> Spot:
        return self.presence.place.tolist()

    @property
    def velocity(self) -> Sequence[float]:
        if self.is_person:
            return (self._stage.command_buffer.rate(self._columns) / self._stage.step).tolist()
        return self.presence.velocity()

    @property
    def radius(self) -> float:
        return _SHOULDERS if self.is_person else self.presence.radius(int(self._stage.now))


class Walker:
    """`go` sets the body off along corners, or halts it for None, and gives the steps that this
    takes. `freeze` stops it dead. `level` is the height of their floor.
    """

    def __init__(
        self,
        stage: Stage,
        name: str,
        level: float,
        here: Callable[[], Floats],
        go: Callable[[Floats | None, float], int],
        freeze: Callable[[], None],
    ) -> None:
        self._stage, self._name, self._level, self._site = stage, name, level, site_of(stage.world)
        self._here, self._go, self._freeze = here, go, freeze
        self.own = Other(stage, self._site.people[name], True)
        self._others = [
            Other(stage, presence, other in self._site.people)
            for other, presence in (self._site.robots | self._site.people).items()
            if other != name
        ]
        self.is_attentive = self.is_under_way = self.is_held_up = False
        self._alarm: Alarm = []
        self._over = Wakeup()
        self._corners: list[Corner] = []
        self._held_at = 0.0

    @property
    def floor(self) -> Floor:
        return self._site.floor(self._level)

    @property
    def place(self) -> Spot:
        return self._here()[:2].tolist()

    def walk(self, targets: Sequence[Spot], speed: float) -> int:
        """Set off through some places. Gives the steps that it takes if nobody is in the way."""
        corners, start = list[Corner](), self._halt()
        for target in targets:
            if not (leg := self.floor.route(start, target)):
                raise self._unreachable(start, target)
            corners += [*(Corner(spot, False) for spot in leg[:-1]), Corner(target, True)]
            start = target
        self.cancel()
        self._speed, self._held_for, self._resolved = speed, 0.0, 0.0
        self.is_under_way = True
        steps = self._follow(corners)
        self._deadline = self._stage.now + _OVERRUN * (steps * self._stage.step + _PATIENCE)
        self._look_in(0.0)
        return steps

    def cancel(self) -> None:
        """Think no more of the walk. It leaves the body to whoever calls."""
        self._stage.clock.cancel(self._alarm)
        self.is_under_way = self.is_held_up = False
        self._over.notify()

    def wait(self) -> bool:
        """Block until the walk is over. False if it already is."""
        is_late = self.is_under_way and (self.is_held_up or self._left > 0)
        return is_late and self._stage.clock.wait(self._over)

    @property
    def _left(self) -> int:
        return self._arrival - self._stage.command_buffer.position

    def _halt(self) -> Spot:
        """Where their present stride carries them. A new walk is laid out from there."""
        (x, y), (vx, vy) = self.place, self.own.velocity
        return x + vx * _LAG, y + vy * _LAG

    def _follow(self, corners: list[Corner]) -> int:
        self._corners = corners
        self._path = np.array([self._halt(), *(corner.spot for corner in corners)]).T
        self._marks = np.append(0.0, np.hypot(*np.diff(self._path)).cumsum())
        steps = self._go(self._path.T[1:], self._speed)
        self._began, self.is_held_up = self._stage.now, False
        self._arrival = self._stage.command_buffer.position + steps
        return steps

    @property
    def _covered(self) -> float:
        """How far along the path their present stride carries them, in metres."""
        return self._speed * ((self._held_at if self.is_held_up else self._stage.now) - self._began)

    def _look_in(self, seconds: float) -> None:
        """On the stage's own ticks, so that looking does not cut the batches of steps shorter."""
        clock, tick = self._stage.clock, nanos(WATCH_PERIOD)
        due = (clock.now // tick + max(nanos(seconds) // tick, 1)) * tick
        self._alarm = clock.call_at(due, self._look)

    def _look(self) -> None:
        if self.is_held_up:
            self._try_again()
            return
        if self._left <= 0:
            self.cancel()
            return
        if self._stage.now > self._deadline:
            self._go(None, self._speed)
            self._give_up()
            return
        place, soonest, near = self.own.place, _LONGEST_LOOK, []
        closing = self._speed + _QUICKEST
        for other in self._others:
            gap = dist(place, other.place) - other.radius
            spare = gap - (_SHOULDERS if other.is_person else _STRIDE)
            if spare < 0 and self._has_bumped(other):
                self._hold_up()
                self._freeze()
                return
            soonest = min(soonest, spare / closing)
            if gap < closing * _IMMINENT:
                near.append(other)
        if self.is_attentive:
            soonest = min(soonest, _GLANCE)
            if near and self._stage.now >= self._resolved and not self._steer(near):
                return
        self._look_in(min(soonest, self._left * self._stage.step))

    def _has_bumped(self, other: Other) -> bool:
        velocity = np.array(self.own.velocity)
        if other.is_person:
            return is_ahead(other.presence.place - self.own.presence.place, velocity)
        return self.own.presence.is_pressing_on(other.presence, velocity)

    def _steer(self, near: Sequence[Other]) -> bool:
        """Go round anybody whom they are about to meet. False if they stop instead."""
        self._resolved = self._stage.now + _GLANCE - 1e-9
        if (seconds := self._time_to_meet(near)) == inf:
            return True
        if corners := self._detour():
            self._follow(corners)
        elif seconds <= _IMMINENT:
            self._hold_up()
            self._go(None, self._speed)
            return False
        self._resolved += _RESOLVE - _GLANCE if corners else 0.0
        return True

    def _time_to_meet(self, near: Sequence[Other]) -> float:
        """Places are complex numbers here: for so few, that is quicker than arrays."""
        marks = self._covered + self._speed * (_FORESIGHT - _LAG)
        own = np.interp(marks, self._marks, self._path[0] + 1j * self._path[1]).tolist()
        place, soonest = self.own.place, inf
        for other in near:
            at, velocity = complex(*other.place), complex(*other.velocity)
            least = min(other.radius + _PINCH, dist(place, other.place) - _CLOSING)
            for seconds, spot in zip(_FORESIGHT.tolist(), own, strict=True):
                if abs(at + velocity * seconds - spot) < least:
                    if self._site.screens.is_open(place, other.place):  # nobody sees through walls
                        soonest = min(soonest, seconds)
                    break
        return soonest

    def _detour(self) -> list[Corner] | None:
        """Round where the others are and soon will be, back to the path, and on along that.

        A target on the way is left out if somebody has taken it.
        """
        discs, covered = self._discs(), self._covered
        left = list(zip(self._marks[1:].tolist(), self._corners, strict=True))
        left = [(mark, corner) for mark, corner in left if mark > covered] or left[-1:]
        mark = min(covered + _REJOIN, next(mark for mark, corner in left if corner.is_target))
        while True:
            x, y = (float(np.interp(mark, self._marks, axis)) for axis in self._path)
            if mark >= left[-1][0] or all(dist((x, y), d[:2]) > d.radius + _SPARE for d in discs):
                break
            mark += 2 * _SPARE
        back = self._step_back() if self.is_held_up else []
        if not (round_them := self.floor.detour(back[0] if back else self._halt(), (x, y), discs)):
            return None
        rest = [corner for at, corner in left if at >= mark] or [left[-1][1]]
        return [*(Corner(spot, False) for spot in (*back, *round_them)), *rest]

    def _step_back(self) -> list[Spot]:
        """Where they go first, if they have come too close to somebody and have room behind."""
        place = np.array(self.place)
        for other in self._others:
            if 0 < (gap := dist(place, other.place)) < other.radius + _BERTH:
                away = (place - other.place) / gap
                room = min(float(self.floor.room_at(place)) - 1e-6, ARMS)
                length = self.floor.run(place, away, room, other.radius + _BERTH + _SPARE - gap)
                return [(place + away * length).tolist()]
        return []

    def _discs(self) -> list[Disc]:
        place, discs = self.own.place, []
        for other in self._others:
            (x, y), (vx, vy) = other.place, other.velocity
            if (gap := dist(place, (x, y)) or 1e-9) - other.radius > self._speed + _QUICKEST:
                continue
            radius, speed = other.radius + _BERTH, hypot(vx, vy)
            left = _TO_THE_LEFT / gap * (speed > 0.1)
            x, y = x - (y - place[1]) * left, y + (x - place[0]) * left
            # Their track, until they would have met.
            seconds = min(gap / (self._speed + speed), _FORESIGHT[-1])
            count = ceil(speed * seconds / radius - 0.1)
            for ahead in (seconds * number / max(count, 1) for number in range(count + 1)):
                discs.append(Disc(x + vx * ahead, y + vy * ahead, radius))
        return discs

    def _hold_up(self) -> None:
        self._held_at, self.is_held_up = self._stage.now - _LAG, True
        self._look_in(_RESOLVE)

    def _try_again(self) -> None:
        self._held_for += _RESOLVE
        if self._held_for >= _PATIENCE:
            self._give_up()
        elif corners := self._detour():
            self._follow(corners)
            self._resolved = self._stage.now + _RESOLVE
            self._look_in(0.0)
        else:
            self._look_in(_RESOLVE)

    def _give_up(self) -> None:
        self._stage.record("gave_up", list(self._corners[-1].spot), self._name)
        self.cancel()

    def _unreachable(self, start: Spot, target: Spot) -> InputError:
        there, here = ("({:.2f}, {:.2f})".format(*spot) for spot in (target, start))
        why = f"every way from {here} is shut or too narrow"
        if self.floor.is_inside(target):
            why = "a wall or a piece of furniture stands there"
        return InputError(f"{there} is unreachable for {self._name}: {why}", caller())
