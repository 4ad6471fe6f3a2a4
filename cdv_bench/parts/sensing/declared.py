"""The part that a <sensor> element of a URDF or SDF file describes. The defaults are SDF's."""

from collections.abc import Callable, Iterator, Mapping
from math import atan2, dist, pi, sqrt
from pathlib import Path
from typing import Any

import numpy as np

from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.core.xml_file import Node
from cdv_bench.generate.domains import Choice
from cdv_bench.parts.faults import Bias, Fault, Noise
from cdv_bench.parts.scan import LaserScan
from cdv_bench.parts.sensing.bumper import Bumper
from cdv_bench.parts.sensing.cameras import OPTICAL, Camera, DepthCamera
from cdv_bench.parts.sensing.faults import Drift, PixelNoise, Rounding
from cdv_bench.parts.sensing.imu import Imu
from cdv_bench.parts.sensing.ranging import Lidar3d, RangeSensor
from cdv_bench.parts.sensors import Periodic, Wrench
from cdv_bench.scene.declarations import Declaration
from cdv_bench.scene.model import Link
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import Scene, load_scene
from cdv_bench.scene.sdf_elements import flag

Options = dict[str, Any]

# The parts that each type of <sensor> can be. Gazebo Classic's names are among them.
_KINDS: dict[str, tuple[type[Periodic], ...]] = {
    **dict.fromkeys(("gpu_lidar", "lidar", "gpu_ray", "ray"), (LaserScan, Lidar3d, RangeSensor)),
    **dict.fromkeys(("rgbd_camera", "rgbd", "depth_camera", "depth"), (DepthCamera, Camera)),
    "camera": (Camera,),
    "imu": (Imu,),
    "sonar": (RangeSensor,),
    "contact": (Bumper,),
    "force_torque": (Wrench,),
}
_FORMATS = {
    **{"R8G8B8": "rgb8", "RGB_INT8": "rgb8", "B8G8R8": "bgr8", "BGR_INT8": "bgr8"},
    **{"L8": "mono8", "L_INT8": "mono8"},
}
# Where Gazebo's releases, and Gazebo Classic's ROS plugins, have the name of a sensor's frame.
_FRAME_NAMES = ("frame_id", "gz_frame_id", "ignition_frame_id", "plugin/frame_name")
_SAME_PLACE = 0.001  # m, and rad: files round a right angle to a few digits


def declared_sensor(
    channel: str,
    world: str | Path,
    name: str,
    *,
    kind: type[Periodic] | None = None,
    **options: Any,
) -> Periodic:
    """The part for a `<sensor>` in a URDF or SDF file, with its pose, rate, range and noise.

    Args:
        channel: Where it sends.
        world: The bench's world, relative to the file that calls this.
        name: The sensor's, or `model/name` or `model/link/name` if that is not enough.
        kind: The class, where there is a choice: `Camera` for an RGB-D camera's colour, or
            `Lidar3d` or `RangeSensor` for a lidar.
        options: Arguments of that class, which replace the file's. `faults` come after its noise.
    """
    scene = load_scene(Path(caller().file).parent / world)
    sensor = _find(scene, name)
    if not (kinds := kinds_of(sensor)):
        cause = f"is of type {sensor.kind!r}, and there are parts only for {', '.join(_KINDS)}"
        raise sensor.node.error(cause)
    if kind not in (None, *kinds):
        names = " or ".join(it.__name__ for it in kinds)
        raise InputError(f"kind= for the {sensor.kind} {name!r} is {names}", caller())
    build: Any = kind or kinds[0]
    written = _READERS[build](sensor, scene)
    if rate := _number(sensor.node, "update_rate"):
        written["rate"] = rate
    faults = [*written.get("faults", ()), *options.get("faults", ())]
    try:
        return build(channel, sensor.link, **written | options | {"faults": faults})
    except InputError as error:
        raise sensor.node.error(f"cannot be simulated: {error.cause}") from None


def kinds_of(sensor: Declaration) -> tuple[type[Periodic], ...]:
    """The parts that a sensor can be, the most natural first."""
    kinds = _KINDS.get(sensor.kind, ())
    has_rings = LaserScan in kinds and _sweep(sensor, "vertical")[0] > 1
    return (Lidar3d, LaserScan, RangeSensor) if has_rings else kinds


def types_of(kind: type[Periodic]) -> list[str]:
    """The types of <sensor> that can be a part of this class."""
    return [name for name, kinds in _KINDS.items() if kind in kinds]


def _find(scene: Scene, name: str) -> Declaration:
    sensors = {f"{it.link}/{it.name}": it for it in scene.declarations if it.tag == "sensor"}
    found = [
        whole
        for whole, it in sensors.items()
        if name in (whole, it.name, f"{whole.partition('/')[0]}/{it.name}")
    ]
    if len(found) > 1:
        raise InputError(f"the sensor {name!r} could be any of {', '.join(found)}", caller())
    if not found:
        known = sensors if "/" in name else {it.name for it in sensors.values()}
        raise unknown("sensor", name, known, caller())
    return sensors[found[0]]


def _number(node: Node, path: str, default: float = 0.0) -> float:
    return node.optional(path).number(default=default)


def _text(node: Node, *paths: str) -> str | None:
    """The first that is written."""
    return next(filter(None, (node.optional(path).value(default="") for path in paths)), None)


def _place(sensor: Declaration, turn: Pose = Pose()) -> Options:  # noqa: B008
    pose = sensor.pose @ turn
    return {"pose": (*pose[:3], *pose.rpy), "frame_id": _text(sensor.node, *_FRAME_NAMES)}


def _noise(node: Node, field: str) -> Iterator[Fault]:
    """The faults of a <noise>, in the order in which Gazebo applies them."""
    if _noise_type(node) == "none":
        return
    label = "" if field.startswith("range") else field.replace(".", "_") + "_"
    if sigma := _number(node, "stddev"):
        yield Noise(sigma, fields=field, name=f"{label}noise")
    if mean := _number(node, "mean"):
        yield Bias(mean, fields=field, name=f"{label}mean")
    if bias := _number(node, "bias_mean"):  # Gazebo draws its sign
        yield Bias(Choice([bias, -bias]), fields=field, name=f"{label}bias")
    if spread := _number(node, "bias_stddev"):
        yield Drift(spread, fields=field, name=f"{label}spread")
    density = _number(node, "dynamic_bias_stddev")
    if density > 0 and (seconds := _number(node, "dynamic_bias_correlation_time")) > 0:
        settled = density * sqrt(seconds / 2)
        yield Drift(settled, seconds=seconds, fields=field, name=f"{label}drift")
    if step := _number(node, "precision"):
        yield Rounding(step, fields=field, name=f"{label}precision")


def _noise_type(node: Node) -> str:
    """An IMU's noise has it as an attribute, and a lidar's or a camera's as an element."""
    kind = node.get("type") or _text(node, "type") or "gaussian"
    if kind not in (known := ("none", "gaussian", "gaussian_quantized")):
        raise unknown("type of noise", kind, known, node.where)
    return kind


def _axis_noise(node: Node, fields: Mapping[str, str]) -> list[Fault]:
    """`fields` has the message's field for each element that has an x, a y and a z."""
    return [
        fault
        for element, field in fields.items()
        for axis in "xyz"
        for fault in _noise(node.optional(f"{element}/{axis}/noise"), f"{field}.{axis}")
    ]


def _rays(sensor: Declaration) -> Node:
    return sensor.node.optional("lidar" if sensor.node.all("lidar") else "ray")


def _sweep(sensor: Declaration, way: str) -> tuple[int, tuple[float, float]]:
    node = _rays(sensor).optional(f"scan/{way}")
    count = _number(node, "samples", 640 if way == "horizontal" else 1)
    angles = _number(node, "min_angle"), _number(node, "max_angle")
    return round(count * (_number(node, "resolution") or 1)), angles


def _reach(sensor: Declaration, field: str) -> Options:
    rays = _rays(sensor)
    faults = list(_noise(rays.optional("noise"), field))
    if step := _number(rays, "range/resolution"):
        faults.append(Rounding(step, name="resolution"))
    limits = {"range_min": _number(rays, "range/min"), "range_max": _number(rays, "range/max")}
    return {**_place(sensor), **limits, "faults": faults}


def _laser_scan(sensor: Declaration, _: Scene) -> Options:
    beams, angles = _sweep(sensor, "horizontal")
    return {**_reach(sensor, "ranges"), "beams": beams, "angles": angles}


def _lidar(sensor: Declaration, scene: Scene) -> Options:
    rings, elevations = _sweep(sensor, "vertical")
    return {**_laser_scan(sensor, scene), "rings": rings, "elevations": elevations}


def _range(sensor: Declaration, _: Scene) -> Options:
    if sensor.kind != "sonar":
        sweeps = (_sweep(sensor, way)[1] for way in ("horizontal", "vertical"))
        is_light = _text(sensor.node, "plugin/radiation_type") == "infrared"
        return _reach(sensor, "range") | {
            "field_of_view": max(abs(last - first) for first, last in sweeps),
            "radiation": "infrared" if is_light else "ultrasound",
        }
    sonar = sensor.node.optional("sonar")
    if _text(sonar, "geometry") not in (None, "cone"):
        raise sonar.error("must have the geometry cone")
    nearest, furthest = _number(sonar, "min"), _number(sonar, "max", 1.0)
    # In Gazebo Classic, a sonar's cone points down its z axis.
    return _place(sensor, Pose.from_rpy((0, 0, 0), (0, pi / 2, 0))) | {
        "field_of_view": 2 * atan2(_number(sonar, "radius", 0.5), furthest),
        **{"range_min": nearest, "range_max": furthest},
    }


def _optics(sensor: Declaration, scene: Scene, clip: str) -> Options:
    camera = sensor.node.optional("camera")
    options = _place(sensor) | {
        "optical": False,  # whatever its link is called, a <sensor> looks along x
        "frame_id": _text(camera, "optical_frame_id") or _optical_link(sensor, scene),
        "width": round(_number(camera, "image/width", 320)),
        "height": round(_number(camera, "image/height", 240)),
        "field_of_view": _number(camera, "horizontal_fov", 1.047),
        "range_min": _number(camera, f"{clip}/near", _number(camera, "clip/near", 0.1)),
        "range_max": _number(camera, f"{clip}/far", _number(camera, "clip/far", 100.0)),
    }
    for lens in camera.all("lens/intrinsics"):
        usual = {"fx": 277.0, "fy": 277.0, "cx": 160.0, "cy": 120.0}
        options["intrinsics"] = [_number(lens, name, value) for name, value in usual.items()]
    return options


def _optical_link(sensor: Declaration, scene: Scene) -> str | None:
    """The link that is where the camera's optical frame is, so that /tf knows the frame."""

    def in_model(link: Link) -> Pose:
        return in_model(scene.links[link.parent]) @ link.pose if link.parent else link.pose

    own = scene.link(sensor.link or "")
    wanted = in_model(own) @ sensor.pose @ OPTICAL
    for link in scene.model_of(own).links:
        pose = in_model(link)
        is_parallel = np.allclose(pose.rotation, wanted.rotation, atol=2 * _SAME_PLACE)
        if is_parallel and dist(pose[:3], wanted[:3]) < _SAME_PLACE:
            return link.name.rpartition("/")[2]
    return None


def _depth_camera(sensor: Declaration, scene: Scene) -> Options:
    noise = _noise(sensor.node.optional("camera/noise"), "ranges")
    return _optics(sensor, scene, "depth_camera/clip") | {"faults": list(noise)}


def _camera(sensor: Declaration, scene: Scene) -> Options:
    options, noise = _optics(sensor, scene, "clip"), sensor.node.optional("camera/noise")
    written = sensor.node.optional("camera/image/format")
    form = written.value(default="R8G8B8")
    if sensor.kind == "camera" and form not in _FORMATS:
        raise unknown("image format", form, _FORMATS, written.where)
    sigma = _number(noise, "stddev") if _noise_type(noise) != "none" else 0.0
    return options | {
        "frame_id": options["frame_id"] or _text(sensor.node, *_FRAME_NAMES),
        "encoding": _FORMATS.get(form, "rgb8"),
        "faults": [PixelNoise(sigma)] if sigma else [],
    }


def _imu(sensor: Declaration, _: Scene) -> Options:
    imu = sensor.node.optional("imu")
    reference = imu.optional("orientation_reference_frame/localization")
    axes = reference.value(default="CUSTOM")
    if axes not in ("CUSTOM", "ENU"):
        raise reference.error(f"is {axes}, and ROS has only ENU")
    is_oriented = not _text(imu, "enable_orientation") or flag(imu.child("enable_orientation"))
    return _place(sensor) | {
        "orientation": ("world" if axes == "ENU" else "start") if is_oriented else None,
        "faults": _axis_noise(imu, {field: field for field in Imu.measured}),
    }


def _wrench(sensor: Declaration, _: Scene) -> Options:
    node = sensor.node.optional("force_torque")
    frame, direction = _text(node, "frame"), _text(node, "measure_direction")
    is_childs = frame in (None, "child") or (frame == "sensor" and sensor.pose == Pose())
    if not is_childs or direction == "parent_to_child":
        raise node.error("can be simulated only in the child's frame, and from child to parent")
    return {"faults": _axis_noise(node, {"force": "wrench.force", "torque": "wrench.torque"})}


_READERS: dict[type[Periodic], Callable[[Declaration, Scene], Options]] = {
    LaserScan: _laser_scan,
    Lidar3d: _lidar,
    RangeSensor: _range,
    DepthCamera: _depth_camera,
    Camera: _camera,
    Imu: _imu,
    Bumper: lambda sensor, scene: {},
    Wrench: _wrench,
}
