"""Finding the files that URDF, xacro and SDF name, with or without a ROS install."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import shipped
from cdv_bench.core.xml_file import read_xml
from cdv_bench.scene.fuel import cached

_URI = re.compile(r"(?:(package|model)://|\$\(find +)([^/)]+)\)?/*(.*)")
_MODEL_PATHS = ("GZ_SIM_RESOURCE_PATH", "SDF_PATH", "GAZEBO_MODEL_PATH")


def locate(uri: str, where: Where, beside: str | Path | None = None) -> Path:
    """The file or folder meant by a path, or a file://, package://, model:// or Fuel address.

    It is looked for from the file `beside`, or else from the one that names it.
    """
    file = Path(beside or where.file)
    plain = uri.replace("\\", "/").removeprefix("file://")
    if named := _URI.fullmatch(plain):
        path = find_folder(named[2], file, where, named[3]) / named[3]
    elif "://" in plain:
        return cached(plain, where)
    else:
        places = [folder / plain for folder in (file.parent, *_paths(*_MODEL_PATHS))]
        path = next(filter(os.path.exists, places), places[0])
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise InputError(f"{uri} does not exist (looked for {path})", where)
    return path


def find_folder(name: str, file: Path, where: Where, holding: str | None = None) -> Path:
    """The folder of a ROS package or a Gazebo model, as seen from `file`.

    One that is `holding` a path, or a model if that is empty, goes before one that only has the
    name."""
    wanted = [holding] if holding else ["."] if holding is None else ["model.config", "model.sdf"]
    namesakes = []
    for folder in filter(os.path.isdir, _candidates(name, file.absolute())):
        if any(os.path.exists(folder / path) for path in wanted):  # noqa: PTH110
            return folder
        namesakes.append(folder)
    if namesakes:
        return namesakes[0]
    raise InputError(
        f"cannot find the package or model {name!r}. Source its workspace, or add the folder "
        "that holds it to GZ_SIM_RESOURCE_PATH",
        where,
    )


def _candidates(name: str, file: Path) -> Iterator[Path]:
    """Where ROS and Gazebo would look, then around the file, for a workspace that is not built."""
    if name == "cdv_bench":
        yield shipped(".")
    yield from (prefix / "share" / name for prefix in _paths("AMENT_PREFIX_PATH"))
    yield from (folder / name for folder in _paths(*_MODEL_PATHS, "ROS_PACKAGE_PATH"))
    yield from (own for own in _workspace(file) if _name_in(own / "package.xml") == name)
    yield from (folder / name for folder in file.parents[:3])
    yield file.parent.parent / "models" / name
    yield file.parent / "models" / name
    # In Fuel's cache, a model's own folder is named after its version.
    yield from (own for own in file.parents[:1] if _name_in(own / "model.config") == name)
    yield shipped("models") / name


def _workspace(file: Path) -> Iterator[Path]:
    """The package that holds a file, and those beside it or under the same `src`."""
    own = next((folder for folder in file.parents if (folder / "package.xml").is_file()), None)
    if own:
        yield own
        top = next((folder for folder in own.parents[:3] if folder.name == "src"), None)
        patterns = ("*", "*/*", "*/*/*") if top else ("*",)
        for pattern in patterns:
            manifests = (top or own.parent).glob(f"{pattern}/package.xml")
            yield from sorted(manifest.parent for manifest in manifests)


def _name_in(manifest: Path) -> str:
    with suppress(InputError):  # a neighbour's broken manifest is no fault of this model's
        return read_xml(manifest).child("name").value()
    return ""


def _paths(*variables: str) -> list[Path]:
    listed = (os.environ.get(variable, "").split(os.pathsep) for variable in variables)
    return [Path(entry) for entries in listed for entry in entries if entry]
