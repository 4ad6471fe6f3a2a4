"""The `<noise>` of a sensor that Gazebo runs, drawn here so that it repeats."""

from collections.abc import Callable

import numpy as np

from cdv_bench.core.bulk import bytes_of, pixels, points
from cdv_bench.core.channel import Plain
from cdv_bench.core.trace import Floats
from cdv_bench.core.xml_file import Node

Random = np.random.RandomState  # whose stream is the same in every release of NumPy
# For each ROS type, its vectors, and the elements that give their noise axis by axis.
_WRENCH = {"force": "force_torque/force", "torque": "force_torque/torque"}
_VECTORS = {
    "Imu": {name: f"imu/{name}" for name in ("angular_velocity", "linear_acceleration")},
    "Wrench": _WRENCH,
    "WrenchStamped": _WRENCH,
    "MagneticField": {"magnetic_field": "magnetometer"},
}


class _Gaussian:
    """As in Gazebo, the bias is drawn once, and has either sign."""

    def __init__(self, node: Node, random: Random) -> None:
        mean, self.sigma, bias, spread, self._precision = (
            node.optional(name).number(None, 0.0)
            for name in ("mean", "stddev", "bias_mean", "bias_stddev", "precision")
        )
        self._mean = mean + (bias + spread * random.normal()) * random.choice((-1, 1))
        self._random = random

    def __call__(self, numbers: Floats) -> Floats:
        noisy = numbers + self._mean + self.sigma * self._random.normal(size=np.shape(numbers))
        return np.round(noisy / self._precision) * self._precision if self._precision else noisy


def stated_noise(sensor: Node, kind: str, random: Random) -> Callable[[Plain], None] | None:
    """What adds a sensor's noise to a plain message, in place. `kind` is as in `LaserScan`."""

    def noise_in(*paths: str) -> _Gaussian | None:
        for node in (node for path in paths for node in sensor.all(f"{path}/noise")):
            if node.value("type", node.optional("type").value(None, "none")) != "none":
                return _Gaussian(node, random)
        return None

    if kind in _VECTORS:
        axes = [
            (field, axis, noise)
            for field, path in _VECTORS[kind].items()
            for axis in "xyz"
            if (noise := noise_in(f"{path}/{axis}"))
        ]
        return (lambda message: _on_vectors(message, axes)) if axes else None
    if kind in _ARRAYS and (whole := noise_in("lidar", "ray", "camera", "air_pressure/pressure")):
        return lambda message: _ARRAYS[kind](message, whole)
    return None


def _on_vectors(message: Plain, axes: list[tuple[str, str, _Gaussian]]) -> None:
    for field, axis, noise in axes:
        vector = message.get("wrench", message)[field]
        vector[axis] = float(noise(vector[axis]))
        if "orientation" in message:  # an IMU states its variances
            variances = message.setdefault(f"{field}_covariance", [0.0] * 9)
            variances[4 * "xyz".index(axis)] = noise.sigma**2


def _on_scan(scan: Plain, noise: _Gaussian) -> None:
    ranges = scan["ranges"]
    noisy = noise(ranges).clip(scan["range_min"], scan["range_max"])
    scan["ranges"] = np.where(np.isfinite(ranges), noisy, ranges).astype(np.float32)


def _on_image(image: Plain, noise: _Gaussian) -> None:
    """A colour's noise is a share of its full scale, and a depth's is in metres."""
    image["data"] = bytes_of(image).copy()
    values = pixels(image)
    if values.dtype.kind == "f":
        values[:] = noise(values)
    else:
        full = np.iinfo(values.dtype).max
        values[:] = np.rint(noise(values / full).clip(0, 1) * full)


def _on_cloud(cloud: Plain, noise: _Gaussian) -> None:
    """Each point moves along its ray."""
    cloud["data"] = bytes_of(cloud).copy()
    records = points(cloud)
    ranges = np.sqrt(sum(records[axis].astype(float) ** 2 for axis in "xyz"))
    with np.errstate(invalid="ignore", divide="ignore"):
        stretch = np.nan_to_num(noise(ranges) / ranges, nan=1.0, posinf=1.0, neginf=1.0)
    for axis in "xyz":
        records[axis] *= stretch


def _on_pressure(air: Plain, noise: _Gaussian) -> None:
    air.update(fluid_pressure=float(noise(air["fluid_pressure"])), variance=noise.sigma**2)


_ARRAYS = {
    **{"LaserScan": _on_scan, "Image": _on_image},
    **{"PointCloud2": _on_cloud, "FluidPressure": _on_pressure},
}
