"""A base controller's limits on one axis, applied as control_toolbox's RateLimiter does."""

from collections.abc import Mapping, Sequence
from math import inf, isnan
from typing import NamedTuple, Self

from cdv_bench.core.errors import InputError, Where
from cdv_bench.parts.commands import parameters_of


class SpeedLimiter(NamedTuple):
    """The fields are upstream's parameters, with its signs: `max_deceleration` is negative."""

    max_velocity: float
    min_velocity: float
    max_acceleration: float
    max_acceleration_reverse: float
    max_deceleration_reverse: float
    max_deceleration: float
    max_jerk: float
    min_jerk: float

    @classmethod
    def read(
        cls,
        group: Mapping[str, Mapping[str, float]] | None,
        axis: str,
        speed: float,
        acceleration: float,
        where: Where,
        known: Sequence[str] = (),
    ) -> Self:
        """From `linear` or `angular`. `speed` and `acceleration` hold where it gives no limit.

        The group may have the `known` axes as well.
        """
        axes = parameters_of(group or {}, "linear or angular", [axis, *known], where)
        given = parameters_of(axes.get(axis, {}), axis, cls._fields, where)
        if not all(isinstance(value, int | float) for value in given.values()):
            raise InputError(f"the limits on {axis} must be numbers", where)
        get = {name: value for name, value in given.items() if not isnan(value)}.get
        speed, jerk = get("max_velocity", speed), get("max_jerk", inf)
        forwards = get("max_acceleration", acceleration)
        backwards = get("max_acceleration_reverse", -forwards)
        braking = get("max_deceleration_reverse", forwards), get("max_deceleration", backwards)
        slowest, least_jerk = get("min_velocity", -speed), get("min_jerk", -jerk)
        limiter = cls(speed, slowest, forwards, backwards, *braking, jerk, least_jerk)
        for index, name in enumerate(cls._fields):  # upper and lower bounds take turns
            if limiter[index] * (-1) ** index < 0:
                side = "above" if index % 2 else "below"
                raise InputError(f"{axis}.{name} cannot be {side} zero", where)
        return limiter

    def within(self, acceleration: float) -> Self:
        """With no acceleration above this, which is what the robot itself can do."""
        return self._replace(
            max_acceleration=min(self.max_acceleration, acceleration),
            max_acceleration_reverse=max(self.max_acceleration_reverse, -acceleration),
            max_deceleration_reverse=min(self.max_deceleration_reverse, acceleration),
            max_deceleration=max(self.max_deceleration, -acceleration),
        )

    def clip(self, speed: float) -> float:
        """Within the limits on velocity."""
        return min(max(speed, self.min_velocity), self.max_velocity)

    def limit(self, speed: float, last: float, before: float, step: float) -> float:
        """The speed for the next `step` seconds, given the one wanted and the last two."""
        change, last_change = speed - last, last - before
        if (change - last_change) * change > 0:  # easing off is never held back
            steady = last + last_change
            speed = min(
                max(speed, steady + self.min_jerk * step**2), steady + self.max_jerk * step**2
            )
        up = self.max_deceleration_reverse if last < 0 else self.max_acceleration
        down = self.max_deceleration if last > 0 else self.max_acceleration_reverse
        return self.clip(min(max(speed, last + down * step), last + up * step))
