"""Pinhole cameras, of depth (REP 118) and of colour, in optical frames (REP 103)."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from math import inf, pi, radians, tan
from typing import Literal, Unpack

import numpy as np

from cdv_bench.core.bulk import image_message
from cdv_bench.core.channel import Plain
from cdv_bench.core.trace import Floats
from cdv_bench.engines.renderer import Pinhole, Renderer
from cdv_bench.parts.sensing.mounted import Mounted, Mounting, are_numbers
from cdv_bench.parts.sensing.ranging import MAX_RAYS, Cloud, Ranging, Surfaces, is_grid
from cdv_bench.parts.sensors import Publish
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.stage import Stage

IMAGE, CLOUD, INFO = "sensor_msgs/Image", "sensor_msgs/PointCloud2", "sensor_msgs/CameraInfo"
# From a frame with x ahead and z up, to one with z ahead and y down.
OPTICAL = Pose(qw=0.5, qx=-0.5, qy=0.5, qz=-0.5)
# As depth_image_proc and PCL lay a point out.
_POINT = np.dtype({"names": ["x", "y", "z"], "formats": ["<f4"] * 3, "itemsize": 16})
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601, as in OpenCV
_COLOURS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "rgb8": lambda colours: colours,
    "bgr8": lambda colours: colours[..., ::-1],
    "mono8": lambda colours: np.rint((colours * _LUMA).sum(axis=2)).astype(np.uint8),
}

Maker = Callable[[Plain], Plain]


class _Optics(Mounted):
    """What both cameras have: a pinhole, an optical frame, and several channels for one picture."""

    def set_optics(
        self,
        size: tuple[int, int],
        field_of_view: float,
        intrinsics: Sequence[float] | None,
        optical: bool | None,
        frame_id: str | None,
    ) -> None:
        """From here on `pose` is that of the optical frame."""
        are_intrinsics = intrinsics is None or (
            are_numbers(intrinsics, 4) and min(intrinsics[:2]) > 0
        )
        self.require(
            {
                f"a width and a height that make 1 to {MAX_RAYS:,} pixels": is_grid(*size),
                "a field_of_view in radians, under π": 0 < field_of_view < pi,
                "intrinsics of fx, fy, cx and cy, in pixels": are_intrinsics,
            }
        )
        focal, (width, height) = size[0] / 2 / tan(field_of_view / 2), size
        centred = focal, focal, (width - 1) / 2, (height - 1) / 2
        self.pinhole = Pinhole(width, height, *map(float, intrinsics or centred))
        if not ("optical" in self.link.rpartition("/")[2].lower() if optical is None else optical):
            self.pose @= OPTICAL
            self.frame_id = frame_id or optical_name(self.link)

    def fan_out(
        self,
        stage: Stage,
        outputs: Mapping[str | None, Collection[str]],
        makers: Mapping[str, Maker],
    ) -> Publish:
        """Sends each channel the message that its type's maker makes of a picture."""
        makers = {**makers, INFO: partial(_with_header, self._calibration())}
        outlets = [
            (self.outlet(stage, name, types), makers[stage.bus[name].channel.short_type])
            for name, types in outputs.items()
            if name
        ]

        def publish(picture: Plain, sender: str, age: int) -> None:
            for outlet, make in outlets:
                outlet(make(picture), sender, age)

        return publish

    def _calibration(self) -> Plain:
        width, height, fx, fy, cx, cy = self.pinhole
        return {
            **{"height": height, "width": width, "distortion_model": "plumb_bob", "d": [0.0] * 5},
            "k": [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
            "r": np.eye(3).ravel().tolist(),
            "p": [fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
        }


class DepthCamera(Ranging, _Optics):
    """A depth image of the collision shapes, and with it a point cloud and its calibration.

    A depth is along the optical axis. In `32FC1` it is in metres, with -inf for too near, inf for
    too far and NaN for no return. In `16UC1` it is in millimetres, and all three are 0. The cloud
    has a point for each pixel, in the optical frame, which is NaN where there is no depth. Faults
    act on the depths, as `ranges`, so the image and the cloud agree.

    Args:
        channel: A channel of `sensor_msgs/Image`, or of `sensor_msgs/PointCloud2`.
        link: What it is fixed to. It looks along x, with z up.
        points, info: Further channels, for the cloud and for `sensor_msgs/CameraInfo`.
        width, height: In pixels.
        field_of_view: Across, in radians.
        intrinsics: fx, fy, cx and cy in pixels, in place of the field of view.
        encoding: "32FC1" or "16UC1".
        optical: Whether it looks along z instead, with y down. By default it does if the link has
            "optical" in its name.
        range_min, range_max: The depths that it sees, in metres.
        transparent, absorbing, max_incidence: As for `RangeSensor`.
        rate, faults: As for `Periodic`.
        pose: Its x, y, z, roll, pitch and yaw on the link.
        frame_id: The optical frame's name. For `camera_link` it is `camera_optical_frame`.
    """

    measured = ("ranges",)

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        points: str | None = None,
        info: str | None = None,
        width: int = 160,
        height: int = 120,
        field_of_view: float = radians(87),
        intrinsics: Sequence[float] | None = None,
        encoding: Literal["32FC1", "16UC1"] = "32FC1",
        optical: bool | None = None,
        range_min: float = 0.3,
        range_max: float = 10.0,
        rate: float = 15.0,
        **options: Unpack[Surfaces],
    ) -> None:
        super().__init__(
            channel, link, rate=rate, range_min=range_min, range_max=range_max, **options
        )
        self.set_optics(
            (width, height), field_of_view, intrinsics, optical, options.get("frame_id")
        )
        self.require({'an encoding of "32FC1" or "16UC1"': encoding in ("32FC1", "16UC1")})
        self.encoding, self.points, self.info = encoding, points, info
        self.channels = [name for name in (channel, points, info) if name]

    def directions(self) -> Floats:
        return self.pinhole.rays().reshape(-1, 3)

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        cast = partial(self.rays(stage).cast, self.range_min, self.range_max)
        shape = self.pinhole.height, self.pinhole.width
        return lambda: {"header": self.header(stage), "ranges": cast().reshape(shape)}

    def publisher(self, stage: Stage) -> Publish:
        cloud = stage.world.instrument((self, CLOUD), lambda _: Cloud(self.pinhole.rays(), _POINT))
        makers: dict[str, Maker] = {
            IMAGE: self._image,
            CLOUD: lambda picture: cloud.message(picture["header"], picture["ranges"]),
        }
        outputs = {self.info: [INFO], self.channel: [IMAGE, CLOUD], self.points: [CLOUD]}
        return self.fan_out(stage, outputs, makers)

    def _image(self, picture: Plain) -> Plain:
        depths = picture["ranges"].astype("<f4", copy=False)  # a fault may have widened them
        if self.encoding == "16UC1":
            whole = np.rint(depths * 1000)
            depths = np.where((whole > 0) & (whole < 2**16), whole, 0).astype("<u2")
        return image_message(picture["header"], depths, self.encoding)


class Camera(_Optics):
    """A colour `sensor_msgs/Image` of the visuals, in their plain colours. It needs OpenGL.

    Args:
        channel, link: Where it sends, and what it is fixed to. It looks along x, with z up.
        encoding: "rgb8", "bgr8" or "mono8".
        range_min, range_max: The depths between which things are drawn, in metres.
        info, width, height, field_of_view, intrinsics, optical: As for `DepthCamera`.
        rate, faults, pose, frame_id: As for `DepthCamera`. Faults act on its `colours`.
    """

    measured = ("colours",)
    sees_visuals = True

    def __init__(
        self,
        channel: str,
        link: str,
        *,
        info: str | None = None,
        width: int = 320,
        height: int = 240,
        field_of_view: float = radians(69),
        intrinsics: Sequence[float] | None = None,
        encoding: Literal["rgb8", "bgr8", "mono8"] = "rgb8",
        optical: bool | None = None,
        range_min: float = 0.05,
        range_max: float = 100.0,
        rate: float = 15.0,
        **options: Unpack[Mounting],
    ) -> None:
        super().__init__(channel, link, rate=rate, **options)
        self.set_optics(
            (width, height), field_of_view, intrinsics, optical, options.get("frame_id")
        )
        self.require(
            {
                'an encoding of "rgb8", "bgr8" or "mono8"': encoding in _COLOURS,
                "0 < range_min < range_max": 0 < range_min < range_max < inf,
            }
        )
        self.encoding, self.info, self.depths = encoding, info, (range_min, range_max)
        self.channels = [name for name in (channel, info) if name]
        self.assume(
            "draws visuals in plain colours under fixed lights, with no textures, shadows, blur or "
            "distortion. It says little of how a trained detector would fare."
        )

    def renderer(self, stage: Stage) -> Renderer:
        """What draws its pictures in this world."""
        view = self.link, self.pose, self.pinhole, self.depths, self.where
        return stage.world.instrument(self, lambda geometry: Renderer(geometry, *view))

    def measurer(self, stage: Stage) -> Callable[[], Plain]:
        picture = self.renderer(stage).picture
        return lambda: {"header": self.header(stage), "colours": picture()}

    def publisher(self, stage: Stage) -> Publish:
        return self.fan_out(stage, {self.info: [INFO], self.channel: [IMAGE]}, {IMAGE: self._image})

    def _image(self, picture: Plain) -> Plain:
        rows = _COLOURS[self.encoding](picture["colours"])
        return image_message(picture["header"], rows, self.encoding)


def optical_name(link: str) -> str:
    """The usual name of the optical frame that goes with a camera's link."""
    return link.rpartition("/")[2].removesuffix("_link").removesuffix("_frame") + "_optical_frame"


def _with_header(message: Plain, picture: Plain) -> Plain:
    return {"header": picture["header"], **message}
