"""`cdv-bench init`: writes a bench that runs at once, around a robot and a node if given."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import read_text
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scaffold.survey import survey
from cdv_bench.scaffold.wiring import Wiring, quoted
from cdv_bench.scene.model import Model
from cdv_bench.scene.sdf import read_model

_TEMPLATES = Path(__file__).with_name("templates")
_SAMPLE = "arm.urdf"
_WIDTH = 99  # as ament_flake8 has it
_ARGUMENT = re.compile(r"""<xacro:arg\s[^>]*?name\s*=\s*["']([^"']+)|\barg[\s("']+([\w.-]+)""")
_UP_TO_A_COMMA = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^",])+,?')


class Started(NamedTuple):
    """`loose` is what the user has still to connect."""

    files: list[Path]
    loose: list[str]


def start(folder: Path, urdf: Path | None, node: str | None, assignments: Iterable[str]) -> Started:
    """Nothing is written unless everything can be, and no file is ever replaced."""
    names, arguments = _file_names(folder, urdf, node), dict(map(_argument, assignments))
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(f"already has {', '.join(taken)}; choose another folder", Where(folder))
    robot = _robot(urdf or _TEMPLATES / f"{_SAMPLE}.jinja", arguments)
    target = node and _target(node)
    wiring = Wiring(robot, survey(target) if target else None)
    facts = {
        "name": _package_name(folder),
        "robot": robot,
        "wiring": wiring,
        "arguments": arguments,
        "urdf": _relative(urdf, folder) if urdf else _SAMPLE,
        "node": target and _relative_target(target, folder),
    }
    texts = {folder / name: _template(name).render(facts) for name in names}
    texts[folder / "bench.py"] = "".join(map(_wrapped, texts[folder / "bench.py"].splitlines()))
    _write(texts)
    return Started(list(texts), wiring.loose)


def _robot(urdf: Path, arguments: dict[str, str]) -> Robot:
    if urdf.is_dir():
        raise InputError("is a folder; give the robot's URDF or xacro file", Where(urdf))
    try:
        robot = Robot(read_model(urdf, "robot", arguments))
    except InputError as error:
        if wanted := re.search(r"Undefined substitution argument ([\w-]+)", error.cause):
            raise InputError(
                f"needs a xacro argument: --arg {wanted[1]}=VALUE", error.where
            ) from None
        raise
    if not robot.joints:
        raise InputError("has no joint that moves", Where(urdf))
    _check_arguments(arguments, robot.model)
    return robot


def _check_arguments(names: Iterable[str], model: Model) -> None:
    """xacro passes over an argument that it does not know, and builds the default robot."""
    texts = "".join(map(read_text, model.includes))
    known = {"".join(found) for found in _ARGUMENT.findall(texts)}
    for name in names:
        if name not in known:
            raise unknown("xacro argument", name, known, Where("--arg"))


def _argument(text: str) -> tuple[str, str]:
    """`name=value`, or `name:=value` as xacro's own command takes it."""
    name, equals, value = text.partition("=")
    if not (equals and name.strip(": ")):
        raise InputError(f"--arg takes NAME=VALUE, not {text!r}")
    return name.strip(": "), value.strip()


def _file_names(folder: Path, urdf: Path | None, node: str | None) -> list[str]:
    """Inside a ROS package the bench belongs to that one; anywhere else it becomes its own."""
    whole = folder.resolve()
    in_package = any((parent / "package.xml").is_file() for parent in (whole, *whole.parents))
    wanted = {
        "bench.py": True,
        "world.sdf": True,
        _SAMPLE: urdf is None,
        "controller.py": node is None,
        "test_campaign.py": True,
        "package.xml": not in_package,
        "setup.py": not in_package,
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]


def _package_name(folder: Path) -> str:
    """As ROS requires: lower case letters, digits and underscores, starting with a letter."""
    plain = normalize("NFKD", folder.resolve().name).encode("ascii", "ignore").decode()
    name = re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")
    return name if re.match("[a-z].", name) else f"bench_{name}".rstrip("_")


def _target(node: str) -> str:
    """With `main` as the default name, and a file's whole path."""
    place, _, name = node.rpartition(":") if ":" in node else (node, "", "main")
    return f"{Path(place).resolve() if place.endswith('.py') else place}:{name}"


def _relative_target(target: str, folder: Path) -> str:
    place, _, name = target.rpartition(":")
    return f"{_relative(Path(place), folder) if place.endswith('.py') else place}:{name}"


def _relative(file: Path, folder: Path) -> str:
    return os.path.relpath(file.resolve(), folder.resolve())


def _template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=not name.endswith(".py"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = quoted
    return environment.get_template(f"{name}.jinja")


def _wrapped(line: str) -> str:
    """A long line of Python, broken after its commas and aligned with its first bracket."""
    bracket = re.search(r"[(\[]", line)
    if len(line) <= _WIDTH or not bracket or line.lstrip().startswith("#"):
        return f"{line}\n"
    lines = [""]
    for piece in _UP_TO_A_COMMA.findall(line):
        if lines[-1] and len(lines[-1] + piece) > _WIDTH:
            lines.append(" " * bracket.end() + piece.lstrip())
        else:
            lines[-1] += piece
    return "\n".join(lines) + "\n"


def _write(texts: Mapping[Path, str]) -> None:
    for path, text in texts.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"cannot be written: {error.strerror}", Where(path)) from None
