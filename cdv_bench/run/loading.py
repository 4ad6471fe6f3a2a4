"""From the names on a command line to the bench and the controller that they mean."""

import logging
import runpy
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import find_spec
from inspect import Parameter, signature
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cdv_bench.attach.controller import FORMS, Controller
from cdv_bench.attach.kinds import AttachmentKind, attachment_kind
from cdv_bench.attach.releases import KNOWN, unknown_rclpy
from cdv_bench.attach.source import Source, importable, imported_files, missing_module
from cdv_bench.bench import Bench
from cdv_bench.core.blame import blaming
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.engines import ENGINES
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.workspaces import sourced_prefixes
from cdv_bench.run.input_states import Inputs
from cdv_bench.run.inputs import watching

_log = logging.getLogger(__name__)


def complete(setup: Setup) -> Setup:
    """The same setup with its defaults filled in, and meaning the same from any folder."""
    if setup.world not in ENGINES:
        raise unknown("engine", setup.world, ENGINES)
    setup = setup.model_copy(update={"bench": _absolute(setup.bench)})
    bench = load_bench(setup)
    # An empty name is a shell variable that was not set. It must not test the default instead.
    name = next(iter(bench.controllers)) if setup.controller is None else setup.controller
    setup = setup.model_copy(update={"controller": _absolute(name)})
    controller = controller_of(bench, setup)
    attach = _fit_for_rclpy(setup.attach or controller.attachments[0], controller)
    return setup.model_copy(update={"attach": attach})


def _fit_for_rclpy(attach: str, controller: Controller) -> str:
    successor = attachment_kind(attach).successor
    if not successor or not (release := unknown_rclpy()):
        return attach
    cause = f"--attach {attach} is for {', '.join(KNOWN.values())}, and this is {release}"
    if controller.process:  # which the successor would run in the place of the rclpy form
        raise InputError(f"{cause}. Use --attach {successor}, to run process=", controller.where)
    _log.warning("%s, so the controller is attached as %s.", cause, successor)
    return successor


def load_bench(setup: Setup) -> Bench:
    return _bench(_absolute(setup.bench), tuple(sorted(setup.settings.items())))[0]


def bench_inputs(setup: Setup) -> Inputs:
    """What the bench's own code read as this process loaded it."""
    return _bench(_absolute(setup.bench), tuple(sorted(setup.settings.items())))[1]


def sources(setup: Setup, simulated: bool = True) -> list[Path]:
    """The files that decide a result: the bench's and, in a simulation, what it runs."""
    bench = load_bench(setup)
    files = [*_declaring(bench, setup.bench), *(_simulated(bench, setup) if simulated else ())]
    return sorted({file.resolve() for file in files if file.is_file()})


def _declaring(bench: Bench, name: str) -> Iterator[Path]:
    declarations: list[Any] = [*bench.requirements, *bench.coverage, *bench.parts, *bench.actions]
    files = [Path(declarer.where.file) for declarer in (bench, *declarations)]
    files += [Path(type(part).start.__code__.co_filename) for part in bench.parts]
    own = [file for file in files if file.is_relative_to(bench.folder) and file.suffix == ".py"]
    yield from files + imported_files(own, bench.folder)
    if named := _file_named(name):  # it may only pass values to a bench that is made elsewhere
        yield from imported_files([named], named.parent)
    if bench.specification_file:
        yield bench.specification_file
    for requirement in bench.requirements:
        yield from (
            file for check in requirement.properties for file in getattr(check, "files", ())
        )


def _simulated(bench: Bench, setup: Setup) -> Iterator[Path]:
    controller = controller_of(bench, setup)
    scene = bench.load_scene()
    yield from (*scene.files, *(bench.agents.files if bench.agents else ()))
    yield from scene.visual_files if any(part.sees_visuals for part in bench.parts) else ()
    yield from (controller.folder / name for name in controller.parameter_files)
    for flag, name in pairwise(map(str, controller.ros_args)):
        if flag == "--params-file":  # rcl reads it, unseen by Python
            yield from (Path(name), controller.folder / name)
    yield from controller_files(bench, setup)


def controller_files(bench: Bench, setup: Setup) -> Iterator[Path]:
    """Its code and its programs. A word of its command may name no file."""
    controller = controller_of(bench, setup)
    kind = attachment_kind(setup.attach or controller.attachments[0])
    if targets := controller.rclpy if kind.over_ros else controller.plain:
        yield from Source(targets, controller.where, controller.cover).files
    if not kind.in_process and (command := controller.process):
        words = shlex.split(command) if isinstance(command, str) else list(map(str, command))
        yield from (controller.folder / (shutil.which(word) or word) for word in words)
        yield from _installed(words)


def _installed(words: list[str]) -> Iterator[Path]:
    """What `ros2 run` or `ros2 launch` finds in the first sourced workspace with the package."""
    if len(words) < 4 or words[:2] not in (["ros2", "run"], ["ros2", "launch"]):
        return
    verb, package, name = words[1:4]
    if not package.isidentifier():  # a launch file's path, or an option
        return
    for prefix in sourced_prefixes():
        programs, share = prefix / "lib" / package, prefix / "share" / package
        if programs.is_dir() or share.is_dir():
            yield from (file for file in programs.rglob("*") if verb != "run" or file.name == name)
            yield from (file for file in share.rglob("*") if file.name == name)
            return


def _file_named(name: str) -> Path | None:
    """The file of `file.py`, `file.py:name` or, once it is imported, `module:name`."""
    if name.endswith(".py"):
        return Path(name)
    place = name.rpartition(":")[0]
    file = place if place.endswith(".py") else getattr(sys.modules.get(place), "__file__", "")
    return Path(file) if file and file.endswith(".py") else None


def controller_of(bench: Bench, setup: Setup) -> Controller:
    """One of the bench's own, or other code in the place of its default one."""
    takes_command = setup.attach is not None and not attachment_kind(setup.attach).in_process
    default = next(iter(bench.controllers.values()))
    name = setup.controller
    if name is None or name in bench.controllers:
        controller = bench.controllers[name] if name else default
    elif ":" in name or (name and takes_command):
        controller = _standing_in(
            default, name, attachment_kind(setup.attach or default.attachments[0])
        )
    else:
        raise unknown("controller", name, bench.controllers)
    if setup.attach not in (None, *controller.attachments):
        ways = " or ".join(controller.attachments)
        cause = f"this controller attaches as {ways}, not as {setup.attach}"
        raise InputError(cause, controller.where)
    return replace(controller, speed=setup.speed) if setup.speed else controller


def _standing_in(default: Controller, target: str, kind: AttachmentKind) -> Controller:
    is_python = ":" in target and " " not in target
    form = kind.forms[-1 if is_python else 0]
    forms: dict[str, Any] = dict.fromkeys(FORMS) | {form: target}
    return replace(default, cover=(), **forms)


def _absolute(name: str) -> str:
    """A name that starts with a Python file, with that file's whole path."""
    file, colon, rest = name.rpartition(":") if ".py:" in name else (name, "", "")
    is_file = file.endswith(".py") and (colon or " " not in file or Path(file).is_file())
    return f"{Path(file).resolve()}{colon}{rest}" if is_file else name


@cache
def _bench(name: str, settings: tuple[tuple[str, str], ...]) -> tuple[Bench, Inputs]:
    inputs: Inputs = {}
    with blaming(Where(name)), watching(inputs.update):
        found = declared(name)
        factory = found if callable(found) else lambda: found
        bench = factory(**_arguments(factory, dict(settings)))
    if not isinstance(bench, Bench):
        raise InputError(f"should be a Bench, not a {type(bench).__name__}", Where(name))
    return bench, inputs


def declared(name: str) -> object:
    """What a built-in bench's name, a file, `file.py:name` or `module:name` stands for."""
    if name.endswith(".py"):
        return _from_file(Path(name), "bench")
    place, colon, attribute = name.rpartition(":")
    if place.endswith(".py"):
        return _from_file(Path(place), attribute)
    if colon:
        return _from_module(place, attribute)
    built_in = entry_points(group="cdv_bench.benches")
    if name not in built_in.names:
        error = unknown("bench", name, built_in.names)
        raise InputError(f"{error.cause}; or give a .py file or module:attribute")
    return built_in[name].load()


def _from_module(module: str, attribute: str) -> object:
    if not find_spec(module.partition(".")[0]):
        raise InputError(f"{missing_module(module)} A file is named as FILE.py:{attribute}")
    return getattr(import_module(module), attribute)


def _from_file(path: Path, attribute: str) -> object:
    if not path.is_file():
        raise InputError("no such file", Where(path))
    package = importable(path).rpartition(".")[0]
    names = runpy.run_path(str(path), run_name=f"{package}.{path.stem}".lstrip("."))
    if attribute not in names:
        cause = f"must define `{attribute}`, a Bench or a function that returns one"
        raise InputError(cause, Where(path))
    return names[attribute]


def _arguments(factory: Callable[..., object], settings: Mapping[str, str]) -> dict[str, object]:
    """The `--set` values, converted to the types of the function's parameters."""
    parameters = signature(factory, eval_str=True).parameters
    arguments = {}
    for key, text in settings.items():
        if key not in parameters:
            raise unknown("setting", key, parameters)
        kind = parameters[key].annotation
        if kind is Parameter.empty:
            kind = Any if parameters[key].default is None else type(parameters[key].default)
        try:
            arguments[key] = TypeAdapter(kind).validate_python(text)
        except ValidationError as error:
            raise InputError(f"--set {key}={text}: {error.errors()[0]['msg']}") from None
    return arguments
