"""A Nav2 map's YAML file and image, read by the rules of nav2_map_server."""

import warnings
from math import isfinite
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from numpy.typing import NDArray

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.yaml_file import read_yaml
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.resources import locate

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 64_000_000  # 400 m square at 5 cm
MAX_SPAN = 1000.0  # m: farther from its corner, a wall's place in single precision is 0.1 mm out
_MAX_BYTES = 2**16  # of the YAML file, which has seven lines
_MODES = ("trinary", "scale", "raw")
_KEYS = ("image", "resolution", "origin", "negate", "occupied_thresh", "free_thresh")
_FLAGS = {"y": 1, "yes": 1, "true": 1, "on": 1, "n": 0, "no": 0, "false": 0, "off": 0}


class Occupancy(NamedTuple):
    """As in nav_msgs/OccupancyGrid: `cells[row, column]` is from 0 to 100, or -1 for unknown.

    Columns run along the x axis of `origin`, which is the first cell's corner, and rows along y."""

    cells: NDArray[np.int8]
    resolution: float
    origin: Pose
    image: Path


def read_occupancy(path: Path) -> Occupancy:
    """The map that a YAML file describes."""
    settings = _Settings(path)
    resolution, origin = settings.number("resolution"), settings.origin()
    image = locate(settings.text("image"), settings.where("image"))
    shades, is_opaque = _read_image(image, settings.where("image"))
    if not 0 < resolution * max(shades.shape) <= MAX_SPAN:
        cause = f"resolution must be above zero, and make the map at most {MAX_SPAN:g} m across"
        raise InputError(f"{cause}; it is in metres for each pixel", settings.where("resolution"))
    cells = _occupancy_of_shades(settings)[shades]
    if settings.mode() != "raw":
        cells[~is_opaque] = UNKNOWN
    return Occupancy(cells[::-1], resolution, origin, image)


class _Settings:
    """The YAML file's keys. The map server passes over any other, so this does too."""

    def __init__(self, path: Path) -> None:
        self._path, root = path, read_yaml(path, _MAX_BYTES)
        self._nodes: dict[str, yaml.Node] = {}
        for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
            if isinstance(key.value, str) and self._nodes.setdefault(key.value, value) is not value:
                raise InputError(
                    f"{key.value} is given twice", Where(path, key.start_mark.line + 1)
                )
        if missing := [key for key in _KEYS if key not in self._nodes]:
            raise InputError(f"is not a Nav2 map: it has no {', '.join(missing)}", Where(path))

    def where(self, key: str) -> Where:
        return Where(self._path, self._nodes[key].start_mark.line + 1)

    def text(self, key: str) -> str:
        if not isinstance(text := self._nodes[key].value, str) or not text:
            raise InputError(f"{key} needs one value", self.where(key))
        return text

    def number(self, key: str, text: str | None = None) -> float:
        text = self.text(key) if text is None else text
        try:
            if isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise InputError(f"{key} must be a number such as 0.05, not {text!r}", self.where(key))

    def origin(self) -> Pose:
        node = self._nodes["origin"]
        texts = [item.value for item in node.value] if isinstance(node, yaml.SequenceNode) else []
        if len(texts) != 3 or not all(isinstance(text, str) for text in texts):
            raise InputError("origin must be three numbers: [x, y, yaw]", self.where("origin"))
        x, y, yaw = (self.number("origin", text) for text in texts)
        return Pose.from_rpy((x, y, 0.0), (0.0, 0.0, yaw))

    def mode(self) -> str:
        mode = self.text("mode").lower() if "mode" in self._nodes else "trinary"
        if mode not in _MODES:
            raise unknown("mode", mode, _MODES, self.where("mode"))
        return mode

    def is_negated(self) -> bool:
        text = self.text("negate").lower()
        if text not in _FLAGS and not text.isdecimal():
            raise InputError(f"negate must be 0 or 1, not {text!r}", self.where("negate"))
        return bool(_FLAGS[text] if text in _FLAGS else int(text))

    def thresholds(self) -> tuple[float, float]:
        """One in per cent, or the two swapped, would leave a map with no walls."""
        free, occupied = self.number("free_thresh"), self.number("occupied_thresh")
        if not 0 <= free <= occupied <= 1:
            cause = "the thresholds must be in the order 0, free_thresh, occupied_thresh, 1"
            raise InputError(cause, self.where("occupied_thresh"))
        return free, occupied


def _occupancy_of_shades(settings: _Settings) -> NDArray[np.int8]:
    """The cell for each of the 256 greys. The map server works in single precision."""
    shades = np.arange(256)
    if settings.mode() == "raw":
        return np.where(shades <= OCCUPIED, shades, UNKNOWN).astype(np.int8)
    free, occupied = map(np.float32, settings.thresholds())
    lightness = shades.astype(np.float32) / np.float32(255)
    share = lightness if settings.is_negated() else 1 - lightness
    cells = np.full(256, UNKNOWN, dtype=np.int8)
    cells[share >= occupied] = OCCUPIED
    cells[share <= free] = FREE
    if settings.mode() == "scale":
        between = (share > free) & (share < occupied)
        cells[between] = np.floor((share[between] - free) / (occupied - free) * 100 + 0.5)
    return cells


def _read_image(path: Path, where: Where) -> tuple[NDArray[np.uint8], NDArray[np.bool_]]:
    """Each pixel's grey, and whether it is wholly opaque."""
    from PIL import Image

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
            if image.width * image.height > MAX_CELLS:
                raise ValueError(f"it has more than the limit of {MAX_CELLS:,} pixels")
            if image.mode.startswith("I"):  # 16 bits, which Pillow would clip and not scale
                shades = np.rint(np.asarray(image) / 257).astype(np.uint8)
                return shades, np.ones(shades.shape, dtype=bool)
            pixels = np.asarray(image.convert("RGBA").convert("LA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not a usable image: {error}", where) from None
    return pixels[..., 0], pixels[..., 1] == 255
