"""A protective stop as a property, which also measures how long and how far each stop took."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

from cdv_bench.check.chunk import Chunk
from cdv_bench.check.invariant import Invariant, InvariantMonitor
from cdv_bench.check.node import duration
from cdv_bench.check.signals import Condition, Signal, all_of, maximum
from cdv_bench.check.verdict import Judgement, Stop
from cdv_bench.core.clock import SECOND


class Stopping(Invariant):
    """Once `demand` has lasted `within` seconds, all `speeds` are at most `standstill`.

    A stop's distance is the integral of the greatest of the speeds in `travel`, and is in `unit`.
    """

    def __init__(
        self,
        demand: Condition,
        speeds: Sequence[Signal],
        within: float,
        standstill: float,
        travel: Sequence[Signal],
        unit: str,
    ) -> None:
        still, due = all_of(speed <= standstill for speed in speeds), demand.steady_for(within)
        super().__init__(still, due, due.rises, f" while {due}", countdown=(demand & ~due, within))
        self.count_only_after(~still)
        self.demand, self.demanded = demand, demand.rises
        self.within = duration(within, "within")
        self.speed, self.distance_unit = maximum(travel), unit

    def monitor(self) -> "StopMonitor":
        return StopMonitor(self)


@dataclass
class _Braking:
    """A stop under way. Times are in nanoseconds, and `time` and `speed` are the last sample's."""

    began: int
    time: int
    speed: float
    first_speed: float
    moving: bool = False
    travelled: float = 0.0
    # When the robot last came to rest, or was last seen moving, and how far it had gone by then.
    reached: tuple[int, float] | None = None

    def advance(self, time: int, speed: float, moving: bool) -> None:
        self.travelled += (self.speed + speed) / 2 * (time - self.time) / SECOND
        if moving or self.moving:
            self.reached = time, self.travelled
        self.time, self.speed, self.moving = time, speed, moving


class StopMonitor(InvariantMonitor):
    """A stop is over once the robot is at rest and its time is up, so a rebound counts in it."""

    def __init__(self, stopping: Stopping) -> None:
        super().__init__(stopping)
        self._stopping = stopping
        self._stops: list[Stop] = []
        self._braking: _Braking | None = None

    def step(self, chunk: Chunk) -> None:
        super().step(chunk)
        if self._braking:
            self._follow(chunk, 0, self._braking)
        for row in (chunk[self._stopping.demanded] > 0).nonzero()[0].tolist():
            time, speed = int(chunk.times[row]), float(chunk[self._stopping.speed][row])
            self._braking = _Braking(time, time, speed, speed)
            self._follow(chunk, row, self._braking)

    def finish(self) -> Judgement:
        stops = [*self._stops, *self._measured(self._braking)]
        return super().finish().model_copy(update={"stops": stops})

    def _follow(self, chunk: Chunk, first: int, braking: _Braking) -> None:
        stopping = self._stopping
        demand, still, speed = map(
            chunk.__getitem__, (stopping.demand, stopping.required, stopping.speed)
        )
        for row in range(first, len(chunk.times)):
            if lasts := demand[row] >= 0:
                braking.advance(int(chunk.times[row]), float(speed[row]), bool(still[row] <= 0))
            if not lasts or (not braking.moving and self._is_due(braking)):
                self._stops += self._measured(braking)
                self._braking = None
                return

    def _is_due(self, braking: _Braking) -> bool:
        return braking.time - braking.began >= self._stopping.within

    def _measured(self, braking: _Braking | None) -> list[Stop]:
        """Nothing if the robot never moved, its speed was unknown, or it was let go on in time."""
        if not braking or not braking.reached or (braking.moving and not self._is_due(braking)):
            return []
        time, distance = braking.reached
        if isnan(distance):
            return []
        stop = Stop(
            at=braking.began / SECOND,
            speed=round(braking.first_speed, 6),
            seconds=(time - braking.began) / SECOND,
            distance=round(distance, 6),
            unit=self._stopping.distance_unit,
            came_to_rest=not braking.moving,
        )
        return [stop]
