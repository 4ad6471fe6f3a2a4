"""Finding the files that URDF, xacro and SDF name, with or without a ROS install."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import shipped
from cdv_bench.core.xml_file import read_xml

_URI = re.compile(r"(?:(package|model)://|\$\(find +)([^/)]+)\)?/*(.*)")


def locate(uri: str, where: Where, beside: str | Path | None = None) -> Path:
    """The file or folder meant by a path, or a file://, package:// or model:// address.

    It is looked for from the file `beside`, or else from the one that names it.
    """
    file = Path(beside or where.file)
    plain = uri.replace("\\", "/").removeprefix("file://")
    if named := _URI.fullmatch(plain):
        path = find_folder(named[2], file, where) / named[3]
    elif "://" in plain:
        raise InputError(f"{uri} is not a local file; download it and give its path", where)
    else:
        path = file.parent / plain
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
        raise InputError(f"{uri} does not exist (looked for {path})", where)
    return path


def find_folder(name: str, file: Path, where: Where) -> Path:
    """The folder of a ROS package or a Gazebo model, as seen from `file`."""
    for folder in _candidates(name, file.absolute()):
        if os.path.isdir(folder):  # noqa: PTH112
            return folder
    raise InputError(
        f"cannot find the package or model {name!r}. Source its workspace, or add the folder "
        "that holds it to GZ_SIM_RESOURCE_PATH",
        where,
    )


def _candidates(name: str, file: Path) -> Iterator[Path]:
    """Where ROS and Gazebo would look, then around the file, for a workspace that is not built."""
    yield from (prefix / "share" / name for prefix in _paths("AMENT_PREFIX_PATH"))
    yield from (folder / name for folder in _paths("GZ_SIM_RESOURCE_PATH", "ROS_PACKAGE_PATH"))
    yield from (package for package in _workspace(file) if _package_name(package) == name)
    yield from (folder / name for folder in file.parents[:3])
    yield file.parent.parent / "models" / name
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


def _package_name(folder: Path) -> str:
    with suppress(InputError):  # a neighbour's broken manifest is no fault of this model's
        return read_xml(folder / "package.xml").child("name").value()
    return ""


def _paths(*variables: str) -> list[Path]:
    listed = (os.environ.get(variable, "").split(os.pathsep) for variable in variables)
    return [Path(entry) for entries in listed for entry in entries if entry]
