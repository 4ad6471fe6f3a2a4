"""Sensors that measure along rays: a range sensor with a cone, and a 3-D lidar."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil, degrees, inf, pi, radians, sin, tau
from typing import Literal, Unpack

import numpy as np

from cdv_bench.core.bulk import cloud_message
from cdv_bench.core.channel import Plain
from cdv_bench.core.trace import Floats
from cdv_bench.engines.rays import Rays
from cdv_bench.parts.sensing.mounted import Mounted, Mounting, are_numbers, names_of
from cdv_bench.parts.sensors import Publish
from cdv_bench.sim.stage import Stage

MAX_RAYS = 2**21  # a little over 1920 by 1080, which takes a second a reading
_RADIATION = ("ultrasound", "infrared")  # in the order of sensor_msgs/Range's constants
_INTENSITY = 100.0  # a white, matt surface, on Velodyne's scale
# The fields that Velodyne's, Ouster's and Gazebo's clouds share, padded to whole words.
_LIDAR_POINT = np.dtype(
    {
        "names": ["x", "y", "z", "intensity", "ring"],
        "formats": ["<f4", "<f4", "<f4", "<f4", "<u2"],
        "itemsize": 20,
    }
)


class Surfaces(Mounting, total=False):
    """The keywords of `Ranging`, but for its rate and ranges."""

    transparent: str | Sequence[str]
    absorbing: str | Sequence[str]
    max_incidence: float | None


class Ranging(Mounted):
    """A sensor whose rays meet collision shapes, its own robot's too, but not its housing.

    Rays pass through the links or models that are `transparent`. None comes back from those that
    are `absorbing`, or from a surface met at over `max_incidence` radians from square on.
    """

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        rate: float,
        range_min: float,
        range_max: float,
        transparent: str | Sequence[str] = (),
        absorbing: str | Sequence[str] = (),
        max_incidence: float | None = None,
        **options: Unpack[Mounting],
    ) -> None:
        super().__init__(channel, link, rate=rate, **options)
        is_angle = max_incidence is None or 0 < max_incidence <= pi / 2
        self.require(
            {
                "0 <= range_min <= range_max": 0 <= range_min <= range_max < inf and range_max,
                "a max_incidence in radians, up to π/2": is_angle,
            }
        )
        self.range_min, self.range_max, self.max_incidence = range_min, range_max, max_incidence
        self.transparent, self.absorbing = names_of(transparent), names_of(absorbing)
        unseen = [*self.transparent, *self.absorbing]
        unseen += [f"those met at over {degrees(max_incidence):.0f}°"] if max_incidence else []
        self.assume(
            f"sees collision shapes from {range_min:g} to {range_max:g} m, all at one instant. "
            f"Every surface returns its rays{' but ' * bool(unseen)}{', '.join(unseen)}."
        )

    def directions(self) -> Floats:
        """(rays, 3), in the frame of its `pose`. A range is in lengths of its own ray."""
        raise NotImplementedError

    def rays(self, stage: Stage) -> Rays:
        """What casts them in this world."""
        return stage.world.instrument(
            self,
            lambda geometry: Rays(
                geometry,
                self.link,
                self.pose,
                self.directions(),
                transparent=self.transparent,
                absorbing=self.absorbing,
                max_incidence=self.max_incidence,
                where=self.where,
            ),
        )


class RangeSensor(Ranging):
    """`sensor_msgs/Range`: the distance to the nearest thing in a cone along x.

    As in REP 117 it reads -inf within `range_min`, and inf if no echo comes from within
    `range_max`. If those two are equal it is a switch, and reads only the two infinities.

    Args:
        channel, link: Where it sends, and what it is fixed to.
        field_of_view: The cone's whole angle, in radians.
        resolution: The angle between its rays. Something thinner can lie between them.
        radiation: "ultrasound" or "infrared", which the message states.
        range_min, range_max: In metres.
        transparent, absorbing: Links or models that rays pass through, or never come back from.
        max_incidence: The angle from square on, in radians, beyond which a surface gives no echo.
        rate, faults: As for `Periodic`.
        pose, frame_id: Its x, y, z, roll, pitch and yaw on the link, and its messages' frame.
    """

    types = ("sensor_msgs/Range",)
    measured = ("range",)

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        field_of_view: float = radians(30),
        resolution: float = radians(1),
        radiation: Literal["ultrasound", "infrared"] = "ultrasound",
        range_min: float = 0.02,
        range_max: float = 4.0,
        rate: float = 20.0,
        **options: Unpack[Surfaces],
    ) -> None:
        super().__init__(
            channel, link, rate=rate, range_min=range_min, range_max=range_max, **options
        )
        is_coarse = resolution > 0 and (field_of_view / resolution) ** 2 <= MAX_RAYS
        self.require(
            {
                "a field_of_view in radians, up to π": 0 <= field_of_view <= pi,
                f"a resolution that gives at most {MAX_RAYS:,} rays": is_coarse,
                'a radiation of "ultrasound" or "infrared"': radiation in _RADIATION,
            }
        )
        self.field_of_view, self.resolution, self.radiation = field_of_view, resolution, radiation

    def directions(self) -> Floats:
        """The axis, and rings around it out to the cone's edge."""
        half, rays = self.field_of_view / 2, [np.array([[1.0, 0.0, 0.0]])]
        for off_axis in np.linspace(0, half, ceil(half / self.resolution) + 1)[1:]:
            # In fours, so that each ring has a ray straight up, down, left and right.
            count = 4 * ceil(tau * sin(off_axis) / self.resolution / 4)
            around, out = np.arange(count) * tau / count, sin(off_axis)
            forward = np.full(count, np.cos(off_axis))
            rays.append(np.column_stack([forward, out * np.cos(around), out * np.sin(around)]))
        return np.concatenate(rays)

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        echo = partial(self.rays(stage).shortest, self.range_min, self.range_max)
        declared = {
            "radiation_type": _RADIATION.index(self.radiation),
            "field_of_view": self.field_of_view,
            "min_range": self.range_min,
            "max_range": self.range_max,
        }
        return lambda: {"header": self.header(stage), **declared, "range": echo()}


class Lidar3d(Ranging):
    """`sensor_msgs/PointCloud2` of x, y, z, intensity and ring, with x ahead and z up.

    The cloud has a row for each ring, from the lowest. A beam with no return in range is NaN.
    Faults act on its `ranges`, which have a row for each beam, so `BadBeams` blinds a sector.

    Args:
        channel, link: Where it sends, and what it is fixed to.
        beams, angles: How many each ring has, and the first and last one's angles anticlockwise
            from x, in radians. By default they go all the way round from -π.
        rings, elevations: How many there are, and the lowest and highest one's angles.
        range_min, range_max: In metres.
        transparent, absorbing, max_incidence: As for `RangeSensor`.
        rate, faults: As for `Periodic`.
        pose, frame_id: Its x, y, z, roll, pitch and yaw on the link, and its messages' frame.
    """

    types = ("sensor_msgs/PointCloud2",)
    measured = ("ranges",)

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        beams: int = 360,
        angles: tuple[float, float] | None = None,
        rings: int = 16,
        elevations: tuple[float, float] = (radians(-15), radians(15)),
        range_min: float = 0.3,
        range_max: float = 100.0,
        rate: float = 10.0,
        **options: Unpack[Surfaces],
    ) -> None:
        super().__init__(
            channel, link, rate=rate, range_min=range_min, range_max=range_max, **options
        )
        self.require({f"beams and rings that make 1 to {MAX_RAYS:,} rays": is_grid(beams, rings)})
        angles = self.sweep(angles, beams)
        is_upright = (
            are_numbers(elevations, 2) and -pi / 2 <= elevations[0] <= elevations[1] <= pi / 2
        )
        self.require(
            {"two elevations in radians, the lower first, within π/2 of level": is_upright}
        )
        around, up = np.linspace(*angles, beams)[:, None], np.linspace(*elevations, rings)
        parts = np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)
        self._beams = np.stack(np.broadcast_arrays(*parts), axis=2)

    def directions(self) -> Floats:
        return self._beams.reshape(-1, 3)

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        cast = partial(self.rays(stage).cast, self.range_min, self.range_max)
        shape = self._beams.shape[:2]
        return lambda: {"header": self.header(stage), "ranges": cast().reshape(shape)}

    def publisher(self, stage: Stage) -> Publish:
        publish, cloud = super().publisher(stage), Cloud(self._beams.swapaxes(0, 1), _LIDAR_POINT)
        cloud.blank["intensity"] = _INTENSITY
        cloud.blank["ring"] = np.arange(len(cloud.blank))[:, None]
        return lambda scan, sender, age: publish(
            cloud.message(scan["header"], scan["ranges"].T), sender, age
        )


class Cloud:
    """Makes clouds of points of one `layout`, along `rays` of shape (height, width, 3).

    Every cloud starts as a copy of `blank`.
    """

    def __init__(self, rays: Floats, layout: np.dtype[np.void]) -> None:
        self._axes = np.ascontiguousarray(np.moveaxis(rays, 2, 0), np.float32)
        self.blank = np.zeros(rays.shape[:2], layout)

    def message(self, header: Plain, ranges: np.ndarray) -> Plain:
        """A range that is not above zero and finite makes a point of NaNs."""
        ranges = np.where((ranges > 0) & (ranges < inf), ranges, np.float32(np.nan))
        # Copied as bytes: NumPy would copy records field by field, and leave their padding unset.
        records = self.blank.view(np.uint8).copy().view(self.blank.dtype)
        for name, along in zip("xyz", self._axes, strict=True):
            np.multiply(along, ranges, out=records[name])
        return cloud_message(header, records)


def is_grid(across: int, down: int) -> bool:
    """Whether they are whole numbers of rays or pixels, and within the limit."""
    are_whole = isinstance(across, int) and isinstance(down, int)
    return are_whole and min(across, down) >= 1 and across * down <= MAX_RAYS
