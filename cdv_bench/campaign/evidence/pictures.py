"""One message of a camera or a lidar, made small enough for a page.

Where readings must be merged the nearest is kept, since that is the one a robot should stop for.
"""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from math import ceil, radians
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cdv_bench.core.bulk import bytes_of, pixels, points
from cdv_bench.core.channel import Plain

Numbers = NDArray[np.float32]
Span = tuple[float, float]

# Each of these makes a picture of some kilobytes, in which a forearm at 3 m still shows.
_DEPTH_SIDE, _COLOUR_SIDE, _MOST_BEAMS, _MOST_POINTS = 160, 320, 720, 2000
_SHADES = 64  # of depth: the eye tells no more apart, and noise compresses badly with more
_FINEST_CELL = radians(0.5)  # about the spacing of a lidar's beams
# From near to far. It darkens steadily, so it reads without colour vision too.
_RAMP = np.array([(245, 220, 60), (110, 200, 100), (35, 150, 145), (50, 90, 160), (75, 40, 135)])
# The readings of REP 117 that are no distance, in the order of their codes.
_NO_DISTANCE = {"too near": "#e8402a", "nothing in range": "#aab2bf", "no reading": "#e05fd0"}


class Picture(NamedTuple):
    """`content` is an image's address for `colour`, and otherwise metres: rows of depths, a scan's
    ranges between two `angles`, or a cloud's x, y and z. `note` is of the whole message."""

    kind: Literal["colour", "depth", "scan", "cloud", "none"]
    note: str
    content: Numbers | str = ""
    angles: Span = (0.0, 0.0)


def picture_of(message: Plain, message_type: str, is_optical: bool) -> Picture:
    """`is_optical` says that a cloud has z ahead and y down."""
    try:
        if message_type == "sensor_msgs/PointCloud2":
            return _cloud(message, is_optical)
        return _READERS[message_type](message)
    except Exception as error:  # any part may send anything, and looking must not end the test
        return Picture("none", f"It cannot be drawn ({type(error).__name__}: {error})"[:200])


def _scan(scan: Plain) -> Picture:
    ranges = np.array(scan["ranges"], np.float32)
    # The message's definition has a reader discard what lies outside its limits.
    ranges[np.isfinite(ranges) & (ranges < np.float32(scan.get("range_min", 0)))] = np.nan
    ranges[ranges == 0] = np.nan
    ranges[ranges > np.float32(scan.get("range_max") or np.inf)] = np.inf
    merged = ceil(len(ranges) / _MOST_BEAMS)
    kept = np.fmin.reduceat(ranges, np.arange(0, len(ranges), merged))
    step = float(scan["angle_increment"])
    first = float(scan.get("angle_min", 0)) + step * (merged - 1) / 2
    angles = first, first + step * merged * (len(kept) - 1)
    if not np.isfinite(angles).all():
        raise ValueError("its angles are not finite")
    return Picture("scan", _note(f"{len(ranges)} beams", ranges), kept, angles)


def _image(image: Plain) -> Picture:
    rows, encoding = pixels(image), image["encoding"]
    if encoding in ("32FC1", "16UC1"):
        return _depth(np.divide(rows, 1000 if encoding == "16UC1" else 1, dtype=np.float32))
    if encoding == "mono16":
        rows = rows >> 8
    elif rows.ndim == 3:
        rows = rows[..., 2::-1] if encoding.startswith("bgr") else rows[..., :3]
    return _colour(Image.fromarray(np.ascontiguousarray(rows, np.uint8)))


def _compressed(image: Plain) -> Picture:
    return _colour(Image.open(BytesIO(bytes_of(image).tobytes()), formats=("JPEG", "PNG")))


def _colour(image: Image.Image) -> Picture:
    note = f"{image.width} by {image.height} pixels"
    image = image.convert("RGB")
    image.thumbnail((_COLOUR_SIDE, _COLOUR_SIDE))
    # Plain colours are smaller as PNG, which is exact too. Noisy ones are not.
    return Picture("colour", note, min(_address(image, "png"), _address(image, "jpeg"), key=len))


def _depth(depths: Numbers) -> Picture:
    depths = np.where(np.isfinite(depths) & (depths <= 0), np.float32(np.nan), depths)
    note = _note(f"{depths.shape[1]} by {depths.shape[0]} pixels", depths)
    merged = ceil(max(depths.shape) / _DEPTH_SIDE)
    for axis, length in enumerate(depths.shape):
        depths = np.fmin.reduceat(depths, np.arange(0, length, merged), axis)
    return Picture("depth", note, depths)


def _cloud(cloud: Plain, is_optical: bool) -> Picture:
    records = points(cloud)
    x, y, z = (records[axis].astype(np.float32) for axis in "xyz")
    # Gazebo's clouds have x ahead even where their frame is called optical, and so points at z < 0.
    is_optical = is_optical and not (z[np.isfinite(z)] < 0).any()
    if is_optical and len(records) > 1:
        return _depth(z)
    places = np.stack((z, -x, -y) if is_optical else (x, y, z), axis=-1).reshape(-1, 3)
    ranges = np.linalg.norm(places, axis=1)
    ranges[~np.isfinite(ranges) | (ranges == 0)] = np.nan
    nearest_first = places[np.argsort(ranges)[: np.count_nonzero(ranges > 0)]]
    return Picture("cloud", _note(f"{len(places):,} points", ranges), _thinned(nearest_first))


def _thinned(places: Numbers) -> Numbers:
    """The first point in each direction, with directions just as coarse as they must be."""
    cell = _FINEST_CELL
    while len(places) > _MOST_POINTS:
        x, y, z = places.T
        around, up = np.arctan2(y, x) // cell, np.arctan2(z, np.hypot(x, y)) // cell
        places = places[np.sort(np.unique(around * 1000 + up, return_index=True)[1])]
        cell *= 1.4
    return places


_READERS = {
    "sensor_msgs/LaserScan": _scan,
    "sensor_msgs/Image": _image,
    "sensor_msgs/CompressedImage": _compressed,
}
DRAWN_TYPES = (*_READERS, "sensor_msgs/PointCloud2")


def _without_distance(ranges: Numbers) -> list[NDArray[np.bool_]]:
    return [np.isneginf(ranges), np.isposinf(ranges), np.isnan(ranges)]


def _note(size: str, ranges: Numbers) -> str:
    found = ranges[np.isfinite(ranges)]
    nearest = [f"nearest {found.min():.2f} m"] if found.size else []
    shares = [
        f"{'under 1%' if where.mean() < 0.01 else f'{where.mean():.0%}'} {name}"
        for name, where in zip(_NO_DISTANCE, _without_distance(ranges), strict=True)
        if where.any()
    ]
    return ", ".join([size, *nearest, *shares])


def depth_span(pictures: Sequence[Picture]) -> Span:
    """The least and the greatest depth, for one scale that serves all of these pictures."""
    rows = [np.ravel(picture.content) for picture in pictures if picture.kind == "depth"]
    depths = np.concatenate([np.empty(0), *rows])
    depths = depths[np.isfinite(depths)]
    near, far = (float(depths.min()), float(depths.max())) if depths.size else (1.0, 1.0)
    return near, max(far, 2 * near)  # or the noise on a flat wall would fill the scale


def legend(span: Span) -> dict[str, object]:
    """What the page needs to draw the scales. A depth's is logarithmic over the `span`."""
    return {"span": span, "ramp": _RAMP.tolist(), "marks": _NO_DISTANCE}


def encoded(picture: Picture, span: Span) -> dict[str, object]:
    """As the page takes it: an `image`, or else `numbers`, which are 16-bit centimetres.

    In a scan, -1, -2 and -3 stand for the legend's `marks`.
    """
    shown: dict[str, object] = {"kind": picture.kind, "note": picture.note}
    content = picture.content
    if isinstance(content, str):
        return shown | ({"image": content} if content else {})
    if picture.kind == "depth":
        return shown | {"image": _address(_shaded(content, span), "png")}
    centimetres = np.rint(content.clip(-327, 327) * 100)
    if picture.kind == "scan":
        centimetres = np.select(_without_distance(content), [-1, -2, -3], centimetres)
        shown["angles"] = picture.angles
    return shown | {"numbers": b64encode(centimetres.astype("<i2").tobytes()).decode()}


def _shaded(depths: Numbers, span: Span) -> Image.Image:
    shares = np.log(depths.clip(*span) / span[0]) / np.log(span[1] / span[0])
    marks = [_SHADES + code for code in range(len(_NO_DISTANCE))]
    codes = np.select(_without_distance(depths), marks, np.rint(shares * (_SHADES - 1)))
    steps = np.linspace(0, len(_RAMP) - 1, _SHADES)
    ramp = np.column_stack([np.interp(steps, range(len(_RAMP)), part) for part in _RAMP.T])
    image = Image.fromarray(codes.astype(np.uint8))
    marked = bytes.fromhex("".join(_NO_DISTANCE.values()).replace("#", ""))
    image.putpalette(ramp.round().astype(np.uint8).tobytes() + marked)
    return image


def _address(image: Image.Image, kind: str) -> str:
    image.save(file := BytesIO(), kind)
    return f"data:image/{kind};base64,{b64encode(file.getvalue()).decode()}"
