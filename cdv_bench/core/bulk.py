"""Images and clouds as plain messages. Their `data` is a flat NumPy array of bytes throughout."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import caller, unknown

Bytes = NDArray[np.uint8]

# Of sensor_msgs' image encodings: the type of a number, and how many of them a pixel has.
_ENCODINGS = {
    **{"rgb8": ("u1", 3), "bgr8": ("u1", 3), "rgba8": ("u1", 4), "bgra8": ("u1", 4)},
    **{"mono8": ("u1", 1), "mono16": ("u2", 1), "16UC1": ("u2", 1), "32FC1": ("f4", 1)},
}
_POINT_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
_POINT_CODES = {name: code for code, name in _POINT_TYPES.items()}


def pixels(image: Plain) -> NDArray[Any]:
    """A plain `sensor_msgs/Image` as rows of pixels, in its encoding's own units, with no copy.

    The shape is (height, width), or (height, width, colours).
    """
    if image["encoding"] not in _ENCODINGS:
        raise unknown("image encoding", image["encoding"], _ENCODINGS, caller())
    kind, colours = _ENCODINGS[image["encoding"]]
    number = np.dtype(_byte_order(image) + kind)
    shape = image["height"], image["width"], colours
    strides = image["step"], colours * number.itemsize, number.itemsize
    found: NDArray[Any] = np.ndarray(shape, number, bytes_of(image), strides=strides)
    return found if colours > 1 else found[..., 0]


def points(cloud: Plain) -> NDArray[np.void]:
    """A plain `sensor_msgs/PointCloud2` as (height, width) records, with no copy.

    `points(cloud)["x"]` is every x, in metres.
    """
    fields, order = cloud["fields"], _byte_order(cloud)
    layout: Any = {
        "names": [field["name"] for field in fields],
        "formats": [
            (order + _POINT_TYPES[field["datatype"]], field["count"] if field["count"] > 1 else ())
            for field in fields
        ],
        "offsets": [field["offset"] for field in fields],
        "itemsize": cloud["point_step"],
    }
    shape, strides = (cloud["height"], cloud["width"]), (cloud["row_step"], cloud["point_step"])
    return np.ndarray(shape, np.dtype(layout), bytes_of(cloud), strides=strides)


def image_message(header: Plain, rows: NDArray[Any], encoding: str) -> Plain:
    """It shares its bytes with `rows` where it can."""
    height, width = rows.shape[:2]
    size = {"height": height, "width": width, "step": rows.nbytes // height, "is_bigendian": 0}
    return {"header": header, **size, "encoding": encoding, "data": _sealed(rows)}


def cloud_message(header: Plain, records: NDArray[np.void]) -> Plain:
    """An organised cloud of (height, width) `records`, in which a point may be NaN."""
    height, width = records.shape
    fields = [
        {"name": name, "offset": offset, "datatype": _POINT_CODES[kind.str[1:]], "count": 1}
        for name, (kind, offset, *_) in dict(records.dtype.fields or {}).items()
    ]
    return {
        "header": header,
        **{"height": height, "width": width, "fields": fields, "is_bigendian": False},
        **{"point_step": records.itemsize, "row_step": records.itemsize * width},
        **{"data": _sealed(records), "is_dense": False},
    }


def bytes_of(message: Plain) -> Bytes:
    """The `data` of a message, or that field given alone, whichever way it was written."""
    data = message.get("data", b"") if isinstance(message, dict) else message
    if isinstance(data, np.ndarray):
        return data.ravel().view(np.uint8)
    return np.frombuffer(bytes(data), np.uint8)


def checksum(message: Plain, so_far: int = 0) -> int:
    """A CRC, because a hash would cost a fifth as much as drawing the picture."""
    return zlib.crc32(bytes_of(message).data, so_far)


def without_bulk(message: Plain) -> Plain:
    """What a trace keeps of a message: its checksum in place of its `data`."""
    summary = f"{len(bytes_of(message))} bytes, CRC-32 {checksum(message):08x}"
    return {**message, "data": summary} if isinstance(message, dict) else summary


def _sealed(numbers: NDArray[Any]) -> Bytes:
    """Every subscriber gets the same array, so none may change it."""
    data = bytes_of(numbers)
    data.flags.writeable = False
    return data


def _byte_order(message: Plain) -> str:
    return ">" if message.get("is_bigendian") else "<"
