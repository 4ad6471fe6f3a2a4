"""What goes wrong with depths, pictures and inertial readings."""

from collections.abc import Callable
from functools import cache
from math import ceil, cos, exp, inf, sin, sqrt
from random import Random
from typing import Any

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.parts.amounts import amount_text
from cdv_bench.parts.faults import Burst, Fault, Fields, Injection, Send, array_stream
from cdv_bench.parts.fields import Numbers
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.part import Amount

_STARTS = 2**20  # places at which a picture's noise can begin, so that two seldom have the same
_TURN_KEYS = "wxyz"


@cache
def _normal_table(size: int) -> np.ndarray:
    # Unlike NumPy's newer generators, this one's stream is the same in every release.
    return np.random.RandomState(0).standard_normal(size + _STARTS).astype(np.float32)


def _normals(random: Random, shape: tuple[int, ...], size: int) -> np.ndarray:
    """A stretch of one long table: fresh draws for a picture cost more than drawing it."""
    start = random.randrange(_STARTS)
    return _normal_table(size)[start : start + size].reshape(shape)


class _OnArray(Fault):
    """Changes a reading's array `key`, into a new one."""

    key, wanted = "ranges", "a lidar's or a depth camera's ranges"

    def changer(self, injection: Injection) -> Callable[[np.ndarray], np.ndarray]:
        """The function that gives each array as it arrives, in one test."""
        raise NotImplementedError

    def wrap(self, send: Send, injection: Injection) -> Send:
        change = self.changer(injection)

        def changed(reading: Plain) -> None:
            self.require(isinstance(reading, dict) and self.key in reading, self.wanted, reading)
            send({**reading, self.key: change(reading[self.key])})

        return changed


class DepthNoise(_OnArray):
    """A stereo camera's noise: `sigma` metres at 1 m, growing with the square of the depth."""

    def __init__(self, sigma: Amount, *, name: str = "noise") -> None:
        super().__init__(sigma, name)

    def changer(self, injection: Injection) -> Callable[[np.ndarray], np.ndarray]:
        def noisy(depths: np.ndarray) -> np.ndarray:
            spread = np.square(np.where(np.isfinite(depths), depths, 0)) * injection.amount
            return depths + spread * _normals(injection.random, depths.shape, depths.size)

        return noisy

    def describe(self) -> str:
        return f"has Gaussian noise of σ = {amount_text(self.amount)} m × (depth / 1 m)²"


class Holes(_OnArray):
    """A `share` of each reading's pixels or beams is NaN, in squares that are `size` wide."""

    is_occasional = True

    def __init__(self, share: Amount, *, size: int = 1, name: str | None = None) -> None:
        super().__init__(share, name)
        self.require_share()
        if not (isinstance(size, int) and size >= 1):
            raise InputError(f"size= is a number of pixels, not {size!r}", self.where)
        self.size = size

    def changer(self, injection: Injection) -> Callable[[np.ndarray], np.ndarray]:
        draw = array_stream(injection.random).random_sample

        def holed(ranges: np.ndarray) -> np.ndarray:
            lost = draw([ceil(side / self.size) for side in ranges.shape]) < injection.amount
            for axis, side in enumerate(ranges.shape):
                lost = lost.take(np.arange(side) // self.size, axis)
            return np.where(lost, np.float32(np.nan), ranges)

        return holed

    def describe(self) -> str:
        share = amount_text(self.amount)
        return f"has no return for a share of {share} of its rays, in patches {self.size} wide"


class Ghosts(_OnArray):
    """Dust or rain: a `share` of the rays come back early, from `between` two ranges in metres."""

    is_occasional = True

    def __init__(
        self, share: Amount, *, between: tuple[float, float] = (0.3, 3.0), name: str | None = None
    ) -> None:
        super().__init__(share, name)
        self.require_share()
        if not (np.shape(between) == (2,) and 0 < between[0] <= between[1] < inf):
            raise InputError("between= takes two ranges in metres, the nearer first", self.where)
        self.between = between

    def changer(self, injection: Injection) -> Callable[[np.ndarray], np.ndarray]:
        random = array_stream(injection.random)

        def haunted(ranges: np.ndarray) -> np.ndarray:
            chosen = np.flatnonzero(random.random_sample(ranges.size) < injection.amount)
            flat = ranges.flatten()
            flat[chosen] = np.fmin(flat[chosen], random.uniform(*self.between, len(chosen)))
            return flat.reshape(ranges.shape)

        return haunted

    def describe(self) -> str:
        share, (nearest, furthest) = amount_text(self.amount), self.between
        return (
            f"has false returns at {nearest:g} to {furthest:g} m on a share of {share} of its rays"
        )


class PixelNoise(_OnArray):
    """Gaussian noise on each colour of each pixel. `sigma` is a share of full brightness."""

    key, wanted = "colours", "a Camera's colours"

    def __init__(self, sigma: Amount, *, name: str = "noise") -> None:
        super().__init__(sigma, name)
        self.require_share()

    def changer(self, injection: Injection) -> Callable[[np.ndarray], np.ndarray]:
        def noisy(colours: np.ndarray) -> np.ndarray:
            levels = _normals(injection.random, colours.shape, colours.size) * (
                255 * injection.amount
            )
            levels += colours
            return _as_colours(levels)

        return noisy

    def describe(self) -> str:
        return f"has Gaussian noise of σ = {amount_text(self.amount)} of full brightness"


class Exposure(Burst):
    """Pictures are `gain` times as bright, in bursts as for `Dropout`: glare, or darkness."""

    def __init__(self, gain: float, *args: Any, **burst: Any) -> None:
        super().__init__(*args, **{"name": "glare" if gain > 1 else "dark", **burst})
        if not 0 <= gain < inf:
            raise InputError(f"a gain is a number from 0 up, not {gain!r}", self.where)
        self.levels = _as_colours(np.arange(256.0) * gain)
        self.effect = f"is {gain:g} times as bright"

    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
        self.require(isinstance(value, dict) and "colours" in value, PixelNoise.wanted, value)
        return {**value, "colours": self.levels.take(value["colours"])}


class Smudge(Fault):
    """Dirt hides a `share` of a camera's picture, in one place for the whole test.

    It is black in a colour picture, and NaN in a depth image.
    """

    is_occasional = True

    def __init__(self, share: Amount, *, name: str | None = None) -> None:
        super().__init__(share, name)
        self.require_share()

    def wrap(self, send: Send, injection: Injection) -> Send:
        side = sqrt(injection.amount)
        corner = [injection.random.uniform(0, 1 - side) for _ in range(2)]

        def smudged(reading: Plain) -> None:
            key = next(iter(injection.measured), "")
            self.require(
                key in ("colours", "ranges") and reading[key].ndim > 1, "a picture", reading
            )
            rows = reading[key].copy()
            spans = zip(corner, rows.shape, strict=False)
            hidden = tuple(slice(round(at * size), round((at + side) * size)) for at, size in spans)
            rows[hidden] = 0 if key == "colours" else np.nan
            send({**reading, key: rows})

        return smudged

    def describe(self) -> str:
        return f"has a share of {amount_text(self.amount)} of its picture hidden by dirt"


class Drift(Fault):
    """A bias that wanders, with a standard deviation of `sigma`, on each number or on `fields`.

    It forgets its value over about `seconds`. With the default it is drawn once for each test.
    """

    def __init__(
        self, sigma: Amount, *, seconds: float = inf, fields: Fields = (), name: str | None = None
    ) -> None:
        super().__init__(sigma, name, fields)
        if not seconds > 0:
            raise InputError(f"seconds= is above zero, not {seconds!r}", self.where)
        self.seconds = seconds

    def wrap(self, send: Send, injection: Injection) -> Send:
        stage, sigma, gauss = injection.stage, injection.amount, injection.random.gauss
        biases: list[float] = []
        then = stage.now

        def drifted(reading: Plain) -> None:
            """A first-order Gauss-Markov process, which has its full spread from the start."""
            nonlocal biases, then
            kept, then = exp((then - stage.now) / self.seconds), stage.now
            earlier, biases = biases, []

            def biased(numbers: Numbers) -> Numbers:
                if len(biases) < len(earlier):
                    biases.append(earlier[len(biases)] * kept + gauss(0, sigma * sqrt(1 - kept**2)))
                else:
                    biases.append(gauss(0, sigma))
                return numbers + biases[-1]

            send(self.alter(reading, biased, injection.measured))

        return drifted

    def describe(self) -> str:
        lasts = (
            "is drawn for each test" if self.seconds == inf else f"wanders over {self.seconds:g} s"
        )
        return f"has a bias of σ = {amount_text(self.amount)}{self._on_fields} that {lasts}"


class HeadingDrift(Fault):
    """An `Imu`'s orientation turns about the vertical at `rate` rad/s, which may be negative."""

    signed = True

    def __init__(self, rate: Amount, *, name: str = "heading_drift") -> None:
        super().__init__(rate, name)

    def wrap(self, send: Send, injection: Injection) -> Send:
        def drifted(reading: Plain) -> None:
            self.require(isinstance(reading, dict) and "orientation" in reading, "an Imu", reading)
            half = injection.amount * reading["header"]["stamp"] / 2
            true = Pose(0, 0, 0, *(reading["orientation"][key] for key in _TURN_KEYS))
            turned = Pose(qw=cos(half), qz=sin(half)) @ true
            send({**reading, "orientation": dict(zip(_TURN_KEYS, turned[3:], strict=True))})

        return drifted

    def describe(self) -> str:
        return f"has a heading that drifts by {amount_text(self.amount)} rad/s"


class Rounding(Fault):
    """Each number of a reading, or of its `fields`, is rounded to a multiple of `step`."""

    def __init__(self, step: Amount, *, fields: Fields = (), name: str | None = None) -> None:
        super().__init__(step, name, fields)

    def wrap(self, send: Send, injection: Injection) -> Send:
        def rounded(numbers: Numbers) -> Numbers:
            return np.rint(numbers / injection.amount) * injection.amount

        return lambda reading: send(self.alter(reading, rounded, injection.measured))

    def describe(self) -> str:
        return f"is rounded to steps of {amount_text(self.amount)}{self._on_fields}"


def _as_colours(levels: np.ndarray) -> np.ndarray:
    """It works in place, and so spoils `levels`."""
    return np.rint(levels.clip(0, 255, out=levels), out=levels).astype(np.uint8)
