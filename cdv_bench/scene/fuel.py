"""Finding Fuel's models and their files in the cache that `gz fuel download` fills."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import shipped

_URL = re.compile(
    r"(?P<model>https?://(?P<host>[^/]+)/+(?:\d+\.\d+/+)?(?P<owner>[^/]+)/+models/+(?P<name>[^/]+)"
    r"(?:/+(?P<version>\d+|tip))?)(?:/+files/+(?P<file>.+?))?/*",
    re.IGNORECASE,
)
# Nearly every world includes these two, which are only a plane and a light.
_SHIPPED = {("openrobotics", "ground plane"): "ground_plane", ("openrobotics", "sun"): "sun"}
_HOST, _FORMER_HOST = "fuel.gazebosim.org", "fuel.ignitionrobotics.org"


def cached(uri: str, where: Where) -> Path:
    """The folder or file that a URL stands for. Nothing is ever downloaded."""
    if not (url := _URL.fullmatch(uri)):
        raise InputError(f"{uri} is not a local file; download it and give its path", where)
    host, owner, name = (unquote(url[part]).lower() for part in ("host", "owner", "name"))
    is_public = host in (_HOST, _FORMER_HOST)
    if is_public and (owner, name) in _SHIPPED and not url["file"]:
        return shipped("models") / _SHIPPED[owner, name]
    cache = Path(os.environ.get("GZ_FUEL_CACHE_PATH") or Path.home() / ".gz" / "fuel")
    for server in (host, _HOST) if is_public else (host,):
        if folder := _version(cache / server / owner / "models" / name, url["version"]):
            path = folder / unquote(url["file"] or "")
            if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
                return path
    command = f"gz fuel download -u {shlex.quote(url['model'])}"
    raise InputError(f"{uri} is not in Fuel's cache, {cache}. Get it with: {command}", where)


def _version(model: Path, wanted: str | None) -> Path | None:
    """With no number, the highest counts."""
    if wanted and wanted.isdecimal():
        return model / wanted
    names = os.listdir(model) if os.path.isdir(model) else []  # noqa: PTH112, PTH208
    versions = [name for name in names if name.isdecimal()]
    return model / max(versions, key=int) if versions else None
