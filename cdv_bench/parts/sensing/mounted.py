"""What sensors on a link have in common: a place, a frame's name, and the types that they send."""

from collections.abc import Collection, Sequence
from math import isfinite, pi, tau
from numbers import Real
from typing import TypedDict

from cdv_bench.check.geometry import frame
from cdv_bench.core.channel import Plain, pick
from cdv_bench.core.errors import InputError
from cdv_bench.parts.faults import Fault
from cdv_bench.parts.sensors import Periodic, Publish
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.stage import Stage

_ROUNDING = 1e-3  # rad: files give π as 3.1416


class Mounting(TypedDict, total=False):
    """The keywords of `Mounted`, but for its rate."""

    pose: Sequence[float]
    frame_id: str | None
    faults: Sequence[Fault]


class Mounted(Periodic):
    """A sensor at a `pose` on a `link`: x, y, z in metres, and roll, pitch, yaw in radians.

    Its messages name `frame_id` as their frame, which by default is the link's name.
    """

    types: Collection[str] = ()  # those that its own channel may have

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        rate: float,
        pose: Sequence[float] = (0, 0, 0, 0, 0, 0),
        frame_id: str | None = None,
        faults: Sequence[Fault] = (),
    ) -> None:
        super().__init__(channel, rate=rate, faults=faults)
        self.require({"a pose of x, y, z, roll, pitch and yaw": are_numbers(pose, 6)})
        self.reads = [frame(link).x]  # so that a wrong name is found before any test runs
        self.link, self.pose = link, Pose.from_rpy(pose[:3], pose[3:])
        self.frame_id = frame_id or link.rpartition("/")[2]

    def assume(self, sentence: str) -> None:
        """Tell the report what the sensor does. The sentence follows the channel's name."""
        self.assumptions = [f"{self.channel} {sentence}", *self.assumptions]

    def sweep(self, angles: tuple[float, float] | None, beams: int) -> tuple[float, float]:
        """The first and the last beam's `angles`, which by default go all the way round from -π."""
        angles = angles or (-pi, pi - tau / beams)
        is_turn = are_numbers(angles, 2) and abs(angles[1] - angles[0]) <= tau + _ROUNDING
        self.require({"two angles in radians, at most a turn apart": is_turn})
        return angles

    def publisher(self, stage: Stage) -> Publish:
        return self.outlet(stage, self.channel, self.types)

    def outlet(self, stage: Stage, name: str, types: Collection[str]) -> Publish:
        """What sends a whole message on a channel, which may carry just one `field` of it."""
        line = stage.bus[name]
        channel, field = line.channel, line.channel.field
        if channel.short_type not in types or channel.direction != "input":
            cause = f"this {type(self).__name__} needs {name!r} to be an input of "
            raise InputError(cause + " or ".join(types), self.where)
        if not field:
            return line.publish
        return lambda message, sender, age: line.publish(pick(message, field), sender, age)

    def header(self, stage: Stage) -> Plain:
        """That of a reading which is taken now."""
        return {"stamp": stage.now, "frame_id": self.frame_id}


def are_numbers(given: object, count: int) -> bool:
    """Whether it is a list of so many finite numbers."""
    if not (isinstance(given, Sequence) and len(given) == count):
        return False
    return all(isinstance(number, Real) and isfinite(number) for number in given)


def names_of(given: str | Sequence[str]) -> tuple[str, ...]:
    """One name or several."""
    return (given,) if isinstance(given, str) else tuple(given)
