"""`cdv-bench init`: writes a bench that runs at once, around a robot and a node if given."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unicodedata import normalize

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.files import read_text, shipped
from cdv_bench.ros.parameter_file import variables_in
from cdv_bench.scaffold.controllers import Controllers, read_controllers
from cdv_bench.scaffold.program import Program, relative
from cdv_bench.scaffold.python_source import literal
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scaffold.site import Scenery, Site, read_scenery, site_in
from cdv_bench.scaffold.survey import SECONDS, Survey, survey
from cdv_bench.scaffold.wiring import Wiring, starter
from cdv_bench.scene.model import Model
from cdv_bench.scene.sdf import read_model

_TEMPLATES = Path(__file__).with_name("templates")
_SAMPLE = "arm.urdf"
_DRAFTS = 4  # one each to find the node, activate it, serve it, and see that nothing is new
_WIDTH = 99  # as ament_flake8 has it
_ARGUMENT = re.compile(r"""<xacro:arg\s[^>]*?name\s*=\s*["']([^"']+)|\barg[\s("']+([\w.-]+)""")
_UP_TO_A_COMMA = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^",])+,?')


class Started(NamedTuple):
    """`loose` is what the user has still to connect."""

    files: list[Path]
    loose: list[str]


def start(
    folder: Path,
    urdf: Path | None,
    node: str | None,
    assignments: Iterable[str],
    *,
    world: Path | None = None,
    controllers: Path | None = None,
    parameter_files: Sequence[Path] = (),
    command: str | None = None,
) -> Started:
    """Nothing is written unless everything can be, and no file is ever replaced."""
    arguments = dict(map(_argument, assignments))
    program = _program(node, command, parameter_files)
    names = _file_names(folder, not (urdf or world), not program)
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise InputError(f"already has {', '.join(taken)}; choose another folder", Where(folder))
    scenery = read_scenery(world) if world else None
    robot, urdf = _chosen_robot(urdf, arguments, scenery)
    xacros = _xacro_arguments(robot.model) if urdf else set()
    known = xacros | (variables_in(controllers) if controllers else set())
    for name in sorted(set(arguments) - known):  # xacro would build the default robot in silence
        raise unknown("xacro argument", name, known, Where("--arg"))
    servos = read_controllers(controllers, robot, arguments) if controllers else Controllers()
    cell = _Cell(robot, urdf, {k: v for k, v in arguments.items() if k in xacros}, scenery, program)
    site = site_in(scenery, robot) if scenery else Site()
    cell, found = _surveyed(cell, servos) if program else (cell, starter(robot))
    wiring = Wiring(robot, found, servos)
    texts = cell.texts(folder, names, wiring, site)
    _write(texts)
    return Started(list(texts), wiring.loose)


class _Cell(NamedTuple):
    """`urdf` is None for the sample arm, and for a robot that is in the user's world already."""

    robot: Robot
    urdf: Path | None
    arguments: dict[str, str]
    scenery: Scenery | None
    program: Program | None

    @property
    def is_in_world(self) -> bool:
        """Whether the robot is one of the models of the user's world."""
        return self.scenery is not None and self.scenery.robot is self.robot.model

    def texts(
        self, folder: Path, names: Iterable[str], wiring: Wiring, site: Site, is_draft: bool = False
    ) -> dict[Path, str]:
        scenery = self.scenery
        facts = {
            "name": _package_name(folder),
            "robot": self.robot,
            "wiring": wiring,
            "arguments": self.arguments,
            "urdf": not self.is_in_world and (_uri(self.urdf, folder) if self.urdf else _SAMPLE),
            "scenery": scenery,
            "world": scenery and _uri(scenery.file, folder),
            "site": site,
            "controller": self.program and self.program.declaration(None if is_draft else folder),
            "draft": is_draft and SECONDS,
            "may_type": is_draft and self.program and not self.program.words,
        }
        texts = {folder / name: _template(name).render(facts) for name in names}
        lines = texts[folder / "bench.py"].splitlines()
        return texts | {folder / "bench.py": "".join(map(_wrapped, lines))}


def _uri(file: Path, folder: Path) -> str:
    """What we ship is named by its package, so that the bench works with any install."""
    for kind in ("worlds", "models"):
        if file.resolve().is_relative_to(shipped(kind)):
            return f"package://cdv_bench/{kind}/{file.resolve().relative_to(shipped(kind))}"
    return relative(file, folder)


def _surveyed(cell: _Cell, controllers: Controllers) -> tuple[_Cell, Survey]:
    """A parameter file often calls a node by the name that a launch file gives it."""
    assert cell.program
    try:
        return cell, _drafted(cell, controllers)
    except InputError as error:
        if "sets no node's parameters" not in error.cause or not (named := cell.program.renamed()):
            raise
    cell = cell._replace(program=named)
    return cell, _drafted(cell, controllers)


def _drafted(cell: _Cell, controllers: Controllers) -> Survey:
    """A node may show more of itself once it is activated, or has its first readings or servers.
    So each draft of the bench has all that the one before it found."""
    assert cell.program
    option = cell.program.option
    cell = cell if cell.is_in_world else cell._replace(scenery=None)
    names = ["bench.py", "world.sdf", *[_SAMPLE] * (not (cell.urdf or cell.is_in_world))]
    wiring = Wiring(cell.robot, Survey(), controllers, is_draft=True)
    for _ in range(_DRAFTS):
        with TemporaryDirectory() as scratch:
            _write(cell.texts(Path(scratch), names, wiring, Site(), is_draft=True))
            found = survey(Path(scratch, "bench.py"), option)
        tried, wiring = wiring, Wiring(cell.robot, found, controllers, is_draft=True)
        if wiring.connects_as(tried):
            break
    return found


def _program(node: str | None, command: str | None, files: Sequence[Path]) -> Program | None:
    if node and command:
        raise InputError("give either --node or --command; a launch file can start several nodes")
    if node or command:
        return Program.named(node, command, files)
    if files:
        raise InputError("--params-file needs the --node or --command that it is for")
    return None


def _chosen_robot(
    urdf: Path | None, arguments: dict[str, str], scenery: Scenery | None
) -> tuple[Robot, Path | None]:
    """With no file of its own, it is the one in the world, or else a sample of the fitting kind."""
    if scenery and scenery.robot and not urdf:
        return Robot(scenery.robot), None
    for model in scenery.models if scenery else ():
        if model.name == "robot":
            raise InputError("the world has a robot already; leave --urdf out", model.where)
    urdf = urdf or (shipped("models/courier/courier.urdf") if scenery else None)
    return _robot(urdf or _TEMPLATES / f"{_SAMPLE}.jinja", arguments), urdf


def _robot(urdf: Path, arguments: dict[str, str]) -> Robot:
    if urdf.is_dir() and not any(urdf.glob("model.*")):
        raise InputError("is a folder; give the robot's URDF, xacro or SDF file", Where(urdf))
    try:
        robot = Robot(read_model(urdf, "robot", arguments))
    except InputError as error:
        if wanted := re.search(r"Undefined substitution argument ([\w-]+)", error.cause):
            raise InputError(
                f"needs a xacro argument: --arg {wanted[1]}=VALUE", error.where
            ) from None
        raise
    if not (robot.joints or robot.base):
        raise InputError("has no joint that moves", Where(urdf))
    return robot


def _xacro_arguments(model: Model) -> set[str]:
    texts = "".join(map(read_text, model.includes))
    return {"".join(found) for found in _ARGUMENT.findall(texts)}


def _argument(text: str) -> tuple[str, str]:
    """`name=value`, or `name:=value` as xacro's own command takes it."""
    name, equals, value = text.partition("=")
    if not (equals and name.strip(": ")):
        raise InputError(f"--arg takes NAME=VALUE, not {text!r}")
    return name.strip(": "), value.strip()


def _file_names(folder: Path, has_sample: bool, has_starter: bool) -> list[str]:
    """Inside a ROS package the bench belongs to that one; anywhere else it becomes its own."""
    whole = folder.resolve()
    in_package = any((parent / "package.xml").is_file() for parent in (whole, *whole.parents))
    wanted = {
        "bench.py": True,
        "world.sdf": True,
        _SAMPLE: has_sample,
        "controller.py": has_starter,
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


def _template(name: str) -> Template:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=not name.endswith(".py"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quoted"] = literal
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
