"""A planar laser scanner, and what goes wrong with its beams."""

from collections.abc import Callable, Sequence
from math import inf
from random import Random
from typing import Any

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.parts.amounts import amount_text
from cdv_bench.parts.faults import Burst, Fault, Injection, Noise, Send
from cdv_bench.parts.sensing.mounted import Mounted
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage

MAX_BEAMS = 10_000  # several times any planar scanner's


class LaserScan(Mounted):
    """`sensor_msgs/LaserScan` in a link's x-y plane, of all collision shapes but its own model's.

    `angles` are the first and last beams', anticlockwise from x in radians; by default the beams
    go all the way round from -π. As in REP 117, a beam that hits nothing within `range_max` reads
    inf, and one that hits within `range_min` reads -inf. Both are in m, and `rate` is in Hz.
    `pose` is the scanner's in its link, as in SDF: x, y, z in m, then roll, pitch, yaw in radians.
    Scans are in the frame `frame_id`, which by default is the link's name.
    """

    types = ("sensor_msgs/LaserScan",)
    measured = ("ranges",)

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        beams: int = 360,
        angles: tuple[float, float] | None = None,
        range_min: float = 0.05,
        range_max: float = 12.0,
        rate: float = 10.0,
        pose: Sequence[float] = (0.0,) * 6,
        frame_id: str | None = None,
        faults: Sequence[Fault] = (),
    ) -> None:
        super().__init__(channel, link, rate=rate, pose=pose, frame_id=frame_id, faults=faults)
        self.require(
            {
                f"from 2 to {MAX_BEAMS} beams": isinstance(beams, int) and 2 <= beams <= MAX_BEAMS,
                "0 <= range_min < range_max": 0 <= range_min < range_max < inf,
            }
        )
        first, last = self.sweep(angles, beams)
        self.require({"two angles that differ": first != last})
        self.angles = np.linspace(first, last, beams)
        self.declared = {
            "angle_min": first,
            "angle_max": last,
            "angle_increment": (last - first) / (beams - 1),
            "time_increment": 0.0,
            "scan_time": 1 / rate,
            "range_min": range_min,
            "range_max": range_max,
        }
        self.assume(
            f"takes its {beams} beams at one instant, from {range_min:g} to {range_max:g} m, and "
            "every surface returns them."
        )

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        nearest, furthest = self.declared["range_min"], self.declared["range_max"]

        def measure() -> dict[str, Plain]:
            ranges = stage.world.rays(self.link, self.angles, furthest, self.pose)
            ranges[ranges < nearest] = -inf
            return {
                "header": self.header(stage),
                **self.declared,
                "ranges": ranges.astype(np.float32),
            }

        return measure


class BadBeams(Burst):
    """A run of neighbouring beams reads `value`, such as inf, NaN or 0, which also names the fault.

    The run is a `width` of the scan, and falls anywhere in it.
    """

    def __init__(self, value: float, *args: Any, width: float = 0.25, **burst: Any) -> None:
        super().__init__(*args, **{"name": f"{value:g}" if value else "zero", **burst})
        if not 0 < width <= 1:
            raise InputError(f"width is a share of the beams, above 0, not {width}", self.where)
        self.value, self.width = value, width
        self.effect = f"reads {value:g} on {width:.0%} of its beams"

    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
        self.require(_is_scan(value), "a scan", value)
        ranges = value["ranges"].copy()
        count = max(1, round(self.width * len(ranges)))
        first = random.randint(0, len(ranges) - count)
        ranges[first : first + count] = self.value
        return {**value, "ranges": ranges}


class RangeNoise(Noise):
    """Gaussian noise with standard deviation `sigma` metres, on each beam."""

    def __init__(self, sigma: Amount, *, name: str = "noise") -> None:
        super().__init__(sigma, fields="ranges", name=name)

    def wrap(self, send: Send, injection: Injection) -> Send:
        noisy = super().wrap(send, injection)

        def checked(scan: Plain) -> None:
            self.require(_is_scan(scan), "a scan", scan)
            noisy(scan)

        return checked

    def describe(self) -> str:
        return f"has Gaussian noise of σ = {amount_text(self.amount)} m on each beam"


def _is_scan(reading: Plain) -> bool:
    return isinstance(reading, dict) and "ranges" in reading
